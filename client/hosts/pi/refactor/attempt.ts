/** The session that a restart opens: how it is opened, and what it does on finding that it is one. */
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Daemon } from "../../common/daemon.ts";
import { tell } from "../ui.ts";
import { registerEvidenceTool } from "./evidence.ts";
import { HANDOVER, type Handover, handoverOf, type Spending } from "./lineage.ts";

type NewSessionOptions = NonNullable<Parameters<ExtensionCommandContext["newSession"]>[0]>;
export type NextSession = Parameters<NonNullable<NewSessionOptions["withSession"]>>[0];

/** Undefined if another extension vetoed it. Otherwise `pi` and `ctx` are stale afterwards. */
export async function openSession(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  restart: Pick<Handover, "backup" | "report" | "compaction">,
): Promise<NextSession | undefined> {
  const model = ctx.model && { provider: ctx.model.provider, id: ctx.model.id };
  const handover: Handover = { ...restart, model, thinkingLevel: pi.getThinkingLevel() };
  const name = pi.getSessionName();
  // pi resumes a session at its last line. This puts that line on the live branch, for an undo to come back to.
  pi.appendEntry("pi-refactor:backup", { backup: restart.backup });

  let next: NextSession | undefined;
  await ctx.newSession({
    parentSession: ctx.sessionManager.getSessionFile(),
    setup: async (session) => {
      session.appendCustomEntry(HANDOVER, handover);
      if (name) session.appendSessionInfo(name);
    },
    withSession: async (session) => void (next = session),
  });
  return next;
}

export function registerAttempt(pi: ExtensionAPI, daemon: Daemon): void {
  let report: string | undefined;
  pi.on("session_start", async ({ reason }, ctx) => {
    const handover = handoverOf(ctx);
    if (!handover) return;
    registerEvidenceTool(pi, daemon);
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
