/** /refactor, /rewind, and the offer to bring the files along on /tree and /fork. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { RefactorError } from "../../common/errors.ts";
import { firstWords } from "../../common/text.ts";
import type { Commands } from "../commands.ts";
import { tell } from "../ui.ts";
import type { PiFront } from "./front.ts";
import { forkOf, type Point, pointAt } from "./lineage.ts";

const SUBCOMMANDS = ["undo", "timeline", "diff", "revert", "rewind", "done", "packet", "list", "status", "help"];
const SWITCHES = ["--edit", "--plain", "--take", "--keep-files", "--abort", "--all", "--clean", "--dry-run", "--yes"];
const REWIND_USAGE = "/rewind [N [both|files|conversation] [--yes]] goes back to before turn N.";

export function registerCommands(pi: ExtensionAPI, commands: Commands, front: PiFront): void {
  commands.add("refactor", {
    description: "Back up this attempt, reset the files and restart the task (also: undo, timeline, rewind, help)",
    completions: [...SUBCOMMANDS, ...SWITCHES],
    run: (text, ctx) => front.run(ctx, { kind: "command", text }),
  });

  commands.add("rewind", {
    description: "Take the files, the conversation or both back to before a turn",
    run: async (args, ctx) => {
      if (args.trim() === "help") return tell(ctx, REWIND_USAGE);
      const match = /^(?:(\d{1,9})(?:\s+(both|files|conversation))?(\s+--yes)?)?$/.exec(args.trim());
      if (!match) throw new RefactorError("usage", `/rewind does not take "${firstWords(args, 40)}".`, REWIND_USAGE);
      const [, digits, scope, yes] = match;
      const number = digits ? Number(digits) : undefined;
      const live = ctx.sessionManager.getBranch().map(({ id }) => id);
      await front.run(ctx, { kind: "rewind", number, scope, yes: yes !== undefined, live });
    },
  });

  const offerFiles = async (ctx: ExtensionContext, point?: Point): Promise<void> =>
    point && front.offer(ctx, { kind: "navigated", path: point.path, is_before: point.isBefore });
  let destination: Point | undefined;
  pi.on("session_before_tree", ({ preparation: { targetId } }, ctx) => {
    // pi goes to just before a prompt, and to just after anything else.
    const entry = ctx.sessionManager.getEntry(targetId);
    const isPrompt = entry?.type === "custom_message" || (entry?.type === "message" && entry.message.role === "user");
    destination = pointAt(ctx, targetId, isPrompt);
  });
  pi.on("session_tree", (_event, ctx) => offerFiles(ctx, destination));
  pi.on("session_start", (event, ctx) => offerFiles(ctx, forkOf(event)?.point));
}
