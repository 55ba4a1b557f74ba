/** Lets one command at a time move files, and only while the agent is not using them. */
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Daemon } from "../../common/daemon.ts";
import { RefactorError } from "../../common/errors.ts";
import { tell } from "../ui.ts";
import { Job } from "./job.ts";
import type { Recorder } from "./recorder.ts";

export class Mover {
  readonly #daemon: Daemon;
  readonly #recorder: Recorder;
  #isTaken = false;
  #job: Job | undefined;
  #hasShutDown = false;

  constructor(pi: ExtensionAPI, daemon: Daemon, recorder: Recorder) {
    this.#daemon = daemon;
    this.#recorder = recorder;
    // A prompt outranks a move that has not begun: it would be missing from the packet.
    pi.on("input", ({ text }, ctx) => {
      if (!this.isMoving) return void this.#job?.cancel();
      tell(ctx, "The files are being moved, so that prompt was not sent. It is back in the editor.", "warning");
      ctx.ui.setEditorText(text);
      return { action: "handled" };
    });
    pi.on("before_agent_start", () => this.#job?.cancel());
    pi.on("session_shutdown", () => {
      this.#hasShutDown = true;
      this.#job?.cancel();
    });
  }

  /** Whether to offer a move that the user did not ask for: not during another, nor where nothing is recorded. */
  async canOffer(): Promise<boolean> {
    await this.#recorder.flush();
    return !this.#isTaken && this.#recorder.isRecording;
  }

  get isMoving(): boolean {
    return this.#job?.isMoving ?? false;
  }

  /** For work that changes no files. */
  async read<T>(ctx: ExtensionContext, work: (job: Job) => Promise<T>): Promise<T> {
    await this.#recorder.flush();
    return this.#daemon.connected((connection) => {
      this.#recorder.resume();
      return work(new Job(ctx, connection));
    });
  }

  /** An event handler's context cannot wait for idle, so there the caller must know that pi is. */
  async run(ctx: ExtensionContext | ExtensionCommandContext, work: (job: Job) => Promise<void>): Promise<void> {
    if (this.#isTaken) {
      throw new RefactorError("busy", "Another /refactor or /rewind is under way.", "Finish or cancel that one first.");
    }
    this.#isTaken = true;
    try {
      if ("waitForIdle" in ctx && !ctx.isIdle()) {
        tell(ctx, "Waiting for the agent to finish. Esc stops it now.");
        await ctx.waitForIdle();
      }
      await this.read(ctx, (job) => work((this.#job = job)));
    } catch (error) {
      // The user has left this session, which cancelled the work; its context can no longer tell them anything.
      if (!this.#hasShutDown || this.isMoving) throw error;
    } finally {
      this.#isTaken = false;
      this.#job = undefined;
    }
  }
}
