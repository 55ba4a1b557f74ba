use std::fs::{self, File};

use pi_refactor_tests::{Lab, Ran, binary};
use serde_json::{Value, json};

use super::{lab_without_hosts, program};

pub(super) const BEGIN: &str =
    "git init -q; echo base > a; git add a; git commit -qm base; git rev-parse HEAD";

/// Null if the hook printed nothing.
fn raw_hook(lab: &Lab, host: &str, input: &str) -> Value {
    let file = lab.top.join("input");
    fs::write(&file, input).unwrap();
    let ran = Ran::from(
        lab.command(binary())
            .args(["hook", host])
            .stdin(File::open(file).unwrap())
            .output()
            .unwrap(),
    );
    assert_eq!(ran.status, Some(0), "{ran:?}");
    if ran.stdout.is_empty() {
        Value::Null
    } else {
        ran.json()
    }
}

pub(super) fn hook(lab: &Lab, host: &str, session: &str, event: &str, mut fields: Value) -> Value {
    fields["session_id"] = session.into();
    fields["hook_event_name"] = event.into();
    fields["cwd"] = json!(lab.repo);
    raw_hook(lab, host, &fields.to_string())
}

pub(super) fn start(lab: &Lab, host: &str, session: &str, source: &str) -> Value {
    hook(
        lab,
        host,
        session,
        "SessionStart",
        json!({ "source": source }),
    )["hookSpecificOutput"]["additionalContext"]
        .take()
}

pub(super) fn command(lab: &Lab, host: &str, prompt: &str) -> String {
    let answer = hook(
        lab,
        host,
        "old",
        "UserPromptSubmit",
        json!({ "prompt": prompt }),
    );
    assert_eq!(answer["decision"], "block", "{answer}");
    answer["reason"].as_str().unwrap().into()
}

/// A session named `old` whose attempt has changed `a`.
fn drifted(host: &str) -> Lab {
    let lab = Lab::new();
    lab.sh(BEGIN);
    start(&lab, host, "old", "startup");
    lab.sh("echo drift > a");
    lab
}

#[test]
fn a_start_that_fires_again_keeps_the_base() {
    let lab = drifted("codex");
    for source in ["compact", "resume", "startup"] {
        start(&lab, "codex", "old", source);
    }
    command(&lab, "codex", "$refactor");
    assert_eq!(lab.sh("cat a"), "base");
}

#[test]
fn the_commands_options_choose_what_goes_back() {
    for (options, files) in [
        ("", "a:base before:mine between:mine"),
        ("--clean", "a:base"),
        ("BASE=HEAD", "a:base"),
        ("--keep a", "a:two before:mine between:mine"),
        ("--all", "a:base before:mine"),
        ("--keep-between-turns", "a:base before:mine between:mine"),
        ("--from 2", "a:one before:mine between:mine"),
    ] {
        let lab = Lab::new();
        lab.sh(&format!("{BEGIN}; echo mine > before"));
        start(&lab, "codex", "old", "startup");
        for (turn, afterwards) in [("one", "echo mine > between"), ("two", "")] {
            hook(
                &lab,
                "codex",
                "old",
                "UserPromptSubmit",
                json!({ "prompt": turn }),
            );
            lab.sh(&format!("echo {turn} > a"));
            hook(&lab, "codex", "old", "Stop", json!({}));
            lab.sh(afterwards);
        }
        let reply = command(&lab, "codex", &format!("$refactor {options}"));
        assert_eq!(lab.sh("grep -H . * | xargs"), files, "{options}: {reply}");
    }
}

#[test]
fn only_the_user_can_give_the_command() {
    let lab = drifted("claude");
    for fields in [
        json!({ "agent_id": "sub", "prompt": "/refactor" }),
        json!({ "source": "system", "prompt": "/refactor" }),
    ] {
        assert_eq!(
            hook(&lab, "claude", "old", "UserPromptSubmit", fields),
            Value::Null
        );
    }
    assert_eq!(lab.sh("cat a"), "drift");
}

