//! Packets across restarts, their evidence, and finding a transcript. The packet's own rules are tested in the daemon.

use std::path::Path;

use pi_refactor_tests::{Lab, workspace};
use serde_json::{Value, json};

fn repository() -> Lab {
    let lab = Lab::new();
    lab.sh("git init -q; echo a >a; git add a; git commit -qm base");
    lab
}

/// A pi session in which the user says `words`, and then `make` fails with `output`.
fn write_session(lab: &Lab, path: &Path, words: &[&str], output: &str) {
    let id = path.file_stem().unwrap().to_str();
    let call = json!({ "type": "toolCall", "id": "c", "name": "bash", "arguments": { "command": "make" } });
    let output = format!("{output}\n\nCommand exited with code 2");
    let messages = words
        .iter()
        .map(|text| json!({ "role": "user", "content": text }))
        .chain([
            json!({ "role": "assistant", "content": [call] }),
            json!({ "role": "toolResult", "toolCallId": "c", "isError": true, "content": output }),
        ]);
    let entries = messages.map(|message| json!({ "type": "message", "message": message }));
    let records = [json!({ "type": "session", "id": id, "cwd": lab.repo })]
        .into_iter()
        .chain(entries);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(
        path,
        records
            .map(|record| format!("{record}\n"))
            .collect::<String>(),
    )
    .unwrap();
}

/// One attempt from its start to its restart. Returns the packet, and deletes the transcript.
fn attempt(lab: &Lab, session: &str, words: &[&str], output: &str) -> String {
    let path = lab.top.join(format!("{session}.jsonl"));
    lab.ask(&["start", "--session", session]);
    lab.sh(&format!("echo x >{session}.txt"));
    write_session(lab, &path, words, output);
    let last_words = format!("After {session}.");
    let moved = lab.ask(&[
        "refactor",
        "--yes",
        "--session",
        session,
        "--transcript",
        path.to_str().unwrap(),
        &last_words,
    ]);
    std::fs::remove_file(path).unwrap();
    text(&moved["packet"]).into()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn a_third_restart_carries_every_attempt_and_ids_keep_their_meaning() {
    let lab = repository();
    let first = attempt(
        &lab,
        "one",
        &["Fix the build.", "No new dependencies."],
        "ld: error: first",
    );
    let second = attempt(&lab, "two", &[&first, "Keep the API."], "ld: error: second");
    let third = attempt(&lab, "three", &[&second], "ld: error: third");

    let words: Vec<&str> = third
        .lines()
        .filter_map(|line| line.strip_prefix("> "))
        .collect();
    let wanted = [
        "Fix the build.",
        "No new dependencies.",
        "After one.",
        "Keep the API.",
        "After two.",
        "After three.",
    ];
    assert_eq!(words, wanted);
    assert_eq!(
        (
            third.matches("# Refactor packet").count(),
            third.matches("## Recovery").count()
        ),
        (1, 1)
    );

    lab.ask(&["daemon", "stop"]);
    for (id, error, file) in [
        ("T1", "first", "one.txt"),
        ("T2", "second", "two.txt"),
        ("T3", "third", "three.txt"),
    ] {
        assert!(
            third.contains(&format!("error: {error}"))
                && third.contains(&format!("added `{file}`")),
            "{third}"
        );
        assert!(text(&lab.ask(&["evidence", id, "--session", "three"])["output"]).contains(error));
    }
    assert_eq!(lab.ask(&["evidence", "U4"])["text"], "Keep the API.");
    assert!(text(&lab.ask_error(1, &["evidence", "T4"])["hint"]).contains("T1 to T3"));
}

#[test]
fn evidence_is_whole_after_the_transcript_is_deleted_and_no_secret_was_stored() {
    let lab = repository();
    let log = format!(
        "{}ld: error: DB_PASSWORD=hunter2secret refused",
        "a line of the log\n".repeat(5000)
    );
    let packet = attempt(&lab, "one", &["Deploy."], &log);
    let wanted = format!(
        "{}\n\nCommand exited with code 2",
        log.replace("hunter2secret", "[masked]")
    );

    // As the packet's last line tells the next agent to.
    let command: Vec<&str> = packet
        .rsplit('`')
        .nth(1)
        .unwrap()
        .split(' ')
        .skip(1)
        .collect();
    let command: Vec<&str> = command
        .into_iter()
        .map(|word| if word == "ID" { "T1" } else { word })
        .collect();
    assert!(lab.ask(&command)["output"] == wanted);
    lab.ask(&["undo", "--yes"]);
    assert!(lab.ask(&command)["output"] == wanted);

    let stored = lab.sh("for objects in $(find .git -type d -name objects); do \
                         git --git-dir=$(dirname $objects) cat-file --batch-all-objects --batch; done");
    assert!(stored.contains("DB_PASSWORD=[masked]") && !stored.contains("hunter2secret"));
    assert_eq!(lab.sh("grep -rl hunter2secret .. || true"), "");
}

#[test]
fn a_packet_taken_to_another_repository_still_carries_the_task() {
    let packet = attempt(
        &repository(),
        "one",
        &["Fix the build."],
        "ld: error: first",
    );
    let lab = repository();
    let next = attempt(&lab, "two", &[&packet], "ld: error: second");
    assert!(
        ["> Fix the build.", "error: first", "[T2] `make`"]
            .iter()
            .all(|part| next.contains(part)),
        "{next}"
    );
    assert!(text(&lab.ask(&["evidence", "T1"])["input"]).contains("Only the packet's account"));
}

#[test]
fn with_no_flags_this_worktrees_session_is_found_in_the_hosts_folder() {
    let lab = repository();
    assert_eq!(lab.ask_error(1, &["packet"])["code"], "no_transcript");

    let folder = format!(
        ".pi/agent/sessions/-{}--",
        lab.repo.to_str().unwrap().replace('/', "-")
    );
    write_session(
        &lab,
        &lab.home.join(folder).join("here.jsonl"),
        &["Fix the build."],
        "ld: error: boom",
    );
    lab.sh("mkdir src; git init -q ../other");
    assert_eq!(
        lab.ask(&["-C", "src", "packet"])["users"],
        json!([{ "id": "U1", "text": "Fix the build." }])
    );
    assert_eq!(lab.ask(&["evidence", "T1"])["exit_code"], 2);
    assert_eq!(
        lab.ask_error(1, &["-C", "../other", "packet"])["code"],
        "no_transcript"
    );
    assert!(!lab.repo.join(".git/pi-refactor").exists());
}

#[test]
fn a_users_image_can_be_saved_with_no_repository() {
    let lab = Lab::new();
    let transcript = workspace().join("tests/fixtures/transcripts/pi/bash-image.jsonl");
    lab.ask(&[
        "evidence",
        "U1",
        "--transcript",
        transcript.to_str().unwrap(),
        "--save-images",
        "shots",
    ]);
    assert!(
        std::fs::read(lab.repo.join("shots/U1-1.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}
