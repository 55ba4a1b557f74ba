/**
 * Turns pi's events into the driver's.
 *
 * They are recorded in the background. Only what could change files waits for them, and by then the model's own latency
 * has usually covered the time.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Call, Effect, Event, Place } from "../../common/messages.ts";
import { Reporter } from "../../common/reporter.ts";
import { branchMessages, callsTools, textOf } from "../conversation.ts";
import { resumptionOf } from "../resume/marker.ts";
import { tell } from "../ui.ts";
import { followedMoves, handoverOf, noteForks, npmPackageBaseOf, packetEntryOf, parentOf } from "./lineage.ts";

/** How long a prompt waits to hear what the model should be told. */
const BRIEFING_MS = 3000;

/** A name of the user's own is carried on to the next attempt. Ours is replaced. */
const OUR_TITLE = / \(attempt \d+\)$/;

export function reportEvents(pi: ExtensionAPI): Reporter {
  /** Unset outside the session's life, when its context throws. */
  let live: ExtensionContext | undefined;
  /** Sent again with each prompt until it is recorded, as it says which task the session belongs to. */
  let start: Event[] = [];
  let openTurn: string | undefined;
  const openCalls = new Map<string, Call>();
  const reporter = new Reporter((text) => live && tell(live, text, "warning"));

  const sendWithStart = async (ctx: ExtensionContext, ...events: Event[]): Promise<void> => {
    if (await reporter.send(placeOf(ctx), [...start, ...events])) start = [];
  };
  const endTurn = (ctx: ExtensionContext, marker: string | null): void => {
    if (openTurn) void reporter.send(placeOf(ctx), [{ kind: "turn_end", marker }]);
    openTurn = undefined;
  };
  const endCall = async (ctx: ExtensionContext, id: string, denied: boolean): Promise<void> => {
    const call = openCalls.get(id);
    openCalls.delete(id);
    if (call) await untilAborted(reporter.send(placeOf(ctx), [{ kind: "call_end", ...call, denied }]), ctx.signal);
  };

  noteForks(pi);
  pi.on("session_start", (event, ctx) => {
    live = ctx;
    const parent = parentOf(event, ctx);
    const restart = parent ? undefined : handoverOf(ctx)?.backup;
    const is_underway = branchMessages(ctx).some(({ role }) => role === "assistant");
    start = [{ kind: "start", parent, restart, is_underway, noted_base: npmPackageBaseOf(ctx) }];
    void sendWithStart(ctx);
  });
  pi.on("before_agent_start", async (_event, ctx) => {
    const followed = followedMoves(ctx).map(({ backup }) => backup);
    if (branchMessages(ctx).length === 0 && !handoverOf(ctx) && followed.length === 0) return;
    const told: string[] = [];
    const perform = (effect: Effect): void => {
      if (effect.kind === "tell_model") told.push(effect.text);
      if (effect.kind === "title" && OUR_TITLE.test(pi.getSessionName() || effect.title)) pi.setSessionName(effect.title);
    };
    const briefed = reporter.send(placeOf(ctx), [{ kind: "submit", followed }], perform);
    await Promise.race([briefed, sleep(BRIEFING_MS, undefined, { ref: false })]);
    if (told.length > 0) return { message: { customType: "pi-refactor:moved", content: told.join("\n\n"), display: false } };
  });
  // The first moment at which the prompt, typed or queued, has its entry.
  pi.on("context", (_event, ctx) => {
    const opener = openerOf(ctx, openTurn !== undefined);
    if (!opener || opener.id === openTurn) return;
    endTurn(ctx, opener.parentId);
    openTurn = opener.id;
    void sendWithStart(ctx, promptOf(ctx, opener));
  });
  // By `tool_call` the call has its time in the session, and a packet sorts calls into turns by time.
  pi.on("message_end", ({ message }, ctx) =>
    callsTools(message) ? untilAborted(reporter.settled(), ctx.signal) : undefined,
  );
  pi.on("tool_call", ({ toolCallId: id, toolName: tool, input }, ctx) => {
    openCalls.set(id, { id, tool, input });
    return untilAborted(reporter.send(placeOf(ctx), [{ kind: "call_start", id, tool, input }]), ctx.signal);
  });
  pi.on("tool_result", ({ toolCallId }, ctx) => endCall(ctx, toolCallId, false));
  // Only a call that was blocked gets here with no result before it.
  pi.on("tool_execution_end", ({ toolCallId }, ctx) => endCall(ctx, toolCallId, true));
  pi.on("agent_settled", (_event, ctx) => endTurn(ctx, ctx.sessionManager.getLeafId()));
  pi.on("user_bash", () => reporter.settled());
  pi.on("session_shutdown", async () => {
    await reporter.settled();
    live = undefined;
  });
  return reporter;
}

function placeOf({ cwd, sessionManager }: ExtensionContext): Place {
  return { cwd, source: { session: sessionManager.getSessionId(), host: "pi", transcript: sessionManager.getSessionFile() } };
}

/** The entry that the model is about to answer, if it opens a turn. An extension's message opens none within another. */
function openerOf(ctx: ExtensionContext, isInTurn: boolean): SessionEntry | undefined {
  const branch = ctx.sessionManager.getBranch();
  const lastAnswer = branch.findLastIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
  const unanswered = branch.slice(lastAnswer + 1);
  const prompt = unanswered.findLast((entry) => entry.type === "message" && entry.message.role === "user");
  return prompt ?? (isInTurn ? undefined : unanswered.find(({ type }) => type === "custom_message"));
}

function promptOf(ctx: ExtensionContext, opener: SessionEntry): Event {
  const byUser = (words: string): Event => ({ kind: "prompt", origin: "user", words, marker: opener.id });
  if (opener.id === packetEntryOf(ctx)?.id) return byUser("(the refactor packet)");
  if (opener.type === "message" && opener.message.role === "user") return byUser(textOf(opener.message.content));
  const resumption = opener.type === "custom_message" ? resumptionOf(opener) : undefined;
  return resumption ? byUser(`/${resumption.command}`) : { kind: "prompt", origin: "host", marker: opener.id };
}

function untilAborted(work: Promise<unknown>, signal: AbortSignal | undefined): Promise<undefined> {
  return new Promise((resolve) => {
    const stop = (): void => {
      signal?.removeEventListener("abort", stop);
      resolve(undefined);
    };
    if (signal?.aborted) stop();
    else signal?.addEventListener("abort", stop);
    void work.then(stop);
  });
}
