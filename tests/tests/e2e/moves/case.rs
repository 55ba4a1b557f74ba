//! Plays an attempt, a restart, an undo and a redo, and holds each to the exact state expected.

use pi_refactor_tests::{Lab, State};

use super::{ATTEMPT, PROJECT, column};

pub(super) struct Case {
    /// Flags for `git init`.
    pub(super) init: &'static str,
    pub(super) config: &'static str,
    /// What the user did before the session began.
    pub(super) before: &'static str,
    pub(super) attempt: &'static str,
    pub(super) flags: &'static [&'static str],
    /// Paths that the restart leaves as the attempt left them.
    pub(super) stay: &'static [&'static str],
    /// Exactly what `left_in_place` names.
    pub(super) told: &'static [&'static str],
    /// The branch that the restart ends on, if that is a new one.
    pub(super) new_branch: Option<&'static str>,
    /// The code of the refusal that is expected instead.
    pub(super) refusal: Option<&'static str>,
    /// Scripts that must succeed. The first has the backup's `$stash`.
    pub(super) after_restart: &'static str,
    pub(super) after_undo: &'static str,
}

pub(super) const PLAIN: Case = Case {
    init: "",
    config: "",
    before: "",
    attempt: ATTEMPT,
    flags: &[],
    stay: &[],
    told: &[],
    new_branch: None,
    refusal: None,
    after_restart: "",
    after_undo: "",
};

macro_rules! cases {
    ($($(#[$need:meta])* $name:ident { $($field:ident: $value:expr),* $(,)? })*) => {
        $(#[test]
        $(#[$need])*
        fn $name() {
            super::case::Case { $($field: $value,)* ..super::case::PLAIN }.play();
        })*
    };
}
pub(super) use cases;

impl Case {
    pub(super) fn play(self) {
        let lab = Lab::new();
        lab.configure(self.config);
        lab.sh(&format!(
            "git init -q {}; {PROJECT}\n{}",
            self.init, self.before
        ));
        let base = lab.state();
        lab.ask(&["start", "--session", "s"]);
        assert_eq!(lab.state(), base, "after start");
        lab.sh(self.attempt);
        let attempt = lab.state();
        let command = [&["refactor", "--session", "s"], self.flags].concat();

        if let Some(code) = self.refusal {
            for consent in ["--dry-run", "--yes"] {
                assert_eq!(
                    lab.ask_error(3, &[&command[..], &[consent]].concat())["code"],
                    code
                );
            }
            assert_eq!(lab.state(), attempt, "after the refusal");
            assert_eq!(
                lab.sh("git for-each-ref refs/pi-refactor/backups; find .git -name index.lock -o -name move"),
                ""
            );
            return;
        }
        let plan = lab.ask(&[&command[..], &["--dry-run"]].concat());
        assert_eq!(lab.state(), attempt, "after the dry run");
        let moved = lab.ask(&[&command[..], &["--yes"]].concat());
        let restarted = lab.state();
        assert_eq!(
            restarted,
            self.expected(&base, &attempt, &restarted),
            "after the restart"
        );
        assert_eq!(column(&moved["left_in_place"], "path"), self.told);
        assert_eq!(plan["left_in_place"], moved["left_in_place"]);
        assert!(
            column(&moved["files"], "path")
                .iter()
                .all(|path| column(&plan["files"], "path").contains(path))
        );
        let stash = &moved["backup"]["stash"];
        lab.sh(&format!("stash={stash}; {}", self.after_restart));

        // A backup rests on neither the daemon, the stash list, the reflog nor unreachable objects.
        lab.ask(&["daemon", "stop"]);
        lab.sh("git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now");
        lab.ask(&["undo", "--yes"]);
        assert_eq!(lab.state(), attempt, "after the undo");
        lab.sh(&format!(
            "git fsck --no-dangling --no-progress\n{}",
            self.after_undo
        ));
        lab.ask(&["undo", "--yes"]);
        assert_eq!(lab.state(), restarted, "after the redo");
    }

    fn expected(&self, base: &State, attempt: &State, restarted: &State) -> State {
        let stays = |path: &str| {
            self.stay
                .iter()
                .any(|root| path == *root || path.starts_with(&format!("{root}/")))
        };
        let mut files = base.files.clone();
        files.retain(|path, _| !stays(path));
        files.extend(
            attempt
                .files
                .clone()
                .into_iter()
                .filter(|(path, _)| stays(path)),
        );
        let commit = base.head.lines().next().unwrap();
        let head = self.new_branch.map_or(base.head.clone(), |branch| {
            format!("{commit}\nrefs/heads/{branch}")
        });
        // No branch but the one that HEAD ends on may differ from the attempt's.
        let own = format!("\t{}", head.lines().last().unwrap());
        let is_own = |line: &&str| line.ends_with(&own);
        let mut branches: Vec<_> = attempt
            .branches
            .lines()
            .filter(|line| !is_own(line))
            .collect();
        branches.extend(restarted.branches.lines().filter(is_own));
        branches.sort_by_key(|line| line.split('\t').nth(1));
        State {
            files,
            head,
            index: base.index.clone(),
            branches: branches.join("\n"),
        }
    }
}
