/** /refactor. The binary reads the text. A move is then asked about in pi's dialogs; the binary answers the rest. */
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { RefactorError } from "../../common/errors.ts";
import { type Order, typed } from "../../common/typed.ts";
import type { Commands } from "../commands.ts";
import { sourceOf } from "../conversation.ts";
import { tell } from "../ui.ts";
import type { Mover } from "./mover.ts";
import { browseBackups, undo } from "./recovery.ts";
import { restart } from "./restart.ts";
import { rewindAsTyped } from "./rewind.ts";

const SUBCOMMANDS = ["undo", "timeline", "rewind", "packet", "list", "status", "help"];
const SWITCHES = ["--edit", "--plain", "--keep-files", "--all", "--clean", "--dry-run", "--yes"];

export function registerRefactor(pi: ExtensionAPI, commands: Commands, mover: Mover): void {
  commands.add("refactor", {
    description: "Back up this attempt, reset the files and restart the task (also: undo, timeline, rewind, help)",
    completions: [...SUBCOMMANDS, ...SWITCHES],
    run: async (text, ctx) => {
      const command = await typed("pi", "read", { text });
      if (command.kind === "move" && !command.dry_run) return move(pi, ctx, mover, command);
      if (command.kind === "list" && ctx.hasUI) return mover.run(ctx, (job) => browseBackups(pi, ctx, job));
      if (command.kind === "help") return show(ctx, text);
      return mover.read(ctx, () => show(ctx, text));
    },
  });
}

function move(pi: ExtensionAPI, ctx: ExtensionCommandContext, mover: Mover, order: Order): Promise<void> {
  const { action, yes } = order;
  if (action.kind === "restart") return restart(pi, ctx, mover, { ...order, action });
  if (action.kind === "rewind") return mover.run(ctx, (job) => rewindAsTyped(pi, ctx, job, action, yes));
  return mover.run(ctx, (job) => undo(pi, ctx, job, yes));
}

async function show(ctx: ExtensionCommandContext, text: string): Promise<void> {
  const reply = await typed("pi", "run", { text, cwd: ctx.cwd, source: sourceOf(ctx), has_dialogs: true });
  if (reply.exit_code !== 0) throw new RefactorError("refused", reply.text, "");
  tell(ctx, reply.text);
}
