/** Registers slash commands, reports their errors, and keeps them from reaching the model as text. */
import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  SlashCommandInfo,
} from "@earendil-works/pi-coding-agent";
import { RefactorError } from "../common/errors.ts";
import { reportError, tell } from "./ui.ts";

interface Command {
  description: string;
  /** First words to complete. */
  completions?: string[];
  run: (args: string, ctx: ExtensionCommandContext) => Promise<void>;
}

export class Commands {
  readonly #pi: ExtensionAPI;
  readonly #descriptions = new Map<string, string>();

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
    pi.on("session_start", (_event, ctx) => {
      const clashes = [...this.#descriptions.keys()].flatMap((name) => this.#clash(name) ?? []);
      if (clashes.length > 0) tell(ctx, clashes.map(({ message, hint }) => `${message} ${hint}`).join("\n"), "warning");
    });
    pi.on("input", ({ text, source }, ctx) => {
      const [, name, args = ""] = /^\/(\w+)(?:\s(.*))?$/s.exec(text) ?? [];
      if (source === "extension" || name === undefined || !this.#descriptions.has(name)) return;
      this.#redirect(name, args, ctx);
      return { action: "handled" };
    });
  }

  add(name: string, { description, completions = [], run }: Command): void {
    this.#descriptions.set(name, description);
    this.#pi.registerCommand(name, {
      description,
      getArgumentCompletions: (prefix) => {
        const matches = completions.filter((word) => word.startsWith(prefix) && word !== prefix);
        return matches.length > 0 ? matches.map((word) => ({ value: word, label: word })) : null;
      },
      handler: (args, ctx) => run(args, ctx).catch((error: unknown) => reportError(ctx, error)),
    });
  }

  /** pi misses a command whose name two extensions share, or that a line break follows. */
  #redirect(name: string, args: string, ctx: ExtensionContext): void {
    const clash = this.#clash(name);
    if (clash) {
      reportError(ctx, clash);
    } else if (ctx.hasUI) {
      this.#pi.sendUserMessage(`/${name} ${args}`, { expandPromptTemplates: true });
    } else {
      // Print mode would exit without waiting for a command sent from here.
      reportError(ctx, new RefactorError("usage", `pi did not take /${name} as a command.`, "Put a space after it."));
    }
  }

  #clash(name: string): RefactorError | undefined {
    const renamed = this.#pi
      .getCommands()
      .filter((command) => command.source === "extension" && command.name.startsWith(`${name}:`));
    const ours = renamed.find((command) => command.description === this.#descriptions.get(name));
    if (!ours) return undefined;
    const removals = renamed.filter((command) => command !== ours).map(howToRemove);
    return new RefactorError(
      "command_clash",
      `Another extension also has /${name}, so pi renamed pi-refactor's to /${ours.name}.`,
      `To get /${name} back, ${removals.join(" and ")}, then /reload.`,
    );
  }
}

function howToRemove({ sourceInfo: { origin, scope, source, path } }: SlashCommandInfo): string {
  if (origin !== "package" || scope === "temporary") return `stop loading ${path}`;
  return `run \`pi remove ${scope === "project" ? "-l " : ""}${source}\``;
}
