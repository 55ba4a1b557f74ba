/** One command's dealings with the daemon and the user: plan, ask, apply. Any step can be cancelled. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../../common/connection.ts";
import { describePlan } from "../../common/describe.ts";
import { RefactorError } from "../../common/errors.ts";
import type { Action, Apply, Methods, Moved, Plan } from "../../common/protocol.ts";
import { count } from "../../common/text.ts";
import { ask, tell, working } from "../ui.ts";

export interface Question {
  title: string;
  /** Shown above the plan. */
  preface?: string;
  choices: [string, ...string[]];
  decline?: string;
  /** Takes the first choice without asking. */
  yes?: boolean;
}

/** The most items of a list that a dialog shows; in the TUI it scrolls. */
const LISTED = 200;

export function cancelled(): RefactorError {
  return new RefactorError("cancelled", "Cancelled. Nothing was changed.", "");
}

export class Job {
  readonly #ctx: ExtensionContext;
  readonly #abort = new AbortController();
  readonly connection: Connection;
  /** True from the moment that files may change. */
  isMoving = false;

  constructor(ctx: ExtensionContext, connection: Connection) {
    this.#ctx = ctx;
    this.connection = connection;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  cancel(): void {
    this.#abort.abort();
  }

  wait<T>(label: string, work: Promise<T>): Promise<T> {
    return working(this.#ctx, label, () => this.cancel(), work);
  }

  call<M extends keyof Methods>(label: string, method: M, params: Methods[M]["params"]): Promise<Methods[M]["reply"]> {
    if (this.signal.aborted) throw cancelled();
    return this.wait(label, this.connection.call(method, params, { signal: this.signal }));
  }

  plan(action: Action): Promise<Plan> {
    return this.call("Planning…", "plan", { cwd: this.#ctx.cwd, action });
  }

  /** Gives the plan that the user agreed to, which is a new one if they chose to keep their own changes. */
  async confirm(action: Action, plan: Plan, question: Question): Promise<{ plan: Plan; choice: string }> {
    const { title, preface, choices, decline = "Cancel", yes } = question;
    if (yes) return { plan, choice: choices[0] };
    if (!this.#ctx.hasUI) {
      tell(this.#ctx, describePlan(plan));
      throw new RefactorError(
        "unconfirmed",
        "Nothing was changed: pi cannot ask in this mode.",
        "Add --yes to go ahead.",
      );
    }
    const theirs = plan.files.filter((file) => file.between_turns).length;
    const canKeep = theirs > 0 && (action.kind === "restart" || action.kind === "rewind");
    const keep = `Keep the ${count(theirs, "file")} changed between turns, and ask again`;
    const body = [...(preface ? [preface] : []), describePlan(plan, LISTED)].join("\n");
    const page = { title, body, choices: canKeep ? [...choices, keep] : choices, decline };
    const choice = await ask(this.#ctx, page, this.signal);
    if (choice === undefined) throw cancelled();
    if (!canKeep || choice !== keep) return { plan, choice };
    const keeping = { ...action, keep_between_turns: true };
    return this.confirm(keeping, await this.plan(keeping), question);
  }

  apply(params: Apply): Promise<Moved> {
    if (this.signal.aborted || !this.#ctx.isIdle()) throw cancelled();
    this.isMoving = true;
    return this.call("Backing up and moving the files…", "apply", params);
  }

  async move(action: Action, question: Question): Promise<Moved> {
    const { plan } = await this.confirm(action, await this.plan(action), question);
    return this.apply({ plan: plan.id });
  }
}
