/** Records each session's base, and a checkpoint at both ends of each turn. Nothing here may stop a prompt. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Daemon } from "../../common/daemon.ts";
import { describeError, hasCode } from "../../common/errors.ts";
import type { OpenCode } from "./host.ts";

/** A fork names no parent but copies the metadata, so each session carries its own id there. */
const LINEAGE_KEY = "piRefactorSession";

/** How long a prompt waits for its checkpoint. */
const PATIENCE_MS = 30_000;

export class Recorder {
  readonly #daemon: Daemon;
  readonly #host: OpenCode;
  readonly #cwd: string;
  readonly #inTurn = new Set<string>();
  #queue = Promise.resolve();
  #lastWarning = "";

  constructor(daemon: Daemon, host: OpenCode, cwd: string) {
    this.#daemon = daemon;
    this.#host = host;
    this.#cwd = cwd;
  }

  /** False for a sub-agent's session, which is part of its parent's turn. */
  async start(id: string, restart?: string): Promise<boolean> {
    const session = await this.#host.session(id);
    if (session.parentID) return false;
    const marked = session.metadata?.[LINEAGE_KEY];
    if (marked === id) return true;
    const parent = typeof marked === "string" ? marked : undefined;
    await this.#daemon.call("start", { cwd: this.#cwd, session: id, host: "opencode", parent, restart });
    await this.#host.setMetadata(session, { [LINEAGE_KEY]: id });
    return true;
  }

  /** A fork of a session that we know must not take its base from the files as they are now. */
  async adoptFork(id: string): Promise<void> {
    if ((await this.#host.session(id)).metadata?.[LINEAGE_KEY]) await this.start(id);
  }

  openTurn(session: string, words: string): Promise<void> {
    this.#enqueue(async () => {
      if (!(await this.start(session))) return;
      await this.#daemon.call("checkpoint", { cwd: this.#cwd, session, host: "opencode", moment: "prompt", words });
      this.#inTurn.add(session);
    });
    return this.settled();
  }

  closeTurn(session: string): void {
    this.#enqueue(async () => {
      if (!this.#inTurn.delete(session)) return;
      await this.#daemon.call("checkpoint", { cwd: this.#cwd, session, host: "opencode", moment: "turn_end" });
    });
  }

  async settled(): Promise<void> {
    const late = await Promise.race([this.#queue, sleep(PATIENCE_MS, true, { ref: false })]);
    if (late) this.#warn("The daemon is slow to answer.");
  }

  /** OpenCode does not wait for event handlers, so only this keeps a turn's end ahead of the next prompt. */
  #enqueue(work: () => Promise<void>): void {
    this.#queue = this.#queue.then(work).catch((error: unknown) => {
      if (!hasCode(error, "not_a_repository", "no_commit", "home_folder")) this.#warn(describeError(error));
    });
  }

  #warn(cause: string): void {
    if (cause === this.#lastWarning) return;
    this.#lastWarning = cause;
    this.#host.toast(`No checkpoint was taken. ${cause}`, "warning").catch(() => undefined);
  }
}
