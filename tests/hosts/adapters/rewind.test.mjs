/** Looking back and going back, on each host's own screen at 80 columns. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { agentRequests, claude, codex, opencode, setUp } from "./hosts.mjs";
import { Sitting } from "./sitting.mjs";
import { allText, endedTurns, enter } from "./task.mjs";

const WORDS = ["one", "two", "three", "four"];

async function resumeAsTold(terminal, pattern) {
  await terminal.sees(pattern);
  await enter(terminal, `/resume ${pattern.exec(terminal.screen)[1]}`);
}

const PROGRAMS = [
  {
    host: claude,
    async landInCut(terminal) {
      await terminal.sees(/back to before turn 2 too[^]*❯\sWrite two/);
      terminal.press("C-u");
    },
    async ownRewind(terminal) {
      await enter(terminal, "/rewind");
      await terminal.sees("(current)");
      terminal.press("Up", "Enter");
      await terminal.sees("Restore conversation");
      terminal.press("Enter");
    },
  },
  {
    host: opencode,
    async landInCut(terminal) {
      await terminal.sees(/back to before turn 2 too[^]*Write two/);
      terminal.press("C-u");
    },
    ownRewind: (terminal) => terminal.press("C-x", "u"),
  },
  {
    host: codex,
    async landInCut(terminal) {
      await resumeAsTold(terminal, /Write two[^]*back too, type:\s+\/resume ([\w-]{36})/);
      await terminal.sees(/^(?![^]*Wrote two)[^]*Wrote one[^]*Ask Codex/);
    },
    landInOld: (terminal) => resumeAsTold(terminal, /that conversation:\s+\/resume\s+([\w-]{36})/),
    async ownRewind(terminal, model) {
      await terminal.sees(/Write four[^]*Worked for/);
      terminal.press("Escape");
      await terminal.sees("esc again");
      terminal.press("Escape");
      await terminal.sees("Browsing");
      terminal.press("Enter");
      await terminal.sees(/^(?![^]*Wrote four)[^]*Write four/);
      // Its hooks hear of it only at the next prompt.
      model.script("Again.");
      terminal.press("Enter");
    },
  },
];

for (const { host, landInCut, landInOld, ownRewind } of PROGRAMS) {
  const name = host.command;
  test(`${host.name}: timeline, rewind with the conversation, undo, and its own rewind`, { skip: !hasTmux }, async (t) => {
    const { sandbox, model } = await setUp(t, [host]);
    await host.approveHooks?.(sandbox);
    const terminal = new Terminal(sandbox, [host.name], { rows: 200, columns: 80 });
    await terminal.sees(host.ready);
    const write = async (word) => {
      model.script({ tools: [host.shell(`echo ${word} > app.txt; git commit -qam ${word}`)] }, `Wrote ${word}.`);
      await enter(terminal, `Write ${word}.`);
      await terminal.sees(`Wrote ${word}.`);
      await endedTurns(sandbox, WORDS.indexOf(word) + 1);
    };
    for (const word of WORDS.slice(0, 3)) await write(word);

    await enter(terminal, `${name} timeline`);
    await terminal.sees(/1 +Write one[^]*2 +Write two[^]*rewind N/);
    for (const [command, shown] of [["help", "--keep-files"], ["status", "Checkpoints"], ["packet", "You may edit"]]) {
      await enter(terminal, `${name} ${command}`);
      await terminal.sees(shown);
    }
    await enter(terminal, `${name} rewind 2 --forget`);
    await landInCut(terminal);
    assert.equal(sandbox.read("app.txt"), "one\n");
    assert.equal(agentRequests(model).length, 6);

    model.script("Carried on.");
    await enter(terminal, "Carry on.");
    await terminal.sees("Carried on.");
    const sent = allText(agentRequests(model).at(-1).body);
    assert.match(sent, /Write one[^]*Wrote one[^]*Carry on/);
    assert.doesNotMatch(sent, /Write two|Wrote t|\[pi-refactor\]|Checkpoints +3/);
    await endedTurns(sandbox, 4);
    const { packet } = sandbox.refactor("refactor", "--dry-run");
    assert.deepEqual(packet.match(/^> .*\S/gm), ["> Write one.", "> Carry on."]);

    await enter(terminal, `${name} list`);
    await terminal.sees("goes to the newest");
    await enter(terminal, `${name} undo`);
    await landInOld?.(terminal);
    await terminal.sees(/^(?![^]*Carried on)[^]*Wrote three/);
    assert.equal(sandbox.read("app.txt"), "three\n");
    await write("four");
    assert.doesNotMatch(allText(agentRequests(model).at(-1).body), /Carry on|\[pi-refactor\]/);

    await ownRewind(terminal, model);
    await terminal.sees(/refactor\s[^]{0,90}rewind\s[^]{0,90}4\s[^]{0,90}makes/);
  });
}

for (const host of [claude, opencode, codex]) {
  test(`${host.name}: a rewind to the first turn leaves an empty conversation`, { skip: !hasTmux }, async (t) => {
    const user = await Sitting.begin(t, host);
    const { sandbox, model, terminal } = user;
    await user.turn("Write one.", "echo one > app.txt");
    await user.type("rewind 1");
    if (host === codex) {
      await resumeAsTold(terminal, /back too, type:\s+\/resume ([\w-]{36})/);
      await terminal.sees(/^(?![^]*Answer 1)[^]*Ask Codex/);
    } else {
      await terminal.sees(/back to before turn 1 too[^]*Write one/);
      terminal.press("C-u");
    }
    assert.equal(sandbox.read("app.txt"), "original\n");

    await user.turn("Write two.", "echo two > app.txt");
    const sent = allText(agentRequests(model).at(-1).body);
    assert.doesNotMatch(sent, /Answer 1|files went back/);
    assert.match(sent, /> Write one\.[^]*\| \+one/);
    const { packet } = sandbox.refactor("refactor", "--dry-run");
    assert.deepEqual(packet.match(/^> .*\S/gm), ["> Write two."]);
  });
}
