/** A TUI dialog with a text that scrolls above its choices, for plans and diffs of any length. */
import type { KeybindingsManager, Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  type KeyId,
  matchesKey,
  truncateToWidth,
  type TUI,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";

export interface Page {
  title: string;
  /** Already made printable. */
  body: string;
  isDiff?: boolean;
  choices: string[];
  /** The choice that does nothing. */
  decline: string;
}

interface Host {
  tui: TUI;
  theme: Theme;
  keys: KeybindingsManager;
  done: (choice: string | undefined) => void;
}

/** The dialog's borders, title, hints and gaps, and pi's footer. */
const RESERVED_ROWS = 12;
const DIFF_COLORS: Record<string, ThemeColor> = { "+": "toolDiffAdded", "-": "toolDiffRemoved", "@": "accent" };

export class Screen implements Component {
  /** Otherwise pi takes the page keys to scroll the conversation. */
  readonly capturesViewportInput = true;
  readonly #page: Page;
  readonly #host: Host;
  /** 0 is `decline`. */
  #selected = 0;
  #top = 0;
  #wrapped: { width: number; lines: string[] } | undefined;

  constructor(page: Page, host: Host) {
    this.#page = page;
    this.#host = host;
  }

  render(width: number): string[] {
    const { theme } = this.#host;
    const { title, decline, choices } = this.#page;
    const lines = this.#bodyLines(Math.max(1, width - 2));
    this.#top = Math.max(0, Math.min(this.#top, lines.length - this.#height));
    const shown = lines.slice(this.#top, this.#top + this.#height);
    const position = `  ←→ page (${this.#top + 1}-${this.#top + shown.length} of ${lines.length})`;
    const content = [
      theme.fg("accent", theme.bold(title)),
      "",
      ...shown,
      "",
      ...[decline, ...choices].map((choice, index) =>
        index === this.#selected ? theme.fg("accent", `→ ${choice}`) : `  ${choice}`,
      ),
      "",
      theme.fg("muted", `↑↓ choose  enter select  esc cancel${shown.length < lines.length ? position : ""}`),
    ];
    const border = theme.fg("border", "─".repeat(width));
    return [border, ...content.map((line) => truncateToWidth(` ${line}`, width)), border];
  }

  handleInput(data: string): void {
    const { keys, done, tui } = this.#host;
    const { choices } = this.#page;
    if (keys.matches(data, "tui.select.cancel")) done(undefined);
    else if (keys.matches(data, "tui.select.confirm")) done(choices[this.#selected - 1]);
    else if (keys.matches(data, "tui.select.up")) this.#selected = Math.max(0, this.#selected - 1);
    else if (keys.matches(data, "tui.select.down")) this.#selected = Math.min(choices.length, this.#selected + 1);
    else if (isAny(data, "left", "pageUp")) this.#top = Math.max(0, this.#top - this.#height);
    else if (isAny(data, "right", "pageDown", "space")) this.#top += this.#height;
    tui.requestRender();
  }

  invalidate(): void {
    this.#wrapped = undefined;
  }

  get #height(): number {
    return Math.max(3, this.#host.tui.terminal.rows - RESERVED_ROWS - this.#page.choices.length);
  }

  #bodyLines(width: number): string[] {
    if (this.#wrapped?.width !== width) {
      const lines = this.#page.body.replaceAll("\t", "    ").split("\n");
      this.#wrapped = { width, lines: lines.flatMap((line) => wrapTextWithAnsi(this.#colored(line), width)) };
    }
    return this.#wrapped.lines;
  }

  #colored(line: string): string {
    const color = this.#page.isDiff ? DIFF_COLORS[line.charAt(0)] : undefined;
    return color ? this.#host.theme.fg(color, line) : line;
  }
}

function isAny(data: string, ...keys: KeyId[]): boolean {
  return keys.some((key) => matchesKey(data, key));
}
