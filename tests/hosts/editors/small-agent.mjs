/**
 * An agent with no adapter and no model, which logs what it is sent to the file that is its argument.
 * In a prompt it runs what follows `RUN`, and with `WAIT` the turn lasts until it is cancelled.
 */
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import readline from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (sessionId, fields) => send({ method: "session/update", params: { sessionId, update: fields } });
const options = (currentValue) => ({ configOptions: [{ id: "model", type: "select", currentValue }] });
let endTurn;

const methods = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/new"() {
    if (fs.existsSync(`${process.argv[2]}.full`)) throw new Error("No more sessions.");
    const sessionId = randomUUID();
    update(sessionId, { sessionUpdate: "available_commands_update", availableCommands: [{ name: "own", description: "" }] });
    return { sessionId, ...options("small") };
  },
  "session/fork": () => ({ sessionId: randomUUID() }),
  "session/load": () => options("small"),
  "session/set_config_option": ({ value }) => options(value),
  "session/cancel": () => endTurn?.({ stopReason: "cancelled" }),
  "session/prompt"({ sessionId, prompt: [{ text }] }) {
    const [, command] = text.startsWith("# Refactor packet") ? [] : text.split(" RUN ");
    if (command) {
      const { status, stdout } = spawnSync("sh", ["-c", command], { encoding: "utf8", env: { ...process.env, SESSION: sessionId } });
      const call = { toolCallId: randomUUID(), kind: "execute", rawInput: { command }, rawOutput: stdout };
      update(sessionId, { sessionUpdate: "tool_call", ...call, status: status ? "failed" : "completed" });
    }
    update(sessionId, { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Done." } });
    return text.startsWith("WAIT") ? new Promise((resolve) => (endTurn = resolve)) : { stopReason: "end_turn" };
  },
};

readline.createInterface(process.stdin).on("line", async (line) => {
  fs.appendFileSync(process.argv[2], `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  try {
    const result = await methods[method](params);
    if (id !== undefined) send({ id, result });
  } catch ({ message }) {
    send({ id, error: { code: -32603, message } });
  }
});
