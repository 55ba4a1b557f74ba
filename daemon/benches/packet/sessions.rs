//! Writes a long session in each host's format.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use crate::bookkeeping;

const TIME: &str = "2026-01-01T00:00:00.000Z";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Host {
    Pi,
    Codex,
    OpenCode,
    Claude,
}

impl Host {
    pub(crate) const ALL: [Self; 4] = [Self::Pi, Self::Codex, Self::OpenCode, Self::Claude];

    pub(crate) fn name(self) -> &'static str {
        ["pi", "Codex", "OpenCode", "Claude Code"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    /// With the bookkeeping and the second copies of output that the host writes.
    Recorded,
    /// Without them: the worst case, in which nearly every byte has to be kept and scanned.
    Stripped,
}

enum Step {
    Say(String),
    Call {
        tool: &'static str,
        input: Value,
        output: String,
        code: i32,
    },
}

pub(crate) fn write(host: Host, shape: Shape, megabytes: usize, path: &Path) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    match host {
        Host::Pi => writeln!(
            file,
            "{}",
            json!({ "type": "session", "version": 3, "id": "s", "cwd": "/app" })
        )?,
        Host::Codex => writeln!(
            file,
            "{}",
            json!({ "type": "session_meta", "payload": { "id": "s", "cwd": "/app" } })
        )?,
        Host::OpenCode => writeln!(
            file,
            r#"{{"info": {{"id": "s", "directory": "/app"}}, "messages": ["#
        )?,
        Host::Claude => {}
    }
    let (mut written, mut rows) = (0, 0_usize);
    for (number, step) in (0..).flat_map(turn).enumerate() {
        let mut records = records(host, &format!("call_{number:024}"), &step);
        if let (
            Shape::Recorded,
            Step::Call {
                input,
                output,
                code,
                ..
            },
        ) = (shape, &step)
        {
            bookkeeping::add(host, &mut records, input, output, *code);
        }
        for mut record in records {
            if let Some((own, parent)) = [
                Some(("id", "parentId")),
                None,
                None,
                Some(("uuid", "parentUuid")),
            ][host as usize]
            {
                record[own] = rows.to_string().into();
                record[parent] = rows.checked_sub(1).map(|before| before.to_string()).into();
            }
            record["timestamp"] = TIME.into();
            let line = format!(
                "{}{record}\n",
                if host == Host::OpenCode && rows > 0 {
                    ","
                } else {
                    ""
                }
            );
            file.write_all(line.as_bytes())?;
            (written, rows) = (written + line.len(), rows + 1);
        }
        if written >= megabytes * 1_000_000 {
            break;
        }
    }
    if host == Host::OpenCode {
        writeln!(file, "]}}")?;
    }
    file.flush()
}

