//! Checkpoints, the timeline, and the moves that go to them.

use pi_refactor_tests::{Lab, State};
use serde_json::{Value, json};

use super::{ATTEMPT, column, restart, started, undo};
use crate::socket::Wire;

struct Host {
    lab: Lab,
    wire: Wire,
}

impl Host {
    fn new() -> Self {
        let lab = started("");
        let mut wire = Wire::connect(&lab);
        wire.hello(&lab);
        Self { lab, wire }
    }

    fn mark(&mut self, moment: &str, words: Option<&str>) -> State {
        let request =
            json!({ "cwd": self.lab.repo, "session": "s", "moment": moment, "words": words });
        let reply = self.wire.call("checkpoint", request);
        assert!(reply["error"].is_null(), "{reply}");
        self.lab.state()
    }

    /// Gives the states at the turn's start and at its end.
    fn turn(&mut self, words: &str, agent: &str) -> (State, State) {
        let start = self.mark("prompt", Some(words));
        self.lab.sh(agent);
        (start, self.mark("turn_end", None))
    }

    fn turns(&self, field: &str) -> Value {
        self.lab.ask(&["timeline"])["turns"]
            .as_array()
            .unwrap()
            .iter()
            .map(|turn| turn[field].clone())
            .collect()
    }
}

fn by_hand(plan: &Value) -> Vec<&str> {
    let files = plan["files"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|file| file["between_turns"] == true);
    files.map(|file| file["path"].as_str().unwrap()).collect()
}

#[test]
fn the_timeline_tells_each_turns_files_from_those_between_turns() {
    let mut host = Host::new();
    host.turn("one", "echo 1 >top; echo 1 >new");
    host.lab.sh("echo mine >notes");
    host.turn("two", "git commit -qam 'no file changes'; rm src/lib");
    host.mark("prompt", Some("three"));
    host.lab.sh("echo 3 >docs/guide");
    assert_eq!(host.turns("number"), json!([1, 2, 3]));
    assert_eq!(host.turns("words"), json!(["one", "two", "three"]));
    assert_eq!(
        host.turns("files"),
        json!([["new", "top"], ["src/lib"], ["docs/guide"]])
    );
    assert_eq!(host.turns("files_before"), json!([[], ["notes"], []]));
    assert_eq!(host.turns("ended"), json!([true, true, false]));
}

#[test]
fn an_interrupted_turn_keeps_its_changes_as_its_own() {
    let mut host = Host::new();
    host.mark("prompt", Some("one"));
    host.lab.sh("echo 1 >top");
    assert_eq!(host.lab.ask(&["checkpoint"])["number"], 2);
    host.turn("two", "");
    assert_eq!(host.turns("files"), json!([["top"], ["top"], []]));
    assert!(by_hand(&host.lab.ask(&["refactor", "--dry-run"])).is_empty());
}

#[test]
fn rewind_goes_to_either_end_of_a_turn_and_can_be_undone() {
    let mut host = Host::new();
    let (base, _) = host.turn("one", ATTEMPT);
    let (start, end) = host.turn(
        "two",
        "git add -A; git commit -q --amend -m other; echo 2 >top",
    );
    host.turn("three", "git commit -qa --amend -m last; git reflog expire --expire=now --all; git gc -q --prune=now");
    let (lab, last) = (&host.lab, host.lab.state());
    for (arguments, state) in [
        (&["2"][..], start),
        (&["2", "--after"], end),
        (&["0"], base),
    ] {
        lab.ask(&[&["rewind", "--yes"], arguments].concat());
        assert_eq!(lab.state(), state);
        undo(lab);
        assert_eq!(lab.state(), last);
    }
    assert_eq!(
        lab.ask_error(3, &["rewind", "4", "--yes"])["code"],
        "unknown_checkpoint"
    );
}

#[test]
fn a_restart_from_a_checkpoint_keeps_the_earlier_turns_for_later_attempts_too() {
    let mut host = Host::new();
    host.turn("one", "echo good >top; git commit -qam good");
    let (start, _) = host.turn("two", "echo bad >src/lib");
    let moved = restart(&host.lab, &["--from", "2"]);
    assert_eq!(host.lab.state(), start);
    assert!(
        moved["packet"]
            .as_str()
            .unwrap()
            .contains("the work before it stays"),
        "{moved}"
    );

    host.wire.call(
        "start",
        json!({ "cwd": host.lab.repo, "session": "next", "restart": moved["backup"]["id"] }),
    );
    host.wire.call(
        "checkpoint",
        json!({ "cwd": host.lab.repo, "session": "next", "moment": "prompt" }),
    );
    assert!(by_hand(&host.lab.ask(&["refactor", "--yes", "--session", "next"])).is_empty());
    assert_eq!(host.lab.state(), start);
}

#[test]
fn files_changed_between_turns_are_listed_apart_and_can_be_kept() {
    let mut host = Host::new();
    host.turn("one", "echo agent >top");
    host.lab.sh("echo mine >early");
    host.turn("two", "echo agent >src/lib");
    host.lab.sh("echo mine >late");
    assert_eq!(
        by_hand(&host.lab.ask(&["refactor", "--dry-run", "--all"])),
        ["early", "late"]
    );
    assert_eq!(
        by_hand(&host.lab.ask(&["rewind", "2", "--dry-run"])),
        ["late"]
    );
    assert_eq!(
        column(
            &restart(&host.lab, &["--all", "--keep-between-turns"])["left_in_place"],
            "path"
        ),
        ["early", "late"]
    );

    // What a move of ours changed is nobody's own work.
    host.turn("three", "");
    assert_eq!(host.turns("files_before")[2], json!(["late"]));
}

#[test]
fn an_edit_by_hand_to_a_rewound_file_is_the_users() {
    let mut host = Host::new();
    host.turn("one", "echo agent | tee top >src/lib");
    host.lab.ask(&["rewind", "1", "--yes"]);
    host.lab.sh("echo mine >top");
    host.turn("two", "");
    assert_eq!(host.turns("files_before")[1], json!(["top"]));
}

#[test]
fn a_fork_inherits_the_base_and_the_checkpoints() {
    let mut host = Host::new();
    let (base, _) = host.turn("one", ATTEMPT);
    host.wire.call(
        "start",
        json!({ "cwd": host.lab.repo, "session": "fork", "parent": "s" }),
    );
    host.lab.ask(&["rewind", "1", "--yes", "--session", "fork"]);
    assert_eq!(host.lab.state(), base);
}

#[test]
fn an_unchanged_checkpoint_costs_no_space() {
    let lab = started("seq 9999 >notes");
    assert_eq!(lab.ask(&["checkpoint"])["number"], 0);
    lab.sh(ATTEMPT);
    assert_eq!(lab.ask(&["checkpoint"])["number"], 1);
    let stored = || lab.sh("find .git/pi-refactor/store -type f -printf '%p %s\n' | sort");
    let before = stored();
    lab.ask(&["daemon", "stop"]);
    assert_eq!(lab.ask(&["checkpoint"])["number"], 1);
    assert_eq!(stored(), before);
}

#[test]
fn a_change_that_the_watcher_cannot_see_is_still_taken_back_and_backed_up() {
    let lab = started("ln top ../hard-link; touch -d yesterday top; git status");
    lab.ask(&["checkpoint"]);
    lab.sh("echo unseen >../hard-link");
    restart(&lab, &[]);
    assert_eq!(lab.sh("cat top"), "top");
    undo(&lab);
    assert_eq!(lab.sh("cat top"), "unseen");
}
