//! Which base a restart goes to.

use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use super::{ATTEMPT, project, restart, started, undo};
use crate::socket::Wire;

/// A pi session in which the user says these things.
pub(super) fn pi_entries(id: &str, said: &[&str]) -> Vec<Value> {
    let header = json!({ "type": "session", "version": 3, "id": id, "cwd": "/project" });
    let message = |(nth, text): (usize, &&str)| {
        let parent = nth.checked_sub(1).map(|parent| parent.to_string());
        json!({ "type": "message", "id": nth.to_string(), "parentId": parent, "message": { "role": "user", "content": text } })
    };
    std::iter::once(header)
        .chain(said.iter().enumerate().map(message))
        .collect()
}

fn write_transcript(lab: &Lab, name: &str, entries: &[Value]) -> String {
    std::fs::write(
        lab.top.join(name),
        entries
            .iter()
            .map(|entry| format!("{entry}\n"))
            .collect::<String>(),
    )
    .unwrap();
    format!("../{name}")
}

#[test]
fn a_second_start_leaves_the_base_alone() {
    let lab = started("echo mine >notes");
    let base = lab.state();
    lab.sh(ATTEMPT);
    lab.ask(&["daemon", "stop"]);
    assert_eq!(lab.ask(&["start", "--session", "s"])["created"], false);
    restart(&lab, &[]);
    assert_eq!(lab.state(), base);
}

#[test]
fn clean_and_base_go_to_a_commit_alone() {
    let lab = project(
        "git tag first; echo second >top; git commit -qam second; git update-index --assume-unchanged src/lib",
    );
    let second = lab.state();
    lab.sh("echo mine >notes; echo mine >>top; git add top");
    lab.ask(&["start", "--session", "s"]);
    let base = lab.state();
    restart(&lab, &["--clean"]);
    assert_eq!(lab.state(), second);
    restart(&lab, &["BASE=first"]);
    assert_eq!(
        lab.sh("cat top; git status --short; git branch --show-current; git ls-files -v src/lib"),
        "top\nmain\nh src/lib"
    );
    restart(&lab, &[]);
    assert_eq!(lab.state(), base);
}

#[test]
#[cfg_attr(not(has_sparse_rules), ignore = "needs git 2.41")]
fn a_named_base_keeps_a_sparse_checkout_sparse() {
    let lab =
        project("git tag first; git rm -qr docs; git commit -qm drop; git sparse-checkout set src");
    lab.ask(&["refactor", "--yes", "BASE=first"]);
    assert_eq!(
        lab.sh("ls; git ls-files -v docs; git status --short"),
        "src\ntop\nS docs/guide"
    );
}

#[test]
fn with_no_base_the_refusal_suggests_one_from_the_reflog() {
    let lab = project("");
    let commit = lab.sh("git rev-parse --short=12 HEAD");
    lab.sh(ATTEMPT);
    let error = lab.ask_error(3, &["refactor", "--yes"]);
    assert_eq!(error["code"], "no_base");
    assert!(
        error["hint"]
            .as_str()
            .unwrap()
            .contains(&format!("BASE={commit}")),
        "{error}"
    );
}

#[test]
fn a_session_that_is_named_takes_no_others_base() {
    let lab = started("");
    assert_eq!(
        lab.ask_error(3, &["refactor", "--yes", "--session", "other"])["code"],
        "no_base"
    );
}

#[test]
fn the_transcripts_own_base_serves_if_none_is_recorded() {
    let lab = project("");
    let base = lab.state();
    let mut entries = pi_entries("theirs", &["Fix it."]);
    let data = json!({ "commit": lab.sh("git rev-parse HEAD"), "root": lab.repo });
    entries
        .push(json!({ "type": "custom", "id": "b", "parentId": "0", "customType": "pi-refactor-base", "data": data }));
    lab.sh(ATTEMPT);
    lab.ask(&[
        "refactor",
        "--yes",
        "--transcript",
        &write_transcript(&lab, "t.jsonl", &entries),
    ]);
    assert_eq!(lab.state(), base);
}

