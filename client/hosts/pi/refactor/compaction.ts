/** The one model call of a restart. Whatever goes wrong with it, the plain packet serves. */
import { retryAssistantCall } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describeError } from "../../common/errors.ts";
import type { Plan } from "../../common/protocol.ts";
import { firstWords } from "../../common/text.ts";
import { textOf } from "../conversation.ts";
import type { Job } from "./job.ts";
import type { Spending } from "./lineage.ts";

export interface Compaction {
  reply?: string;
  /** The packet with what the daemon accepted of the reply. */
  packet?: string;
  spending?: Spending;
  notes: string[];
}

const REPLY_TOKENS = 8192;
/** Low, as logs and code take more tokens than prose. */
const CHARACTERS_PER_TOKEN = 2;
/** pi's defaults, for what the user's `retry` settings leave out. */
const RETRY_POLICY = { enabled: true, maxRetries: 3, baseDelayMs: 2000 };

export async function compact(pi: ExtensionAPI, ctx: ExtensionContext, job: Job, plan: Plan): Promise<Compaction> {
  const { model } = ctx;
  if (!model) return plainBecause("no model is selected");
  const { signal, connection } = job;
  const subject = { plan: plan.id };
  const maxTokens = Math.floor(Math.min(REPLY_TOKENS, model.maxTokens, model.contextWindow / 4));
  const limit = (model.contextWindow - maxTokens) * CHARACTERS_PER_TOKEN;
  const reasoning = model.reasoning && pi.getThinkingLevel() !== "off" ? "low" : undefined;
  let spending: Spending | undefined;

  const askModel = async (): Promise<Compaction> => {
    const { prompt } = await connection.call("compaction/prompt", { subject, limit }, { signal });
    const context = { messages: [{ role: "user" as const, content: prompt, timestamp: Date.now() }] };
    const options = { maxTokens, reasoning, signal, cacheRetention: "none" } as const;
    const answer = await retryAssistantCall(
      () => ctx.modelRegistry.streamSimple(model, context, options).result(),
      { ...RETRY_POLICY, ...pi.getSettings().retry },
      signal,
    );
    if (answer.usage.totalTokens > 0)
      spending = { provider: answer.provider, model: answer.model, usage: answer.usage };
    if (answer.stopReason === "length") return plainBecause("the model's reply was cut short");
    if (answer.stopReason !== "stop") return plainBecause(`the model call failed (${answer.errorMessage})`);
    const reply = textOf(answer.content);
    // Its warnings come again with the move.
    const { markdown } = await connection.call("compaction/check", { subject, reply }, { signal });
    return { reply, packet: markdown, notes: [] };
  };

  const outcome = askModel().catch((error: unknown) => plainBecause(describeError(error)));
  return { ...(await job.wait(`Sharpening the packet with ${firstWords(model.id, 60)}…`, outcome)), spending };
}

function plainBecause(cause: string): Compaction {
  return { notes: [`The packet is the plain one: ${firstWords(cause, 300)}.`] };
}
