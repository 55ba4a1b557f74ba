/**
 * Records the session's base, and a checkpoint as each turn opens and ends.
 *
 * Snapshots are taken in the background, in order. Only what could change files waits for them, and by then the
 * model's own latency has usually covered the time.
 */
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Daemon } from "../../common/daemon.ts";
import { describeError, hasCode, RefactorError } from "../../common/errors.ts";
import type { Checkpoint, Checkpointed, Start, Started } from "../../common/protocol.ts";
import { wordNews } from "../../common/typed.ts";
import { branchMessages, callsTools, textOf } from "../conversation.ts";
import { resumptionOf } from "../resume/marker.ts";
import { tell } from "../ui.ts";
import { handoverOf, noteForks, npmPackageBaseOf, packetEntryOf, parentOf } from "./lineage.ts";

const PATIENCE_SECONDS = 30;

export class Recorder {
  readonly #daemon: Daemon;
  readonly #told = new Set<string>();
  #queue: Promise<void> = Promise.resolve();
  #hasBase = false;
  /** Set when the daemon is missing or hangs, so that it costs one wait and not one a turn. */
  #isPaused = false;
  /** Unset outside the session's life, when its context throws. */
  #session: { ctx: ExtensionContext; start: Start; isUnderway: boolean } | undefined;
  #openTurn: string | undefined;

  constructor(pi: ExtensionAPI, daemon: Daemon) {
    this.#daemon = daemon;
    noteForks(pi);
    pi.on("session_start", (event, ctx) => {
      const parent = parentOf(event, ctx);
      const restart = parent ? undefined : handoverOf(ctx)?.backup;
      const isUnderway = !parent && !restart && branchMessages(ctx).some(({ role }) => role === "assistant");
      this.#session = { ctx, start: { ...identify(ctx), parent, restart }, isUnderway };
      this.#record();
    });
    // The first moment at which the prompt, typed or queued, has its entry.
    pi.on("context", (_event, ctx) => this.#noticeTurn(ctx));
    pi.on("agent_settled", (_event, ctx) => this.#endTurn(ctx, ctx.sessionManager.getLeafId()));
    // Not `tool_call`: by then the call has its time in the session, and the daemon sorts calls into turns by time.
    pi.on("message_end", ({ message }, ctx) =>
      callsTools(message) ? untilAborted(this.#queue, ctx.signal) : undefined,
    );
    pi.on("user_bash", () => this.#queue);
    pi.on("session_shutdown", async () => {
      await this.#queue;
      this.#session = undefined;
    });
  }

  get isRecording(): boolean {
    return this.#hasBase && !this.#isPaused;
  }

  /** Resolves once all that has happened so far is recorded, or could not be. */
  flush(): Promise<void> {
    return this.#queue;
  }

  /** The daemon has answered someone else, so it is worth asking again. */
  resume(): void {
    this.#isPaused = false;
  }

  #noticeTurn(ctx: ExtensionContext): void {
    const branch = ctx.sessionManager.getBranch();
    const lastAnswer = branch.findLastIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
    const unanswered = branch.slice(lastAnswer + 1);
    const prompt = unanswered.findLast((entry) => entry.type === "message" && entry.message.role === "user");
    const opener = prompt ?? (this.#openTurn ? undefined : unanswered.find(({ type }) => type === "custom_message"));
    if (!opener || opener.id === this.#openTurn) return;
    this.#endTurn(ctx, opener.parentId);
    this.#openTurn = opener.id;
    this.#record({ ...identify(ctx), moment: "prompt", words: wordsOf(ctx, opener), marker: opener.id });
  }

  #endTurn(ctx: ExtensionContext, marker: string | null): void {
    if (this.#openTurn) this.#record({ ...identify(ctx), moment: "turn_end", marker });
    this.#openTurn = undefined;
  }

  #record(checkpoint?: Checkpoint): void {
    this.#queue = this.#queue.then(async () => {
      if (this.#isPaused) return;
      const signal = AbortSignal.timeout(PATIENCE_SECONDS * 1000);
      try {
        await untilAborted(this.#send(checkpoint, signal), signal);
        if (signal.aborted) throw tooSlow();
      } catch (error) {
        this.#isPaused = signal.aborted || hasCode(error, "binary_missing", "daemon_not_started");
        if (hasCode(error, "not_a_repository", "no_commit")) return;
        const effect = this.#isPaused ? "takes no checkpoints; /retry and /continue still work" : "missed a checkpoint";
        this.#tellOnce(`pi-refactor ${effect}. ${describeError(signal.aborted ? tooSlow() : error)}`);
      }
    });
  }

  async #send(checkpoint: Checkpoint | undefined, signal: AbortSignal): Promise<void> {
    if (!this.#session) return;
    if (!this.#hasBase) {
      const { ctx, start, isUnderway } = this.#session;
      const started = await this.#daemon.call("start", start, { signal });
      const { created, base } = started;
      this.#hasBase = true;
      await this.#tellNews(started);
      if (created && isUnderway) {
        this.#tellOnce(
          `pi-refactor did not see this session begin. Its base is ${base.slice(0, 10)}; ` +
            `/refactor BASE=${npmPackageBaseOf(ctx) ?? "<rev>"} goes further back.`,
        );
      }
    }
    if (!checkpoint) return;
    await this.#tellNews(await this.#daemon.call("checkpoint", checkpoint, { signal }));
  }

  async #tellNews(reply: Started | Checkpointed): Promise<void> {
    const { for_user } = await wordNews("pi", reply);
    for (const line of [...for_user, ...reply.warnings]) this.#tellOnce(line);
  }

  #tellOnce(message: string): void {
    if (this.#session && !this.#told.has(message)) tell(this.#session.ctx, message, "warning");
    this.#told.add(message);
  }
}

function identify({ cwd, sessionManager }: ExtensionContext): Pick<Start, "cwd" | "session" | "host" | "transcript"> {
  return { cwd, session: sessionManager.getSessionId(), host: "pi", transcript: sessionManager.getSessionFile() };
}

function wordsOf(ctx: ExtensionContext, opener: SessionEntry): string {
  if (opener.id === packetEntryOf(ctx)?.id) return "(the refactor packet)";
  if (opener.type === "message" && opener.message.role === "user") return textOf(opener.message.content);
  const resumption = opener.type === "custom_message" ? resumptionOf(opener) : undefined;
  return resumption ? `/${resumption.command}` : "(started by an extension)";
}

function tooSlow(): RefactorError {
  return new RefactorError(
    "timeout",
    `The daemon took over ${PATIENCE_SECONDS} seconds.`,
    "Run `pi-refactor doctor`, then /refactor status to turn checkpoints back on.",
  );
}

function untilAborted(work: Promise<void>, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const stop = (): void => resolve();
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", stop));
  });
}