#[test]
fn a_transcript_finds_its_own_session() {
    let lab = project("");
    let transcript = write_transcript(&lab, "t.jsonl", &pi_entries("one", &["Fix it."]));
    let base = lab.state();
    lab.ask(&["start", "--session", "one"]);
    lab.sh(ATTEMPT);
    lab.ask(&["start", "--session", "two"]);
    let moved = lab.ask(&["refactor", "--yes", "--transcript", &transcript]);
    assert_eq!(lab.state(), base);
    assert!(
        moved["warnings"]
            .to_string()
            .contains("Another session, two,"),
        "{moved}"
    );
}

#[test]
fn a_session_started_by_hand_takes_any_transcript() {
    let lab = started("");
    let base = lab.state();
    lab.sh(ATTEMPT);
    let transcript = write_transcript(&lab, "t.jsonl", &pi_entries("theirs", &["Fix it."]));
    let moved = lab.ask(&[
        "refactor",
        "--yes",
        "--transcript",
        &transcript,
        "keep",
        "the",
        "API",
    ]);
    assert_eq!(lab.state(), base);
    let packet = moved["packet"].as_str().unwrap();
    assert!(
        packet.contains("> Fix it.") && packet.contains("> keep the API"),
        "{packet}"
    );
}

#[test]
fn a_transcript_that_is_named_must_be_readable_and_one_that_is_missing_is_a_warning() {
    let lab = started("");
    lab.sh(ATTEMPT);
    let attempt = lab.state();
    assert_ne!(
        lab.run(&["refactor", "--yes", "--transcript", "../typo.jsonl"])
            .status,
        Some(0)
    );
    assert_eq!(lab.state(), attempt);
    let moved = restart(&lab, &["smaller", "steps"]);
    assert!(moved["warnings"].to_string().contains("No transcript"));
    let packet = moved["packet"].as_str().unwrap();
    assert!(
        packet.contains("> smaller steps") && packet.contains("src/extra"),
        "{packet}"
    );
}

#[test]
fn a_packet_is_claimed_once_by_its_host_until_another_move() {
    let lab = started("echo mine >notes");
    let base = lab.state();
    let mut wire = Wire::connect(&lab);
    wire.hello(&lab);
    let action = json!({ "kind": "restart", "words": "again", "leave_packet_for": "codex" });
    let mut call = |method: &str, mut params: Value| {
        params["cwd"] = json!(lab.repo);
        wire.call(method, params)["result"].take()
    };
    let claim = |session: &str, host: &str| json!({ "session": session, "host": host, "claim_packet": true });

    let packet = call("move", json!({ "action": action }))["packet"].take();
    lab.sh("echo later >notes");
    assert!(call("start", claim("a", "claude"))["packet"].is_null());
    assert_eq!(call("start", claim("b", "codex"))["packet"], packet);
    assert!(call("start", claim("c", "codex"))["packet"].is_null());
    assert_eq!(
        lab.ask(&["refactor", "--yes", "--session", "b"])["session"]["attempt"],
        2
    );
    assert_eq!(lab.state(), base);

    call("move", json!({ "action": action }));
    undo(&lab);
    assert!(call("start", claim("d", "codex"))["packet"].is_null());
}

#[test]
fn a_session_id_is_only_text() {
    let lab = project("");
    for id in ["../../../x", "refs/heads/main", "-n", "a\nb", "名"] {
        lab.ask(&["start", &format!("--session={id}")]);
        lab.sh("echo x >new");
        assert_eq!(
            lab.ask(&["refactor", "--yes", &format!("--session={id}")])["session"]["id"],
            id
        );
        assert_eq!(lab.sh("git status --short; ls .."), "home\nrepo\nstate");
    }
    assert_eq!(
        lab.ask_error(2, &["start", "--session", &"x".repeat(2000)])["code"],
        "bad_session_id"
    );
}
