/** What a request holds once markers are gone and an answer is being resumed. Pure functions. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import { callsTools, hasFailed, type Message, textOf } from "../conversation.ts";
import { isMarker, type Resumption } from "./marker.ts";

export const NUDGE = "Continue.";

export interface Request {
  messages: Message[];
  /** The failed answer's text that the model is to carry on from. */
  partial: string;
  /** What a resumed request ends with, if not the user's own message or a tool's result. */
  ending?: "prefill" | "nudge";
}

/** `recorded` is the branch with its failed answers, some of which pi's auto-retry has taken out of `context`. */
export function buildRequest(context: Message[], recorded: Message[], resumption?: Resumption): Request {
  const regenerates = resumption?.command === "retry" && !resumption.prefill;
  const revived = resumption && !regenerates ? failedAnswer(recorded) : undefined;
  const kept = context.filter((message) => !isMarker(message) && !hasFailed(message));
  const messages = joinAnswers(revived ? [...kept, revived] : kept);
  const partial = revived ? textOf(revived.content) : "";

  const last = messages.findLast((message) => message.role !== "system");
  if (!resumption || last?.role !== "assistant" || callsTools(last)) return { messages, partial };

  // Claude refuses a prefill that ends in white space.
  const text = textOf(last.content).trimEnd();
  const earlier = messages.filter((message) => message !== last);
  if (text === "") return { messages: earlier, partial };
  const answer = withText(last, text);
  if (resumption.prefill) return { messages: [...earlier, answer], partial, ending: "prefill" };
  const nudge: Message = { role: "user", content: NUDGE, timestamp: Date.now() };
  return { messages: [...earlier, answer, nudge], partial, ending: "nudge" };
}

/** Puts `start` before the answer's text. Reasoning stays first, where providers that sign it want it. */
export function prependText(start: string, answer: AssistantMessage): AssistantMessage {
  const found = answer.content.findIndex((block) => block.type !== "thinking");
  const index = found === -1 ? answer.content.length : found;
  const block = answer.content[index];
  if (block?.type !== "text") {
    return { ...answer, content: answer.content.toSpliced(index, 0, { type: "text", text: start.trimEnd() }) };
  }
  // The model did not see the white space that `start` ends with, and may have written its own.
  const text = (/^\s/.test(block.text) ? start.trimEnd() : start) + block.text;
  return { ...answer, content: answer.content.with(index, { ...block, text }) };
}

/** The newest failed answer with any text. Only its text is safe: a cut-off tool call looks whole. */
function failedAnswer(recorded: Message[]): AssistantMessage | undefined {
  for (const message of recorded.toReversed()) {
    if (message.role === "system" || (message.role === "bashExecution" && message.excludeFromContext)) continue;
    if (message.role !== "assistant" || !hasFailed(message)) break;
    const text = textOf(message.content);
    if (text.trim() !== "") return { ...withText(message, text), stopReason: "stop", errorMessage: undefined };
  }
  return undefined;
}

/** /continue leaves two answers in a row, which some providers refuse. */
function joinAnswers(messages: Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const previous = joined.at(-1);
    if (message.role === "assistant" && previous?.role === "assistant" && !callsTools(previous)) {
      const start = textOf(previous.content);
      const gap = previous.stopReason === "length" ? "" : "\n\n";
      joined[joined.length - 1] = start.trim() === "" ? message : prependText(start + gap, message);
    } else {
      joined.push(message);
    }
  }
  return joined;
}

function withText(answer: AssistantMessage, text: string): AssistantMessage {
  return { ...answer, content: [{ type: "text", text }] };
}
