//! What each host's tools are for, told from their names.

use serde_json::Value;

use super::json::{Fields, field};
use super::records::{Call, Kind};
use super::rewrites::PATCH_HEADERS;

pub(super) enum Purpose {
    Evidence(Kind),
    /// Asks the user something.
    Question,
    /// Asks the user to approve a plan.
    Plan,
    /// Hands work to a sub-agent, whose prompt and report are a model's prose.
    Delegation,
    /// Todo lists, skills and the host's own bookkeeping.
    Prose,
}

pub(super) fn purpose(name: &str) -> Purpose {
    let own_name = name.rsplit("__").next().unwrap_or(name);
    let plain = own_name.to_ascii_lowercase().replace(['_', '-', '.'], "");
    let is_a_servers = own_name != name;
    match plain.as_str() {
        // A server's tool of such a name has nothing to do with files or agents.
        "create" | "insert" | "view" | "sql" | "sendmessage" if is_a_servers => {
            Purpose::Evidence(Kind::Other)
        }
        "bash" | "shell" | "shellcommand" | "execcommand" | "localshell" | "containerexec"
        | "powershell" | "usershell" => Purpose::Evidence(Kind::Command),
        "read" | "readfile" | "notebookread" | "viewimage" | "view" => {
            Purpose::Evidence(Kind::Read)
        }
        "edit" | "multiedit" | "write" | "notebookedit" | "applypatch" | "patch" | "editfile"
        | "writefile" | "create" | "strreplace" | "insert" => Purpose::Evidence(Kind::Edit),
        "askuserquestion" | "askuser" | "question" | "questionnaire" | "requestuserinput" => {
            Purpose::Question
        }
        "exitplanmode" | "planexit" => Purpose::Plan,
        "task" | "agent" | "subagent" | "spawnagent" | "resumeagent" | "followuptask"
        | "sendinput" | "sendmessage" | "workflow" => Purpose::Delegation,
        "todo" | "todowrite" | "todoread" | "taskcreate" | "taskupdate" | "tasklist"
        | "taskget" | "updateplan" | "enterplanmode" | "planenter" | "reportintent"
        | "updatetodo" | "taskcomplete" | "readagent" | "storememory" | "sql" | "skill"
        | "slashcommand" | "toolsearch" | "wait" | "waitagent" | "closeagent" | "listagents"
        | "agentoutputtool" | "teamcreate" | "teamdelete" | "think" | "sequentialthinking"
        | "creategoal" | "updategoal" | "getgoal" | "schedulewakeup" | "sendusermessage"
        | "structuredoutput" | "invalid" => Purpose::Prose,
        _ => Purpose::Evidence(Kind::Other),
    }
}

/// A call that has no result yet.
pub(super) fn call(name: &str, kind: Kind, arguments: &Value) -> Call {
    let first = |keys: &[&str]| keys.iter().find_map(|key| field(arguments, key).as_str());
    let mut call = Call {
        name: name.into(),
        kind,
        ..Call::default()
    };
    if kind == Kind::Command {
        call.input = command_text(
            arguments
                .get("command")
                .or(arguments.get("cmd"))
                .unwrap_or(arguments),
        );
        call.folder = first(&["workdir", "working_directory", "cwd"]).map(Into::into);
        if call.input.starts_with("apply_patch") {
            (call.kind, call.paths) = (Kind::Edit, patched_paths(&call.input));
        }
    } else if let Some(patch) = arguments
        .as_str()
        .or(first(&["patchText", "input"]))
        .filter(|_| kind == Kind::Edit)
    {
        (call.input, call.paths) = (patch.into(), patched_paths(patch));
    } else {
        write_fields(&mut call.input, "", arguments);
        call.input.pop();
        if kind != Kind::Other {
            call.paths.extend(
                first(&["path", "file_path", "filePath", "notebook_path"]).map(String::from),
            );
        }
    }
    call
}

/// A command as one line of shell. Codex gives `["bash", "-lc", "make"]`.
fn command_text(command: &Value) -> String {
    let Value::Array(words) = command else {
        return command.as_str().unwrap_or_default().into();
    };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    if let [_, .., "-c" | "-lc" | "-Command", script] = words[..] {
        return script.into();
    }
    let quoted = |word: &&str| match word
        .contains(|c: char| c.is_whitespace() || "'\"|&;<>()$`".contains(c))
    {
        true => format!("'{}'", word.replace('\'', r"'\''")),
        false => (*word).to_owned(),
    };
    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

fn patched_paths(patch: &str) -> Vec<String> {
    let path = |line: &str| {
        PATCH_HEADERS
            .iter()
            .find_map(|header| Some(line.strip_prefix(header)?.trim().to_owned()))
    };
    patch.lines().filter_map(path).collect()
}

/// Strings stay unescaped, so that they read well and secrets in them are found.
fn write_fields(out: &mut String, name: &str, value: &Value) {
    const PROSE: [&str; 7] = [
        "description",
        "justification",
        "explanation",
        "prompt",
        "thought",
        "reason",
        "plan",
    ];
    let mut line =
        |text: &str| out.extend([name, if name.is_empty() { "" } else { ": " }, text, "\n"]);
    match value {
        Value::Null => {}
        Value::String(text) => line(text),
        Value::Bool(_) | Value::Number(_) => line(&value.to_string()),
        Value::Array(items) => items.iter().for_each(|item| write_fields(out, name, item)),
        Value::Object(fields) => {
            for (key, field) in fields
                .iter()
                .filter(|(key, _)| !PROSE.contains(&key.as_str()))
            {
                write_fields(out, key, field);
            }
        }
    }
}

/// The plan that a call asks the user to approve.
pub(super) fn plan_text(arguments: &Value) -> String {
    arguments["plan"]
        .as_str()
        .unwrap_or(arguments.text("summary"))
        .into()
}

/// Whether a call starts one of the hosts' sub-agents that may not edit.
pub(super) fn only_explores(arguments: &Value) -> bool {
    let agent = arguments["subagent_type"]
        .as_str()
        .unwrap_or(arguments.text("agent_type"));
    matches!(agent, "Explore" | "Plan" | "explore" | "explorer")
}
