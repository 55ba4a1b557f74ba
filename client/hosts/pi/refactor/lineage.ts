/** Where a session came from: a restart, a fork, or nowhere. */
import { existsSync, readFileSync } from "node:fs";
import type { Usage } from "@earendil-works/pi-ai";
import {
  type ExtensionAPI,
  type ExtensionContext,
  parseSessionEntries,
  type SessionEntry,
  type SessionStartEvent,
} from "@earendil-works/pi-coding-agent";
import { branchMessages } from "../conversation.ts";

export const HANDOVER = "pi-refactor:restart";

/** The entry that a restart leaves at the top of the session that it opens. */
export interface Handover {
  backup: string;
  /** What to tell the user of the move. */
  report: string;
  model?: { provider: string; id: string };
  thinkingLevel: ReturnType<ExtensionAPI["getThinkingLevel"]>;
  compaction?: Spending;
}

const FOLLOWED = "pi-refactor:followed";

interface Followed {
  backup: string;
  leaf?: string | null;
}

export interface Spending {
  provider: string;
  model: string;
  usage: Usage;
}

/** A place in the conversation: just before or just after the last of `path`, the entry ids that lead to it. */
export interface Point {
  path: string[];
  isBefore: boolean;
}

interface Fork {
  parent: string;
  /** Unset for a clone of the present. */
  point?: Point;
}

/** A fork loads the extension afresh and may have no file, so only the process can carry this across. */
const FORK = Symbol.for("pi-refactor:fork");
const carrier = globalThis as { [FORK]?: Fork };

export function pointAt(ctx: ExtensionContext, entryId: string, isBefore: boolean): Point {
  return { path: ctx.sessionManager.getBranch(entryId).map(({ id }) => id), isBefore };
}

export function noteForks(pi: ExtensionAPI): void {
  pi.on("session_before_fork", ({ entryId, position }, ctx) => {
    const isPresent = position === "at" && entryId === ctx.sessionManager.getLeafId();
    const point = isPresent ? undefined : pointAt(ctx, entryId, position === "before");
    carrier[FORK] = { parent: ctx.sessionManager.getSessionId(), point };
  });
}

export function forkOf(event: SessionStartEvent): Fork | undefined {
  return event.reason === "fork" ? carrier[FORK] : undefined;
}

/** The id of the session that this one was forked from, by /fork, /clone or `pi --fork`. */
export function parentOf(event: SessionStartEvent, ctx: ExtensionContext): string | undefined {
  if (event.reason === "fork") return forkOf(event)?.parent;
  const file = ctx.sessionManager.getHeader()?.parentSession;
  const first = ctx.sessionManager.getEntries()[0];
  if (!file || !existsSync(file) || branchMessages(ctx).length === 0) return undefined;
  // A new session can name a parent too; only a fork shares its entries.
  const [header, ...entries] = parseSessionEntries(readFileSync(file, "utf8"));
  return entries.some(({ id }) => id === first?.id) ? header?.id : undefined;
}

/** Notes that the conversation went along with a move. `leaf` is where it was before, for an undo to go back to. */
export function noteFollowed(pi: ExtensionAPI, followed: Followed): void {
  pi.appendEntry(FOLLOWED, followed);
}

export function followedMoves(ctx: ExtensionContext): Followed[] {
  const entries = ctx.sessionManager.getEntries().filter((entry) => entry.type === "custom");
  return entries.filter(({ customType }) => customType === FOLLOWED).map(({ data }) => data as Followed);
}

export function handoverOf(ctx: ExtensionContext): Handover | undefined {
  return customData(ctx, HANDOVER) as Handover | undefined;
}

/** The commit that the older npm package noted when this session began. */
export function npmPackageBaseOf(ctx: ExtensionContext): string | undefined {
  return (customData(ctx, "pi-refactor-base") as { commit?: string } | undefined)?.commit;
}

/** The message that opened this session, if a restart did. */
export function packetEntryOf(ctx: ExtensionContext): SessionEntry | undefined {
  if (!handoverOf(ctx)) return undefined;
  return ctx.sessionManager.getEntries().find((entry) => entry.type === "message" && entry.message.role === "user");
}

function customData(ctx: ExtensionContext, customType: string): unknown {
  const entries = ctx.sessionManager.getEntries().filter((entry) => entry.type === "custom");
  return entries.find((entry) => entry.customType === customType)?.data;
}
