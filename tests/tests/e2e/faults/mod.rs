//! Kills, full disks, damage and crowds. Whatever happens, the worktree ends as before or as planned.

mod costs;
mod crashes;
mod damage;
mod deferred_sync;
mod disks;
mod durability;
mod load;
mod meddlers;
mod neighbours;
mod permissions;
mod stalls;
mod surroundings;
mod survivors;

use std::process::{Child, Stdio};

use pi_refactor_tests::{Lab, Ran, State, binary, signal, wait_until};
use rustix::process::Signal;

const RESTART: &[&str] = &["--json", "refactor", "--yes", "--session", "s"];
const UNDO: &[&str] = &["--json", "undo", "--yes"];

const MAIN: &str = "refs/heads/main";

/// A commit, and the user's own work on top of it.
const BASE: &str = "git init -q --template=; mkdir -p .git/info .git/hooks; mkdir -m 750 folder
    for name in edited deleted swapped folder/inner; do echo base >$name; done; git add -A; git commit -qm base
    echo staged >mine; git add mine; echo unstaged >mine";

/// It takes each kind of step to go back from here.
const ATTEMPT: &str = "echo committed >edited; git commit -qam wip; git switch -qc side
    echo uncommitted | tee edited >mine; rm -r deleted swapped folder; mkdir -m 750 swapped; ln -s edited folder
    echo secret >swapped/new; chmod 600 swapped/new; git add swapped";

/// A worktree with the session `s` and an attempt, and the states before and after a restart.
fn drifted() -> (Lab, State, State) {
    let lab = Lab::new();
    let (attempt, base) = drift(&lab, BASE, ATTEMPT);
    (lab, attempt, base)
}

fn drift(lab: &Lab, base: &str, attempt: &str) -> (State, State) {
    lab.sh(base);
    let base = lab.state();
    lab.ask(&["start", "--session", "s"]);
    lab.sh(attempt);
    (lab.state(), base)
}

fn save_pristine(lab: &Lab) {
    lab.sh("cp -a . ../pristine");
}

fn put_back_pristine(lab: &Lab) {
    lab.sh("find . -mindepth 1 -delete; cp -a ../pristine/. .");
}

/// The attempt's own branch is none of a restart's business.
#[track_caller]
fn assert_at_base(lab: &Lab, base: &State) {
    assert_eq!(
        State {
            branches: base.branches.clone(),
            ..lab.state()
        },
        *base
    );
}

#[track_caller]
fn assert_restart_and_undo_work(lab: &Lab, attempt: &State, base: &State) {
    succeed(lab, RESTART);
    assert_at_base(lab, base);
    succeed(lab, UNDO);
    assert_eq!(lab.state(), *attempt);
}

/// No lock, journal or staging folder is left.
#[track_caller]
fn assert_tidy(lab: &Lab, when: &str) {
    let litter = lab.sh(r#"find . "$(git rev-parse --git-dir)" \( -name '*.lock' ! -path '*/pi-refactor/*' \
        -o -path '*/refs/*.lock' -o -path '*/pi-refactor/move' -o -name 'rescued-*' -o -name '.pi-refactor-*' \)"#);
    assert_eq!(litter, "", "{when}");
}

#[track_caller]
fn succeed(lab: &Lab, args: &[&str]) -> Ran {
    let ran = lab.run(args);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran
}

/// The code of the error, which must also say what to do.
#[track_caller]
fn code_of(ran: &Ran) -> String {
    let error = ran.json()["error"].take();
    assert!(
        ran.status != Some(0) && error["hint"].as_str().is_some_and(|hint| !hint.is_empty()),
        "{ran:?}"
    );
    error["code"].as_str().unwrap().into()
}

fn run_with_fault(lab: &Lab, fault: &str, args: &[&str]) -> Ran {
    lab.command(binary())
        .env("PI_REFACTOR_FAIL", fault)
        .args(args)
        .output()
        .unwrap()
        .into()
}

/// Leaves a restart half done.
#[track_caller]
fn kill_restart_at(lab: &Lab, point: &str) {
    assert_eq!(
        code_of(&run_with_fault(lab, &format!("{point}:kill"), RESTART)),
        "daemon_died"
    );
}

/// Runs `status`, which rolls back, and gives its warnings.
#[track_caller]
fn recover(lab: &Lab) -> String {
    lab.ask(&["status"])["warnings"].to_string()
}

/// Shell code that waits for as long as the lab has a file `hang`.
fn hang(lab: &Lab) -> String {
    let top = lab.top.display();
    lab.sh(&format!("touch {top}/hang"));
    format!(
        "{{ echo $$ >{top}/pid; mv {top}/pid {top}/hanging; while [ -e {top}/hang ]; do sleep 0.02; done; }}"
    )
}

/// Runs `action` when a ref transaction in that phase names such a ref.
fn hook_on(lab: &Lab, reference: &str, phase: &str, action: &str) {
    let hook =
        format!("#!/bin/sh\nif [ $1 = {phase} ] && grep -q {reference}; then {action}; fi\n");
    std::fs::write(lab.repo.join(".git/hooks/reference-transaction"), hook).unwrap();
    lab.sh("chmod +x .git/hooks/reference-transaction");
}

/// Returns once it has come to the code that `hang` gave.
fn start_hanging_restart(lab: &Lab) -> Child {
    let client = lab
        .command(binary())
        .args(RESTART)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the restart hangs", || lab.top.join("hanging").exists());
    client
}

fn finish(client: Child) -> Ran {
    client.wait_with_output().unwrap().into()
}

fn daemon_pid(lab: &Lab) -> u64 {
    lab.ask(&["daemon", "start"])["pid"].as_u64().unwrap()
}

fn kill_daemon(lab: &Lab) {
    signal(daemon_pid(lab), Signal::KILL);
}
