/** The pi extension. `resume/` needs no binary; `refactor/` is a front end of the binary's driver. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Commands } from "./commands.ts";
import { registerAttempt } from "./refactor/attempt.ts";
import { registerCommands } from "./refactor/command.ts";
import { reportEvents } from "./refactor/events.ts";
import { PiFront } from "./refactor/front.ts";
import { registerResumeCommands } from "./resume/commands.ts";
import { registerResumeHooks } from "./resume/hooks.ts";

export default function piRefactor(pi: ExtensionAPI): void {
  const commands = new Commands(pi);
  const front = new PiFront(pi, reportEvents(pi));

  registerResumeHooks(pi);
  registerResumeCommands(pi, commands, () => front.isMoving);
  registerAttempt(pi);
  registerCommands(pi, commands, front);
}
