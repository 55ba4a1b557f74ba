//! Random histories, interleaved with moves, against a model: a picture of the repository from before each move.
//!
//! `MODEL_CASES` sets how many run, and `MODEL_SEED` the first one's seed. Each further case takes the next seed.

mod edits;
mod picture;

use std::fmt::Arguments;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use self::picture::{Leaf, Picture, identity};
use crate::folding::{is_folding, on_folding_fs};
use crate::socket::Wire;

const REFUSALS: [&str; 5] = [
    "in_the_way",
    "names_collide",
    "no_such_path",
    "not_in_backup",
    "outside_worktree",
];
const FAIL_POINTS: [&str; 5] = [
    "commit:1",
    "swap-in:2",
    "set-aside:2",
    "make-folder:1",
    "update-refs:2",
];

struct Case<'a> {
    lab: &'a mut Lab,
    wire: &'a mut Wire,
    random: Rng,
    names: Vec<&'static [u8]>,
    used: Vec<PathBuf>,
    history: Vec<String>,
    /// By number. The first is the base.
    checkpoints: Vec<Picture>,
    moves: Vec<Made>,
    /// What restarts were asked to keep. The task's later ones may keep it too.
    kept: Vec<PathBuf>,
}

#[derive(Clone)]
struct Made {
    backup: Value,
    before: Picture,
    after: Picture,
    left_in_place: Vec<String>,
}

