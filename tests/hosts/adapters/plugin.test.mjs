/** This repository as a marketplace, and its plugin as each host installs it. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary, projectRoot } from "../support/sandbox.mjs";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { agentRequests, claude, codex, copilot, setUp } from "./hosts.mjs";
import { Sitting } from "./sitting.mjs";
import * as task from "./task.mjs";

const NOTICE = "The pi-refactor plugin does nothing";
const count = (text, part) => text.split(part).length - 1;

/** Has the plugin beside what `install` wrote, and no pi-refactor on PATH. */
async function withPlugin(t, host) {
  const { sandbox, model } = await setUp(t, [host]);
  const folders = sandbox.env.PATH.split(path.delimiter);
  sandbox.env.PATH = folders.filter((folder) => !fs.existsSync(path.join(folder, "pi-refactor"))).join(path.delimiter);
  if (host === codex) {
    const config = path.join(sandbox.home, ".codex/config.toml");
    sandbox.write(config, sandbox.read(config).replace("plugins = false, ", ""));
  }
  const install = host === codex ? "add" : "install";
  for (const args of [["marketplace", "add", projectRoot], [install, "pi-refactor@pi-refactor"]]) {
    const { status, stdout, stderr } = await sandbox.run(host.name, ["plugin", ...args]);
    assert.equal(status, 0, stdout + stderr);
  }
  await host.approveHooks?.(sandbox);
  return { sandbox, model };
}

function putBinaryOnPath(sandbox) {
  sandbox.env.PATH = [path.dirname(binary), sandbox.env.PATH].join(path.delimiter);
}

async function findings(sandbox, host) {
  const { checks } = JSON.parse((await sandbox.run(binary, ["doctor", "--json"])).stdout);
  return checks.filter(({ subject }) => subject === host.name).map(({ status, message }) => `${status}: ${message}`);
}

const recorded = (sandbox) => sandbox.refactor("timeline", "--steps").turns.map(({ words, steps }) => [words, steps.length]);

for (const host of [claude, codex, copilot]) {
  const command = host === copilot ? "/pi-refactor:refactor" : host.command;

  test(`${host.name}: the plugin says once how to get the binary, and then records and restarts`, { skip: !hasTmux }, async (t) => {
    const { sandbox, model } = await withPlugin(t, host);
    sandbox.refactor("uninstall", host.name);
    const terminal = new Terminal(sandbox, [host.name], { rows: 100, columns: 250, env: { COPILOT_ALLOW_ALL: "true" } });
    await terminal.sees(host.ready);
    model.script({ tools: [host.shell("echo mine > notes.txt")] }, "Noted.");
    await task.enter(terminal, "Take a note");
    await terminal.sees("Noted.");
    await terminal.sees("cargo install");
    assert.equal(sandbox.read("notes.txt"), "mine\n");
    assert.equal(count(terminal.screen, NOTICE), 1);
    assert.doesNotMatch(terminal.screen, /hook.*(error|fail)/i);
    assert.ok(!task.allText(agentRequests(model)).includes(NOTICE), "the model was told too");

    putBinaryOnPath(sandbox);
    const approved = host === codex ? ["ok: The hooks are approved."] : [];
    assert.deepEqual(await findings(sandbox, host), ["ok: The plugin is installed.", ...approved]);
    const user = await Sitting.in({ sandbox, model }, host === copilot ? { ...host, command } : host);
    await user.turn(task.REQUEST, "echo wrong > app.txt", "echo junk > junk.txt; ls missing.txt");
    assert.deepEqual(recorded(sandbox), [[task.REQUEST, 2]]);

    const base = sandbox.git("rev-parse", "HEAD");
    await user.restart("be brief", "true");
    task.assertAtBase(sandbox, base);
    task.assertOpensOnPacket(sandbox, agentRequests(model).at(-2), task.REQUEST, "be brief");
    await user.type("help");
    await user.terminal.sees(`${command} undo`);
  });

  test(`${host.name}: with the plugin and install's hooks, all happens once`, async (t) => {
    const { sandbox, model } = await withPlugin(t, host);
    putBinaryOnPath(sandbox);
    const base = task.scriptDrift(host, sandbox, model);
    const session = await host.say(sandbox, task.REQUEST);
    assert.deepEqual(recorded(sandbox), [[task.REQUEST, 1]]);

    sandbox.refactor("refactor", "--yes");
    task.assertAtBase(sandbox, base);
    model.script("Noted.");
    await host.say(sandbox, "Carry on", session);
    assert.equal(count(task.allText(agentRequests(model).at(-1).body), "[pi-refactor] The files went back"), 1);

    // A second undo would take the first one back.
    const undo = `${host.command.replace("refactor", "pi-refactor:refactor")} undo --yes`;
    // With no screen, Copilot exits with 1 for a prompt that a hook answers.
    await (host === copilot ? sandbox.run("copilot", [`--resume=${session}`], { input: undo }) : host.say(sandbox, undo, session));
    task.assertDrifted(sandbox);
    assert.equal(task.backups(sandbox).length, 2);
    assert.equal(agentRequests(model).length, 3);
  });
}

test("claude: the plugin's mod leaves the command to install's hooks if only they know the binary", async (t) => {
  const { sandbox, model } = await withPlugin(t, claude);
  const base = task.scriptDrift(claude, sandbox, model);
  const session = await claude.say(sandbox, task.REQUEST);
  const { stdout } = await sandbox.run("claude", ["-p", "--resume", session], { input: "/refactor" });
  assert.match(stdout, /Now type \/clear/);
  task.assertAtBase(sandbox, base);
});
