/** `refactor --launch`: a task that drifted in one host is retried in another. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { binary } from "../support/sandbox.mjs";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { claude, codex, opencode, pi, setUp } from "./hosts.mjs";
import * as task from "./task.mjs";

for (const host of [pi, codex, opencode, claude]) {
  for (const inTerminal of [false, true]) {
    const name = `--launch ${host.name} ${inTerminal ? "in" : "without"} a terminal carries a packet too long for an argument`;
    test(name, { skip: inTerminal && !hasTmux }, async (t) => {
      const first = host === claude ? codex : claude;
      const { sandbox, model } = await setUp(t, [first, host]);
      await (first.approveHooks ? first : host).approveHooks?.(sandbox);
      const base = task.scriptDrift(first, sandbox, model);
      await first.say(sandbox, task.LONG_REQUEST);
      assert.ok(Buffer.byteLength(task.LONG_REQUEST) > 128 * 1024);

      model.script("Starting afresh.");
      const args = ["refactor", "--yes", "--launch", host.name];
      if (inTerminal) {
        await new Terminal(sandbox, [binary, ...args]).sees("Starting afresh.");
      } else {
        const { status, stdout, stderr } = await sandbox.run(binary, args);
        assert.equal(status, 0, stderr);
        assert.match(stdout, /Starting afresh/);
      }
      task.assertAtBase(sandbox, base);
      task.assertOpensOnPacket(sandbox, await task.agentRequest(model, 3), task.LONG_REQUEST);

      assert.equal(sandbox.refactor("status").session.host, host.name);
      assert.equal(sandbox.refactor("packet").users[0].text, task.LONG_REQUEST, "the task was not inherited");
    });
  }
}
