/** Passes a host's events to the driver, in order. It never fails, so nothing here can stop a prompt or a tool call. */
import { installedBinary } from "./binary.ts";
import { drive, type Front } from "./driver.ts";
import { describeError, hasCode } from "./errors.ts";
import type { Event, Place } from "./messages.ts";

/** Longer than the driver waits for anything. */
const LONGEST_RUN_MS = 20_000;

export class Reporter {
  readonly #warn: (text: string) => void;
  readonly #told = new Set<string>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(warn: (text: string) => void) {
    this.#warn = warn;
  }

  /** Whether the events were recorded. */
  send(place: Place, events: Event[], perform?: Front["perform"]): Promise<boolean> {
    const sent = this.#queue.then(async () => {
      const lines: string[] = [];
      try {
        return await drive(
          { ...place, events },
          {
            perform: (effect) => (effect.kind === "show" ? void lines.push(effect.text) : perform?.(effect)),
            signal: AbortSignal.timeout(LONGEST_RUN_MS),
          },
        );
      } catch (error) {
        // Settings that `install` wrote get shared with machines that have no binary.
        const isQuiet = installedBinary !== undefined && hasCode(error, "binary_missing");
        const cause = hasCode(error, "cancelled") ? "Its binary does not answer." : describeError(error);
        if (!isQuiet) lines.push(`pi-refactor takes no checkpoints. ${cause}`);
        return false;
      } finally {
        this.#tellOnce(lines);
      }
    });
    return (this.#queue = sent.catch(() => false));
  }

  /** Resolves once all that has happened so far is recorded, or could not be. */
  async settled(): Promise<void> {
    await this.#queue;
  }

  #tellOnce(lines: string[]): void {
    const news = lines.filter((line) => !this.#told.has(line));
    for (const line of news) this.#told.add(line);
    if (news.length > 0) this.#warn(news.join("\n"));
  }
}
