//! `bisect` finds the turn, and ends where it began.

use std::process::{Child, Stdio};

use pi_refactor_tests::{Lab, Ran, Terminal, binary, signal, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::recover::{backup_ids, restart, started};
use crate::socket::Wire;

const IS_WHOLE: &str = "! grep -q broken top";

fn mark(lab: &Lab, session: &str, moment: &str, words: &str) {
    let mut wire = Wire::connect(lab);
    wire.hello(lab);
    let request = json!({ "cwd": lab.repo, "session": session, "moment": moment, "words": words });
    let reply = wire.call("checkpoint", request);
    assert!(reply["error"].is_null(), "{reply}");
}

fn turn(lab: &Lab, session: &str, words: &str, work: &str) {
    mark(lab, session, "prompt", words);
    lab.sh(work);
    mark(lab, session, "turn_end", "");
}

/// Each turn adds its number to `src/main`, and every third commits.
fn broken_in(culprit: u32, turns: u32) -> Lab {
    let lab = started("");
    for number in 1..=turns {
        let mut work = format!("echo turn {number} >>src/main");
        if number == culprit {
            work += "; echo broken >top";
        }
        if number % 3 == 0 {
            work += "; git commit -qam wip";
        }
        turn(&lab, "s", &format!("Step {number}."), &work);
    }
    lab
}

/// Holds it to ending where it began, with no ref moved on the way.
#[track_caller]
fn bisect(lab: &Lab, flags: &[&str], script: &str) -> Value {
    let traces = || (lab.state(), lab.sh("git reflog main; git stash list"));
    let before = traces();
    let found = lab.ask(&[&["bisect"], flags, &["--", "sh", "-c", script]].concat());
    assert_eq!(traces(), before);
    found
}

fn bounds(found: &Value) -> Value {
    json!([found["last_good"], found["first_bad"]])
}

#[test]
fn it_names_the_turn_leaves_no_backup_and_tells_the_next_packet() {
    let lab = broken_in(5, 8);
    lab.sh("echo mine >notes; git add notes; chmod 600 top; git branch pushed");
    let found = bisect(&lab, &[], IS_WHOLE);
    assert_eq!((bounds(&found), &found["runs"]), (json!([4, 5]), &json!(5)));
    assert!(
        backup_ids(&lab).is_empty() && found["warnings"] == json!([]),
        "{found}"
    );

    let said = lab.run(&["bisect", "--", "sh", "-c", IS_WHOLE]);
    insta::assert_snapshot!(format!("{}{}", said.stderr, said.stdout));
    let moved = lab.ask(&["refactor", "--yes", "--from", "5"]);
    let packet = moved["packet"].as_str().unwrap();
    assert_eq!(
        packet.matches("passed before turn 5").count(),
        1,
        "{packet}"
    );
    lab.sh(&format!(
        "{IS_WHOLE}; test -f notes; grep -q 'turn 4' src/main"
    ));
}

#[test]
fn what_a_run_writes_is_backed_up_and_undo_means_what_it_did() {
    let lab = broken_in(2, 3);
    lab.sh("echo precious >work");
    let before_the_rewind = lab.state();
    lab.ask(&["rewind", "3", "--yes"]);
    let script = format!("echo junk >junk; echo x >>src/lib; echo cache >>run.log; {IS_WHOLE}");
    let found = lab.ask(&["bisect", "--", "sh", "-c", &script]);
    assert_eq!(found["first_bad"], 2);
    assert_eq!(json!(backup_ids(&lab).len() - 1), found["runs"]);
    assert_eq!(
        lab.sh("wc -l <run.log; rm run.log; ls junk || true"),
        found["runs"].to_string()
    );
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.state(), before_the_rewind);
    lab.ask(&[
        "recover",
        "restore",
        found["backups"][1].as_str().unwrap(),
        "--yes",
        "--",
        "junk",
    ]);
    assert_eq!(lab.sh("cat junk"), "junk");
}

#[test]
fn a_command_that_passes_now_or_never_did_blames_no_turn() {
    let lab = broken_in(0, 2);
    for (script, outcome, last_good) in [
        ("true", "passes_now", json!(2)),
        ("false", "never_passed", Value::Null),
        ("exit 125", "undecided", Value::Null),
    ] {
        let found = bisect(&lab, &[], script);
        assert_eq!(
            (bounds(&found), &found["outcome"]),
            (json!([last_good, null]), &json!(outcome))
        );
    }
    assert_eq!(
        lab.ask_error(2, &["bisect", "--", "no-such-program"])["code"],
        "usage"
    );
    assert_eq!(
        lab.ask_error(2, &["bisect", "--keep", "typo", "--", "true"])["code"],
        "no_such_path"
    );
    assert!(backup_ids(&lab).is_empty());
}

