use pi_refactor_protocol::Outcome;
use serde_json::{Value, json};

use super::{lines, of_bytes, words};

fn update(kind: &str, mut fields: Value) -> Value {
    fields["sessionUpdate"] = kind.into();
    json!({ "acp": 1, "update": fields })
}

#[test]
fn a_calls_updates_make_one_call_and_an_id_may_come_again() {
    let prompt = |text: &str| {
        let blocks = json!([{ "type": "text", "text": text }, { "type": "resource_link", "uri": "file:///p/spec.md" }]);
        json!({ "acp": 1, "session": "s", "cwd": "/p", "prompt": blocks })
    };
    let said = json!([{ "type": "content", "content": { "type": "text", "text": "FAIL" } }]);
    let trace = of_bytes(lines(&[
        prompt("Fix it."),
        update(
            "tool_call",
            json!({ "toolCallId": "1", "kind": "execute", "title": "bash", "rawInput": {} }),
        ),
        update(
            "tool_call",
            json!({ "toolCallId": "2", "kind": "edit", "locations": [{ "path": "/p/a" }] }),
        ),
        update(
            "tool_call_update",
            json!({ "toolCallId": "1", "rawInput": { "command": "make" } }),
        ),
        update(
            "tool_call_update",
            json!({ "toolCallId": "2", "status": "completed" }),
        ),
        update(
            "tool_call_update",
            json!({ "toolCallId": "1", "status": "completed", "content": said, "rawOutput": { "metadata": { "exit": 2 } } }),
        ),
        update(
            "agent_message_chunk",
            json!({ "content": { "type": "text", "text": "Done." } }),
        ),
        json!({ "acp": 1, "stop": "end_turn" }),
        prompt("Try again."),
        update(
            "tool_call",
            json!({ "toolCallId": "1", "kind": "execute", "title": "make test" }),
        ),
        json!({ "acp": 1, "stop": "cancelled" }),
    ]));
    assert_eq!(
        (trace.host, words(&trace)),
        (None, vec!["Fix it.", "Try again."])
    );
    let [make, edit, cut_short] = &trace.tools[..] else {
        panic!("{:?}", trace.tools);
    };
    assert_eq!(
        (&*make.input, &*make.output, make.exit_code),
        ("make", "FAIL", Some(2))
    );
    assert_eq!(
        (&edit.paths[..], edit.outcome),
        (&["a".to_owned()][..], Outcome::Ok)
    );
    assert_eq!(
        (&*cut_short.input, cut_short.outcome),
        ("make test", Outcome::Interrupted)
    );
}
