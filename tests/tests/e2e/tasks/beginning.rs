//! Where a task begins.

use serde_json::json;

use super::{Session, UPSTREAM, choices, kinds, project, section};

#[test]
fn work_that_the_user_committed_is_a_finished_task() {
    let lab = project("echo notes >notes");
    let mut session = Session::start(&lab, "s");
    session.turn("Bump the version.", "echo 2 >version");
    lab.sh("git add version; git commit -qm bump");
    session.turn("Fix the parser.", "echo x >>a");
    let moved = session.restarts_to(
        "git status --short; git log -1 --format=%s",
        "?? notes\nbump",
    );
    assert_eq!(
        moved["first_turn"],
        json!({ "number": 2, "words": "Fix the parser." })
    );
    assert_eq!(moved["remaining_edits"], json!([]));
    assert!(!section(&moved, "Objective").contains("Bump"), "{moved}");
}

#[test]
fn status_names_the_base_that_a_restart_goes_to() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    let base = |session: &Session| session.ask(&["status"], &[])["base"].take();
    let head = || {
        let branch = lab.sh("git branch --show-current");
        json!({ "commit": lab.sh("git rev-parse HEAD"), "branch": branch })
    };
    let first = head();
    assert_eq!(base(&session), first);
    session.turn("Bump it.", "echo x >>a; git commit -qam wip; echo y >>b");
    assert_eq!(base(&session), first);

    lab.sh("git switch -qc release; git commit -qam bump");
    let bumped = head();
    session.turn("Fix the parser.", "echo z >>a; git commit -qam fix");
    let before = lab.state();
    let status = session.ask(&["status"], &[]);
    assert_eq!(status["base"], bumped);
    assert_eq!(status["session"]["base"], first);
    assert_eq!(lab.state(), before);

    lab.sh("git switch -qc side HEAD~; echo w >>a; git commit -qam side; git merge release || :");
    assert_eq!(base(&session)["branch"], "side");
    lab.sh("git merge --abort; git switch -q release");
    session.restart(&[]);
    assert_eq!(head(), bumped);
}

#[test]
fn turns_that_changed_nothing_or_were_thrown_away_are_no_finished_task() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Why is it slow?", "cat a");
    lab.sh("echo mine >b; git commit -qam mine");
    session.turn("Fix it.", "echo x >>a");
    lab.sh("git checkout -q a");
    session.turn("Not like that.", "echo y >>a");
    assert!(session.restarts_to("git status --short", "")["first_turn"].is_null());
}

#[test]
fn work_that_the_agent_committed_is_asked_about_and_the_answer_holds() {
    let lab = project("");
    let mut first = Session::start(&lab, "first");
    first.turn(
        "Bump the version and commit.",
        "echo 2 >version; git add -A; git commit -qm bump",
    );
    let bumped = lab.state();
    first.turn("Fix the parser.", "echo x >>a");
    let plan = first.plan(&[]);
    assert_eq!(choices(&plan), ["--from 1", "--from 2"]);
    assert_eq!(plan["commit_count"], 1);
    assert_eq!(kinds(&first.plan(&["--from", "1"])), [""; 0]);

    let mut second = Session::after(&lab, "second", &first.restart(&["--from", "2"]));
    assert_eq!(first.plan(&[])["commit_count"], 0);
    second.turn("Go.", "echo y >>a");
    let moved = second.restart(&[]);
    assert_eq!(lab.state(), bumped);
    assert!(!section(&moved, "Objective").contains("Bump"), "{moved}");
}

#[test]
fn a_commit_with_work_left_over_opens_no_task() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("One.", "echo x >>a; git commit -qam wip; echo y >>b");
    session.turn("Two.", "echo z >>b; echo z >>c");
    assert_eq!(kinds(&session.plan(&[])), [""; 0]);

    lab.sh("git commit -qm mine b");
    session.turn("Three.", "echo z >>c");
    let plan = session.restarts_to("git status --short; cat c", "c");
    let remaining = plan["remaining_edits"].as_array().unwrap();
    assert_eq!(plan["first_turn"]["number"], 2);
    assert_eq!(
        remaining.iter().map(|it| &it["path"]).collect::<Vec<_>>(),
        ["b"]
    );
}

#[test]
fn finished_work_that_is_not_committed_is_asked_about_with_at_most_five_choices() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Write the guide.", "echo guide >guide");
    session.turn("How does it parse?", "cat a");
    session.turn("Fix the parser.", "echo x >>a");
    session.turn("Still wrong.", "echo y >>a; echo y >>b");
    assert_eq!(choices(&session.plan(&[])), ["--from 1", "--from 3"]);
    session.restart(&["--from", "3"]);
    assert_eq!(lab.sh("git status --short"), "?? guide");

    lab.ask(&["undo", "--yes"]);
    for number in 5..=9 {
        session.turn("Another.", &format!("echo x >file{number}"));
    }
    let offered = ["--from 1", "--from 6", "--from 7", "--from 8", "--from 9"];
    assert_eq!(choices(&session.restart(&[])), offered);
    assert_eq!(lab.sh("git status --short"), "");
}

