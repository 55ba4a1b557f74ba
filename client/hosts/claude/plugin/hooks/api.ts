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
  prompt: {
    fill(prompt: { text: string }): Promise<unknown>;
    submit(prompt: { text: string; asUser: true }): Promise<unknown>;
  };
  session: {
    id(): Promise<string>;
    info(): Promise<{ transcriptPath: string }>;
    load(session: { messages: Row[] }): Promise<unknown>;
    /** They begin at the last compaction. */
    messages(session: { id: string }): Promise<Row[]>;
    cwd(): Promise<string>;
    /** Unlike `cwd`, it does not follow a `cd` in the agent's shell. */
    root(): Promise<string>;
  };
  ui: { log(line: string): void };
}

export interface Row {
  /** The row's `uuid` in the transcript. */
  handle: string;
  text?: string;
}

export interface Command {
  command: string;
  args: string;
}

export interface CommandResult {
  text?: string;
  exitCode?: number;
  isTextDisplayOnly?: true;
}

type Hook<Event, Result> = ($: Engine, event: Event, next: (event: Event) => Promise<Result>) => Promise<Result>;

export interface On {
  (name: "command.run", only: { command: string }, hook: Hook<Command, CommandResult>): void;
  (name: "classic.SessionStart", hook: Hook<object, unknown>): void;
  (name: "session.load", hook: Hook<{ id?: string; messages?: Row[] }, unknown>): void;
  (name: "turn.complete", hook: Hook<{ reason: string; agentId?: string }, unknown>): void;
}
