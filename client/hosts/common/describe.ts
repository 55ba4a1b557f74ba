/** Plans and results as plain text that is safe to show in a terminal. */
import type { Moved, Plan, Position } from "./protocol.ts";
import { count, firstWords, printable, printableLine } from "./text.ts";

type Changes = Plan | Moved;

const LISTED = 8;

/** What the move would do. `listed` caps each list. */
export function describePlan(plan: Plan, listed: number = LISTED): string {
  const { from, to, commits, files } = plan;
  const describeFiles = (betweenTurns: boolean): string[] =>
    files
      .filter((file) => file.between_turns === betweenTurns)
      .map((file) => `${file.change.padEnd(7)} ${printableLine(file.path)}`);
  const [inTurns, betweenTurns] = [describeFiles(false), describeFiles(true)];
  const stays = from.commit === to.commit && from.branch === to.branch;
  return [
    stays ? `Stays on ${describePosition(to)}.` : `From ${describePosition(from)} to ${describePosition(to)}.`,
    ...(plan.new_branch ? [`That is a new branch: ${printableLine(plan.new_branch)}`] : []),
    // What may change the user's mind comes before the long lists.
    ...describeWarnings(plan.warnings),
    ...list("Changed between turns, so probably by you:", betweenTurns, listed),
    ...list(
      `Takes ${count(plan.commit_count, "commit")} off the branch:`,
      commits.map((commit) => `${shortCommit(commit.id)} ${firstWords(commit.subject, 72)}`),
      listed,
      plan.commit_count,
    ),
    ...(files.length === 0 ? ["No file changes."] : list(`Changes ${count(inTurns.length, "file")}:`, inTurns, listed)),
    ...(plan.index_changes > 0 ? [`Changes ${count(plan.index_changes, "path")} in the index.`] : []),
    ...leftInPlace(plan, listed),
    "Everything that changes is backed up first.",
  ].join("\n");
}

/** What the move did. The caller adds how to undo it in its host. */
export function describeMoved(moved: Moved, listed: number = LISTED): string {
  const commits = moved.commit_count > 0 ? `, ${count(moved.commit_count, "commit")} taken off the branch` : "";
  return [
    `Now on ${describePosition(moved.to)}: ${count(moved.files.length, "file")} changed${commits}.`,
    `What was there is in backup ${moved.backup.id}.`,
    ...leftInPlace(moved, listed),
    ...describeWarnings(moved.warnings),
  ].join("\n");
}

export function describePosition(position: Position): string {
  return `${printableLine(position.branch ?? "a detached HEAD")} at ${shortCommit(position.commit)}`;
}

export function describeWarnings(warnings: string[]): string[] {
  return warnings.map((warning) => `Warning: ${printable(warning)}`);
}

function shortCommit(id: string): string {
  return id.slice(0, 8);
}

function leftInPlace(changes: Changes, listed: number): string[] {
  const left = changes.left_in_place.map(({ path, reason }) => printableLine(`${path} (${reason})`));
  return list("Left in place:", left, listed);
}

function list(heading: string, items: string[], listed: number, total: number = items.length): string[] {
  if (total === 0) return [];
  const shown = items.slice(0, listed);
  const rest = total > shown.length ? [`and ${total - shown.length} more`] : [];
  return [heading, ...[...shown, ...rest].map((item) => `  ${item}`)];
}
