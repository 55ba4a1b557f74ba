import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { agentRequests, claude, setUp } from "./hosts.mjs";
import * as task from "./task.mjs";

const withoutMod = ["--settings", JSON.stringify({ enabledPlugins: { "pi-refactor@skills-dir": false } })];

test("/refactor clears and submits the whole packet, after a compaction and a cd into a nested repository", async (t) => {
  const { sandbox, model } = await setUp(t, [claude], { files: { "app.txt": "original\n", ".gitignore": "vendor/\n" } });
  const base = task.scriptDrift(claude, sandbox, model);
  const old = await claude.say(sandbox, task.LONG_REQUEST);
  sandbox.git("init", "vendor");
  model.script({ tools: [claude.shell("cd vendor")] }, "There.", "A summary.");
  await claude.say(sandbox, "Look at vendor", old);
  assert.equal((await task.endedTurns(sandbox, 2)).length, 2);
  await claude.say(sandbox, "/compact", old);
  task.assertDrifted(sandbox);

  const before = agentRequests(model).length;
  model.script("Afresh.");
  await claude.sayAndWait(sandbox, `/refactor ${task.WORDS}`, old, "Afresh.");
  task.assertAtBase(sandbox, base);
  assert.equal(agentRequests(model).length, before + 1);
  task.assertOpensOnPacket(sandbox, agentRequests(model).at(-1), task.LONG_REQUEST, task.WORDS);
  const { session } = sandbox.refactor("status");
  assert.notEqual(session.id, old);
  task.assertInherits(sandbox, session.id, task.LONG_REQUEST);
});

for (const [size, request] of [["short", task.REQUEST], ["long", task.LONG_REQUEST]]) {
  test(`without the mod, the hooks restart and hand a ${size} packet to the next session`, async (t) => {
    const { sandbox, model } = await setUp(t, [claude]);
    const base = task.scriptDrift(claude, sandbox, model);
    const old = await claude.say(sandbox, request, null, ...withoutMod);
    const { stdout } = await sandbox.run("claude", ["-p", "--resume", old, ...withoutMod], { input: "/refactor" });
    assert.match(stdout, /Now type \/clear/);
    task.assertAtBase(sandbox, base);

    model.script("Afresh.");
    const fresh = await claude.clearAndSay(sandbox, "go", old, ...withoutMod);
    task.assertInherits(sandbox, fresh, request);
    const first = await task.agentRequest(model, 3);
    if (size === "short") return task.assertOpensOnPacket(sandbox, first, request);
    task.assertFresh(first);
    const [, file] = /Rule 300:[^]*read all of (.*)\]/.exec(task.allText(first.body));
    assert.equal(sandbox.read(path.resolve(file)), task.latestPacket(sandbox));
  });
}

test("on Claude Code's screen: Esc, /branch, a refusal, a dry run, a restart and an undo", { skip: !hasTmux }, async (t) => {
  const { sandbox, model } = await setUp(t, [claude]);
  const base = task.scriptDrift(claude, sandbox, model);
  const terminal = new Terminal(sandbox, ["claude"], { rows: 150, columns: 160 });
  await terminal.sees("accept edits");
  await task.enter(terminal, task.REQUEST);
  await task.endedTurns(sandbox, 1);
  model.script({ end: "hang" });
  await task.enter(terminal, "Think it over");
  await task.agentRequest(model, 3);
  terminal.press("Escape");
  await task.endedTurns(sandbox, 2);
  terminal.press("C-u");
  await task.enter(terminal, "/branch");
  await terminal.sees("Branched");
  const old = sandbox.refactor("status").session.id;

  await task.enter(terminal, "/refactor BASE=nowhere");
  await terminal.sees("names no commit");
  await task.enter(terminal, "/refactor --dry-run");
  await terminal.sees(/remove +junk\.txt[^]*nothing changed/);
  task.assertDrifted(sandbox);

  model.script("Starting afresh.");
  await task.enter(terminal, "/refactor be brief");
  task.assertOpensOnPacket(sandbox, await task.agentRequest(model, 4), task.REQUEST, "be brief");
  await terminal.sees("Starting afresh.");
  await terminal.sees(`${task.REQUEST} (attempt 2)`);
  await terminal.sees(/Recovery[^]*`\/refactor undo` takes this back/);
  task.assertAtBase(sandbox, base);
  assert.notEqual(sandbox.refactor("status").session.id, old);

  await task.enter(terminal, "/refactor undo");
  await terminal.sees(task.DRIFTED);
  task.assertDrifted(sandbox);
  assert.equal(agentRequests(model).length, 4);
});

test("the task follows the agent into a worktree, and a rewind behind a compaction tells the model", { skip: !hasTmux }, async (t) => {
  const { sandbox, model } = await setUp(t, [claude], { files: { "app.txt": "original\n", ".gitignore": ".worktrees/\n" } });
  const terminal = new Terminal(sandbox, ["claude"], { rows: 150, columns: 160 });
  await terminal.sees("accept edits");
  model.script({ tools: [claude.shell("git worktree add -q .worktrees/x")] }, { tools: [claude.shell("cd .worktrees/x")] });
  model.script({ tools: [claude.shell("echo wrong > app.txt")] }, "Moved in.");
  await task.enter(terminal, task.REQUEST);
  await terminal.sees(/Moved in\.[^]*done/);
  sandbox.write("app.txt", "mine\n");
  model.script({ tools: [claude.shell("echo worse > app.txt")] }, "Went on.", "A summary.");
  await task.enter(terminal, "Go on");
  await terminal.sees(/Went on\.[^]*done/);
  await task.enter(terminal, "/compact");
  await terminal.sees("Compacted");

  await task.enter(terminal, "/refactor rewind 2");
  await terminal.sees("could not be cut");
  assert.equal(sandbox.read(".worktrees/x/app.txt"), "wrong\n");
  model.script("Noted.", "Starting afresh.");
  await task.enter(terminal, "Carry on");
  await terminal.sees(/Noted\.[^]*done/);
  assert.match(task.allText(agentRequests(model).at(-1).body), /\[pi-refactor\] The files went back in a rewind/);

  await task.enter(terminal, "/refactor");
  await terminal.sees("Starting afresh.");
  assert.deepEqual([sandbox.read("app.txt"), sandbox.read(".worktrees/x/app.txt")], ["mine\n", "original\n"]);
});
