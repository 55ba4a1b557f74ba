/** Takes pi's conversation along with an undo or a rewind. */
import { existsSync } from "node:fs";
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Answer, Cut, Resume } from "../../common/messages.ts";
import { tell } from "../ui.ts";
import { followedMoves, noteFollowed } from "./lineage.ts";

export async function cut(pi: ExtensionAPI, ctx: ExtensionCommandContext, effect: Cut): Promise<Answer | void> {
  const { marker, backup, report, done } = effect;
  const leaf = ctx.sessionManager.getLeafId();
  if (!ctx.sessionManager.getEntry(marker) || (await ctx.navigateTree(marker)).cancelled) return { kind: "declined" };
  noteFollowed(pi, { backup, leaf });
  tell(ctx, `${report}\n${done} /tree has the later turns.`.trim());
}

export async function resume(pi: ExtensionAPI, ctx: ExtensionCommandContext, effect: Resume): Promise<void> {
  const { session, backup, restored, report } = effect;
  const uncut = followedMoves(ctx).find((note) => note.backup === restored)?.leaf;
  if (uncut) {
    const leaf = ctx.sessionManager.getLeafId();
    const { cancelled } = await ctx.navigateTree(uncut);
    if (!cancelled) noteFollowed(pi, { backup, leaf });
    return tell(ctx, `${report}\nThe conversation ${cancelled ? "stays as it is" : "is back too"}.`);
  }
  if (!session) {
    // The files have come to where the user took the conversation.
    if (!restored) noteFollowed(pi, { backup });
    return tell(ctx, report);
  }
  if (!session.transcript || !existsSync(session.transcript)) {
    return tell(ctx, `${report}\nThe session that made these files was not saved, so this one stays open.`);
  }
  let current: ExtensionContext = ctx;
  const { cancelled } = await ctx.switchSession(session.transcript, {
    withSession: async (next) => void (current = next),
  });
  const outcome = cancelled
    ? `The switch to their session, ${session.transcript}, was cancelled.`
    : "This is the session that made these files.";
  tell(current, `${report}\n${outcome}`);
}
