import { printable } from "./text.ts";

/** A cause and the way out. `code` is the daemon's stable name for the cause, or one of the adapter's own. */
export class RefactorError extends Error {
  readonly code: string;
  readonly hint: string;

  constructor(code: string, message: string, hint: string) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof RefactorError && codes.includes(error.code);
}

export function describeError(error: unknown): string {
  if (error instanceof RefactorError) return printable(`${error.message}\n${error.hint}`.trim());
  return printable(error instanceof Error ? error.message : String(error));
}

export function cancelled(): RefactorError {
  return new RefactorError("cancelled", "Cancelled. Nothing was changed.", "");
}
