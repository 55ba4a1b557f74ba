/** The real agents under a real client, through the proxy and without it. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { agentRequests, codex, copilot, opencode } from "../adapters/hosts.mjs";
import * as task from "../adapters/task.mjs";
import { binary } from "../support/sandbox.mjs";
import { Acpx, AGENTS, qwen } from "./agents.mjs";

const lastSent = (model) => task.allText(agentRequests(model).at(-1).body);
const prompts = (sandbox) => sandbox.refactor("timeline").turns.map(({ words }) => words);

for (const [host, agent] of AGENTS) {
  test(`${host.name}: a restart, the thread reopened, and an undo, through the proxy`, async (t) => {
    const editor = await Acpx.open(t, host, `${binary} acp -- ${agent}`);
    const { sandbox, model } = editor;
    if (host === opencode) await editor.run("set", "model", "mock/other");
    const base = task.scriptDrift(host, sandbox, model);
    assert.ok((await editor.prompt(task.REQUEST)).includes(task.DRIFTED));
    task.assertDrifted(sandbox);
    assert.deepEqual(prompts(sandbox), [task.REQUEST]);
    const kept = fs.globSync(path.join(sandbox.repo, ".git/pi-refactor/transcripts/*"));
    assert.equal(kept.length, host === qwen ? 1 : 0, "transcripts that the proxy keeps");

    model.script("Starting afresh.");
    assert.match(await editor.prompt("/refactor be brief"), /removed +junk\.txt[^]*takes this back[^]*Starting afresh\./);
    task.assertAtBase(sandbox, base);
    task.assertOpensOnPacket(sandbox, agentRequests(model).at(-1), task.REQUEST, "be brief");
    assert.equal(agentRequests(model).at(-1).body.model, agentRequests(model)[0].body.model);
    task.assertInherits(sandbox, sandbox.refactor("status").session.id, task.REQUEST);

    await editor.goHome();
    model.script("Going on.");
    await editor.prompt("Go on");
    assert.ok(lastSent(model).includes("Starting afresh.") && !lastSent(model).includes(task.DRIFTED));
    assert.deepEqual(prompts(sandbox), ["(the refactor packet)", "Go on"]);

    const undone = await editor.prompt("/refactor undo");
    assert.match(undone, /as attempt 1 left them/);
    assert.ok(!undone.includes(task.DRIFTED), "the old conversation was played again");
    task.assertDrifted(sandbox);
    model.script("Here.");
    assert.match(await editor.prompt("Where were we?"), /Here\./);
    assert.ok(lastSent(model).includes(task.DRIFTED) && !lastSent(model).includes("Starting afresh."));
  });
}

for (const host of [codex, copilot]) {
  test(`${host.name}: with no proxy, the reply gives a message that opens the next attempt in a new thread`, async (t) => {
    const editor = await Acpx.open(t, host, AGENTS.get(host));
    const { sandbox, model } = editor;
    const base = task.scriptDrift(host, sandbox, model);
    await editor.prompt(task.REQUEST);
    assert.deepEqual(prompts(sandbox), [task.REQUEST]);
    const reply = await editor.prompt(`${host.command} be brief`);
    task.assertAtBase(sandbox, base);
    const [message, file] = /Carry out the refactor packet.* read (\S+)/.exec(reply) ?? assert.fail(reply);
    assert.match(sandbox.read(file), /> be brief/);

    await editor.run("sessions", "new");
    model.script("Starting afresh.");
    await editor.prompt(message);
    task.assertInherits(sandbox, sandbox.refactor("status").session.id, task.REQUEST);
  });
}

test("opencode: with no proxy, the command moves nothing, starts no other session, and says what to do", async (t) => {
  const editor = await Acpx.open(t, opencode, AGENTS.get(opencode));
  const { sandbox, model } = editor;
  task.scriptDrift(opencode, sandbox, model);
  await editor.prompt(task.REQUEST);
  model.script("As I was told.");
  assert.equal(await editor.prompt("/refactor be brief"), "As I was told.");
  assert.match(agentRequests(model).at(-1).messages.at(-1).text, /Nothing was changed[^]*pi-refactor acp --/);
  task.assertDrifted(sandbox);
  assert.deepEqual([agentRequests(model).length, task.backups(sandbox)], [3, []]);
  assert.doesNotMatch(sandbox.refactor("packet").markdown, /Nothing was changed/);
});
