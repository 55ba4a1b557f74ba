//! Two agents in one worktree.

use serde_json::json;

use super::{Session, kinds, project};

/// Writes a file in a way that no transcript shows.
fn unseen(path: &str) -> String {
    format!("python3 -c \"open('{path}'[:], 'w').write('x')\"")
}

#[test]
fn turns_that_take_turns_need_no_question() {
    let lab = project("");
    let (mut ours, mut other) = (Session::start(&lab, "ours"), Session::start(&lab, "other"));
    ours.turn("Fix a.", &unseen("a"));
    other.turn("Write the guide.", "echo guide >guide");
    ours.turn("Again.", &format!("{}; echo y >>a", unseen("b")));
    let moved = ours.restarts_to("git status --short", "?? guide");
    assert!(!moved["warnings"].to_string().contains("taken back too"));
}

#[test]
fn turns_that_overlap_are_split_by_their_transcripts_and_checkpoints() {
    let lab = project("");
    let (mut ours, mut other) = (
        Session::by_turns(&lab, "ours"),
        Session::by_turns(&lab, "other"),
    );
    ours.prompt("Fix a.");
    ours.shell(&unseen("before"));
    other.prompt("Write the guide.");
    other.edit("guide", "guide");
    ours.shell(&unseen("during"));
    other.stop();
    ours.shell(&unseen("after"));
    ours.stop();
    ours.restarts_to("git status --short", "?? guide");
}

#[test]
fn what_neither_transcript_shows_is_asked_about_and_stays() {
    let lab = project("");
    let (mut ours, mut other) = (
        Session::by_turns(&lab, "ours"),
        Session::by_turns(&lab, "other"),
    );
    other.prompt("Write the guide.");
    ours.prompt("Fix a.");
    other.shell(&unseen("guide"));
    // The turns overlap, and the calls do not.
    lab.sh("sleep 0.02");
    ours.shell("echo x >>a");
    ours.stop();
    other.stop();
    let moved = ours.restart(&[]);
    assert_eq!(lab.sh("git status --short"), "?? guide");
    assert_eq!(
        (kinds(&moved), &moved["questions"][0]["paths"]),
        (vec!["owner_in_doubt"], &json!(["guide"]))
    );
}

#[test]
fn a_turn_that_was_left_open_and_does_nothing_is_no_rival() {
    let lab = project("");
    let (mut ours, mut other) = (Session::start(&lab, "ours"), Session::start(&lab, "other"));
    other.prompt("Never mind.");
    ours.turn("Fix a.", &unseen("a"));
    assert_eq!(kinds(&ours.restart(&[])), ["turn_running"]);
    assert_eq!(lab.sh("git status --short"), "");
}

#[test]
fn during_calls_of_both_a_file_is_the_ones_whose_call_names_it() {
    let lab = project("");
    let (mut ours, mut other) = (Session::start(&lab, "ours"), Session::start(&lab, "other"));
    ours.prompt("Generate it.");
    other.prompt("Write the guide.");
    let call = ours.begin("Bash", json!({ "command": "./generate; echo x >>a" }));
    lab.sh("echo g >before");
    other.edit("guide", "guide");
    other.tool(
        "Bash",
        json!({ "command": "./build" }),
        "echo x >>a; echo x >either",
    );
    ours.end(&call, "");
    ours.stop();
    other.stop();
    assert_eq!(
        ours.restart(&[])["questions"][0]["paths"],
        json!(["either"])
    );
    assert_eq!(lab.sh("git status --short"), "?? either\n?? guide");
}

#[test]
fn what_another_sessions_restart_took_back_does_not_return() {
    let lab = project("");
    let (mut ours, mut other) = (Session::start(&lab, "ours"), Session::start(&lab, "other"));
    ours.turn("Fix a.", "echo x >>a");
    other.turn("Write the guide.", "echo guide >guide");
    ours.prompt("Again.");
    other.restart(&[]);
    ours.stop();
    assert_eq!(lab.sh("git status --short"), "M a");
    ours.restarts_to("git status --short", "");
}
