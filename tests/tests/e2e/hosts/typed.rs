//! Typed commands and notices, through the hooks.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use pi_refactor_tests::{Lab, Terminal, binary};
use serde_json::{Value, json};

use super::hook::{BEGIN, command, hook, start};
use super::{lab_without_hosts, program};

fn prompt(lab: &Lab, session: &str, words: &str) -> Value {
    let fields = json!({ "prompt": words });
    hook(lab, "claude", session, "UserPromptSubmit", fields)
}

/// A turn in which the agent runs `script`. Gives the answer to its prompt.
fn turn(lab: &Lab, session: &str, words: &str, script: &str) -> Value {
    let answer = prompt(lab, session, words);
    lab.sh(script);
    hook(lab, "claude", session, "Stop", json!({}));
    answer
}

/// The session `old`, whose two turns have changed `a`.
fn two_turns() -> Lab {
    let lab = Lab::new();
    lab.sh(BEGIN);
    start(&lab, "claude", "old", "startup");
    turn(&lab, "old", "Write one.", "echo one > a");
    turn(&lab, "old", "Write two.", "echo two > a");
    lab
}

fn typed(lab: &Lab, text: &str) -> String {
    command(lab, "claude", &format!("/refactor {text}"))
}

fn for_model(answer: &Value) -> &str {
    let context = &answer["hookSpecificOutput"]["additionalContext"];
    context.as_str().unwrap_or_default()
}

fn for_user(answer: &Value) -> &str {
    answer["systemMessage"].as_str().unwrap_or_default()
}

fn backups(lab: &Lab) -> usize {
    let list = lab.ask(&["recover", "list"]);
    list["backups"].as_array().unwrap().len()
}

#[test]
fn a_near_miss_restarts_nothing_in_a_host_or_a_terminal() {
    let lab = two_turns();
    for text in [
        "-n",
        "-h",
        "udno",
        "rewnd 1",
        "use tabs --keep a",
        "-q",
        "save",
        "show 1",
        "drop a",
    ] {
        typed(&lab, text);
    }
    for (words, meant) in [
        (&["undo"][..], "`pi-refactor undo`"),
        (&["lsit"], "`pi-refactor recover list`"),
        (&["rewind", "2"], "`pi-refactor rewind 2`"),
    ] {
        let error = lab.ask_error(2, &[&["refactor", "--yes"], words].concat());
        assert!(error["hint"].as_str().unwrap().contains(meant), "{error}");
    }
    assert_eq!((lab.sh("cat a").as_str(), backups(&lab)), ("two", 0));

    for words in ["", "undo the caching", "base=10 is needed"] {
        lab.ask(&["refactor", "--dry-run", words]);
    }
    let moved = lab.ask(&["refactor", "--yes", "--", "undo"]);
    assert!(moved["packet"].as_str().unwrap().contains("> undo"));
}

#[test]
fn lists_fit_a_narrow_screen_however_long_their_words() {
    let lab = two_turns();
    let long = "漢字 and words ".repeat(40);
    turn(&lab, "old", &long, &format!("touch {}", "n".repeat(200)));
    lab.ask(&["rewind", "3", "--yes"]);
    for text in ["timeline", "list", "help"] {
        let reply = typed(&lab, text);
        let width = |line: &str| line.chars().count() + 2 * line.matches("漢字").count();
        assert!(reply.lines().all(|line| width(line) <= 80), "{reply}");
    }
    assert!(typed(&lab, "timeline").contains("2    Write two."));
}

