//! Random days. Between the agent's calls and turns, the user edits, commits, pulls, stashes, switches and rebases, a
//! second session works, and our own moves are made. Some hooks never come. Some files are ignored, or a
//! submodule's.
//!
//! Every change writes a word of its own, so the words in the worktree tell whose changes are there. After a restart:
//!
//! - no outside word is missing, unless a question or the reply named its file;
//! - no word of a step's remains, unless it is settled or its file is named;
//! - the undo is exact.
//!
//! `MODEL_CASES` and `MODEL_SEED` are as for the model of moves.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use super::Session;

const FILES: [&str; 3] = ["one", "two", "sub/three"];
/// A submodule's, and an ignored one.
const APART: [&str; 2] = ["lib/four", "keys.env"];
const LINES: usize = 12;
/// Git may well refuse or stop halfway, and that is part of the day too.
const PULLS: [&str; 2] = [
    "git pull -q --no-rebase --no-edit origin main || git merge --abort",
    "git pull -q --rebase origin main || git rebase --abort",
];

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Task,
    Outside,
}

struct Day<'a> {
    lab: &'a Lab,
    ours: Session<'a>,
    other: Session<'a>,
    random: Rng,
    /// Each word's owner, and the turn in or after which it was written.
    words: BTreeMap<String, (Owner, u64)>,
    /// Otherwise each turn is one step, so nobody else works during it.
    reports_calls: bool,
    turns: u64,
    history: Vec<String>,
}

