/** The providers' wire formats: how to read a request's messages, and how to stream a scripted reply. */

export const namedEvent = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const dataEvent = (fields) => `data: ${JSON.stringify(fields)}\n\n`;
const toolJson = (input) => (typeof input === "string" ? input : JSON.stringify(input));
const outputTokens = (reply, body) => (reply.end === "length" ? (body.max_tokens ?? body.max_completion_tokens) : 5);
const streamError = (reply) => ({ error: { type: "scripted", message: reply.error ?? "The stream broke." } });

function textOf(content) {
  if (!Array.isArray(content)) return content ?? "";
  return content.map((block) => block.text ?? textOf(block.content)).join("");
}

function conversation(body) {
  return body.messages
    .filter(({ role }) => role !== "system" && role !== "developer")
    .map(({ role, content }) => ({
      role: content?.[0]?.type === "tool_result" ? "tool" : role,
      text: textOf(content),
    }));
}

export const anthropic = {
  name: "anthropic",
  path: "/v1/messages",
  messages: conversation,
  *events(reply, body, number) {
    const blocks = [];
    if (reply.thinking) {
      const signature = reply.signature ? [{ type: "signature_delta", signature: reply.signature }] : [];
      blocks.push([
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: reply.thinking },
        ...signature,
      ]);
    }
    if (reply.text)
      blocks.push([
        { type: "text", text: "" },
        { type: "text_delta", text: reply.text },
      ]);
    for (const [index, { name, input }] of (reply.tools ?? []).entries()) {
      blocks.push([
        { type: "tool_use", id: `call_${number}_${index}`, name, input: {} },
        { type: "input_json_delta", partial_json: toolJson(input) },
      ]);
    }
    const cut = reply.end === "error" || reply.end === "hang";
    const usage = { input_tokens: 10, output_tokens: 0 };
    const message = { id: `msg_${number}`, type: "message", role: "assistant", model: body.model, content: [], usage };
    yield namedEvent("message_start", { message });
    for (const [index, [start, ...deltas]] of blocks.entries()) {
      yield namedEvent("content_block_start", { index, content_block: start });
      for (const delta of deltas) yield namedEvent("content_block_delta", { index, delta });
      if (!cut || index < blocks.length - 1) yield namedEvent("content_block_stop", { index });
    }
    if (reply.end === "error") yield namedEvent("error", streamError(reply));
    if (cut) return;
    const stop_reason = reply.end === "length" ? "max_tokens" : reply.tools ? "tool_use" : "end_turn";
    yield namedEvent("message_delta", { delta: { stop_reason }, usage: { output_tokens: outputTokens(reply, body) } });
    yield namedEvent("message_stop", {});
  },
};

export const openai = {
  name: "openai",
  path: "/chat/completions",
  messages: conversation,
  *events(reply, body, number) {
    const chunk = (delta, finish_reason = null, rest = {}) =>
      dataEvent({
        id: `chat_${number}`,
        object: "chat.completion.chunk",
        created: 0,
        model: body.model,
        choices: [{ index: 0, delta, finish_reason }],
        ...rest,
      });
    yield chunk({ role: "assistant" });
    if (reply.thinking) yield chunk({ reasoning_content: reply.thinking });
    if (reply.text) yield chunk({ content: reply.text });
    for (const [index, { name, input }] of (reply.tools ?? []).entries()) {
      const call = {
        index,
        id: `call_${number}_${index}`,
        type: "function",
        function: { name, arguments: toolJson(input) },
      };
      yield chunk({ tool_calls: [call] });
    }
    if (reply.end === "error") yield dataEvent(streamError(reply));
    if (reply.end === "error" || reply.end === "hang") return;
    const output = outputTokens(reply, body);
    const usage = { prompt_tokens: 10, completion_tokens: output, total_tokens: 10 + output };
    yield chunk({}, reply.end === "length" ? "length" : reply.tools ? "tool_calls" : "stop", { usage });
    yield "data: [DONE]\n\n";
  },
};
