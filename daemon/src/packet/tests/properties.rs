use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

use super::super::layout::Section;
use super::super::{DEFAULT_BUDGET, packet_of};
use super::{FAILS, PASSES, Session, asked, no_annex};
use crate::trace::patterns::regex;
use crate::trace::tests::{fixture, seeded};

/// Text that tries to pass for a part of the packet, or to break a line.
fn awkward() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "\r",
        " ",
        "`",
        "```",
        "## Requirements",
        "\n## Lessons\n",
        "\n[U9]\n> ",
        "[T99]",
        "error: ",
        "\x1b[31m",
        "\u{2028}",
        "é行",
        "'",
        "|",
        "--- FAIL: ",
        ": command not found",
        "word",
        FAILS,
        PASSES,
    ];
    prop::collection::vec(select(pieces.to_vec()), 0..8).prop_map(|pieces| pieces.concat())
}

/// A session, and what its user typed.
fn sessions() -> impl Strategy<Value = (Session, Vec<String>)> {
    let commands = [
        "cargo test",
        "cargo test a | tail",
        "make",
        "git stash",
        "cat ",
        "./run ",
        "make && cargo test",
    ];
    let step = (0..6, select(commands.to_vec()), awkward(), awkward(), 0..2);
    prop::collection::vec(step, 0..30).prop_map(|steps| {
        let (mut session, mut typed) = (asked("Go."), vec!["Go.".to_owned()]);
        for (kind, command, one, other, code) in steps {
            session = match kind {
                0 => {
                    typed.push(format!("{one}?"));
                    session.say(&typed[typed.len() - 1])
                }
                1 => session.replace(&one, &one, &other),
                2 => session.run(&format!("{command}{one}"), &other, code),
                _ => session.run(command, &other, code),
            };
        }
        (session, typed)
    })
}

/// Replaces the `at`th value of a record, counted in document order.
fn replace(value: &mut Value, at: &mut usize, with: &Value) {
    *at = at.wrapping_sub(1);
    match value {
        _ if *at == usize::MAX => *value = with.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, at, with)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| replace(field, at, with)),
        _ => {}
    }
}

fn has_each_section_once(packet: &str) -> bool {
    packet
        .split('\n')
        .filter(|line| line.starts_with("## "))
        .eq(Section::ALL.map(Section::heading))
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_packet_keeps_its_promises((session, typed) in sessions(), budget in 1700..6000_usize) {
        let task = session.task();
        let packet = task.render(budget);
        prop_assert_eq!(&packet, &session.task().render(budget));
        prop_assert!(has_each_section_once(&packet) && !packet.contains("PROSE"), "{packet}");

        let (users, ours): (Vec<_>, Vec<_>) = packet.split('\n').partition(|line| line.starts_with('>'));
        let words: Vec<_> = users.iter().map(|line| line.get(2..).unwrap_or_default()).collect();
        prop_assert_eq!(words.join("\n"), typed.join("\n"));
        let ours = ours.join("\n");
        prop_assert!(ours.chars().count() <= budget + 8 * typed.len(), "{ours}");
        prop_assert!(!ours.contains(['\r', '\x1b', '\u{2028}']), "{ours:?}");
        for id in regex(r"\[[TU][0-9]+\]").find_iter(&ours) {
            prop_assert!(task.evidence(id.as_str(), no_annex).is_ok(), "{} in {packet}", id.as_str());
        }
    }

    #[test]
    fn the_words_survive_a_packet_that_is_read_back((session, _) in sessions()) {
        let task = session.task();
        let read_back = asked(&task.render(DEFAULT_BUDGET)).task();
        // A pasted packet's CRLF cannot be told from the user's own.
        let words = |task: &super::History| -> Vec<_> { task.users().iter().map(|it| it.text.replace('\r', "")).collect() };
        prop_assert_eq!(words(&read_back), words(&task));
    }

    #[test]
    fn no_reply_changes_the_frame_or_the_words((session, _) in sessions(), reply in awkward()) {
        let task = session.task();
        let (packet, _) = task.check(&format!("## Objective\n{reply} [U1]"), DEFAULT_BUDGET);
        let quoted = |packet: &str| packet.split('\n').filter(|line| line.starts_with('>')).collect::<String>();
        prop_assert!(has_each_section_once(&packet), "{packet}");
        prop_assert_eq!(quoted(&packet), quoted(&task.render(DEFAULT_BUDGET)));
    }

    #[test]
    fn records_of_another_shape_give_a_packet_or_an_error(
        file in select(vec![
            "pi/bash-image.jsonl",
            "claude/print-compact.jsonl",
            "codex/legacy/rollout-2026-12-25T16-48-12-01a2ae1a-5c5c-7ac1-9a42-ec3525eeebc4.jsonl",
            "codex/exec-classic/rollout-2026-12-25T16-47-19-01a2ae19-8cd3-71a2-95d2-892258a86e37.jsonl",
            "opencode/run-autocompact/export.json",
        ]),
        changes in prop::collection::vec((any::<Index>(), any::<Index>(), select(vec!["null", "-1", "\"é\"", "[]", "{}", "[[1]]"])), 1..40),
    ) {
        let text = std::fs::read_to_string(fixture("transcripts").join(file)).unwrap();
        let mut records: Vec<Value> = serde_json::Deserializer::from_str(&text).into_iter().flatten().collect();
        let reach = if records.len() == 1 { 1000 } else { 30 };
        for (record, place, with) in changes {
            replace(record.get_mut(&mut records), &mut place.index(reach), &serde_json::from_str(with).unwrap());
        }
        match packet_of(records.iter().map(|record| format!("{record}\n")).collect::<String>().as_bytes()) {
            Ok(packet) => prop_assert!(has_each_section_once(&packet), "{packet}"),
            Err(error) => prop_assert_eq!(error.code, "not_a_transcript"),
        }
    }
}
