/** /refactor undo and /refactor list. */
import { existsSync } from "node:fs";
import { type ExtensionCommandContext, type ExtensionContext, truncateHead } from "@earendil-works/pi-coding-agent";
import { describeMoved, describeWarnings } from "../../common/describe.ts";
import type { BackupInfo, Moved } from "../../common/protocol.ts";
import { count, firstWords, printable } from "../../common/text.ts";
import { ask, pick, table, tell } from "../ui.ts";
import type { Job } from "./job.ts";

const DIFF_LIMITS = { maxLines: 5000, maxBytes: 500_000 };
const TIME = new Intl.DateTimeFormat("en-US", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export async function undo(ctx: ExtensionCommandContext, job: Job, yes: boolean): Promise<void> {
  const moved = await job.move({ kind: "undo" }, { title: "Undo the last move?", choices: ["Undo"], yes });
  await followFiles(ctx, moved);
}

export async function browseBackups(ctx: ExtensionCommandContext, job: Job): Promise<void> {
  const { backups, warnings } = await job.call("Reading the backups…", "recover/list", { cwd: ctx.cwd });
  if (warnings.length > 0) tell(ctx, warnings.join("\n"), "warning");
  if (backups.length === 0) return tell(ctx, "This worktree has no backups yet.");
  if (!ctx.hasUI) return tell(ctx, table(backups.map((backup) => [backup.id, ...describeBackup(backup)])).join("\n"));

  const cells = (backup: BackupInfo, index: number): string[] => [`${index + 1}`, ...describeBackup(backup)];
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
      return followFiles(ctx, await job.move({ kind: "restore", id: backup.id }, { title, choices: ["Restore"] }));
    }
  }
}

function describeBackup({ time, cause, branch, commits, files, task }: BackupInfo): string[] {
  return [
    TIME.format(new Date(time)),
    cause === "npm_package" ? "restart (npm)" : cause,
    firstWords(branch ?? "-", 20),
    [...(commits > 0 ? [count(commits, "commit")] : []), count(files, "file")].join(", "),
    firstWords(task ?? "", 80),
  ];
}

async function readDiff(ctx: ExtensionContext, job: Job, id: string): Promise<string> {
  const read = async (text: "stat" | "patch"): Promise<string> =>
    (await job.call("Reading the diff…", "recover/diff", { cwd: ctx.cwd, id, text })).text ?? "";
  const whole = `${await read("stat")}\n${await read("patch")}`.trimEnd();
  const { content, truncated } = truncateHead(whole, DIFF_LIMITS);
  const rest = truncated ? `\n\nThe diff goes on: \`pi-refactor recover diff ${id}\` shows it all.` : "";
  return printable(content.replaceAll("\r\n", "\n") + rest) || "It holds no change from its base.";
}

/** Opens the session whose work has come back, and reports the move there. */
async function followFiles(ctx: ExtensionCommandContext, moved: Moved): Promise<void> {
  const { session } = moved;
  const lines = [describeMoved(moved)];
  let current: ExtensionContext = ctx;
  if (session?.host === "pi" && session.id !== ctx.sessionManager.getSessionId()) {
    if (session.transcript && existsSync(session.transcript)) {
      const { cancelled } = await ctx.switchSession(session.transcript, {
        withSession: async (next) => void (current = next),
      });
      lines.push(
        cancelled
          ? `The switch to their session, ${session.transcript}, was cancelled.`
          : "This is the session that made these files.",
      );
    } else {
      lines.push(...describeWarnings(["The session that made these files was not saved, so this one stays open."]));
    }
  }
  tell(current, [...lines, "/refactor undo reverses this."].join("\n"));
}
