/** The part of Copilot's SDK that we use. Copilot supplies the module when it runs an extension. */
declare module "@github/copilot-sdk/extension" {
  interface Session {
    /** The session's own folder, among Copilot's settings. */
    workspacePath?: string;
    on(type: "session.idle", handler: () => void): void;
    log(message: string): Promise<void>;
    send(message: { prompt: string }): Promise<string>;
    rpc: { commands: { enqueue(request: { command: string }): Promise<unknown> } };
  }

  export function joinSession(options: object): Promise<Session>;
}
