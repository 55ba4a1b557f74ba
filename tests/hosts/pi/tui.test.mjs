import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { hasTmux } from "../support/terminal.mjs";
import { until } from "../support/until.mjs";
import { bash, lines, setUp } from "./driver.mjs";

async function enter(terminal, text) {
  terminal.type(text);
  await terminal.sees(text);
  terminal.press("Enter");
}

async function choose(terminal, ...labels) {
  for (const label of labels) {
    terminal.press("Down");
    await terminal.sees(`→ ${label}`);
  }
  terminal.press("Enter");
}

describe("the TUI", { skip: !hasTmux && "tmux is not installed" }, () => {
  const shortcuts = [
    { name: "alt+r by default", key: "M-r", args: [] },
    { name: "the user's key in an untrusted project", key: "M-u", args: ["--no-approve"], isConfigured: true },
    { name: "the project's key once it is trusted", key: "M-j", args: ["--approve"], isConfigured: true },
  ];
  for (const { name, key, args, isConfigured } of shortcuts) {
    test(`after Esc, ${name} resumes the answer`, async (t) => {
      const { tui, model, box, agentFile } = await setUp(t, { daemon: false });
      if (isConfigured) {
        box.write(agentFile("extensions/pi-retry/config.json"), { shortcut: "alt+u" });
        box.write(".pi/extensions/pi-retry/config.json", { shortcut: "alt+j" });
      }
      const terminal = await tui(...args);
      model.script({ text: "The first half", end: "hang" }, " and the second.");
      await enter(terminal, "Tell me.");
      await terminal.sees("The first half");
      terminal.press("Escape");
      await terminal.sees(/aborted(?![^]*Working)/);
      terminal.press(key);
      await terminal.sees("The first half and the second.");
      assert.deepEqual(lines(model.last), ["user: Tell me.", "assistant: The first half"]);
    });
  }

  test("/refactor: Enter alone and Esc both cancel; then edit, restart, and restore from the list", async (t) => {
    const { tui, model, box } = await setUp(t, { format: "anthropic" });
    const terminal = await tui();
    model.script(bash("seq 100 > app.txt"), "That went badly.");
    await enter(terminal, "Fix the parser.");
    await terminal.sees("That went badly.");

    await enter(terminal, "/refactor first wish");
    await terminal.sees("→ Cancel");
    terminal.press("Enter");
    await terminal.sees("Cancelled. Nothing was changed.");

    model.script({ text: "## Les", end: "hang" });
    await enter(terminal, "/refactor second wish");
    await terminal.sees("New requirement: second");
    await choose(terminal, "Restart");
    await model.request(3);
    await terminal.sees("Sharpening the packet");
    terminal.press("Escape");
    await until("the spinner to go", () => !terminal.screen.includes("Sharpening"));
    assert.deepEqual(box.refactor("recover", "list").backups, []);

    model.script("Nothing useful.", "A fresh start.");
    await enter(terminal, "/refactor third wish");
    await terminal.sees("New requirement: third");
    await choose(terminal, "Restart", "Read and edit");
    await terminal.sees("Submit it to restart");
    await enter(terminal, " Mind the lexer.");
    await terminal.sees(/`\/refactor undo` takes this back\.\s+A fresh start\./);
    assert.match(model.last.messages[0].text, /^# Refactor packet[^]*Mind the lexer\./);
    assert.equal(box.read("app.txt"), "original\n");

    await enter(terminal, "/refactor list");
    await terminal.sees("Backups, newest first");
    terminal.press("Enter");
    await terminal.sees("-original");
    terminal.press("Right", "PageDown", "Space", "PageDown");
    await terminal.sees("+100");
    await choose(terminal, "Restore…");
    await terminal.sees("→ Cancel");
    await choose(terminal, "Restore");
    await terminal.sees("This is the session that made these files.");
    await terminal.sees("That went badly.");
    assert.match(box.read("app.txt"), /^100$/m);
  });

  test("/fork brings the files along, and /rewind puts the prompt back in the editor", async (t) => {
    const { tui, model, box } = await setUp(t);
    const terminal = await tui();
    for (const word of ["one", "two"]) {
      model.script(bash(`echo ${word} > app.txt`), `Wrote ${word}.`);
      await enter(terminal, `Write ${word}.`);
      await terminal.sees(RegExp(`Wrote ${word}(?![^]*Working)`));
    }
    await enter(terminal, "/fork");
    await terminal.sees("Fork from");
    terminal.press("Enter");
    await terminal.sees("→ Leave the files as they are");
    await choose(terminal, "Bring the files along");
    await terminal.sees("Forked to new session");
    assert.equal(box.read("app.txt"), "one\n");

    terminal.press("C-u");
    await enter(terminal, "/rewind 1 both");
    await terminal.sees("→ Cancel");
    await choose(terminal, "Rewind");
    await terminal.sees(/back to before turn 1[^]*Write one\./);
    assert.equal(box.read("app.txt"), "original\n");
  });
});
