/** Follows a resumed run: shapes its request, mends its answer, recovers from a refusal, and retires the marker. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ProjectedSessionEntry, SessionBoundaryDraft } from "@earendil-works/pi-coding-agent";
import { branchMessages, hasFailed, textOf } from "../conversation.ts";
import { tell } from "../ui.ts";
import { isMarker, isMarkerEntry, marker, openResumption, type Resumption } from "./marker.ts";
import { mayBeRefusal, modelName, rememberRefusal } from "./prefill.ts";
import { buildRequest, NUDGE, prependText, type Request } from "./request.ts";

/** The latest model call, if it served a resumption. */
interface Call extends Omit<Request, "messages"> {
  resumption: Resumption;
  answer?: AssistantMessage;
}

export function registerResumeHooks(pi: ExtensionAPI): void {
  let call: Call | undefined;
  let wasRefused = false;

  // Not `context`: a change there makes pi fold its system messages together, at the cost of the cached prefix.
  pi.on("context_with_system", (event, ctx) => {
    const resumption = openResumption(event.messages);
    const { messages, partial, ending } = buildRequest(
      event.messages,
      resumption ? branchMessages(ctx) : [],
      resumption,
    );
    call = resumption && { resumption, partial, ending };
    if (ending === "nudge") {
      tell(ctx, `${modelName(ctx)} cannot carry on from its own words, so "${NUDGE}" was added to this request alone.`);
    }
    return { messages };
  });

  // The answer is recorded whole, so that later requests hold its first half with or without this extension.
  pi.on("message_end", ({ message }) => {
    if (!call || message.role !== "assistant") return;
    call.answer = message;
    if (call.partial === "" || (hasFailed(message) && textOf(message.content) === "")) return;
    return { message: prependText(call.partial, message) };
  });

  pi.on("turn_end", ({ message, outcome, entries, context }, ctx) => {
    // Only now is it known that the prefill was what the provider refused.
    if (wasRefused && call && outcome === "completed") rememberRefusal(ctx);
    // pi may yet retry these two by itself, and cannot without the marker.
    if (message.role === "assistant" && ["error", "length"].includes(message.stopReason)) return;
    return { entries: [...entries, ...hideMarkers(context.contextEntries)] };
  });

  pi.on("agent_before_settle", (event, ctx) => {
    const entries = [...event.entries, ...hideMarkers(event.context.contextEntries)];
    if (call?.ending !== "prefill" || !call.answer || !mayBeRefusal(call.answer)) return { entries };
    const { command } = call.resumption;
    wasRefused = true;
    if (command === "retry")
      tell(ctx, `${modelName(ctx)} refused to carry on from its partial answer. Regenerating it.`);
    entries.push({ type: "custom_message", ...marker({ command, prefill: false }) });
    return { entries, continue: true };
  });

  // An old session's markers are hidden only once a turn has run, and a summary may come first.
  pi.on("session_before_compact", ({ preparation }) => {
    removeFrom(preparation.messagesToSummarize, isMarker);
    removeFrom(preparation.turnPrefixMessages, isMarker);
  });
  pi.on("session_before_tree", ({ preparation }) => removeFrom(preparation.entriesToSummarize, isMarkerEntry));

  pi.on("agent_settled", () => {
    call = undefined;
    wasRefused = false;
  });
}

/** In place, as pi goes on with the same list. */
function removeFrom<T>(list: T[], isUnwanted: (item: T) => boolean): void {
  list.splice(0, list.length, ...list.filter((item) => !isUnwanted(item)));
}

/** Hidden in the session itself, a marker reaches no summary, and no model after an uninstall. */
function hideMarkers(context: ProjectedSessionEntry[]): SessionBoundaryDraft[] {
  return context
    .filter(({ messages }) => messages.some(isMarker))
    .map(({ sourceEntry }) => ({ type: "context_edit", targetId: sourceEntry.id, replacement: null }));
}