#[test]
fn a_background_commands_report_is_not_the_users_words() {
    for (host, report) in [
        ("claude", "<task-notification>Done</task-notification>"),
        ("copilot", "<system_notification>Done</system_notification>"),
    ] {
        let lab = drifted(host);
        let fields = json!({ "prompt": report });
        hook(&lab, host, "old", "UserPromptSubmit", fields);
        let timeline = lab.ask(&["timeline"]);
        let last = timeline["turns"].as_array().unwrap().last().unwrap();
        assert_eq!(last["words"], "(not typed by you)");
    }
}

#[test]
fn a_waiting_packet_goes_to_one_new_session_of_that_host() {
    let lab = drifted("codex");
    command(&lab, "codex", "$refactor use tabs");
    for (host, session, source) in [
        ("codex", "old", "resume"),
        ("codex", "older", "resume"),
        ("claude", "other", "startup"),
    ] {
        assert_eq!(start(&lab, host, session, source), Value::Null, "{session}");
    }
    assert!(
        start(&lab, "codex", "new", "clear")
            .as_str()
            .unwrap()
            .contains("use tabs")
    );
    assert_eq!(start(&lab, "codex", "newer", "clear"), Value::Null);
}

#[test]
fn an_undo_withdraws_the_packet() {
    let lab = drifted("codex");
    command(&lab, "codex", "$refactor");
    assert!(command(&lab, "codex", "$refactor undo --dry-run").contains("nothing changed"));
    assert_eq!(lab.sh("cat a"), "base");
    command(&lab, "codex", "$refactor undo");
    assert_eq!(lab.sh("cat a"), "drift");
    assert_eq!(start(&lab, "codex", "new", "clear"), Value::Null);
}

#[test]
fn claude_codes_limit_is_counted_as_it_counts() {
    let lab = drifted("claude");
    command(
        &lab,
        "claude",
        &format!("/refactor {}", "😀😀😀\n".repeat(2000)),
    );
    let context = start(&lab, "claude", "new", "clear");
    let length = context.as_str().unwrap().encode_utf16().count();
    assert!((9_900..=10_000).contains(&length), "{length}");
}

#[test]
fn a_failure_blocks_the_command_and_no_other_prompt() {
    let lab = Lab::new();
    lab.sh("git init -q --bare");
    let prompt = || {
        hook(
            &lab,
            "codex",
            "old",
            "UserPromptSubmit",
            json!({ "prompt": "hello" }),
        )
    };
    assert_eq!(prompt(), Value::Null);
    assert!(command(&lab, "codex", "$refactor").contains("not in a git worktree"));
    lab.sh("rm -r *; git init -q");
    assert_eq!(prompt(), Value::Null);

    lab.ask(&["daemon", "stop"]);
    lab.configure("not toml");
    for answer in [
        prompt(),
        raw_hook(&lab, "claude", "junk"),
        raw_hook(&lab, "codex", "{}"),
    ] {
        assert!(
            answer["systemMessage"].is_string() && answer["decision"].is_null(),
            "{answer}"
        );
    }
}

#[test]
fn a_repository_of_dotfiles_draws_no_warning_at_each_prompt() {
    let mut lab = Lab::new();
    lab.repo = lab.home.clone();
    lab.sh(BEGIN);
    assert_eq!(
        hook(
            &lab,
            "claude",
            "old",
            "UserPromptSubmit",
            json!({ "prompt": "hello" })
        ),
        Value::Null
    );
    assert!(command(&lab, "claude", "/refactor").contains("home folder"));
}

#[test]
fn a_launch_that_cannot_work_says_what_became_of_the_task() {
    let lab = lab_without_hosts();
    lab.sh(BEGIN);
    lab.ask(&["start"]);
    lab.sh("echo drift > a");
    assert_eq!(
        lab.ask_error(3, &["refactor", "--yes", "--launch", "claude"])["code"],
        "host_not_found"
    );
    assert_eq!(lab.sh("cat a"), "drift");

    program(&lab, "claude", "exit 7");
    let ran = lab.run(&["refactor", "--yes", "--launch", "claude"]);
    assert!(
        ran.status == Some(1) && ran.stderr.contains("was restarted, but Claude Code failed"),
        "{ran:?}"
    );
    assert_eq!(lab.sh("cat a"), "base");
}

