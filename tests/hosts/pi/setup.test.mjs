/** Installing the extension, and living with what is missing or in the way. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary, projectRoot } from "../support/sandbox.mjs";
import { bash, lines, piBinary, promptEntry, setUp, start, work } from "./driver.mjs";

async function succeed(box, command, args, options) {
  const { status, stdout, stderr } = await box.run(command, args, options);
  assert.equal(status, 0, stderr);
  return stdout;
}

async function assertRestarts({ bareRpc, model, box }) {
  const pi = await bareRpc();
  await work({ pi, model }, "Go.", "echo changed > app.txt");
  model.script("Ok.");
  await pi.say("/refactor --yes --plain");
  assert.match((await model.request(3)).messages[0].text, /^# Refactor packet/);
  assert.equal(box.read("app.txt"), "original\n");
}

test("`pi-refactor install pi` gives an extension that finds the binary by itself", async (t) => {
  const lab = await setUp(t);
  delete lab.box.env.PI_REFACTOR_BIN;
  await succeed(lab.box, binary, ["install", "pi"]);
  await assertRestarts(lab);
});

test("pi installs the repository by its git URL", async (t) => {
  const lab = await setUp(t);
  const { box } = lab;
  const [url, origin] = ["https://example.invalid/owner/pi-refactor", path.join(box.root, "origin")];
  for (const name of ["package.json", "package-lock.json", ".npmrc", "client/hosts"]) {
    fs.cpSync(path.join(projectRoot, name), path.join(origin, name), { recursive: true });
  }
  for (const args of [["init"], ["add", "."], ["commit", "--message=Publish"]]) box.git("-C", origin, ...args);
  box.git("config", "--global", `url.${origin}.insteadOf`, url);
  await succeed(box, piBinary, ["install", url], { env: { npm_config_offline: "true" } });
  await assertRestarts(lab);
});

test("pi installs the checkout by its path", async (t) => {
  const lab = await setUp(t);
  await succeed(lab.box, piBinary, ["install", projectRoot]);
  await assertRestarts(lab);
});

test("pi installs what `npm pack` gives, and nothing with it", async (t) => {
  const lab = await setUp(t);
  const { box, agentFile } = lab;
  box.env.npm_config_offline = "true";
  const name = await succeed(box, "npm", ["pack", "--silent", projectRoot], { cwd: box.root });
  await succeed(box, piBinary, ["install", `npm:pi-refactor@file:${path.join(box.root, name.trim())}`]);
  assert.deepEqual(
    fs.readdirSync(agentFile("npm/node_modules")).filter((entry) => entry[0] !== "."),
    ["pi-refactor"],
  );
  await assertRestarts(lab);
});

test("without the binary it says once how to get it, and pi works on", async (t) => {
  const lab = await start(t, { daemon: false });
  const { pi, box } = lab;
  await work(lab, "One.", "touch a");
  await work(lab, "Two.", "touch b");
  await pi.say(`/goto ${(await promptEntry(pi, "Two.")).id}`);
  assert.equal(box.read("b"), "");
  assert.equal(pi.notices.length, 1);
  assert.match(pi.notices[0], /takes no checkpoints.*not found[^]*cargo install/);
  assert.match(await pi.hear("/refactor"), /not found[^]*cargo install/);
});

test("a daemon that hangs holds up neither the start nor an answer, and abort ends the wait", async (t) => {
  const { box, rpc, model } = await setUp(t);
  box.env.PI_REFACTOR_BIN = box.write(
    path.join(box.root, "stuck"),
    '#!/bin/sh\nwhile [ -e "$0" ]; do sleep 0.1; done\n',
  );
  fs.chmodSync(box.env.PI_REFACTOR_BIN, 0o755);
  const pi = await rpc();
  model.script("Hello.", bash("touch a"));
  await pi.say("Hi.");
  await pi.submit("Go.");
  await pi.streamed("touch a");
  await pi.send("abort");
  assert.deepEqual([pi.notices, box.read("a")], [[], undefined]);
});

test("a folder with no git is recorded quietly, and its session goes on after `git init`", async (t) => {
  const lab = await start(t, { repository: false });
  const { pi, box, model } = lab;
  await work(lab, "One.", "touch a");
  assert.deepEqual(pi.notices, []);
  await pi.send("bash", { command: "git init -q && git add . && git commit -qm Begin" });
  await work(lab, "Two.", "touch b");
  model.script("Ok.");
  await pi.say("/refactor --yes --plain");
  assert.deepEqual([box.read("a"), box.read("b")], ["", undefined]);
});

test("an old package that takes a command's name is named, and the command never reaches the model", async (t) => {
  const { box, rpc, model } = await setUp(t, { daemon: false });
  const old = path.join(box.root, "pi-retry");
  box.write(path.join(old, "package.json"), { name: "@inobit/pi-retry", pi: { extensions: ["index.js"] } });
  box.write(path.join(old, "index.js"), 'export default (pi) => pi.registerCommand("retry", { handler() {} });');
  await succeed(box, piBinary, ["install", old]);
  const pi = await rpc();
  const [, renamed, source] = /renamed pi-refactor's to (\S+)\..*`pi remove (\S+)`/.exec(
    await pi.notice(/also has \/retry/),
  );
  assert.match(source, /pi-retry$/);
  assert.match(await pi.hear("/retry"), /pi remove/);
  model.script({ text: "Half", end: "error" }, " done.");
  await pi.say("Go.");
  await pi.say(renamed);
  assert.deepEqual(model.requests.map(lines), [["user: Go."], ["user: Go.", "assistant: Half"]]);
});

test("a bad shortcut file gives a warning that names it, its fault and the default", async (t) => {
  const { pi, box, agentFile } = await start(t, { daemon: false });
  const warningFor = async (content) => {
    box.write(agentFile("extensions/pi-retry/config.json"), content);
    return (await pi.hear("/reload-now")).split("\n").find((line) => line.includes("config.json"));
  };
  assert.match(await warningFor("{oops"), /JSON.*Using alt\+r/);
  assert.match(await warningFor("[]"), /not a JSON object/);
  assert.match(await warningFor({ shortcut: "alt+rr" }), /"alt\+rr" is not a shortcut/);
  assert.match(await warningFor({ shortcut: "r" }), /"r" is not a shortcut/);
  assert.match(await warningFor({ shortcut: 5 }), /5 is not a shortcut/);
  assert.match(await warningFor({ shortcuts: "f5" }), /unknown setting "shortcuts"/);
  assert.equal(await warningFor('\ufeff{\r\n"shortcut": "Ctrl+PageUp"\r\n}\r\n'), undefined);
});
