/** What the adapters all promise, tried with no screen. pi has tests of its own. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { agentRequests, claude, codex, opencode, setUp } from "./hosts.mjs";
import { allText, assertAtBase, assertDrifted, backups, REQUEST, scriptDrift } from "./task.mjs";

async function ready(t, host, options) {
  const world = await setUp(t, [host], options);
  await host.approveHooks?.(world.sandbox);
  return world;
}

for (const host of [codex, opencode, claude]) {
  test(`${host.name}: each turn has its checkpoints, and neither a resume nor a fork moves the base`, async (t) => {
    const { sandbox, model } = await ready(t, host);
    const base = scriptDrift(host, sandbox, model);
    const session = await host.say(sandbox, REQUEST);
    assertDrifted(sandbox);

    sandbox.write("by-hand.txt", "between turns\n");
    const printSession = "echo $CODEX_THREAD_ID$OPENCODE_SESSION_ID$CLAUDE_CODE_SESSION_ID > session.txt";
    model.script({ tools: [host.shell(printSession)] }, "Done.");
    await host.say(sandbox, "Go on", session);
    assert.equal(sandbox.read("session.txt"), `${session}\n`);
    const { turns } = sandbox.refactor("timeline", "--session", session);
    assert.deepEqual(
      turns.map(({ words, ended, files, files_before }) => [words, ended, files, files_before]),
      [
        [REQUEST, true, ["app.txt", "junk.txt"], []],
        ["Go on", true, ["session.txt"], ["by-hand.txt"]],
      ],
    );

    model.script("Forked.");
    const fork = await host.fork(sandbox, "Try another way", session);
    assert.notEqual(fork, session);
    assert.equal(sandbox.refactor("status", "--session", session).session.base.commit, base);
    sandbox.refactor("refactor", "--yes", "--session", fork);
    assert.equal(sandbox.read("by-hand.txt"), "between turns\n");
    fs.rmSync(path.join(sandbox.repo, "by-hand.txt"));
    assertAtBase(sandbox, base);
  });

  test(`${host.name}: a prompt goes through outside a repository, and when the daemon cannot start`, async (t) => {
    const { sandbox, model } = await ready(t, host, { repository: false });
    model.script("One.", "Two.");
    await host.say(sandbox, "Hello from nowhere");

    sandbox.git("init");
    sandbox.git("commit", "--allow-empty", "--message=Begin");
    sandbox.refactor("daemon", "stop");
    fs.rmSync(sandbox.env.PI_REFACTOR_HOME, { recursive: true });
    sandbox.write(sandbox.env.PI_REFACTOR_HOME, "a file, where the daemon needs a folder");
    await host.say(sandbox, "Hello with no daemon");

    const [first, second] = agentRequests(model).map(({ body }) => allText(body));
    assert.match(first, /Hello from nowhere/);
    assert.match(second, /Hello with no daemon/);
  });
}

const ERRAND = "Look around for me";
const collaboration = (name, input) => ({ tools: [{ namespace: "collaboration", name, input }] });

for (const [host, flags, ...delegation] of [
  [
    codex,
    ["--enable=multi_agent_v2"],
    collaboration("spawn_agent", { message: ERRAND, task_name: "look", fork_turns: "none" }),
    collaboration("wait_agent", { timeout_ms: 120_000 }),
  ],
  [claude, [], { tools: [{ name: "Agent", input: { description: "Look", prompt: ERRAND } }] }],
]) {
  test(`${host.name}: a sub-agent is neither a session nor a turn`, async (t) => {
    const { sandbox, model } = await ready(t, host);
    const base = scriptDrift(host, sandbox, model);
    const session = await host.say(sandbox, REQUEST, null, ...flags);

    // The two agents run side by side, so only the parent follows the script.
    const isSubAgents = ({ body }) => !allText(body).includes(REQUEST);
    model.intercept = (request) => (isSubAgents(request) ? "Nothing here." : undefined);
    model.script(...delegation, "Asked.", "It has reported.");
    await host.say(sandbox, "Ask a sub-agent", session, ...flags);
    assert.ok(agentRequests(model).some(isSubAgents));

    const typed = sandbox.refactor("timeline").turns.filter(({ words }) => words !== "(not typed by you)");
    assert.deepEqual(typed.map(({ words }) => words), [REQUEST, "Ask a sub-agent"]);
    const { packet } = sandbox.refactor("refactor", "--yes");
    assert.ok(!packet.includes(`> ${ERRAND}`), "the model's errand passed for the user's words");
    assertAtBase(sandbox, base);
  });
}

for (const [host, file, run] of [
  [codex, ".agents/skills/refactor/SKILL.md", (sandbox) => codex.say(sandbox, "$refactor app.txt")],
  [claude, ".claude/skills/refactor/SKILL.md", (sandbox) => claude.say(sandbox, "/refactor app.txt")],
  [opencode, ".opencode/commands/refactor.md", (sandbox) => opencode.say(sandbox, "app.txt", null, "--command=refactor")],
]) {
  test(`${host.name}: a project's own refactor command restarts nothing`, async (t) => {
    const files = { [file]: "---\nname: refactor\ndescription: Tidy code\n---\nTidy the file.\n" };
    const { sandbox, model } = await ready(t, host, { files });
    model.script("Tidied.");
    await run(sandbox);
    assert.equal(agentRequests(model).length, 1);
    assert.deepEqual(backups(sandbox), []);
    assert.ok(fs.existsSync(path.join(sandbox.repo, file)));
  });
}
