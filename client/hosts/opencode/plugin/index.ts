import type { Client, Hooks } from "./api.ts";
import { Events } from "./events.ts";
import { isInEditor, markerOf, OpenCode, textOf } from "./host.ts";
import { Refactor } from "./refactor.ts";

/** In our command's template, and so not in a project's own /refactor. */
const OUR_TEMPLATE = "The pi-refactor plugin should have answered";

export default async function piRefactor({ client, directory }: { client: Client; directory: string }): Promise<Hooks> {
  const host = new OpenCode(client);
  const events = new Events(host, directory);
  const refactor = new Refactor(host, events);
  /** The call that each open permission dialog is about. */
  const dialogs = new Map<string | undefined, string>();
  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      if (parts.every((part) => part.ignored)) return;
      const isTyped = parts.some((part) => !part.ignored && !part.synthetic);
      const author = isTyped ? ({ origin: "user", words: textOf(parts) } as const) : ({ origin: "host" } as const);
      for (const text of await events.openTurn(sessionID, { kind: "prompt", ...author, marker: markerOf(message) })) {
        // Parts are in the order of their ids.
        const id = `${parts.at(-1)?.id}z`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    "tool.execute.before": ({ sessionID, callID, tool }, { args }) =>
      events.openCall(sessionID, { id: callID, tool, input: args }),
    "tool.execute.after": ({ callID }) => events.closeCall(callID),

    async event({ event: { type, properties } }) {
      const { sessionID, info, part, id, tool, requestID, reply } = properties;
      if (type === "session.idle" && sessionID) await events.closeTurn(sessionID);
      if (type === "session.updated" && info) await events.noticeRevert(info).catch(() => undefined);
      // A call that fails or is denied gets no `tool.execute.after`.
      if (part?.callID && part.state?.status === "error") await events.closeCall(part.callID);
      if (type === "permission.asked" && tool) dialogs.set(id, tool.callID);
      if (type === "permission.replied") {
        const call = dialogs.get(requestID);
        dialogs.delete(requestID);
        if (call && reply === "reject") await events.closeCall(call, true);
      }
    },

    async "command.execute.before"({ command, sessionID, arguments: typed }, { parts }) {
      const template = parts.find((part) => part.text?.includes(OUR_TEMPLATE));
      if (command !== "refactor" || !template) return;
      if (isInEditor()) {
        Object.assign(template, { text: await refactor.answerInEditor(sessionID, typed), synthetic: true });
        return;
      }
      await refactor.answer(sessionID, typed);
      // OpenCode has no other way to keep a command from the model.
      throw new Error("pi-refactor has answered /refactor; this is not a failure.");
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },

    dispose: () => events.settled(),
  };
}
