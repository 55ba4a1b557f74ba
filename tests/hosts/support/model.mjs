/**
 * A model on loopback that plays a script and records what it is sent.
 *
 * A reply is a string, or an object with any of:
 *   thinking, signature   reasoning before the text; unsigned unless `signature` is set
 *   text                  the answer
 *   tools                 [{ name, input }]; a string for `input` is sent as it is, so it can be cut short
 *   end                   "length"; "error" fails the stream after the content; "hang" holds it open
 *   status, error         an HTTP error and its message, instead of a stream
 * or a function, perhaps async, from the request to one of those.
 */
import { once } from "node:events";
import http from "node:http";
import { text as readText } from "node:stream/consumers";
import { until } from "./until.mjs";
import { anthropic, openai } from "./wire.mjs";

export class ScriptedModel {
  /** Each is `{ format, url, headers, body, messages }`; `messages` is `{ role, text }` in either format. */
  requests = [];
  /** Sees each request first. A reply from it leaves the script where it is. */
  intercept = () => undefined;
  #script = [];
  #formats;

  static async start(t, formats = [anthropic, openai]) {
    const model = new ScriptedModel();
    model.#formats = formats;
    const server = http.createServer((request, response) => {
      model.#serve(request, response).catch((error) => response.destroy(error));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    model.url = `http://127.0.0.1:${server.address().port}`;
    return model;
  }

  script(...replies) {
    this.#script.push(...replies);
  }

  /** Waits for the request with this number, counting from 1. */
  request(number) {
    return until(`model request ${number}`, () => this.requests[number - 1]);
  }

  get last() {
    return this.requests.at(-1);
  }

  async #serve(incoming, response) {
    const { url, headers } = incoming;
    const format = this.#formats.find(({ path }) => url.split("?")[0].endsWith(path));
    if (!format) return response.writeHead(404).end();
    const body = JSON.parse(await readText(incoming));
    const request = { format: format.name, url, headers, body, messages: format.messages(body) };
    const number = this.requests.push(request);

    let reply = this.intercept(request) ?? this.#script.shift() ?? { status: 400, error: "The script has run out." };
    if (typeof reply === "function") reply = await reply(request);
    if (typeof reply === "string") reply = { text: reply };
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json" });
      return response.end(JSON.stringify({ type: "error", error: { type: "scripted", message: reply.error } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of format.events(reply, body, number)) response.write(event);
    if (reply.end !== "hang") response.end();
  }
}
