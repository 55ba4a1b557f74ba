/** /rewind, and the offer to bring the files along on /tree and /fork. */
import type { ExtensionAPI, ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describeError, hasCode, RefactorError } from "../../common/errors.ts";
import type { Action, Turn } from "../../common/protocol.ts";
import { count, firstWords } from "../../common/text.ts";
import type { Commands } from "../commands.ts";
import { sourceOf } from "../conversation.ts";
import { pick, table, tell } from "../ui.ts";
import { cancelled, type Job } from "./job.ts";
import { forkOf, noteFollowed, type Point, pointAt } from "./lineage.ts";
import type { Mover } from "./mover.ts";

const USAGE = "/rewind [N [both|files|conversation] [--yes]] goes back to before turn N.";
const SCOPES = { both: "Files and conversation", files: "Files only", conversation: "Conversation only" };
type Scope = keyof typeof SCOPES;
type Rewind = Extract<Action, { kind: "rewind" }>;

export function registerRewind(pi: ExtensionAPI, commands: Commands, mover: Mover): void {
  commands.add("rewind", {
    description: "Take the files, the conversation or both back to before a turn",
    run: async (args, ctx) => {
      if (args.trim() === "help") return tell(ctx, USAGE);
      const match = /^(?:(\d+)(?:\s+(both|files|conversation))?(\s+--yes)?)?$/.exec(args.trim());
      if (!match) throw new RefactorError("usage", `/rewind does not take "${firstWords(args, 40)}".`, USAGE);
      const [, number, scope, yes] = match;
      await mover.run(ctx, async (job) => {
        const turn = await chooseTurn(ctx, job, number);
        if (!turn) return;
        const chosen = await chooseScope(ctx, job, turn, scope as Scope | undefined, yes !== undefined);
        const action: Rewind = { kind: "rewind", number: turn.number };
        const parts = { files: chosen !== "conversation" && action, prompt: chosen !== "files" && promptOf(ctx, turn) };
        await rewind(pi, ctx, job, turn.number, parts, yes !== undefined);
      });
    },
  });

  let destination: Point | undefined;
  pi.on("session_before_tree", ({ preparation: { targetId } }, ctx) => {
    // pi goes to just before a prompt, and to just after anything else.
    const entry = ctx.sessionManager.getEntry(targetId);
    const isPrompt = entry?.type === "custom_message" || (entry?.type === "message" && entry.message.role === "user");
    destination = pointAt(ctx, targetId, isPrompt);
  });
  pi.on("session_tree", (_event, ctx) => offerFiles(pi, ctx, mover, destination));
  pi.on("session_start", (event, ctx) => offerFiles(pi, ctx, mover, forkOf(event)?.point));
}

async function readTurns(ctx: ExtensionContext, job: Job): Promise<Turn[]> {
  return (await job.call("Reading the checkpoints…", "timeline", { cwd: ctx.cwd, source: sourceOf(ctx) })).turns;
}

async function chooseTurn(ctx: ExtensionContext, job: Job, number: string | undefined): Promise<Turn | undefined> {
  const turns = (await readTurns(ctx, job)).toReversed();
  if (number !== undefined) {
    const turn = turns.find((candidate) => candidate.number === Number(number));
    if (!turn) throw new RefactorError("usage", `This session has no turn ${number}.`, "/rewind alone lists them.");
    return turn;
  }
  if (turns.length === 0) return void tell(ctx, "There is no turn to go back to yet.");
  const live = new Set(ctx.sessionManager.getBranch().map(({ id }) => id));
  const cells = (turn: Turn): string[] => describeTurn(turn, !turn.marker || live.has(turn.marker));
  if (!ctx.hasUI) return void tell(ctx, [...table(turns.map(cells)), USAGE].join("\n"));
  return pick(ctx, "Go back to before which turn?", turns, cells, job.signal);
}

function describeTurn({ number, words, files, last_check: check }: Turn, isLive: boolean): string[] {
  return [
    `${number}`,
    firstWords(`${isLive ? "" : "(other branch) "}${words ?? "(a checkpoint taken by hand)"}`, 40),
    count(files.length, "file"),
    check ? `${check.outcome}: ${firstWords(check.command, 40)}` : "",
  ];
}

