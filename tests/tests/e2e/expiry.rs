//! Checkpoints and idle sessions expire, and the store is packed, with no command to ask for it.

use std::fs::{self, File};
use std::time::SystemTime;

use pi_refactor_tests::{Lab, wait_until};

use crate::recover::{COLLECT, backup_ids, column, restart, started};

const EXPIRE_AT_ONCE: &str = "[checkpoints]\nmax_age = '1ms'";

/// How often the daemon's log says that a store was tidied.
fn rounds(lab: &Lab) -> usize {
    let logs = fs::read_dir(&lab.state)
        .unwrap()
        .filter_map(|file| fs::read_to_string(file.ok()?.path()).ok());
    let text: String = logs.collect();
    assert!(!text.contains("could not tidy"), "{text}");
    text.matches("tidied a store").count()
}

fn make_due(lab: &Lab) {
    File::create(lab.repo.join(".git/pi-refactor/collected"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
}

/// Resumes the session long after the last round, and waits for the one that this sets off.
pub(crate) fn tidy(lab: &Lab, session: &str) {
    let before = rounds(lab);
    make_due(lab);
    lab.ask(&["start", "--session", session]);
    wait_until("the store is tidied", || rounds(lab) > before);
}

/// Gives its number.
fn checkpoint(lab: &Lab, work: &str) -> String {
    lab.sh(work);
    lab.ask(&["checkpoint", "--session", "s"])["number"].to_string()
}

fn numbers(lab: &Lab) -> Vec<u64> {
    let timeline = lab.ask(&["timeline", "--session", "s"]);
    column(&timeline["turns"], "number")
        .into_iter()
        .map(|number| number.as_u64().unwrap())
        .collect()
}

fn is_recorded(lab: &Lab, session: &str) -> bool {
    lab.run(&["timeline", "--session", session]).status == Some(0)
}

fn pinned_subjects(lab: &Lab) -> String {
    lab.sh("git for-each-ref --format='%(subject)' 'refs/pi-refactor-pin-*' | sort | xargs")
}

fn store_bytes(lab: &Lab) -> u64 {
    lab.ask(&["status"])["store_bytes"].as_u64().unwrap()
}

#[test]
fn within_the_limits_all_stays_and_is_packed() {
    let lab = started("head -c 100000 /dev/urandom >noise");
    let mut states = Vec::new();
    for _ in 0..5 {
        states.push((checkpoint(&lab, "echo more >>noise"), lab.state()));
    }
    assert_eq!(rounds(&lab), 0);
    tidy(&lab, "s");
    assert!(
        store_bytes(&lab) < 150_000,
        "six versions of one file take little more than one"
    );
    for (number, state) in states {
        lab.ask(&["rewind", &number, "--yes"]);
        assert_eq!(lab.state(), state);
    }
}

#[test]
fn old_checkpoints_go_with_their_pins_and_the_active_base_stays() {
    let lab = started("echo mine >notes");
    let base = lab.state();
    for subject in ["one", "two", "three"] {
        checkpoint(
            &lab,
            &format!("head -c 100000 /dev/urandom >noise; git commit -q --amend -m {subject}"),
        );
    }
    assert_eq!(pinned_subjects(&lab), "base one three two");
    lab.configure(EXPIRE_AT_ONCE);
    tidy(&lab, "s");
    lab.configure("");

    assert_eq!(
        (numbers(&lab), &*pinned_subjects(&lab)),
        (vec![3], "base three")
    );
    assert!(store_bytes(&lab) < 150_000);
    assert_eq!(
        lab.ask_error(3, &["rewind", "1", "--yes"])["code"],
        "unknown_checkpoint"
    );
    assert_eq!(checkpoint(&lab, "echo 4 >four"), "4");
    lab.sh(COLLECT);
    restart(&lab);
    assert_eq!(lab.state(), base);
}

#[test]
fn growth_past_the_cap_takes_the_oldest_checkpoints() {
    let lab = started("");
    let grow = || checkpoint(&lab, "head -c 100000 /dev/urandom >noise");
    let mut states = Vec::new();
    for _ in 0..5 {
        states.push((grow(), lab.state()));
    }
    lab.configure("[checkpoints]\nmax_size = '250 kB'");
    grow();
    wait_until("the store is tidied", || rounds(&lab) > 0);
    assert_eq!(numbers(&lab), [4, 5, 6]);
    assert!(store_bytes(&lab) < 350_000);
    let (number, state) = &states[3];
    lab.ask(&["rewind", number, "--yes"]);
    assert_eq!(lab.state(), *state);
}

#[test]
fn idle_sessions_go_but_backups_and_their_bases_never_do() {
    let lab = started("echo mine >notes");
    lab.sh("git commit -q --amend -m attempt; echo work >work");
    let attempted = lab.state();
    let id = restart(&lab);
    lab.sh("rm notes; git commit -q --amend -m idle");
    lab.ask(&["start", "--session", "idle"]);
    lab.sh("git commit -q --amend -m resumed");
    lab.ask(&["start", "--session", "resumed"]);
    lab.sh("git commit -q --amend -m latest");
    lab.ask(&["start", "--session", "latest"]);
    lab.configure(EXPIRE_AT_ONCE);
    tidy(&lab, "resumed");

    assert_eq!(
        ["s", "idle", "resumed", "latest"].map(|id| is_recorded(&lab, id)),
        [false, false, true, true]
    );
    assert_eq!(pinned_subjects(&lab), "attempt base latest resumed");
    assert_eq!(backup_ids(&lab), [&*id]);
    lab.sh(COLLECT);
    let stat = lab.ask(&["recover", "diff", &id, "--stat"]);
    assert_eq!(
        stat["text"],
        " work | 1 +\n 1 file changed, 1 insertion(+)\n"
    );
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.state(), attempted);
}

#[test]
fn the_cap_takes_no_session_that_may_still_be_at_work() {
    let lab = started("head -c 100000 /dev/urandom >noise");
    lab.sh("rm noise");
    lab.ask(&["start", "--session", "other"]);
    lab.configure("[checkpoints]\nmax_size = '1 kB'");
    tidy(&lab, "other");
    assert!(is_recorded(&lab, "s"));
}

#[test]
fn the_session_of_a_linked_worktree_expires_once_that_is_removed() {
    let lab = started(
        "git worktree add -q ../linked; git -C ../linked commit -q --allow-empty -m linked",
    );
    lab.ask(&["-C", "../linked", "start", "--session", "there"]);
    lab.configure(EXPIRE_AT_ONCE);
    tidy(&lab, "s");
    assert_eq!(
        lab.sh("ls .git/pi-refactor/store/refs/sessions | wc -l"),
        "2"
    );
    lab.sh("git worktree remove ../linked");
    tidy(&lab, "s");
    assert_eq!(
        lab.sh("ls .git/pi-refactor/store/refs/sessions")
            .lines()
            .count(),
        1
    );
}

#[test]
fn nothing_is_deleted_while_a_request_is_running_and_what_it_revives_stays() {
    let lab = started("");
    tidy(&lab, "s");

    // Waste from a request that failed before it named its objects.
    let in_store = "git --git-dir=.git/pi-refactor/store";
    let waste = ["first", "never used"]
        .map(|text| lab.sh(&format!("echo {text} | {in_store} hash-object -w --stdin")));
    let is_stored = |id: &String| lab.sh(&format!("{in_store} cat-file -t {id} || true")) == "blob";
    checkpoint(&lab, "echo third >work");
    let packs = || lab.sh("ls .git/pi-refactor/store/objects/pack | grep idx");
    let (before, packs_before) = (rounds(&lab), packs());
    let request = File::open(lab.repo.join(".git/pi-refactor/store.lock")).unwrap();
    request.lock_shared().unwrap();
    make_due(&lab);
    lab.ask(&["start", "--session", "s"]);
    wait_until("a new pack is in place", || packs() != packs_before);
    let number = checkpoint(&lab, "echo first >work");
    assert_eq!(waste.each_ref().map(is_stored), [true, true]);
    drop(request);

    wait_until("the store is tidied", || rounds(&lab) > before);
    assert_eq!(waste.each_ref().map(is_stored), [true, false]);
    lab.sh("rm work");
    lab.ask(&["rewind", &number, "--yes"]);
    assert_eq!(lab.sh("cat work"), "first");
}

#[test]
fn moves_and_checkpoints_stay_exact_while_every_request_sets_off_a_round() {
    let lab = started("echo mine >notes");
    let base = lab.state();
    lab.configure(EXPIRE_AT_ONCE);
    for round in 0..8 {
        checkpoint(
            &lab,
            &format!(
                "echo {} >work; git commit -q --allow-empty -m {round}",
                round % 2
            ),
        );
        checkpoint(&lab, "echo more >>work");
        let attempted = lab.state();
        restart(&lab);
        assert_eq!(lab.state(), base);
        checkpoint(&lab, "");
        lab.ask(&["undo", "--yes"]);
        assert_eq!(lab.state(), attempted);
    }
    wait_until("a round has ended", || rounds(&lab) > 0);
    lab.ask(&["daemon", "stop"]);
    lab.sh("git --git-dir=.git/pi-refactor/store fsck --full");
}

#[test]
fn small_edits_to_a_large_file_cost_little_once_tidied() {
    const SIZE: u64 = 5_000_000;
    let lab = started(&format!("head -c {SIZE} /dev/urandom >large"));
    let mut sums = Vec::new();
    for turn in 1..=6 {
        let edit = format!("printf turn{turn} | dd of=large bs=1 seek={turn}00000 conv=notrunc");
        sums.push((checkpoint(&lab, &edit), lab.sh("cksum large")));
        if turn % 3 == 0 {
            tidy(&lab, "s");
        }
    }
    assert!(store_bytes(&lab) < SIZE * 11 / 10, "{}", store_bytes(&lab));
    for (number, sum) in sums {
        lab.ask(&["rewind", &number, "--yes"]);
        assert_eq!(lab.sh("cksum large"), sum);
    }
}

#[test]
fn large_files_that_share_nothing_stay_loose() {
    let lab = started("");
    for _ in 0..3 {
        checkpoint(&lab, "head -c 600000 /dev/urandom >noise");
    }
    tidy(&lab, "s");
    let counts = lab.sh("git --git-dir=.git/pi-refactor/store count-objects -v");
    assert!(counts.starts_with("count: 3\n"), "{counts}");
}

#[test]
fn a_checkpoint_stores_again_what_was_cut_short() {
    for (size, left) in [
        (9_000, 0),
        (9_000, 4_000),
        (9_000, 9),
        (5_000_000, 2_000_000),
    ] {
        let lab = started("");
        checkpoint(&lab, &format!("head -c {size} /dev/urandom >work"));
        let number = checkpoint(
            &lab,
            &format!(
                "object=.git/pi-refactor/store/objects/$(git hash-object work | sed 's,..,&/,')
                chmod u+w $object; truncate -s {left} $object; echo more >>top"
            ),
        );
        let sum = lab.sh("cksum work; rm work");
        lab.ask(&["rewind", &number, "--yes"]);
        assert_eq!(lab.sh("cksum work"), sum);
    }
}

#[test]
fn many_sessions_of_one_day_do_not_escape_the_cap() {
    let lab = started("");
    let sessions = ["a", "b", "c", "d", "e", "f", "g", "h"];
    for session in sessions {
        lab.sh("head -c 100000 /dev/urandom >noise");
        lab.ask(&["start", "--session", session]);
    }
    lab.configure("[checkpoints]\nmax_size = '350 kB'");
    tidy(&lab, "h");
    let left: Vec<_> = sessions
        .into_iter()
        .filter(|id| is_recorded(&lab, id))
        .collect();
    assert_eq!(left, ["e", "f", "g", "h"]);
    assert!(store_bytes(&lab) < 450_000);
}
