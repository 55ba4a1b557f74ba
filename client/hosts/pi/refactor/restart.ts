/** A restart: plan, confirm, compact, edit, apply, and open the next attempt. */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describeError, RefactorError } from "../../common/errors.ts";
import type { Action, Moved } from "../../common/protocol.ts";
import { firstWords } from "../../common/text.ts";
import type { Order } from "../../common/typed.ts";
import { branchMessages, sourceOf } from "../conversation.ts";
import { reportError } from "../ui.ts";
import { countSpending, openSession, type NextSession } from "./attempt.ts";
import { compact, type Compaction } from "./compaction.ts";
import { cancelled, type Job, type Question } from "./job.ts";
import type { Mover } from "./mover.ts";
import { editPacket } from "./packet-editor.ts";

const RESTART = "Restart";
const EDIT = "Read and edit the packet, then restart";

type RestartOrder = Order & { action: Extract<Action, { kind: "restart" }> };

interface Attempt {
  session: NextSession;
  moved: Moved;
  report: string;
}

export async function restart(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  mover: Mover,
  order: RestartOrder,
): Promise<void> {
  if (order.edit && !ctx.hasUI) {
    throw new RefactorError("usage", "pi has no editor in this mode.", "`/refactor packet` names a file to edit.");
  }
  let images: ImageContent[] = [];
  let attempt: Attempt | undefined;
  await mover.run(ctx, async (job) => {
    images = userImages(ctx);
    attempt = await moveToNextSession(pi, ctx, job, order);
  });
  if (attempt) await submitPacket(attempt, images);
}

async function moveToNextSession(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  job: Job,
  order: RestartOrder,
): Promise<Attempt | undefined> {
  const { words = "" } = order.action;
  refuseIfUntried(ctx, words);
  const action: Action = { ...order.action, source: sourceOf(ctx) };
  const question: Question = {
    title: "Restart this task in a new session?",
    preface: words && `New requirement: ${firstWords(words, 200)}`,
    choices: order.edit ? [EDIT] : [RESTART, EDIT],
    yes: order.yes,
  };
  const agreed = await job.confirm(action, await job.plan(action), question);
  const { edited_packet: edited, remark } = agreed.worded;
  const compaction: Compaction = order.plain || edited ? { notes: [] } : await compact(pi, ctx, job, agreed.plan);

  let session: NextSession | undefined;
  try {
    if (job.signal.aborted) throw cancelled();
    const proposed = edited ?? compaction.packet ?? agreed.plan.packet ?? "";
    const packet = (agreed.choice === EDIT ? await editPacket(ctx, proposed) : undefined) ?? edited;
    const done = await job.apply(agreed, { source: sourceOf(ctx), compaction: compaction.reply, packet });
    const { moved } = done;
    const report = [remark, ...compaction.notes, done.report].filter(Boolean).join("\n");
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
