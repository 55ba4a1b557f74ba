/** `refactor --launch`: a task that drifted in one host is retried in another. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary } from "../support/sandbox.mjs";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { claude, codex, copilot, opencode, pi, setUp } from "./hosts.mjs";
import * as task from "./task.mjs";

for (const host of [pi, codex, opencode, claude, copilot]) {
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

/** A task with no transcript, in a folder that no host trusts and with no rule that allows anything. */
async function unprepared(t, host) {
  const { sandbox, model } = await setUp(t, [host]);
  host.revokePermissions?.(sandbox);
  sandbox.refactor("start");
  sandbox.write("app.txt", "wrong\n");
  const launch = () => sandbox.run(binary, ["refactor", "--yes", "--launch", host.name, task.REQUEST]);
  return { sandbox, model, launch };
}

for (const host of [pi, codex, opencode, claude, copilot]) {
  test(`--launch ${host.name} without a terminal may edit in the worktree, and fails if the model does`, async (t) => {
    const { sandbox, model, launch } = await unprepared(t, host);
    model.script({ tools: [host.create(path.join(sandbox.repo, "hello.txt"), "hello")] }, "Greeted.");
    const worked = await launch();
    assert.deepEqual([worked.status, worked.stdout], [0, "Greeted.\n"], worked.stderr);
    assert.equal(sandbox.read("hello.txt").trim(), "hello");

    model.intercept = () => ({ status: 400, error: "No such model" });
    const failed = await launch();
    assert.equal(failed.status, 1);
    assert.match(failed.stderr, /was restarted, but .* failed: .*No such model/);
  });
}

for (const host of [codex, opencode, claude, copilot]) {
  test(`--launch ${host.name} without a terminal may not write outside the worktree, and says so`, async (t) => {
    const { sandbox, model, launch } = await unprepared(t, host);
    const outside = path.join(sandbox.home, "outside.txt");
    const call = host === codex ? host.shell(`touch ${outside}`) : host.create(outside, "escaped");
    model.script({ tools: [call] }, "Done.");
    const { status, stderr } = await launch();
    assert.equal(status, 1, stderr);
    assert.match(stderr, /was denied `.*outside\.txt`[^]*Resume its session, \S+, in a terminal/);
    assert.ok(!fs.existsSync(outside));
  });
}
