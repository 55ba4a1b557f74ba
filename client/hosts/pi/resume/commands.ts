/** /retry and /continue. */
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { RefactorError } from "../../common/errors.ts";
import { firstWords } from "../../common/text.ts";
import type { Commands } from "../commands.ts";
import { branchMessages, hasFailed, textOf } from "../conversation.ts";
import { reportError, tell } from "../ui.ts";
import { marker, type Resumption, resumptionOf } from "./marker.ts";
import { takesPrefill } from "./prefill.ts";
import { retryShortcut } from "./shortcut.ts";

const RETRY = "Resume the answer that failed or was aborted, with no new prompt";
const CONTINUE_HELP = `/continue         Start a turn with no new prompt, or queue one while the agent is busy
/continue status  Show whether the agent is idle, and its last words
/continue help    Show this`;

export function registerResumeCommands(pi: ExtensionAPI, commands: Commands, filesAreMoving: () => boolean): void {
  let isRunning = false;
  let isQueued = false;

  pi.on("before_agent_start", () => void (isRunning = true));
  pi.on("agent_settled", () => void (isRunning = isQueued = false));
  pi.on("message_start", ({ message }) => {
    if (message.role === "custom" && resumptionOf(message)) isQueued = false;
  });
  pi.on("session_start", (_event, ctx) => {
    pi.registerShortcut(retryShortcut(ctx), { description: RETRY, handler: retry });
  });

  commands.add("retry", {
    description: RETRY,
    run: async (args, ctx) => {
      if (args.trim() !== "") throw new RefactorError("usage", "/retry takes no words.", "Send them as a prompt.");
      retry(ctx);
      await outlastRun(ctx);
    },
  });
  commands.add("continue", {
    description: "Let the agent go on, with no new prompt",
    completions: ["status", "help"],
    run: async (args, ctx) => {
      const word = args.trim().toLowerCase();
      if (word === "") await carryOn(ctx);
      else if (word === "status") tell(ctx, describeStatus(ctx, isQueued));
      else if (word === "help") tell(ctx, CONTINUE_HELP);
      else throw new RefactorError("usage", `/continue does not take "${firstWords(args, 40)}".`, CONTINUE_HELP);
    },
  });

  function send(command: Resumption["command"], ctx: ExtensionContext): void {
    pi.sendMessage(marker({ command, prefill: takesPrefill(ctx) }), { triggerTurn: true, deliverAs: "followUp" });
  }

  function retry(ctx: ExtensionContext): void {
    const last = branchMessages(ctx).findLast(({ role }) => role === "assistant" || role === "user");
    if (!ctx.isIdle() || filesAreMoving()) decline(ctx, "The agent is busy. /retry works once it is idle.");
    else if (last?.role !== "assistant") decline(ctx, "Nothing to retry yet.");
    else if (!hasFailed(last))
      decline(ctx, "Nothing to retry: the last turn ended normally. /continue goes on from it.");
    else send("retry", ctx);
  }

  async function carryOn(ctx: ExtensionCommandContext): Promise<void> {
    if (filesAreMoving()) return decline(ctx, "The files are being moved. /continue works once that is done.");
    if (isQueued) return tell(ctx, "A /continue is already queued.");
    if (branchMessages(ctx).every(({ role }) => role === "system")) return decline(ctx, "Nothing to continue yet.");
    if (!ctx.isIdle()) {
      isQueued = true;
      tell(ctx, "Queued: the agent will continue once it is done.");
      // Busy without a run is a compaction or a branch summary, which has no queue.
      if (!isRunning) await ctx.waitForIdle();
    }
    send("continue", ctx);
    await outlastRun(ctx);
  }
}

function decline(ctx: ExtensionContext, reason: string): void {
  if (ctx.hasUI) tell(ctx, reason, "warning");
  else reportError(ctx, reason);
}

/** Print mode exits as soon as a command returns. */
async function outlastRun(ctx: ExtensionCommandContext): Promise<void> {
  if (!ctx.hasUI) await ctx.waitForIdle();
}

function describeStatus(ctx: ExtensionContext, isQueued: boolean): string {
  const answers = branchMessages(ctx).filter((message) => message.role === "assistant");
  const words = answers.map(({ content }) => textOf(content)).findLast((text) => text.trim() !== "");
  return [
    `The agent is ${ctx.isIdle() ? "idle" : "busy"}${isQueued ? ", with a /continue queued" : ""}.`,
    words === undefined ? "It has said nothing yet." : `Its last words: ${firstWords(words, 300)}`,
  ].join("\n");
}
