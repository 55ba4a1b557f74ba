//! Plan, then apply, as a host does it over the socket.

use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use super::sessions::pi_entries;
use super::{ATTEMPT, started, undo};
use crate::socket::Wire;

struct Planned {
    lab: Lab,
    wire: Wire,
    plan: Value,
}

fn source(said: &[&str]) -> Value {
    json!({ "session": "s", "entries": pi_entries("s", said) })
}

impl Planned {
    fn new() -> Self {
        let lab = started("");
        lab.sh(ATTEMPT);
        let mut wire = Wire::connect(&lab);
        wire.hello(&lab);
        let action = json!({ "kind": "restart", "source": source(&["Fix it."]) });
        let plan = wire.call("plan", json!({ "cwd": lab.repo, "action": action }))["result"].take();
        Self { lab, wire, plan }
    }

    fn apply(&mut self, mut more: Value) -> Value {
        more["plan"] = self.plan["id"].clone();
        self.wire.call("apply", more)
    }
}

#[test]
fn an_outdated_plan_is_refused() {
    let cases = [
        ("git commit -qm later", json!({}), "has moved"),
        ("echo x >unshown", json!({}), "unshown has changed"),
        (
            "",
            json!({ "source": source(&["Fix it.", "Wait."]) }),
            "written to the agent again",
        ),
    ];
    for (meanwhile, more, cause) in cases {
        let mut planned = Planned::new();
        planned.lab.sh(meanwhile);
        let state = planned.lab.state();
        let error = planned.apply(more)["error"]["data"].take();
        assert_eq!(
            (&error["kind"], &error["code"]),
            (&json!("refused"), &json!("plan_outdated"))
        );
        assert!(
            error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
        assert_eq!(planned.lab.state(), state);
    }
}

#[test]
fn a_file_that_merely_changed_again_is_backed_up_as_it_is() {
    let mut planned = Planned::new();
    planned.lab.sh("echo later >>scratch");
    let state = planned.lab.state();
    assert!(planned.apply(json!({}))["error"].is_null());
    undo(&planned.lab);
    assert_eq!(planned.lab.state(), state);
}

#[test]
fn applying_twice_gives_the_first_result() {
    let mut planned = Planned::new();
    let first = planned.apply(json!({}))["result"].take();
    planned.lab.sh("echo later >scratch");
    assert!(first["backup"]["id"].is_string());
    assert_eq!(planned.apply(json!({}))["result"], first);
    assert_eq!(planned.lab.sh("cat scratch"), "later");
    assert_eq!(
        planned.wire.call("apply", json!({ "plan": "other" }))["error"]["data"]["code"],
        "unknown_plan"
    );
}

#[test]
fn what_the_user_adds_to_a_packet_is_carried_to_later_attempts() {
    let mut planned = Planned::new();
    let edited = format!(
        "{}\nLeave the docs alone.",
        planned.plan["packet"].as_str().unwrap()
    );
    let moved = planned.apply(json!({ "packet": edited }))["result"].take();
    let packet = moved["packet"].as_str().unwrap();
    assert!(
        packet.starts_with(&edited) && packet.contains("\n## Recovery\n"),
        "{packet}"
    );
    assert_eq!(
        std::fs::read_to_string(moved["packet_file"].as_str().unwrap()).unwrap(),
        packet
    );
    assert_eq!(
        planned.lab.ask(&["evidence", "U2", "--session", "s"])["text"],
        "Leave the docs alone."
    );
}
