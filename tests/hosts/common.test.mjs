/** What the pi extension and the OpenCode plugin have in common, against a stand-in for the binary. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { drive } from "../../client/hosts/common/driver.ts";
import { Reporter } from "../../client/hosts/common/reporter.ts";
import { Sandbox } from "./support/sandbox.mjs";

const PLACE = { cwd: "/", source: { session: "s", host: "pi" } };
const COMMAND = { ...PLACE, request: { kind: "command", text: "é\u2028😀\ud83d" } };

function standIn(t, script) {
  const sandbox = new Sandbox(t, { repository: false });
  const file = sandbox.write(path.join(sandbox.root, "binary"), `#!/bin/sh\nread -r input\n${script}\n`);
  fs.chmodSync(file, 0o755);
  const before = process.env.PI_REFACTOR_BIN;
  process.env.PI_REFACTOR_BIN = file;
  t.after(() => (before ? (process.env.PI_REFACTOR_BIN = before) : delete process.env.PI_REFACTOR_BIN));
}

test("an effect may come in pieces and hold any text, and an error in performing it is its answer", async (t) => {
  standIn(t, `printf '{"kind":"a","got":'; sleep 0.1; printf '%s}\\n' "$input"; read -r answer; echo "$answer"; read -r _`);
  const effects = [];
  const perform = (effect) => {
    effects.push(effect);
    throw new Error("no screen");
  };
  assert.equal(await drive(COMMAND, { perform }), true);
  assert.equal(effects[0].got.request.text, "é\u2028😀\ufffd");
  assert.deepEqual(effects[1], { kind: "failed", cause: "no screen" });
});

test("a cancel ends the driver before files move, and afterwards leaves the outcome to it", async (t) => {
  const cancelAt = (kind) => {
    standIn(t, `trap 'echo "{}"; read -r _; exit 0' INT; echo '{"kind":"${kind}"}'; while :; do sleep 0.05; done`);
    const abort = new AbortController();
    return drive(COMMAND, { perform: () => void setImmediate(() => abort.abort()), signal: abort.signal });
  };
  await assert.rejects(cancelAt("claim"), { code: "cancelled" });
  assert.equal(await cancelAt("moving"), true);
});

test("a binary that crashes fails a command, and costs the events one warning", async (t) => {
  standIn(t, "exit 101");
  await assert.rejects(drive(COMMAND, { perform() {} }), { code: "binary_failed" });
  const warnings = [];
  const reporter = new Reporter((text) => warnings.push(text));
  for (let sent = 0; sent < 2; sent++) assert.equal(await reporter.send(PLACE, [{ kind: "turn_end" }]), false);
  assert.equal(warnings.length, 1);
});
