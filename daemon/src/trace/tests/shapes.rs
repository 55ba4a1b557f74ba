//! Plans, questions, goals, sub-agents and long outputs, as the real hosts wrote them.

use std::fs;
use std::io::Write;

use pi_refactor_protocol::{Host, Outcome};

use super::super::{OfferKind, Selector, Trace, read_since};
use super::{at, calls, fixture, recorded, words, write_database};

const CODEX_PARENT: &str =
    "codex/sub-agent/rollout-2026-12-26T19-15-01-01a2b3c7-1ef7-7631-b30a-aaf7842343cd.jsonl";

fn plans(trace: &Trace) -> Vec<&str> {
    let offers = trace
        .users
        .iter()
        .filter_map(|message| message.offer.as_ref());
    offers
        .filter(|it| it.kind == OfferKind::Plan)
        .map(|it| it.text.as_str())
        .collect()
}

#[test]
fn an_approved_plan_comes_with_its_approval_and_an_answer_with_its_question() {
    for (file, answer) in [
        ("claude/plan-and-question.jsonl", Some("Postgres 16 only")),
        (
            "codex/plan-and-question.jsonl",
            Some("Postgres\nversion 16 only"),
        ),
        ("opencode/question-plan-sub-agent.json", Some("Postgres")),
        ("opencode/plan-exit.json", None),
    ] {
        let trace = recorded(file);
        assert!(
            matches!(plans(&trace)[..], [plan] if plan.starts_with("# Add storage\n1. Add db.js")),
            "{file}"
        );
        let asked = trace.users.iter().find(|it| {
            it.answers
                .as_ref()
                .is_some_and(|it| it.starts_with("Which database?"))
        });
        assert_eq!(asked.map(|message| message.text.as_str()), answer);
        assert_eq!(trace.warnings, [""; 0]);
    }
}

#[test]
fn a_goal_is_the_users_once() {
    assert_eq!(
        words(&recorded("codex/goal.jsonl")),
        ["make the tests pass without touching the API"]
    );
}

#[test]
fn a_new_threads_plan_is_read_from_the_home_that_holds_the_transcript() {
    let home = tempfile::tempdir().unwrap();
    let attachment = home
        .path()
        .join("attachments/b3f94241-49eb-45d1-8090-3dfa3ff8e1e6");
    let transcript = home.path().join("sessions/rollout.jsonl");
    fs::create_dir_all(&attachment).unwrap();
    fs::create_dir(home.path().join("sessions")).unwrap();
    fs::copy(
        fixture("transcripts/codex/plan-fresh-thread.jsonl"),
        &transcript,
    )
    .unwrap();
    assert_eq!(plans(&at(&transcript)), [""; 0]);
    fs::write(
        attachment.join("approved-plan.md"),
        "\u{feff}# Add cache\r\n",
    )
    .unwrap();
    assert_eq!(plans(&at(&transcript)), ["# Add cache"]);
}

#[test]
fn a_sub_agents_calls_are_evidence_and_its_prompt_is_not() {
    for file in ["claude/sub-agent.jsonl", CODEX_PARENT] {
        let trace = recorded(file);
        assert_eq!(words(&trace), ["PARENTTASK delegate"]);
        assert!(
            matches!(&calls(&trace)[..], [call] if call.starts_with("echo child > c.txt; exit 3 -> Failed 3"))
        );
        assert!(!trace.tools[0].after_unseen_work);
    }
    assert_eq!(
        recorded("opencode/question-plan-sub-agent.json").tools[0].paths,
        ["c.txt"]
    );
}

#[test]
fn a_background_command_ends_as_its_notification_says() {
    let codes: Vec<_> = recorded("claude/background.jsonl")
        .tools
        .iter()
        .map(|call| call.exit_code)
        .collect();
    assert_eq!(codes, [Some(4), Some(0), Some(0)]);
}

#[test]
fn a_fork_ends_at_its_cut_even_before_its_first_prompt() {
    let whole = fs::read_to_string(fixture("transcripts/claude/fork.jsonl")).unwrap();
    let before_prompt: String = whole
        .split_inclusive('\n')
        .take_while(|line| !line.contains("\"four\""))
        .collect();
    assert_eq!(words(&super::of_bytes(before_prompt)), ["one"]);
    assert_eq!(words(&super::of_bytes(whole)), ["one", "four"]);
}

#[test]
fn copilots_failing_command_has_failed() {
    let trace = recorded("copilot/events.jsonl");
    assert_eq!(
        (trace.host.unwrap(), words(&trace)),
        (Host::Copilot, vec!["Change app.txt and run the tests"])
    );
    assert_eq!(
        (trace.tools[0].outcome, &trace.tools[0].paths[..]),
        (Outcome::Ok, &["app.txt".to_owned()][..])
    );
    assert_eq!(
        (trace.tools[1].outcome, trace.tools[1].exit_code),
        (Outcome::Failed, Some(3))
    );
    assert!(trace.base_commit.is_some() && trace.warnings.is_empty());
}

#[test]
fn a_growing_transcript_gives_each_call_once_and_waits_for_a_lines_end() {
    for file in [
        "copilot/events.jsonl",
        "claude/background.jsonl",
        "pi/compaction.jsonl",
    ] {
        let whole = fs::read(fixture("transcripts").join(file)).unwrap();
        let mut copy = tempfile::NamedTempFile::new().unwrap();
        let (mut mark, mut inputs) = (0, Vec::new());
        for piece in whole.chunks(1000) {
            copy.write_all(piece).unwrap();
            let (gain, next) = read_since(copy.path(), Selector::default(), mark).unwrap();
            inputs.extend(
                gain.into_iter()
                    .flat_map(|it| it.tools)
                    .map(|call| call.input),
            );
            mark = next;
        }
        let wanted: Vec<String> = recorded(file)
            .tools
            .into_iter()
            .map(|call| call.input)
            .collect();
        assert_eq!(inputs, wanted, "{file}");
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("opencode.db");
    let _host = write_database(&path, "tui-undo");
    let (first, mark) = read_since(&path, Selector::default(), 0).unwrap();
    assert_eq!(first.unwrap().tools, at(&path).tools);
    assert_eq!(
        read_since(&path, Selector::default(), mark)
            .unwrap()
            .0
            .unwrap()
            .tools,
        []
    );
}
