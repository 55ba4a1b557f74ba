/** The proxy between a small editor and a small agent, for what the real ones cannot be made to do. */
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { test } from "node:test";
import { binary, Sandbox } from "../support/sandbox.mjs";
import { until } from "../support/until.mjs";

class Editor {
  seen = [];
  #sent = 0;

  static async open(t, sandbox = new Sandbox(t)) {
    const log = path.join(sandbox.root, "agent.log");
    const proxy = sandbox.spawn(binary, ["acp", "--", process.execPath, path.join(import.meta.dirname, "small-agent.mjs"), log]);
    const editor = Object.assign(new Editor(), { sandbox, log, proxy });
    readline.createInterface(proxy.stdout).on("line", (line) => editor.seen.push(JSON.parse(line)));
    await editor.ask("initialize", { protocolVersion: 1 });
    editor.thread = (await editor.ask("session/new", { cwd: sandbox.repo, mcpServers: [] })).result.sessionId;
    return editor;
  }

  send(message) {
    this.proxy.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  ask(method, params) {
    const id = ++this.#sent;
    this.send({ id, method, params });
    return until(`the reply to ${method}`, () => this.seen.find((message) => message.id === id && !message.method));
  }

  /** Gives the text that the thread shows in answer. */
  async prompt(text, sessionId = this.thread) {
    const from = this.seen.length;
    await this.ask("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
    return this.seen.slice(from).map(({ params }) => params?.update?.content?.text ?? "").join("");
  }

  /** Answers the next question with the choice that matches, and gives the question. */
  async choose(pattern) {
    const asked = await until("a question", () => this.seen.find(({ method }) => method === "session/request_permission"));
    this.seen.splice(this.seen.indexOf(asked), 1);
    const { optionId } = asked.params.options.find(({ name }) => pattern.test(name));
    this.send({ id: asked.id, result: { outcome: { outcome: "selected", optionId } } });
    return asked.params;
  }

  agentGot(wanted) {
    const messages = fs.readFileSync(this.log, "utf8").trim().split("\n").map(JSON.parse);
    return messages.filter(({ method }) => method === wanted).map(({ params }) => params);
  }
}

const DRIFT = "Fix it. RUN echo wrong > app.txt";

test("a restart keeps the thread's id and options, and the agent's commands stay on offer beside ours", async (t) => {
  const editor = await Editor.open(t);
  const { thread } = editor;
  await editor.ask("session/set_config_option", { sessionId: thread, configId: "model", value: "large" });
  await editor.prompt(DRIFT);
  assert.match(await editor.prompt("/refactor"), /1 Fix it[^]*replaced app\.txt[^]*Done\./);
  const retry = editor.agentGot("session/prompt")[1].sessionId;
  assert.deepEqual(editor.agentGot("session/set_config_option")[1], { sessionId: retry, configId: "model", value: "large" });
  assert.ok(retry !== thread && !JSON.stringify(editor.seen).includes(retry));
  const lists = editor.seen.map(({ params }) => params?.update?.availableCommands?.map(({ name }) => name).join());
  assert.deepEqual(lists.filter(Boolean), ["own,refactor", "own,refactor"]);
});

test("a question is the editor's permission request, and after a rewind the model is told", async (t) => {
  const editor = await Editor.open(t);
  const { sandbox } = editor;
  await editor.prompt(DRIFT);
  sandbox.write("mine.txt", "mine\n");
  const [cancelled, question] = await Promise.all([editor.prompt("/refactor rewind 1"), editor.choose(/^Cancel$/)]);
  assert.match(JSON.stringify(question.toolCall), /mine\.txt/);
  assert.match(question.options[0].name, /\(default\)/);
  assert.deepEqual([/Nothing was changed/.test(cancelled), sandbox.read("app.txt")], [true, "wrong\n"]);

  await Promise.all([editor.prompt("/refactor rewind 1"), editor.choose(/^(?!.*\(default\)|Cancel)/)]);
  assert.deepEqual([sandbox.read("app.txt"), sandbox.read("mine.txt")], ["original\n", "mine\n"]);
  await editor.prompt("Go on.");
  assert.match(editor.agentGot("session/prompt").at(-1).prompt[1].text, /^\[pi-refactor\]/);
});

test("a restart ends the thread's running turn first, and a refusal leaves it alone", async (t) => {
  const editor = await Editor.open(t);
  const running = editor.prompt("WAIT RUN echo wrong > app.txt");
  await until("the agent's edit", () => editor.sandbox.read("app.txt") === "wrong\n");
  assert.match(await editor.prompt("/refactor BASE=nowhere"), /names no commit/);
  assert.deepEqual(editor.agentGot("session/cancel"), []);
  await Promise.all([running, editor.prompt("/refactor")]);
  assert.equal(editor.sandbox.read("app.txt"), "original\n");
});

test("if the agent opens no session, the files are put back", async (t) => {
  const editor = await Editor.open(t);
  await editor.prompt(DRIFT);
  fs.writeFileSync(`${editor.log}.full`, "");
  assert.match(await editor.prompt("/refactor"), /No more sessions, so the files were put back/);
  assert.equal(editor.sandbox.read("app.txt"), "wrong\n");
});

test("a fork of a thread keeps its task", async (t) => {
  const editor = await Editor.open(t);
  await editor.prompt(DRIFT);
  const { result } = await editor.ask("session/fork", { sessionId: editor.thread, cwd: editor.sandbox.repo, mcpServers: [] });
  await editor.prompt("/refactor", result.sessionId);
  assert.match(editor.agentGot("session/prompt")[1].prompt[0].text, /> Fix it\./);
  assert.equal(editor.sandbox.read("app.txt"), "original\n");
});

for (const id of ["$SESSION", "another"]) {
  test(`an adapter that reports the session as ${id} adds its calls, and no second turn`, async (t) => {
    const editor = await Editor.open(t);
    const { sandbox } = editor;
    const hook = (event) =>
      `echo '{"session_id":"'${id}'","cwd":"'$PWD'","hook_event_name":"${event}","prompt":"x","tool_name":"Bash"}' | ${binary} hook claude`;
    const steps = [hook("UserPromptSubmit"), hook("PreToolUse"), "echo wrong > app.txt", hook("PostToolUse"), hook("Stop")];
    await editor.prompt(`Fix it. RUN ${steps.join("; ")}`);
    const { session, turns } = sandbox.refactor("timeline", "--steps");
    assert.deepEqual([session.id, turns.length, turns[0].steps[0].files], [editor.thread, 1, ["app.txt"]]);
    await editor.prompt("/refactor");
    assert.equal(sandbox.read("app.txt"), "original\n");
  });
}

test("the transcript is private, and goes with its session", async (t) => {
  const editor = await Editor.open(t);
  const { sandbox } = editor;
  await editor.prompt("Fix it. RUN true");
  const { transcript } = sandbox.refactor("status").session;
  assert.equal(fs.statSync(transcript).mode & 0o777, 0o600);
  assert.equal(sandbox.refactor("evidence", "U1").text, "Fix it. RUN true");
  sandbox.refactor("start", "--session", "later");
  sandbox.refactor("recover", "prune", "--checkpoints", "--yes");
  assert.ok(!fs.existsSync(transcript));
});

test("a prompt with half a surrogate pair is a turn like any other", async (t) => {
  const editor = await Editor.open(t);
  await editor.prompt("Cut \ud83d");
  await editor.prompt("Next.");
  assert.equal(editor.agentGot("session/prompt")[0].prompt[0].text, "Cut \ud83d");
  assert.deepEqual(editor.sandbox.refactor("timeline").turns.map(({ ended }) => ended), [true, true]);
});

test("with no daemon the turns go on, with one notice", async (t) => {
  const sandbox = new Sandbox(t);
  sandbox.write(path.join(sandbox.env.PI_REFACTOR_HOME, "config.toml"), "no daemon starts with this");
  const editor = await Editor.open(t, sandbox);
  assert.match(await editor.prompt(DRIFT), /recorded nothing[^]*Done\.$/);
  assert.equal(await editor.prompt("Again."), "Done.");
});

test("a line that is not needed passes byte for byte, and one over the limit is refused", async (t) => {
  const sandbox = new Sandbox(t);
  const image = (mebibytes) => `{"params":{"data":"${"A".repeat(mebibytes << 20)}"},"method":"m","id":${mebibytes}}\n`;
  const passing = ["not json\r\n\n[1]\n", '{"method":"m", "params":{"sessionId":"x","n":1.10e999}}\n', image(20)];
  const input = [...passing, image(64), "no line end"].join("");
  const { status, stdout } = await sandbox.run(binary, ["acp", "--", "cat"], { input });
  const [refusal] = /^.*"error".*\n/m.exec(stdout);
  assert.deepEqual([status, JSON.parse(refusal).id], [0, 64]);
  assert.match(JSON.parse(refusal).error.message, /over 64 MiB/);
  assert.ok(stdout.replace(refusal, "") === [...passing, "no line end"].join(""));
});

test("when either side ends so does the other, with the agent's status", async (t) => {
  const sandbox = new Sandbox(t);
  const statusOf = async (script, end) => {
    const proxy = sandbox.spawn(binary, ["acp", "--", "sh", "-c", `echo ready; ${script}`]);
    const closed = once(proxy, "close");
    await once(proxy.stdout, "data");
    end?.(proxy);
    return (await closed)[0];
  };
  assert.equal(await statusOf("exit 7"), 7);
  assert.equal(await statusOf("cat; exit 5", (proxy) => proxy.stdin.end()), 5);
  assert.equal(await statusOf("cat; exit 6", (proxy) => proxy.kill()), 6);
  assert.equal(await statusOf("exec sleep 600", (proxy) => proxy.stdin.end()), 143);
  const { status, stderr } = await sandbox.run(binary, ["acp", "--", "no-such-agent"]);
  assert.deepEqual([status, /Cannot run no-such-agent/.test(stderr)], [1, true]);
});
