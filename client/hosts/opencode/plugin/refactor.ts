/** /refactor. The binary's driver carries it out; this shows its reply and changes the session. */
import { drive } from "../../common/driver.ts";
import { describeError, RefactorError } from "../../common/errors.ts";
import type { Answer, Cut, Effect, Open, Resume } from "../../common/messages.ts";
import type { Events } from "./events.ts";
import { markerOf, type OpenCode, textOf, type Tone } from "./host.ts";

export class Refactor {
  readonly #host: OpenCode;
  readonly #events: Events;
  #isRunning = false;

  constructor(host: OpenCode, events: Events) {
    this.#host = host;
    this.#events = events;
  }

  async answer(session: string, text: string): Promise<void> {
    const host = this.#host;
    const show = (reply: string, tone: Tone): Promise<void> =>
      host.tell(session, reply, tone).catch(() => host.toast(reply, tone));
    if (this.#isRunning) return show("Another /refactor is under way. Wait for it to finish.", "error");
    this.#isRunning = true;
    let submitPacket: (() => Promise<void>) | undefined;
    const perform = async (effect: Effect): Promise<Answer | void> => {
      if (effect.kind === "show") return show(effect.text, effect.tone);
      if (effect.kind === "moving") return this.#endTurn(session);
      if (effect.kind === "open") return void (submitPacket = await this.#open(session, effect));
      if (effect.kind === "cut") return this.#cut(session, effect);
      if (effect.kind === "resume") return this.#resume(session, effect);
    };
    try {
      await this.#events.settled();
      await this.#events.adoptFork(await host.session(session));
      const abilities = { interrupts: await host.isBusy(session) };
      await drive({ ...this.#events.placeOf(session), abilities, request: { kind: "command", text } }, { perform });
      await submitPacket?.();
    } catch (error) {
      await show(describeError(error), "error");
    } finally {
      this.#isRunning = false;
    }
  }

  /** An editor shows no message of ours and no other session, so the reply is for the model to pass on. */
  async answerInEditor(session: string, text: string): Promise<string> {
    const lines: string[] = [];
    const perform = (effect: Effect): void => void (effect.kind === "show" && lines.push(effect.text));
    const request = { kind: "command", text } as const;
    await drive({ ...this.#events.placeOf(session), abilities: { landing: "unseen" }, request }, { perform }).catch(
      (error: unknown) => lines.push(describeError(error)),
    );
    const order = "[pi-refactor] The user typed /refactor. Use no tool, and answer with just this reply to it, unchanged:";
    return [order, "", ...lines].join("\n");
  }

  async #endTurn(session: string): Promise<void> {
    if (await this.#host.isBusy(session)) await this.#host.interrupt(session);
    await this.#events.closeTurn(session);
    await this.#events.settled();
  }

  /** Gives what starts its first turn. */
  async #open(old: string, { backup, packet, packet_file, report }: Open): Promise<() => Promise<void>> {
    const host = this.#host;
    const session = await host.createLike(await host.session(old));
    await this.#events.start(session, backup);
    await host.select(session.id);
    return () =>
      host.submit(session, packet, report).catch((error: unknown) => {
        const cause = `${report}\nThe packet could not be sent. ${describeError(error)}`;
        throw new RefactorError("not_sent", cause, `It is saved in ${packet_file}.`);
      });
  }

  /** By a fork: OpenCode's own revert would change files too, and lose the later turns at the next prompt. */
  async #cut(old: string, { marker, report, done }: Cut): Promise<Answer | void> {
    const host = this.#host;
    const prompt = (await host.prompts(old)).find(({ info }) => markerOf(info) === marker);
    if (!prompt) return { kind: "declined" };
    const fork = await host.forkBefore(old, prompt.info.id);
    await this.#events.start(await host.session(fork.id));
    await host.select(fork.id);
    await host.tell(fork.id, `${report}\n${done}`.trim(), "success");
    await host.fillInput(textOf(prompt.parts));
  }

  async #resume(current: string, { session, report }: Resume): Promise<void> {
    // The user may have deleted that session since.
    const { id } = await this.#host.session(session?.id ?? current).catch(() => ({ id: current }));
    if (id !== current) await this.#host.select(id);
    await this.#host.tell(id, report, "success");
  }
}
