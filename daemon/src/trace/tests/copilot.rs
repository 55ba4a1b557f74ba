use std::fs;

use pi_refactor_protocol::Host;
use serde_json::{Value, json};

use super::super::{Trace, discover};
use super::{calls, fixture, lines, of_bytes, words};
use crate::caller::Environment;

fn event(kind: &str, data: Value) -> Value {
    json!({ "type": kind, "data": data, "parentId": null })
}

fn tool(name: &str, arguments: Value, result: Value) -> Vec<Value> {
    let mut end = event("tool.execution_complete", result);
    end["data"]["toolCallId"] = name.into();
    let start = json!({ "toolCallId": name, "toolName": name, "arguments": arguments });
    vec![event("tool.execution_start", start), end]
}

fn says(text: &str) -> Value {
    json!({ "success": true, "result": { "content": text } })
}

fn session(events: &[Vec<Value>]) -> Trace {
    of_bytes(lines(&events.concat()))
}

#[test]
fn only_the_users_own_messages_count() {
    let mut delegated = event("user.message", json!({ "content": "PROSE" }));
    delegated["agentId"] = "a".into();
    let denied = json!({ "success": false, "error": { "code": "rejected", "message": "No. User feedback: Keep db/." } });
    let trace = session(&[
        vec![
            event("user.message", json!({ "content": "Go." })),
            delegated,
        ],
        vec![event(
            "user.message",
            json!({ "content": "A body.", "source": "skill-pdf" }),
        )],
        vec![event(
            "user.message",
            json!({ "content": "Go on.", "isAutopilotContinuation": true }),
        )],
        tool(
            "ask_user",
            json!({ "question": "Which?" }),
            says("User selected: SQLite"),
        ),
        tool("bash", json!({ "command": "rm -r db" }), denied),
        tool(
            "exit_plan_mode",
            json!({ "summary": "Add db.js" }),
            says("Plan approved! Exited plan mode."),
        ),
    ]);
    assert_eq!(
        (words(&trace), trace.tools.len()),
        (vec!["Go.", "SQLite", "Keep db/.", ""], 0)
    );
    assert_eq!(trace.users[3].offer.as_ref().unwrap().text, "Add db.js");
}

#[test]
fn a_command_that_outlives_its_call_gets_its_later_output() {
    let trace = session(&[
        tool(
            "bash",
            json!({ "command": "make" }),
            says("<command with shellId: 7 is still running>"),
        ),
        tool(
            "read_bash",
            json!({ "shellId": "7" }),
            says("error: no\n<shellId: 7 completed with exit code 2>"),
        ),
    ]);
    assert!(
        matches!(&calls(&trace)[..], [call] if call.starts_with("make -> Failed 2") && call.contains("error: no"))
    );
}

#[test]
fn a_session_is_found_by_its_id_or_its_folder() {
    const ID: &str = "b9b80a36-8c5f-431c-ac02-11fe259b0aa8";
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("session-state").join(ID);
    fs::create_dir_all(&folder).unwrap();
    fs::copy(
        fixture("transcripts/copilot/events.jsonl"),
        folder.join("events.jsonl"),
    )
    .unwrap();
    let mut environment = Environment::default();
    environment
        .variables
        .insert("COPILOT_HOME".into(), home.path().into());
    let find = |worktree: &str, session| {
        discover(worktree.as_ref(), None, session, &environment).map(|it| (it.host, it.session))
    };
    assert_eq!(
        find("/home/dev/project", None),
        Some((Host::Copilot, ID.into()))
    );
    assert_eq!(
        find("/elsewhere", Some(ID)),
        Some((Host::Copilot, ID.into()))
    );
    assert_eq!(find("/elsewhere", None), None);
}
