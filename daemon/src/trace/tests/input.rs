use serde_json::json;

use super::super::{Selector, read, read_file};
use super::{fixture, of_bytes, recorded, words};
use crate::caller::Environment;

fn said(text: &str) -> String {
    format!(
        "{}\n",
        json!({ "type": "message", "message": { "role": "user", "content": text } })
    )
}

#[test]
fn a_file_saved_another_way_reads_the_same() {
    for name in [
        "pi/compaction.jsonl",
        "claude/print-compact.jsonl",
        "opencode/run-autocompact/export.json",
    ] {
        let (text, clean) = (
            std::fs::read_to_string(fixture("transcripts").join(name)).unwrap(),
            recorded(name),
        );
        for (how, bytes) in [
            ("CRLF", text.replace('\n', "\r\n").into_bytes()),
            ("BOM", format!("\u{feff}{text}").into_bytes()),
            (
                "blank lines",
                format!("\n\n{}", text.replace('\n', "\n \n")).into_bytes(),
            ),
            ("no last line break", text.trim_end().into()),
            (
                "UTF-16",
                format!("\u{feff}{text}")
                    .encode_utf16()
                    .flat_map(u16::to_le_bytes)
                    .collect(),
            ),
            ("zstd", zstd::encode_all(text.as_bytes(), 1).unwrap()),
        ] {
            let trace = of_bytes(bytes);
            assert_eq!(
                (&trace.users, &trace.tools, &trace.warnings),
                (&clean.users, &clean.tools, &vec![]),
                "{name}, {how}"
            );
        }
    }
}

#[test]
fn damage_is_a_warning_that_names_the_line() {
    let stump = &said("Lost.")[..30];
    for middle in [
        format!("{stump}\n{}", said("Two.")),
        format!("{stump}{}", said("Two.")),
        format!("[1]\n{}", said("Two.")),
    ] {
        let trace = of_bytes([said("One."), middle, said("Three.")].concat());
        assert_eq!(words(&trace), ["One.", "Two.", "Three."]);
        assert!(
            trace.warnings[0].starts_with("Line 2 of the transcript is not valid"),
            "{:?}",
            trace.warnings
        );
    }
}

#[test]
fn two_records_on_a_line_and_half_an_emoji_are_no_damage() {
    let trace = of_bytes(
        [
            said("One.").trim_end(),
            &said("Two."),
            &said("CUT").replace("CUT", r"\\ud83d \ud83d"),
        ]
        .concat(),
    );
    assert_eq!(
        (words(&trace), trace.warnings.len()),
        (vec!["One.", "Two.", "\\ud83d \u{fffd}"], 0)
    );
}

#[test]
fn an_unknown_record_is_named_once() {
    let trace = of_bytes(said("One.") + &"{\"type\":\"hologram\"}\n".repeat(3) + &said("Two."));
    assert_eq!(words(&trace), ["One.", "Two."]);
    assert_eq!(
        trace.warnings,
        ["Skipped transcript records of an unknown kind: \"hologram\"."]
    );
}

#[test]
fn what_is_no_transcript_is_named_with_the_reason() {
    for (text, reason) in [
        ("", "it is empty"),
        ("name,age\n", "no record"),
        ("{\"a\":1}", "no record"),
    ] {
        let error = read(text.as_bytes(), "notes.txt", Selector::default()).unwrap_err();
        assert!(
            error.message.starts_with("notes.txt is not a transcript")
                && error.message.contains(reason),
            "{error:?}"
        );
    }
}

#[test]
fn a_missing_an_oversized_and_an_irregular_file_each_have_their_error() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::File::create(folder.path().join("huge"))
        .unwrap()
        .set_len((2 << 30) + 1)
        .unwrap();
    for (name, code) in [
        ("absent", "transcript_missing"),
        ("huge", "transcript_too_large"),
        (".", "not_a_transcript"),
    ] {
        let error = read_file(
            &folder.path().join(name),
            Selector::default(),
            &Environment::default(),
        )
        .unwrap_err();
        assert_eq!(error.code, code);
    }
}
