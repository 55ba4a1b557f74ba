/**
 * What a settings hook cannot do: clear the conversation, submit the packet, and see an interrupted turn end.
 * Where mods do not load, the settings hooks answer /refactor by themselves.
 */
import type { Engine, On } from "./api.ts";
import { installedBinary } from "./binary.ts";

/** What `pi-refactor hook claude` answers to a command. */
interface Reply {
  text: string;
  exit_code: number;
  restart: Restart | null;
  /** After an undo, the session whose work came back. */
  resume: string | null;
}

interface Restart {
  backup: string;
  packet: string;
  packet_file: string;
}

const LONGEST_RUN_MS = 600_000;

/** The backup of the restart whose session is about to open. */
let opening: string | undefined;

export function register(on: On): void {
  on("command.run", { command: "refactor" }, async ($, event, next) => {
    let reply: Reply;
    try {
      const answer = await callHook($, { hook_event_name: "ModCommand", prompt: `/refactor ${event.args}` });
      // No answer: this project has a /refactor of its own.
      if (!answer) return await next(event);
      reply = JSON.parse(answer) as Reply;
    } catch (error) {
      const text = `${installedBinary} did not answer (${String(error)}). Run \`pi-refactor doctor\`.`;
      return { text, exitCode: 1, isTextDisplayOnly: true };
    }
    // A command cannot run another until it has returned.
    $.clock.after(0, () => changeSession($, reply));
    return { text: reply.text, exitCode: reply.exit_code, isTextDisplayOnly: true };
  });

  // Runs ahead of the settings hook, so the session joins the old task before it can begin a new one.
  on("classic.SessionStart", async ($, event, next) => {
    if (opening) await callHook($, { ...event, restart: opening });
    return next(event);
  });

  on("turn.complete", async ($, event, next) => {
    if (event.reason !== "answer" && event.agentId === undefined) await callHook($, { hook_event_name: "Interrupt" });
    return next(event);
  });
}

async function callHook($: Engine, fields: object): Promise<string> {
  const input = {
    session_id: await $.session.id(),
    transcript_path: (await $.session.info()).transcriptPath,
    ...fields,
    cwd: await $.session.root(),
  };
  const { exitCode, stdout, stderr } = await $.process.run([installedBinary, "hook", "claude"], {
    stdin: JSON.stringify(input),
    timeoutMs: LONGEST_RUN_MS,
  });
  if (exitCode !== 0) throw new Error(stderr.trim());
  return stdout.trim();
}

async function changeSession($: Engine, { text, restart, resume }: Reply): Promise<void> {
  if (!restart && !resume) return;
  try {
    const old = await $.session.id();
    opening = restart?.backup;
    await $.command.run(resume ? { command: "resume", args: resume } : { command: "clear" });
    if ((await $.session.id()) === old) throw new Error("the session did not change");
    if (restart) await $.prompt.submit({ text: restart.packet, asUser: true });
    // The reply went with the old conversation. Above the packet it would scroll out of sight.
    for (const line of text.split("\n").filter(Boolean)) $.ui.log(line);
  } catch (error) {
    const wayOut = restart ? `Type /clear, then ask Claude to carry out ${restart.packet_file}` : `Type /resume ${resume}`;
    $.ui.log(`The files are in place, but the conversation did not follow (${String(error)}). ${wayOut}`);
  } finally {
    opening = undefined;
  }
}
