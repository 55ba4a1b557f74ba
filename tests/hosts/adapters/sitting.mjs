/** A user at a host's own screen, 80 columns wide. */
import { Terminal } from "../support/terminal.mjs";
import { until } from "../support/until.mjs";
import { claude, everyHost, opencode, pi, setUp } from "./hosts.mjs";
import { endedTurns, enter } from "./task.mjs";

export class Sitting {
  #answers = 0;
  #calls = 0;
  #turns = 0;

  /** Every adapter is installed, since hosts read each other's folders. */
  static async begin(t, host, options) {
    const world = await setUp(t, everyHost, options);
    await host.approveHooks?.(world.sandbox);
    return Sitting.in(world, host);
  }

  /** In a sandbox, and with a model, that are set up already. */
  static async in(world, host) {
    const sitting = Object.assign(new Sitting(), { host }, world);
    await sitting.#open([host.name], host.ready);
    // The others record a session only at its first prompt.
    if (host === pi || host === claude) await until("the session's start", () => sitting.#session);
    return sitting;
  }

  get #session() {
    return this.sandbox.refactor("status").session;
  }

  async #open(command, shown) {
    this.terminal = new Terminal(this.sandbox, command, { rows: 200, columns: 80, env: { COPILOT_ALLOW_ALL: "true" } });
    await this.terminal.sees(shown);
    await this.terminal.sees(this.host.ready);
  }

  /** Types our command. */
  type(rest = "") {
    return enter(this.terminal, `${this.host.command} ${rest}`.trim());
  }

  /** The agent answers the prompt by running these shell commands. */
  turn(prompt, ...commands) {
    return this.#answer(commands, () => enter(this.terminal, prompt));
  }

  /** The next attempt begins by running `command`. */
  restart(options, command) {
    this.#turns = 0;
    return this.#answer([command], async () => {
      await this.type(this.host === pi ? `--yes --plain ${options}` : options);
      if (!this.host.cleared) return;
      await this.terminal.sees("Now type /clear");
      await enter(this.terminal, "/clear");
      await this.terminal.sees(this.host.cleared);
      await enter(this.terminal, "go ahead");
    });
  }

  /** Quits the host, and resumes the session once `meanwhile` is done. */
  async takeABreak(meanwhile) {
    // OpenCode would send a pasted `/quit` to the model.
    if (this.host === opencode) this.terminal.press("C-d");
    else await enter(this.terminal, "/quit");
    await this.terminal.ends();
    meanwhile();
    await this.#open(this.host.resume(this.#session), `Answer ${this.#answers}.`);
  }

  async #answer(commands, begin) {
    const text = `Answer ${++this.#answers}.`;
    this.#calls += commands.length;
    const answer = async () => {
      await this.host.catchUp?.(this.sandbox, this.#calls);
      return text;
    };
    this.model.script(...commands.map((command) => ({ tools: [this.host.shell(command)] })), answer);
    await begin();
    await this.terminal.sees(text);
    await endedTurns(this.sandbox, ++this.#turns);
  }
}
