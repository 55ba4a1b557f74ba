/** One command's dealings with the daemon and the user: plan, ask, apply. Any step can be cancelled. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Connection } from "../../common/connection.ts";
import { RefactorError } from "../../common/errors.ts";
import type { Action, Apply, Methods, Moved, Plan } from "../../common/protocol.ts";
import { typed, type WordedPlan } from "../../common/typed.ts";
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

interface Proposed {
  action: Action;
  plan: Plan;
  worded: WordedPlan;
}

/** The move that the user agreed to. Their answers to its questions may have changed it. */
interface Agreed extends Proposed {
  choice: string;
  wasAsked: boolean;
}

export interface Done {
  moved: Moved;
  report: string;
}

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

  async confirm(action: Action, plan: Plan, question: Question): Promise<Agreed> {
    const { title, preface, choices, decline = "Cancel", yes } = question;
    const proposed = { action, plan, worded: await typed("pi", "plan", { plan, action }) };
    if (yes) return { ...proposed, choice: choices[0], wasAsked: false };
    if (!this.#ctx.hasUI) {
      tell(this.#ctx, proposed.worded.with_commands);
      throw new RefactorError(
        "unconfirmed",
        "Nothing was changed: pi cannot ask in this mode.",
        "Add --yes to go ahead.",
      );
    }
    const answered = await this.#answerQuestions(proposed);
    const body = [preface, answered.worded.remark, answered.worded.text].filter(Boolean).join("\n");
    const choice = await ask(this.#ctx, { title, body, choices, decline }, this.signal);
    if (choice === undefined) throw cancelled();
    return { ...answered, choice, wasAsked: true };
  }

  async apply({ action, plan, wasAsked }: Agreed, params: Omit<Apply, "plan"> = {}): Promise<Done> {
    if (this.signal.aborted || !this.#ctx.isIdle()) throw cancelled();
    this.isMoving = true;
    const moved = await this.call("Backing up and moving the files…", "apply", { ...params, plan: plan.id });
    const { text } = await typed("pi", "result", { moved, action, was_asked: wasAsked });
    return { moved, report: text };
  }

  async move(action: Action, question: Question): Promise<Done> {
    return this.apply(await this.confirm(action, await this.plan(action), question));
  }

  /** An answer may raise new questions, so each one plans again. */
  async #answerQuestions(proposed: Proposed): Promise<Proposed> {
    const asked = new Set<string>();
    for (;;) {
      const question = proposed.worded.questions.find(({ text }) => !asked.has(text));
      if (!question) return proposed;
      asked.add(question.text);
      const offered = question.choices.filter(({ action }) => action);
      const choices = offered.map(({ label }) => label);
      const page = { title: "Before anything changes", body: question.text, choices, decline: "Cancel" };
      const answer = await ask(this.#ctx, page, this.signal);
      const action = offered.find(({ label }) => label === answer)?.action;
      if (!action) throw cancelled();
      const plan = await this.plan(action);
      proposed = { action, plan, worded: await typed("pi", "plan", { plan, action }) };
    }
  }
}