#[test]
fn a_change_between_turns_is_named_as_that() {
    let lab = broken_in(0, 2);
    lab.sh("echo broken >top");
    assert_eq!(bounds(&bisect(&lab, &[], IS_WHOLE)), json!([2, null]));
    let packet = lab.run(&["packet", "Go."]).stdout;
    assert!(
        packet.contains("outside the recorded turns, which changed `top`"),
        "{packet}"
    );
    turn(&lab, "s", "More.", "echo more >>src/lib");
    let found = bisect(&lab, &[], IS_WHOLE);
    assert_eq!(
        json!([found["between_turns"], found["files"]]),
        json!([true, ["top"]])
    );
    let said = lab.run(&["bisect", "--", "sh", "-c", IS_WHOLE]).stdout;
    assert!(
        said.contains("A change between turns 2 and 3 broke it.")
            && said.contains("rewind 2 --after"),
        "{said}"
    );
}

/// One turn with a step for each script, but that the user runs one that begins with `!` between the calls.
fn one_long_turn(scripts: &[&str]) -> Lab {
    let lab = started("");
    mark(&lab, "s", "prompt", "Do it all.");
    let mut wire = Wire::connect(&lab);
    wire.hello(&lab);
    for (id, script) in scripts.iter().enumerate() {
        if let Some(by_hand) = script.strip_prefix('!') {
            lab.sh(by_hand);
            continue;
        }
        let call = json!({ "id": id.to_string(), "tool": "Bash", "input": { "command": script } });
        let mut report = |moment: &str| {
            let request = json!({ "cwd": lab.repo, "session": "s", "host": "claude", "moment": moment, "call": call });
            assert!(wire.call("checkpoint", request)["error"].is_null());
        };
        report("call_start");
        lab.sh(script);
        report("call_end");
    }
    mark(&lab, "s", "turn_end", "");
    lab
}

#[test]
fn it_goes_on_from_the_turn_to_the_step() {
    let [one, two, breaks] = [
        "echo 1 >one",
        "echo 2 >two; git add two; git commit -qm two",
        "echo broken >top",
    ];
    let (mine, i_break) = ("!echo mine >notes", "!echo broken >top");
    for (scripts, step, runs) in [
        (&[breaks][..], json!(1), 2),
        (&[breaks, one, two], json!(1), 3),
        (&[one, "cat top", two, breaks], json!(3), 4),
        (&[one, mine, breaks, two, mine], json!(2), 5),
        (&[one, i_break, two], Value::Null, 4),
        (&[one, two, i_break], Value::Null, 4),
    ] {
        let found = bisect(&one_long_turn(scripts), &[], IS_WHOLE);
        let told = ["first_bad", "first_bad_step", "files", "runs"].map(|key| &found[key]);
        assert_eq!(json!(told), json!([1, step, ["top"], runs]), "{scripts:?}");
    }
}

#[test]
fn a_step_is_named_with_its_command_and_a_skip_leaves_the_turn() {
    let lab = one_long_turn(&["echo 1 >one", "echo broken >top", "echo 3 >three"]);
    let said = lab.run(&["bisect", "--", "sh", "-c", IS_WHOLE]);
    insta::assert_snapshot!(format!("{}{}", said.stderr, said.stdout));

    let skipping = format!("test -e one -a ! -e three && exit 125; {IS_WHOLE}");
    let found = bisect(&lab, &[], &skipping);
    assert_eq!(
        (bounds(&found), &found["first_bad_step"]),
        (json!([0, 1]), &Value::Null)
    );

    let lab = one_long_turn(&["echo 1 >one", "!echo broken >top"]);
    let said = lab.run(&["bisect", "--", "sh", "-c", IS_WHOLE]).stdout;
    assert!(
        said.starts_with("A change during turn 1 that was none of its steps"),
        "{said}"
    );
    let packet = lab.run(&["packet", "Go."]).stdout;
    assert!(!packet.contains("passed before turn 1"), "{packet}");
}

