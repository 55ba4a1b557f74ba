//! The command line: what it shows, what it asks, and how it ends.

mod compactor;
mod demo;
mod interruption;
mod output;
mod prompts;
mod screens;

use pi_refactor_tests::Lab;
use serde_json::{Value, json};

/// A repository whose session `s1` has a transcript, a commit, an edit and a new file.
fn drifted() -> Lab {
    let mut lab = Lab::new();
    for name in ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"] {
        lab.env.insert(name.into(), "2026-01-01T00:00:00Z".into());
    }
    lab.sh("git init -q; seq 9 >a.txt; echo b >b.txt; git add -A; git commit -qm base");
    write_transcript(&lab, "Fix the build.".into(), "ld: error: boom");
    lab.ask(&[
        "start",
        "--session",
        "s1",
        "--host",
        "pi",
        "--transcript",
        "../session.jsonl",
    ]);
    lab.sh("git rm -q b.txt; git commit -qm 'Drop b'; sed -i.old s/5/five/ a.txt; mv a.txt.old new.txt");
    lab
}

/// A pi session of one request and one `make` that fails.
fn write_transcript(lab: &Lab, request: Value, make_output: &str) {
    let output = format!("{make_output}\n\nCommand exited with code 2");
    let call = json!({ "type": "toolCall", "id": "c", "name": "bash", "arguments": { "command": "make" } });
    let messages = [
        json!({ "role": "user", "content": request }),
        json!({ "role": "assistant", "content": [call], "stopReason": "toolUse" }),
        json!({ "role": "toolResult", "toolCallId": "c", "toolName": "bash", "isError": true,
                "content": [{ "type": "text", "text": output }] }),
    ];
    let time = "2026-01-01T00:00:00.000Z";
    let mut text =
        json!({ "type": "session", "version": 3, "id": "s1", "timestamp": time, "cwd": lab.repo })
            .to_string();
    for (index, message) in messages.iter().enumerate() {
        let (id, parent) = (
            index.to_string(),
            index.checked_sub(1).map(|parent| parent.to_string()),
        );
        text += &format!(
            "\n{}",
            json!({ "type": "message", "id": id, "parentId": parent, "timestamp": time, "message": message })
        );
    }
    std::fs::write(lab.top.join("session.jsonl"), text + "\n").unwrap();
}

/// Enough of the worktree to tell whether a move happened.
fn state(lab: &Lab) -> String {
    lab.sh("git status --porcelain=v2 --branch; cat ./*")
}