#[test]
fn the_model_hears_once_of_a_move_that_stands() {
    let lab = two_turns();
    assert!(typed(&lab, "rewind 2").contains("model is told"));
    assert_eq!(lab.sh("cat a"), "one");
    let answer = turn(&lab, "old", "Go on.", ":");
    assert!(for_model(&answer).starts_with("[pi-refactor] The files went back in a rewind"));
    assert!(for_model(&answer).contains(r#"["a"]"#), "{answer}");
    assert!(for_user(&answer).contains("/refactor undo"), "{answer}");
    assert_eq!(turn(&lab, "old", "More.", "echo three > a"), Value::Null);

    for (undos, is_told) in [(1, false), (2, true)] {
        lab.ask(&["rewind", "1", "--yes"]);
        for _ in 0..undos {
            lab.ask(&["undo", "--yes"]);
        }
        let answer = turn(&lab, "old", "And on.", ":");
        assert_eq!(!answer.is_null(), is_told, "after {undos} undos: {answer}");
    }
}

#[test]
fn a_packet_waits_for_a_clear_and_every_other_session_hears_of_it() {
    let lab = two_turns();
    typed(&lab, "");
    let opening = json!({ "source": "startup" });
    let unrelated = hook(&lab, "claude", "other", "SessionStart", opening.clone());
    assert_eq!(for_model(&unrelated), "");
    assert!(
        for_user(&unrelated).contains("type /clear, then"),
        "{unrelated}"
    );
    assert_eq!(
        turn(&lab, "other", "Write a commit message.", ":"),
        Value::Null
    );
    let elsewhere = hook(&lab, "codex", "another", "SessionStart", opening);
    assert!(for_user(&elsewhere).contains("/clear in claude"));
    assert!(typed(&lab, "status").contains("waiting for /clear"));

    let carried_on = prompt(&lab, "old", "go");
    assert!(for_model(&carried_on).contains("went back in a restart"));
    assert!(for_user(&carried_on).contains("A packet waits"));

    assert!(start(&lab, "claude", "new", "clear").is_string());
    assert!(lab.ask(&["status"])["waiting_packet"].is_null());
    assert_eq!(for_model(&turn(&lab, "new", "go", ":")), "");
    assert_eq!(turn(&lab, "new", "on", ":"), Value::Null);
}

#[test]
fn a_packet_stops_waiting_once_the_user_has_stayed_in_the_old_conversation() {
    let lab = two_turns();
    typed(&lab, "");
    turn(&lab, "old", "Never mind, go on here.", "echo three > a");
    assert!(lab.ask(&["status"])["waiting_packet"].is_object());
    turn(&lab, "old", "Commit it.", "git commit -qam done");
    assert!(start(&lab, "claude", "next task", "clear").is_null());
}

#[test]
fn the_command_typed_twice_restarts_once_unless_it_adds_something() {
    let lab = two_turns();
    typed(&lab, "");
    let reply = typed(&lab, "");
    assert!(reply.contains("already") && reply.contains("/clear"));
    typed(&lab, "undo");
    assert_eq!(lab.sh("cat a"), "two");

    typed(&lab, "be brief");
    typed(&lab, "use tabs");
    edit_packet(&lab);
    assert!(typed(&lab, "").contains("the one that you edited"));
    let packet = next_packet(&lab);
    for wanted in ["> be brief", "> use tabs", "Mind the lexer."] {
        assert!(packet.contains(wanted), "{packet}");
    }
}

#[test]
fn the_host_that_we_launch_takes_the_packet_at_its_start() {
    let lab = lab_without_hosts();
    lab.sh(BEGIN);
    program(&lab, "codex", "exit 0");
    lab.ask(&["install", "codex"]);
    lab.ask(&["start"]);
    lab.sh("echo drift > a");
    let launch = ["refactor", "--yes", "--launch", "codex", "use tabs"];
    assert_eq!(Terminal::run(&lab, &launch).finish().0, Some(0));
    assert!(start(&lab, "codex", "launched", "startup").is_string());
    assert!(start(&lab, "codex", "later", "startup").is_null());
}

/// Types `packet`, and saves the file as an editor on Windows might.
fn edit_packet(lab: &Lab) -> String {
    let reply = typed(lab, "packet");
    let (_, file) = reply.rsplit_once("You may edit ").unwrap();
    let file = file.lines().next().unwrap();
    let packet = fs::read_to_string(file).unwrap();
    assert!(reply.contains(packet.trim_end()));
    let edited = packet.replacen('\n', "\nMind the lexer.\n", 1);
    fs::write(file, format!("\u{feff}{}", edited.replace('\n', "\r\n"))).unwrap();
    file.into()
}

fn next_packet(lab: &Lab) -> String {
    let packet = start(lab, "claude", "new", "clear");
    packet.as_str().unwrap().into()
}

#[test]
fn an_edited_packet_is_used_and_new_words_join_it() {
    let lab = two_turns();
    edit_packet(&lab);
    assert!(typed(&lab, "packet").contains("Mind the lexer."));
    assert!(typed(&lab, "use tabs").contains("the one that you edited"));
    let packet = next_packet(&lab);
    assert!(packet.starts_with("# Refactor packet\nMind the lexer.\n"));
    assert_eq!(packet.matches("> use tabs").count(), 1, "{packet}");
}

#[test]
fn a_terminals_restart_uses_the_edited_packet_too() {
    let lab = two_turns();
    fs::write(edit_packet(&lab), "Only this.").unwrap();
    let packet = lab.ask(&["refactor", "--yes"])["packet"].take();
    let packet = packet.as_str().unwrap();
    assert!(packet.starts_with("Only this.\n") && !packet.contains("## Objective"));
}

#[test]
fn an_edited_packet_is_kept_but_not_used_once_the_conversation_has_moved_on() {
    let lab = two_turns();
    let file = edit_packet(&lab);
    turn(&lab, "old", "Write three.", "echo three > a");
    assert!(typed(&lab, "").contains("has moved on"));
    assert!(!next_packet(&lab).contains("Mind the lexer."));

    assert!(typed(&lab, "packet").contains("packet.saved-1.md"));
    let saved = fs::read_to_string(file.replace("packet.md", "packet.saved-1.md"));
    assert!(saved.unwrap().contains("Mind the lexer."));
}

#[test]
fn a_purge_takes_the_drafts_of_its_own_repository() {
    let (lab, mut other) = (two_turns(), Lab::new());
    other
        .env
        .insert("PI_REFACTOR_HOME".into(), lab.state.clone().into());
    other.sh(BEGIN);
    turn(&other, "old", "Write three.", "echo three > a");
    typed(&lab, "packet");
    typed(&other, "packet");
    lab.sh("for draft in ../state/drafts/*/packet.md; do echo Mine. >>$draft; done");

    let shown = lab
        .run(&["uninstall", "claude", "--purge", "--dry-run"])
        .stderr;
    assert_eq!(shown.matches("A packet's draft").count(), 1, "{shown}");
    assert_eq!(lab.sh("ls ../state/drafts | wc -l"), "2");
    lab.ask(&["uninstall", "claude", "--purge", "--yes"]);
    assert_eq!(lab.sh("ls ../state/drafts | wc -l"), "1");
    other.sh("grep -q Mine. $PI_REFACTOR_HOME/drafts/*/packet.md");
}

#[test]
fn an_unreadable_packet_stops_the_restart() {
    let lab = two_turns();
    let file = edit_packet(&lab);
    for content in [&b" \n"[..], b"\xff\xfeM\0"] {
        fs::write(&file, content).unwrap();
        assert!(typed(&lab, "").contains("cannot be used"));
    }
    assert_eq!(backups(&lab), 0);
}

#[test]
fn claude_codes_folder_is_followed_into_a_worktree_but_not_into_another_repository() {
    let mut lab = two_turns();
    lab.env
        .insert("CLAUDE_PROJECT_DIR".into(), lab.repo.clone().into());
    lab.sh("git worktree add -q .worktrees/x; git init -q vendor; git init -q .worktrees/x/vendor");
    let project = lab.repo.clone();
    for (folder, worktree) in [
        ("vendor", ""),
        (".worktrees/x", ".worktrees/x"),
        (".worktrees/x/vendor", ".worktrees/x"),
    ] {
        lab.repo = project.join(folder);
        let status = typed(&lab, "status");
        let shown = status.lines().next().unwrap().split_whitespace().last();
        assert_eq!(shown.unwrap(), project.join(worktree).as_path(), "{status}");
    }
}

#[test]
fn a_question_changes_nothing_and_each_choice_is_a_whole_command() {
    let lab = two_turns();
    turn(&lab, "old", "Commit it.", "git commit -qam done");
    turn(&lab, "old", "Fix the parser.", "echo wrong > parser");
    let reply = typed(&lab, "--keep a -- use --all");
    assert!(reply.contains("Turn 4: Fix the parser."), "{reply}");
    assert!(!reply.contains("is taken to begin"), "{reply}");
    assert_eq!(backups(&lab), 0);

    let mut commands = reply.lines().map(str::trim);
    let later = commands.rfind(|it| it.starts_with("/refactor")).unwrap();
    assert_eq!(later, "/refactor --from 4 --keep a -- use --all");
    let reply = command(&lab, "claude", later);
    assert!(reply.contains("begins with turn 4"), "{reply}");
    assert_eq!(lab.sh("ls; git log -1 --format=%s"), "a\ndone");
    assert!(next_packet(&lab).contains("> use --all"));
}

#[test]
fn keeping_the_files_still_opens_a_fresh_session() {
    let lab = two_turns();
    let reply = typed(&lab, "--keep-files use tabs");
    assert!(
        reply.contains("no file changed") && reply.contains("/clear"),
        "{reply}"
    );
    assert_eq!(for_model(&prompt(&lab, "old", "go")), "");
    assert!(next_packet(&lab).contains("> use tabs"));
    assert_eq!(lab.sh("cat a"), "two");
}

#[test]
fn each_reply_says_what_went_what_stayed_and_the_way_back() {
    let lab = two_turns();
    turn(
        &lab,
        "old",
        "Write more.",
        "git commit -qam 'Try it'; touch helper; echo x >> a",
    );
    lab.sh("touch mine");
    let restart = typed(&lab, "--from 1");
    let went = [
        "1 Write one.",
        "3 Write more.",
        "Try it",
        "replaced a",
        "removed  helper",
    ];
    for part in [&went[..], &["mine", "`/refactor undo`"]].concat() {
        assert!(restart.contains(part), "no {part} in {restart}");
    }
    assert!(!restart.contains("refs/"), "{restart}");
    assert!(typed(&lab, "undo").contains("created  helper"));
    let rewind = typed(&lab, "rewind 3 --yes");
    assert!(
        rewind.contains("3 Write more.") && !rewind.contains("Write two."),
        "{rewind}"
    );
}

/// Runs the driver as an adapter does. The user makes `meanwhile` just before files would first move.
fn drive(lab: &Lab, text: &str, mut meanwhile: &str) -> String {
    let mut command = lab.command(binary());
    let command = command.args(["drive", "claude"]).stdin(Stdio::piped());
    let mut driver = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut input = driver.stdin.take().unwrap();
    let request = json!({ "kind": "command", "text": text });
    let source = json!({ "session": "old", "host": "claude" });
    let asked = json!({ "cwd": lab.repo, "source": source, "request": request });
    writeln!(input, "{asked}").unwrap();
    let mut last = String::new();
    for line in BufReader::new(driver.stdout.take().unwrap()).lines() {
        last = line.unwrap();
        if last.contains(r#""kind":"moving""#) {
            lab.sh(std::mem::replace(&mut meanwhile, ":"));
        }
        writeln!(input, r#"{{"kind":"done"}}"#).unwrap();
    }
    driver.wait().unwrap();
    last
}

#[test]
fn a_question_that_arises_after_the_plan_is_asked_and_a_harmless_change_is_planned_again() {
    let lab = two_turns();
    let reply = drive(&lab, "rewind 1", "echo mine > notes");
    assert!(
        reply.contains("notes") && reply.contains("Nothing was changed"),
        "{reply}"
    );
    assert_eq!(
        (lab.sh("cat a notes").as_str(), backups(&lab)),
        ("two\nmine", 0)
    );

    let reply = drive(&lab, "", "git add notes; git commit -qm mine notes");
    assert!(reply.contains(r#""kind":"open""#), "{reply}");
    assert_eq!(lab.sh("cat a notes"), "base\nmine");
}
