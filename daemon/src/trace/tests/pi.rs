use serde_json::{Value, json};

use super::super::{Origin, Trace, read_pi_entries};
use super::{calls, words};

/// Format 1, which has no ids.
fn session(messages: &[Value]) -> Trace {
    let entries = messages
        .iter()
        .map(|message| json!({ "type": "message", "message": message }));
    let header = json!({ "type": "session", "id": "s", "cwd": "/work/app" });
    read_pi_entries(
        &[header].into_iter().chain(entries).collect::<Vec<_>>(),
        None,
    )
    .unwrap()
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

fn call(name: &str, arguments: Value) -> Value {
    json!({ "role": "assistant", "content": [{ "type": "toolCall", "id": "c", "name": name, "arguments": arguments }] })
}

fn result(text: &str, failed: bool) -> Value {
    json!({ "role": "toolResult", "toolCallId": "c", "content": text, "isError": failed })
}

#[test]
fn the_leaf_chooses_the_words_but_every_branch_gives_calls() {
    let entry = |id, parent: Value, message| json!({ "type": "message", "id": id, "parentId": parent, "message": message });
    let entries = [
        entry("a", Value::Null, user("Fix it.")),
        entry("b", "a".into(), user("Try a cache.")),
        entry(
            "c",
            "b".into(),
            json!({ "role": "bashExecution", "command": "make", "output": "no", "exitCode": 2 }),
        ),
        entry("d", "a".into(), user("Try an index.")),
    ];
    let last = read_pi_entries(&entries, None).unwrap();
    assert_eq!(
        (words(&last), calls(&last)),
        (
            vec!["Fix it.", "Try an index."],
            vec!["make -> Failed 2: no".into()]
        )
    );
    assert_eq!(
        words(&read_pi_entries(&entries, Some("c")).unwrap()),
        ["Fix it.", "Try a cache."]
    );
    assert_eq!(
        read_pi_entries(&entries, Some("x")).unwrap_err().code,
        "unknown_leaf"
    );
}

#[test]
fn a_skill_reads_as_it_was_typed() {
    let stored =
        "<skill name=\"review\" location=\"/s/SKILL.md\">\nA long body.\n</skill>\n\nonly db/";
    assert_eq!(words(&session(&[user(stored)])), ["/skill:review only db/"]);
}

#[test]
fn a_command_ends_as_its_last_line_says() {
    for (text, failed, wanted) in [
        ("no\n\nCommand exited with code 137", true, "Failed 137"),
        (
            "Command failed\nCommand exited with code 1",
            false,
            "Failed 1",
        ),
        ("the log says:\nCommand exited with code 1", false, "Ok 0"),
        ("Command timed out after 5 seconds", true, "Interrupted"),
    ] {
        let trace = session(&[
            call("bash", json!({ "command": "x" })),
            result(text, failed),
        ]);
        assert_eq!(calls(&trace), [format!("x -> {wanted}: {text}")]);
    }
}

#[test]
fn a_call_that_never_ran_is_out() {
    for error in [
        "Skipped due to queued user message.",
        "Tool bsh not found",
        "Validation failed for tool \"bash\"",
    ] {
        assert_eq!(
            session(&[call("bash", json!({ "command": "x" })), result(error, true)]).tools,
            []
        );
    }
}

#[test]
fn a_private_command_leaves_only_the_fact_that_files_changed() {
    let private = json!({ "role": "bashExecution", "command": "rm diary", "output": "", "excludeFromContext": true });
    let trace = session(&[
        private,
        call("bash", json!({ "command": "ls" })),
        result("a", false),
    ]);
    assert_eq!(calls(&trace), ["ls -> Ok 0: a"]);
    assert!(trace.tools[0].after_unseen_work);
}

#[test]
fn an_answer_is_the_users_and_its_question_is_kept_apart() {
    let mut answer = result("User selected: SQLite", false);
    answer["details"] = json!({ "answer": "SQLite" });
    let trace = session(&[
        call(
            "question",
            json!({ "question": "Which store?", "options": ["SQLite", "Files"] }),
        ),
        answer,
    ]);
    assert_eq!(
        (words(&trace), trace.users[0].origin, trace.tools.len()),
        (vec!["SQLite"], Origin::Answer, 0)
    );
    assert_eq!(
        trace.users[0].answers.as_deref(),
        Some("Which store?\n- SQLite\n- Files")
    );
}

#[test]
fn paths_are_given_from_the_sessions_folder() {
    for (path, wanted) in [
        ("/work/app/src/a.rs", "src/a.rs"),
        ("./a.rs", "a.rs"),
        ("/work/app-2/a.rs", "../app-2/a.rs"),
        ("/etc/hosts", "/etc/hosts"),
    ] {
        assert_eq!(
            session(&[call("read", json!({ "path": path }))]).tools[0].paths,
            [wanted]
        );
    }
    let shell = session(&[call(
        "bash",
        json!({ "command": "cd /work/app/ui && sed -n 1,9p main.ts" }),
    )]);
    assert_eq!(
        (shell.tools[0].folder.as_deref(), &shell.tools[0].paths[..]),
        (Some("ui"), &["ui/main.ts".into()][..])
    );
}

#[test]
fn a_packet_opens_a_session_only_before_work_began() {
    let packet = "# Refactor packet\n\n## Objective\n\n[U1]\n> Fix it.\n\n## Recovery\n\n- `refs/pi-refactor/backups/42`";
    let opened = session(&[user(&format!("Be quick.\n\n{packet}"))]);
    assert_eq!(
        (words(&opened), opened.opening.clone().unwrap().backup),
        (vec!["Be quick."], Some("42".into()))
    );

    let pasted = session(&[
        user("Hi."),
        call("bash", json!({ "command": "ls" })),
        user(packet),
    ]);
    assert_eq!(
        (words(&pasted), &pasted.opening),
        (vec!["Hi.", packet], &None)
    );
    assert_eq!(
        session(&[user("Why does # Refactor packet come first?")]).opening,
        None
    );
}

#[test]
fn our_own_command_is_no_requirement_but_a_namesake_is() {
    let ran = |command| {
        session(&[
            user("/refactor the parser"),
            call("bash", json!({ "command": command })),
        ])
    };
    assert_eq!(words(&ran("pi-refactor refactor --yes")), [""; 0]);
    assert_eq!(words(&ran("ls src")), ["/refactor the parser"]);
}

#[test]
fn a_call_that_was_blocked_or_cut_off_by_the_token_limit_did_not_fail() {
    let mut cut = call("write", json!({ "path": "a" }));
    cut["stopReason"] = "length".into();
    for started in [call("bash", json!({ "command": "make" })), cut] {
        assert_eq!(session(&[started, result("Refused.", true)]).tools, []);
    }
}

#[test]
fn what_a_launch_puts_around_the_packet_is_not_the_users() {
    let trace = session(&[
        user("<file name=\"/p.md\">\n# Refactor packet\n\n## Objective\n</file>\n"),
        user("Carry out the refactor packet. If it is not above, read /p.md"),
    ]);
    assert_eq!(words(&trace), [""; 0]);
    assert!(trace.opening.unwrap().text.ends_with("## Objective"));
}
