use serde_json::{Value, json};

use super::super::{Origin, Trace};
use super::{calls, lines, of_bytes, words};

/// Each row follows the one before it, unless it names a parent.
fn session(mut rows: Vec<Value>) -> Trace {
    let mut before = Value::Null;
    for (at, row) in rows.iter_mut().enumerate() {
        row["sessionId"] = "s".into();
        if row["type"] != "queue-operation" {
            row["uuid"] = at.to_string().into();
            row["parentUuid"] = row.get("parentUuid").cloned().unwrap_or(before);
            before = row["uuid"].clone();
        }
    }
    of_bytes(lines(&rows))
}

fn user(content: impl Into<Value>) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": content.into() } })
}

fn call(id: &str, name: &str, input: Value) -> Value {
    json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "id": id, "name": name, "input": input }] } })
}

fn bash(id: &str, command: &str) -> Value {
    call(
        id,
        "Bash",
        json!({ "command": command, "description": "PROSE" }),
    )
}

fn result(id: &str, text: &str, failed: bool) -> Value {
    user(json!([{ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed }]))
}

fn with(key: &str, value: impl Into<Value>, mut row: Value) -> Value {
    row[key] = value.into();
    row
}

#[test]
fn the_hosts_text_under_the_users_role_is_out() {
    let trace = session(vec![
        user(
            "<system-reminder>\nBe brief.\n</system-reminder>\nFix it.\n<ide_opened_file>a.rs</ide_opened_file>",
        ),
        with("isMeta", true, user("A skill's body.")),
        with("isCompactSummary", true, user("A summary.")),
        with("isSidechain", true, user("A sub-agent's prompt.")),
        with(
            "origin",
            json!({ "kind": "task-notification" }),
            user("A report."),
        ),
        user("[Request interrupted by user]"),
        user("<command-name>/model</command-name>\n<command-args>fast</command-args>"),
        user("<local-command-stdout>Set.</local-command-stdout>"),
        user("Why does <system-reminder> show up in logs?"),
    ]);
    assert_eq!(
        words(&trace),
        ["Fix it.", "Why does <system-reminder> show up in logs?"]
    );
}

#[test]
fn a_typed_command_counts_if_it_began_a_turn() {
    let typed = || {
        with(
            "rowSource",
            "local",
            user("<command-name>/deploy</command-name><command-args>eu</command-args>"),
        )
    };
    assert_eq!(words(&session(vec![typed()])), [""; 0]);
    assert_eq!(
        words(&session(vec![with(
            "turnPosition",
            json!({ "turnIndex": 1 }),
            typed()
        )])),
        ["/deploy eu"]
    );
}

#[test]
fn a_message_typed_mid_turn_arrives_once_however_it_is_recorded() {
    let queue = |operation| json!({ "type": "queue-operation", "operation": operation, "content": "Stop." });
    let attached = || json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": "Stop." } });
    for rows in [
        vec![attached()],
        vec![queue("enqueue"), queue("remove")],
        vec![queue("enqueue"), queue("remove"), attached()],
        vec![queue("enqueue"), attached(), queue("remove")],
        vec![queue("enqueue"), queue("dequeue"), user("Stop.")],
    ] {
        assert_eq!(
            words(&session([vec![user("Go.")], rows].concat())),
            ["Go.", "Stop."]
        );
    }
    assert_eq!(
        words(&session(vec![
            user("Go."),
            queue("enqueue"),
            queue("popAll")
        ])),
        ["Go."]
    );
}

#[test]
fn a_rejected_call_is_out_and_the_reason_is_in() {
    let refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nKeep db/.";
    let trace = session(vec![bash("a", "rm -r db"), result("a", refusal, true)]);
    assert_eq!(
        (words(&trace), trace.users[0].origin, trace.tools.len()),
        (vec!["Keep db/."], Origin::Rejection, 0)
    );
    assert_eq!(trace.users[0].answers.as_deref(), Some("Bash: rm -r db"));

    let plan = session(vec![
        call("a", "ExitPlanMode", json!({ "plan": "PROSE" })),
        result("a", refusal, true),
    ]);
    assert_eq!((words(&plan), plan.tools.len()), (vec!["Keep db/."], 0));
}

#[test]
fn answers_and_their_notes_are_the_users() {
    let details = json!({ "answers": { "Which?": "SQLite" }, "annotations": { "Which?": { "notes": "with WAL" } } });
    let question = call(
        "a",
        "AskUserQuestion",
        json!({ "questions": [{ "question": "Which?" }] }),
    );
    let trace = session(vec![
        question,
        with("toolUseResult", details, result("a", "Answered.", false)),
    ]);
    assert_eq!(words(&trace), ["SQLite", "with WAL"]);
}

#[test]
fn a_rewind_drops_a_branch_but_parallel_calls_do_not() {
    let trace = session(vec![
        user("Go."),
        bash("a", "one"),
        bash("b", "two"),
        with("parentUuid", "1", result("a", "1", false)),
        with("parentUuid", "2", result("b", "Exit code 3", true)),
        user("Wrong."),
        bash("c", "rm x"),
        with("parentUuid", "4", user("Right.")),
        bash("d", "three"),
    ]);
    assert_eq!(words(&trace), ["Go.", "Right."]);
    assert_eq!(
        calls(&trace),
        [
            "one -> Ok 0: 1",
            "two -> Failed 3: Exit code 3",
            "three -> Unknown: "
        ]
    );
    assert!(trace.tools[2].after_unseen_work);
}

