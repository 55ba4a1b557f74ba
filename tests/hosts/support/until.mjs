import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a loaded machine: it ends a hung test, and measures nothing. */
const PATIENCE_MS = Number(process.env.HOST_TEST_PATIENCE_MS ?? 300_000);

/** Polls until `probe` gives something truthy, and returns that. `what` may be a function, for a late description. */
export async function until(what, probe) {
  const deadline = Date.now() + PATIENCE_MS;
  // A probe may start a process, and so take the processor from what it waits for.
  for (let pause = 10; ; pause = Math.min(2 * pause, 160)) {
    const found = await probe();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${typeof what === "function" ? what() : what}`);
    await sleep(pause);
  }
}
