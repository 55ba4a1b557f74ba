/** The part of OpenCode's plugin API that we use. The published types lag behind what the server accepts. */

export interface Session {
  id: string;
  title: string;
  /** Set on a sub-agent's session, and not on a fork. */
  parentID?: string;
  agent?: string;
  model?: { id: string; providerID: string; variant?: string };
  permission?: unknown;
  metadata?: Record<string, unknown>;
  /** Set while messages are undone and can still be redone. */
  revert?: { messageID: string };
}

export interface MessageInfo {
  id: string;
  role: string;
  time: { created: number };
}

export interface Message {
  info: MessageInfo;
  parts: Part[];
}

export interface Part {
  id?: string;
  sessionID?: string;
  messageID?: string;
  type: string;
  text?: string;
  /** For the model alone. */
  synthetic?: boolean;
  /** For the user alone. */
  ignored?: boolean;
  callID?: string;
  state?: { status: string };
}

export interface Prompt {
  parts: Part[];
  agent?: string;
  model?: { providerID: string; modelID: string };
  variant?: string;
  noReply?: boolean;
}

export type Response<T> = Promise<{ data?: T; error?: unknown }>;
type About = { path: { id: string } };

export interface Client {
  session: {
    abort(request: About): Response<unknown>;
    create(request: { body: Partial<Session> }): Response<Session>;
    fork(request: About & { body: { messageID: string } }): Response<Session>;
    messages(request: About): Response<Message[]>;
    get(request: About): Response<Session>;
    prompt(request: About & { body: Prompt }): Response<unknown>;
    promptAsync(request: About & { body: Prompt }): Response<unknown>;
    status(): Response<Record<string, { type: string }>>;
    update(request: About & { body: Partial<Session> }): Response<Session>;
  };
  tui: {
    appendPrompt(request: { body: { text: string } }): Response<unknown>;
    publish(request: { body: { type: string; properties: object } }): Response<unknown>;
    showToast(request: { body: { title: string; message: string; variant: string; duration: number } }): Response<unknown>;
  };
}

/** Each type of event has a few of these. */
interface EventProperties {
  sessionID?: string;
  info?: Session;
  part?: Part;
  id?: string;
  tool?: { callID: string };
  requestID?: string;
  reply?: string;
}

export interface Hooks {
  "tool.execute.before"(input: { sessionID: string; callID: string; tool: string }, output: { args: unknown }): Promise<void>;
  "tool.execute.after"(input: { callID: string }): Promise<void>;
  "chat.message"(input: { sessionID: string }, output: { message: MessageInfo; parts: Part[] }): Promise<void>;
  "command.execute.before"(
    input: { command: string; sessionID: string; arguments: string },
    output: { parts: Part[] },
  ): Promise<void>;
  "shell.env"(input: { sessionID?: string }, output: { env: Record<string, string> }): Promise<void>;
  event(input: { event: { type: string; properties: EventProperties } }): Promise<void>;
  dispose(): Promise<void>;
}
