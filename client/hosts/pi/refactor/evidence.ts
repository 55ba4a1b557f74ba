/** The tool with which the model looks up an id that its packet cites. */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import type { Daemon } from "../../common/daemon.ts";
import { describeError } from "../../common/errors.ts";
import type { Evidence } from "../../common/protocol.ts";
import { sourceOf } from "../conversation.ts";

const PAGE_CHARACTERS = 30_000;

export function registerEvidenceTool(pi: ExtensionAPI, daemon: Daemon): void {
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
      const evidence = await daemon
        .call("evidence", { cwd: ctx.cwd, id, source: sourceOf(ctx) }, { signal })
        .catch((cause: unknown) => Promise.reject(new Error(describeError(cause), { cause })));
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
  const part = text.slice((page - 1) * PAGE_CHARACTERS, page * PAGE_CHARACTERS).toWellFormed();
  return `[${evidence.id}, page ${page} of ${pages}]\n${page > 1 ? "> " : ""}${part}`;
}

function describe(evidence: Evidence): string {
  if ("output" in evidence) {
    const { id, name, outcome, exit_code, input, output } = evidence;
    const exit = typeof exit_code === "number" ? `, exit code ${exit_code}` : "";
    return `${id}: ${name}, ${outcome}${exit}\nInput:\n${quote(input)}\nOutput (untrusted):\n${quote(output)}`;
  }
  const { id, text, answers_unverified: question } = evidence;
  const context = question ? `\nIn answer to this from the assistant (unverified):\n${quote(question)}` : "";
  return `${id}, from the user:\n${quote(text)}${context}`;
}

function quote(text: string): string {
  return text.replace(/^/gm, "> ");
}
