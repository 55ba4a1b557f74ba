/** JSON-RPC 2.0 over one socket, a message a line. */
import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { RefactorError } from "./errors.ts";
import type { Methods, RequestProgress } from "./protocol.ts";
import { toJson } from "./text.ts";

export interface CallOptions {
  /** Asks the daemon to cancel. Its reply still decides the outcome, since the work may be done already. */
  signal?: AbortSignal;
  onProgress?: (progress: RequestProgress) => void;
}

interface Pending extends CallOptions {
  resolve: (reply: never) => void;
  reject: (error: RefactorError) => void;
}

interface Incoming {
  id?: number;
  method?: string;
  params?: RequestProgress & { id: number };
  result?: unknown;
  error?: { message: string; data?: { code: string; hint: string } };
}

export class Connection {
  readonly #socket: Socket;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #unfinishedLine = "";

  static async open(address: string): Promise<Connection> {
    const socket = createConnection(address);
    await once(socket, "connect");
    return new Connection(socket);
  }

  private constructor(socket: Socket) {
    this.#socket = socket;
    socket.setEncoding("utf8");
    socket.on("data", (chunk: string) => this.#read(chunk));
    socket.on("error", (error) => this.#abandon(error.message));
    socket.on("close", () => this.#abandon("it closed the connection"));
  }

  call<M extends keyof Methods>(
    method: M,
    params: Methods[M]["params"],
    options: CallOptions = {},
  ): Promise<Methods[M]["reply"]> {
    if (this.#socket.destroyed) return Promise.reject(connectionLost("it closed the connection"));
    const id = ++this.#lastId;
    const cancel = (): void => this.#send({ method: "cancel", params: { id } });
    options.signal?.addEventListener("abort", cancel);
    return new Promise<Methods[M]["reply"]>((resolve, reject) => {
      this.#pending.set(id, { ...options, resolve, reject });
      this.#send({ id, method, params });
    }).finally(() => options.signal?.removeEventListener("abort", cancel));
  }

  close(): void {
    this.#socket.destroy();
  }

  #send(message: object): void {
    this.#socket.write(`${toJson({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** Not `readline`, which also ends a line at U+2028 and U+2029, legal in a JSON string. */
  #read(chunk: string): void {
    const lines = chunk.split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? "";
    try {
      for (const line of lines) this.#receive(JSON.parse(line) as Incoming);
    } catch (error) {
      this.#socket.destroy(error as Error);
    }
  }

  #receive({ id, method, params, result, error }: Incoming): void {
    if (method === "progress" && params) this.#pending.get(params.id)?.onProgress?.(params);
    if (method !== undefined) return;
    // A reply without an id says that a request could not be read, and not which.
    if (typeof id !== "number") throw new Error(error?.message ?? "it sent a reply to no request");
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (error)
      pending?.reject(new RefactorError(error.data?.code ?? "protocol", error.message, error.data?.hint ?? ""));
    else pending?.resolve(result as never);
  }

  #abandon(cause: string): void {
    for (const { reject } of this.#pending.values()) reject(connectionLost(cause));
    this.#pending.clear();
  }
}

function connectionLost(cause: string): RefactorError {
  return new RefactorError(
    "connection_lost",
    `The pi-refactor daemon did not answer: ${cause}.`,
    "Run `pi-refactor status`, which rolls back a move that was cut short, then try again.",
  );
}
