import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { binary } from "../support/sandbox.mjs";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { agentRequests, codex, setUp } from "./hosts.mjs";
import { Sitting } from "./sitting.mjs";
import * as task from "./task.mjs";

test("$refactor restarts with no model call, and the packet waits through an unrelated session", async (t) => {
  const { sandbox, model } = await setUp(t, [codex]);
  await codex.approveHooks(sandbox);
  const base = task.scriptDrift(codex, sandbox, model);
  const old = await codex.say(sandbox, task.LONG_REQUEST);
  task.assertDrifted(sandbox);

  await codex.say(sandbox, `$refactor ${task.WORDS}`, old, "--sandbox=read-only");
  task.assertAtBase(sandbox, base);
  assert.equal(agentRequests(model).length, 2);

  model.script("A message.", "Going on.");
  await codex.say(sandbox, "Write a commit message");
  await codex.say(sandbox, "Go on", old);
  const [unrelated, carriedOn] = agentRequests(model).slice(2);
  assert.ok(!task.allText(unrelated.body).includes(task.REQUEST));
  const told = carriedOn.messages.find(({ text }) => text.includes("[pi-refactor] The files went back in a restart"));
  assert.equal(told.role, "developer");
  assert.equal(sandbox.refactor("status").waiting_packet.host, "codex");
});

test("doctor knows whether the hooks are approved, and uninstall keeps the approval of the user's own", async (t) => {
  const { sandbox } = await setUp(t, [codex]);
  const approval = async () => {
    const { checks } = JSON.parse((await sandbox.run(binary, ["doctor", "--json"])).stdout);
    return checks.find(({ message }) => message.includes("approved")).status;
  };
  assert.equal(await approval(), "problem");

  const file = path.join(sandbox.home, ".codex/hooks.json");
  const settings = JSON.parse(sandbox.read(file));
  settings.hooks.Stop.push({ hooks: [{ type: "command", command: "true" }] });
  sandbox.write(file, settings);
  await codex.approveHooks(sandbox);
  assert.equal(await approval(), "ok");

  sandbox.refactor("uninstall", "codex");
  const left = await codex.listHooks(sandbox);
  assert.deepEqual(left.map(({ command, trustStatus }) => [command, trustStatus]), [["true", "trusted"]]);
});

test("with the hooks not approved, the skill is shown only when asked for, and has the model restart nothing", async (t) => {
  const { sandbox, model } = await setUp(t, [codex]);
  task.scriptDrift(codex, sandbox, model);
  const old = await codex.say(sandbox, "Please refactor app.txt");
  model.script("Not restarted.");
  await codex.say(sandbox, "$refactor be brief", old);

  const [unasked, , asked] = agentRequests(model).map(({ body }) => task.allText(body));
  assert.ok(!unasked.includes("(pi-refactor)"));
  assert.ok(asked.includes("change nothing and run nothing") && asked.includes("pi-refactor doctor"));
  assert.doesNotMatch(asked, /(refactor|undo) --yes/);
  task.assertDrifted(sandbox);
});

test("on Codex's screen: Esc, a refusal, a dry run, a restart, /clear and an undo", { skip: !hasTmux }, async (t) => {
  const { sandbox, model } = await setUp(t, [codex]);
  await codex.approveHooks(sandbox);
  const base = task.scriptDrift(codex, sandbox, model);
  const terminal = new Terminal(sandbox, ["codex"], { rows: 120, columns: 160 });
  await terminal.sees(codex.ready);
  await task.enter(terminal, task.REQUEST);
  await terminal.sees(task.DRIFTED);
  await task.endedTurns(sandbox, 1);
  model.script({ end: "hang" });
  await task.enter(terminal, "Think it over");
  await task.agentRequest(model, 3);
  terminal.press("Escape");
  await task.endedTurns(sandbox, 2);
  terminal.press("C-u");

  await task.enter(terminal, "$refactor BASE=nowhere");
  await terminal.sees("names no commit");
  await task.enter(terminal, "$refactor --dry-run");
  await terminal.sees(/remove +junk\.txt[^]*nothing changed/);
  task.assertDrifted(sandbox);

  await task.enter(terminal, "$refactor be brief");
  await terminal.sees(/`\$refactor undo` takes this back[^]*Now type \/clear/);
  task.assertAtBase(sandbox, base);
  model.script("Starting afresh.");
  await task.enter(terminal, "/clear");
  await terminal.sees(codex.cleared);
  await task.enter(terminal, "go ahead");
  task.assertOpensOnPacket(sandbox, await task.agentRequest(model, 4), task.REQUEST, "Think it over", "be brief");
  await terminal.sees("Starting afresh.");
  await task.endedTurns(sandbox, 1);
  const fresh = sandbox.refactor("status").session.id;
  task.assertInherits(sandbox, fresh, task.REQUEST);
  const names = sandbox.read(path.join(sandbox.home, ".codex/session_index.jsonl")).trim().split("\n").map(JSON.parse);
  assert.equal(names.findLast(({ id }) => id === fresh).thread_name, `${task.REQUEST} (attempt 2)`);

  await task.enter(terminal, "$refactor undo");
  await terminal.sees("To go back to that conversation");
  task.assertDrifted(sandbox);
  assert.equal(agentRequests(model).length, 4);
});

test("a session that is not opened by /clear tells its user that a packet waits", { skip: !hasTmux }, async (t) => {
  const user = await Sitting.begin(t, codex);
  await user.turn(task.REQUEST, "echo wrong > app.txt");
  await user.type();
  await user.terminal.sees("Now type /clear");
  user.model.script("Unrelated.");
  const other = new Terminal(user.sandbox, ["codex", "Explain the build"]);
  await other.sees(/A packet waits to restart "Make app\.txt[^]*Unrelated/);
  assert.ok(!task.allText(agentRequests(user.model).at(-1).body).includes(task.REQUEST));
});

test("the first four hooks are the released ones, so their approval holds", async (t) => {
  const { sandbox } = await setUp(t, [codex]);
  const group = (more) => [{ hooks: [{ type: "command", command: `${binary} hook codex`, ...more }] }];
  const { hooks } = JSON.parse(sandbox.read(path.join(sandbox.home, ".codex/hooks.json")));
  assert.deepEqual(Object.entries(hooks).slice(0, 4), [
    ["SessionStart", group({ additionalContextLimit: 0 })],
    ["UserPromptSubmit", group({ timeout: 600 })],
    ["Stop", group()],
    ["Interrupt", group({ timeout: 3 })],
  ]);
});
