/**
 * Types for the user what our hook's reply tells them to: `/clear` and a first message, or `/resume`.
 * Copilot starts an extension afresh in each session, so a file carries the rest of the job across.
 */
import fs from "node:fs";
import path from "node:path";
import { joinSession } from "@github/copilot-sdk/extension";

/** The driver's effect, which our hook leaves in the session's folder. */
interface FollowUp {
  command: string;
  message: string | null;
  /** The reply, which leaves the screen with its session. */
  report: string;
}

/** An older one was left by a Copilot that has gone, or that had not loaded us. */
const LONGEST_SWITCH_MS = 60_000;

const session = await joinSession({});

function take(file: string): FollowUp | undefined {
  const left = fs.statSync(file, { throwIfNoEntry: false });
  if (!left) return undefined;
  const followUp = JSON.parse(fs.readFileSync(file, "utf8")) as FollowUp;
  fs.rmSync(file);
  return Date.now() - left.mtimeMs > LONGEST_SWITCH_MS ? undefined : followUp;
}

if (session.workspacePath) {
  const fromHook = path.join(session.workspacePath, "pi-refactor-follow-up.json");
  const carried = path.join(session.workspacePath, "..", `.pi-refactor-${process.ppid}`);
  session.on("session.idle", () => {
    const followUp = take(fromHook);
    if (!followUp) return;
    fs.writeFileSync(carried, JSON.stringify(followUp), { mode: 0o600 });
    void session.rpc.commands.enqueue({ command: followUp.command });
  });

  const begun = take(carried);
  if (begun) await session.log(`\`\`\`\`text\n${begun.report}\n\`\`\`\``);
  if (begun?.message) await session.send({ prompt: begun.message });
}
