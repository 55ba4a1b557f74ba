/** Records each session's base, and a checkpoint at both ends of each turn. Nothing here may stop a prompt. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Daemon } from "../../common/daemon.ts";
import { describeError, hasCode } from "../../common/errors.ts";
import { printable } from "../../common/text.ts";
import { typed, wordNews } from "../../common/typed.ts";
import type { Session } from "./api.ts";
import { markerOf, type OpenCode } from "./host.ts";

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
  #lastRevert: string | undefined;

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
    const started = await this.#daemon.call("start", { ...this.#identify(id), parent, restart });
    this.#warn(...(await wordNews("opencode", started)).for_user, ...started.warnings);
    await this.#host.setMetadata(session, { [LINEAGE_KEY]: id });
    return true;
  }

  /** A fork of a session that we know must not take its base from the files as they are now. */
  async adoptFork(id: string): Promise<void> {
    if ((await this.#host.session(id)).metadata?.[LINEAGE_KEY]) await this.start(id);
  }

  /** Gives what the model must be told with this prompt, if anything. */
  async openTurn(session: string, words: string, marker: string): Promise<string | null> {
    let forModel: string | null = null;
    this.#enqueue(async () => {
      if (!(await this.start(session))) return;
      // The checkpoint matters more, and reports what is wrong.
      const briefing = await this.#daemon.call("brief", { cwd: this.#cwd, session }).catch(() => undefined);
      const told = await wordNews("opencode", briefing ?? {});
      forModel = told.for_model;
      const taken = await this.#daemon.call("checkpoint", { ...this.#identify(session), moment: "prompt", words, marker });
      this.#inTurn.add(session);
      this.#warn(...told.for_user, ...taken.warnings);
      if (briefing?.title) await this.#host.setTitle(session, briefing.title);
    });
    await this.settled();
    return forModel;
  }

  closeTurn(session: string): void {
    this.#enqueue(async () => {
      if (!this.#inTurn.delete(session)) return;
      const taken = await this.#daemon.call("checkpoint", { ...this.#identify(session), moment: "turn_end" });
      this.#warn(...(await wordNews("opencode", taken)).for_user, ...taken.warnings);
    });
  }

  /** OpenCode's own /undo takes back files, but neither commits nor the index. */
  noticeRevert({ id, revert }: Session): void {
    if (revert?.messageID === this.#lastRevert) return;
    this.#lastRevert = revert?.messageID;
    if (!revert) return;
    this.#enqueue(async () => {
      const prompts = await this.#host.prompts(id);
      const dropped = prompts.filter(({ info }) => info.id >= revert.messageID).map(({ info }) => markerOf(info));
      const source = { session: id, host: "opencode" as const };
      const { text } = await typed("opencode", "rewound", { cwd: this.#cwd, source, dropped });
      if (text) await this.#host.toast(text, "warning");
    });
  }

  async settled(): Promise<void> {
    const late = await Promise.race([this.#queue, sleep(PATIENCE_MS, true, { ref: false })]);
    if (late) this.#warn("No checkpoint was taken. The daemon is slow to answer.");
  }

  /** OpenCode does not wait for event handlers, so only this keeps a turn's end ahead of the next prompt. */
  #enqueue(work: () => Promise<void>): void {
    this.#queue = this.#queue.then(work).catch((error: unknown) => {
      if (hasCode(error, "not_a_repository", "no_commit", "home_folder")) return;
      this.#warn(`No checkpoint was taken. ${describeError(error)}`);
    });
  }

  #identify(session: string): { cwd: string; session: string; host: "opencode" } {
    return { cwd: this.#cwd, session, host: "opencode" };
  }

  /** One toast replaces another, so these share one. */
  #warn(...warnings: string[]): void {
    const text = printable(warnings.join("\n"));
    if (text === "" || text === this.#lastWarning) return;
    this.#lastWarning = text;
    this.#host.toast(text, "warning").catch(() => undefined);
  }
}
