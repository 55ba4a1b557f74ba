/** As a prompt is sent: tells the model of a move that the conversation missed, and titles a new attempt. */
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Daemon } from "../../common/daemon.ts";
import type { Briefing } from "../../common/protocol.ts";
import { wordNews } from "../../common/typed.ts";
import { branchMessages } from "../conversation.ts";
import { tell } from "../ui.ts";
import { followedMove, handoverOf } from "./lineage.ts";
import type { Recorder } from "./recorder.ts";

/** How long the prompt waits. The recorder reports a daemon that is slow or missing. */
const PATIENCE_MS = 3000;

/** A name of the user's own is carried on to the next attempt. Ours is replaced. */
const OUR_TITLE = / \(attempt \d+\)$/;

export function registerBriefing(pi: ExtensionAPI, daemon: Daemon, recorder: Recorder): void {
  const ask = async (ctx: ExtensionContext): Promise<Briefing | undefined> => {
    const request = { cwd: ctx.cwd, session: ctx.sessionManager.getSessionId() };
    await recorder.flush();
    return recorder.isRecording ? daemon.call("brief", request) : undefined;
  };

  pi.on("before_agent_start", async (_event, ctx) => {
    if (branchMessages(ctx).length === 0 && !handoverOf(ctx)) return;
    const late = sleep(PATIENCE_MS, undefined, { ref: false });
    const briefing = await Promise.race([ask(ctx).catch(() => undefined), late]);
    const name = pi.getSessionName();
    if (briefing?.title && (!name || OUR_TITLE.test(name))) pi.setSessionName(briefing.title);
    if (!briefing?.missed_move || followedMove(ctx, briefing.missed_move.backup)) return;
    const { for_user, for_model } = await wordNews("pi", briefing);
    tell(ctx, for_user.join("\n"), "warning");
    return { message: { customType: "pi-refactor:moved", content: for_model ?? "", display: false } };
  });
}
