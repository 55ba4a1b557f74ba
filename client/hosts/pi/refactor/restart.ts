/** A restart: plan, confirm, compact, edit, apply, and open the next attempt. */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describeMoved, describePlan } from "../../common/describe.ts";
import { describeError, RefactorError } from "../../common/errors.ts";
import type { Action, Moved } from "../../common/protocol.ts";
import { firstWords } from "../../common/text.ts";
import { branchMessages, sourceOf } from "../conversation.ts";
import { reportError, tell } from "../ui.ts";
import type { RestartArguments } from "./arguments.ts";
import { countSpending, openSession, type NextSession } from "./attempt.ts";
import { compact, type Compaction } from "./compaction.ts";
import { cancelled, type Job, type Question } from "./job.ts";
import type { Mover } from "./mover.ts";
import { editPacket } from "./packet-editor.ts";

const RESTART = "Restart";
const EDIT = "Read and edit the packet, then restart";
const HOW_TO_UNDO = "/refactor undo brings back the files and the session.";

interface Attempt {
  session: NextSession;
  moved: Moved;
  report: string;
}

export async function restart(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  mover: Mover,
  args: RestartArguments,
): Promise<void> {
  if (args.switches.has("--edit") && !ctx.hasUI) {
    throw new RefactorError("usage", "pi has no editor in this mode.", "Leave out --edit; --dry-run shows the packet.");
  }
  let images: ImageContent[] = [];
  let attempt: Attempt | undefined;
  await mover.run(ctx, async (job) => {
    images = userImages(ctx);
    attempt = await moveToNextSession(pi, ctx, job, args);
  });
  if (attempt) await submitPacket(attempt, images);
}

async function moveToNextSession(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  job: Job,
  { restart, switches }: RestartArguments,
): Promise<Attempt | undefined> {
  refuseIfUntried(ctx, restart.words);
  const action: Action = { kind: "restart", ...restart, source: sourceOf(ctx) };
  const proposed = await job.plan(action);
  if (switches.has("--dry-run")) return void tell(ctx, `${describePlan(proposed)}\n\n${proposed.packet}`);

  const question: Question = {
    title: "Restart this task in a new session?",
    preface: restart.words && `New requirement: ${firstWords(restart.words, 200)}`,
    choices: switches.has("--edit") ? [EDIT] : [RESTART, EDIT],
    yes: switches.has("--yes"),
  };
  const { plan, choice } = await job.confirm(action, proposed, question);
  const compaction: Compaction = switches.has("--plain") ? { notes: [] } : await compact(pi, ctx, job, plan);

  let session: NextSession | undefined;
  try {
    if (job.signal.aborted) throw cancelled();
    const packet = choice === EDIT ? await editPacket(ctx, compaction.packet ?? plan.packet ?? "") : undefined;
    const moved = await job.apply({ plan: plan.id, source: sourceOf(ctx), compaction: compaction.reply, packet });
    const report = [describeMoved(moved), ...compaction.notes, HOW_TO_UNDO].join("\n");
    session = await openSession(pi, ctx, { backup: moved.backup.id, report, compaction: compaction.spending });
    if (session) return { session, moved, report };
    throw await putBack(ctx, job, moved);
  } finally {
    if (!session && compaction.spending) countSpending(pi, compaction.spending);
  }
}

function refuseIfUntried(ctx: ExtensionContext, words: string): void {
  const hasWorked = branchMessages(ctx).some(
    (message) => message.role === "bashExecution" || (message.role === "assistant" && message.content.length > 0),
  );
  if (hasWorked || words !== "") return;
  throw new RefactorError(
    "nothing_to_restart",
    "There is nothing to restart: the agent has done nothing in this session yet.",
    "Send a prompt, or /retry one that failed. `pi --resume` opens an earlier session.",
  );
}

/** Not cancellable: without it, the old conversation would go on over files that it does not know were reset. */
async function putBack(ctx: ExtensionContext, job: Job, { backup }: Moved): Promise<RefactorError> {
  const veto = "Another extension cancelled the new session";
  try {
    await job.connection.call("move", { cwd: ctx.cwd, action: { kind: "restore", id: backup.id } });
    return new RefactorError("vetoed", `${veto}, so the files were put back.`, "Turn that extension off to restart.");
  } catch (error) {
    return new RefactorError(
      "vetoed",
      `${veto}, and the files could not be put back. ${describeError(error)}`,
      `They are safe in a backup: run \`pi-refactor recover restore ${backup.id}\`.`,
    );
  }
}

async function submitPacket({ session, moved, report }: Attempt, images: ImageContent[]): Promise<void> {
  const { hasUI } = session;
  const run = session
    .sendUserMessage([{ type: "text", text: moved.packet ?? "" }, ...images])
    .catch((error: unknown) => {
      const cause = `${report}\nThe packet could not be sent. ${describeError(error)}`;
      reportError(session, new RefactorError("not_sent", cause, `It is saved in ${moved.packet_file}.`));
    });
  // Print mode exits as soon as a command returns; elsewhere the command should not last the whole attempt.
  if (!hasUI) await run;
}

/** A packet is text, so the user's images travel beside it. */
function userImages(ctx: ExtensionContext): ImageContent[] {
  return branchMessages(ctx)
    .flatMap((message) => (message.role === "user" && Array.isArray(message.content) ? message.content : []))
    .filter((block) => block.type === "image");
}
