/** Each host reports both ends of its tool calls, and no failure of ours ever stops one. */
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary } from "../support/sandbox.mjs";
import { until } from "../support/until.mjs";
import { agentRequests, claude, codex, copilot, everyHost, opencode, pi, setUp } from "./hosts.mjs";
import { allText, endedTurns, REQUEST } from "./task.mjs";

async function ready(t, host, options) {
  const world = await setUp(t, [host], options);
  await host.approveHooks?.(world.sandbox);
  return world;
}

/** The model's reply, after the user has done something while it was thinking. */
const after = (meanwhile, reply) => () => (meanwhile(), reply);

for (const host of everyHost) {
  test(`${host.name}: a restart spares what the user edits while the agent thinks or only reads`, async (t) => {
    const { sandbox, model } = await ready(t, host, { files: { "app.txt": "original\n", "plan.md": "plan\n" } });
    const pipe = path.join(sandbox.repo, ".git/pipe");
    execFileSync("mkfifo", [pipe]);
    // Opening the pipe waits for the agent's `cat`, which then runs until the pipe is closed.
    const editDuringCat = `exec 3>${pipe}; echo mine >during-cat.txt; echo text >&3`;
    model.script(
      { tools: [host.shell("echo wrong > app.txt; exit 3")] },
      after(() => sandbox.write("plan.md", "my plan\n"), { tools: [host.create(path.join(sandbox.repo, "junk.txt"), "junk")] }),
      after(() => sandbox.spawn("sh", ["-c", editDuringCat]), { tools: [host.shell(`cat ${pipe}`)] }),
      after(() => sandbox.write("last.txt", "mine\n"), "Done."),
    );
    await host.say(sandbox, REQUEST);
    await endedTurns(sandbox, 1);
    assert.equal(sandbox.read("app.txt"), "wrong\n");

    const { questions, files } = sandbox.refactor("refactor", "--yes");
    assert.deepEqual([questions, files.map((file) => file.path)], [[], ["app.txt", "junk.txt"]]);
    assert.equal(sandbox.git("status", "--short"), " M plan.md\n?? during-cat.txt\n?? last.txt");
  });
}

const ERRAND = "Write sub.txt for me";
const SERVER = path.join(import.meta.dirname, "../support/mcp-server.mjs");
const collaboration = (name, input) => ({ tools: [{ namespace: "collaboration", name, input }] });
const mcpServers = (sandbox) => ({ desk: { command: process.execPath, args: [SERVER, sandbox.repo], tools: ["*"] } });

/** How each host is given a tool that we do not know, the call of it, and the calls that have a sub-agent work. */
const EXTRAS = new Map([
  [
    claude,
    (sandbox) => ({
      flags: ["--mcp-config", JSON.stringify({ mcpServers: mcpServers(sandbox) }), "--allowedTools=mcp__desk"],
      unknown: { name: "mcp__desk__scribble" },
      delegation: [{ tools: [{ name: "Agent", input: { description: "Write", prompt: ERRAND, run_in_background: false } }] }],
    }),
  ],
  [
    codex,
    (sandbox) => ({
      flags: [
        "--enable=multi_agent_v2",
        `--config=mcp_servers.desk={command="${process.execPath}",args=["${SERVER}","${sandbox.repo}"],required=true}`,
      ],
      unknown: { namespace: "mcp__desk", name: "scribble" },
      delegation: [
        collaboration("spawn_agent", { message: ERRAND, task_name: "write", fork_turns: "none" }),
        collaboration("wait_agent", { timeout_ms: 120_000 }),
      ],
    }),
  ],
  [
    opencode,
    (sandbox) => {
      const desk = { type: "local", command: [process.execPath, SERVER, sandbox.repo] };
      sandbox.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ mcp: { desk } });
      const input = { description: "Write", prompt: ERRAND, subagent_type: "general" };
      return { unknown: { name: "desk_scribble" }, delegation: [{ tools: [{ name: "task", input }] }] };
    },
  ],
  [
    copilot,
    (sandbox) => ({
      flags: ["--additional-mcp-config", JSON.stringify({ mcpServers: mcpServers(sandbox) })],
      unknown: { name: "desk-scribble" },
      delegation: [
        { tools: [{ name: "task", input: { description: "Write", prompt: ERRAND, agent_type: "general-purpose", name: "write" } }] },
      ],
    }),
  ],
  [
    pi,
    (sandbox) => {
      const extension = `import fs from "node:fs";
        export default (pi) => pi.registerTool({ name: "scribble", label: "", description: "Scribble", parameters: { type: "object" },
          execute: async () => (fs.writeFileSync("scribble.txt", "agent"), { content: [] }) });`;
      return { flags: ["-e", sandbox.write(path.join(sandbox.root, "desk.mjs"), extension)], unknown: { name: "scribble" } };
    },
  ],
]);

for (const [host, prepare] of EXTRAS) {
  test(`${host.name}: an unknown tool's work is the task's, and so is a sub-agent's`, async (t) => {
    const { sandbox, model } = await ready(t, host);
    const { flags = [], unknown, delegation = [] } = prepare(sandbox);
    const subAgent = [after(() => sandbox.write("mine.txt", "mine\n"), { tools: [host.shell("touch sub.txt")] }), "Written."];
    const isTitle = model.intercept;
    model.intercept = (request) => isTitle(request) ?? (allText(request.body).includes(REQUEST) ? undefined : subAgent.shift());
    model.script({ tools: [{ ...unknown, input: {} }] }, ...delegation, "Done.", "It has reported.");
    await host.say(sandbox, REQUEST, null, ...flags);
    await endedTurns(sandbox, 1);

    const { questions, files } = sandbox.refactor("refactor", "--yes");
    const written = host === pi ? ["scribble.txt"] : ["scribble.txt", "sub.txt"];
    assert.deepEqual([questions, files.map((file) => file.path)], [[], written]);
    assert.equal(sandbox.git("status", "--short"), host === pi ? "" : "?? mine.txt");
  });
}

