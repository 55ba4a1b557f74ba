import assert from "node:assert/strict";
import { test } from "node:test";
import { bash, promptEntry, start, testEachFormat, work } from "./driver.mjs";

async function threeTurns(t, options) {
  const lab = await start(t, options);
  for (const word of ["one", "two", "three"]) await work(lab, `Write ${word}.`, `echo ${word} > app.txt`);
  return lab;
}

/** The user's messages in the next request. */
async function nextConversation({ pi, model }) {
  model.script("Ok.");
  await pi.say("Next.");
  return model.last.messages.filter(({ role }) => role === "user").map(({ text }) => text);
}

/** /refactor status answers only once the checkpoints so far are taken. */
async function turns({ pi, box }) {
  await pi.submit("/refactor status");
  return box.refactor("timeline").turns.map(({ words, files, ended }) => [words, files, ended]);
}

test("each prompt, follow-up and /continue is a turn with its own files", async (t) => {
  const lab = await start(t);
  const { pi, model } = lab;
  const held = Promise.withResolvers();
  model.script(() => held.promise, "Ok.", bash("touch b"), "Ok.", bash("touch c"), "Ok.");
  await pi.submit("First.");
  await pi.submit("Second.", { streamingBehavior: "followUp" });
  held.resolve(bash("touch a"));
  await pi.idle();
  await pi.say("/continue");
  assert.deepEqual(await turns(lab), [
    ["First.", ["a"], true],
    ["Second.", ["b"], true],
    ["/continue", ["c"], true],
  ]);
});

testEachFormat("/rewind takes back files and conversation, and undo brings both back", async (t, format) => {
  const lab = await threeTurns(t, { format });
  const { pi, box } = lab;
  const [picker] = await pi.converse("/rewind", /Write two/, /Files and conversation/, true);
  assert.deepEqual(picker.options, ["3  Write three.  1 file", "2  Write two.    1 file", "1  Write one.    1 file"]);
  assert.equal(box.read("app.txt"), "one\n");
  const said = await nextConversation(lab);
  assert.match(said.pop(), /^\[pi-refactor\] The user has taken back[^]*\+two[^]*\+three/);
  assert.deepEqual(said, ["Write one.", "Next."]);
  await pi.converse("/refactor undo", true);
  assert.equal(box.read("app.txt"), "three\n");
  assert.deepEqual(await nextConversation(lab), ["Write one.", "Write two.", "Write three.", "Next."]);
});

test("/rewind takes back files alone, or the conversation alone", async (t) => {
  const lab = await threeTurns(t);
  const { pi, box } = lab;
  assert.match(await pi.hear("/rewind 9"), /no turn 9/);
  assert.match(await pi.hear("/rewind last"), /does not take "last"/);
  await pi.converse("/rewind 1 files", false);
  await pi.say("/rewind 3 conversation");
  assert.equal(box.read("app.txt"), "three\n");
  await pi.say("/rewind 1 files --yes");
  assert.equal(box.read("app.txt"), "original\n");
  const said = await nextConversation(lab);
  assert.match(said.pop(), /^\[pi-refactor\] The files went back in a rewind/);
  assert.deepEqual(said, ["Write one.", "Write two.", "Next."]);
});

test("a rewind to the first turn leaves only its lessons", async (t) => {
  const lab = await threeTurns(t);
  await lab.pi.say("/rewind 1 both --yes");
  const [next, lessons] = await nextConversation(lab);
  assert.equal(next, "Next.");
  assert.match(lessons, /> Write one[^]*\+three/);
});

