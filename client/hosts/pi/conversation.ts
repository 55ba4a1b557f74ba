/** Reading pi's session. */
import { existsSync } from "node:fs";
import type { AssistantMessage, ImageContent, TextContent } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Source } from "../common/messages.ts";

export type Message = Extract<SessionEntry, { type: "message" }>["message"];

export function textOf(content: string | (TextContent | ImageContent)[] | AssistantMessage["content"]): string {
  if (typeof content === "string") return content;
  return content.map((block) => (block.type === "text" ? block.text : "")).join("");
}

export function hasFailed(message: Message): boolean {
  return message.role === "assistant" && (message.stopReason === "error" || message.stopReason === "aborted");
}

export function callsTools(message: Message): boolean {
  return message.role === "assistant" && message.content.some((block) => block.type === "toolCall");
}

/** The live branch as it was recorded, with what pi has since hidden from the model. */
export function branchMessages(ctx: ExtensionContext): Message[] {
  return ctx.sessionManager.getBranch().flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
}

/** The conversation as the daemon takes it. The file does not say which leaf is live, and may not exist. */
export function sourceOf({ sessionManager: session }: ExtensionContext): Source {
  const identity: Source = { session: session.getSessionId(), host: "pi" };
  const [transcript, leaf] = [session.getSessionFile(), session.getLeafId()];
  if (leaf && transcript && existsSync(transcript)) return { ...identity, transcript, leaf };
  return { ...identity, entries: [session.getHeader(), ...session.getBranch()] };
}
