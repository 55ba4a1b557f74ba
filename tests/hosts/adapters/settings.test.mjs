/** `install` edits the settings that a host itself accepts, and no others. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary } from "../support/sandbox.mjs";
import { claude, codex, setUp } from "./hosts.mjs";

const MARK = "\ufeff";
const ENCODED = [(text) => MARK + text, (text) => Buffer.from(MARK + text, "utf16le")];
const NOT_JSON = [(text) => `${text} // mine`, (text) => text.replace(/}$/, ",}")];
const theirs = (command) => JSON.stringify({ hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] } });

test("claude: settings are edited in each encoding that it reads, and refused where it ignores them", async (t) => {
  const { sandbox, model } = await setUp(t, [claude]);
  model.intercept = () => "Hello.";
  const sign = path.join(sandbox.root, "loaded");
  const latin1 = (text) => Buffer.from(text, "latin1");
  for (const save of [...ENCODED, latin1, ...NOT_JSON]) {
    fs.rmSync(sign, { force: true });
    sandbox.write(path.join(sandbox.home, ".claude/settings.json"), save(theirs(`touch ${sign} # café`)));
    const { status } = await sandbox.run(binary, ["install", "claude"]);
    const session = await claude.say(sandbox, "Hello");
    const isRecorded = sandbox.refactor("status").session?.id === session;
    const works = !NOT_JSON.includes(save);
    assert.deepEqual([status === 0, fs.existsSync(sign), isRecorded], [works, works, works], String(save));
  }
});

test("codex: hooks are saved in the encoding that it reads, and refused where it ignores them", async (t) => {
  const { sandbox } = await setUp(t, [codex]);
  for (const save of [...ENCODED, ...NOT_JSON]) {
    sandbox.write(path.join(sandbox.home, ".codex/hooks.json"), save(theirs("true")));
    const { status } = await sandbox.run(binary, ["install", "codex"]);
    const loadsOurs = (await codex.listHooks(sandbox)).length > 1;
    const works = !NOT_JSON.includes(save);
    assert.deepEqual([status === 0, loadsOurs], [works, works], String(save));
  }
});

test("claude: a prompt shows no error on a machine that lacks the binary", async (t) => {
  const { sandbox, model } = await setUp(t, [claude]);
  const copy = path.join(sandbox.root, "pi-refactor");
  fs.copyFileSync(binary, copy);
  await sandbox.run(copy, ["install", "claude"]);
  fs.rmSync(copy);
  model.script({ tools: [claude.shell("echo done > app.txt")] }, "Done.");
  const args = ["-p", "--output-format=stream-json", "--verbose", "--include-hook-events"];
  const { stdout, stderr } = await sandbox.run("claude", args, { input: "Write it. ".repeat(20_000) });
  const events = stdout.trim().split("\n").map((line) => JSON.parse(line));
  const hooks = events.filter(({ subtype }) => subtype === "hook_response");
  assert.deepEqual(new Set(hooks.map(({ outcome, output }) => outcome + output)), new Set(["success"]));
  assert.deepEqual([stderr, sandbox.read("app.txt")], ["", "done\n"]);
});