#[test]
fn a_restart_takes_back_the_tasks_changes_and_no_others() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first, cases) = (setting("MODEL_SEED", 0), setting("MODEL_CASES", 30));
    let projects = ["", "* text eol=crlf"].map(project);
    let mut failed = Vec::new();
    for seed in first..first + cases {
        let (lab, project) = (Lab::new(), &projects[usize::from(seed % 3 == 0)]);
        lab.sh(&format!(
            "cp -a {}/{{repo,remote,teammate}} ..; git status",
            project.top.display()
        ));
        let mut day = Day::begin(&lab, seed);
        if catch_unwind(AssertUnwindSafe(|| day.run())).is_err() {
            println!(
                "MODEL_SEED={seed} failed, after:\n  {}",
                day.history.join("\n  ")
            );
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn project(attributes: &str) -> Lab {
    let lab = Lab::new();
    lab.sh(&format!(
        "git config --global init.templateDir ''; git init -q; mkdir sub
        for file in {}; do seq {LINES} >$file; done; echo '{attributes}' >.gitattributes
        git init -q lib; seq {LINES} | tee lib/four >keys.env; echo '*.env' >.gitignore
        git -C lib add four; git -C lib commit -qm lib; git submodule -q add ./lib lib; git submodule -q absorbgitdirs
        git add -A 2>/dev/null; git commit -qm base; rm -r one two sub; git checkout -q .; {}
        git -C ../teammate remote set-url origin ../remote
        for clone in . ../teammate ../remote; do git -C $clone config maintenance.auto false; done",
        FILES.join(" "),
        super::UPSTREAM
    ));
    lab
}

impl<'a> Day<'a> {
    fn begin(lab: &'a Lab, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let reports_calls = random.u8(..5) > 0;
        let start = if reports_calls {
            Session::start
        } else {
            Session::by_turns
        };
        Self {
            lab,
            ours: start(lab, "ours"),
            other: Session::start(lab, "other"),
            random,
            words: BTreeMap::new(),
            reports_calls,
            turns: 0,
            history: Vec::new(),
        }
    }

    fn run(&mut self) {
        for _ in 0..self.random.usize(1..=3) {
            self.between_turns();
            self.turn();
        }
        self.between_turns();

        let (before, words_before) = (self.lab.state(), self.words_on_disk());
        let mut moved = self.ours.restart(&[]);
        moved["packet"].take();
        self.history.push(format!("restart: {moved}"));
        self.check(&words_before, &moved);
        self.lab.ask(&["undo", "--yes"]);
        assert_eq!(self.lab.state(), before, "the undo was not exact");
    }

    fn turn(&mut self) {
        self.turns += 1;
        self.history.push(format!("turn {}", self.turns));
        self.ours.prompt(&format!("Step {}.", self.turns));
        for _ in 0..self.random.usize(1..=3) {
            self.call();
            if self.reports_calls && self.random.u8(..3) == 0 {
                self.outside_change();
            }
        }
        if !self.reports_calls || self.random.u8(..8) > 0 {
            self.history.push("its end".into());
            self.ours.stop();
        }
    }

    fn call(&mut self) {
        match self.random.u8(..15) {
            0 => self.by_agent("git add -A"),
            1 | 2 => self.by_agent(&format!("git commit -qam 'agent {}'", self.history.len())),
            3 => {
                let pull = self.pull();
                self.by_agent(pull);
            }
            4 => self.by_agent(&format!("git switch -qc agent-{}", self.history.len())),
            5 if self.reports_calls => self.call_with_lost_hooks(),
            14 => self.by_agent("git -C lib commit -qam 'agent inside'"),
            6..9 => self.edit_by_agent("Bash"),
            _ => self.edit_by_agent("Edit"),
        }
    }

    fn by_agent(&mut self, script: &str) {
        self.history.push(format!("  the agent: {script}"));
        self.ours
            .tool("Bash", json!({ "command": script }), &quietly(script));
    }

    /// The edit tool names its file, and the command does not.
    fn edit_by_agent(&mut self, tool: &str) {
        let file = self.any_file();
        let call = self
            .ours
            .begin(tool, json!({ "command": "./generate", "file_path": file }));
        self.write_word(&format!("  the agent's {tool}"), Owner::Task, &file);
        self.ours.end(&call, "");
    }

    /// Calls that are reported stand on either side, or a change of the user's could not be told from its own.
    fn call_with_lost_hooks(&mut self) {
        self.ours
            .tool("Bash", json!({ "command": "./nothing" }), ":");
        self.ours.reports = self
            .random
            .choice([[true, false], [false, true], [false, false]])
            .unwrap();
        self.history
            .push(format!("  hooks: {:?}", self.ours.reports));
        let tool = self.random.choice(["Bash", "Edit"]).unwrap();
        self.edit_by_agent(tool);
        self.ours.reports = [true; 2];
        // As the model takes its time, no two calls meet.
        std::thread::sleep(std::time::Duration::from_millis(2));
        self.ours
            .tool("Bash", json!({ "command": "./nothing" }), ":");
    }

    fn between_turns(&mut self) {
        for _ in 0..self.random.usize(..=2) {
            match self.random.u8(..8) {
                0 if self.turns > 0 => self.move_and_undo(),
                _ => self.outside_change(),
            }
        }
    }

    fn outside_change(&mut self) {
        let (file, number) = (self.any_file(), self.history.len());
        match self.random.u8(..20) {
            0 => self.by_user(&format!("git add {file}")),
            1 => self.by_user(&format!("git add -A; git commit -qm 'mine {number}'")),
            2 => self.by_user(&format!("git commit -qm 'mine {number}' {file}")),
            3 => self.by_user(&format!("git switch -qc branch-{number}")),
            4 => self.by_user("git switch -q main"),
            5 | 6 => {
                let pull = self.pull();
                self.by_user(pull);
            }
            7 => self.by_user("git stash -q"),
            8 => self
                .by_user("git diff --quiet HEAD && { git stash pop -q || git reset -q --hard; }"),
            9 => {
                let pull = self.pull();
                self.by_user(&format!(
                    "git stash -q; {pull}; git stash pop -q || git reset -q --hard"
                ));
            }
            10..13 => {
                self.other.prompt("Something else.");
                let call = self.other.begin("Bash", json!({ "command": "./generate" }));
                self.write_word("the other session", Owner::Outside, &file);
                self.other.end(&call, "");
                self.other.stop();
            }
            _ => self.write_word("the user", Owner::Outside, &file),
        }
    }

    fn by_user(&mut self, script: &str) {
        self.history.push(format!("the user: {script}"));
        self.lab.sh(&quietly(script));
    }

    /// A teammate pushes. Gives a command that pulls that.
    fn pull(&mut self) -> &'static str {
        let file = format!("../teammate/{}", self.file());
        self.write_word("the teammate", Owner::Outside, &file);
        let subject = format!("theirs {}", self.history.len());
        self.lab.sh(&format!(
            "cd ../teammate; git add -A; git commit -qm '{subject}'; git push -q"
        ));
        self.random.choice(PULLS).unwrap()
    }

    fn move_and_undo(&mut self) {
        let number = self.random.u64(1..=self.turns).to_string();
        let command = if self.random.bool() {
            vec!["refactor"]
        } else {
            vec!["rewind", &number]
        };
        self.history.push(format!("{command:?}, then undo"));
        self.ours.ask(&command, &["--yes"]);
        self.lab.ask(&["undo", "--yes"]);
    }

    /// One of the project's, or a new one.
    fn file(&mut self) -> String {
        match self.random.u8(..5) {
            0 => format!("sub/new{}", self.history.len()),
            _ => self.random.choice(FILES).unwrap().into(),
        }
    }

    fn any_file(&mut self) -> String {
        match self.random.u8(..4) {
            0 => self.random.choice(APART).unwrap().into(),
            _ => self.file(),
        }
    }

    /// Puts a new word on a line of its own.
    fn write_word(&mut self, who: &str, owner: Owner, file: &str) {
        let word = format!("word{}", self.words.len());
        self.words.insert(word.clone(), (owner, self.turns));
        let path = self.lab.repo.join(file);
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        let place = self.random.usize(..=lines.len());
        let line = format!("{word}{}\n", if text.contains('\r') { "\r" } else { "" });
        lines.insert(place, &line);
        fs::write(path, lines.concat()).unwrap();
        self.history
            .push(format!("{who}: {word} in {file}, after line {place}"));
    }

    /// Each with its file.
    fn words_on_disk(&self) -> BTreeMap<String, String> {
        let found = self
            .lab
            .sh("grep -roE 'word[0-9]+' one two sub lib keys.env || true");
        let pairs = found.lines().filter_map(|line| line.split_once(':'));
        pairs
            .map(|(file, word)| (word.into(), file.into()))
            .collect()
    }

    fn check(&self, before: &BTreeMap<String, String>, moved: &Value) {
        let after = self.words_on_disk();
        let list = |name: &str| moved[name].as_array().unwrap().iter();
        let asked = |kind: &str| -> BTreeSet<_> {
            let questions = list("questions").filter(|it| it["kind"] == kind);
            questions
                .flat_map(|it| it["paths"].as_array().unwrap())
                .map(|it| it.as_str().unwrap())
                .collect()
        };
        let (conflicts, in_doubt) = (asked("conflict"), asked("owner_in_doubt"));
        let aftermath =
            list("warnings").find(|it| it.to_string().contains("changed again in the same turn"));
        let is_said_to_stay = |file: &str| {
            let mut warnings = list("warnings").map(Value::to_string);
            warnings.any(|it| it.contains("ignored files keep changes") && it.contains(file))
        };
        let words_in = |revision| {
            self.lab
                .sh(&format!("git grep -ohE 'word[0-9]+' {revision} || true"))
        };
        let first_turn = moved["first_turn"]["number"].as_u64().unwrap_or(1);
        let settled = words_in("HEAD");
        // What the agent pulled cannot always be parted from its own commits. The reply then names the branch that keeps it.
        let left_on_a_branch = if moved["from"]["branch"] == moved["to"]["branch"] {
            String::new()
        } else {
            words_in("origin/main")
        };
        for (word, file) in before {
            let has = |words: &str| words.lines().any(|it| it == word);
            let (owner, turn) = self.words[word];
            if owner == Owner::Task {
                let is_settled_or_named = has(&settled)
                    || turn < first_turn
                    || in_doubt.contains(&**file)
                    || is_said_to_stay(file);
                assert!(
                    !after.contains_key(word) || is_settled_or_named,
                    "{word} stayed in {file}"
                );
            } else {
                let is_named = conflicts.contains(&**file)
                    || aftermath.is_some_and(|it| it.to_string().contains(file));
                assert!(
                    after.contains_key(word) || is_named || has(&left_on_a_branch),
                    "{word} went from {file}"
                );
            }
        }
        for subject in list("commits").map(|it| it["subject"].as_str().unwrap()) {
            assert!(
                subject.trim_start_matches("lib: ").starts_with("agent")
                    || subject.starts_with("Merge"),
                "{subject} left the branch"
            );
        }
    }
}

fn quietly(script: &str) -> String {
    format!("( {script} ) >/dev/null 2>&1 || true")
}
