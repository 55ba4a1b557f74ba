/** The one model call of a restart. Whatever goes wrong with it, the plain packet serves. */
import { retryAssistantCall } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Answer } from "../../common/messages.ts";
import { firstWords } from "../../common/text.ts";
import { textOf } from "../conversation.ts";
import { working } from "../ui.ts";
import type { Spending } from "./lineage.ts";

type Model = NonNullable<ExtensionContext["model"]>;

const REPLY_TOKENS = 8192;
/** Low, as logs and code take more tokens than prose. */
const CHARACTERS_PER_TOKEN = 2;
/** pi's defaults, for what the user's `retry` settings leave out. */
const RETRY_POLICY = { enabled: true, maxRetries: 3, baseDelayMs: 2000 };

function replyTokens(model: Model): number {
  return Math.floor(Math.min(REPLY_TOKENS, model.maxTokens, model.contextWindow / 4));
}

export function promptLimit({ model }: ExtensionContext): number | undefined {
  return model && (model.contextWindow - replyTokens(model)) * CHARACTERS_PER_TOKEN;
}

export async function compact(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  prompt: string,
  abort: AbortController,
  spend: (spending: Spending) => void,
): Promise<Answer> {
  const { model } = ctx;
  if (!model) throw new Error("no model is selected.");
  const { signal } = abort;
  const reasoning = model.reasoning && pi.getThinkingLevel() !== "off" ? "low" : undefined;
  const context = { messages: [{ role: "user" as const, content: prompt, timestamp: Date.now() }] };
  const options = { maxTokens: replyTokens(model), reasoning, signal, cacheRetention: "none" } as const;
  const call = retryAssistantCall(
    () => ctx.modelRegistry.streamSimple(model, context, options).result(),
    { ...RETRY_POLICY, ...pi.getSettings().retry },
    signal,
  );
  const answer = await working(ctx, `Sharpening the packet with ${firstWords(model.id, 60)}…`, () => abort.abort(), call);
  if (answer.usage.totalTokens > 0) spend({ provider: answer.provider, model: answer.model, usage: answer.usage });
  if (answer.stopReason === "length") throw new Error("the model's reply was cut short.");
  if (answer.stopReason !== "stop") throw new Error(`the model call failed (${firstWords(answer.errorMessage ?? "", 300)}).`);
  return { kind: "text", text: textOf(answer.content) };
}
