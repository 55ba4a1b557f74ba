/** /refactor and its subcommands. */
import { type ExtensionAPI, type ExtensionContext, formatSize } from "@earendil-works/pi-coding-agent";
import { describePosition, describeWarnings } from "../../common/describe.ts";
import { count } from "../../common/text.ts";
import type { Commands } from "../commands.ts";
import { tell } from "../ui.ts";
import { COMPLETIONS, HELP, parseArguments } from "./arguments.ts";
import type { Job } from "./job.ts";
import type { Mover } from "./mover.ts";
import { browseBackups, undo } from "./recovery.ts";
import { restart } from "./restart.ts";

export function registerRefactor(pi: ExtensionAPI, commands: Commands, mover: Mover): void {
  commands.add("refactor", {
    description: "Back up this attempt, reset the files and restart the task (also: undo, list, status, help)",
    completions: COMPLETIONS,
    run: async (text, ctx) => {
      const args = parseArguments(text);
      switch (args.kind) {
        case "restart":
          return restart(pi, ctx, mover, args);
        case "undo":
          return mover.run(ctx, (job) => undo(ctx, job, args.yes));
        case "list":
          return mover.run(ctx, (job) => browseBackups(ctx, job));
        case "status":
          return mover.read(ctx, (job) => showStatus(ctx, job));
        case "help":
          return tell(ctx, HELP);
      }
    },
  });
}

async function showStatus(ctx: ExtensionContext, job: Job): Promise<void> {
  const status = await job.connection.call("status", { cwd: ctx.cwd, session: ctx.sessionManager.getSessionId() });
  const { head, session, latest_backup: latest } = status;
  const lines = [
    `${status.worktree}: ${head ? describePosition(head) : "no commit yet"}`,
    session ? `Attempt ${session.attempt}; its base is ${describePosition(session.base)}.` : "No base is recorded.",
    `${count(status.checkpoints, "checkpoint")} and ${count(status.backups, "backup")}, ${formatSize(status.store_bytes)}.`,
    ...(latest ? [`/refactor undo goes to backup ${latest.id}.`] : []),
    ...describeWarnings(status.warnings),
  ];
  tell(ctx, lines.join("\n"));
}