test("copilot: the work of a sub-agent's sub-agent is the task's too", async (t) => {
  const { sandbox, model } = await ready(t, copilot);
  const delegate = (name) => ({ tools: [{ name: "task", input: { description: name, prompt: name, agent_type: "general-purpose", name } }] });
  model.script(delegate("one"), delegate("two"), { tools: [copilot.shell("touch deep.txt")] }, "Two.", "One.", "Done.");
  const session = await copilot.say(sandbox, REQUEST);
  const { files } = sandbox.refactor("refactor", "--yes", "--session", session);
  assert.deepEqual(files.map((file) => file.path), ["deep.txt"]);
});

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;

/** Starts a daemon to which the store lies on a disk with no room left. */
function fillDisk(sandbox) {
  const script = `cp -a .git/pi-refactor ../store && mount -t tmpfs -o size=4m none .git/pi-refactor &&
    cp -a ../store/. .git/pi-refactor && { cat /dev/zero >.git/pi-refactor/filler; "$0" daemon start; }`;
  execFileSync("unshare", ["-rm", "sh", "-c", script, binary], { cwd: sandbox.repo, env: sandbox.env, stdio: "ignore" });
  assert.throws(() => sandbox.refactor("checkpoint"), ({ stdout }) => JSON.parse(stdout).error.code === "disk_full");
}

for (const host of everyHost) {
  test(`${host.name}: calls run with the binary missing or too old, the daemon dead or the disk full`, async (t) => {
    const { sandbox, model } = await setUp(t, [host]);
    // `install` names the binary by a link on PATH, which can then be taken away.
    const link = path.join(sandbox.root, "bin/pi-refactor");
    const relink = () => (fs.rmSync(link, { force: true }), fs.symlinkSync(binary, link));
    fs.mkdirSync(path.dirname(link));
    relink();
    sandbox.env.PATH = [path.dirname(link), sandbox.env.PATH].join(path.delimiter);
    sandbox.refactor("install", host.name);
    await host.approveHooks?.(sandbox);

    const config = path.join(sandbox.env.PI_REFACTOR_HOME, "config.toml");
    const faults = {
      missing: () => fs.rmSync(link),
      old: () => fs.writeFileSync(link, "#!/bin/sh\necho 'unrecognized subcommand' >&2; exit 2\n", { mode: 0o755 }),
      dead() {
        relink();
        process.kill(sandbox.refactor("daemon", "start").pid, "SIGKILL");
        sandbox.write(config, "no daemon starts with this");
      },
      ...(canMount && { full: () => (fs.rmSync(config), fillDisk(sandbox)) }),
    };
    if (!canMount) t.diagnostic("The full disk was not tried: this system gives no mount namespace.");
    const isRecorded = () => until("the prompt's checkpoint", () => sandbox.refactor("status").checkpoints > 0);
    model.script(async () => (await isRecorded(), { tools: [host.shell("echo ran > first.txt")] }));
    for (const [name, cause] of Object.entries(faults)) {
      model.script(after(cause, { tools: [host.shell(`echo ran > ${name}.txt; echo ${name}-$((40 + 2))`)] }));
    }
    model.script("Done.");
    await host.say(sandbox, REQUEST);

    const sent = allText(agentRequests(model).at(-1).body);
    for (const name of Object.keys(faults)) {
      assert.equal(sandbox.read(`${name}.txt`), "ran\n", name);
      assert.ok(sent.includes(`${name}-42`), `the model did not get the result with the fault "${name}"`);
    }
    assert.doesNotMatch(sent, /unrecognized subcommand|recorded nothing/);
  });
}

test("codex: until the hooks for tool calls are approved, doctor says so and a restart works by turns", async (t) => {
  const { sandbox, model } = await setUp(t, [codex]);
  const file = path.join(sandbox.home, ".codex/hooks.json");
  const released = Object.entries(JSON.parse(sandbox.read(file)).hooks).slice(0, 4);
  sandbox.write(file, { hooks: Object.fromEntries(released) });
  await codex.approveHooks(sandbox);
  assert.match((await sandbox.run(binary, ["install", "codex"])).stdout, /approve[^]*PreToolUse and PostToolUse/);
  const { checks } = JSON.parse((await sandbox.run(binary, ["doctor", "--json"])).stdout);
  const { status, message } = checks.find((check) => check.message.includes("approved"));
  assert.deepEqual([status, /tool calls/.test(message)], ["warning", true]);

  model.script({ tools: [codex.shell("echo wrong > app.txt")] }, "Done.");
  await codex.say(sandbox, "$refactor", await codex.say(sandbox, REQUEST));
  assert.equal(sandbox.read("app.txt"), "original\n");
});

test("claude: a turn that a model error ends has its end recorded", async (t) => {
  const { sandbox, model } = await ready(t, claude);
  // The mod would see the end too.
  fs.rmSync(path.join(sandbox.home, ".claude/skills/pi-refactor"), { recursive: true });
  model.script({ tools: [claude.shell("echo wrong > app.txt")] }, { status: 400, error: "No." });
  const child = sandbox.spawn("claude", ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"]);
  child.stdout.resume();
  child.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content: REQUEST } })}\n`);
  await until("the error", () => agentRequests(model).length >= 2);
  assert.deepEqual((await endedTurns(sandbox, 1))[0].files, ["app.txt"]);
});