test("/refactor timeline, rewind, an edited packet and --keep-files, as in the other hosts", async (t) => {
  const lab = await threeTurns(t);
  const { pi, box, model } = lab;
  assert.match(await pi.hear("/refactor timeline"), /1 +Write one[^]*3 +Write three/);
  await pi.say("/refactor rewind 2 --yes --forget");
  assert.deepEqual(await nextConversation(lab), ["Write one.", "Next."]);

  const [, file] = /You may edit (.*)/.exec(await pi.hear("/refactor packet"));
  box.write(file, `${box.read(file)}\nMind the lexer.\n`);
  model.script("Afresh.");
  await pi.say("/refactor --keep-files --yes");
  const { messages } = await model.request(8);
  assert.match(messages[0].text, /^# Refactor packet[^]*Mind the lexer/);
  assert.deepEqual([messages.length, box.read("app.txt")], [1, "one\n"]);
  assert.equal((await pi.state()).sessionName, "Write one. (attempt 2)");
});

test("each turn shows its own last check, and --from restarts from a turn", async (t) => {
  const lab = await start(t, { files: { "app.txt": "original\n", "app.test.mjs": "" } });
  const { pi, box, model } = lab;
  await work(lab, "Write one.", "echo one > app.txt");
  await work(lab, "Check it.", "node --test");
  await work(lab, "Break it.", "echo 'throw 1' > app.test.mjs; node --test");
  const listed = pi.submit("/rewind");
  const picker = await pi.dialog();
  picker.dismiss();
  await listed;
  assert.deepEqual(picker.options, [
    "3  Break it.   1 file   failed: node --test",
    "2  Check it.   0 files  ok: node --test",
    "1  Write one.  1 file",
  ]);

  model.script("Ok.");
  await pi.say("/refactor --from 3 --yes --plain");
  assert.match((await model.request(7)).messages[0].text, /began with \[U\d\]: “Break it[^]*> Write one[^>]*still in place/);
  assert.deepEqual([box.read("app.txt"), box.read("app.test.mjs")], ["one\n", ""]);
});

test("/tree offers to bring the files along, backwards and forwards", async (t) => {
  const { pi, box } = await threeTurns(t);
  const lastAnswer = (await pi.entries()).findLast(({ message }) => message?.role === "assistant");
  await pi.converse(`/goto ${(await promptEntry(pi, "Write three.")).id}`, false);
  assert.equal(box.read("app.txt"), "three\n");
  const [back] = await pi.converse(`/goto ${(await promptEntry(pi, "Write two.")).id}`, true);
  assert.match(back.text, /before turn 2/);
  assert.equal(box.read("app.txt"), "one\n");
  const [forth] = await pi.converse(`/goto ${lastAnswer.id}`, true);
  assert.match(forth.text, /after turn 3/);
  assert.equal(box.read("app.txt"), "three\n");
});

for (const args of [[], ["--no-session"]]) {
  test(`/fork offers to bring the files along, and keeps the task's base ${args}`, async (t) => {
    const lab = await threeTurns(t, { args });
    const { pi, box, model } = lab;
    const forked = pi.send("fork", { entryId: (await promptEntry(pi, "Write three.")).id });
    (await pi.dialog()).choose(true);
    await forked;
    assert.equal(box.read("app.txt"), "two\n");
    const said = await nextConversation(lab);
    assert.match(said.pop(), /^\[pi-refactor\] The user has taken back[^]*> Write three/);
    assert.deepEqual(said, ["Write one.", "Write two.", "Next."]);
    model.script("Ok.");
    await pi.say("/refactor --yes --plain");
    assert.equal(box.read("app.txt"), "original\n");
  });
}


async function editedBetweenTurns(t) {
  const lab = await start(t);
  await work(lab, "Write one.", "echo one > app.txt");
  await turns(lab);
  lab.box.write("mine.txt", "by hand\n");
  await work(lab, "Write two.", "echo two > app.txt");
  return lab;
}

test("/refactor spares what the user changed between turns, and says so", async (t) => {
  const { pi, box, model } = await editedBetweenTurns(t);
  model.script("Ok.");
  const [plan] = await pi.converse("/refactor --plain", /^Restart$/);
  assert.match(plan.text, /Spared changes.*\n +mine\.txt/);
  assert.deepEqual([box.read("app.txt"), box.read("mine.txt")], ["original\n", "by hand\n"]);
});

test("/rewind asks about what the user changed between turns, and plans again on the answer", async (t) => {
  const { pi, box } = await editedBetweenTurns(t);
  const [question, plan] = await pi.converse("/rewind 1 files", /^(?!.*\(default\)|Cancel)/, true);
  assert.match(question.text, /mine\.txt/);
  assert.doesNotMatch(plan.text, /remove +mine\.txt|warning/);
  assert.deepEqual([box.read("app.txt"), box.read("mine.txt")], ["original\n", "by hand\n"]);
});

test("a turn that an extension starts is not the user's", async (t) => {
  const lab = await start(t);
  await work(lab, "Write one.", "echo one > app.txt");
  lab.model.script("Noted.");
  await lab.pi.submit("/nudge");
  await lab.model.request(3);
  await lab.pi.idle();
  assert.deepEqual((await turns(lab)).map(([words]) => words), ["Write one.", "(not typed by you)"]);
});
