/** An upgrade of the binary leaves the adapters that an earlier `install` wrote. They must go on working. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary, projectRoot } from "../support/sandbox.mjs";
import { agentRequests, claude, codex, opencode, pi, setUp } from "./hosts.mjs";
import * as task from "./task.mjs";

/** `client/hosts` as it was released. */
const RELEASED = path.join(projectRoot, "tests/fixtures/adapters-0.2.0.tar.gz");

/** `folders` says where in the home folder `install` put each part. */
function downgrade(sandbox, folders) {
  const unpacked = fs.mkdtempSync(path.join(sandbox.root, "released-"));
  execFileSync("tar", ["-xzf", RELEASED, "-C", unpacked]);
  for (const file of fs.globSync(`${unpacked}/**/binary.ts`)) {
    sandbox.write(file, `export const installedBinary = ${JSON.stringify(binary)};\n`);
  }
  for (const [part, folder] of Object.entries(folders)) {
    fs.rmSync(path.join(sandbox.home, folder), { recursive: true });
    fs.cpSync(path.join(unpacked, part), path.join(sandbox.home, folder), { recursive: true });
  }
}

const print = (sandbox, ...args) => sandbox.run("pi", ["-p", ...args]);

for (const { host, folders, begin = (sandbox) => host.say(sandbox, task.REQUEST), type } of [
  {
    host: pi,
    folders: { pi: ".pi/agent/extensions/pi-refactor/pi", common: ".pi/agent/extensions/pi-refactor/common" },
    begin: (sandbox) => print(sandbox, task.REQUEST),
    type: (sandbox, _session, text) => print(sandbox, "-c", `/refactor ${text}`),
  },
  {
    host: opencode,
    folders: { opencode: ".config/opencode/pi-refactor/opencode", common: ".config/opencode/pi-refactor/common" },
    type: (sandbox, session, input) => sandbox.run("opencode", ["run", "-s", session, "--command=refactor"], { input }),
  },
  {
    host: claude,
    folders: { "claude/plugin": ".claude/skills/pi-refactor" },
    type: (sandbox, session, text, wanted) => claude.sayAndWait(sandbox, `/refactor ${text}`, session, wanted),
  },
]) {
  test(`${host.name}: the released adapter restarts and undoes through this binary`, async (t) => {
    const { sandbox, model } = await setUp(t, [host]);
    downgrade(sandbox, folders);
    const base = task.scriptDrift(host, sandbox, model);
    const old = await begin(sandbox);
    task.assertDrifted(sandbox);

    model.script("Afresh.");
    await type(sandbox, old, host === pi ? "--yes --plain be brief" : "be brief", "Afresh.");
    task.assertAtBase(sandbox, base);
    task.assertOpensOnPacket(sandbox, agentRequests(model).at(-1), task.REQUEST, "be brief");
    const fresh = sandbox.refactor("status").session.id;
    task.assertInherits(sandbox, fresh, task.REQUEST);

    await type(sandbox, fresh, "undo --yes", "takes this back");
    task.assertDrifted(sandbox);
  });
}

test("codex: the hooks are the released ones, so their approval holds", async (t) => {
  const { sandbox } = await setUp(t, [codex]);
  const group = (more) => [{ hooks: [{ type: "command", command: `${binary} hook codex`, ...more }] }];
  assert.deepEqual(JSON.parse(sandbox.read(path.join(sandbox.home, ".codex/hooks.json"))).hooks, {
    SessionStart: group({ additionalContextLimit: 0 }),
    UserPromptSubmit: group({ timeout: 600 }),
    Stop: group(),
    Interrupt: group({ timeout: 3 }),
  });
});