#[test]
fn a_missing_parent_loses_no_history() {
    let trace = session(vec![
        user("First."),
        with("parentUuid", "lost", user("Second.")),
    ]);
    assert_eq!(words(&trace), ["First.", "Second."]);
}

#[test]
fn a_background_command_gets_its_later_output() {
    let trace = session(vec![
        bash("a", "make"),
        with(
            "toolUseResult",
            json!({ "backgroundTaskId": "7" }),
            result("a", "Started.", false),
        ),
        call("b", "TaskOutput", json!({ "task_id": "7" })),
        result(
            "b",
            "<exit_code>2</exit_code>\n<output>error: no</output>",
            false,
        ),
    ]);
    assert_eq!(calls(&trace), ["make -> Failed 2: Started.\nerror: no"]);
}

#[test]
fn plans_reports_and_reminders_are_out() {
    let trace = session(vec![
        call(
            "a",
            "Write",
            json!({ "file_path": "/h/.claude/plans/p.md", "content": "PROSE" }),
        ),
        call("b", "Agent", json!({ "prompt": "PROSE" })),
        result("b", "PROSE", false),
        call(
            "c",
            "mcp__web__fetch",
            json!({ "url": "u", "prompt": "PROSE" }),
        ),
        result(
            "c",
            "page\n<system-reminder>\nCareful.\n</system-reminder>",
            false,
        ),
    ]);
    assert_eq!(calls(&trace), ["url: u -> Ok: page"]);
}

#[test]
fn no_typed_message_is_lost_to_a_stale_notification_or_a_second_compaction() {
    let queue = |operation, content: &str| json!({ "type": "queue-operation", "operation": operation, "content": content });
    let stale = queue("enqueue", "<task-notification>b1</task-notification>");
    let queued = session(vec![
        user("Go."),
        stale,
        queue("enqueue", "/etc/hosts is wrong"),
        queue("remove", ""),
    ]);
    assert_eq!(words(&queued), ["Go.", "/etc/hosts is wrong"]);

    let compaction =
        || json!({ "type": "system", "subtype": "compact_boundary", "parentUuid": null });
    let compacted = session(vec![
        user("One."),
        compaction(),
        user("Two."),
        compaction(),
        with("parentUuid", "0", user("Three.")),
    ]);
    assert_eq!(words(&compacted), ["One.", "Two.", "Three."]);
}

#[test]
fn a_users_command_keeps_its_body_and_housekeeping_is_out() {
    let command = |name| user(format!("<command-name>/{name}</command-name>"));
    let trace = session(vec![
        command("copy"),
        command("new-setting"),
        user("<local-command-stdout>Set.</local-command-stdout>"),
        user("Operation stopped by hook: no."),
        user("[pi-refactor] The files went back."),
        command("ship"),
        with("isMeta", true, user("Tag, then push.")),
    ]);
    assert_eq!(words(&trace), ["/ship"]);
    assert_eq!(
        trace.users[0].offer.as_ref().unwrap().text,
        "Tag, then push."
    );
}

#[test]
fn progress_rows_give_a_sub_agents_calls_once() {
    let progress =
        |row| json!({ "type": "progress", "parentToolUseID": "a", "data": { "message": row } });
    let trace = session(vec![
        call("a", "Task", json!({ "prompt": "PROSE" })),
        progress(bash("b", "make")),
        progress(bash("b", "make")),
        progress(result("b", "Exit code 2", true)),
    ]);
    assert_eq!(calls(&trace), ["make -> Failed 2: Exit code 2"]);
    assert!(!trace.tools[0].after_unseen_work);
}

#[test]
fn a_long_output_is_read_from_the_transcripts_own_folder_only() {
    let (home, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [inside, outside] = [&home, &elsewhere].map(|it| it.path().join("s/tool-results/out.txt"));
    let preview = format!(
        "<persisted-output>\nFull output saved to: {}\nok  \tapp\t0.1s",
        outside.display()
    );
    let mut rows = [
        bash("a", "go test ./... | cat"),
        result("a", &preview, false),
    ];
    for (row, id) in rows.iter_mut().zip(["1", "2"]) {
        (row["uuid"], row["parentUuid"]) = (id.into(), Value::Null);
    }
    let transcript = home.path().join("s.jsonl");
    std::fs::write(&transcript, lines(&rows)).unwrap();
    let save = |path: &std::path::Path| {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "--- FAIL: TestEnd").unwrap();
    };
    let call = || super::at(&transcript).tools.remove(0);

    save(&outside);
    assert!(call().is_cut);
    assert_eq!(
        crate::analysis::check_result(&call()).unwrap().outcome,
        pi_refactor_protocol::Outcome::Unknown
    );
    save(&inside);
    assert_eq!(
        (call().is_cut, &call().output[..]),
        (false, "--- FAIL: TestEnd")
    );
}
