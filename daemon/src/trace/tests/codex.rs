use serde_json::{Value, json};

use super::super::Trace;
use super::{at, calls, fixture, lines, of_bytes, words};

fn session(records: &[Value]) -> Trace {
    of_bytes(
        lines(&[json!({ "type": "session_meta", "payload": { "id": "s", "cwd": "/app" } })])
            + &lines(records),
    )
}

pub(super) fn item(payload: Value) -> Value {
    json!({ "type": "response_item", "payload": payload })
}

fn event(payload: Value) -> Value {
    json!({ "type": "event_msg", "payload": payload })
}

fn typed(text: &str) -> Value {
    event(json!({ "type": "user_message", "message": text }))
}

fn seen(text: &str) -> Value {
    json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] })
}

pub(super) fn call(id: &str, name: &str, arguments: Value) -> Value {
    json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string() })
}

pub(super) fn result(id: &str, output: &str) -> Value {
    json!({ "type": "function_call_output", "call_id": id, "output": output })
}

#[test]
fn the_first_format_has_no_wrappers_and_no_events() {
    let trace = of_bytes(lines(&[
        json!({ "id": "s", "instructions": null, "git": { "commit_hash": "abc1234" } }),
        json!({ "record_type": "state" }),
        seen("<environment_context>/app</environment_context>"),
        seen("Fix it."),
        call("a", "shell", json!({ "command": ["bash", "-lc", "make"] })),
        result("a", r#"{"output":"no","metadata":{"exit_code":2}}"#),
        call("b", "shell", json!({ "command": ["rg", "a b"] })),
    ]));
    assert_eq!(
        (words(&trace), trace.base_commit.as_deref()),
        (vec!["Fix it."], Some("abc1234"))
    );
    assert_eq!(
        calls(&trace),
        ["make -> Failed 2: no", "rg 'a b' -> Unknown: "]
    );
}

#[test]
fn a_base_that_is_no_commit_id_is_not_passed_on() {
    let header = json!({ "type": "session_meta", "payload": { "id": "s", "git": { "commit_hash": "--output=x" } } });
    assert_eq!(of_bytes(header.to_string()).base_commit, None);
}

#[test]
fn a_message_counts_once_and_without_the_editors_context() {
    let text = "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n## My request for Codex:\nFix it.";
    assert_eq!(
        words(&session(&[
            item(seen("Some new context.")),
            item(seen(text)),
            typed(text)
        ])),
        ["Fix it."]
    );
}

#[test]
fn rolled_back_turns_are_out() {
    let trace = session(&[
        typed("One."),
        typed("Two."),
        item(call("a", "exec_command", json!({ "cmd": "make" }))),
        typed("Three."),
        event(json!({ "type": "thread_rolled_back", "num_turns": 2 })),
        typed("Four."),
    ]);
    assert_eq!(
        (words(&trace), trace.tools.len()),
        (vec!["One.", "Four."], 0)
    );
}

#[test]
fn polls_complete_the_command_that_they_follow() {
    let records = [
        call("a", "exec_command", json!({ "cmd": "make" })),
        result(
            "a",
            "Chunk ID: 1\nProcess running with session ID 9\nOutput:\nbegun\n",
        ),
        call("b", "write_stdin", json!({ "session_id": 9 })),
        result(
            "b",
            "Chunk ID: 2\nProcess exited with code 2\nOutput:\nfailed\n",
        ),
    ];
    assert_eq!(
        calls(&session(&records.map(item))),
        ["make -> Failed 2: begun\nfailed"]
    );
}

#[test]
fn answers_are_in_and_declined_calls_and_plans_are_out() {
    let records = [
        call(
            "a",
            "request_user_input",
            json!({ "questions": [{ "question": "Which?" }] }),
        ),
        result("a", r#"{"answers":{"store":{"answers":["SQLite"]}}}"#),
        call("b", "exec_command", json!({ "cmd": "rm -r db" })),
        result("b", "exec command rejected by user"),
        call("c", "update_plan", json!({ "plan": [] })),
    ];
    let trace = session(&records.map(item));
    assert_eq!((words(&trace), trace.tools.len()), (vec!["SQLite"], 0));
}

#[test]
fn a_rewound_session_finds_its_start_compressed_in_the_archive_or_says_that_it_is_missing() {
    let mut files: Vec<_> = fixture("transcripts/codex/tui-codemode-rewind")
        .read_dir()
        .unwrap()
        .flatten()
        .collect();
    files.sort_by_key(|file| file.file_name());
    let (first, last) = (&files[0], &files[files.len() - 1]);
    let home = tempfile::tempdir().unwrap();
    let [day, archive] =
        ["sessions/2026/12/25", "archived_sessions"].map(|folder| home.path().join(folder));
    [&day, &archive]
        .into_iter()
        .for_each(|folder| std::fs::create_dir_all(folder).unwrap());
    let live = day.join(last.file_name());
    std::fs::copy(last.path(), &live).unwrap();

    let alone = at(&live);
    assert_eq!(words(&alone), ["Show status instead."]);
    assert!(alone.warnings[0].contains("earlier turns are missing"));

    let packed = zstd::encode_all(std::fs::File::open(first.path()).unwrap(), 1).unwrap();
    std::fs::write(
        archive.join(first.file_name()).with_extension("jsonl.zst"),
        packed,
    )
    .unwrap();
    std::fs::copy(files[1].path(), day.join(files[1].file_name())).unwrap();
    let (joined, whole) = (at(&live), at(&last.path()));
    assert_eq!(
        (joined.users.len(), &joined.tools, &joined.warnings),
        (7, &whole.tools, &vec![])
    );
}

#[test]
fn rollouts_that_name_each_other_end() {
    let folder = tempfile::tempdir().unwrap();
    let ids = ["a", "b"].map(|letter| letter.repeat(36));
    let path = |id: &str| folder.path().join(format!("rollout-1-{id}.jsonl"));
    for (id, other) in [(&ids[0], &ids[1]), (&ids[1], &ids[0])] {
        let header = json!({ "type": "session_meta", "payload": { "id": id, "history_base": { "thread_id": other } } });
        std::fs::write(path(id), lines(&[header, typed(&id[..1])])).unwrap();
    }
    assert_eq!(words(&at(&path(&ids[0]))), ["b", "a"]);
}

#[test]
fn a_local_image_is_kept_or_at_least_named() {
    let with_image = || {
        event(
            json!({ "type": "user_message", "message": "Like this.", "local_images": ["/a.png"] }),
        )
    };
    let mut echo = seen("Like this.");
    echo["content"] = json!([{ "type": "input_image", "image_url": "data:image/png;base64,AA==" }]);
    let trace = session(&[typed("Go."), item(echo), with_image(), with_image()]);
    assert_eq!(
        (trace.users[1].images.len(), trace.users[1].attached.len()),
        (1, 0)
    );
    assert_eq!(trace.users[2].attached, ["/a.png"]);
}
