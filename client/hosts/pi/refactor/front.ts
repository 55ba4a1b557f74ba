/** Performs the driver's effects in pi. One request at a time may move files, and only while the agent is idle. */
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { drive } from "../../common/driver.ts";
import { RefactorError } from "../../common/errors.ts";
import type { Answer, Effect, Request } from "../../common/messages.ts";
import type { Reporter } from "../../common/reporter.ts";
import { sourceOf } from "../conversation.ts";
import type { Page } from "../screen.ts";
import { ask, pick, tell, working } from "../ui.ts";
import { countSpending, openAttempt } from "./attempt.ts";
import { compact, promptLimit } from "./compaction.ts";
import { cut, resume } from "./landing.ts";
import type { Spending } from "./lineage.ts";
import { editPacket } from "./packet-editor.ts";

/** One request, from the driver's start to its end. */
interface Job {
  /** That of an event cannot wait for idle or change the session. The driver asks neither of an offer. */
  ctx: ExtensionCommandContext;
  abort: AbortController;
  /** Beside the spinner, while the driver works. */
  label?: string;
  /** From the moment that files may change. */
  isMoving?: boolean;
  spending?: Spending;
  submitPacket?: () => Promise<void>;
}

export class PiFront {
  readonly #pi: ExtensionAPI;
  readonly #reporter: Reporter;
  #claimant: Job | undefined;
  #hasShutDown = false;

  constructor(pi: ExtensionAPI, reporter: Reporter) {
    this.#pi = pi;
    this.#reporter = reporter;
    // A prompt outranks a move that has not begun: it would be missing from the packet.
    const cancel = (): void => void (this.#claimant?.label && this.#claimant.abort.abort());
    pi.on("input", ({ text }, ctx) => {
      if (!this.isMoving) return cancel();
      tell(ctx, "The files are being moved, so that prompt was not sent. It is back in the editor.", "warning");
      ctx.ui.setEditorText(text);
      return { action: "handled" };
    });
    pi.on("before_agent_start", cancel);
    pi.on("session_shutdown", () => {
      this.#hasShutDown = true;
      this.#claimant?.abort.abort();
    });
  }

  get isMoving(): boolean {
    return this.#claimant?.isMoving ?? false;
  }

  /** For what the user did not ask for. It keeps quiet during another move, and where the driver cannot run. */
  async offer(ctx: ExtensionContext, request: Request): Promise<void> {
    if (this.#claimant || !ctx.hasUI || !ctx.isIdle()) return;
    await this.run(ctx as ExtensionCommandContext, request).catch(() => undefined);
  }

  async run(ctx: ExtensionCommandContext, request: Request): Promise<void> {
    const job: Job = { ctx, abort: new AbortController() };
    const { hasUI, cwd } = ctx;
    const abilities = { asks: hasUI, edits: hasUI, confirms: true, compacts: true, prompt_limit: promptLimit(ctx) };
    try {
      await this.#reporter.settled();
      const hasSucceeded = await drive(
        { cwd, source: sourceOf(ctx), abilities, request },
        {
          perform: (effect) => this.#perform(job, effect),
          wait: (work) => (job.label ? working(ctx, job.label, () => job.abort.abort(), work) : work),
          signal: job.abort.signal,
        },
      );
      if (!hasSucceeded && !hasUI) process.exitCode = 1;
    } catch (error) {
      // The user has left this session, which cancelled the work; its context can no longer tell them anything.
      if (!this.#hasShutDown || job.isMoving) throw error;
    } finally {
      if (this.#claimant === job) this.#claimant = undefined;
      if (job.spending && !this.#hasShutDown) countSpending(this.#pi, job.spending);
    }
    await job.submitPacket?.();
  }

  async #perform(job: Job, effect: Effect): Promise<Answer | void> {
    const { ctx, abort } = job;
    // After these, `ctx` may be stale.
    if ("report" in effect) job.label = undefined;
    switch (effect.kind) {
      case "show":
        return tell(ctx, effect.text, effect.tone);
      case "claim":
        return this.#claim(job);
      case "ask":
        return choose(job, { ...effect, title: "Before anything changes", body: effect.text, decline: "Cancel" });
      case "confirm":
        return choose(job, { ...effect, isDiff: effect.is_diff });
      case "pick":
        return chosen(await pick(ctx, effect.title, effect.rows, abort.signal));
      case "compact":
        return compact(this.#pi, ctx, effect.prompt, abort, (spending) => (job.spending = spending));
      case "edit":
        return editPacket(ctx, effect.packet);
      case "moving":
        if (abort.signal.aborted || !ctx.isIdle()) return { kind: "declined" };
        Object.assign(job, { isMoving: true, label: "Backing up and moving the files…" });
        return { kind: "ready", source: sourceOf(ctx) };
      case "open":
        return void (job.submitPacket = await openAttempt(this.#pi, ctx, effect, job.spending));
      case "resume":
        return resume(this.#pi, ctx, effect);
      case "cut":
        return cut(this.#pi, ctx, effect);
    }
  }

  async #claim(job: Job): Promise<Answer> {
    if (this.#claimant) {
      throw new RefactorError("busy", "Another /refactor or /rewind is under way.", "Finish or cancel that one first.");
    }
    this.#claimant = job;
    const { ctx } = job;
    if (!ctx.isIdle()) {
      tell(ctx, "Waiting for the agent to finish. Esc stops it now.");
      await ctx.waitForIdle();
    }
    await this.#reporter.settled();
    job.label = "Planning…";
    return { kind: "ready", source: sourceOf(ctx) };
  }
}

async function choose({ ctx, abort }: Job, page: Page): Promise<Answer> {
  const choice = await ask(ctx, page, abort.signal);
  return chosen(page.choices.findIndex((offered) => offered === choice));
}

function chosen(index: number): Answer {
  return index < 0 ? { kind: "declined" } : { kind: "chosen", index };
}
