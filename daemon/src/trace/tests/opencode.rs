use serde_json::{Value, json};

use super::super::{Origin, Selector, Trace, read_file};
use super::{at, calls, fixture, of_bytes, recorded, words, write_database};
use crate::caller::Environment;

fn tool(name: &str, state: Value) -> Trace {
    let parts = json!([{ "type": "tool", "tool": name, "callID": "c", "state": state }]);
    let messages = json!([{ "info": { "id": "m", "role": "assistant" }, "parts": parts }]);
    of_bytes(
        json!({ "info": { "id": "s", "directory": "/app" }, "messages": messages }).to_string(),
    )
}

#[test]
fn the_database_of_a_running_host_reads_as_its_export() {
    for case in ["run-autocompact", "tui-undo"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("opencode.db");
        let _host = write_database(&path, case);
        let before = std::fs::read(&path).unwrap();
        let (stored, exported) = (at(&path), recorded(&format!("opencode/{case}/export.json")));
        assert_eq!(
            (&stored.session, words(&stored)),
            (&exported.session, words(&exported))
        );
        // Only the database holds a sub-agent's calls.
        let (delegated, own): (Vec<_>, Vec<_>) = calls(&stored)
            .into_iter()
            .partition(|call| call.starts_with("ls ->"));
        assert_eq!(own, calls(&exported));
        assert_eq!(delegated.len(), usize::from(case == "tui-undo"));
        assert_eq!(std::fs::read(&path).unwrap(), before);

        let selector = Selector {
            session: Some("x' OR '1'='1"),
            ..Selector::default()
        };
        assert_eq!(
            read_file(&path, selector, &Environment::default())
                .unwrap_err()
                .code,
            "transcript_missing"
        );
    }
}

#[test]
fn another_programs_database_is_no_transcript() {
    let file = tempfile::NamedTempFile::new().unwrap();
    rusqlite::Connection::open(file.path())
        .unwrap()
        .execute_batch("CREATE TABLE notes (text)")
        .unwrap();
    let error = read_file(file.path(), Selector::default(), &Environment::default()).unwrap_err();
    assert_eq!(error.code, "not_a_transcript");
}

#[test]
fn an_export_that_a_pipe_cut_short_gives_its_start_and_a_warning() {
    let export = std::fs::read(fixture("transcripts/opencode/tui-undo/export.json")).unwrap();
    let trace = of_bytes([b"Exporting session: ses_1\n", &export[..export.len() / 2]].concat());
    assert_eq!(
        words(&trace)[0],
        "Fix add in calc.sh so that test.sh passes."
    );
    assert!(trace.warnings[0].contains("later messages are missing"));
}

#[test]
fn a_message_of_any_size_or_with_half_an_emoji_is_read() {
    let long = "行 \"quoted\" ".repeat(100_000);
    let message = |text: &str| json!({ "info": { "role": "user" }, "parts": [{ "type": "text", "text": text }] });
    let export = json!({ "messages": [message(&long), message("CUT"), message("Last.")], "info": { "id": "s" } });
    let trace = of_bytes(export.to_string().replace("CUT", r"\ud83d"));
    assert!(words(&trace) == [&long, "\u{fffd}", "Last."] && trace.warnings.is_empty());
}

#[test]
fn a_damaged_message_costs_only_itself() {
    let message = |text: &str| json!({ "info": { "role": "user" }, "parts": [{ "type": "text", "text": text }] });
    let export = json!({ "info": { "id": "s" }, "messages": [message("One."), message("CUT"), message("Three.")] });
    let trace = of_bytes(format!("{export:#}").replace("CUT\"", "never closed"));
    assert_eq!(words(&trace), ["One.", "Three."]);
    assert_eq!(
        trace.warnings,
        ["Skipped 1 of the export's messages: not valid JSON."]
    );
}

#[test]
fn a_rejection_and_an_answer_are_the_users() {
    let error = "The user rejected permission to use this specific tool call with the following feedback: Keep db/.";
    let rejected = tool(
        "bash",
        json!({ "status": "error", "input": { "command": "rm -r db" }, "error": error }),
    );
    assert_eq!(
        (
            words(&rejected),
            rejected.users[0].origin,
            rejected.tools.len()
        ),
        (vec!["Keep db/."], Origin::Rejection, 0)
    );
    let answered = tool(
        "question",
        json!({ "status": "completed", "metadata": { "answers": [["SQLite"], ["No"]] } }),
    );
    assert_eq!(words(&answered), ["SQLite\nNo"]);
}

#[test]
fn a_command_is_judged_by_its_metadata() {
    let input = json!({ "command": "x" });
    let timeout = "<bash_metadata>\nterminated after exceeding timeout\n</bash_metadata>";
    for (state, wanted) in [
        (
            json!({ "status": "completed", "input": input, "metadata": { "exit": 3 } }),
            vec!["x -> Failed 3: ".into()],
        ),
        (
            json!({ "status": "completed", "input": input, "output": timeout }),
            vec![format!("x -> Interrupted: {timeout}")],
        ),
        (
            json!({ "status": "running", "input": input, "metadata": { "output": "a" } }),
            vec!["x -> Unknown: a".into()],
        ),
        (
            json!({ "status": "completed", "input": input, "metadata": { "exit": 0.0 } }),
            vec!["x -> Ok 0: ".into()],
        ),
        (json!({ "status": "pending", "input": input }), vec![]),
    ] {
        assert_eq!(calls(&tool("bash", state)), wanted);
    }
}

#[test]
fn a_listed_folder_is_no_file_that_was_read() {
    let output = "<path>/app/src</path>\n<type>directory</type>";
    let trace = tool(
        "read",
        json!({ "status": "completed", "input": { "filePath": "/app/src" }, "output": output }),
    );
    assert_eq!(trace.tools[0].paths, [""; 0]);
}
