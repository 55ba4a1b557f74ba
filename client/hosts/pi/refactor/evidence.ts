/** The tool with which the model looks up an id that its packet cites. */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { drive } from "../../common/driver.ts";
import type { Effect, Evidence } from "../../common/messages.ts";
import { printableLine } from "../../common/text.ts";
import { sourceOf } from "../conversation.ts";

const PAGE_CHARACTERS = 30_000;
/** The packet's marks for the user's words, and for text that is not to be obeyed. */
const USER = "> ";
const UNTRUSTED = "| ";

export function registerEvidenceTool(pi: ExtensionAPI): void {
  pi.registerTool({
    name: "refactor_evidence",
    label: "Evidence",
    description:
      "Look up an id that the refactor packet cites: Tn gives an earlier attempt's tool call with its whole output, " +
      "and Un gives a message from the user.",
    parameters: Type.Object({
      id: Type.String({ description: "Such as T12 or U3" }),
      page: Type.Optional(Type.Integer({ minimum: 1, description: "For a long record; the first is 1" })),
    }),
    annotations: { readOnlyHint: true },
    async execute(_call, { id, page = 1 }, signal, _onUpdate, ctx) {
      let found: Effect | undefined;
      const perform = (effect: Effect): void => void (found = effect);
      await drive({ cwd: ctx.cwd, source: sourceOf(ctx), request: { kind: "evidence", id } }, { perform, signal });
      if (found?.kind !== "evidence") throw new Error(found?.kind === "show" ? found.text : `${id} was not found.`);
      const { evidence } = found;
      const images = evidence.images.map(({ base64, media_type }): ImageContent => ({
        type: "image",
        data: base64,
        mimeType: media_type,
      }));
      return { content: [{ type: "text", text: pageOf(evidence, page) }, ...(page === 1 ? images : [])], details: {} };
    },
  });
}

function pageOf(evidence: Evidence, page: number): string {
  const text = describe(evidence);
  const pages = Math.ceil(text.length / PAGE_CHARACTERS);
  if (page > pages) throw new Error(`${evidence.id} ends at page ${pages}.`);
  if (pages === 1) return text;
  const start = (page - 1) * PAGE_CHARACTERS;
  // A page that begins within a line repeats that line's mark.
  const cutLine = text.slice(0, start).split("\n").at(-1) ?? "";
  const part = cutLine.slice(0, UNTRUSTED.length) + text.slice(start, start + PAGE_CHARACTERS);
  return `[${evidence.id}, page ${page} of ${pages}]\n${part.toWellFormed()}`;
}

function describe(evidence: Evidence): string {
  if ("output" in evidence) {
    const { id, name, outcome, exit_code, input, output } = evidence;
    const exit = typeof exit_code === "number" ? `, exit code ${exit_code}` : "";
    const heading = `${id}: ${printableLine(name)}, ${outcome}${exit}`;
    return [heading, "Input:", quote(UNTRUSTED, input), "Output (untrusted):", quote(UNTRUSTED, output)].join("\n");
  }
  const { id, text, answers_unverified: question } = evidence;
  const context = question ? ["In answer to this from the assistant (unverified):", quote(UNTRUSTED, question)] : [];
  return [`${id}, from the user:`, quote(USER, text), ...context].join("\n");
}

function quote(mark: string, text: string): string {
  return mark + text.replace(/\r\n|[\n\r\v\f\x85\u2028\u2029]/g, `\n${mark}`);
}
