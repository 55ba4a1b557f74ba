use pi_refactor_tests::Terminal;
use serde_json::json;

use super::*;

#[test]
fn each_racer_has_its_own_outcome_and_the_others_go_on() {
    let lab = drifted();
    let racers = [
        "echo worse > a",
        "true",
        "echo fixed > a; echo 'No key' >&2; exit 7",
        "echo fixed > a; touch .git-busy; sleep 1000",
        "grep -q 'say fixed' && grep -qx base a && grep -qx mine notes && test ! -e junk && echo fixed > a",
    ];
    let report = race_with(
        &lab,
        &["--timeout", "10s", "Make a say fixed."],
        CHECK,
        &racers,
    )
    .json();
    let outcomes = json!(["failed", "no_change", "error", "timed_out", "passed"]);
    assert_eq!(column(&report, "outcome"), outcomes);
    assert_eq!(column(&report, "name"), json!(racers));
    let backups = column(&report, "backup");
    assert_eq!(
        (&backups[1], &backups[4]),
        (&Value::Null, &report["winner"])
    );
    assert_eq!(report["racers"][2]["detail"], "It exited with 7: No key");
    assert!(patch_of(&lab, &backups[0]).contains("-base\n+worse"));
    assert!(patch_of(&lab, &backups[3]).contains(".git-busy"));
    assert_eq!(
        lab.ask(&["recover", "list", "--all"])["backups"]
            .as_array()
            .unwrap()
            .len(),
        5
    );
}

#[test]
fn the_winner_left_the_tests_alone_and_then_changed_the_least() {
    let lab = drifted();
    let racers = [
        "echo fixed > a; rm tests/t.py",
        "echo fixed > a; seq 50 > big",
        "echo fixed > a; seq 5 > tests/new.py",
    ];
    let report = won(&lab, &racers);
    assert_eq!(
        column(&report, "changed_tests"),
        json!([["tests/t.py"], [], []])
    );
    assert_eq!(column(&report, "lines"), json!([3, 52, 7]));
    assert_eq!(report["winner"], report["racers"][2]["backup"]);
}

#[test]
fn with_no_winner_nothing_changes_and_the_next_packet_has_the_failures() {
    let lab = drifted();
    let before = lab.state();
    let check = "echo \"error: a says $(cat a), token ghp_$(printf %036d 7)\"; grep -q fixed a";
    let racer = format!("TOKEN=ghp_{:036} echo worse > a", 7);
    let ran = race_with(&lab, &[], check, &[&racer]);
    assert_eq!((ran.status, &ran.json()["winner"]), (Some(1), &Value::Null));
    assert_eq!(lab.state(), before);
    assert_eq!(lab.sh("git stash list"), "");
    assert_eq!(lab.ask_error(3, &["undo", "--yes"])["code"], "no_backup");

    let packet = lab.run(&["refactor", "--yes"]).stdout;
    assert!(packet.contains("error: a says worse"), "{packet}");
    assert!(!packet.contains("ghp_000"), "{packet}");
}

#[test]
fn the_words_of_each_race_that_ran_are_in_the_next_packet_once() {
    let lab = drifted();
    for words in [
        "Spare the poem.",
        "Use tabs.",
        "Spare the poem.",
        "Be brief.",
    ] {
        let ran = race_with(&lab, &[words], CHECK, &["echo worse > a"]);
        assert_eq!(ran.status, Some(1));
    }
    let declined = lab.run(&["race", "--check", CHECK, "--run", "true", "Use spaces."]);
    assert_eq!(declined.status, Some(3));

    let moved = lab.ask(&["refactor", "--yes", "Be brief."]);
    let packet = moved["packet"].as_str().unwrap();
    let place = |words| match packet
        .match_indices(&format!("> {words}"))
        .collect::<Vec<_>>()[..]
    {
        [(place, _)] => place,
        _ => panic!("{words} is not there once: {packet}"),
    };
    assert!(
        ["Use tabs.", "Spare the poem.", "Be brief."]
            .map(place)
            .is_sorted()
    );
    assert!(!packet.contains("Use spaces."), "{packet}");
}

