import { Daemon } from "../../common/daemon.ts";
import type { Client, Hooks } from "./api.ts";
import { OpenCode } from "./host.ts";
import { Recorder } from "./recorder.ts";
import { refactor } from "./refactor.ts";

/** In our command's template, and so not in a project's own /refactor. */
const OUR_TEMPLATE = "The pi-refactor plugin should have answered";

export default async function piRefactor({ client, directory }: { client: Client; directory: string }): Promise<Hooks> {
  const daemon = new Daemon();
  const host = new OpenCode(client);
  const recorder = new Recorder(daemon, host, directory);
  return {
    async "chat.message"({ sessionID }, { parts }) {
      if (parts.every((part) => part.ignored)) return;
      const typed = parts.filter((part) => part.type === "text" && !part.ignored && !part.synthetic);
      await recorder.openTurn(sessionID, typed.map((part) => part.text).join("\n"));
    },

    async event({ event: { type, properties } }) {
      if (type === "session.idle" && properties.sessionID) recorder.closeTurn(properties.sessionID);
    },

    async "command.execute.before"({ command, sessionID, arguments: typed }, { parts }) {
      if (command !== "refactor" || !parts.some((part) => part.text?.includes(OUR_TEMPLATE))) return;
      await refactor({ daemon, host, recorder, cwd: directory }, sessionID, typed);
      // OpenCode has no other way to keep a command from the model.
      throw new Error("pi-refactor has answered /refactor; this is not a failure.");
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },

    dispose: () => recorder.settled(),
  };
}
