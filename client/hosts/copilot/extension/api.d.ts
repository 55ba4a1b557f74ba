/** The part of Copilot's SDK that we use. Copilot supplies the module when it runs an extension. */
declare module "@github/copilot-sdk/extension" {
  interface Events {
    "hook.end": { data: { output?: { reason?: string } } };
    "session.idle": unknown;
  }

  interface Session {
    /** The session's own folder, among Copilot's settings. */
    workspacePath?: string;
    on<Type extends keyof Events>(type: Type, handler: (event: Events[Type]) => void): void;
    log(message: string): Promise<void>;
    send(message: { prompt: string }): Promise<string>;
    rpc: { commands: { enqueue(request: { command: string }): Promise<unknown> } };
  }

  export function joinSession(options: object): Promise<Session>;
}
