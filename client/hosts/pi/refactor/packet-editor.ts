import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Answer } from "../../common/messages.ts";
import { printable } from "../../common/text.ts";

/**
 * Lets the user edit the packet.
 *
 * pi's editor rewrites tabs and line ends. Each line that comes back as it was shown is replaced by its original,
 * so that looking at the user's words does not change them.
 */
export async function editPacket(ctx: ExtensionContext, packet: string): Promise<Answer> {
  const lines = packet.split("\n");
  const shown = lines.map(asShown).join("\n");
  const edited = await ctx.ui.editor("The packet. Submit it to restart.", shown);
  if (!edited?.trim()) return { kind: "declined" };
  if (edited.trim() === shown.trim()) return { kind: "done" };
  const originals = Map.groupBy(lines, asShown);
  const restored = edited.split("\n").map((line) => originals.get(line)?.shift() ?? line);
  return { kind: "text", text: restored.join("\n") };
}

function asShown(line: string): string {
  return printable(line.replace(/\r$/, "")).replaceAll("\t", "    ");
}