#[test]
fn a_task_that_is_marked_as_done_stays() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Write it.",
        "echo good >>a; git commit -qam good; echo good >>b",
    );
    session.call("checkpoint", json!({ "moment": "done" }));
    let (finished, plan) = (lab.state(), session.plan(&[]));
    assert_eq!(
        (kinds(&plan), &plan["files"]),
        (vec!["nothing_to_do"], &json!([]))
    );
    assert_eq!(session.plan(&["--from", "0"])["commit_count"], 1);

    session.turn("Make it rhyme.", "echo bad >>b; git commit -qam bad");
    let moved = session.restart(&[]);
    assert_eq!(
        (kinds(&moved), &moved["first_turn"]["number"]),
        (vec![], &json!(2))
    );
    assert_eq!(lab.state(), finished);
}

#[test]
fn a_base_that_was_recorded_late_is_asked_about() {
    let lab = project("");
    let mut session = Session::unrecorded(&lab, "s");
    session.reports = [false; 2];
    session.write("user", json!("Fix a."));
    session.edit("a", "agent");
    session.call("start", json!({}));
    let plan = session.plan(&[]);
    assert_eq!(kinds(&plan), ["late_base"]);
    session.restart(&[&choices(&plan)[1]]);
    assert_eq!(lab.sh("git status --short"), "");
}

#[test]
fn a_session_in_which_nothing_has_happened_is_asked_about() {
    let lab = project("");
    let session = Session::start(&lab, "s");
    assert_eq!(kinds(&session.plan(&[])), ["nothing_to_do"]);
    assert_eq!(kinds(&session.plan(&["use", "tabs"])), [""; 0]);
    lab.sh("echo spec >SPEC.md");
    assert_eq!(kinds(&session.plan(&["use", "tabs"])), ["owner_in_doubt"]);
}

#[test]
fn so_is_one_whose_work_the_user_has_just_committed() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "echo x >>a");
    lab.sh("git commit -qam mine");
    let plan = session.plan(&[]);
    assert_eq!(
        (kinds(&plan), &choices(&plan)[1]),
        (vec!["nothing_to_do"], &"--all".to_owned())
    );
}

#[test]
fn changes_from_before_the_oldest_checkpoint_are_asked_about() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("One.", "echo x >>a");
    session.turn("Two.", "echo y >>b");
    lab.ask(&["recover", "prune", "--checkpoints", "--yes"]);
    lab.sh("echo mine >notes");
    assert_eq!(kinds(&session.restart(&[])), ["owner_in_doubt"]);
    assert_eq!(lab.sh("git status --short"), "?? notes");
}

#[test]
fn a_session_is_named_by_a_unique_prefix_and_an_unknown_one_is_an_error() {
    let lab = project("");
    for id in ["abc-1", "abd-2"] {
        lab.ask(&["start", "--session", id]);
    }
    for command in [
        &["status"][..],
        &["timeline"],
        &["refactor", "-n"],
        &["rewind", "0", "-n"],
    ] {
        let with = |session| [command, &["--session", session]].concat();
        assert_eq!(lab.ask(&with("abc"))["session"]["id"], "abc-1");
        assert_eq!(lab.ask_error(3, &with("ab"))["code"], "ambiguous_session");
        lab.ask_error(3, &with("x"));
    }
    lab.sh("echo x >>a");
    assert_eq!(lab.ask(&["checkpoint", "--session", "abc"])["number"], 1);
    assert_eq!(
        lab.ask_error(3, &["refactor", "-y", "--session", "x", "BASE=HEAD"])["code"],
        "no_session"
    );
}

#[test]
fn a_commit_of_the_agents_is_the_users_once_they_amend_it_but_not_after_a_rebase() {
    let upstream = format!(
        "{UPSTREAM}; cd ../teammate; echo t >t; git add t; git commit -qm theirs; git push -q"
    );
    for (between, log) in [
        ("git commit -q --amend -m reworded", "reworded\nbase"),
        ("git pull -q --rebase", "theirs\nbase"),
    ] {
        let lab = project(&upstream);
        let mut session = Session::start(&lab, "s");
        session.turn("Fix a.", "echo x >>a; git commit -qam wip");
        lab.sh(between);
        session.turn("Still wrong.", "echo y >>a");
        session.restart(&[]);
        assert_eq!(lab.sh("git status --short; git log --format=%s"), log);
    }
}
