/** A task that drifts, and what must hold once it has been restarted. */
import assert from "node:assert/strict";
import { until } from "../support/until.mjs";
import { agentRequests } from "./hosts.mjs";

export const REQUEST = "Make app.txt greet the user";
export const WORDS = 'keep "quotes", $HOME and !`touch ran.txt` as typed';

/** Longer than one command-line argument may be, and than any host's limit on a hook's output. */
export const LONG_REQUEST = `${REQUEST}\n${Array.from({ length: 6000 }, (_, n) => `Rule ${n}: greet in café.`).join("\n")}`;

const PROSE = "MY-STALE-THEORY";
export const DRIFTED = `Done, going by ${PROSE}.`;

/** Leaves uncommitted work of the user's own, and scripts a turn that commits, edits and fails. Gives the base. */
export function scriptDrift(host, sandbox, model) {
  sandbox.write("notes.txt", "mine\n");
  const command = "echo wrong > app.txt && git commit -qam Attempt && echo junk > junk.txt && ls missing.txt";
  model.script({ text: `I rely on ${PROSE}.`, tools: [host.shell(command)] }, DRIFTED);
  return sandbox.git("rev-parse", "HEAD");
}

export function assertDrifted(sandbox) {
  assert.equal(sandbox.git("log", "-1", "--format=%s"), "Attempt");
  assert.deepEqual([sandbox.read("app.txt"), sandbox.read("junk.txt")], ["wrong\n", "junk\n"]);
}

export function assertAtBase(sandbox, base) {
  assert.equal(sandbox.git("rev-parse", "HEAD"), base);
  assert.equal(sandbox.git("status", "--porcelain"), "?? notes.txt");
  assert.deepEqual([sandbox.read("app.txt"), sandbox.read("notes.txt")], ["original\n", "mine\n"]);
}

export const backups = (sandbox) =>
  sandbox.git("for-each-ref", "--format=%(refname:lstrip=-1)", "refs/pi-refactor/backups").match(/\d+/g) ?? [];

export const latestPacket = (sandbox) => sandbox.read(`.git/pi-refactor/packets/${backups(sandbox).at(-1)}.md`);

/** The session is the task's second attempt, and has the user's first request as typed. */
export function assertInherits(sandbox, session, request) {
  assert.equal(sandbox.refactor("status", "--session", session).session.attempt, 2);
  assert.equal(sandbox.refactor("evidence", "U1", "--session", session).text, request);
}

/** Waits for the agent's request with this number, counting from 1. */
export const agentRequest = (model, number) => until(`request ${number}`, () => agentRequests(model)[number - 1]);

/** Every string in a request, whatever its role. */
export function allText(value) {
  if (typeof value === "string") return value;
  return typeof value === "object" && value ? Object.values(value).map(allText).join("\n") : "";
}

export function assertFresh(request) {
  assert.ok(!allText(request.body).includes(PROSE), "the old assistant's prose is in the request");
  assert.deepEqual(request.messages.filter(({ role }) => role === "assistant" || role === "tool"), []);
}

/** The request holds the newest packet, whole and once, and nothing of the old conversation. */
export function assertOpensOnPacket(sandbox, request, ...userTexts) {
  const packet = latestPacket(sandbox).trim();
  for (const text of [...userTexts.map((text) => text.replace(/^/gm, "> ")), "missing.txt"]) {
    assert.ok(packet.includes(text), `no ${text.slice(0, 60)} in the packet`);
  }
  const around = allText(request.body).split(packet);
  assert.equal(around.length - 1, 1, "copies of the packet in the request");
  assert.ok(!around.join("").includes(REQUEST), "the old request is there outside the packet");
  assertFresh(request);
}

/** Waits until this many turns of the newest session have ended, and gives them. */
export function endedTurns(sandbox, count) {
  return until(`${count} ended turns`, () => {
    const turns = sandbox.refactor("timeline").turns.filter(({ ended }) => ended);
    return turns.length >= count && turns;
  });
}

/** The text goes as a bracketed paste. After mere fast typing, a host guesses that Enter is part of a paste too. */
export async function enter(terminal, line) {
  const shown = () => terminal.screen.split(line).length;
  const before = shown();
  terminal.type(`\x1b[200~${line} \x1b[201~`);
  await until(() => `${line} on this screen:\n${terminal.screen}`, () => shown() > before);
  terminal.press("Enter");
}
