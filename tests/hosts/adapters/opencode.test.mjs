import assert from "node:assert/strict";
import { test } from "node:test";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { agentRequests, opencode, setUp } from "./hosts.mjs";
import { Sitting } from "./sitting.mjs";
import * as task from "./task.mjs";

test("/refactor opens a session on the whole packet with the same model, and a sub-agent is no session", async (t) => {
  const { sandbox, model } = await setUp(t, [opencode]);
  const base = task.scriptDrift(opencode, sandbox, model);
  const old = await opencode.say(sandbox, task.LONG_REQUEST, null, "--model=mock/other");
  const input = { description: "Look", prompt: "Look around", subagent_type: "general" };
  model.script({ tools: [{ name: "task", input }] }, "Nothing here.", "Looked.");
  await opencode.say(sandbox, "Ask a sub-agent", old, "--model=mock/other");
  assert.equal(agentRequests(model).length, 5);
  assert.equal(sandbox.refactor("status").session.id, old);
  task.assertDrifted(sandbox);

  model.script("Afresh.");
  const { stderr } = await sandbox.run("opencode", ["run", "--session", old, "--command=refactor"], { input: task.WORDS });
  assert.match(stderr, /`\/refactor undo` takes this back/);
  task.assertAtBase(sandbox, base);
  const [first, ...more] = agentRequests(model).slice(5);
  task.assertOpensOnPacket(sandbox, first, task.LONG_REQUEST, task.WORDS);
  assert.deepEqual([first.body.model, more], ["other", []]);
  assert.ok(!task.allText(first.body).includes("`/refactor undo` takes this back"));
  task.assertInherits(sandbox, sandbox.refactor("status").session.id, task.LONG_REQUEST);
  assert.match((await sandbox.run("opencode", ["session", "list", "--format=json"])).stdout, /greet the user.*\(attempt 2\)/);
  assert.doesNotMatch(JSON.stringify(sandbox.refactor("recover", "show", "latest").files), /ran\.txt/, "the user's words were run");
});

test("on OpenCode's screen: a refusal, a dry run, a restart in mid-turn and an undo", { skip: !hasTmux }, async (t) => {
  const { sandbox, model } = await setUp(t, [opencode]);
  const base = task.scriptDrift(opencode, sandbox, model);
  const terminal = new Terminal(sandbox, ["opencode"], { rows: 120, columns: 120 });
  await terminal.sees("ctrl+p");
  await task.enter(terminal, task.REQUEST);
  await terminal.sees(task.DRIFTED);
  await task.endedTurns(sandbox, 1);

  await task.enter(terminal, "/refactor BASE=nowhere");
  await terminal.sees("names no commit");
  await task.enter(terminal, "/refactor --dry-run");
  await terminal.sees(/remove +junk\.txt[^]*nothing changed/);
  task.assertDrifted(sandbox);

  model.script({ end: "hang" }, "Starting afresh.");
  await task.enter(terminal, "Think it over");
  assert.ok(!task.allText((await task.agentRequest(model, 3)).body).includes("nothing changed"));
  await task.enter(terminal, "/refactor be brief");
  task.assertOpensOnPacket(sandbox, await task.agentRequest(model, 4), task.REQUEST, "Think it over", "be brief");
  assert.ok(!task.latestPacket(sandbox).includes("dry run"), "our notice passed for the user's words");
  await terminal.sees(/takes this back[^]*Starting afresh/);
  task.assertAtBase(sandbox, base);
  await task.endedTurns(sandbox, 1);

  await task.enter(terminal, "/refactor undo");
  await terminal.sees(task.DRIFTED);
  task.assertDrifted(sandbox);
  assert.equal(agentRequests(model).length, 4);
});

test("each rewind puts its prompt back in the input, also once OpenCode has warmed up", { skip: !hasTmux }, async (t) => {
  const user = await Sitting.begin(t, opencode);
  for (let turn = 1; turn <= 10; turn++) {
    await user.turn(`Write ${turn}.`, `echo ${turn} > app.txt`);
    await user.type(`rewind ${turn}`);
    await user.terminal.sees(new RegExp(`before turn ${turn} too[^]*Write ${turn}\\.`));
    user.terminal.press("C-u");
  }
});
