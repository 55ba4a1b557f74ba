/** /refactor. The binary carries it out and words the reply; this shows the reply and changes the session. */
import { describeError, RefactorError } from "../../common/errors.ts";
import { type Cut, type Reply, typed } from "../../common/typed.ts";
import { markerOf, type OpenCode, textOf } from "./host.ts";
import type { Recorder } from "./recorder.ts";

export interface Context {
  host: OpenCode;
  recorder: Recorder;
  cwd: string;
}

const running = new Set<string>();

export async function refactor(context: Context, session: string, text: string): Promise<void> {
  const { host } = context;
  try {
    const reply = await run(context, session, text);
    if (reply.restart) await openAttempt(context, session, reply.text, reply.restart);
    else if (reply.cut) await cutConversation(context, session, reply.text, reply.cut);
    else if (reply.resume) await goBack(host, session, reply.text, reply.resume);
    else await host.tell(session, reply.text, reply.exit_code === 0 ? "info" : "error");
  } catch (error) {
    const cause = describeError(error);
    await host.tell(session, cause, "error").catch(() => host.toast(cause, "error"));
  }
}

async function run({ host, recorder, cwd }: Context, session: string, text: string): Promise<Reply> {
  if (running.has(cwd)) throw new RefactorError("busy", "Another /refactor is under way.", "Wait for it to finish.");
  running.add(cwd);
  try {
    await recorder.settled();
    await recorder.adoptFork(session);
    const request = { text, cwd, source: { session, host: "opencode" as const } };
    // A refusal or a question leaves a running turn alone.
    const reply = await typed("opencode", "run", { ...request, is_busy: await host.isBusy(session) });
    if (!reply.needs_idle) return reply;
    await host.interrupt(session);
    recorder.closeTurn(session);
    await recorder.settled();
    return await typed("opencode", "run", request);
  } finally {
    running.delete(cwd);
  }
}

async function openAttempt(
  { host, recorder }: Context,
  old: string,
  report: string,
  { backup, packet, packet_file }: NonNullable<Reply["restart"]>,
): Promise<void> {
  try {
    const session = await host.createLike(await host.session(old));
    await recorder.start(session.id, backup);
    await host.select(session.id);
    await host.submit(session, packet, report);
  } catch (error) {
    throw new RefactorError(
      "session_not_opened",
      `${report}\nThe new session did not open: ${describeError(error)}`,
      `Begin one and ask it to carry out ${packet_file}`,
    );
  }
}

/** By a fork: OpenCode's own revert would change files too, and lose the later turns at the next prompt. */
async function cutConversation({ host, recorder }: Context, old: string, report: string, cut: Cut): Promise<void> {
  const prompt = (await host.prompts(old)).find(({ info }) => markerOf(info) === cut.marker);
  const fork = prompt && (await host.forkBefore(old, prompt.info.id).catch(() => undefined));
  if (!prompt || !fork) return host.tell(old, `${report}\n${cut.failed}`, "warning");
  await recorder.start(fork.id);
  await host.select(fork.id);
  await host.tell(fork.id, `${report}\n${cut.done}`, "success");
  await host.fillInput(textOf(prompt.parts));
}

async function goBack(host: OpenCode, current: string, report: string, owner: string): Promise<void> {
  // The user may have deleted that session since.
  const { id } = await host.session(owner).catch(() => ({ id: current }));
  await host.select(id);
  await host.tell(id, report, "success");
}
