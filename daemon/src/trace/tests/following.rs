//! A transcript that is read as it grows must give what one reading of the whole gives.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::super::{Follower, Selector, Trace, read_file};
use super::codex::{call, item, result};
use super::{fixture, lines, write_database};
use crate::annex::Annexed;
use crate::caller::Environment;

/// Blank lines, which make any transcript long enough to be followed.
fn padding() -> Vec<u8> {
    (" ".repeat(1023) + "\n").repeat(256).into_bytes()
}

/// With all that it moved to the annex put back. Also how many things that were.
fn followed(path: &Path, session: Option<&str>) -> (String, usize) {
    let follower = Follower {
        path,
        selector: Selector {
            session,
            ..Selector::default()
        },
        environment: &Environment::default(),
        folder: path.parent().unwrap(),
        abridge: |_| Some("abridged".into()),
    };
    follower.catch_up();
    let (mut trace, mut annexed) = (follower.read().unwrap(), 0);
    let mut read = |whole: Annexed| {
        annexed += 1;
        whole.read_from(&whole.open.as_ref().unwrap().file).unwrap()
    };
    for call in &mut trace.tools {
        if let Some(whole) = call.whole.take() {
            (call.output, call.images) = read(whole);
        }
    }
    for message in &mut trace.users {
        if let Some(whole) = message.whole.take() {
            (_, message.images) = read(whole);
        }
    }
    (format!("{trace:#?}"), annexed)
}

fn whole(path: &Path, session: Option<&str>) -> String {
    let selector = Selector {
        session,
        ..Selector::default()
    };
    let trace: Trace = read_file(path, selector, &Environment::default()).unwrap();
    format!("{trace:#?}")
}

#[test]
fn each_recorded_transcript_reads_the_same_in_pieces_that_end_anywhere() {
    let (copies, originals) = (tempfile::tempdir().unwrap(), fixture("transcripts"));
    let mut transcripts = Vec::new();
    for entry in walkdir::WalkDir::new(&originals).into_iter().flatten() {
        let copy = copies
            .path()
            .join(entry.path().strip_prefix(&originals).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::copy(entry.path(), &copy).unwrap();
            transcripts.extend(
                copy.extension()
                    .is_some_and(|it| it == "jsonl")
                    .then_some(copy),
            );
        }
    }
    let mut annexed = 0;
    for path in transcripts {
        let bytes = fs::read(&path).unwrap();
        let first_line = bytes.iter().position(|&it| it == b'\n').unwrap() + 1;
        let mut file = fs::File::create(&path).unwrap();
        file.write_all(&[&bytes[..first_line], &padding()].concat())
            .unwrap();
        let rest = &bytes[first_line..];
        for piece in rest.chunks(rest.len() / 7) {
            file.write_all(piece).unwrap();
            let (trace, count) = followed(&path, None);
            assert_eq!(trace, whole(&path, None), "{}", path.display());
            annexed += count;
        }
    }
    assert!(annexed > 0);
}

fn claude_rows(contents: &[serde_json::Value]) -> Vec<u8> {
    let row = |content: &serde_json::Value| {
        let role = if content[0]["type"] == "tool_use" {
            "assistant"
        } else {
            "user"
        };
        let id = format!("{:.200}", content.to_string());
        json!({ "type": role, "uuid": id, "sessionId": "s", "message": { "content": content } })
    };
    lines(&contents.iter().map(row).collect::<Vec<_>>()).into_bytes()
}

fn claude_call(id: &str, name: &str, input: Value) -> Value {
    json!([{ "type": "tool_use", "id": id, "name": name, "input": input }])
}

/// A transcript in which a command in the background printed `output`, and was ended.
fn ended_in_background(path: &Path, output: &str) -> fs::File {
    let start = [claude_call("run", "Bash", json!({ "command": "serve" }))];
    let result = json!({
        "type": "user", "uuid": "r", "toolUseResult": { "backgroundTaskId": "shell" },
        "message": { "content": [{ "type": "tool_result", "tool_use_id": "run", "content": output }] },
    });
    let ended =
        "<task-notification><task-id>shell</task-id><status>killed</status></task-notification>";
    let rows = [
        claude_rows(&start),
        lines(&[result]).into_bytes(),
        padding(),
        claude_rows(&[json!(ended)]),
    ];
    let mut file = fs::File::create(path).unwrap();
    file.write_all(&rows.concat()).unwrap();
    file
}

fn poll(output: &str) -> Vec<u8> {
    let content = format!("<stdout>{output}</stdout>");
    claude_rows(&[
        claude_call("poll", "BashOutput", json!({ "bash_id": "shell" })),
        json!([{ "type": "tool_result", "tool_use_id": "poll", "content": content }]),
    ])
}