#[test]
fn no_history_loses_anything_and_undo_is_exact() {
    play_histories(100);
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn renames_of_case_lose_nothing_either() {
    on_folding_fs(&[], || play_histories(30));
}

fn play_histories(usual_cases: u64) {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first, cases) = (
        setting("MODEL_SEED", 0),
        setting("MODEL_CASES", usual_cases),
    );
    let mut lab = Lab::new();
    lab.configure(&format!(
        "[capture]\nmax_file_size = \"{} B\"\n",
        edits::LARGE
    ));
    lab.sh("git config --global maintenance.auto false");
    let mut wire = Wire::connect(&lab);
    let (mut moves, mut failed) = (0, Vec::new());
    for seed in first..first + cases {
        let (names, used, history, checkpoints, made, kept) = Default::default();
        let (lab, wire, random) = (&mut lab, &mut wire, Rng::with_seed(seed));
        let mut case = Case {
            lab,
            wire,
            random,
            names,
            used,
            history,
            checkpoints,
            moves: made,
            kept,
        };
        if catch_unwind(AssertUnwindSafe(|| case.run())).is_err() {
            println!(
                "MODEL_SEED={seed} failed, after:\n  {}",
                case.history.join("\n  ")
            );
            failed.push(seed);
        }
        moves += case.moves.len();
        let done = seed + 1 - first;
        if done % 100 == 0 || done == cases {
            println!("{done} cases, {moves} moves, {} failed", failed.len());
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

impl Case<'_> {
    fn run(&mut self) {
        self.begin();
        for _ in 0..self.random.usize(1..=2) {
            self.work(10);
            if self.random.u8(..3) == 0 {
                self.checkpoint();
                self.work(6);
            }
            self.move_at_random();
        }
        self.restore_after_a_purge();
        assert_eq!(
            self.lab.home.read_dir().unwrap().count(),
            1,
            "a link was followed out of the worktree"
        );
    }

    fn begin(&mut self) {
        fs::remove_dir_all(&self.lab.repo)
            .and_then(|()| fs::create_dir(&self.lab.repo))
            .unwrap();
        self.wire.hello(self.lab);
        self.choose_names();
        self.git(&["init", "-q", "--template="], None);
        if is_folding() && self.random.u8(..4) == 0 {
            self.git(&["config", "core.ignoreCase", "false"], None);
        }
        (0..self.random.usize(..8)).for_each(|_| self.edit_files());
        self.commit_all();
        if self.random.bool() {
            self.work(6);
        }
        self.call("start", json!({ "session": "s" })).unwrap();
        self.checkpoints.push(Picture::take(self.lab));
    }

    fn checkpoint(&mut self) {
        let number = self.call("checkpoint", json!({ "session": "s" })).unwrap()["number"].take();
        if number == self.checkpoints.len() {
            self.checkpoints.push(Picture::take(self.lab));
        }
    }

    fn move_at_random(&mut self) {
        let (source, kept) = (json!({ "session": "s" }), self.any_path());
        let kept_bytes = kept.as_os_str().as_encoded_bytes();
        let kept = identity(&kept);
        let number = self.random.usize(..self.checkpoints.len());
        let made = match (self.random.u8(..12), self.random.choice(self.moves.clone())) {
            (0, _) => self.make(json!({ "kind": "restart", "source": source, "clean": true })),
            (1, _) => self
                .make(json!({ "kind": "restart", "source": source, "keep": [kept_bytes] }))
                .inspect(|made| {
                    assert!(
                        made.touched().all(|path| !path.starts_with(&kept)),
                        "{kept:?} was not kept"
                    );
                    self.kept.push(kept.clone());
                }),
            (2..5, _) => (self.make(json!({ "kind": "rewind", "session": "s", "number": number })))
                .inspect(|made| made.assert_reached(&self.checkpoints[number], &[])),
            (5..8, Some(earlier)) => self.restore(&earlier),
            (8, Some(earlier)) => (self
                .make(json!({ "kind": "restore", "id": earlier.backup, "paths": [kept_bytes] })))
            .inspect(|made| made.assert_gives_back(&earlier, &kept)),
            _ => (self.make(json!({ "kind": "restart", "source": source })))
                .inspect(|made| made.assert_reached(&self.checkpoints[0], &self.kept)),
        };
        let Some(mut made) = made else { return };
        // An undo, and then a redo.
        for _ in 0..self.random.choice([0, 1, 1, 2]).unwrap() {
            let undone = self
                .make_from(made.after.clone(), json!({ "kind": "undo" }))
                .expect("an undo was refused");
            undone.assert_takes_back(&made);
            made = undone;
        }
    }

    /// A backup depends on neither the stash list, the reflog nor unreachable objects.
    fn restore_after_a_purge(&mut self) {
        let Some(earlier) = self.random.choice(self.moves.clone()) else {
            return;
        };
        self.work(4);
        if self.random.u8(..4) == 0 {
            self.git(&["update-ref", "-d", "refs/stash"], None);
            self.git(&["reflog", "expire", "--expire=now", "--all"], None);
            self.git(&["prune", "--expire=now"], None);
        }
        self.restore(&earlier);
    }

    fn restore(&mut self, earlier: &Made) -> Option<Made> {
        let made = self.make(json!({ "kind": "restore", "id": earlier.backup }))?;
        made.assert_reached(&earlier.before, &[]);
        made.assert_gives_back(earlier, Path::new(""));
        Some(made)
    }

    /// `None` after a refusal or a fault, which must change nothing.
    fn make(&mut self, action: Value) -> Option<Made> {
        let before = Picture::take(self.lab);
        if self.random.u8(..8) > 0 {
            return self.make_from(before, action);
        }
        let fault = format!("{}:error", self.random.choice(FAIL_POINTS).unwrap());
        self.note(format_args!("fail at {fault}"));
        self.lab.env.insert("PI_REFACTOR_FAIL".into(), fault.into());
        self.wire.hello(self.lab);
        self.lab.env.remove("PI_REFACTOR_FAIL");
        let made = self.make_from(before, action);
        self.wire.hello(self.lab);
        made
    }

    fn make_from(&mut self, before: Picture, action: Value) -> Option<Made> {
        let outcome = self.call("move", json!({ "action": action }));
        let after = Picture::take(self.lab);
        let mut moved = match outcome {
            Ok(moved) => moved,
            Err(error) => {
                let is_expected = REFUSALS.iter().any(|it| error["code"] == *it);
                assert!(
                    is_expected || error["message"].to_string().contains("a test asked"),
                    "{error}"
                );
                assert_eq!(after, before, "after {error}");
                return None;
            }
        };
        let left = moved["left_in_place"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["path"].as_str().unwrap().into());
        let made = Made {
            left_in_place: left.collect(),
            backup: moved["backup"]["id"].take(),
            before,
            after,
        };
        assert!(
            made.touched()
                .all(|path| path.iter().all(|name| name != ".git")),
            "a nested repository was touched"
        );
        self.note(format_args!(
            "  backup {}, left in place {:?}",
            made.backup, made.left_in_place
        ));
        self.moves.push(made.clone());
        Some(made)
    }

    fn call(&mut self, method: &str, mut params: Value) -> Result<Value, Value> {
        self.note(format_args!("{method} {params}"));
        params["cwd"] = json!(self.lab.repo);
        let mut reply = self.wire.call(method, params);
        if reply["error"].is_null() {
            Ok(reply["result"].take())
        } else {
            Err(reply["error"]["data"].take())
        }
    }

    fn note(&mut self, step: Arguments) {
        self.history.push(step.to_string());
    }
}

impl Made {
    fn touched(&self) -> impl Iterator<Item = &PathBuf> {
        self.before
            .displaced(&self.after)
            .chain(self.after.displaced(&self.before))
            .map(|(path, _)| path)
    }

    /// All that git saw in the target is back, and whatever else git sees was reported.
    fn assert_reached(&self, target: &Picture, kept: &[PathBuf]) {
        let after = &self.after;
        assert_eq!(
            (&after.head.1, &after.index),
            (&target.head.1, &target.index)
        );
        let is_too_large =
            |leaf: &Leaf| matches!(leaf, Leaf::File { text, .. } if text.len() > edits::LARGE);
        for (path, leaf) in target
            .leaves
            .iter()
            .filter(|(path, _)| !kept.iter().any(|it| path.starts_with(it)))
        {
            let is_captured =
                target.is_tracked(path) || target.is_seen_by_git(path) && !is_too_large(leaf);
            let found = after.leaves.get(path);
            assert!(
                !is_captured || found.is_some_and(|it| it.is_like(leaf)),
                "{path:?} is {found:?}, not {leaf:?}"
            );
            for part in path.ancestors().filter(|_| is_captured) {
                assert_eq!(
                    after.spellings.get(part),
                    target.spellings.get(part),
                    "the spelling of {part:?}"
                );
            }
        }
        for path in after
            .leaves
            .keys()
            .filter(|path| after.is_seen_by_git(path) && !target.leaves.contains_key(*path))
        {
            let is_reported = |root: &String| {
                Path::new(&*path.to_string_lossy()).starts_with(identity(root.as_ref()))
            };
            assert!(
                self.left_in_place.iter().any(is_reported),
                "{path:?} stayed, and was not reported"
            );
        }
    }

    /// All that the earlier move displaced within `root` is back, to the byte and the bit.
    fn assert_gives_back(&self, earlier: &Self, root: &Path) {
        for (path, leaf) in earlier
            .before
            .displaced(&earlier.after)
            .filter(|(path, _)| path.starts_with(root))
        {
            assert_eq!(
                self.after.leaves.get(path),
                Some(leaf),
                "{path:?} did not come back"
            );
        }
    }

    fn assert_takes_back(&self, undone: &Self) {
        let mut after = self.after.clone();
        // A folder that is left empty is no loss.
        after
            .folders
            .retain(|path, _| undone.before.folders.contains_key(path));
        after
            .spellings
            .retain(|path, _| undone.before.spellings.contains_key(path));
        assert_eq!(after, undone.before, "the undo was not exact");
    }
}