/// Reads, searches, edits and tests. Of four test runs, two fail behind a pipe and one does not compile.
fn turn(number: usize) -> Vec<Step> {
    let path = format!("/app/src/part_{}.rs", number % 200);
    let lines = |count: usize, line: &dyn Fn(usize) -> String| {
        (0..count).map(|at| line(at) + "\n").collect::<String>()
    };
    let code = |at: usize| match at % 5 {
        0 => format!("pub fn step_{at}(input: &str, limit: usize) -> Result<Item, Error> {{"),
        1 if at % 50 == 1 => {
            "    let token = lexer.next(); // see https://example.com/grammar".into()
        }
        1 => format!("    let parts: Vec<_> = input.split(\"{number}\").take(limit).collect();"),
        2 => "    // An empty part is not an error: the caller fills it in.".into(),
        3 => format!("    Item::new(&parts, {at}).ok_or(Error::Empty)"),
        _ => "}".into(),
    };
    let passing = lines(120, &|at| {
        format!("test part_{}::handles_case_{at} ... ok", number % 200)
    });
    let test = format!("parses_{}", number / 4);
    let (command, log, status) = match number % 4 {
        0 => (
            "cargo test",
            format!("{passing}\ntest result: ok. 120 passed; 0 failed\n"),
            0,
        ),
        1 => (
            "cargo test",
            format!("error[E0425]: cannot find value `item_{number}`\n --> {path}:7:5\n"),
            101,
        ),
        _ => {
            let failure = format!(
                "---- {test} stdout ----\nthread '{test}' panicked at {path}:9:5:\n  left: 1\n right: 2"
            );
            (
                "cargo test 2>&1 | tail -200",
                format!("test {test} ... FAILED\n{passing}\n{failure}\ntest result: FAILED.\n"),
                0,
            )
        }
    };
    let call = |tool, input, output, code| Step::Call {
        tool,
        input,
        output,
        code,
    };
    let matches = lines(30, &|at| format!("src/part_{at}.rs:{number}:{}", code(at)));
    let mut steps = vec![
        call("read", json!({ "path": path }), lines(200, &code), 0),
        call(
            "bash",
            json!({ "command": format!("grep -rn step_{number} src | head -40") }),
            matches,
            0,
        ),
        call(
            "edit",
            json!({ "path": path, "oldText": lines(8, &code), "newText": lines(12, &code) }),
            "Success.".into(),
            0,
        ),
        call("bash", json!({ "command": command }), log, status),
    ];
    if number.is_multiple_of(10) {
        steps.insert(
            0,
            Step::Say(format!(
                "Make part {number} parse, and keep the public API as it is."
            )),
        );
    }
    steps
}

fn records(host: Host, id: &str, step: &Step) -> Vec<Value> {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let prose = "The parser drops the last part, so I will look at how the input is split.";
    let pi = |message: Value| json!({ "type": "message", "message": message });
    let codex = |kind: &str, payload: Value| json!({ "type": kind, "payload": payload });
    let opencode =
        |role: &str, parts: Value| json!({ "info": { "id": id, "role": role }, "parts": parts });
    let claude = |role: &str, content: Value| json!({ "type": role, "sessionId": "s", "cwd": "/app", "message": { "role": role, "content": content } });
    let (tool, input, output, code) = match step {
        Step::Call {
            tool,
            input,
            output,
            code,
        } => (tool, input, output.clone(), *code),
        Step::Say(words) => {
            return vec![match host {
                Host::Pi => pi(json!({ "role": "user", "content": words })),
                Host::Codex => codex(
                    "event_msg",
                    json!({ "type": "user_message", "message": words }),
                ),
                Host::OpenCode => opencode("user", json!([text(words)])),
                Host::Claude => claude("user", words.as_str().into()),
            }];
        }
    };
    match host {
        Host::Pi => {
            let output = if code == 0 { output } else { format!("{output}\nCommand exited with code {code}") };
            let call = json!({ "type": "toolCall", "id": id, "name": tool, "arguments": input });
            vec![
                pi(json!({ "role": "assistant", "content": [text(prose), call] })),
                pi(json!({ "role": "toolResult", "toolCallId": id, "content": [text(&output)], "isError": code != 0 })),
            ]
        }
        Host::Codex => [
            json!({ "type": "message", "role": "assistant", "content": [text(prose)] }),
            json!({ "type": "function_call", "call_id": id, "name": tool, "arguments": input.to_string() }),
            json!({ "type": "function_call_output", "call_id": id, "output": format!("Exit code: {code}\nOutput:\n{output}") }),
        ]
        .map(|payload| codex("response_item", payload))
        .into(),
        Host::OpenCode => {
            let state = json!({ "status": "completed", "input": input, "output": output, "metadata": { "exit": code } });
            vec![opencode("assistant", json!([text(prose), { "type": "tool", "tool": tool, "callID": id, "state": state }]))]
        }
        Host::Claude => {
            let output = if code == 0 { output } else { format!("Exit code {code}\n{output}") };
            vec![
                claude("assistant", json!([text(prose), { "type": "tool_use", "id": id, "name": tool, "input": input }])),
                claude("user", json!([{ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": code != 0 }])),
            ]
        }
    }
}
