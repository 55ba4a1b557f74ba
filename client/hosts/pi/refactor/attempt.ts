/** The session that a restart opens: how it is opened, and what it does on finding that it is one. */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describeError, RefactorError } from "../../common/errors.ts";
import type { Open } from "../../common/messages.ts";
import { branchMessages } from "../conversation.ts";
import { reportError, tell } from "../ui.ts";
import { registerEvidenceTool } from "./evidence.ts";
import { HANDOVER, type Handover, handoverOf, type Spending } from "./lineage.ts";

type NewSessionOptions = NonNullable<Parameters<ExtensionCommandContext["newSession"]>[0]>;
type NextSession = Parameters<NonNullable<NewSessionOptions["withSession"]>>[0];

/** Gives what submits the packet. `pi` and `ctx` are stale afterwards. */
export async function openAttempt(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  open: Open,
  compaction: Spending | undefined,
): Promise<() => Promise<void>> {
  const { backup, report } = open;
  const model = ctx.model && { provider: ctx.model.provider, id: ctx.model.id };
  const handover: Handover = { backup, report, compaction, model, thinkingLevel: pi.getThinkingLevel() };
  const [name, images] = [pi.getSessionName(), userImages(ctx)];
  // pi resumes a session at its last line. This puts that line on the live branch, for an undo to come back to.
  pi.appendEntry("pi-refactor:backup", { backup });

  let submit: (() => Promise<void>) | undefined;
  await ctx.newSession({
    parentSession: ctx.sessionManager.getSessionFile(),
    setup: async (session) => {
      session.appendCustomEntry(HANDOVER, handover);
      if (name) session.appendSessionInfo(name);
    },
    withSession: async (session) => void (submit = () => submitPacket(session, open, images)),
  });
  if (!submit) throw new Error("Another extension cancelled the new session");
  return submit;
}

async function submitPacket(session: NextSession, open: Open, images: ImageContent[]): Promise<void> {
  const { hasUI } = session;
  const run = session.sendUserMessage([{ type: "text", text: open.packet }, ...images]).catch((error: unknown) => {
    const cause = `${open.report}\nThe packet could not be sent. ${describeError(error)}`;
    reportError(session, new RefactorError("not_sent", cause, `It is saved in ${open.packet_file}.`));
  });
  // Print mode exits as soon as a command returns; elsewhere the command should not last the whole attempt.
  if (!hasUI) await run;
}

/** A packet is text, so the user's images travel beside it. */
function userImages(ctx: ExtensionContext): ImageContent[] {
  return branchMessages(ctx)
    .flatMap((message) => (message.role === "user" && Array.isArray(message.content) ? message.content : []))
    .filter((block) => block.type === "image");
}

export function registerAttempt(pi: ExtensionAPI): void {
  let report: string | undefined;
  pi.on("session_start", async ({ reason }, ctx) => {
    const handover = handoverOf(ctx);
    if (!handover) return;
    registerEvidenceTool(pi);
    if (reason !== "new") return;
    report = handover.report;
    await takeOver(pi, ctx, handover);
  });
  // Any sooner, and the packet would push it off the screen.
  pi.on("context", (_event, ctx) => {
    if (report) tell(ctx, report);
    report = undefined;
  });
}

export function countSpending(pi: ExtensionAPI, spending: Spending): void {
  pi.appendUsage({ kind: "pi-refactor", note: "packet", ...spending });
}

/** A new session starts on pi's default model, and only the extension's new instance can change that. */
async function takeOver(pi: ExtensionAPI, ctx: ExtensionContext, handover: Handover): Promise<void> {
  if (handover.model) {
    const { provider, id } = handover.model;
    const isCurrent = ctx.model?.provider === provider && ctx.model.id === id;
    const model = ctx.modelRegistry.find(provider, id);
    if (!isCurrent && !(model && (await pi.setModel(model)))) {
      tell(ctx, `${provider}/${id} is not available, so this attempt runs on pi's default model.`, "warning");
    }
  }
  pi.setThinkingLevel(handover.thinkingLevel);
  if (handover.compaction) countSpending(pi, handover.compaction);
}
