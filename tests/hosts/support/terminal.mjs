/** A program in a terminal, on a tmux server of the sandbox's own. */
import { execFileSync, spawnSync } from "node:child_process";
import path from "node:path";
import { until } from "./until.mjs";

export const hasTmux = spawnSync("tmux", ["-V"]).status === 0;

let servers = 0;

export class Terminal {
  #tmux;

  constructor(sandbox, command, { env, columns = 110, rows = 40 } = {}) {
    const server = ["-u", "-S", path.join(sandbox.root, `tmux-${++servers}`), "-f", "/dev/null"];
    const options = { cwd: sandbox.repo, env: { ...sandbox.env, ...env }, encoding: "utf8", stdio: "pipe" };
    this.#tmux = (...args) => execFileSync("tmux", [...server, ...args], options);
    this.#tmux("new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, ...command);
    sandbox.onClose(() => {
      // After a mere hang-up a host goes on writing, into a sandbox that is being removed.
      const group = spawnSync("tmux", [...server, "display-message", "-p", "#{pane_pid}"], options).stdout.trim();
      if (group) spawnSync("sh", ["-c", `kill -s KILL -- -${group}`]);
      spawnSync("tmux", [...server, "kill-server"], options);
    });
  }

  get screen() {
    return this.#tmux("capture-pane", "-p", "-J");
  }

  /** With its colours, as escapes. */
  get styledScreen() {
    return this.#tmux("capture-pane", "-p", "-e", "-N");
  }

  /** Keys by tmux's names: `Enter`, `Escape`, `Down`, `M-r`. */
  press(...keys) {
    this.#tmux("send-keys", ...keys);
  }

  type(text) {
    this.#tmux("send-keys", "-l", "--", text);
  }

  /** Waits until the program has exited, which ends its server too. */
  ends() {
    const hasEnded = () => {
      try {
        this.#tmux("has-session");
        return false;
      } catch {
        return true;
      }
    };
    return until(() => `the end of the program on this screen:\n${this.screen}`, hasEnded);
  }

  /** Waits until the screen shows this text or pattern. */
  sees(wanted) {
    const shows = (screen) => (typeof wanted === "string" ? screen.includes(wanted) : wanted.test(screen));
    return until(
      () => `${wanted} on this screen:\n${this.screen}`,
      () => shows(this.screen),
    );
  }
}
