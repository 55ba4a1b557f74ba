/** What the model hears of the turns that a rewind took back, in each host. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { hasTmux } from "../support/terminal.mjs";
import { agentRequests, codex, copilot, everyHost } from "./hosts.mjs";
import { Sitting } from "./sitting.mjs";
import { allText, enter } from "./task.mjs";

/** Rewinds to before the last turn, and waits until the conversation can go on. */
async function rewind(user, turn, options = "") {
  const { host, terminal } = user;
  await user.type(`rewind ${turn} --yes ${options}`);
  if (host === copilot) return terminal.sees(options ? "stays as it is" : "could not be cut");
  if (host === codex) {
    const told = /prompt was: Write (?:two|three)[^]*type:\s+\/resume ([\w-]{36})(?![^]*Answer)/;
    await terminal.sees(told);
    await enter(terminal, `/resume ${told.exec(terminal.screen)[1]}`);
    return terminal.sees(/^(?![^]*Answer [23])[^]*Answer 1[^]*Ask Codex/);
  }
  await terminal.sees(new RegExp(`back\\sto\\sbefore\\sturn\\s${turn}[^]*Write t`));
  terminal.press("C-u");
}

for (const host of everyHost) {
  test(`${host.name}: a rewind carries lessons, also one that keeps the files`, { skip: !hasTmux }, async (t) => {
    const user = await Sitting.begin(t, host);
    const { sandbox, model } = user;
    const sent = () => allText(agentRequests(model).at(-1).body);
    await user.turn("Write one.", "echo one > app.txt");
    await user.turn("Write two.", "echo two > app.txt");
    await rewind(user, 2);
    assert.equal(sandbox.read("app.txt"), "one\n");
    await user.turn("Write three.", "echo three > app.txt");
    assert.match(sent(), /\[pi-refactor\] The user has taken back[^]*> Write two\.[^]*\(taken back\)[^]*\| \+two/);
    assert.equal(sent().includes("Answer 2."), host === copilot);

    await rewind(user, 3, "--keep-files");
    assert.equal(sandbox.read("app.txt"), "three\n");
    await user.turn("Write four.", "echo four > app.txt");
    assert.match(sent(), /\| \+two[^]*> Write three\.[^]*\(still in place, and unverified\)[^]*\| \+three/);
    assert.equal(sent().includes("Answer 3."), host === copilot);

    const { packet } = sandbox.refactor("refactor", "--dry-run");
    assert.doesNotMatch(packet, /\[pi-refactor\]/);
    assert.deepEqual(packet.match(/(?<=\| \+).*/g), ["one", "two", "three", "four"]);
  });
}
