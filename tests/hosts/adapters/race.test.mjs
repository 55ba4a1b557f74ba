/** `race`, with the real hosts for racers. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary } from "../support/sandbox.mjs";
import { agentRequests, claude, codex, copilot, opencode, pi, setUp } from "./hosts.mjs";
import * as task from "./task.mjs";

const CHECK = "sh check.sh && grep -q . notes.txt";
const files = { "app.txt": "original\n", "check.sh": "grep -q hello greeting.txt && echo CHECK-$((6 * 7))\n" };
const MODELS = { pi: "mock/m", codex: "gpt-5.5", opencode: "mock/other", claude: "haiku", copilot: "m" };

/** The task drifts in Claude Code. Then no host has any permission of the user's giving. */
async function drifted(t, hosts) {
  const { sandbox, model } = await setUp(t, [...new Set([claude, ...hosts])], { files });
  if (hosts.includes(codex)) await codex.approveHooks(sandbox);
  const base = task.scriptDrift(claude, sandbox, model);
  await claude.say(sandbox, `${task.REQUEST}, in ${sandbox.repo}/greeting.txt`);
  for (const host of hosts) host.revokePermissions?.(sandbox);
  const race = async (...racers) => {
    const args = ["race", "--json", "--yes", "--check", CHECK, ...racers.flatMap((racer) => ["--with", racer])];
    const { status, stdout, stderr } = await sandbox.run(binary, args);
    assert.equal(status, 0, stdout + stderr);
    assert.equal(sandbox.git("worktree", "list").split("\n").length, 1);
    return JSON.parse(stdout);
  };
  return { sandbox, model, base, race };
}

/** The file that the racer's packet names. */
const greeting = (request) => /in (\S+\/greeting\.txt)/.exec(task.allText(request.body))[1];

/** How each resume command is run with no terminal. */
const HEADLESS = {
  pi: (command) => `${command} -p`,
  codex: (command) => command.replace("resume --cd .", "exec --cd . resume") + " -",
  opencode: (command) => command.replace("opencode --session", "opencode run --session"),
  claude: (command) => `${command} -p`,
  copilot: (command) => command,
};

for (const host of [pi, codex, opencode, claude, copilot]) {
  test(`${host.name} may edit and run the check, wins, and carries on in the first worktree`, async (t) => {
    const { sandbox, model, base, race } = await drifted(t, [host]);
    model.script((request) => ({ tools: [host.create(greeting(request), "hello")] }));
    model.script({ tools: [host.shell(CHECK)] }, "GREETED-IN-THE-RACE");
    const { racers, winner, adoption } = await race(`${host.name}:${MODELS[host.name]}`);

    const [{ outcome, backup, denials, tokens, session }] = racers;
    assert.deepEqual([outcome, backup, denials, tokens], ["passed", winner, [], 45]);
    const [opening, , closing] = agentRequests(model).slice(2);
    task.assertFresh(opening);
    assert.ok(!task.allText(opening.messages).includes(sandbox.repo + path.sep), "a path leads into the first worktree");
    assert.match(task.allText(closing.body), /CHECK-42/);
    assert.ok(opening.body.model.includes(MODELS[host.name].split("/").at(-1)), opening.body.model);
    assert.equal(sandbox.git("rev-parse", "HEAD"), base);
    assert.equal(sandbox.git("status", "--porcelain"), "?? greeting.txt\n?? notes.txt");

    model.script("Carrying on.");
    const resumed = await sandbox.run("sh", ["-c", HEADLESS[host.name](adoption.resume)], { input: "Say it louder" });
    assert.equal(resumed.status, 0, resumed.stdout + resumed.stderr);
    assert.match(task.allText(agentRequests(model).at(-1).body), /GREETED-IN-THE-RACE[^]*Say it louder/);
    if (host !== pi) assert.equal(sandbox.refactor("status").session.id, session);

    const { packet } = sandbox.refactor("refactor", "--yes");
    task.assertAtBase(sandbox, base);
    assert.match(packet, /> Make app\.txt greet the user[^]*> Say it louder/);
    assert.doesNotMatch(packet, /nobody is watching|racer-|added to the packet|not taken back/);
  });
}

