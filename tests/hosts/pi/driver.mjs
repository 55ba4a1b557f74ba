/** Real pi with the extension, in a sandbox, against the scripted model. */
import assert from "node:assert/strict";
import { once } from "node:events";
import path from "node:path";
import { test } from "node:test";
import { ScriptedModel } from "../support/model.mjs";
import { hostsBin, projectRoot, Sandbox } from "../support/sandbox.mjs";
import { Terminal } from "../support/terminal.mjs";
import { until } from "../support/until.mjs";

export const FORMATS = ["anthropic", "openai"];
export const piBinary = path.join(hostsBin, "pi");
export const helperExtension = path.join(import.meta.dirname, "helper-extension.mjs");

export function testEachFormat(name, body) {
  for (const format of FORMATS) test(`${name} (${format})`, (t) => body(t, format));
}

export const lookUp = (id, page) => ({ tools: [{ name: "refactor_evidence", input: { id, page } }] });
export const bash = (command) => ({ tools: [{ name: "bash", input: { command } }] });
export const lines = (request) => request.messages.map(({ role, text }) => `${role}: ${text}`);

/** `daemon: false` hides the binary. The other options are the sandbox's. */
export async function setUp(t, { format = "openai", settings, daemon = true, ...options } = {}) {
  const box = new Sandbox(t, options);
  const model = await ScriptedModel.start(t);
  const agentFile = (name) => path.join(box.home, ".pi/agent", name);
  const models = [
    { id: "plain", input: ["text", "image"] },
    { id: "thinker", reasoning: true },
  ];
  box.write(agentFile("models.json"), {
    providers: {
      openai_mock: { baseUrl: `${model.url}/v1`, api: "openai-completions", apiKey: "dummy", models },
      anthropic_mock: { baseUrl: model.url, api: "anthropic-messages", apiKey: "dummy", models },
    },
  });
  box.write(agentFile("settings.json"), {
    defaultProvider: `${format}_mock`,
    defaultModel: "plain",
    retry: { enabled: false },
    compaction: { keepRecentTokens: 1 },
    ...settings,
  });
  Object.assign(box.env, { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" });
  box.shareCache(path.join(box.env.TMPDIR, "jiti"));
  if (!daemon) box.env.PI_REFACTOR_BIN = path.join(box.root, "no-such-binary");

  const extensions = ["-e", projectRoot, "-e", helperExtension];
  return {
    box,
    model,
    agentFile,
    rpc: (...args) => Rpc.start(box, [...extensions, ...args]),
    /** With only what pi's settings name. */
    bareRpc: (...args) => Rpc.start(box, args),
    print: (...args) => box.run(piBinary, [...extensions, "-p", ...args]),
    async tui(...args) {
      const terminal = new Terminal(box, [piBinary, ...extensions, ...args]);
      await terminal.sees("[Extensions]");
      return terminal;
    },
  };
}

class Rpc {
  events = [];
  #child;
  #stderr = "";
  #lastId = 0;
  #answered = new Set();

  static async start(box, args) {
    const pi = new Rpc();
    pi.#child = box.spawn(piBinary, ["--mode", "rpc", ...args]);
    let unfinished = "";
    pi.#child.stdout.setEncoding("utf8").on("data", (chunk) => {
      const received = (unfinished + chunk).split("\n");
      unfinished = received.pop();
      pi.events.push(...received.map((line) => JSON.parse(line)));
    });
    pi.#child.stderr.on("data", (chunk) => (pi.#stderr += chunk));
    await pi.state();
    return pi;
  }

  get notices() {
    return this.events.filter(({ method }) => method === "notify").map(({ message }) => message);
  }

  /** Fails at once if pi has died or the extension has thrown. */
  until(what, probe) {
    return until(
      () => `${what}. Notices: ${this.notices.join("\n")}`,
      () => {
        assert.deepEqual(
          this.events.filter(({ type }) => type === "extension_error"),
          [],
        );
        assert.equal(this.#child.exitCode, null, this.#stderr);
        return probe();
      },
    );
  }

  async send(type, fields) {
    const id = `${++this.#lastId}`;
    this.#write({ id, type, ...fields });
    const response = await this.until(`the response to ${type}`, () =>
      this.events.find((event) => event.type === "response" && event.id === id),
    );
    assert.ok(response.success, response.error);
    return response.data;
  }

  state() {
    return this.send("get_state");
  }

  async entries() {
    return (await this.send("get_entries")).entries;
  }

  /** Returns once pi has taken the prompt, or the command's handler has ended. */
  submit(message, fields) {
    return this.send("prompt", { message, ...fields });
  }

  /** Also waits for the run, if one starts. */
  async say(message, fields) {
    await this.submit(message, fields);
    await this.idle();
  }

  idle() {
    return this.until("pi to be idle", async () => {
      const { isStreaming, isCompacting } = await this.state();
      return !isStreaming && !isCompacting;
    });
  }

  /** Runs a command that starts no run, and gives what it told the user. */
  async hear(message) {
    const before = this.notices.length;
    await this.submit(message);
    return this.notices.slice(before).join("\n");
  }

  notice(pattern) {
    return this.until(`the notice ${pattern}`, () => this.notices.find((notice) => pattern.test(notice)));
  }

  streamed(text) {
    return this.until(`"${text}" to stream`, () =>
      this.events.some((event) => event.type === "message_update" && JSON.stringify(event).includes(text)),
    );
  }

  /** The next dialog. `choose` takes a pattern for a list, a boolean for a question, and text for an editor. */
  async dialog() {
    const request = await this.until("a dialog", () =>
      this.events.find(({ id, method }) => ["select", "confirm", "editor"].includes(method) && !this.#answered.has(id)),
    );
    this.#answered.add(request.id);
    const respond = (fields) => this.#write({ type: "extension_ui_response", id: request.id, ...fields });
    const choose = (answer) => {
      if (request.method === "confirm") return respond({ confirmed: answer });
      const value = request.method === "editor" ? answer : request.options.find((option) => answer.test(option));
      assert.notEqual(value, undefined, `${answer} is not among ${request.options}`);
      respond({ value });
    };
    const text = [request.title, request.message ?? ""].join("\n");
    return { ...request, text, choose, dismiss: () => respond({ cancelled: true }) };
  }

  /** Runs a command, answers its dialogs in order, and gives them back once pi is idle. */
  async converse(message, ...answers) {
    const done = this.submit(message);
    const dialogs = [];
    for (const answer of answers) {
      dialogs.push(await this.dialog());
      dialogs.at(-1).choose(answer);
    }
    await done;
    await this.idle();
    return dialogs;
  }

  async quit() {
    this.#child.stdin.end();
    await once(this.#child, "exit");
  }

  #write(message) {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }
}

/** One turn in which the agent runs a command. */
export async function work({ pi, model }, prompt, command) {
  model.script(bash(command), "I believe the cache is to blame.");
  await pi.say(prompt);
}

/** Sets up and starts pi in RPC mode. `args` are pi's. */
export async function start(t, { args = [], ...options } = {}) {
  const lab = await setUp(t, options);
  return { ...lab, pi: await lab.rpc(...args) };
}

export async function promptEntry(pi, text) {
  return (await pi.entries()).find(({ message }) => message?.role === "user" && message.content[0].text === text);
}
