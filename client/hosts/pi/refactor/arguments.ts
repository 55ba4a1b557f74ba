/** What follows /refactor. Options count only at the start; from the first other word on, all is the user's text. */
import { RefactorError } from "../../common/errors.ts";
import type { Restart } from "../../common/protocol.ts";

export const HELP = `/refactor [BASE=<rev>] [options] [more requirements]
  Back up this attempt, reset the files, and restart in a new session.
  --edit                Read and edit the packet first
  --plain               Make no model call to sharpen the packet
  --keep PATH           Leave this path as it is
  --keep-between-turns  Leave the files that changed between turns
  --clean               Also set aside the work that the task began with
  --from N              Go back only to the start of turn N
  --dry-run             Show the plan and the packet, and change nothing
  --yes                 Do not ask
  --                    End the options
/refactor undo [--yes]  Bring back what the last move took, and its session
/refactor list          Pick a backup, read its diff, restore it
/refactor status        Show the base, checkpoints and backups`;

const SWITCHES = ["--edit", "--plain", "--keep-between-turns", "--clean", "--dry-run", "--yes"] as const;
const SUBCOMMANDS = ["undo", "list", "status", "help"] as const;
export const COMPLETIONS = [...SUBCOMMANDS, ...SWITCHES];

export interface RestartArguments {
  kind: "restart";
  restart: Restart & { words: string; keep: string[] };
  switches: Set<(typeof SWITCHES)[number]>;
}

export type Arguments = RestartArguments | { kind: (typeof SUBCOMMANDS)[number]; yes: boolean };

export function parseArguments(text: string): Arguments {
  // As requirements, these would restart the task that the user meant to bring back or look at.
  const [, meant, stray] = /^\s*(undo|list|status)\s+(?:--yes\s+)?(?!--yes\s*$)(--\S*|\d{8,})\s*$/.exec(text) ?? [];
  if (meant) throw usage(`/refactor ${meant} does not take ${stray}.`);
  const [, word, yes] = /^\s*(?:--(?=help))?(\w+)(\s+--yes)?\s*$/.exec(text) ?? [];
  const subcommand = SUBCOMMANDS.find((name) => name === word);
  if (subcommand) return { kind: subcommand, yes: yes !== undefined };

  const restart: RestartArguments["restart"] = { words: "", keep: [] };
  const switches: RestartArguments["switches"] = new Set();
  let rest = text.trim();
  const take = (pattern: RegExp): string | undefined => {
    const [whole = "", ...groups] = pattern.exec(rest) ?? [];
    rest = rest.slice(whole.length).trimStart();
    return groups.find((group) => group !== undefined);
  };
  const valueOf = (option: string): string => {
    const value = take(/^(?:"([^"]+)"|'([^']+)'|(?!--)(\S+))/);
    if (value === undefined) throw usage(`${option} needs a value.`);
    return value;
  };

  for (;;) {
    const option = take(/^(?:(BASE=\S*)|(--(?:keep|from))=|(--[\w-]*)(?!\S))/);
    const known = SWITCHES.find((name) => name === option);
    if (option === undefined || option === "--") break;
    else if (known) switches.add(known);
    else if (option === "--keep") restart.keep.push(valueOf(option));
    else if (option === "--from") restart.from = turnNumber(valueOf(option));
    else if (option === "BASE=") throw usage("BASE= needs a revision.");
    else if (option.startsWith("BASE=")) restart.base = option.slice("BASE=".length);
    else throw usage(`/refactor has no option ${option}. If it begins a requirement, put -- before it.`);
  }
  const [clean, keep_between_turns] = [switches.has("--clean"), switches.has("--keep-between-turns")];
  return { kind: "restart", restart: { ...restart, words: rest, clean, keep_between_turns }, switches };
}

function turnNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw usage(`--from takes a turn's number, not "${text}".`);
  return Number(text);
}

function usage(message: string): RefactorError {
  return new RefactorError("usage", message, "/refactor help lists the options.");
}