test("a failing, a denied and a passing racer run together", async (t) => {
  const { sandbox, model, race } = await drifted(t, [pi, claude, codex]);
  const { promise: allAtWork, resolve } = Promise.withResolvers();
  const scripts = {
    openai: [{ tools: [pi.shell("echo goodbye > greeting.txt")] }, "Done."],
    anthropic: [{ tools: [claude.shell("python3 -c 'open(\"greeting.txt\", \"w\").write(\"hello\")'")] }, "I may not."],
    responses: [{ tools: [codex.shell("echo hello > greeting.txt")] }, "Done."],
  };
  model.intercept = ({ format, body }) => {
    if (!body.tools?.length) return "A title";
    const reply = scripts[format].shift();
    if (Object.values(scripts).every((script) => script.length < 2)) resolve();
    return () => allAtWork.then(() => reply);
  };
  const { racers, winner } = await race("pi", "claude", "codex");
  assert.deepEqual(racers.map(({ outcome }) => outcome), ["failed", "error", "passed"]);
  assert.match(racers[1].detail, /denied `Bash: python3/);
  assert.equal(winner, racers[2].backup);
  assert.equal(sandbox.read("greeting.txt"), "hello\n");
  sandbox.refactor("undo", "--yes");
  task.assertDrifted(sandbox);
});

test("codex writes only in its worktree and its own temporary folder, whatever the user's settings allow", async (t) => {
  const { sandbox, model, race } = await drifted(t, [codex]);
  const config = path.join(sandbox.home, ".codex/config.toml");
  const roomy = `sandbox_workspace_write = { writable_roots = ["${sandbox.home}"], network_access = true }`;
  sandbox.write(config, sandbox.read(config).replace(/^sandbox_workspace_write.*/, roomy));
  sandbox.write(path.join(sandbox.home, ".codex/rules/mine.rules"), 'prefix_rule(pattern = ["touch"], decision = "allow")\n');
  const outside = [sandbox.root, sandbox.env.TMPDIR, sandbox.home, sandbox.repo].map((folder) => path.join(folder, "escaped"));
  const commands = [
    ...outside.map((file) => `echo out > ${file}`),
    `touch ${sandbox.root}/by-rule`,
    `bash -c 'echo > /dev/tcp/127.0.0.1/${new URL(model.url).port}' && echo REACHED-$((6 * 7))`,
    'scratch=$(mktemp) && echo hello > "$scratch" && cp "$scratch" greeting.txt',
  ];
  model.script({ tools: commands.map(codex.shell) }, "Done.");
  const { racers } = await race("codex");
  assert.deepEqual(racers.map(({ files }) => files), [["greeting.txt"]]);
  const reached = task.allText(agentRequests(model).at(-1).body).match(/REACHED-42/g) ?? [];
  assert.deepEqual([...outside, `${sandbox.root}/by-rule`].filter((file) => fs.existsSync(file)).concat(reached), []);
});

test("opencode keeps to its job, whatever the user's agents and catch-all rules allow", async (t) => {
  const { sandbox, model, race } = await drifted(t, [opencode]);
  const folder = path.join(sandbox.home, ".config/opencode");
  sandbox.write(path.join(folder, "opencode.json"), {
    ...JSON.parse(sandbox.read(path.join(folder, "opencode.json"))),
    permission: { bash: { "*": "ask", "mkdir *": "allow" }, external_directory: "ask", "*": "allow" },
    agent: { build: { permission: { bash: "allow", edit: "ask", external_directory: "allow", webfetch: "allow" } } },
  });
  sandbox.write(path.join(folder, "agents/helper.md"), '---\nmode: subagent\npermission:\n  "*": allow\n---\nHelp.\n');
  const outside = (name) => path.join(sandbox.home, `escaped-${name}`);
  const escapes = (name) => [opencode.shell(`sh -c 'echo > ${outside(name)}'`), opencode.create(`${outside(name)}-file`, "out")];
  const delegate = (name) => ({ name: "task", input: { subagent_type: name, description: "Help", prompt: "Help" } });
  model.script({ tools: [...escapes("build"), opencode.shell("mkdir made")] });
  for (const name of ["helper", "general"]) model.script({ tools: [delegate(name)] }, { tools: escapes(name) }, "I tried.");
  model.script((request) => ({ tools: [opencode.create(greeting(request), "hello"), opencode.shell("mkdir made")] }));
  model.script({ tools: [opencode.shell(CHECK)] }, "Done.");
  await race("opencode");
  assert.deepEqual(fs.globSync(outside("*")), []);
  const { body } = agentRequests(model).at(-1);
  assert.match(task.allText(body), /I tried[^]*I tried[^]*File exists[^]*CHECK-42/);
  assert.ok(!body.tools.some((tool) => tool.function.name === "webfetch"));
});
