/** A scratch HOME, an emptied environment and a git repository, all removed when the test ends. */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

export const projectRoot = path.resolve(import.meta.dirname, "../../..");
export const hostsBin = path.join(projectRoot, "tests/hosts/node_modules/.bin");
export const binary = path.resolve(process.env.PI_REFACTOR_BIN ?? path.join(projectRoot, "target/debug/pi-refactor"));

export class Sandbox {
  #cleanups = [];

  /** `files` are committed on `main`. With `repository: false`, `repo` is a plain folder. */
  constructor(t, { files = { "app.txt": "original\n" }, repository = true } = {}) {
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pr-")));
    this.home = path.join(this.root, "home");
    this.repo = path.join(this.root, "repo");
    this.env = {
      PATH: [hostsBin, process.env.PATH].join(path.delimiter),
      HOME: this.home,
      TMPDIR: path.join(this.root, "tmp"),
      LANG: "C.UTF-8",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CEILING_DIRECTORIES: this.root,
      PI_REFACTOR_HOME: path.join(this.root, "state"),
      PI_REFACTOR_BIN: binary,
    };
    t.after(() => this.#close());
    for (const folder of [this.repo, this.env.TMPDIR]) fs.mkdirSync(folder);
    this.shareCache(path.join(this.env.TMPDIR, "node-compile-cache"));
    this.write(path.join(this.home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
    for (const [name, content] of Object.entries(files)) this.write(name, content);
    if (repository) {
      this.git("init", "--initial-branch=main");
      this.git("add", ".");
      this.git("commit", "--allow-empty", "--message=Begin");
    }
  }

  /** Has all sandboxes share a host's compiled or unpacked code, which is most of its first start. */
  shareCache(folder) {
    const shared = path.join(hostsBin, "../.cache", path.basename(folder));
    for (const needed of [shared, path.dirname(folder)]) fs.mkdirSync(needed, { recursive: true });
    fs.symlinkSync(shared, folder);
  }

  /** A relative name starts at the repository. An object is written as JSON. */
  write(name, content) {
    const file = path.resolve(this.repo, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return file;
  }

  /** Undefined if there is no such file. */
  read(name) {
    const file = path.resolve(this.repo, name);
    return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.repo, env: this.env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  /** Runs `pi-refactor --json …` and parses what it prints. */
  refactor(...args) {
    return JSON.parse(execFileSync(binary, ["--json", ...args], { cwd: this.repo, env: this.env, stdio: "pipe" }));
  }

  /** Starts a process that ends with the test. `env` adds to the sandbox's. */
  spawn(command, args, { env, ...options } = {}) {
    const child = spawn(command, args, { cwd: this.repo, env: { ...this.env, ...env }, ...options });
    this.onClose(async () => {
      if (child.kill("SIGKILL")) await once(child, "exit");
    });
    return child;
  }

  /** Runs a command to its end without blocking the scripted model. */
  async run(command, args, { input, ...options } = {}) {
    const child = this.spawn(command, args, options);
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (chunk) => (output[stream] += chunk));
    }
    child.stdin.end(input);
    const [status] = await once(child, "close");
    return { status, ...output };
  }

  /** Cleanups run last first, before the daemon is stopped. */
  onClose(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  async #close() {
    for (const cleanup of this.#cleanups) await cleanup();
    if (fs.existsSync(this.env.PI_REFACTOR_HOME)) spawnSync(binary, ["daemon", "stop"], { env: this.env });
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
