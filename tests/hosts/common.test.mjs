/** What the pi extension and the OpenCode plugin have in common. */
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { Connection } from "../../client/hosts/common/connection.ts";
import { describePlan } from "../../client/hosts/common/describe.ts";
import { protocolTypes, typesFile } from "./support/generate-protocol.mjs";
import { Sandbox } from "./support/sandbox.mjs";

test("the protocol's types are those of the schema", async () => {
  assert.ok(fs.readFileSync(typesFile, "utf8") === (await protocolTypes()), "Run `npm run generate`.");
});

test("a plan is listed in brief, with the user's files apart and control characters made harmless", () => {
  const file = (path, between_turns = false) => ({ path, change: "remove", between_turns });
  const plan = {
    from: { branch: "main", commit: "b".repeat(40) },
    to: { branch: "main-retry-1", commit: "a".repeat(40) },
    new_branch: "main has been pushed",
    commits: [{ id: "b".repeat(40), subject: "Clear \x1b[2J it" }],
    commit_count: 3,
    files: [file("two\nlines"), file("b"), file("c"), file("mine\u202e", true)],
    index_changes: 1,
    left_in_place: [{ path: "big.bin", reason: "too large" }],
    warnings: ["Another session\r was here."],
  };
  assert.deepEqual(describePlan(plan, 2).split("\n"), [
    "From main at bbbbbbbb to main-retry-1 at aaaaaaaa.",
    "That is a new branch: main has been pushed",
    "Warning: Another session\\u{d} was here.",
    "Changed between turns, so probably by you:",
    "  remove  mine\\u{202e}",
    "Takes 3 commits off the branch:",
    "  bbbbbbbb Clear \\u{1b}[2J it",
    "  and 2 more",
    "Changes 3 files:",
    "  remove  two\\u{a}lines",
    "  remove  b",
    "  and 1 more",
    "Changes 1 path in the index.",
    "Left in place:",
    "  big.bin (too large)",
    "Everything that changes is backed up first.",
  ]);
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
