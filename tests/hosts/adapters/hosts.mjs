/** Sets each real host up in a sandbox, offline and against the scripted model. */
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { ScriptedModel } from "../support/model.mjs";
import { Sandbox } from "../support/sandbox.mjs";
import { until } from "../support/until.mjs";
import { anthropic, openai } from "../support/wire.mjs";
import { responses } from "./responses.mjs";

/** A sandbox and a model, with the adapters of these hosts installed. */
export async function setUp(t, hosts, options) {
  const sandbox = new Sandbox(t, options);
  const model = await ScriptedModel.start(t, [anthropic, openai, responses]);
  // The adapters must find the binary by what `install` wrote.
  delete sandbox.env.PI_REFACTOR_BIN;
  model.intercept = (request) => (asksForTitle(request) ? "A title" : undefined);
  for (const host of hosts) host.configure(sandbox, model.url);
  sandbox.refactor("install", ...hosts.map(({ name }) => name));
  return { sandbox, model };
}

/** Such a request is no step of the script. Codex's has a schema for the answer; the others' have no tools. */
const asksForTitle = ({ body }) => !body.tools?.length || Boolean(body.text?.format);

export const agentRequests = (model) => model.requests.filter((request) => !asksForTitle(request));

async function succeed(run) {
  const result = await run;
  assert.equal(result.status, 0, result.stdout + result.stderr);
  return result;
}

const firstEvent = ({ stdout }) => JSON.parse(stdout.split("\n")[0]);

// A host's `ready` is on its screen once it takes a prompt. Where the user has to type `/clear`, `cleared` shows its end.

