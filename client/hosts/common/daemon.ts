/** Finds the daemon, starts it if need be, and calls it. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { installedBinary } from "./binary.ts";
import { type CallOptions, Connection } from "./connection.ts";
import { RefactorError } from "./errors.ts";
import { type Methods, PROTOCOL_VERSION } from "./protocol.ts";

export function binaryPath(): string {
  return process.env.PI_REFACTOR_BIN || installedBinary || "pi-refactor";
}

export function binaryMissing(): RefactorError {
  return new RefactorError(
    "binary_missing",
    `The pi-refactor binary was not found (tried \`${binaryPath()}\`).`,
    "Run `cargo install --locked --profile dist --path client` in a checkout of pi-refactor, or unpack a release archive. " +
      "Put the binary on PATH, or name it in PI_REFACTOR_BIN.",
  );
}

export class Daemon {
  #address: string | undefined;

  /** One request on a connection of its own, so nothing is held open between requests. */
  call<M extends keyof Methods>(
    method: M,
    params: Methods[M]["params"],
    options: CallOptions = {},
  ): Promise<Methods[M]["reply"]> {
    return this.connected((connection) => {
      if (options.signal?.aborted) throw new RefactorError("cancelled", "Cancelled.", "");
      return connection.call(method, params, options);
    });
  }

  /** Several requests on one connection. A plan lasts only as long as the daemon, which stays while one is open. */
  async connected<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const connection = await this.#connect();
    try {
      return await work(connection);
    } finally {
      connection.close();
    }
  }

  async #connect(): Promise<Connection> {
    // The daemon exits when idle and goes stale on an upgrade. `daemon start` mends both.
    const known = this.#address === undefined ? undefined : await greet(this.#address).catch(() => undefined);
    if (known && !known.stale) return known.connection;
    known?.connection.close();
    this.#address = await startDaemon();
    return (await greet(this.#address)).connection;
  }
}

async function greet(address: string): Promise<{ connection: Connection; stale: boolean }> {
  const connection = await Connection.open(address);
  const env = Object.entries(process.env).filter((pair): pair is [string, string] => pair[1] !== undefined);
  try {
    const { stale } = await connection.call("hello", { protocol: PROTOCOL_VERSION, env, umask: process.umask() });
    return { connection, stale };
  } catch (error) {
    connection.close();
    throw error;
  }
}

async function startDaemon(): Promise<string> {
  try {
    const { stdout } = await promisify(execFile)(binaryPath(), ["daemon", "start", "--json"]);
    return (JSON.parse(stdout) as { socket: string }).socket;
  } catch (error) {
    const { code, message, stdout, stderr } = error as NodeJS.ErrnoException & { stdout?: string; stderr?: string };
    if (code === "ENOENT") throw binaryMissing();
    throw new RefactorError(
      "daemon_not_started",
      `The pi-refactor daemon did not start: ${(stderr || stdout || message).trim()}`,
      "Run `pi-refactor doctor`.",
    );
  }
}
