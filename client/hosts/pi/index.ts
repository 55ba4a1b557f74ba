/** The pi extension. `resume/` needs no daemon; `refactor/` leaves all git and packet work to it. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Daemon } from "../common/daemon.ts";
import { Commands } from "./commands.ts";
import { registerAttempt } from "./refactor/attempt.ts";
import { registerBriefing } from "./refactor/briefing.ts";
import { registerRefactor } from "./refactor/command.ts";
import { Mover } from "./refactor/mover.ts";
import { Recorder } from "./refactor/recorder.ts";
import { registerRewind } from "./refactor/rewind.ts";
import { registerResumeCommands } from "./resume/commands.ts";
import { registerResumeHooks } from "./resume/hooks.ts";

export default function piRefactor(pi: ExtensionAPI): void {
  const commands = new Commands(pi);
  const daemon = new Daemon();
  const recorder = new Recorder(pi, daemon);
  const mover = new Mover(pi, daemon, recorder);

  registerResumeHooks(pi);
  registerResumeCommands(pi, commands, () => mover.isMoving);
  registerAttempt(pi, daemon);
  registerBriefing(pi, daemon, recorder);
  registerRefactor(pi, commands, mover);
  registerRewind(pi, commands, mover);
}
