/** What the pi extension and the OpenCode plugin have in common. */
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { Connection } from "../../client/hosts/common/connection.ts";
import { protocolTypes, typesFile } from "./support/generate-protocol.mjs";
import { Sandbox } from "./support/sandbox.mjs";

test("the protocol's types are those of the schema", async () => {
  assert.ok(fs.readFileSync(typesFile, "utf8") === (await protocolTypes()), "Run `npm run generate`.");
});

async function connectTo(t, answer) {
  const address = path.join(new Sandbox(t, { repository: false }).root, "socket");
  const server = net.createServer((socket) => socket.on("data", (line) => answer(JSON.parse(line), socket)));
  await once(server.listen(address), "listening");
  const connection = await Connection.open(address);
  t.after(() => (connection.close(), server.close()));
  return connection;
}

test("a reply may come in pieces, after progress, and hold any text", async (t) => {
  const connection = await connectTo(t, async ({ id, params }, socket) => {
    const messages = [
      { method: "progress", params: { id, step: "reading" } },
      { id, result: params },
    ];
    for (const byte of Buffer.from(messages.map((message) => `${JSON.stringify(message)}\n`).join(""))) {
      await new Promise((resolve) => socket.write(Buffer.of(byte), () => setImmediate(resolve)));
    }
  });
  const steps = [];
  const reply = await connection.call(
    "status",
    { cwd: "é\u2028😀\ud83d" },
    { onProgress: ({ step }) => steps.push(step) },
  );
  assert.deepEqual([steps, reply], [["reading"], { cwd: "é\u2028😀\ufffd" }]);
});

test("a cancel is sent on, and the reply still decides the outcome", async (t) => {
  const abort = new AbortController();
  const connection = await connectTo(t, ({ method, params }, socket) => {
    if (method === "cancel") socket.write(`${JSON.stringify({ id: params.id, result: "done all the same" })}\n`);
    else abort.abort();
  });
  assert.equal(await connection.call("apply", {}, { signal: abort.signal }), "done all the same");
});

test("a daemon that goes away fails the request in hand and those that follow", async (t) => {
  const connection = await connectTo(t, (_request, socket) => socket.destroy());
  await assert.rejects(connection.call("apply", {}), { code: "connection_lost" });
  await assert.rejects(connection.call("status", {}), { code: "connection_lost" });
});
