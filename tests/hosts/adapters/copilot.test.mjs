/** The adapter for GitHub Copilot CLI, in its real terminal program. */
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { binary } from "../support/sandbox.mjs";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { until } from "../support/until.mjs";
import { agentRequests, codex, copilot, setUp } from "./hosts.mjs";
import * as task from "./task.mjs";

const settingsFile = (sandbox) => path.join(sandbox.home, ".copilot/settings.json");

/** Codex's skill has our command's name too, and Copilot reads its folder. */
async function drifted(t, settings, size = { rows: 70 }) {
  const { sandbox, model } = await setUp(t, [copilot, codex]);
  if (settings) sandbox.write(settingsFile(sandbox), settings);
  const base = task.scriptDrift(copilot, sandbox, model);
  const terminal = new Terminal(sandbox, ["copilot", "--allow-all-tools", "-i", task.REQUEST], size);
  await terminal.sees(task.DRIFTED);
  await task.endedTurns(sandbox, 1);
  await terminal.sees(copilot.ready);
  return { sandbox, model, terminal, base };
}

test("/refactor, /clear and any message open a session on the packet, and undo comes back", { skip: !hasTmux }, async (t) => {
  const { sandbox, model, terminal, base } = await drifted(t);
  assert.ok(!task.allText(agentRequests(model)[0].body).includes("(pi-refactor)"), "the model is offered a skill of ours");
  await task.enter(terminal, "/refactor timeline");
  await terminal.sees(/1 .*Make app\.txt greet/);
  await task.enter(terminal, `/refactor ${task.WORDS}`);
  await terminal.sees("Now type /clear");
  task.assertAtBase(sandbox, base);
  assert.equal(agentRequests(model).length, 2);

  model.script("Unrelated.", "Starting afresh.");
  await copilot.say(sandbox, "Write a commit message");
  assert.ok(!task.allText(agentRequests(model)[2].body).includes(task.REQUEST), "another launch took the packet");

  await task.enter(terminal, "/clear");
  await terminal.sees(copilot.cleared);
  await task.enter(terminal, "go on");
  await terminal.sees("Starting afresh.");
  await terminal.sees("pi-refactor gave this session the packet");
  task.assertOpensOnPacket(sandbox, await task.agentRequest(model, 4), task.REQUEST, task.WORDS);
  await task.endedTurns(sandbox, 1);
  task.assertInherits(sandbox, sandbox.refactor("status").session.id, task.REQUEST);

  await task.enter(terminal, "/refactor undo");
  await terminal.sees("/resume");
  task.assertDrifted(sandbox);
  assert.equal(sandbox.read(settingsFile(sandbox)), undefined);
});

test("the lists fit 80 columns, and after a rewind the model is told", { skip: !hasTmux }, async (t) => {
  const { sandbox, model, terminal, base } = await drifted(t, undefined, { rows: 200, columns: 80 });
  for (const [command, shown] of [
    ["help", "Show the packet, in a file that you can edit"],
    ["status", "Checkpoints"],
    ["packet", "You may edit"],
    ["rewind 1", "could not be cut"],
    ["list", "goes to the newest"],
  ]) {
    await task.enter(terminal, `/refactor ${command}`);
    await terminal.sees(shown);
  }
  task.assertAtBase(sandbox, base);

  model.script("Noted.");
  await task.enter(terminal, "Carry on");
  const sent = task.allText((await task.agentRequest(model, 3)).body);
  assert.match(sent, /\[pi-refactor\] The files went back in a rewind/);
  assert.doesNotMatch(sent, /You may edit|\(pi-refactor\)/);
});

test("typed during a turn, the command moves nothing and is no requirement", { skip: !hasTmux }, async (t) => {
  const { sandbox, model, terminal, base } = await drifted(t);
  const { promise: step, resolve } = Promise.withResolvers();
  model.script(() => step, "Type it again.");
  await task.enter(terminal, "Think it over");
  await task.agentRequest(model, 3);
  await task.enter(terminal, "/refactor be brief");
  await terminal.sees(/be brief[^]*^❯\s*$/m);
  resolve({ tools: [copilot.shell("true")] });
  assert.match(task.allText((await task.agentRequest(model, 4)).body), /the command did nothing/);
  await terminal.sees(/Type it again[^]*\/ commands/);
  task.assertDrifted(sandbox);

  await task.enter(terminal, "/refactor");
  await terminal.sees("Now type /clear");
  task.assertAtBase(sandbox, base);
  assert.doesNotMatch(task.latestPacket(sandbox), /\/refactor be brief|run nothing/);
});

test("with experimental features on, the sessions change by themselves", { skip: !hasTmux }, async (t) => {
  const { sandbox, model, terminal, base } = await drifted(t, { experimental: true });
  model.script("Starting afresh.");
  await task.enter(terminal, "/refactor keep __init__.py short");
  await terminal.sees("Starting afresh.");
  await terminal.sees("/refactor undo");
  task.assertAtBase(sandbox, base);
  task.assertOpensOnPacket(sandbox, await task.agentRequest(model, 3), task.REQUEST, "keep __init__.py");
  await task.endedTurns(sandbox, 1);

  await task.enter(terminal, "/refactor undo");
  await terminal.sees(task.DRIFTED);
  task.assertDrifted(sandbox);
  assert.equal(agentRequests(model).length, 3);
});

test("neither a fork nor a sub-agent moves the base", { skip: !hasTmux }, async (t) => {
  const { sandbox, model, terminal, base } = await drifted(t);
  const first = sandbox.refactor("status").session.id;
  await task.enter(terminal, "/fork");
  await terminal.sees("Forked from");
  const errand = { description: "Look", prompt: "Look around", agent_type: "explore", name: "look" };
  model.script({ tools: [{ name: "task", input: errand }] }, "Nothing here.", "Asked.");
  await task.enter(terminal, "Ask a sub-agent");
  await until("the fork", () => sandbox.refactor("status").session.id !== first);
  const turns = await task.endedTurns(sandbox, 2);
  assert.deepEqual(turns.map(({ words }) => words), [task.REQUEST, "Ask a sub-agent"]);
  sandbox.refactor("refactor", "--yes");
  task.assertAtBase(sandbox, base);
});

test("the agent's shell finds its own session, and doctor finds hooks that are off", async (t) => {
  const { sandbox, model } = await setUp(t, [copilot]);
  sandbox.env.PATH = [path.dirname(binary), sandbox.env.PATH].join(path.delimiter);
  // Copilot may not have begun its transcript in the first moments of the first turn.
  model.script("Understood.", { tools: [copilot.shell("pi-refactor --json packet > packet.json")] }, "Done.");
  const session = await copilot.say(sandbox, task.REQUEST);
  await copilot.say(sandbox, "Go on.", session);
  assert.equal(JSON.parse(sandbox.read("packet.json")).users[0].text, task.REQUEST);

  sandbox.write(settingsFile(sandbox), '// Mine\n{"disableAllHooks": true}');
  const { status, stdout } = await sandbox.run(binary, ["doctor"]);
  assert.equal(status, 1);
  assert.match(stdout, /problem +copilot .*turns all hooks off/);
});
