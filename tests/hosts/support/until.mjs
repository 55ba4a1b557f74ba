import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a loaded machine: it ends a hung test, and measures nothing. */
const PATIENCE_MS = Number(process.env.HOST_TEST_PATIENCE_MS ?? 300_000);

/** Polls until `probe` gives something truthy, and returns that. `what` may be a function, for a late description. */
export async function until(what, probe) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${typeof what === "function" ? what() : what}`);
    await sleep(25);
  }
}
