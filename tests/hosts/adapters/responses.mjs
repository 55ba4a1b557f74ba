/** OpenAI's Responses format, which Codex speaks. */
import { namedEvent } from "../support/wire.mjs";

export const responses = {
  name: "responses",
  path: "/responses",
  messages: (body) =>
    body.input
      .filter(({ type }) => type === "message")
      .map(({ role, content }) => ({ role, text: content.map((part) => part.text).join("") })),
  *events(reply, _body, number) {
    const id = `resp_${number}`;
    yield namedEvent("response.created", { response: { id } });
    if (reply.text) {
      const content = [{ type: "output_text", text: reply.text }];
      const item = { type: "message", role: "assistant", id: `msg_${number}`, content };
      yield namedEvent("response.output_item.done", { item });
    }
    for (const [index, { input, ...tool }] of (reply.tools ?? []).entries()) {
      const item = { type: "function_call", call_id: `call_${number}_${index}`, ...tool, arguments: JSON.stringify(input) };
      yield namedEvent("response.output_item.done", { item });
    }
    if (reply.end === "hang") return;
    const usage = { input_tokens: 10, output_tokens: 5, total_tokens: 15 };
    yield namedEvent("response.completed", { response: { id, usage } });
  },
};