#[test]
fn an_output_that_was_moved_comes_back_to_be_added_to() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.jsonl");
    let mut file = ended_in_background(&path, &"up\n".repeat(900));
    assert_eq!(followed(&path, None), (whole(&path, None), 1));

    file.write_all(&poll("crashed")).unwrap();
    assert!(whole(&path, None).contains(r"up\n\ncrashed"));
    assert_eq!(followed(&path, None), (whole(&path, None), 1));
}

#[test]
fn a_secret_whose_rest_is_fetched_after_the_commands_end_is_masked_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.jsonl");
    let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n";
    let lead = "up\n".repeat(900);
    let begun = format!("{lead}-----BEGIN PRIVATE KEY-----\n{key_line}");
    let mut file = ended_in_background(&path, &begun);
    followed(&path, None);

    file.write_all(&poll(key_line)).unwrap();
    let (trace, _) = followed(&path, None);
    assert!(trace.contains("[masked]"), "{trace}");
    assert!(!trace.contains("MIIE"), "{trace}");
}

#[test]
fn a_secret_that_comes_in_two_polls_is_masked_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.jsonl");
    let mut file = fs::File::create(&path).unwrap();
    let start = json!({ "type": "session_meta", "payload": { "id": "s", "cwd": "/app" } });
    file.write_all(&[lines(&[start]).into_bytes(), padding()].concat())
        .unwrap();

    let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n";
    let begun = format!(
        "{}-----BEGIN PRIVATE KEY-----\n{key_line}",
        "up\n".repeat(900)
    );
    for (tool, arguments, status, output) in [
        (
            "exec_command",
            json!({ "cmd": "./keys" }),
            "running with session ID 9",
            &*begun,
        ),
        (
            "write_stdin",
            json!({ "session_id": 9 }),
            "exited with code 0",
            key_line,
        ),
    ] {
        let output = format!("Chunk ID: 1\nProcess {status}\nOutput:\n{output}");
        let records = [call(tool, tool, arguments), result(tool, &output)].map(item);
        file.write_all(lines(&records).as_bytes()).unwrap();
        let (trace, _) = followed(&path, None);
        assert!(
            trace.contains("[masked]") && !trace.contains("MIIE"),
            "{trace}"
        );
    }
}

#[test]
fn a_transcript_that_was_rewritten_is_read_afresh() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s.jsonl");
    let saying = |first: &str, later: &[&str]| {
        let later: Vec<_> = later.iter().map(|it| json!(it)).collect();
        [claude_rows(&[json!(first)]), padding(), claude_rows(&later)].concat()
    };
    for bytes in [
        saying("one", &["two", "three"]),
        saying("one", &["two"]),
        saying("one", &["owt"]),
        saying("one", &["four", "five"]),
        saying("eno", &["four", "five", "six"]),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(followed(&path, None).0, whole(&path, None));
    }
}

#[test]
fn a_session_in_the_database_reads_the_same_as_it_grows_and_is_cut_back() {
    for case in ["run-autocompact", "tui-undo"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("opencode.db");
        let host = write_database(&path, case);
        let run = |sql: &str| host.execute_batch(sql).unwrap();
        let own = "SELECT id FROM session WHERE parent_id IS NULL";
        let session: String = host.query_row(own, [], |row| row.get(0)).unwrap();
        let assert_same = || {
            let session = Some(&*session);
            assert_eq!(followed(&path, session).0, whole(&path, session));
        };
        run(
            "CREATE TABLE later AS SELECT * FROM message ORDER BY time_created, id; DELETE FROM message",
        );
        let count = host.query_row("SELECT count(*) FROM later", [], |row| row.get(0));
        for row in 1..=count.unwrap() {
            run(&format!(
                "INSERT INTO message SELECT * FROM later WHERE rowid = {row}"
            ));
            assert_same();
        }
        run("CREATE TABLE ended AS SELECT * FROM part WHERE message_id = (SELECT max(message_id) FROM part WHERE data ->> '$.type' = 'tool');
             DELETE FROM message WHERE id > (SELECT message_id FROM ended);
             UPDATE part SET data = json_set(data, '$.state', json('{\"status\":\"running\"}')) WHERE id IN (SELECT id FROM ended)");
        assert_same();
        run("UPDATE part SET data = ended.data FROM ended WHERE ended.id = part.id");
        assert_same();
        run("DELETE FROM part WHERE data ->> '$.type' = 'tool'");
        assert_same();
        run("DELETE FROM message WHERE id IN (SELECT id FROM later WHERE rowid > 2)");
        assert_same();
    }
}
