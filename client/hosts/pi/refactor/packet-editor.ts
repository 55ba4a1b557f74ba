import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { printable } from "../../common/text.ts";
import { cancelled } from "./job.ts";

/**
 * Lets the user edit the packet, and gives undefined if they changed nothing.
 *
 * pi's editor rewrites tabs and line ends. Each line that comes back as it was shown is replaced by its original,
 * so that looking at the user's words does not change them.
 */
export async function editPacket(ctx: ExtensionContext, packet: string): Promise<string | undefined> {
  const lines = packet.split("\n");
  const shown = lines.map(asShown).join("\n");
  const edited = await ctx.ui.editor("The packet. Submit it to restart.", shown);
  if (!edited?.trim()) throw cancelled();
  if (edited.trim() === shown.trim()) return undefined;
  const originals = Map.groupBy(lines, asShown);
  return edited
    .split("\n")
    .map((line) => originals.get(line)?.shift() ?? line)
    .join("\n");
}

function asShown(line: string): string {
  return printable(line.replace(/\r$/, "")).replaceAll("\t", "    ");
}
