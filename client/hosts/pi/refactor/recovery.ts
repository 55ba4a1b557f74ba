/** /refactor undo and /refactor list. */
import { existsSync } from "node:fs";
import {
  type ExtensionAPI,
  type ExtensionCommandContext,
  type ExtensionContext,
  truncateHead,
} from "@earendil-works/pi-coding-agent";
import { printable } from "../../common/text.ts";
import { typed } from "../../common/typed.ts";
import { ask, pick, tell } from "../ui.ts";
import type { Done, Job } from "./job.ts";
import { followedMove, noteFollowed } from "./lineage.ts";

const DIFF_LIMITS = { maxLines: 5000, maxBytes: 500_000 };

export async function undo(pi: ExtensionAPI, ctx: ExtensionCommandContext, job: Job, yes: boolean): Promise<void> {
  const { latest_backup: target } = await job.call("Reading the backups…", "status", { cwd: ctx.cwd });
  const done = await job.move({ kind: "undo" }, { title: "Undo the last move?", choices: ["Undo"], yes });
  await followFiles(pi, ctx, done, target?.id);
}

export async function browseBackups(pi: ExtensionAPI, ctx: ExtensionCommandContext, job: Job): Promise<void> {
  const { backups, warnings } = await job.call("Reading the backups…", "recover/list", { cwd: ctx.cwd });
  if (warnings.length > 0) tell(ctx, warnings.join("\n"), "warning");
  if (backups.length === 0) return tell(ctx, "This worktree has no backups yet.");

  const { rows } = await typed("pi", "backups", { backups });
  const cells = (_backup: unknown, index: number): string[] => rows[index] ?? [];
  for (;;) {
    const backup = await pick(ctx, "Backups, newest first. Enter shows the diff.", backups, cells, job.signal);
    if (!backup) return;
    const title = `Restore backup ${backup.id}?`;
    const page = {
      title: `Backup ${backup.id}, against its base`,
      body: await readDiff(ctx, job, backup.id),
      isDiff: true,
      choices: ["Restore…"],
      decline: "Back",
    };
    if (await ask(ctx, page, job.signal)) {
      const done = await job.move({ kind: "restore", id: backup.id }, { title, choices: ["Restore"] });
      return followFiles(pi, ctx, done, backup.id);
    }
  }
}

async function readDiff(ctx: ExtensionContext, job: Job, id: string): Promise<string> {
  const read = async (text: "stat" | "patch"): Promise<string> =>
    (await job.call("Reading the diff…", "recover/diff", { cwd: ctx.cwd, id, text })).text ?? "";
  const whole = `${await read("stat")}\n${await read("patch")}`.trimEnd();
  const { content, truncated } = truncateHead(whole, DIFF_LIMITS);
  const rest = truncated ? `\n\nThe diff goes on: \`pi-refactor recover diff ${id}\` shows it all.` : "";
  return printable(content.replaceAll("\r\n", "\n") + rest) || "It holds no change from its base.";
}

/** Goes to the conversation whose work has come back from the backup `target`, and reports the move there. */
async function followFiles(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  { moved, report }: Done,
  target: string | undefined,
): Promise<void> {
  const { session } = moved;
  const uncut = followedMove(ctx, target)?.leaf;
  if (uncut) {
    const leaf = ctx.sessionManager.getLeafId();
    const { cancelled } = await ctx.navigateTree(uncut);
    if (!cancelled) noteFollowed(pi, { backup: moved.backup.id, leaf });
    return tell(ctx, `${report}\nThe conversation ${cancelled ? "stays as it is" : "is back too"}.`);
  }
  if (session?.host !== "pi" || session.id === ctx.sessionManager.getSessionId()) return tell(ctx, report);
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
