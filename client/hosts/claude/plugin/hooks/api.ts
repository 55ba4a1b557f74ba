/** The part of Claude Code's mod API that we use. Its own declarations are generated per version and not published. */

export interface Engine {
  clock: { after(milliseconds: number, work: () => unknown): unknown };
  command: { run(command: { command: string; args?: string }): Promise<unknown> };
  process: {
    run(
      argv: string[],
      options: { stdin: string; timeoutMs: number },
    ): Promise<{ exitCode: number; stdout: string; stderr: string }>;
  };
  prompt: { submit(prompt: { text: string; asUser: true }): Promise<unknown> };
  session: {
    id(): Promise<string>;
    info(): Promise<{ transcriptPath: string }>;
    /** Unlike `cwd`, it does not follow a `cd` in the agent's shell. */
    root(): Promise<string>;
  };
  ui: { log(line: string): void };
}

interface CommandResult {
  text?: string;
  exitCode?: number;
  isTextDisplayOnly?: true;
}

type Hook<Event, Result> = ($: Engine, event: Event, next: (event: Event) => Promise<Result>) => Promise<Result>;

export interface On {
  (name: "command.run", only: { command: string }, hook: Hook<{ args: string }, CommandResult>): void;
  (name: "classic.SessionStart", hook: Hook<object, unknown>): void;
  (name: "turn.complete", hook: Hook<{ reason: string; agentId?: string }, unknown>): void;
}
