/** Which models refuse a request that ends with the assistant's message. pi has no flag for it, so we learn it. */
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";

/** Providers word it in many ways, but nearly all call it a bad request. */
const REFUSAL = /\b(400|422)\b|prefill|(last|final|trailing) (role|message)|model turn|invalid.(request|argument)/i;

function listFile(): string {
  return join(getAgentDir(), "pi-refactor-no-prefill.txt");
}

export function modelName({ model }: ExtensionContext): string {
  return `${model?.provider}/${model?.id}`;
}

export function mayBeRefusal(answer: AssistantMessage): boolean {
  const { stopReason, content, errorMessage = "" } = answer;
  return stopReason === "error" && content.length === 0 && REFUSAL.test(errorMessage) && !isContextOverflow(answer);
}

export function takesPrefill(ctx: ExtensionContext): boolean {
  const refusing = existsSync(listFile()) ? readFileSync(listFile(), "utf8").split("\n") : [];
  return !refusing.some((line) => line.trim() === modelName(ctx));
}

export function rememberRefusal(ctx: ExtensionContext): void {
  // The first line break keeps a last line that was saved without one apart from ours.
  if (takesPrefill(ctx)) appendFileSync(listFile(), `\n${modelName(ctx)}\n`);
}
