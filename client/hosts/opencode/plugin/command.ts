/** Reads what follows /refactor. Options come first; the rest is the user's words, as typed. */
import { RefactorError } from "../../common/errors.ts";
import type { Action, Restart, Source } from "../../common/protocol.ts";

export const USAGE = `/refactor [--dry-run] [--clean] [--from N] [--keep PATH] [--keep-between-turns] [BASE=rev] [--] [more requirements]
/refactor undo [--dry-run]
In a terminal: pi-refactor status, timeline, recover list`;

export interface Command {
  action: Action;
  dryRun: boolean;
}

const isOption = (word: string): boolean => word.startsWith("--") || word.startsWith("BASE=");

/** Undefined if the user asks for help. */
export function parseCommand(typed: string, source: Source): Command | undefined {
  let rest = typed.trim();
  if (["help", "--help", "status", "list"].includes(rest)) return undefined;
  if (/^(undo(\s+--(yes|dry-run))?|--dry-run\s+undo)$/.test(rest)) {
    return { action: { kind: "undo" }, dryRun: rest.includes("--dry-run") };
  }

  const take = (): string => {
    const [whole = "", double, single, bare] = /^(?:"([^"]*)"|'([^']*)'|(\S+))\s*/.exec(rest) ?? [];
    rest = rest.slice(whole.length);
    return double ?? single ?? bare ?? "";
  };
  const restart: Restart = { source, keep: [] };
  let dryRun = false;
  let option = "";
  while (option !== "--" && isOption(rest)) {
    option = take();
    if (option === "--dry-run") dryRun = true;
    else if (option === "--clean") restart.clean = true;
    else if (option === "--keep-between-turns") restart.keep_between_turns = true;
    else if (option === "--keep") restart.keep?.push(take() || misread("--keep needs a path."));
    else if (option === "--from") restart.from = Number(/^\d+$/.exec(take())?.[0] ?? misread("--from needs a number."));
    else if (option.startsWith("BASE=")) restart.base = option.slice("BASE=".length) || misread("BASE= needs a revision.");
    else if (option !== "--" && option !== "--yes") misread(`There is no option ${option}.`);
  }
  // Taking one of these for a requirement would make a restart that the user did not mean.
  const doubtful = rest
    .split(/\s+/)
    .find((word, index) => word === "--dry-run" || word.startsWith("BASE=") || (index === 0 && word === "undo"));
  if (doubtful && option !== "--") {
    misread(`It is not clear whether ${doubtful} is part of your requirements. If it is, put -- before them.`);
  }
  return { action: { kind: "restart", ...restart, words: rest }, dryRun };
}

function misread(cause: string): never {
  throw new RefactorError("usage", cause, USAGE);
}
