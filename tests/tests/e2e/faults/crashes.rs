//! An I/O error and a kill at every write of a snapshot, a move and a rollback.

use std::collections::HashMap;

use super::*;
use crate::folding::{RESPELL, is_folding, on_folding_fs};

/// The last step of a move. A failure here leaves the most to roll back.
const LAST_STEP: &str = "commit:1";

/// One repository, put back as it was for each trial.
struct Bench {
    lab: Lab,
    before: Outcome,
}

#[derive(Debug, PartialEq)]
struct Outcome {
    state: State,
    folders: String,
    /// How many there are of backup records, backup refs and stashes, and the user's stash list.
    backups: String,
    /// What git says is under way, the tags, and the same of each submodule with its HEAD, index and backups.
    more: String,
}

impl Outcome {
    fn of(lab: &Lab) -> Self {
        let folders = lab.sh("find . -name .git -prune -o -type d -printf '%m %p\n' | sort");
        let backups = lab.sh("ls .git/pi-refactor/store/refs/backups | wc -l
            git for-each-ref refs/pi-refactor/backups | wc -l; git for-each-ref 'refs/pi-refactor-stash-*' | wc -l
            git stash list");
        Self {
            state: lab.state(),
            folders,
            backups,
            more: lab.sh("git status; git tag; git submodule -q foreach \
                'git status; git rev-parse HEAD; git ls-files -s; git for-each-ref refs/pi-refactor | wc -l'"),
        }
    }
}

impl Bench {
    fn new(lab: Lab) -> Self {
        save_pristine(&lab);
        Self {
            before: Outcome::of(&lab),
            lab,
        }
    }

    fn reset(&self) {
        put_back_pristine(&self.lab);
    }

    /// Each point that the command passes, as `NAME:NTH`.
    fn points(&self, fault: &str, args: &[&str]) -> Vec<String> {
        let log = self.lab.top.join("points");
        std::fs::write(&log, "").unwrap();
        let mut command = self.lab.command(binary());
        command
            .env("PI_REFACTOR_FAIL", fault)
            .env("PI_REFACTOR_FAIL_LOG", &log)
            .args(args)
            .output()
            .unwrap();
        let mut passed = HashMap::new();
        let names = std::fs::read_to_string(log).unwrap();
        let number = |name| {
            format!(
                "{name}:{}",
                passed
                    .entry(name)
                    .and_modify(|count| *count += 1)
                    .or_insert(1)
            )
        };
        let points: Vec<_> = names.lines().map(number).collect();
        assert!(!points.is_empty(), "only a debug build has fail points");
        points
    }

    /// Gives how the command ended, and what there is once the next one has run.
    fn trial(&self, fault: &str, args: &[&str]) -> (Ran, Outcome) {
        let ran = run_with_fault(&self.lab, fault, args);
        if fault.ends_with(":kill") {
            assert_eq!(code_of(&ran), "daemon_died", "{fault}");
        }
        recover(&self.lab);
        assert_tidy(&self.lab, fault);
        (ran, Outcome::of(&self.lab))
    }

    fn fail_each_step(&self, args: &[&str]) {
        let points = self.points("", args);
        let planned = Outcome::of(&self.lab);
        assert_ne!(planned.state, self.before.state);
        let last_step = points.iter().position(|point| point == LAST_STEP).unwrap();
        // That file system is slow, and makes no difference before the first swap.
        let is_passed_over =
            |(_, point): &(usize, &String)| is_folding() && *point != "set-aside:1";
        for (step, point) in points.iter().enumerate().skip_while(is_passed_over) {
            for fault in faults_at(point) {
                self.reset();
                let (ran, outcome) = self.trial(&fault, args);
                // A step may be tried again, and so get past one error.
                if step <= last_step && ran.status != Some(0) {
                    assert_eq!(outcome, self.before, "{fault}: {ran:?}");
                    continue;
                }
                assert_eq!(outcome, planned, "{fault}");
                assert!(
                    ran.status == Some(0) || fault.ends_with(":kill"),
                    "{fault}: {ran:?}"
                );
                succeed(&self.lab, UNDO);
                assert_eq!(self.lab.state(), self.before.state, "undo after {fault}");
            }
        }
        println!("{} points", points.len());
    }

