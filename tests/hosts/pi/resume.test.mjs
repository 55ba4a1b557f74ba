import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bash, FORMATS, helperExtension, lines, promptEntry, setUp, start } from "./driver.mjs";

const broken = (text, rest) => ({ text, end: "error", ...rest });
const overloaded = (text) => broken(text, { error: "Overloaded" });

/** The user's lines in a request for a summary. */
const speakers = ({ messages }) => messages[0].text.match(/^\[User\]:.*$/gm) ?? [];

function refusePrefill(model) {
  const refusal = { status: 400, error: "This model does not support assistant message prefill." };
  model.intercept = ({ messages }) => (messages.at(-1).role === "assistant" ? refusal : undefined);
}

for (const format of FORMATS) {
  describe(`/retry and /continue over ${format}`, () => {
    const startWithoutDaemon = (t, options) => start(t, { format, daemon: false, ...options });

    test("the partial answer ends the request, and stays in later ones even after an uninstall", async (t) => {
      const { pi, model, bareRpc } = await startWithoutDaemon(t);
      await pi.send("set_model", { provider: `${format}_mock`, modelId: "thinker" });
      const cutOff = { thinking: "private musing", tools: [{ name: "bash", input: '{"command":"rm -rf build/tm' }] };
      model.script(broken("One, two, ", cutOff), broken("three,"), " four.", "Sure.", "Bye.");
      await pi.say("Count.");
      await pi.say("/retry");
      assert.equal(model.last.format, format);
      assert.deepEqual(lines(model.last), ["user: Count.", "assistant: One, two,"]);
      await pi.say("/retry");
      assert.deepEqual(lines(model.last), ["user: Count.", "assistant: One, two, three,"]);
      await pi.say("Thanks.");
      const whole = ["user: Count.", "assistant: One, two, three, four.", "user: Thanks."];
      assert.deepEqual(lines(model.last), whole);

      const { sessionFile } = await pi.state();
      await pi.quit();
      const uninstalled = await bareRpc("--session", sessionFile);
      const { messages } = await uninstalled.send("get_messages");
      assert.deepEqual(
        messages.filter(({ role }) => role === "custom"),
        [],
      );
      await uninstalled.say("Done.");
      assert.deepEqual(lines(model.last), [...whole, "assistant: Sure.", "user: Done."]);
      assert.doesNotMatch(JSON.stringify(model.requests), /private musing|rm -rf|No result provided/);
    });

    test("/retry says why it does not apply, and resumes after an abort", async (t) => {
      const { pi, model } = await startWithoutDaemon(t);
      assert.match(await pi.hear("/retry"), /Nothing to retry yet/);
      model.script({ text: "Half", end: "hang" }, " done.");
      await pi.submit("Go.");
      await pi.streamed("Half");
      assert.match(await pi.hear("/retry"), /busy/);
      await pi.send("abort");
      await pi.say("/retry");
      assert.deepEqual(lines(model.last), ["user: Go.", "assistant: Half"]);
      assert.match(await pi.hear("/retry"), /ended normally/);
      assert.equal(model.requests.length, 2);
    });

    test("with no partial text, /retry repeats the request, and a tool call may carry on an answer", async (t) => {
      const { pi, model } = await startWithoutDaemon(t);
      model.script({ status: 401, error: "No." }, broken("Let me look"), bash("echo seen"), broken(""), "Done.");
      await pi.say("Go.");
      await pi.say("/retry");
      assert.deepEqual(model.last.body.messages, model.requests[0].body.messages);
      await pi.say("/retry");
      await pi.say("/retry");
      assert.deepEqual(lines(model.last), ["user: Go.", "assistant: Let me look", "tool: seen\n"]);
      assert.equal(model.requests.length, 5);
    });

    test("the partial survives pi's own auto-retry, before and after /retry", async (t) => {
      const { pi, model } = await startWithoutDaemon(t, { settings: { retry: { maxRetries: 1, baseDelayMs: 1 } } });
      model.script(overloaded("Alpha"), overloaded(""), overloaded(" beta"), " gamma.", "Ok.");
      await pi.say("Go.");
      await pi.say("/retry");
      await pi.say("More.");
      assert.deepEqual(model.requests.slice(2).map(lines), [
        ["user: Go.", "assistant: Alpha"],
        ["user: Go.", "assistant: Alpha beta"],
        ["user: Go.", "assistant: Alpha beta gamma.", "user: More."],
      ]);
    });

    test("a refused /retry regenerates, and the refusal is remembered for that model alone", async (t) => {
      const { pi, model, rpc } = await startWithoutDaemon(t);
      refusePrefill(model);
      model.script(broken("Half"), "Whole.", broken("Part"), "Again.", broken("Bit"), "Other.");
      await pi.say("Go.");
      await pi.say("/retry");
      assert.deepEqual(model.requests.slice(1).map(lines), [["user: Go.", "assistant: Half"], ["user: Go."]]);
      assert.equal((await pi.send("get_last_assistant_text")).text, "Whole.");
      await pi.notice(/Regenerating/);
      await pi.quit();

      const later = await rpc();
      await later.say("Two.");
      await later.say("/retry");
      assert.deepEqual(model.requests.slice(3).map(lines), [["user: Two."], ["user: Two."]]);
      await later.send("set_model", { provider: `${format}_mock`, modelId: "thinker" });
      await later.say("Three.");
      await later.say("/retry");
      assert.equal(lines(model.requests.at(-2)).at(-1), "assistant: Bit");
    });

    test("a refused /continue adds a line to that request alone, and says so", async (t) => {
      const { pi, model, box } = await startWithoutDaemon(t);
      refusePrefill(model);
      model.script("First.", "Second.", "Third.", "Ok.");
      await pi.say("Go.");
      await pi.say("/continue");
      assert.deepEqual(lines(model.last), ["user: Go.", "assistant: First.", "user: Continue."]);
      await pi.notice(/"Continue\." was added to this request alone/);
      await pi.say("/continue");
      await pi.say("Next.");
      assert.deepEqual(lines(model.last), ["user: Go.", "assistant: First.\n\nSecond.\n\nThird.", "user: Next."]);
      assert.equal(model.requests.length, 5);
      assert.doesNotMatch(box.read((await pi.state()).sessionFile), /Continue\./);
    });

    test("an error that has another cause is tried once more, and not remembered", async (t) => {
      const { pi, model } = await startWithoutDaemon(t);
      const noCredit = { status: 400, error: "Your credit is too low." };
      model.script(broken("Half"), noCredit, noCredit, " done.");
      await pi.say("Go.");
      await pi.say("/retry");
      assert.equal(model.requests.length, 3);
      await pi.say("/retry");
      assert.deepEqual(lines(model.last), ["user: Go.", "assistant: Half"]);
    });

    test("/continue goes on from a cut answer, queues once while busy, and has a status and help", async (t) => {
      const { pi, model } = await startWithoutDaemon(t);
      assert.match(await pi.hear("/continue"), /Nothing to continue yet/);
      const held = Promise.withResolvers();
      model.script(() => held.promise, "ence ends.");
      await pi.submit("Go.");
      assert.match(await pi.hear("/continue"), /Queued/);
      assert.match(await pi.hear("/continue"), /already queued/);
      assert.match(await pi.hear("/continue status"), /busy, with a \/continue queued/);
      held.resolve({ text: "The sent", thinking: "private musing", end: "length" });
      await pi.idle();
      assert.deepEqual(model.requests.map(lines), [["user: Go."], ["user: Go.", "assistant: The sent"]]);
      assert.doesNotMatch(JSON.stringify(model.last.body), /private musing/);
      assert.match(await pi.hear("/continue status"), /idle\.\nIts last words: ence ends\./);
      assert.match(await pi.hear("/continue help"), /\/continue status/);
      assert.match(await pi.hear("/continue please"), /does not take "please"/);
      assert.equal(model.requests.length, 2);
    });

    test("no marker, ours or an old package's, reaches a request or a summary", async (t) => {
      const { pi, model } = await startWithoutDaemon(t);
      model.script("One.", broken("Tw"), "o.", "Three.", "Four.", ...Array(3).fill("Summary."));
      await pi.say("A");
      await pi.say('/old-marker {"customType":"pi-retry","content":"."}');
      await pi.say('/old-marker {"customType":"pi-invisible-continue:resume","content":"."}');
      await pi.say("B");
      assert.deepEqual(lines(model.last), ["user: A", "assistant: One.", "user: B"]);
      await pi.say("/retry");
      await pi.say("C");
      await pi.say("/continue");

      const third = (await pi.entries()).findLast(({ message }) => message?.role === "user");
      await pi.say(`/goto ${third.id} summarize`);
      assert.deepEqual(speakers(model.last), ["[User]: C"]);
      await pi.send("compact");
      assert.deepEqual(model.requests.slice(6).flatMap(speakers), ["[User]: A", "[User]: B"]);
    });

    test("an old session's markers reach no summary, even before its first new turn", async (t) => {
      const { bareRpc, rpc, model } = await setUp(t, { format, daemon: false });
      model.intercept = () => "Ok.";
      const old = await bareRpc("-e", helperExtension);
      for (const prompt of ["A", "B", "C"]) {
        await old.say(prompt);
        await old.say('/old-marker {"customType":"pi-retry","content":"."}');
      }
      await old.quit();
      const pi = await rpc("-c");
      await pi.say(`/goto ${(await promptEntry(pi, "C")).id} summarize`);
      assert.deepEqual(speakers(model.last), ["[User]: C"]);
      await pi.send("compact");
      assert.deepEqual(model.requests.slice(4).flatMap(speakers), ["[User]: A", "[User]: B"]);
    });
  });
}

test("print mode waits for /retry and /continue, and fails when there is nothing to do", async (t) => {
  const { model, print } = await setUp(t, { daemon: false });
  model.script(broken("Half"), " done.", "More.");
  assert.equal((await print("Go.")).status, 1);
  assert.equal((await print("-c", "/retry")).stdout, "Half done.\n");
  assert.equal((await print("-c", "/continue")).stdout, "More.\n");
  const { status, stderr } = await print("-c", "/retry");
  assert.equal(status, 1);
  assert.match(stderr, /ended normally/);
});
