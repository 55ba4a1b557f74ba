/** `browse`, on a session of a real host. With UPDATE_DOCS=1 it also draws the picture in the README. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { picture } from "../support/picture.mjs";
import { binary, projectRoot } from "../support/sandbox.mjs";
import { Terminal } from "../support/terminal.mjs";
import { agentRequests, claude, setUp } from "./hosts.mjs";
import * as task from "./task.mjs";

const COLUMNS = 100;
const CHECK = "python3 -m unittest";
const files = {
  ".gitignore": "__pycache__\n",
  "duration.py": `import re

UNITS = {"h": 3600, "m": 60, "s": 1}


def parse_duration(text):
    number, unit = re.match(r"(\\d+)(\\w)", text).groups()
    return int(number) * UNITS[unit]
`,
  "test_duration.py": `import unittest
from duration import parse_duration


class Durations(unittest.TestCase):
    def test_two_units(self):
        self.assertEqual(parse_duration("1h30m"), 5400)
`,
};

/** The second turn's second step breaks what the first turn mended. */
async function threeTurns(sandbox, model) {
  const file_path = path.join(sandbox.repo, "duration.py");
  const edit = (old_string, new_string) => ({ name: "Edit", input: { file_path, old_string, new_string } });
  let session;
  const turn = async (words, ...calls) => {
    model.script(...[{ name: "Read", input: { file_path } }, ...calls].map((call) => ({ tools: [call] })), "Done.");
    session = await claude.say(sandbox, words, session);
  };
  const oneUnit = files["duration.py"].split("(text):\n")[1];
  const everyUnit = '    parts = re.findall(r"(\\d+)(\\w)", text)\n    return sum(int(n) * UNITS[unit] for n, unit in parts)\n';
  await turn('parse_duration("1h30m") should give 5400.', edit(oneUnit, everyUnit), claude.shell(CHECK));
  await turn(
    "Accept days too, and spaces between the parts.",
    edit('{"h"', '{"d": 86400, "h"'),
    edit('(\\w)", text)', '(\\w)\\b", text.lower())'),
    claude.shell(CHECK),
  );
  await turn("Write a short guide.", claude.create(path.join(sandbox.repo, "GUIDE.md"), "# Durations\n"));
  return session;
}

test("claude: a step is found and reverted, the model is told, and a restart opens the host", async (t) => {
  const { sandbox, model } = await setUp(t, [claude], { files });
  sandbox.env.PYTHONDONTWRITEBYTECODE = "1";
  const session = await threeTurns(sandbox, model);
  const terminal = new Terminal(sandbox, [binary, "browse"], { columns: COLUMNS, rows: 21 });
  const press = (keys, shown) => {
    terminal.press(...keys.split(" "));
    return terminal.sees(shown);
  };
  await terminal.sees(/passed: python3.*\n.*failed: python3[^]*\+# Durations/);
  await press("Enter k Enter j j", /Step 2\.2[^]*\+ +parts = .*lower/);
  if (process.env.UPDATE_DOCS) {
    fs.writeFileSync(path.join(projectRoot, "docs/browse.svg"), picture(terminal.styledScreen, COLUMNS));
  }

  await press("x", "Back up and revert?");
  await press("y", "Done.");
  assert.equal((await sandbox.run("sh", ["-c", `${CHECK} && grep 86400 duration.py GUIDE.md`])).status, 0);
  model.script("Noted.");
  await claude.say(sandbox, "Carry on.", session);
  assert.match(task.allText(agentRequests(model).at(-1).body), /went back in a revert.*duration\.py/);

  const next = agentRequests(model).length + 1;
  model.script("Afresh.");
  await press("Enter g f", "Restart from turn 1");
  terminal.type("\x1b[200~Say why,\nyes?\x1b[201~");
  await press("Down Enter", "Back up and restart?");
  terminal.press("y");
  assert.match(task.allText((await task.agentRequest(model, next)).body), /# Refactor packet[^]*> Say why,\n> yes\?/);
  await terminal.sees("Afresh.");
  assert.equal(sandbox.git("status", "--porcelain"), "");
});
