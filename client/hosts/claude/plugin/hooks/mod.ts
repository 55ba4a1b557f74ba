/**
 * What a settings hook cannot do: clear or cut the conversation, submit the packet, and see an interrupt or a rewind.
 * Where mods do not load, the settings hooks answer /refactor by themselves.
 */
import type { Command, CommandResult, Engine, On, Row } from "./api.ts";
import { installedBinary } from "./binary.ts";

/** What `pi-refactor hook claude` answers to a command. */
interface Reply {
  text: string;
  exit_code: number;
  /** The driver's effect that changes the conversation. */
  landing: Open | Resume | Cut | null;
}

interface Open {
  kind: "open";
  report: string;
  backup: string;
  packet: string;
  packet_file: string;
}

interface Resume {
  kind: "resume";
  report: string;
  session: { id: string } | null;
}

/** After a rewind: the first row to leave out, and what to say if that is done or cannot be. */
interface Cut {
  kind: "cut";
  report: string;
  marker: string;
  prompt: string;
  done: string;
  failed: string;
}

const LONGEST_RUN_MS = 600_000;

/** Where the session that is about to open comes from: a restart's backup, or the session that it is cut from. */
let opening: { restart: string } | { parent: string } | undefined;

export function register(on: On): void {
  on("command.run", { command: "refactor" }, async ($, event, next) => (await answer($, event)) ?? next(event));
  // Its name where it comes from the marketplace, whichever name was typed.
  on("command.run", { command: "pi-refactor:refactor" }, async ($, event, next) => (await answer($, event)) ?? next(event));

  // Runs ahead of the settings hook, so the session joins the old task before it can begin a new one.
  on("classic.SessionStart", async ($, event, next) => {
    if (opening) await callHook($, { ...event, ...opening });
    return next(event);
  });

  // Claude Code's own rewind. It restores the files that it knows of inside `next`.
  on("session.load", async ($, event, next) => {
    const dropped = await firstDroppedRow($, event);
    const result = await next(event);
    if (dropped) await report($, { hook_event_name: "ModRewind", dropped_row: dropped.handle });
    return result;
  });

  on("turn.complete", async ($, event, next) => {
    if (event.reason !== "answer" && event.agentId === undefined) await report($, { hook_event_name: "Interrupt" });
    return next(event);
  });
}

/** Nothing, if the command is left to Claude Code and the settings hooks. */
async function answer($: Engine, { command, args }: Command): Promise<CommandResult | undefined> {
  let reply: Reply;
  try {
    const printed = await callHook($, { hook_event_name: "ModTyped", prompt: `/${command} ${args}` });
    // This project has a /refactor of its own.
    if (!printed) return undefined;
    reply = JSON.parse(printed) as Reply;
  } catch (error) {
    if (await isMissingFromPath($)) return undefined;
    const text = `${installedBinary} did not answer (${String(error)}). Run \`pi-refactor doctor\`.`;
    return { text, exitCode: 1, isTextDisplayOnly: true };
  }
  const { landing } = reply;
  // A command cannot run another until it has returned.
  if (landing) $.clock.after(0, () => (landing.kind === "cut" ? cutConversation($, landing) : changeSession($, landing)));
  return { text: verbatim(landing?.report || reply.text), exitCode: reply.exit_code, isTextDisplayOnly: true };
}

/** The marketplace's copy of this mod displaces `install`'s, whose hooks may know a binary that is not on PATH. */
async function isMissingFromPath($: Engine): Promise<boolean> {
  if (installedBinary.includes("/")) return false;
  const { exitCode } = await $.process.run(["sh", "-c", "command -v pi-refactor"], { stdin: "", timeoutMs: LONGEST_RUN_MS });
  return exitCode !== 0;
}

async function callHook($: Engine, fields: object): Promise<string> {
  const input = {
    session_id: await $.session.id(),
    transcript_path: (await $.session.info()).transcriptPath,
    ...fields,
    cwd: await $.session.cwd(),
    project_dir: await $.session.root(),
  };
  const { exitCode, stdout, stderr } = await $.process.run([installedBinary, "hook", "claude"], {
    stdin: JSON.stringify(input),
    timeoutMs: LONGEST_RUN_MS,
  });
  if (exitCode !== 0) throw new Error(stderr.trim());
  return stdout.trim();
}

/** Tells the hook of an event, and shows the user what it says. Where the binary is missing, it says nothing. */
async function report($: Engine, event: object): Promise<void> {
  const answer = await callHook($, event).catch(() => "");
  const { systemMessage } = JSON.parse(answer || "{}") as { systemMessage?: string };
  if (systemMessage) $.clock.after(0, () => show($, systemMessage));
}

async function changeSession($: Engine, landing: Open | Resume): Promise<void> {
  const restart = landing.kind === "open" ? landing : undefined;
  const resume = landing.kind === "resume" ? landing.session?.id : undefined;
  if (!restart && !resume) return;
  try {
    const old = await $.session.id();
    opening = restart ? { restart: restart.backup } : undefined;
    await $.command.run(resume ? { command: "resume", args: resume } : { command: "clear" });
    if ((await $.session.id()) === old) throw new Error("the session did not change");
    if (restart) await $.prompt.submit({ text: restart.packet, asUser: true });
    // The reply went with the old conversation. Above the packet it would scroll out of sight.
    show($, landing.report);
  } catch (error) {
    const wayOut = restart ? `Type /clear, then ask Claude to carry out ${restart.packet_file}` : `Type /resume ${resume}`;
    $.ui.log(`The files are in place, but the conversation did not follow (${String(error)}). ${wayOut}`);
  } finally {
    opening = undefined;
  }
}

/** Into a new session, so that an undo has the old one to go back to. */
async function cutConversation($: Engine, cut: Cut): Promise<void> {
  try {
    const parent = await $.session.id();
    const rows = await $.session.messages({ id: parent });
    const index = rows.findIndex(({ handle }) => handle === cut.marker);
    if (index < 0) return show($, cut.failed);
    opening = { parent };
    await $.session.load({ messages: rows.slice(0, index) });
    show($, `${cut.report}\n${cut.done}`);
    await $.prompt.fill({ text: rows[index]?.text ?? cut.prompt });
  } catch (error) {
    show($, `${cut.failed} (${String(error)})`);
  } finally {
    opening = undefined;
  }
}

async function firstDroppedRow($: Engine, { id, messages }: { id?: string; messages?: Row[] }): Promise<Row | undefined> {
  if (!id || !messages || id !== (await $.session.id())) return undefined;
  const kept = new Set(messages.map(({ handle }) => handle));
  return (await $.session.messages({ id })).find(({ handle }) => !kept.has(handle));
}

/** A command's result is shown as Markdown, which would make `__init__.py` bold and eat the `*` of a command. */
function verbatim(text: string): string {
  let fence = "```";
  while (text.includes(fence)) fence += "`";
  return `\n${fence}\n${text}\n${fence}`;
}

function show($: Engine, text: string): void {
  for (const line of text.split("\n").filter(Boolean)) $.ui.log(line);
}
