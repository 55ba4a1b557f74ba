import { Daemon } from "../../common/daemon.ts";
import type { Client, Hooks } from "./api.ts";
import { markerOf, OpenCode, textOf } from "./host.ts";
import { Recorder } from "./recorder.ts";
import { refactor } from "./refactor.ts";

/** In our command's template, and so not in a project's own /refactor. */
const OUR_TEMPLATE = "The pi-refactor plugin should have answered";

export default async function piRefactor({ client, directory }: { client: Client; directory: string }): Promise<Hooks> {
  const host = new OpenCode(client);
  const recorder = new Recorder(new Daemon(), host, directory);
  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      if (parts.every((part) => part.ignored)) return;
      const text = await recorder.openTurn(sessionID, textOf(parts), markerOf(message));
      const last = parts.at(-1);
      // Parts are in the order of their ids.
      if (text && last) {
        parts.push({ id: `${last.id}z`, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    async event({ event: { type, properties } }) {
      if (type === "session.idle" && properties.sessionID) recorder.closeTurn(properties.sessionID);
      if (type === "session.updated" && properties.info) recorder.noticeRevert(properties.info);
    },

    async "command.execute.before"({ command, sessionID, arguments: typed }, { parts }) {
      if (command !== "refactor" || !parts.some((part) => part.text?.includes(OUR_TEMPLATE))) return;
      await refactor({ host, recorder, cwd: directory }, sessionID, typed);
      // OpenCode has no other way to keep a command from the model.
      throw new Error("pi-refactor has answered /refactor; this is not a failure.");
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },

    dispose: () => recorder.settled(),
  };
}
