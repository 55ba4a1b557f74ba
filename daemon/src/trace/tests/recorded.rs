use std::fmt::Write;

use super::super::Trace;
use super::{at, fixture, recorded};

/// The newest file of each of Codex's cases.
fn rollout(case: &str) -> Trace {
    let files = fixture("transcripts/codex").join(case).read_dir().unwrap();
    at(&files.map(|file| file.unwrap().path()).max().unwrap())
}

fn listing(trace: &Trace) -> String {
    let short = |text: &str| format!("{:?}", text.trim().chars().take(60).collect::<String>());
    let mut listing = format!(
        "{:?} {:?}, base {:?}\n",
        trace.host.unwrap(),
        trace.session,
        trace.base_commit
    );
    if let Some(opening) = &trace.opening {
        writeln!(
            listing,
            "opens with a packet: backup {:?}, paraphrased {}",
            opening.backup, opening.paraphrased
        )
        .unwrap();
    }
    for user in &trace.users {
        writeln!(
            listing,
            "U{} after T{}: {:?}, images {}",
            user.number,
            user.after_call,
            user.text,
            user.images.len()
        )
        .unwrap();
    }
    for call in &trace.tools {
        let (input, output) = (short(&call.input), short(&call.output));
        let (number, name, outcome, code) = (call.number, &call.name, call.outcome, call.exit_code);
        writeln!(
            listing,
            "T{number} {name} {input} {:?} -> {outcome:?} {code:?} {output}",
            call.paths
        )
        .unwrap();
    }
    listing
}

#[test]
fn each_is_read_whole_with_no_warning_and_no_prose() {
    let files = [
        "pi/bash-image.jsonl",
        "pi/branching.jsonl",
        "pi/compaction.jsonl",
        "pi/error-abort.jsonl",
        "pi/refactor-child.jsonl",
        "pi/refactor-parent.jsonl",
        "claude/fresh-from-mod.jsonl",
        "claude/print-compact.jsonl",
        "claude/tui-rewind.jsonl",
        "opencode/run-autocompact/export.json",
        "opencode/tui-undo/export.json",
    ];
    let rollouts =
        ["exec-classic", "legacy", "tui-codemode-rewind"].map(|case| (case, rollout(case)));
    let mut listings = String::new();
    for (name, trace) in files
        .map(|file| (file, recorded(file)))
        .into_iter()
        .chain(rollouts)
    {
        assert_eq!(trace.warnings, [""; 0], "{name}");
        let calls = trace
            .tools
            .iter()
            .flat_map(|call| [&call.input, &call.output]);
        for text in calls.chain(trace.users.iter().map(|user| &user.text)) {
            assert!(
                !["PROSE", "THINK", "Wrong turn", "private note"]
                    .iter()
                    .any(|it| text.contains(it)),
                "{name}: {text}"
            );
        }
        listings += &format!("== {name}\n{}\n", listing(&trace));
    }
    insta::assert_snapshot!(listings);
}
