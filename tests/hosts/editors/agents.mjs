/** Each agent's own mode for editors, and a real client to drive it. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import path from "node:path";
import { until } from "../support/until.mjs";
import { claude, codex, copilot, opencode, pi, setUp } from "../adapters/hosts.mjs";

/** It has no adapter of ours. */
export const qwen = {
  name: "qwen",
  shell: (command) => ({ name: "run_shell_command", input: { command, is_background: false } }),
  configure(sandbox, url) {
    Object.assign(sandbox.env, { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "dummy", OPENAI_MODEL: "m" });
    sandbox.write(path.join(sandbox.home, ".qwen/settings.json"), {
      security: { auth: { selectedType: "openai" } },
      tools: { approvalMode: "default" },
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      memory: { enableManagedAutoMemory: false },
    });
  },
};

export const AGENTS = new Map([
  [pi, "pi-acp"],
  [claude, "claude-agent-acp"],
  [opencode, "opencode acp"],
  [codex, "codex-acp"],
  [copilot, "copilot --acp"],
  [qwen, "qwen --acp"],
]);

/** One thread in `acpx`, a client with no screen, which allows whatever it is asked. */
export class Acpx {
  static async open(t, host, agent) {
    const { sandbox, model } = await setUp(t, host === qwen ? [pi] : [host]);
    if (host === qwen) qwen.configure(sandbox, model.url);
    await host.approveHooks?.(sandbox);
    sandbox.env.PATH += path.delimiter + path.join(import.meta.dirname, "node_modules/.bin");
    Object.assign(sandbox.env, { ACPX_CLAUDE_INCLUDE_USER_SETTINGS: "1", INITIAL_AGENT_MODE: "agent-full-access" });
    const acpx = Object.assign(new Acpx(), { sandbox, model, agent });
    await acpx.run("sessions", "new");
    sandbox.onClose(() => spawnSync("acpx", ["--agent", agent, "sessions", "close"], { cwd: sandbox.repo, env: sandbox.env }));
    return acpx;
  }

  /** Gives the JSON lines that it prints. */
  async run(...args) {
    const options = ["--agent", this.agent, "--approve-all", "--ttl", "3", "--timeout", "120", "--format", "json"];
    const { status, stdout, stderr } = await this.sandbox.run("acpx", [...options, ...args]);
    assert.equal(status, 0, stdout.slice(-3000) + stderr);
    return stdout.split("\n").filter(Boolean).map(JSON.parse);
  }

  /** Gives the text that the thread shows in answer. */
  async prompt(text) {
    this.messages = await this.run("prompt", text);
    const updates = this.messages.map(({ params }) => params?.update);
    return updates.map((it) => (it?.sessionUpdate === "agent_message_chunk" ? it.content.text : "")).join("");
  }

  /** Waits until the agent has left, so that the next prompt starts another and reopens the thread. */
  goHome() {
    return until("the agent to leave", async () => !["running", "alive"].includes((await this.run("status"))[0].status));
  }
}
