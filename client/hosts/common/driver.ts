/** Runs the binary's driver, which decides everything: an adapter says what happened, and performs each effect. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { installedBinary } from "./binary.ts";
import { cancelled, describeError, RefactorError } from "./errors.ts";
import type { Abilities, Answer, Effect, Event, Place, Request } from "./messages.ts";
import { toJson } from "./text.ts";

type Input = Place & ({ events: Event[] } | { request: Request; abilities?: Abilities });

export interface Front {
  /** No answer means that it is done, and an error that it failed. */
  perform: (effect: Effect) => Promise<Answer | void> | Answer | void;
  /** Wraps each wait for the driver, as a spinner does. */
  wait?: <T>(work: Promise<T>) => Promise<T>;
  signal?: AbortSignal;
}

/** Whether it succeeded. If not, the driver has shown why. */
export async function drive(input: Input, { perform, wait = (work) => work, signal }: Front): Promise<boolean> {
  if (signal?.aborted) throw cancelled();
  const binary = process.env.PI_REFACTOR_BIN || installedBinary || "pi-refactor";
  const child = spawn(binary, ["--json", "drive", input.source.host], { stdio: ["pipe", "pipe", "ignore"] });
  await once(child, "spawn").catch(() => Promise.reject(binaryMissing(binary)));
  const exited = once(child, "exit") as Promise<[number | null]>;
  // If the binary leaves early, its output says why.
  child.stdin.on("error", () => undefined).write(`${toJson(input)}\n`);

  let isMoving = false;
  // Once files move, only the driver can tell how a cancel ends.
  const cancel = (): void => void (isMoving ? child.kill("SIGINT") : (child.kill("SIGKILL"), child.stdout.destroy()));
  signal?.addEventListener("abort", cancel);
  try {
    const lines = linesOf(child.stdout);
    for (let line; !(line = await wait(lines.next())).done; ) {
      const message = JSON.parse(line.value) as Effect | { error: RefactorError };
      if ("error" in message) throw new RefactorError(message.error.code, message.error.message, message.error.hint);
      const answer = await answerTo(message, perform);
      isMoving ||= message.kind === "moving";
      child.stdin.write(`${toJson(answer)}\n`);
    }
    const [status] = await exited;
    if (status !== null && status <= 3) return status === 0;
    throw new RefactorError("binary_failed", `${binary} ended without an answer.`, "Run `pi-refactor status`.");
  } catch (error) {
    throw signal?.aborted && !isMoving ? cancelled() : error;
  } finally {
    signal?.removeEventListener("abort", cancel);
    child.stdin.end();
  }
}

async function answerTo(effect: Effect, perform: Front["perform"]): Promise<Answer> {
  try {
    return (await perform(effect)) ?? { kind: "done" };
  } catch (error) {
    return { kind: "failed", cause: describeError(error) };
  }
}

/** Not `readline`, which also ends a line at U+2028 and U+2029, legal in a JSON string. */
async function* linesOf(stream: Readable): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of stream.setEncoding("utf8") as AsyncIterable<string>) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}

function binaryMissing(binary: string): RefactorError {
  return new RefactorError(
    "binary_missing",
    `The pi-refactor binary was not found (tried \`${binary}\`).`,
    "Run `cargo install --locked --profile dist --path client` in a checkout of pi-refactor, or unpack a release archive. " +
      "Put the binary on PATH, or name it in PI_REFACTOR_BIN.",
  );
}
