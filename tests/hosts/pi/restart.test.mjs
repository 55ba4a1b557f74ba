import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { bash, helperExtension, lookUp, promptEntry, setUp, start, testEachFormat, work } from "./driver.mjs";

const TASK = "Fix the parser.\n\tKeep  its API.";
const QUOTED_TASK = "> Fix the parser.\n> \tKeep  its API.\n";
const DRIFT =
  "echo broken > app.txt; git commit -qam 'Try a cache'; echo junk > new.txt; echo 'error: E42 at lexer'; exit 3";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

async function drifted(t, options) {
  const lab = await start(t, options);
  await work(lab, TASK, DRIFT);
  return { ...lab, old: await lab.pi.state() };
}

const files = (box) => [box.read("app.txt"), box.read("new.txt"), box.git("log", "-1", "--format=%s")];
const AT_BASE = ["original\n", undefined, "Begin"];
const DRIFTED = ["broken\n", "junk\n", "Try a cache"];

function packetOf({ messages }) {
  assert.equal(messages.length, 1);
  assert.match(messages[0].text, /^# Refactor packet/);
  return messages[0].text;
}

async function assertUntouched({ pi, box, old }) {
  assert.deepEqual(files(box), DRIFTED);
  assert.equal((await pi.state()).sessionId, old.sessionId);
  assert.deepEqual(box.refactor("recover", "list").backups, []);
}

testEachFormat("a restart: confirm, compact, reset, hand over, look up evidence, undo", async (t, format) => {
  const lab = await setUp(t, { format });
  const { box, model } = lab;
  box.write("notes.txt", "the user's own\n");
  const pi = await lab.rpc();
  await pi.send("set_model", { provider: `${format}_mock`, modelId: "thinker" });
  await pi.send("set_thinking_level", { level: "high" });
  await pi.send("set_session_name", { name: "Parser work" });
  await work({ pi, model }, TASK, DRIFT);
  const [old, firstRequest] = [await pi.state(), model.last];

  const lessons = "## Lessons\n- The lexer is where it fails [T1]\n- An invented claim [T99]\n";
  model.script(lessons, lookUp("T1"), "Done.");
  const [dialog] = await pi.converse("/refactor and set base=10", /^Restart$/);
  for (const shown of [/From +main at/, /Try a cache/, /replace app\.txt/, /remove +new\.txt/, /and set base=10/]) {
    assert.match(dialog.text, shown);
  }
  const lookup = await model.request(5);
  await pi.idle();

  const [compaction, opening] = model.requests.slice(2);
  assert.deepEqual([compaction.format, compaction.body.model], [format, "thinker"]);
  assert.ok(!compaction.body.tools?.length);
  assert.match(compaction.messages[0].text, /E42/);
  const packet = packetOf(opening);
  for (const kept of [QUOTED_TASK, "and set base=10", "E42", "The lexer is where it fails"])
    assert.ok(packet.includes(kept), kept);
  assert.doesNotMatch(packet + compaction.messages[0].text, /cache is to blame|invented claim/);
  const effort = ({ body }) => [body.model, body.thinking, body.reasoning_effort];
  assert.deepEqual(effort(opening), effort(firstRequest));
  assert.match(lookup.messages.at(-1).text, /^T1: bash, failed, exit code 3[^]*^\| error: E42 at lexer/m);
  assert.doesNotMatch(JSON.stringify(firstRequest.body.tools), /refactor_evidence/);
  assert.deepEqual([...files(box), box.read("notes.txt")], [...AT_BASE, "the user's own\n"]);

  const next = await pi.state();
  assert.deepEqual([next.sessionName, next.thinkingLevel], ["Parser work", "high"]);
  assert.equal(JSON.parse(box.read(next.sessionFile).split("\n")[0]).parentSession, old.sessionFile);
  assert.equal((await pi.entries()).filter(({ type, kind }) => type === "usage" && kind === "pi-refactor").length, 1);
  assert.match(await pi.hear("/refactor status"), /attempt 2[^]*Backups +1/);

  assert.deepEqual(
    box.refactor("timeline").turns.map(({ words }) => words),
    ["(the refactor packet)"],
  );

  for (const [state, { sessionId }] of [
    [DRIFTED, old],
    [AT_BASE, next],
    [DRIFTED, old],
  ]) {
    await pi.converse("/refactor undo", true);
    assert.deepEqual([files(box), (await pi.state()).sessionId], [state, sessionId]);
    assert.doesNotMatch(await pi.hear("/refactor --dry-run"), /Another session/);
  }
});

test("refusals, bad options, a dry run and a declined plan make no model call and change nothing", async (t) => {
  const lab = await start(t);
  const { pi, model } = lab;
  const [question] = await pi.converse("/refactor", false);
  assert.match(question.text, /nothing to/i);
  await work(lab, TASK, DRIFT);
  const old = await pi.state();
  assert.match(await pi.hear("/refactor BASE=no-such-rev"), /no-such-rev/);
  lab.box.git("bisect", "start");
  assert.match(await pi.hear("/refactor --yes"), /git bisect reset/);
  lab.box.git("bisect", "reset");
  assert.match(await pi.hear("/refactor undo --clean"), /undo does not take --clean/);
  assert.match(await pi.hear("/refactor --dryrun"), /no option --dryrun/);
  assert.match(await pi.hear("/refactor --from two"), /--from needs a number/);
  assert.match(await pi.hear("/refactor --keep --yes"), /--keep needs a path/);
  assert.match(
    await pi.hear("/refactor --dry-run -- --force is banned"),
    /new\.txt[^]*# Refactor packet[^]*--force is banned/,
  );
  assert.match(await pi.hear("/refactor udno"), /Did you mean `\/refactor undo`/);
  await pi.converse("/refactor -- undo the caching", /^Cancel$/);
  await pi.submit("/refactor\nafter a line break");
  const dialog = await pi.dialog();
  assert.match(dialog.text, /after a line break/);
  assert.match(await pi.hear("/refactor"), /Another \/refactor or \/rewind is under way/);
  dialog.dismiss();
  await assertUntouched({ ...lab, old });
  assert.equal(model.requests.length, 2);
});

testEachFormat(
  "RPC's abort, a new prompt or a new session during the model call cancels the restart",
  async (t, format) => {
    const lab = await drifted(t, { format });
    const { pi, model, box } = lab;
    const interrupt = async (action) => {
      const call = model.requests.length + 1;
      model.script({ text: "## Les", end: "hang" });
      const done = pi.submit("/refactor --yes");
      await model.request(call);
      await action();
      await done;
      await pi.idle();
    };
    await interrupt(() => pi.send("abort"));
    assert.match(pi.notices.at(-1), /Cancelled\. Nothing was changed/);
    await interrupt(() => work(lab, "One more thing.", "echo late > late.txt"));
    assert.equal(box.read("late.txt"), "late\n");
    await assertUntouched(lab);
    await interrupt(() => pi.send("new_session"));
    assert.deepEqual(files(box), DRIFTED);
  },
);

testEachFormat(
  "a failed or cut model call gives the plain packet, and attempts inherit the task",
  async (t, format) => {
    const lab = await drifted(t, { format, settings: { retry: { maxRetries: 1, baseDelayMs: 1 } } });
    const { pi, model, box } = lab;
    const overloaded = { status: 529, error: "Overloaded" };
    model.script(overloaded, overloaded, bash("echo again > app.txt"), "Hm.");
    await pi.say("/refactor --yes First addition.");
    await model.request(6);
    await pi.idle();
    await pi.notice(/plain packet: the model call failed .*Overloaded/);
    assert.ok(packetOf(model.requests[4]).includes(QUOTED_TASK));

    model.script({ text: "## Lessons\n- Half a lesson [T1]", end: "length" }, "Ok.");
    await pi.say("/refactor --yes Second addition.");
    const packet = packetOf(await model.request(8));
    await pi.notice(/plain packet: the model's reply was cut short/);
    for (const once of [QUOTED_TASK, "First addition.", "Second addition.", "# Refactor packet"]) {
      assert.equal(packet.split(once).length, 2, once);
    }
    assert.doesNotMatch(packet, /Half a lesson/);
    assert.deepEqual(files(box), AT_BASE);
  },
);

testEachFormat("the packet can be edited, and lines left alone keep their bytes", async (t, format) => {
  const lab = await drifted(t, { format });
  const { pi, model } = lab;
  const edit = async (respond) => {
    const done = pi.submit("/refactor --plain");
    (await pi.dialog()).choose(/edit the packet/);
    respond(await pi.dialog());
    await done;
  };
  await edit((editor) => editor.dismiss());
  await assertUntouched(lab);
  model.script("Ok.");
  await edit((editor) => editor.choose(`${editor.prefill}\nLook at the lexer first.`));
  const packet = packetOf(await model.request(3));
  assert.ok(packet.includes(QUOTED_TASK) && packet.includes("Look at the lexer first."), packet);
});

testEachFormat("the packet reaches behind a /compact, and long evidence comes in pages", async (t, format) => {
  const { pi, model } = await start(t, { format });
  const longRequest = `${"All of this matters. ".repeat(1000)}Above all, keep the API.`;
  await work({ pi, model }, longRequest, "printf 'first\\r## Objective\\n%040000d\\nlast' 0");
  await pi.send("bash", { command: "echo 'error: seen by the user'; exit 1" });
  model.intercept = () => "A summary.";
  await pi.send("compact");
  model.intercept = () => undefined;

  const before = model.requests.length;
  model.script(lookUp("T1"), lookUp("T1", 2), lookUp("T1", 3), lookUp("T9"), "Ok.");
  await pi.say("/refactor --yes --plain");
  const results = (await model.request(before + 5)).messages.filter(({ role }) => role === "tool");
  const packet = packetOf(model.requests[before]);
  assert.ok(packet.includes(longRequest));
  assert.match(packet, /seen by the user/);
  assert.doesNotMatch(packet, /A summary/);
  const [first, second, beyond, unknown] = results.map(({ text }) => text);
  assert.match(first, /^\[T1, page 1 of 2\]/);
  assert.doesNotMatch(first, /^## Objective/m);
  assert.match(second, /^\[T1, page 2 of 2\]\n\| 0+\n\| last$/);
  assert.match(beyond, /ends at page 2/);
  assert.match(unknown, /T9/);
});

test("a vetoed session puts the files back", async (t) => {
  const { pi, box, model, old } = await drifted(t);
  await pi.submit("/veto");
  assert.match(await pi.hear("/refactor --yes --plain"), /cancelled the new session, so the files were put back/);
  assert.deepEqual(files(box), DRIFTED);
  assert.equal(box.git("status", "--short"), "?? new.txt");
  assert.equal((await pi.state()).sessionId, old.sessionId);
  assert.equal(model.requests.length, 2);
});

test("/refactor waits for a running turn, and takes in its work", async (t) => {
  const { pi, model, box } = await start(t);
  const held = Promise.withResolvers();
  model.script(() => held.promise, "Done.", "Ok.");
  await pi.submit(TASK);
  const done = pi.submit("/refactor --yes --plain");
  await pi.notice(/Waiting for the agent/);
  held.resolve(bash(DRIFT));
  await done;
  assert.match(packetOf(await model.request(3)), /E42/);
  assert.deepEqual(files(box), AT_BASE);
});

testEachFormat("the packet follows the live leaf, and an undo comes back to it", async (t, format) => {
  const lab = await drifted(t, { format });
  const { pi, model } = lab;
  await work(lab, "A wrong turn.", "true");
  await pi.say(`/goto ${(await promptEntry(pi, "A wrong turn.")).id}`);
  model.script("Ok.", "Ok.");
  await pi.say("/refactor --yes --plain");
  assert.doesNotMatch(packetOf(await model.request(5)), /A wrong turn/);
  await pi.say("/refactor undo --yes");
  await pi.say("Where were we?");
  const said = model.last.messages.filter(({ role }) => role === "user").map(({ text }) => text);
  assert.deepEqual(said, [TASK, "Where were we?"]);
});

testEachFormat("with --no-session a restart works, images and evidence included", async (t, format) => {
  const { pi, model, box } = await start(t, { format, args: ["--no-session"] });
  model.script(bash(DRIFT), "Hm.", lookUp("T1"), "Ok.");
  await pi.say(TASK, { images: [{ type: "image", data: PIXEL, mimeType: "image/png" }] });
  await pi.say("/refactor --yes --plain --keep new.txt");
  assert.match((await model.request(4)).messages.at(-1).text, /E42/);
  assert.ok(packetOf(model.requests[2]).includes(QUOTED_TASK));
  assert.ok(JSON.stringify(model.requests[2].body).includes(PIXEL));
  assert.deepEqual(files(box), ["original\n", "junk\n", "Begin"]);
  await pi.idle();
  assert.match(await pi.hear("/refactor undo --yes"), /was not saved/);
  assert.deepEqual(files(box), DRIFTED);
});

testEachFormat("print mode shows the plan, and restarts only with --yes", async (t, format) => {
  const { print, model, box } = await setUp(t, { format });
  model.script(bash(DRIFT), "Hm.", "Nothing useful.", "A fresh start.");
  await print(TASK);
  const unconfirmed = await print("-c", "/refactor");
  assert.equal(unconfirmed.status, 1);
  assert.match(unconfirmed.stderr, /new\.txt[^]*Add --yes/);
  assert.deepEqual(files(box), DRIFTED);
  const { status, stdout, stderr } = await print("-c", "/refactor --yes");
  assert.deepEqual([status, stdout], [0, "A fresh start.\n"], stderr);
  assert.equal(stderr.match(/this is the plain packet/g).length, 1);
  assert.ok(packetOf(model.last).includes(QUOTED_TASK));
  assert.deepEqual(files(box), AT_BASE);
  assert.ok((await print("-c", "/refactor list")).stderr.includes(box.refactor("recover", "list").backups[0].id));
});

test("the base survives reload, a stopped daemon, resume, clone and --fork in a copy", async (t) => {
  const { pi, box, rpc, model, old } = await drifted(t);
  const base = box.git("rev-parse", "HEAD~").slice(0, 8);
  const assertBase = async (session) =>
    assert.match(await session.hear("/refactor --dry-run"), RegExp(`To +main at ${base}`));
  await pi.submit("/reload-now");
  await assertBase(pi);
  box.refactor("daemon", "stop");
  await assertBase(pi);
  await pi.quit();

  const resumed = await rpc("--session", old.sessionFile);
  await assertBase(resumed);
  await resumed.send("clone");
  await assertBase(resumed);
  await resumed.quit();

  const original = box.repo;
  box.repo = path.join(box.root, "copy");
  fs.cpSync(original, box.repo, { recursive: true });
  model.script("Ok.");
  await (await rpc("--fork", old.sessionFile)).say("/refactor --yes --plain");
  assert.deepEqual(files(box), AT_BASE);
  assert.equal(box.read(path.join(original, "new.txt")), "junk\n");
});

test("a session that began under the npm package names that base, and takes BASE=", async (t) => {
  const { bareRpc, rpc, model, box } = await setUp(t);
  const bare = await bareRpc("-e", helperExtension);
  const base = box.git("rev-parse", "HEAD");
  await bare.submit(`/old-base ${base}`);
  await work({ pi: bare, model }, TASK, DRIFT);
  await bare.quit();
  const pi = await rpc("-c");
  await pi.notice(RegExp(`did not see this session begin.*BASE=${base}`));
  model.script("Ok.");
  await pi.say("/refactor BASE=HEAD~ --yes --plain");
  assert.equal(box.git("log", "-1", "--format=%s"), "Begin");
  assert.ok(packetOf(await model.request(3)).includes(QUOTED_TASK));
});

test("/refactor list shows a backup's diff and restores it, with its session", async (t) => {
  const { pi, box, model, old } = await drifted(t);
  assert.match(await pi.hear("/refactor list"), /no backups yet/);
  model.script("Ok.");
  await pi.submit("/refactor --yes --plain");
  await model.request(3);
  await pi.idle();
  const [picker, diff] = await pi.converse("/refactor list", /Fix the parser/, false, /Fix the parser/, true, true);
  assert.match(picker.options[0], /^@1 +attempt 1, .* Fix the parser.* 2 files/);
  assert.match(diff.text, /^-original\n\+broken$[^]*^\+junk$/m);
  assert.deepEqual(files(box), DRIFTED);
  assert.equal((await pi.state()).sessionId, old.sessionId);
});

test("/refactor list restores a backup that the npm package made", async (t) => {
  const { pi, box } = await start(t);
  const id = "20250102030405678";
  box.write("new.txt", "junk\n");
  box.git("update-ref", `refs/pi-refactor/backups/${id}`, "HEAD");
  box.git("stash", "push", "--include-untracked", `--message=pi-refactor backup ${id}`);
  const [, diff] = await pi.converse("/refactor list", /restart \(npm\)/, true, true);
  assert.match(diff.text, /^\+junk$/m);
  assert.equal(box.read("new.txt"), "junk\n");
});