#[test]
fn a_test_that_was_written_later_is_held_still_and_125_skips() {
    let lab = broken_in(3, 5);
    turn(
        &lab,
        "s",
        "Add a test.",
        &format!("echo '{IS_WHOLE}' >check; git add check; git commit -qm test"),
    );
    assert_eq!(bisect(&lab, &[], "sh check")["outcome"], "never_passed");
    assert_eq!(
        bounds(&bisect(&lab, &["--keep", "check"], "sh check")),
        json!([2, 3])
    );
    let found = bisect(
        &lab,
        &[],
        &format!("tail -1 src/main | grep -q 'turn 3' && exit 125; {IS_WHOLE}"),
    );
    assert_eq!(
        (bounds(&found), &found["exact"]),
        (json!([2, 4]), &json!(false))
    );
    assert!(backup_ids(&lab).is_empty());
}

#[test]
fn it_reaches_back_through_an_attempt_that_kept_its_files() {
    let lab = broken_in(2, 3);
    let moved = lab.ask(&["refactor", "--yes", "--keep-files", "Again."]);
    let mut wire = Wire::connect(&lab);
    wire.hello(&lab);
    wire.call(
        "start",
        json!({ "cwd": lab.repo, "session": "next", "restart": moved["backup"]["id"] }),
    );
    turn(&lab, "next", "Go on.", "echo more >>src/lib");
    let found = bisect(&lab, &[], IS_WHOLE);
    assert_eq!(
        (bounds(&found), &found["session"]),
        (json!([1, 2]), &json!("s"))
    );
}

#[test]
fn a_turn_that_was_rewound_is_not_blamed() {
    let lab = broken_in(2, 5);
    lab.ask(&["rewind", "2", "--yes"]);
    lab.sh("echo mine >notes");
    turn(&lab, "s", "Again.", "echo broken >top");
    assert_eq!(bisect(&lab, &[], IS_WHOLE)["first_bad"], 6);
}

#[test]
fn a_cache_that_goes_by_whole_seconds_does_not_answer_for_another_turn() {
    let lab = started("echo __pycache__ >>.git/info/exclude; echo N=0 >value.py");
    for number in 1..=4 {
        turn(&lab, "s", "Count.", &format!("echo N={number} >value.py"));
    }
    let script = "import value; assert value.N < 3";
    let found = lab.ask(&["bisect", "--", "python3", "-S", "-c", script]);
    assert_eq!(bounds(&found), json!([2, 3]));
    assert_eq!(lab.sh("python3 -S -c 'import value; print(value.N)'"), "4");
}

#[test]
fn a_commit_during_a_run_is_named_and_no_branch_loses_one() {
    let lab = broken_in(1, 1);
    let once = |work: &str| format!("if mkdir ../once; then {work}; fi; {IS_WHOLE}");
    let found = bisect(
        &lab,
        &[],
        &once("git commit -qam mine; git rev-parse HEAD >../commit"),
    );
    let commit = lab.sh("rmdir ../once; cut -c-10 ../commit");
    assert!(found["warnings"].to_string().contains(&commit), "{found}");

    let script = once("git switch -q main; git commit -qm mine top");
    let found = lab.ask(&["bisect", "--", "sh", "-c", &script]);
    assert!(
        found["warnings"].to_string().contains("main moved"),
        "{found}"
    );
    assert_eq!(
        lab.sh("git log -1 --format=%s main; tail -qn1 top src/main"),
        "mine\nbroken\nturn 1"
    );
}

#[test]
fn checkpoints_by_hand_serve_too() {
    let lab = started("");
    for work in ["echo 1 >one", "echo broken >top", "echo 3 >three"] {
        lab.sh(work);
        lab.ask(&["checkpoint"]);
    }
    assert_eq!(bounds(&bisect(&lab, &[], IS_WHOLE)), json!([1, 2]));
}

#[test]
fn it_refuses_while_a_turn_is_running() {
    let lab = broken_in(0, 1);
    mark(&lab, "s", "prompt", "Interrupted.");
    lab.sh("echo broken >top");
    assert_eq!(
        lab.ask_error(3, &["bisect", "--", "false"])["code"],
        "turn_running"
    );
    lab.ask(&["checkpoint", "--session", "s"]);
    assert_eq!(bounds(&bisect(&lab, &[], IS_WHOLE)), json!([1, 2]));
}

/// Returns once its command hangs at the first turn's start.
fn hanging_bisect(lab: &Lab) -> Child {
    let script = "grep -q broken top && exit 1; echo half >done; touch ../hanging; exec sleep 600";
    let mut command = lab.command(binary());
    command.args(["--json", "bisect", "--", "sh", "-c", script]);
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the command hangs", || lab.top.join("hanging").exists());
    child
}

