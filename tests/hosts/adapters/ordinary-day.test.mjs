/** One sitting in each host's own screen, with all that a user does beside prompting. */
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { hasTmux, Terminal } from "../support/terminal.mjs";
import { until } from "../support/until.mjs";
import { agentRequests, claude, codex, opencode, pi, setUp } from "./hosts.mjs";
import { allText, endedTurns, enter } from "./task.mjs";

async function clear(terminal) {
  await terminal.sees("Now type /clear");
  await enter(terminal, "/clear");
  await terminal.sees(/^(?![^]*Now type)[^]*Ask Codex/);
  await enter(terminal, "go ahead");
}

function pullFromTeammate(sandbox) {
  const theirs = path.join(sandbox.root, "theirs");
  sandbox.git("clone", "--quiet", sandbox.repo, theirs);
  sandbox.write(path.join(theirs, "teammate.txt"), "theirs\n");
  sandbox.git("-C", theirs, "add", ".");
  sandbox.git("-C", theirs, "commit", "--message=Theirs");
  sandbox.git("remote", "add", "origin", theirs);
  sandbox.git("pull", "origin", "feature");
}

for (const { host, ready, name = "/refactor", flags = "", land } of [
  { host: pi, ready: "[Extensions]", flags: " --yes --plain" },
  { host: claude, ready: "accept edits" },
  { host: opencode, ready: "ctrl+p" },
  { host: codex, ready: "Ask Codex", name: "$refactor", land: clear },
]) {
  test(`${host.name}: a restart spares a spec, a finished task and a pull`, { skip: !hasTmux }, async (t) => {
    const { sandbox, model } = await setUp(t, [host]);
    await host.approveHooks?.(sandbox);
    const terminal = new Terminal(sandbox, [host.name], { rows: 200, columns: 80 });
    let [answers, turns] = [0, 0];
    const answer = async (command, begin) => {
      const text = `Answer ${++answers}.`;
      model.script({ tools: [host.shell(command)] }, text);
      await begin();
      await terminal.sees(text);
      await endedTurns(sandbox, ++turns);
    };
    const turn = (prompt, command) => answer(command, () => enter(terminal, prompt));
    const restart = (command, options = "") => {
      turns = 0;
      return answer(command, async () => {
        await enter(terminal, name + options + flags);
        await land?.(terminal);
      });
    };

    await terminal.sees(ready);
    if (host === pi || host === claude) await until("the session's start", () => sandbox.refactor("status").session);
    sandbox.write("SPEC.md", "Greet.\n");
    sandbox.git("switch", "--create", "feature");
    await turn("Implement SPEC.md", "echo wrong > app.txt; touch junk.txt");
    await restart("cat SPEC.md > app.txt");
    assert.equal(sandbox.git("status", "--short", "--branch"), "## feature\n M app.txt\n?? SPEC.md");

    sandbox.git("add", ".");
    sandbox.git("commit", "--message=Greet");
    await turn("Fix the parser", "echo wrong > parser.txt");
    pullFromTeammate(sandbox);
    await turn("Try again", "echo worse > parser.txt");
    await restart("echo agent > app.txt");
    assert.equal(sandbox.git("status", "--short", "--branch"), "## feature\n M app.txt");
    assert.equal(sandbox.git("log", "--format=%s"), "Theirs\nGreet\nBegin");

    if (host !== pi) {
      sandbox.write("app.txt", "agent and mine\n");
      await enter(terminal, name);
      await terminal.sees(/app\.txt[^]*refactor --yes[^]*refactor --keep-between-turns[^]*Nothing was changed/);
      await restart("touch later.txt", " --keep-between-turns");
      assert.equal(sandbox.read("app.txt"), "agent and mine\n");
    }

    sandbox.refactor("rewind", "1", "--yes");
    await turn("Carry on", "true");
    assert.match(allText(agentRequests(model).at(-1).body), /\[pi-refactor\] The files went back in a rewind/);
    assert.doesNotMatch(sandbox.refactor("packet").markdown, /files went back/);
  });
}
