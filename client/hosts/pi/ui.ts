/** Messages, questions and waiting, in each of pi's modes. */
import { BorderedLoader, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import { sliceByColumn, visibleWidth } from "@earendil-works/pi-tui";
import { describeError, hasCode } from "../common/errors.ts";
import { printable } from "../common/text.ts";
import { type Page, Screen } from "./screen.ts";

const PICKER_MARGINS = 4;

export function tell(ctx: ExtensionContext, message: string, level: "info" | "warning" | "error" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(printable(message), level);
  else console.error(printable(message));
}

export function reportError(ctx: ExtensionContext, error: unknown): void {
  tell(ctx, describeError(error), hasCode(error, "cancelled") ? "info" : "error");
  if (!ctx.hasUI) process.exitCode = 1;
}

/** Shows a page and gives the choice made, if any. In the TUI, Enter alone chooses `page.decline`. */
export async function ask(ctx: ExtensionContext, page: Page, signal: AbortSignal): Promise<string | undefined> {
  const { title, body, choices, decline } = page;
  if (signal.aborted) return undefined;
  if (ctx.mode === "tui") {
    return ctx.ui.custom<string | undefined>(
      (tui, theme, keys, done) => {
        signal.addEventListener("abort", () => done(undefined));
        return new Screen(page, { tui, theme, keys, done });
      },
      { blocked: { kind: "question", message: title } },
    );
  }
  if (choices.length === 1) return (await ctx.ui.confirm(title, body, { signal })) ? choices[0] : undefined;
  const choice = await ctx.ui.select(`${title}\n${body}`, [...choices, decline], { signal });
  return choices.find((offered) => offered === choice);
}

/** Gives the index of the row picked, or -1. The rows must differ at their start. */
export async function pick(ctx: ExtensionContext, title: string, rows: string[], signal: AbortSignal): Promise<number> {
  // pi would wrap a long row.
  const width = ctx.mode === "tui" ? process.stdout.columns - PICKER_MARGINS : Infinity;
  const fit = (row: string): string => (visibleWidth(row) > width ? `${sliceByColumn(row, 0, width - 1, true)}…` : row);
  const shown = rows.map(fit);
  const choice = await ctx.ui.select(title, shown, { signal });
  return shown.findIndex((row) => row === choice);
}

/** Waits for `work` behind a spinner. Esc, or RPC's `abort`, calls `cancel`; the work still decides how it ends. */
export async function working<T>(
  ctx: ExtensionContext,
  label: string,
  cancel: () => void,
  work: Promise<T>,
): Promise<T> {
  const settled = Promise.allSettled([work]);
  const { ui, mode } = ctx;
  if (mode === "tui") {
    await ui.custom<void>((tui, theme, _keys, done) => {
      const loader = new BorderedLoader(tui, theme, label);
      loader.onAbort = cancel;
      void settled.then(() => done());
      return loader;
    });
  } else if (mode === "rpc") {
    const stopListening = onRpcAbort(cancel);
    ui.setStatus("pi-refactor", label);
    await settled;
    stopListening();
    ui.setStatus("pi-refactor", undefined);
  }
  return work;
}

/** pi tells no extension of an `abort` that comes between runs, so this reads along on RPC's input. */
function onRpcAbort(cancel: () => void): () => void {
  let unfinishedLine = "";
  const read = (chunk: Buffer | string): void => {
    const lines = (unfinishedLine + chunk.toString()).split("\n");
    unfinishedLine = lines.pop() ?? "";
    if (lines.some((line) => /"type"\s*:\s*"abort"/.test(line))) cancel();
  };
  process.stdin.on("data", read);
  return () => process.stdin.off("data", read);
}