#[test]
fn ctrl_c_puts_the_worktree_back() {
    let lab = broken_in(2, 3);
    let before = lab.state();
    let child = hanging_bisect(&lab);
    assert!(
        lab.ask(&["status"])["warnings"]
            .to_string()
            .contains("bisect is running")
    );
    assert_eq!(
        lab.ask_error(3, &["bisect", "--", "true"])["code"],
        "bisect_in_progress"
    );
    assert_eq!(
        lab.ask_error(3, &["refactor", "--yes"])["code"],
        "bisect_in_progress"
    );
    signal(child.id().into(), Signal::INT);
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.json()["error"]["code"], "cancelled");
    assert!(ran.stderr.contains("set aside: done."), "{ran:?}");
    assert_eq!(lab.state(), before);
}

#[test]
fn more_signals_do_not_keep_it_from_coming_back() {
    for signals in [[Signal::INT; 3], [Signal::TERM; 3]] {
        let lab = broken_in(2, 3);
        let before = lab.state();
        let script = "grep -q broken top && exit 1
            trap 'touch ../told' TERM; touch ../hanging; until test -e ../go; do sleep 0.05; done";
        let mut command = lab.command(binary());
        command.args(["bisect", "--", "sh", "-c", script]);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        for (sign, sent) in ["hanging", "told", "told"].into_iter().zip(signals) {
            wait_until(sign, || lab.top.join(sign).exists());
            signal(child.id().into(), sent);
        }
        lab.sh("touch ../go");
        assert_eq!(child.wait().unwrap().code(), Some(1));
        assert_eq!(lab.state(), before);
    }
}

#[test]
fn it_shows_a_line_for_each_run_and_the_end_of_the_earliest_failure() {
    let lab = broken_in(2, 4);
    let script = format!("seq 1000; printf '\\033[31m'; tail -1 src/main; {IS_WHOLE}");
    let said = lab.run(&["bisect", "--", "sh", "-c", &script]);
    assert_eq!(said.stderr.trim().lines().count(), 4, "{said:?}");
    assert!(
        said.stderr
            .starts_with("Run 1. As it is now: failed  turn 4\n")
    );
    assert!(said.stdout.contains("\n  1000\n  turn 2\n"), "{said:?}");
    assert!(said.stdout.lines().count() < 40, "{said:?}");
}

