//! Random days: turns, with the user's edits and git commands, pulls, a second session and our own moves between them.
//!
//! Every change writes a word of its own, so the words in the worktree tell whose changes are there. After a restart,
//! no outside word is missing unless a question named its file, and no word of the task's is left unless the result
//! named its file. `MODEL_CASES` and `MODEL_SEED` are as for the model of moves.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use pi_refactor_tests::Lab;
use serde_json::Value;

use super::Session;

const FILES: [&str; 3] = ["one", "two", "sub/three"];
const LINES: usize = 12;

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
    turns: u64,
    history: Vec<String>,
}

#[test]
fn a_restart_takes_back_the_tasks_changes_and_no_others() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first, cases) = (setting("MODEL_SEED", 0), setting("MODEL_CASES", 30));
    let lab = Lab::new();
    lab.sh("git config --global maintenance.auto false");
    let mut failed = Vec::new();
    for seed in first..first + cases {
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

impl<'a> Day<'a> {
    fn begin(lab: &'a Lab, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let attributes = random.choice(["", "", "* text eol=crlf"]).unwrap();
        lab.sh(&format!(
            "find . -mindepth 1 -delete; rm -rf ../remote ../teammate; git init -q --template=; mkdir sub
            for file in {}; do seq {LINES} >$file; done; echo '{attributes}' >.gitattributes
            git add -A 2>/dev/null; git commit -qm base; rm -r one two sub; git checkout -q .; {}",
            FILES.join(" "),
            super::UPSTREAM
        ));
        Self {
            lab,
            ours: Session::start(lab, "ours"),
            other: Session::start(lab, "other"),
            random,
            words: BTreeMap::new(),
            turns: 0,
            history: Vec::new(),
        }
    }

    fn run(&mut self) {
        for _ in 0..self.random.usize(1..=4) {
            self.between_turns();
            self.turn();
        }
        self.between_turns();

        let (before, words_before) = (self.lab.state(), self.words_on_disk());
        let moved = self.ours.restart(&[]);
        self.history
            .push(format!("restart: {}", without_packet(&moved)));
        self.check(&words_before, &moved);
        self.lab.ask(&["undo", "--yes"]);
        assert_eq!(self.lab.state(), before, "the undo was not exact");
    }

    fn turn(&mut self) {
        self.turns += 1;
        let mut script = Vec::new();
        for _ in 0..self.random.usize(1..=3) {
            script.push(match self.random.u8(..10) {
                0 => "git add -A 2>/dev/null".into(),
                1 => "git commit -qam agent 2>/dev/null || true".into(),
                _ => self.edit(Owner::Task),
            });
        }
        let script = script.join("; ");
        self.history.push(format!("turn {}: {script}", self.turns));
        self.ours.turn(&format!("Step {}.", self.turns), &script);
    }

    fn between_turns(&mut self) {
        for _ in 0..self.random.usize(..=2) {
            let file = self.random.choice(FILES).unwrap();
            match self.random.u8(..14) {
                0 => self.by_user(&format!("git add {file}")),
                1 => self.by_user("git add -A; git commit -qm mine"),
                2 => self.by_user(&format!("git commit -qm mine {file}")),
                3 => self.by_user(&format!("git switch -qc branch-{}", self.history.len())),
                4 => self.pull(),
                5 | 6 => {
                    let edit = self.edit(Owner::Outside);
                    self.history.push(format!("the other session: {edit}"));
                    self.other.turn("Something else.", &edit);
                }
                7 | 8 if self.turns > 0 => self.move_and_undo(),
                _ => {
                    let edit = self.edit(Owner::Outside);
                    self.by_user(&edit);
                }
            }
        }
    }

    /// Git may well refuse, and that is part of the day too.
    fn by_user(&mut self, script: &str) {
        self.history.push(format!("the user: {script}"));
        self.lab
            .sh(&format!("( {script} ) >/dev/null 2>&1 || true"));
    }

    fn pull(&mut self) {
        let edit = self.edit(Owner::Outside);
        self.by_user(&format!(
            "(cd ../teammate; {edit}; git add -A; git commit -qm theirs; git push -q)
            git pull -q --no-rebase --no-edit origin main || git merge --abort"
        ));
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

    /// A command that puts a new word on a line of its own, or in a new file.
    fn edit(&mut self, owner: Owner) -> String {
        let word = format!("word{}", self.words.len());
        self.words.insert(word.clone(), (owner, self.turns));
        if self.random.u8(..5) == 0 {
            return format!("echo {word} >sub/{word}");
        }
        let (file, line) = (
            self.random.choice(FILES).unwrap(),
            self.random.usize(1..=LINES),
        );
        format!("sed -i -E '{line}{{p; s/^[a-z0-9]+/{word}/}}' {file}")
    }

    /// Each with its file.
    fn words_on_disk(&self) -> BTreeMap<String, String> {
        let found = self.lab.sh("grep -roE 'word[0-9]+' one two sub || true");
        let pairs = found.lines().filter_map(|line| line.split_once(':'));
        pairs
            .map(|(file, word)| (word.into(), file.into()))
            .collect()
    }

    fn check(&self, before: &BTreeMap<String, String>, moved: &Value) {
        let after = self.words_on_disk();
        let questions = moved["questions"].as_array().unwrap();
        let asked: BTreeSet<_> = questions
            .iter()
            .flat_map(|it| texts(&it["paths"]))
            .collect();
        let remaining = moved["remaining_edits"].as_array().unwrap();
        let named: BTreeSet<_> = remaining
            .iter()
            .map(|it| it["path"].as_str().unwrap())
            .collect();
        let first_turn = moved["first_turn"]["number"].as_u64().unwrap_or(1);
        for (word, file) in before {
            let (owner, turn) = self.words[word];
            let is_the_tasks = owner == Owner::Task && turn >= first_turn;
            if is_the_tasks {
                assert!(
                    !after.contains_key(word) || named.contains(&**file),
                    "{word} stayed in {file}"
                );
            } else {
                assert!(
                    after.contains_key(word) || asked.contains(&**file),
                    "{word} went from {file}"
                );
            }
        }
        let subjects = moved["commits"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["subject"]);
        assert!(
            subjects.into_iter().all(|subject| subject == "agent"),
            "another's commit left the branch"
        );
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|it| it.as_str().unwrap())
}

fn without_packet(moved: &Value) -> Value {
    let mut shown = moved.clone();
    shown["packet"].take();
    shown
}
