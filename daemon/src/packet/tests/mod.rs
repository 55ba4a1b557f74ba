//! Sessions are written as pi would write them, and go through the real reader.

mod attempts;
mod compactor;
mod demands;
mod facts;
mod layout;
mod lessons;
mod outcomes;
mod properties;
mod scope;
mod story;
mod tries;

use serde_json::{Value, json};

use super::{DEFAULT_BUDGET, Facts, History};
use crate::trace::{Trace, read_pi_entries};

pub(crate) const FAILS: &str =
    "test parses_dates ... FAILED\nassertion failed: year == 2024\ntest result: FAILED.";
const PASSES: &str = "test result: ok. 2 passed";

/// Entry `n` is written in the `n`th second of 1970.
#[derive(Clone, Debug, Default)]
pub(crate) struct Session(Vec<Value>);

pub(crate) fn asked(request: &str) -> Session {
    Session::default().say(request)
}

impl Session {
    fn add(mut self, message: Value) -> Self {
        self.0.push(
            json!({ "type": "message", "timestamp": self.0.len() * 1000, "message": message }),
        );
        self
    }

    fn say(self, text: &str) -> Self {
        self.add(json!({ "role": "user", "content": text }))
    }

    fn prose(self, text: &str) -> Self {
        self.add(json!({ "role": "assistant", "content": [{ "type": "text", "text": text }] }))
    }

    fn tool(self, name: &str, arguments: Value, output: &str, failed: bool) -> Self {
        let call = json!({ "type": "toolCall", "id": "c", "name": name, "arguments": arguments });
        self.add(json!({ "role": "assistant", "content": [{ "type": "text", "text": "PROSE" }, call] }))
            .add(json!({ "role": "toolResult", "toolCallId": "c", "content": output, "isError": failed }))
    }

    pub(crate) fn run(self, command: &str, output: &str, code: i32) -> Self {
        let ending = if code == 0 {
            String::new()
        } else {
            format!("\n\nCommand exited with code {code}")
        };
        self.tool(
            "bash",
            json!({ "command": command }),
            &format!("{output}{ending}"),
            code != 0,
        )
    }

    pub(crate) fn fail(self) -> Self {
        self.run("cargo test", FAILS, 101)
    }

    pub(crate) fn pass(self) -> Self {
        self.run("cargo test", PASSES, 0)
    }

    pub(crate) fn edit(self, path: &str) -> Self {
        self.replace(path, "a", "b")
    }

    fn replace(self, path: &str, old: &str, new: &str) -> Self {
        self.tool(
            "edit",
            json!({ "path": path, "oldText": old, "newText": new }),
            "Done.",
            false,
        )
    }

    fn read(self, path: &str) -> Self {
        self.tool("read", json!({ "path": path }), "text", false)
    }

    pub(crate) fn trace(&self) -> Trace {
        read_pi_entries(&self.0, None).unwrap()
    }

    fn after(&self, prior: Option<&History>) -> History {
        History::build(prior.cloned(), Some(self.trace()), "", Facts::default())
    }

    fn task(&self) -> History {
        self.after(None)
    }

    fn packet(&self) -> String {
        self.task().render(DEFAULT_BUDGET)
    }
}

fn section<'a>(packet: &'a str, name: &str) -> &'a str {
    let (_, rest) = packet.split_once(&format!("\n## {name}\n")).unwrap();
    rest.split("\n## ").next().unwrap().trim()
}

/// The Lessons, without the turns that were tried.
fn proofs(packet: &str) -> String {
    let lines = section(packet, "Lessons")
        .lines()
        .filter(|line| line.starts_with("- `"));
    lines.collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

fn no_annex(_: &crate::annex::Annexed) -> crate::error::Result<crate::trace::Whole> {
    unreachable!("these transcripts are read whole")
}
