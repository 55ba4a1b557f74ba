/** OpenCode's sessions and screen, as the plugin needs them. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, Message, MessageInfo, Part, Prompt, Response, Session } from "./api.ts";

export type Tone = "info" | "success" | "warning" | "error";

const TOAST_MS = 15_000;

/** The screen applies events in batches 16 ms apart, and acknowledges none. This allows for a busy machine too. */
const SCREEN_LAG_MS = 250;

/** `opencode run` has no screen, and exits as soon as the command returns. */
const isHeadless = process.argv[2] === "run" && !process.argv.includes("--attach");

/** OpenCode may set the variable only after it has loaded us. */
export const isInEditor = (): boolean => process.env.OPENCODE_CLIENT === "acp";

export class OpenCode {
  readonly #client: Client;

  constructor(client: Client) {
    this.#client = client;
  }

  session(id: string): Promise<Session> {
    return answer(this.#client.session.get({ path: { id } }));
  }

  /** The user's session that a sub-agent works for. */
  async rootOf(id: string): Promise<string> {
    const { parentID } = await this.session(id);
    return parentID ? this.rootOf(parentID) : id;
  }

  async setMetadata(session: Session, fields: Record<string, unknown>): Promise<void> {
    const body = { metadata: { ...session.metadata, ...fields } };
    await answer(this.#client.session.update({ path: { id: session.id }, body }));
  }

  async setTitle(id: string, title: string): Promise<void> {
    await answer(this.#client.session.update({ path: { id }, body: { title } }));
  }

  async isBusy(id: string): Promise<boolean> {
    const statuses = await answer(this.#client.session.status());
    return (statuses[id]?.type ?? "idle") !== "idle";
  }

  async interrupt(id: string): Promise<void> {
    await answer(this.#client.session.abort({ path: { id } }));
  }

  /** An empty session with the same agent, model and permissions. */
  createLike({ agent, model, permission }: Session): Promise<Session> {
    return answer(this.#client.session.create({ body: { agent, model, permission } }));
  }

  /** The user's messages, oldest first. */
  async prompts(id: string): Promise<Message[]> {
    const messages = await answer(this.#client.session.messages({ path: { id } }));
    return messages.filter(({ info }) => info.role === "user");
  }

  forkBefore(id: string, messageID: string): Promise<Session> {
    return answer(this.#client.session.fork({ path: { id }, body: { messageID } }));
  }

  /** In the same batch as a `select`, the text would go into the old session's input and vanish with it. */
  async fillInput(text: string): Promise<void> {
    await sleep(SCREEN_LAG_MS);
    await answer(this.#client.tui.appendPrompt({ body: { text } }));
  }

  async select(sessionID: string): Promise<void> {
    await answer(this.#client.tui.publish({ body: { type: "tui.session.select", properties: { sessionID } } }));
  }

  /** Starts a turn on `text`. The `notice` is shown beneath it and is not sent to the model. */
  async submit(session: Session, text: string, notice: string): Promise<void> {
    const request = { path: { id: session.id }, body: prompt(session, [{ type: "text", text }, aside(notice)]) };
    if (isHeadless) console.error(notice);
    await answer(isHeadless ? this.#client.session.prompt(request) : this.#client.session.promptAsync(request));
  }

  /** Leaves a notice in the conversation, for the user alone. */
  async tell(id: string, notice: string, tone: Tone): Promise<void> {
    const session = await this.session(id);
    // A new message would join a running turn, or end the chance to redo undone ones.
    if (isHeadless || session.revert || (await this.isBusy(id))) return this.toast(notice, tone);
    const body = { ...prompt(session, [aside(notice)]), noReply: true };
    await answer(this.#client.session.prompt({ path: { id }, body }));
  }

  async toast(message: string, variant: Tone): Promise<void> {
    if (isHeadless) return console.error(message);
    await this.#client.tui.showToast({ body: { title: "pi-refactor", message, variant, duration: TOAST_MS } });
  }
}

/** A fork's copy of a message has a new id, but the same time. */
export function markerOf({ time }: MessageInfo): string {
  return String(time.created);
}

/** What the user typed. */
export function textOf(parts: Part[]): string {
  const own = parts.filter((part) => part.type === "text" && !part.ignored && !part.synthetic);
  return own.map((part) => part.text).join("\n");
}

function aside(text: string): Part {
  return { type: "text", text, ignored: true };
}

function prompt({ agent, model }: Session, parts: Part[]): Prompt {
  return { parts, agent, model: model && { providerID: model.providerID, modelID: model.id }, variant: model?.variant };
}

async function answer<T>(response: Response<T>): Promise<T> {
  const { data, error } = await response;
  if (error) throw new Error(`OpenCode answered ${JSON.stringify(error)}`);
  return data as T;
}
