/** pi starts no run without a message, so /retry and /continue send an empty, hidden one: the marker. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { hasFailed, type Message } from "../conversation.ts";

const MARKER = "pi-refactor:resume";
/** Ours, then those that `@inobit/pi-retry` and `pi-invisible-continue` left in old sessions. */
const ALL_MARKERS = [MARKER, "pi-retry", "pi-invisible-continue:resume"];

export interface Resumption {
  command: "retry" | "continue";
  /** Whether the request may end with the assistant's message. */
  prefill: boolean;
}

/** Its content is `[]`, since some providers are sent an empty message for `""`. */
export function marker(details: Resumption): { customType: string; content: []; display: false; details: Resumption } {
  return { customType: MARKER, content: [], display: false, details };
}

export function isMarker(message: Message): boolean {
  return message.role === "custom" && ALL_MARKERS.includes(message.customType);
}

export function isMarkerEntry(entry: SessionEntry): boolean {
  return entry.type === "custom_message" && ALL_MARKERS.includes(entry.customType);
}

export function resumptionOf(message: { customType: string; details?: unknown }): Resumption | undefined {
  return message.customType === MARKER ? (message.details as Resumption) : undefined;
}

/** The resumption that the next request serves: the last one, unless it has been answered or overtaken. */
export function openResumption(messages: Message[]): Resumption | undefined {
  for (const message of messages.toReversed()) {
    const resumption = message.role === "custom" ? resumptionOf(message) : undefined;
    if (resumption) return resumption;
    if (message.role !== "custom" && message.role !== "system" && !hasFailed(message)) break;
  }
  return undefined;
}
