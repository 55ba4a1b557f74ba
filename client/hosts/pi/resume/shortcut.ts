/** The key for /retry, from the files that `@inobit/pi-retry` reads. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CONFIG_DIR_NAME, type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { Key, type KeyId } from "@earendil-works/pi-tui";
import { describeError } from "../../common/errors.ts";
import { tell } from "../ui.ts";

const DEFAULT: KeyId = "alt+r";
const NAMED_KEYS = Object.values(Key).flatMap((key) => (typeof key === "string" ? [key.toLowerCase()] : []));

export function retryShortcut(ctx: ExtensionContext): KeyId {
  const folders = [...(ctx.isProjectTrusted() ? [join(ctx.cwd, CONFIG_DIR_NAME)] : []), getAgentDir()];
  for (const file of folders.map((folder) => join(folder, "extensions", "pi-retry", "config.json"))) {
    try {
      const shortcut = existsSync(file) ? readShortcut(file) : undefined;
      if (shortcut) return shortcut;
    } catch (error) {
      const example = JSON.stringify({ shortcut: DEFAULT });
      tell(ctx, `${file}: ${describeError(error)}. It should look like ${example}. Using ${DEFAULT}.`, "warning");
      return DEFAULT;
    }
  }
  return DEFAULT;
}

function readShortcut(file: string): KeyId | undefined {
  const config: unknown = JSON.parse(new TextDecoder().decode(readFileSync(file)).trim() || "{}");
  if (typeof config !== "object" || config === null || Array.isArray(config)) throw new Error("not a JSON object");
  const { shortcut, ...others } = config as { shortcut?: unknown };
  if (shortcut === undefined) {
    const [unknown] = Object.keys(others);
    if (unknown !== undefined) throw new Error(`unknown setting "${unknown}"`);
    return undefined;
  }
  const key = typeof shortcut === "string" ? shortcut.trim().toLowerCase() : "";
  if (!isShortcut(key)) throw new Error(`${JSON.stringify(shortcut)} is not a shortcut`);
  return key;
}

/** A key that types a character would be lost to the editor, so it needs more than shift. */
function isShortcut(text: string): text is KeyId {
  const [, modifiers = "", key = ""] = /^((?:(?:ctrl|alt|shift|super)\+)*)(.+)$/.exec(text) ?? [];
  const types = key.length === 1 || key === "space";
  return (NAMED_KEYS.includes(key) || /^[a-z0-9]$/.test(key)) && (!types || /ctrl|alt|super/.test(modifiers));
}
