/** Carries out /refactor. Typing it is the consent, so the reply says what changed and how to undo it. */
import type { Daemon } from "../../common/daemon.ts";
import { describeMoved, describePlan } from "../../common/describe.ts";
import { describeError, RefactorError } from "../../common/errors.ts";
import type { Action, Moved } from "../../common/protocol.ts";
import { parseCommand, USAGE } from "./command.ts";
import type { OpenCode } from "./host.ts";
import type { Recorder } from "./recorder.ts";

export interface Context {
  daemon: Daemon;
  host: OpenCode;
  recorder: Recorder;
  cwd: string;
}

const moving = new Set<string>();

export async function refactor(context: Context, session: string, typed: string): Promise<void> {
  const { daemon, host, recorder, cwd } = context;
  try {
    const command = parseCommand(typed, { session, host: "opencode" });
    if (!command) return await host.tell(session, USAGE, "info");
    await recorder.settled();
    await recorder.adoptFork(session);
    if (command.dryRun) {
      const plan = await daemon.call("plan", { cwd, action: command.action });
      return await host.tell(session, `${describePlan(plan)}\nThis was a dry run: nothing changed.`, "info");
    }
    const moved = await move(context, session, command.action);
    await (command.action.kind === "restart" ? openAttempt(context, session, moved) : goBack(host, session, moved));
  } catch (error) {
    const text = describeError(error);
    await host.tell(session, text, "error").catch(() => host.toast(text, "error"));
  }
}

async function move({ daemon, host, recorder, cwd }: Context, session: string, action: Action): Promise<Moved> {
  if (moving.has(cwd)) throw new RefactorError("busy", "Another /refactor is under way.", "Wait for it to finish.");
  moving.add(cwd);
  try {
    if (await host.isBusy(session)) {
      // Planning first lets a refusal leave the turn running.
      await daemon.call("plan", { cwd, action });
      await host.interrupt(session);
      recorder.closeTurn(session);
      await recorder.settled();
    }
    return await daemon.call("move", { cwd, action });
  } finally {
    moving.delete(cwd);
  }
}

async function openAttempt({ host, recorder }: Context, old: string, moved: Moved): Promise<void> {
  const notice = `${describeMoved(moved)}\nTo take it back: /refactor undo`;
  try {
    const session = await host.createLike(await host.session(old));
    await recorder.start(session.id, moved.backup.id);
    await host.select(session.id);
    await host.toast(notice, "success");
    await host.submit(session, moved.packet ?? "", notice);
  } catch (error) {
    throw new RefactorError(
      "session_not_opened",
      `${notice}\nThe new session did not open: ${describeError(error)}`,
      `Begin one and ask it to carry out ${moved.packet_file}`,
    );
  }
}

async function goBack(host: OpenCode, current: string, moved: Moved): Promise<void> {
  const owner = moved.session?.host === "opencode" ? moved.session.id : current;
  // The user may have deleted that session since.
  const { id } = await host.session(owner).catch(() => ({ id: current }));
  await host.select(id);
  await host.tell(id, `${describeMoved(moved)}\nTo take it back: /refactor undo`, "success");
}