export const codex = {
  name: "codex",
  command: "$refactor",
  ready: "Ask Codex",
  cleared: /^(?![^]*Now type)[^]*Ask Codex/,
  resume: ({ id }) => ["codex", "resume", id],
  shell: (cmd) => ({ name: "exec_command", input: { cmd, login: false, yield_time_ms: 30_000 } }),
  create(file, text) {
    return this.shell(`echo ${text} > ${file}`);
  },
  /** The whole sandbox lies under /tmp, where Codex would let a command write. */
  revokePermissions(sandbox) {
    const config = path.join(sandbox.home, ".codex/config.toml");
    const rest = sandbox.read(config).replace(/^(sandbox_mode|approval_policy|trust_level) .*\n/gm, "");
    sandbox.write(config, `sandbox_workspace_write.exclude_slash_tmp = true\n${rest}`);
  },
  configure(sandbox, url) {
    sandbox.env.MOCK_KEY = "dummy";
    sandbox.write(
      path.join(sandbox.home, ".codex/config.toml"),
      `model = "gpt-5.5"
model_provider = "mock"
sandbox_mode = "danger-full-access"
approval_policy = "never"
check_for_update_on_startup = false
notice.model_migrations = { "gpt-5.5" = "gpt-6-sol" }
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, daemon_updates = false, daemon_auto_start = false }
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
[projects.${JSON.stringify(sandbox.repo)}]
trust_level = "trusted"
`,
    );
  },
  /** Runs one turn, and gives the session's id. */
  async say(sandbox, input, session, ...flags) {
    const args = ["exec", "--json", "--skip-git-repo-check", ...flags, ...(session ? ["resume", session] : []), "-"];
    return firstEvent(await succeed(sandbox.run("codex", args, { input }))).thread_id;
  },
  async fork(sandbox, input, session) {
    return firstEvent(await succeed(sandbox.run("codex", ["exec", "--json", "fork", session, "-"], { input }))).thread_id;
  },
  async listHooks(sandbox) {
    const server = sandbox.spawn("codex", ["app-server"]);
    const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
    send({ id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
    for await (const line of readline.createInterface(server.stdout)) {
      const { id, result } = JSON.parse(line);
      if (id === 1) send({ id: 2, method: "hooks/list", params: {} });
      if (id !== 2) continue;
      server.stdin.end();
      return result.data[0].hooks;
    }
    throw new Error("Codex did not list its hooks.");
  },
  /** Writes what Codex does when the user approves. */
  async approveHooks(sandbox) {
    const config = path.join(sandbox.home, ".codex/config.toml");
    const approval = ({ key, currentHash }) => {
      // A plugin's hook has a second hash, of the plugin's files.
      const [hook, files] = currentHash.split("/");
      const ofFiles = files ? `trusted_content_hash = "${files}"\n` : "";
      return `[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${hook}"\n${ofFiles}`;
    };
    sandbox.write(config, sandbox.read(config) + (await this.listHooks(sandbox)).map(approval).join(""));
  },
};

export const opencode = {
  name: "opencode",
  command: "/refactor",
  ready: "ctrl+p",
  resume: ({ id }) => ["opencode", "--session", id],
  shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
  create: (filePath, content) => ({ name: "write", input: { filePath, content } }),
  revokePermissions(sandbox) {
    const file = path.join(sandbox.home, ".config/opencode/opencode.json");
    sandbox.write(file, { ...JSON.parse(sandbox.read(file)), permission: { edit: "ask", bash: "ask" } });
  },
  configure(sandbox, url) {
    for (const feature of ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]) {
      sandbox.env[`OPENCODE_DISABLE_${feature}`] = "1";
    }
    sandbox.env.npm_config_offline = "true";
    // It never runs long enough for its best compiler to pay.
    sandbox.env.BUN_JSC_useFTLJIT = "0";
    // Else each start tries to install this package.
    const packages = { "": { dependencies: { "@opencode-ai/plugin": "*" } } };
    sandbox.write(path.join(sandbox.home, ".config/opencode/package-lock.json"), { packages });
    fs.mkdirSync(path.join(sandbox.home, ".config/opencode/node_modules"));
    const limit = { context: 900_000, output: 1000 };
    const options = { baseURL: `${url}/v1`, apiKey: "dummy" };
    sandbox.write(path.join(sandbox.home, ".config/opencode/opencode.json"), {
      provider: { mock: { npm: "@ai-sdk/openai-compatible", options, models: { m: { limit }, other: { limit } } } },
      model: "mock/m",
      small_model: "mock/m",
      autoupdate: false,
      share: "disabled",
    });
  },
  async say(sandbox, input, session, ...flags) {
    const args = ["run", "--format", "json", ...flags, ...(session ? ["--session", session] : [])];
    return firstEvent(await succeed(sandbox.run("opencode", args, { input }))).sessionID;
  },
  fork(sandbox, input, session) {
    return this.say(sandbox, input, session, "--fork");
  },
};

const STREAMING = ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"];
const streamed = (content) => `${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`;

export const claude = {
  name: "claude",
  command: "/refactor",
  ready: "accept edits",
  resume: ({ id }) => ["claude", "--resume", id],
  shell: (command) => ({ name: "Bash", input: { command } }),
  create: (file_path, content) => ({ name: "Write", input: { file_path, content } }),
  revokePermissions(sandbox) {
    const file = path.join(sandbox.home, ".claude/settings.json");
    sandbox.write(file, { ...JSON.parse(sandbox.read(file)), permissions: {} });
  },
  configure(sandbox, url) {
    Object.assign(sandbox.env, {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
    });
    sandbox.write(path.join(sandbox.home, ".claude/settings.json"), {
      permissions: { allow: ["Bash"], defaultMode: "acceptEdits" },
    });
    sandbox.write(path.join(sandbox.home, ".claude.json"), {
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      customApiKeyResponses: { approved: ["dummy"], rejected: [] },
      projects: { [sandbox.repo]: { hasTrustDialogAccepted: true } },
    });
  },
  async say(sandbox, input, session, ...flags) {
    const args = ["-p", "--output-format", "json", ...flags, ...(session ? ["--resume", session] : [])];
    return JSON.parse((await succeed(sandbox.run("claude", args, { input }))).stdout).session_id;
  },
  fork(sandbox, input, session) {
    return this.say(sandbox, input, session, "--fork-session");
  },
  /** /clear and a prompt, in one process. */
  async clearAndSay(sandbox, text, session, ...flags) {
    const input = streamed("/clear") + streamed(text);
    const run = sandbox.run("claude", [...STREAMING, "--resume", session, ...flags], { input });
    return JSON.parse((await succeed(run)).stdout.trim().split("\n").at(-1)).session_id;
  },
  /** Stays until `wanted` is printed. At the end of its input, Claude Code may exit before our mod has cleared. */
  async sayAndWait(sandbox, text, session, wanted) {
    const child = sandbox.spawn("claude", [...STREAMING, "--resume", session]);
    const closed = once(child, "close");
    let printed = "";
    child.stdout.on("data", (chunk) => (printed += chunk));
    child.stdin.write(streamed(text));
    await until(() => `${wanted} in ${printed}`, () => printed.includes(wanted));
    child.stdin.end();
    await closed;
  },
};

export const pi = {
  name: "pi",
  command: "/refactor",
  ready: "[Extensions]",
  resume: ({ transcript }) => ["pi", "--session", transcript],
  shell: (command) => ({ name: "bash", input: { command } }),
  create: (path, content) => ({ name: "write", input: { path, content } }),
  configure(sandbox, url) {
    Object.assign(sandbox.env, { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" });
    const mock = { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "dummy" };
    const folder = path.join(sandbox.home, ".pi/agent");
    sandbox.write(path.join(folder, "models.json"), {
      providers: { mock: { ...mock, models: [{ id: "m", contextWindow: 900_000 }] } },
    });
    sandbox.write(path.join(folder, "settings.json"), { defaultProvider: "mock", defaultModel: "m" });
  },
  async say(sandbox, input, session, ...flags) {
    const args = ["-p", "--mode", "json", ...flags, ...(session ? ["--session", session] : [])];
    return firstEvent(await succeed(sandbox.run("pi", args, { input }))).id;
  },
};

export const copilot = {
  name: "copilot",
  command: "/refactor",
  ready: "/ commands",
  cleared: /^(?![^]*Now type)[^]*Started a fresh session[^]*MCP Servers reloaded[^]*\/ commands/,
  resume: ({ id }) => ["copilot", "--resume", id],
  shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
  create: (path, file_text) => ({ name: "create", input: { path, file_text } }),
  configure(sandbox, url) {
    Object.assign(sandbox.env, {
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: "dummy",
      COPILOT_PROVIDER_MAX_PROMPT_TOKENS: "900000",
      COPILOT_MODEL: "m",
    });
    sandbox.shareCache(path.join(sandbox.home, ".cache/copilot/pkg"));
    sandbox.write(path.join(sandbox.home, ".copilot/config.json"), { trustedFolders: [sandbox.repo] });
  },
  /** It writes its transcript a moment late, and a scripted model is quicker than that. */
  catchUp(sandbox, calls) {
    const files = () => fs.globSync(path.join(sandbox.home, ".copilot/session-state/*/events.jsonl"));
    const results = (file) => fs.readFileSync(file, "utf8").split('"tool.execution_complete"').slice(1);
    return until(`${calls} results in Copilot's transcripts`, () => files().flatMap(results).length >= calls);
  },
  async say(sandbox, input, session, ...flags) {
    const args = ["--output-format", "json", "--allow-all-tools", ...flags, ...(session ? [`--resume=${session}`] : [])];
    const { stdout } = await succeed(sandbox.run("copilot", args, { input }));
    return JSON.parse(stdout.trim().split("\n").at(-1)).sessionId;
  },
};

export const everyHost = [pi, claude, opencode, codex, copilot];
