/** Turns OpenCode's events into the driver's. Nothing here may throw: that would stop a prompt or deny a tool call. */
import { drive, type Front } from "../../common/driver.ts";
import type { Call, Effect, Event, Place } from "../../common/messages.ts";
import { Reporter } from "../../common/reporter.ts";
import type { Session } from "./api.ts";
import { markerOf, type OpenCode } from "./host.ts";

/** A fork names no parent but copies the metadata, so each session carries its own id there. */
const LINEAGE_KEY = "piRefactorSession";

export class Events {
  readonly #host: OpenCode;
  readonly #cwd: string;
  /** OpenCode does not wait for event handlers, so only its order keeps a turn's end ahead of the next prompt. */
  readonly #reporter = new Reporter((text) => this.#warn(text));
  /** OpenCode reports a session idle after any message, and sometimes twice. */
  readonly #inTurn = new Set<string>();
  readonly #openCalls = new Map<string, { call: Call; session: string }>();
  #lastRevert: string | undefined;

  constructor(host: OpenCode, cwd: string) {
    this.#host = host;
    this.#cwd = cwd;
  }

  placeOf(session: string): Place {
    return { cwd: this.#cwd, source: { session, host: "opencode" } };
  }

  settled(): Promise<void> {
    return this.#reporter.settled();
  }

  async start(session: Session, restart?: string): Promise<void> {
    await this.#sendWithStart(session, [], undefined, restart);
  }

  /** A session's start goes ahead of its events until it has been recorded. */
  async #sendWithStart(session: Session, events: Event[], perform?: Front["perform"], restart?: string): Promise<boolean> {
    const marked = session.metadata?.[LINEAGE_KEY];
    const place = this.placeOf(session.id);
    if (marked === session.id) return events.length === 0 || this.#reporter.send(place, events, perform);
    const parent = typeof marked === "string" ? marked : undefined;
    const isRecorded = await this.#reporter.send(place, [{ kind: "start", parent, restart }, ...events], perform);
    if (isRecorded) await this.#host.setMetadata(session, { [LINEAGE_KEY]: session.id }).catch(() => undefined);
    return isRecorded;
  }

  /** A fork of a session that we know must not take its base from the files as they are now. */
  async adoptFork(session: Session): Promise<void> {
    if (session.metadata?.[LINEAGE_KEY]) await this.start(session);
  }

  /** Gives what the model must be told with this prompt. A sub-agent's prompt is part of its parent's turn. */
  async openTurn(id: string, prompt: Event): Promise<string[]> {
    const told: string[] = [];
    const session = await this.#host.session(id).catch(() => undefined);
    if (!session || session.parentID) return told;
    const perform = async (effect: Effect): Promise<void> => {
      if (effect.kind === "tell_model") told.push(effect.text);
      if (effect.kind === "title") await this.#host.setTitle(id, effect.title);
    };
    if (await this.#sendWithStart(session, [{ kind: "submit" }, prompt], perform)) this.#inTurn.add(id);
    return told;
  }

  async closeTurn(session: string): Promise<void> {
    if (this.#inTurn.delete(session)) await this.#reporter.send(this.placeOf(session), [{ kind: "turn_end" }]);
  }

  async openCall(id: string, call: Call): Promise<void> {
    const session = this.#inTurn.has(id) ? id : await this.#host.rootOf(id).catch(() => id);
    this.#openCalls.set(call.id, { call, session });
    await this.#reporter.send(this.placeOf(session), [{ kind: "call_start", ...call }]);
  }

  async closeCall(id: string, denied = false): Promise<void> {
    const open = this.#openCalls.get(id);
    this.#openCalls.delete(id);
    if (open) await this.#reporter.send(this.placeOf(open.session), [{ kind: "call_end", ...open.call, denied }]);
  }

  /** OpenCode's own /undo takes back files, but neither commits nor the index. */
  async noticeRevert({ id, revert }: Session): Promise<void> {
    if (revert?.messageID === this.#lastRevert) return;
    this.#lastRevert = revert?.messageID;
    if (!revert) return;
    const prompts = await this.#host.prompts(id);
    const dropped = prompts.filter(({ info }) => info.id >= revert.messageID).map(({ info }) => markerOf(info));
    await this.settled();
    const perform = (effect: Effect): void => void (effect.kind === "show" && this.#warn(effect.text));
    await drive({ ...this.placeOf(id), request: { kind: "rewound", dropped } }, { perform });
  }

  #warn(text: string): void {
    this.#host.toast(text, "warning").catch(() => undefined);
  }
}