#[test]
fn a_prompt_stops_it_and_the_turn_gets_the_users_own_files() {
    let lab = started("");
    let base = lab.state();
    turn(&lab, "s", "Break it.", "echo broken >top");
    let before = lab.state();
    let child = hanging_bisect(&lab);
    mark(&lab, "s", "prompt", "Go on.");
    assert_eq!(lab.state(), before);
    let error = Ran::from(child.wait_with_output().unwrap()).json()["error"].take();
    assert!(
        error["message"].to_string().contains("a session needs"),
        "{error}"
    );
    mark(&lab, "s", "turn_end", "");
    restart(&lab);
    assert_eq!(lab.state(), base);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs fail points")]
fn after_a_daemon_is_killed_at_any_point_the_way_back_is_known() {
    let lab = broken_in(1, 3);
    lab.sh("echo mine >notes; git add notes; echo more >>notes");
    let before = lab.state();
    let run = |variable: &str, value: &str| {
        let mut command = lab.command(binary());
        command.args(["bisect", "--", "sh", "-c", "echo junk >junk; false"]);
        command.env(variable, value).output().unwrap();
    };
    run(
        "PI_REFACTOR_FAIL_LOG",
        lab.top.join("points").to_str().unwrap(),
    );
    let points = lab.sh("sort -u ../points");
    assert!(points.contains("commit"), "{points}");
    for point in points.lines() {
        run("PI_REFACTOR_FAIL", &format!("{point}:1:kill"));
        if lab.ask(&["status"])["warnings"]
            .to_string()
            .contains("undo` goes back")
        {
            lab.ask(&["undo", "--yes"]);
        }
        assert_eq!(lab.state(), before, "{point}");
    }
}

#[test]
fn after_a_kill_the_next_command_says_how_to_get_back() {
    let lab = started("");
    let base = lab.state();
    turn(
        &lab,
        "s",
        "Break it.",
        "echo broken >top; git commit -qam wip; echo new >new",
    );
    let before = lab.state();
    let mut child = hanging_bisect(&lab);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(
        lab.run(&["timeline"])
            .stderr
            .contains("`pi-refactor undo` goes back")
    );
    let pruned = lab.ask(&["recover", "prune", "--keep", "0", "--yes"]);
    assert!(
        pruned["warnings"]
            .to_string()
            .contains("stays, as it holds the work")
    );
    let purge = lab.ask_error(3, &["uninstall", "claude", "--purge", "--yes"]);
    assert_eq!(purge["code"], "store_busy");
    let warnings = lab.ask(&["undo", "--yes"])["warnings"].to_string();
    assert!(
        warnings.ends_with("has them: done.\"]") && !warnings.contains("bisect"),
        "{warnings}"
    );
    assert_eq!(lab.state(), before);
    assert_eq!(lab.ask(&["status"])["warnings"], json!([]));
    restart(&lab);
    assert_eq!(lab.state(), base);
}

/// Records the session `s`, which began in `folder`, and in which `command` failed.
fn start_with_failure(lab: &Lab, folder: &str, command: &str) {
    let row = |id: &str, parent: Option<&str>, role: &str, content: Value| {
        json!({
            "type": role, "uuid": id, "parentUuid": parent, "sessionId": "s", "cwd": lab.repo.join(folder).canonicalize().unwrap(),
            "timestamp": "2026-01-01T12:00:00Z", "message": { "role": role, "content": content },
        })
    };
    let call =
        json!([{ "type": "tool_use", "id": "c", "name": "Bash", "input": { "command": command } }]);
    let result = json!([{ "type": "tool_result", "tool_use_id": "c", "content": "Exit code 1\nFAILED (failures=1)", "is_error": true }]);
    let rows = [
        row("1", None, "user", json!("Go.")),
        row("2", Some("1"), "assistant", call),
        row("3", Some("2"), "user", result),
    ];
    let transcript = rows.map(|row| format!("{row}\n")).concat();
    std::fs::write(lab.top.join("s.jsonl"), transcript).unwrap();
    lab.ask(&["start", "--session", "s", "--transcript", "../s.jsonl"]);
}

#[test]
fn the_last_failed_check_is_offered_with_the_folder_that_it_ran_in() {
    for (session_folder, command, offered) in [
        ("", "cd src && pytest -q | tail", ": cd ./src && pytest -q"),
        ("", "cd 'my app'; pytest", ": cd './my app' && pytest"),
        ("", "cd ROOT/src && pytest", ": cd ./src && pytest"),
        ("src", "pytest", ": cd ./src && pytest"),
        ("src", "cd .. && pytest", ": pytest"),
        (
            "",
            "cd ../other && pytest",
            "no check failed in this session.",
        ),
    ] {
        let lab = started("");
        let command = command.replace("ROOT", lab.repo.to_str().unwrap());
        start_with_failure(&lab, session_folder, &command);
        turn(&lab, "s", "Go.", "echo broken >top");
        let message = |args: &[&str]| {
            let error = lab.run(&[&["--json"], args].concat()).json()["error"].take();
            error["message"].as_str().unwrap().to_owned()
        };
        let (bisect, race) = (message(&["bisect"]), message(&["race", "--run", "true"]));
        assert!(bisect.ends_with(offered), "{command}: {bisect}");
        assert_eq!(
            race.ends_with(offered),
            offered.starts_with(':'),
            "{command}: {race}"
        );
    }
}

#[test]
fn with_no_command_the_last_failed_check_runs_only_once_it_is_agreed_to() {
    let mut lab = started(
        r#"printf '%s\n' 'import unittest' 'class Top(unittest.TestCase):' ' def test_top(self):' \
            '  open("../ran", "w").close()' '  assert "broken" not in open("top").read()' >test_top.py"#,
    );
    lab.env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
    assert_eq!(lab.ask_error(2, &["bisect"])["code"], "usage");
    start_with_failure(&lab, "", "python3 -m unittest");
    turn(&lab, "s", "Go.", "echo broken >top");

    assert!(
        lab.ask_error(3, &["bisect"])["message"]
            .to_string()
            .contains("python3 -m unittest")
    );
    for (answer, status) in [("n", 3), ("y", 0)] {
        assert!(!lab.top.join("ran").exists());
        let mut terminal = Terminal::run(&lab, &["bisect"]);
        terminal.wait_for("python3 -m unittest");
        terminal.answer("[y/N]", answer);
        let (ended, screen) = terminal.finish();
        assert_eq!(
            (ended, screen.contains(" broke it.")),
            (Some(status), status == 0),
            "{screen}"
        );
    }
}
