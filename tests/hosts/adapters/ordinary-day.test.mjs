/** One sitting in each host's own screen, with all that a user does beside prompting. */
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { hasTmux } from "../support/terminal.mjs";
import { agentRequests, everyHost, pi } from "./hosts.mjs";
import { Sitting } from "./sitting.mjs";
import { allText } from "./task.mjs";

const GREETING_TEST = `import assert from "node:assert";
import fs from "node:fs";
import { test } from "node:test";
test("greets_kindly", () => assert.ok(fs.readFileSync("app.txt", "utf8").includes("hello"), "no greeting"));
`;

function pullFromTeammate(sandbox) {
  const theirs = path.join(sandbox.root, "theirs");
  sandbox.git("clone", "--quiet", sandbox.repo, theirs);
  sandbox.write(path.join(theirs, "teammate.txt"), "theirs\n");
  sandbox.git("-C", theirs, "add", ".");
  sandbox.git("-C", theirs, "commit", "--message=Theirs");
  sandbox.git("remote", "add", "origin", theirs);
  sandbox.git("pull", "origin", "feature");
}

const lastSent = (model) => allText(agentRequests(model).at(-1).body);

for (const host of everyHost) {
  test(`${host.name}: a restart spares a spec, a finished task and a pull`, { skip: !hasTmux }, async (t) => {
    const user = await Sitting.begin(t, host);
    const { sandbox, model } = user;

    sandbox.write("SPEC.md", "Greet.\n");
    sandbox.git("switch", "--create", "feature");
    await user.turn("Implement SPEC.md", "echo wrong > app.txt; touch junk.txt");
    assert.doesNotMatch(lastSent(model), /Restarts? this task|refactor --yes/, "the model is offered a restart");
    await user.restart("", "cat SPEC.md > app.txt");
    assert.equal(sandbox.git("status", "--short", "--branch"), "## feature\n M app.txt\n?? SPEC.md");

    sandbox.git("add", ".");
    sandbox.git("commit", "--message=Greet");
    await user.turn("Fix the parser", "echo wrong > parser.txt");
    await user.takeABreak(() => pullFromTeammate(sandbox));
    await user.turn("Try again", "echo worse > parser.txt");
    await user.restart("", "echo agent > app.txt");
    assert.equal(sandbox.git("status", "--short", "--branch"), "## feature\n M app.txt");
    assert.equal(sandbox.git("log", "--format=%s"), "Theirs\nGreet\nBegin");
    assert.match(lastSent(model), /The work began with \[U\d+\]: “Fix the parser/);

    if (host !== pi) {
      sandbox.write("app.txt", "agent and mine\n");
      await user.type();
      await user.terminal.sees(/app\.txt[^]*refactor --yes[^]*refactor --keep-between-turns[^]*Nothing was changed/);
      await user.restart("--keep-between-turns", "touch later.txt");
      assert.equal(sandbox.read("app.txt"), "agent and mine\n");
    }

    sandbox.refactor("rewind", "1", "--yes");
    await user.turn("Carry on", "true");
    assert.match(lastSent(model), /\[pi-refactor\] The files went back in a rewind/);
    assert.doesNotMatch(sandbox.refactor("packet").markdown, /files went back/);
  });

  test(`${host.name}: diff shows a step, revert takes it out and tells the model, and done closes the task`, { skip: !hasTmux }, async (t) => {
    const user = await Sitting.begin(t, host);
    const { sandbox, model, terminal } = user;
    await user.turn("Write both", "echo wrong > app.txt", "echo right > kept.txt");
    await user.type("diff 1.1");
    await terminal.sees(/-original[^]*\+wrong/);
    await user.type("revert 1.1 --yes");
    await terminal.sees("takes this back");
    assert.equal(sandbox.git("status", "--short"), "?? kept.txt");
    await user.turn("Carry on", "echo more >> kept.txt");
    assert.match(lastSent(model), /\[pi-refactor\][^]*app\.txt/);

    await user.type("done");
    await terminal.sees("marked as done");
    await user.turn("Now the next", "echo wrong >> kept.txt");
    await user.restart("", "true");
    assert.equal(sandbox.read("kept.txt"), "right\nmore\n");
  });

  test(`${host.name}: the user hears of drift, and the model does not`, { skip: !hasTmux }, async (t) => {
    const user = await Sitting.begin(t, host, { files: { "app.txt": "original\n", "app.test.mjs": GREETING_TEST } });
    const guess = (word) => [`echo ${word} > app.txt`, "node --test"];
    await user.turn("Make the test pass", ...guess("hi"), ...guess("hey"));
    await user.turn("Try again", ...guess("howdy"), ...guess("ahoy"));
    await user.terminal.sees(/greets_kindly has kept failing[^]*refactor[^]*restart/);
    await user.turn("Go on", "true");
    assert.doesNotMatch(lastSent(user.model), /kept failing/);
  });
}
