/** /refactor undo and /refactor list. */
import { existsSync } from "node:fs";
import { type ExtensionCommandContext, type ExtensionContext, truncateHead } from "@earendil-works/pi-coding-agent";
import { describeMoved, describeWarnings } from "../../common/describe.ts";
import type { BackupInfo, Moved } from "../../common/protocol.ts";
import { count, firstWords, printable, printableLine } from "../../common/text.ts";
import { ask, pick, tell } from "../ui.ts";
import type { Job } from "./job.ts";

const DIFF_LIMITS = { maxLines: 5000, maxBytes: 500_000 };

export async function undo(ctx: ExtensionCommandContext, job: Job, yes: boolean): Promise<void> {
  const moved = await job.move({ kind: "undo" }, { title: "Undo the last move?", choices: ["Undo"], yes });
  await followFiles(ctx, moved);
}

export async function browseBackups(ctx: ExtensionCommandContext, job: Job): Promise<void> {
  const { backups, warnings } = await job.call("Reading the backups…", "recover/list", { cwd: ctx.cwd });
  if (warnings.length > 0) tell(ctx, warnings.join("\n"), "warning");
  if (backups.length === 0) return tell(ctx, "This worktree has no backups yet.");
  if (!ctx.hasUI) return tell(ctx, backups.map(label).join("\n"));

  for (;;) {
    const backup = await pick(ctx, "Backups, newest first", backups, label, job.signal);
    if (!backup) return;
    const title = `Restore backup ${backup.id}?`;
    const page = {
      title,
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

function label(backup: BackupInfo): string {
  const time = new Date(backup.time).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
  const cause = backup.cause === "npm_package" ? "npm package" : backup.cause;
  const saved = `${count(backup.commits, "commit")}, ${count(backup.files, "file")}`;
  const parts = [backup.id, time, cause, printableLine(backup.branch ?? ""), saved, firstWords(backup.task ?? "", 40)];
  return parts.filter((part) => part !== "").join("  ");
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
        cancelled ? `The switch to their session, ${session.transcript}, was cancelled.` : "Its session is open.",
      );
    } else {
      lines.push(...describeWarnings(["The session that made these files was not saved, so this one stays open."]));
    }
  }
  tell(current, [...lines, "/refactor undo reverses this."].join("\n"));
}