    fn fail_each_step_of_the_rollback(&self, args: &[&str]) {
        let first_fault = format!("{LAST_STEP}:error");
        let points = self.points(&first_fault, args);
        let points: Vec<_> = points
            .iter()
            .skip_while(|point| *point != LAST_STEP)
            .skip(1)
            .collect();
        assert!(
            points.iter().any(|point| *point == "put-back:1"),
            "{points:?}"
        );
        for fault in points.iter().flat_map(|point| faults_at(point)) {
            self.reset();
            let (ran, outcome) = self.trial(&format!("{first_fault},{fault}"), args);
            assert!(
                ["rollback_failed", "daemon_died"].contains(&&*code_of(&ran)),
                "{fault}: {ran:?}"
            );
            assert_eq!(outcome, self.before, "{fault}");
        }
        println!("{} points", points.len());
    }
}

fn faults_at(point: &str) -> [String; 2] {
    ["error", "kill"].map(|kind| format!("{point}:{kind}"))
}

/// The restart made a branch, which an undo deletes. The user has a stash.
fn restarted_on_a_new_branch() -> Lab {
    let lab = Lab::new();
    drift(
        &lab,
        &format!("{BASE}; git stash store -m mine $(git stash create)"),
        &format!("{ATTEMPT}; git update-ref refs/remotes/origin/main main"),
    );
    assert!(succeed(&lab, RESTART).json()["new_branch"].is_string());
    lab.sh("echo later >later");
    lab
}

#[test]
fn a_restart_is_all_or_nothing() {
    Bench::new(drifted().0).fail_each_step(RESTART);
}

#[test]
fn an_undo_is_all_or_nothing() {
    Bench::new(restarted_on_a_new_branch()).fail_each_step(UNDO);
}

#[test]
fn a_restarts_rollback_goes_on_where_it_was_cut_short() {
    Bench::new(drifted().0).fail_each_step_of_the_rollback(RESTART);
}

#[test]
fn an_undos_rollback_goes_on_where_it_was_cut_short() {
    Bench::new(restarted_on_a_new_branch()).fail_each_step_of_the_rollback(UNDO);
}

/// One turn that deleted an ignored file, a stash and a tag, worked in a submodule, and is stuck in a cherry-pick.
fn wrecked() -> Lab {
    let lab = Lab::new();
    lab.sh("git init -q --template= ../lib; cd ../lib; echo f >f; git add f; git commit -qm lib; cd ../repo
        git init -q --template=; git submodule -q add ../lib sub; echo .env >.gitignore; echo base >a; git add -A; git commit -qm base
        git switch -qc side; echo side >a; git commit -qam side; git switch -q main; echo main >a; git commit -qam main
        echo key >.env; git tag v1; echo idea >a; git stash -q");
    let mut wire = crate::socket::Wire::connect(&lab);
    wire.hello(&lab);
    let mut mark = |moment| {
        wire.call(
            "checkpoint",
            serde_json::json!({ "cwd": lab.repo, "session": "s", "moment": moment }),
        )
    };
    mark("prompt");
    lab.sh("rm .env; git stash drop; git tag -d v1; (cd sub; echo x >f; git commit -qam wip; echo n >new); ! git cherry-pick side");
    mark("turn_end");
    lab.ask(&["daemon", "stop"]);
    lab
}

const ABORT: &[&str] = &["--json", "refactor", "--yes", "--abort", "--session", "s"];

#[test]
fn a_move_of_two_repositories_and_all_else_is_all_or_nothing() {
    Bench::new(wrecked()).fail_each_step(ABORT);
}

#[test]
fn its_rollback_goes_on_where_it_was_cut_short() {
    Bench::new(wrecked()).fail_each_step_of_the_rollback(ABORT);
}

#[test]
fn a_command_in_the_submodule_settles_the_whole_move_too() {
    let bench = Bench::new(wrecked());
    succeed(&bench.lab, ABORT);
    let planned = Outcome::of(&bench.lab);
    for (point, outcome) in [(LAST_STEP, &bench.before), ("commit-nested:1", &planned)] {
        bench.reset();
        run_with_fault(&bench.lab, &format!("{point}:kill"), ABORT);
        bench.lab.ask(&["-C", "sub", "status"]);
        assert_tidy(&bench.lab, point);
        assert_eq!(&Outcome::of(&bench.lab), outcome, "{point}");
    }
}

/// Renames that git knows of and that it does not, and a folder that has to stay for its ignored file.
fn respelt() -> Lab {
    let lab = Lab::new();
    let attempt = "git_respell edited EDITED; git_respell folder Folder; git commit -qam renamed
        respell deleted DELETED; respell mine Mine; echo '*.log' >.git/info/exclude; echo built >Folder/out.log";
    drift(&lab, BASE, &format!("{RESPELL}; {attempt}"));
    lab
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn taking_back_renames_of_case_is_all_or_nothing() {
    on_folding_fs(&[], || Bench::new(respelt()).fail_each_step(RESTART));
}

#[test]
#[cfg_attr(not(has_folding_fs), ignore = "needs FUSE")]
fn the_rollback_of_renames_of_case_goes_on_where_it_was_cut_short() {
    on_folding_fs(&[], || {
        Bench::new(respelt()).fail_each_step_of_the_rollback(RESTART)
    });
}

#[test]
fn a_snapshot_is_whole_or_absent() {
    let lab = Lab::new();
    lab.sh(BASE);
    save_pristine(&lab);
    let base = lab.state();
    let (_, before) = (lab.ask(&["start", "--session", "other"]), Outcome::of(&lab));
    let bench = Bench { lab, before };
    let (lab, mut count) = (&bench.lab, 0);
    for (args, number) in [
        (["--json", "start", "--session", "s"], "0"),
        (["--json", "checkpoint", "--session", "s"], "1"),
    ] {
        // A start makes the store too. A checkpoint finds a base, and other work.
        let prepare = || {
            bench.reset();
            if number != "0" {
                lab.sh("echo earlier >mine");
                lab.ask(&["start", "--session", "s"]);
                lab.sh("echo unstaged >mine");
            }
        };
        prepare();
        let mut points = bench.points("", &args);
        // The rest come after the reply. `deferred_sync` has those.
        points.truncate(
            points
                .iter()
                .position(|it| it == "promise:1")
                .map_or(usize::MAX, |at| at + 1),
        );
        lab.ask(&["status"]);
        count += points.len();
        for fault in points.iter().flat_map(|point| faults_at(point)) {
            prepare();
            // A snapshot goes on without the pins of other branches.
            let may_go_on = fault.starts_with("update-refs") && fault.ends_with("error");
            let status = run_with_fault(lab, &fault, &args).status;
            assert!(status != Some(0) || may_go_on, "{fault}");
            succeed(lab, &args);
            assert_tidy(lab, &fault);
            assert_eq!(lab.state(), base, "{fault}");
            lab.sh("git reset -q --hard; git prune --expire=now");
            lab.ask(&["rewind", number, "--yes", "--session", "s"]);
            assert_eq!(lab.state(), base, "rewind after {fault}");
        }
    }
    println!("{count} points");
}