/** `/refactor rewind N` takes back the conversation too, if it has that prompt. */
export async function rewindAsTyped(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  job: Job,
  action: Rewind,
  yes: boolean,
): Promise<void> {
  const turn = (await readTurns(ctx, job)).find(({ number }) => number === action.number && !action.after);
  await rewind(pi, ctx, job, action.number, { files: action, prompt: turn && promptOf(ctx, turn) }, yes);
}

/** The id of the turn's prompt, if this session has it. */
function promptOf(ctx: ExtensionContext, { marker }: Turn): string | undefined {
  return marker ? ctx.sessionManager.getEntry(marker)?.id : undefined;
}

async function chooseScope(
  ctx: ExtensionContext,
  job: Job,
  turn: Turn,
  given: Scope | undefined,
  yes: boolean,
): Promise<Scope> {
  const scopes: Scope[] = promptOf(ctx, turn) ? ["both", "files", "conversation"] : ["files"];
  const asks = given === undefined && !yes && ctx.hasUI && scopes.length > 1;
  const scope = asks
    ? await pick(ctx, "Take back what?", scopes, (key) => [SCOPES[key]], job.signal)
    : (given ?? scopes[0]);
  if (!scope) throw cancelled();
  if (scopes.includes(scope)) return scope;
  const { number } = turn;
  throw new RefactorError("usage", `Turn ${number} is not in this conversation.`, `Try /rewind ${number} files.`);
}

async function rewind(
  pi: ExtensionAPI,
  ctx: ExtensionCommandContext,
  job: Job,
  number: number,
  { files, prompt }: { files: Rewind | false; prompt: string | false | undefined },
  yes: boolean,
): Promise<void> {
  const session = ctx.sessionManager.getSessionId();
  const title = `Take the files back to ${files && files.after ? "after" : "before"} turn ${number}?`;
  const done = files && (await job.move({ ...files, session }, { title, choices: ["Rewind"], yes }));
  const lines = done ? [done.report] : [];
  if (prompt) {
    const leaf = ctx.sessionManager.getLeafId();
    const obstacle = await ctx.navigateTree(prompt).then(
      (result) => (result.cancelled ? "another extension cancelled it" : undefined),
      (error: unknown) => describeError(error),
    );
    if (done && !obstacle) noteFollowed(pi, { backup: done.moved.backup.id, leaf });
    const outcome = obstacle ? `was left: ${obstacle}` : `is back to before turn ${number}; /tree has the later turns`;
    lines.push(`The conversation ${outcome}.`);
  }
  tell(ctx, lines.join("\n"));
}

async function offerFiles(pi: ExtensionAPI, ctx: ExtensionContext, mover: Mover, point?: Point): Promise<void> {
  if (!point || !ctx.hasUI || !(await mover.canOffer()) || !ctx.isIdle()) return;
  try {
    await mover.run(ctx, async (job) => {
      const checkpoint = checkpointAt(point, await readTurns(ctx, job));
      if (!checkpoint) return;
      const action: Action = { kind: "rewind", ...checkpoint, session: ctx.sessionManager.getSessionId() };
      const proposed = await job.plan(action);
      const movesAgentWork =
        proposed.files.some((file) => !file.between_turns) || proposed.from.commit !== proposed.to.commit;
      if (!movesAgentWork) return;
      const agreed = await job.confirm(action, proposed, {
        title: `Bring the files along, as they were ${checkpoint.after ? "after" : "before"} turn ${checkpoint.number}?`,
        choices: ["Bring the files along"],
        decline: "Leave the files as they are",
      });
      const { moved, report } = await job.apply(agreed);
      noteFollowed(pi, { backup: moved.backup.id });
      tell(ctx, report);
    });
  } catch (error) {
    if (!hasCode(error, "cancelled")) tell(ctx, `The files were not brought along. ${describeError(error)}`, "warning");
  }
}

/** A point within a turn has no checkpoint of its own, and takes that turn's end. */
function checkpointAt({ path, isBefore }: Point, turns: Turn[]): { number: number; after: boolean } | undefined {
  const byMarker = new Map(turns.map((turn) => [turn.marker, turn]));
  const turn = byMarker.get(path.findLast((id) => byMarker.has(id)) ?? "");
  return turn && { number: turn.number, after: !(isBefore && turn.marker === path.at(-1)) };
}
