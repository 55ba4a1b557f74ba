use pi_refactor_tests::Terminal;

use super::*;

#[test]
fn the_winners_commits_go_on_the_users_branch_and_undo_is_exact() {
    let lab = drifted();
    lab.sh("echo 10 >> b; git add b");
    let before = lab.state();
    won(
        &lab,
        &["git switch -qc mine; echo fixed > a; git commit -qm right a; echo more > c"],
    );
    assert_eq!(
        lab.sh("git log --format=%s; git branch"),
        "right\nbase\n* main"
    );
    assert_eq!(
        lab.sh("git status --short; cat deps/lib"),
        "M  b\n?? c\n?? notes\nv1"
    );
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.state(), before);
}

#[test]
fn what_the_user_changes_during_the_race_stays() {
    let lab = drifted();
    let user = "(cd ~/../repo; sed -i s/9/nine/ b; echo later > later; rm notes)";
    let report = won(
        &lab,
        &[&format!("{user}; echo fixed > a; sed -i s/1/one/ b")],
    );
    assert_eq!(
        lab.sh("ls; sed -n '1p;$p' b"),
        "a\nb\ndeps\nlater\ntests\none\nnine"
    );
    assert_eq!(report["adoption"]["moved"]["warnings"], json!([]));
}

#[test]
fn a_file_that_the_winner_committed_has_its_lines_and_the_users() {
    let lab = drifted();
    let user = "(cd ~/../repo; sed -i s/9/nine/ b)";
    let work =
        "echo fixed > a; sed -i s/1/one/ b; echo more >> notes; git add .; git commit -qm right";
    won(&lab, &[&format!("{user}; {work}")]);
    assert_eq!(
        lab.sh("sed -n '1p;$p' b; cat notes"),
        "one\nnine\nmine\nmore"
    );
    assert_eq!(lab.sh("git status --short --branch"), "## main\n M b");
}

#[test]
fn the_folder_where_the_user_stands_outlasts_the_attempt_that_made_it() {
    let lab = drifted();
    turn(&lab, "More.", "mkdir new; touch new/junk");
    let racer = "mkdir new; echo fixed > a";
    let ran = race_with(&lab, &["-C", "new"], "grep -q fixed ../a", &[racer]);
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

#[test]
fn a_commit_made_during_the_race_stays_and_the_winners_work_goes_on_top() {
    let lab = drifted();
    let user = "(cd ~/../repo; git add notes; git commit -qm notes)";
    let racer = format!("{user}; echo fixed > c; git add c; git commit -qm right");
    let ran = race_with(&lab, &[], "grep -q fixed c", &[&racer]);
    assert!(
        ran.status == Some(0) && ran.stdout.contains("uncommitted"),
        "{ran:?}"
    );
    assert_eq!(
        lab.sh("git log -1 --format=%s; cat c notes"),
        "notes\nfixed\nmine"
    );
}

#[test]
fn in_a_conflict_the_users_lines_stay_and_the_failing_check_offers_the_undo() {
    let lab = drifted();
    let racer = "echo theirs > ~/../repo/a; echo fixed > a; echo more > c";
    let mut terminal = Terminal::run(
        &lab,
        &[&arguments(CHECK, &[racer])[..], &["--yes"]].concat(),
    );
    terminal.wait_for("Undo the adoption?");
    assert_eq!(lab.sh("cat a c"), "theirs\nmore");
    terminal.answer("Undo the adoption?", "y");
    let (status, screen) = terminal.finish();
    assert!(
        status == Some(1) && screen.contains("Those lines stay yours"),
        "{screen}"
    );
    assert_eq!(lab.sh("cat a junk; test ! -e c"), "theirs\njunk");
}

#[test]
fn a_loser_can_be_restored_onto_the_users_branch() {
    let lab = drifted();
    let report = race_with(
        &lab,
        &[],
        CHECK,
        &["echo worse > a; git commit -qm worse a"],
    )
    .json();
    lab.ask(&[
        "recover",
        "restore",
        report["racers"][0]["backup"].as_str().unwrap(),
        "--yes",
    ]);
    assert_eq!(
        lab.sh("git branch --show-current; git log --format=%s; cat notes deps/lib"),
        "main\nworse\nbase\nmine\nv1"
    );
}

#[test]
fn the_adopted_work_is_the_tasks_so_a_restart_takes_it_back() {
    let lab = drifted();
    won(&lab, &["echo fixed > a; echo more > c"]);
    lab.ask(&["refactor", "--yes"]);
    assert_eq!(lab.sh("cat a; git status --short"), "base\n?? notes");
}

#[test]
fn pushed_commits_stay_and_the_winner_gets_a_retry_branch() {
    let lab = drifted();
    lab.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main",
    );
    won(&lab, &["echo fixed > a"]);
    assert_eq!(
        lab.sh("git branch --show-current; git show main:a; cat a"),
        "main-retry-1\nwrong\nfixed"
    );
}

#[test]
fn the_check_runs_in_the_folder_where_the_user_stands() {
    let lab = drifted();
    let ran = race_with(
        &lab,
        &["-C", "tests"],
        "grep -q fixed ../a",
        &["echo fixed > a"],
    );
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

#[test]
fn undo_brings_back_an_ignored_file_that_the_winner_committed() {
    let lab = drifted();
    let before = lab.state();
    won(
        &lab,
        &["echo fixed > a; echo v2 > deps/lib; git add -f a deps/lib; git commit -qm right"],
    );
    assert_eq!(lab.sh("cat deps/lib"), "v2");
    lab.ask(&["undo", "--yes"]);
    assert_eq!((lab.state(), &*lab.sh("cat deps/lib")), (before, "v1"));
}