#[test]
fn cursor_runs_claude_codes_hooks_and_hears_nothing() {
    let lab = lab_without_hosts();
    lab.sh(BEGIN);
    for event in ["sessionStart", "beforeSubmitPrompt", "stop"] {
        let input = json!({
            "hook_event_name": event,
            "cursor_version": "2.4.7",
            "conversation_id": "c1",
            "workspace_roots": [lab.repo],
            "prompt": "/refactor",
        });
        assert_eq!(raw_hook(&lab, "claude", &input.to_string()), Value::Null);
    }
    assert!(!lab.repo.join(".git/pi-refactor").exists());
}

#[test]
fn a_slow_git_holds_up_a_turn_once_and_the_next_turn_is_recorded() {
    let lab = drifted("claude");
    let send = |event, fields| hook(&lab, "claude", "old", event, fields);
    send("UserPromptSubmit", json!({ "prompt": "One." }));
    send("Stop", json!({}));
    lab.sh(
        "git config filter.slow.clean 'while test -e ../slow; do sleep 0.1; done; cat'
            echo 'a filter=slow' >.git/info/attributes; touch ../slow; echo slow > a",
    );
    let answer = send("UserPromptSubmit", json!({ "prompt": "Two." }));
    let notice = answer["systemMessage"].as_str().unwrap();
    assert!(notice.contains("without checkpoints"), "{answer}");

    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "make" } });
    for event in ["PreToolUse", "PostToolUse", "Stop"] {
        assert_eq!(send(event, call.clone()), Value::Null, "{event}");
    }
    lab.sh("rm ../slow");
    send("UserPromptSubmit", json!({ "prompt": "Three." }));
    lab.sh("touch b");
    send("StopFailure", json!({}));
    let turns = lab.ask(&["timeline"])["turns"].take();
    let turns = turns.as_array().unwrap().iter();
    let turns: Vec<_> = turns
        .map(|it| json!([it["words"], it["files"], it["ended"]]))
        .collect();
    assert_eq!(
        turns,
        [json!(["One.", [], true]), json!(["Three.", ["b"], true])]
    );
}

#[test]
fn a_call_that_only_reads_and_codexs_title_thread_reach_no_daemon() {
    let lab = Lab::new();
    lab.sh(BEGIN);
    for tool in ["Read", "web_fetch", "AskUserQuestion"] {
        hook(
            &lab,
            "claude",
            "s",
            "PreToolUse",
            json!({ "tool_name": tool }),
        );
    }
    for event in ["SessionStart", "UserPromptSubmit", "Stop"] {
        let fields = json!({ "transcript_path": null, "prompt": "Make a title." });
        assert_eq!(hook(&lab, "codex", "title", event, fields), Value::Null);
    }
    assert!(!lab.repo.join(".git/pi-refactor").exists());
}

#[test]
fn vs_code_names_no_folder_and_is_recorded_where_it_runs_the_hook() {
    let lab = Lab::new();
    lab.sh(BEGIN);
    let input =
        json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hello." });
    assert_eq!(raw_hook(&lab, "copilot", &input.to_string()), Value::Null);
    assert_eq!(lab.ask(&["timeline"])["turns"][0]["words"], "Hello.");
}

#[test]
fn a_new_thread_joins_the_task_by_the_message_that_the_reply_gives() {
    let lab = drifted("codex");
    let reply = command(&lab, "codex", "$refactor use tabs");
    let message = reply.lines().last().unwrap();
    let (_, file) = message.rsplit_once("read ").unwrap();
    assert!(fs::read_to_string(file).unwrap().contains("> use tabs"));

    start(&lab, "codex", "thread", "startup");
    hook(
        &lab,
        "codex",
        "thread",
        "UserPromptSubmit",
        json!({ "prompt": message }),
    );
    let status = lab.ask(&["status", "--session", "thread"]);
    assert_eq!(status["session"]["attempt"], 2);
    assert!(status["waiting_packet"].is_null());
}
