/**
 * Types for the user what our hook's reply tells them to: `/clear` and a first message, or `/resume`.
 * Copilot starts an extension afresh in each session, so a file carries the rest of the job across.
 */
import fs from "node:fs";
import path from "node:path";
import { joinSession } from "@github/copilot-sdk/extension";

interface Errand {
  /** The reply, which leaves the screen with its session. */
  reply: string;
  command: string;
}

const CLEAR = /^Now type (\/clear)\b.*\n/m;
const RESUME = /^To go back to that conversation:\n(\/resume \S+)\n/m;
const FIRST_MESSAGE = "Carry out the refactor packet.";

/** An older errand was left by a Copilot that has gone. */
const LONGEST_SWITCH_MS = 60_000;

const session = await joinSession({});

function errandIn(reply: string): Errand | undefined {
  const [instruction, command] = CLEAR.exec(reply) ?? RESUME.exec(reply) ?? [];
  return instruction && command ? { reply: reply.replace(instruction, ""), command } : undefined;
}

async function finishErrand(file: string): Promise<void> {
  const left = fs.statSync(file, { throwIfNoEntry: false });
  if (!left) return;
  const errand = JSON.parse(fs.readFileSync(file, "utf8")) as Errand;
  fs.rmSync(file);
  if (Date.now() - left.mtimeMs > LONGEST_SWITCH_MS) return;
  await session.log(errand.reply);
  if (errand.command === "/clear") await session.send({ prompt: FIRST_MESSAGE });
}

function awaitErrands(file: string): void {
  let errand: Errand | undefined;
  session.on("hook.end", ({ data }) => {
    errand ??= errandIn(data.output?.reason ?? "");
  });
  session.on("session.idle", () => {
    if (!errand) return;
    fs.writeFileSync(file, JSON.stringify(errand), { mode: 0o600 });
    void session.rpc.commands.enqueue({ command: errand.command });
    errand = undefined;
  });
}

if (session.workspacePath) {
  const file = path.join(session.workspacePath, "..", `.pi-refactor-${process.ppid}`);
  awaitErrands(file);
  await finishErrand(file);
}