#[test]
fn a_check_that_passes_untouched_decides_nothing() {
    let lab = drifted();
    let before = lab.state();
    let racers = ["echo one > a", "echo two > a"];
    let report = race_with(&lab, &[], "true", &racers).json();
    assert_eq!(
        (&report["check_decides"], &report["winner"]),
        (&json!(false), &Value::Null)
    );
    assert_eq!(lab.state(), before);

    let mut terminal = Terminal::run(&lab, &arguments("true", &racers));
    terminal.answer("Start the race?", "y");
    terminal.answer("Which?", "2");
    let (status, screen) = terminal.finish();
    assert!(
        status == Some(0) && screen.contains("decides nothing"),
        "{screen}"
    );
    assert_eq!(lab.sh("cat a"), "two");
}

#[test]
fn nothing_runs_before_the_user_has_seen_the_terms_and_agreed() {
    let lab = drifted();
    let (check, racer) = ("touch ~/checked", "touch ~/raced");
    let ran = lab.run(&arguments(check, &[racer]));
    assert_eq!(ran.status, Some(3));
    for shown in [check, racer, "no sandbox", "30m"] {
        assert!(ran.stderr.contains(shown), "{}", ran.stderr);
    }
    let mut terminal = Terminal::run(&lab, &arguments(check, &[racer]));
    terminal.answer("Start the race?", "n");
    assert_eq!(terminal.finish().0, Some(3));
    assert_eq!(lab.sh("ls ~"), "");
    assert_cleared_away(&lab);
}

#[test]
fn a_race_that_makes_no_sense_is_refused() {
    let lab = drifted();
    for wrong in [
        &["--check", "true"][..],
        &["--run", "true"],
        &["--check", "true", "--with", "cursor"],
        &["--check", "true", "--with", "codex:"],
        &["--check", "true", "--run", "true", "--jobs", "0"],
        &["--check", "true", "--run", "true", "--timeout", "0s"],
    ] {
        assert_eq!(
            lab.ask_error(2, &[&["race", "--yes"], wrong].concat())["code"],
            "usage"
        );
    }
}

#[test]
fn jobs_limits_how_many_run_at_once() {
    let lab = drifted();
    let alone = "mkdir ~/busy && sleep 0.3 && rmdir ~/busy && echo fixed > a";
    let report = race_with(&lab, &["--jobs", "1"], CHECK, &[alone; 3]).json();
    assert_eq!(
        column(&report, "outcome"),
        json!(["passed", "passed", "passed"])
    );
    assert_eq!(report["racers"][2]["name"], format!("{alone} (3)"));
}

#[test]
fn with_no_check_the_one_that_failed_last_decides_once_it_has_been_seen() {
    let lab = drifted();
    lab.sh(
        r#"printf '%s\n' 'import unittest' 'class A(unittest.TestCase):' \
        ' def test_a(self): assert "fixed" in open("a").read()' >test_a.py"#,
    );
    let call = json!({ "type": "tool_use", "id": "c", "name": "Bash", "input": { "command": "python3 -B -m unittest" } });
    let result = json!({ "type": "tool_result", "tool_use_id": "c", "content": "Exit code 1\nFAILED (failures=1)", "is_error": true });
    let rows = [
        json!({ "type": "assistant", "uuid": "1", "sessionId": "s1", "message": { "content": [call] } }),
        json!({ "type": "user", "uuid": "2", "parentUuid": "1", "message": { "content": [result] } }),
    ];
    let transcript = rows.map(|row| format!("{row}\n")).concat();
    fs::write(lab.top.join("s1.jsonl"), transcript).unwrap();
    lab.ask(&["start", "--session", "s1", "--transcript", "../s1.jsonl"]);

    let race = ["race", "--run", "echo fixed > a"];
    let unseen = lab.ask_error(2, &[&race[..], &["--yes"]].concat());
    assert!(unseen["message"].to_string().contains("-m unittest"));
    let mut terminal = Terminal::run(&lab, &race);
    terminal.wait_for("-m unittest");
    terminal.answer("Start the race?", "y");
    let (status, screen) = terminal.finish();
    assert_eq!((status, &*lab.sh("cat a")), (Some(0), "fixed"), "{screen}");
}
