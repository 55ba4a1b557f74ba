//! An amend, a rebase or a squash changes nothing about whose a line is.

use serde_json::json;

use super::{PULL, Session, UPSTREAM, project};

const MINE: &str =
    "sed -i '3a mine' poem; sed -i '25a debug' poem; seq 30 >new; git add -A; git commit -qm mine";
const DIFF: &str = "git diff --cached --name-only; git diff | grep '^[-+][a-z]' || :";

#[test]
fn a_step_at_a_line_of_a_commit_that_was_rewritten_goes() {
    let amend = "echo y >y; git add y; git commit -q --amend --no-edit";
    let earlier = "echo z >z; git add z; git commit -qm z";
    let landed = "(cd ../teammate; echo z >z; git add z; git commit -qm squashed)";
    for (before, after) in [
        ("", amend.to_owned()),
        ("", format!("{PULL}; {amend}")),
        (earlier, format!("{landed}; {PULL}")),
    ] {
        for step in ["sed -i /mine/d poem", "sed -i '4a agent' poem"] {
            let lab = project(&format!("{UPSTREAM}\n{before}"));
            lab.sh("sed -i '3a mine' poem; git commit -qam mine");
            let mut session = Session::start(&lab, "s");
            session.turn("Fix the poem.", step);
            lab.sh(&after);
            session.restarts_to("git status --short; grep mine poem", "mine");
        }
    }
}

#[test]
fn a_step_beside_a_line_of_a_commit_that_was_rebased_goes() {
    let lab = project(UPSTREAM);
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix the poem.");
    lab.sh("sed -i '3a mine' poem; git commit -qam mine");
    session.shell("sed -i '4a agent' poem");
    session.stop();
    lab.sh(PULL);
    session.restarts_to("grep '[a-z]' poem", "mine\ntheirs");
}

#[test]
fn whatever_the_user_rewrites_beneath_it_the_agents_work_goes_and_theirs_comes_back() {
    let rebase = |todo: &str, editor: &str| {
        format!(
            "GIT_SEQUENCE_EDITOR='sed -i {todo}' GIT_EDITOR='sed -i {editor}' git rebase -qi --autostash origin/main"
        )
    };
    let rewrites = [
        PULL.to_owned(),
        rebase("1s/pick/reword/", "1s/^/re/"),
        rebase("1d", "1d"),
    ];
    let steps = [
        "sed -i '4a agent' poem; sed -i s/^20$/agent/ new",
        "sed -i s/edit/agent/ poem; git rm -q new",
        "git checkout -q poem; echo agent >>new",
    ];
    for rewrite in &rewrites {
        for step in steps {
            for commit in ["true", "git commit -qam wip"] {
                let earlier = "sed -i '12a earlier' poem; git commit -qam earlier";
                let lab = project(&format!("{UPSTREAM}; {earlier}; {MINE}"));
                lab.sh("sed -i s/mine/edit/ poem");
                let mut session = Session::start(&lab, "s");
                session.turn("Fix the poem.", &format!("{step}; {commit}"));
                lab.sh(rewrite);
                println!("{step}; {commit}; {rewrite}");
                session.restarts_to(&format!("{DIFF}; wc -l <new"), "-mine\n+edit\n30");
            }
        }
    }
}

#[test]
fn the_users_edit_of_their_own_commit_stays_after_a_step_rewrote_that() {
    for rewrite in [
        "git commit -qa --amend --no-edit",
        "git reset -q --soft HEAD~",
        "git reset -q HEAD~",
    ] {
        for later in ["echo x >>a", "git show @{1}:poem >poem"] {
            let lab = project(MINE);
            let mut session = Session::start(&lab, "s");
            session.turn("Fix it.", &format!("sed -i s/^15$/agent/ poem; {rewrite}"));
            lab.sh("sed -i s/debug/edit/ poem");
            session.turn("Again.", &format!("{later}; sed -i s/^9$/agent/ poem"));
            println!("{rewrite}; {later}");
            session.restarts_to(
                &format!("git log -1 --format=%s; {DIFF}"),
                "mine\n-debug\n+edit",
            );
        }
    }
}

#[test]
fn what_the_user_does_about_a_steps_reset_stays_and_their_commit_is_whole() {
    let edit = "sed -i s/debug/edit/ poem; echo more >>new";
    for (reset, repair, later, seen) in [
        (
            "--hard",
            "git reset -q --hard @{1}",
            edit,
            "+more\n-debug\n+edit",
        ),
        (
            "--hard",
            "git cherry-pick @{1}",
            edit,
            "+more\n-debug\n+edit",
        ),
        (
            "--hard",
            "git reset -q --hard @{1}",
            "sed -i /debug/d poem",
            "-debug",
        ),
        ("--hard", "true", "sed -i s/^15$/edit/ poem", "+edit"),
        (
            "--soft",
            "git switch -qc rescue",
            edit,
            "+more\n-debug\n+edit",
        ),
        ("--soft", "git stash -q", "true", ""),
        ("--soft", "true", edit, "+more\n-debug\n+edit"),
        ("--mixed", "git checkout -q .; git clean -qf", "true", ""),
    ] {
        let lab = project(MINE);
        let mut session = Session::start(&lab, "s");
        session.turn("Fix it.", &format!("git reset -q {reset} HEAD~"));
        lab.sh(repair);
        session.turn("What have you done?", "true");
        lab.sh(later);
        println!("{reset}; {repair}; {later}");
        let look = format!("git log -1 --format=%s; {DIFF}");
        session.restarts_to(&look, format!("mine\n{seen}").trim());
    }
}

#[test]
fn what_a_step_swept_into_a_commit_stays_gone_once_the_user_commits_its_removal() {
    let lab = project("sed -i '3a debug' poem; echo notes >notes");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix it.", "echo x >>a; git add -A; git commit -qm wip");
    lab.sh("sed -i /debug/d poem; rm notes; git commit -qam tidy");
    session.turn("Now b.", "echo y >>b");
    session.restarts_to("git status --short", "");
}

#[test]
fn a_steps_line_goes_after_the_user_has_reset_its_amend_away() {
    let lab = project(MINE);
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Fix it.",
        "sed -i '4a agent' poem; git commit -qa --amend --no-edit",
    );
    lab.sh("git reset -q @{1}");
    session.restarts_to("git status --short", "");
}

#[test]
fn commits_that_an_interrupted_command_may_have_dropped_are_named() {
    let reset = "git reset -q --hard HEAD~";
    for (command, effect, is_named) in [
        ("git reset --hard HEAD~ && make", reset, true),
        ("git pull --rebase && make", PULL, false),
        ("make", reset, false),
    ] {
        let lab = project(&format!("{UPSTREAM}; {MINE}"));
        let mine = lab.sh("git rev-parse --short=12 HEAD");
        let mut session = Session::start(&lab, "s");
        session.prompt("Fix it.");
        session.begin("Bash", json!({ "command": command }));
        lab.sh(effect);
        session.turn("Stop!", "echo x >>a");
        let warnings = session.restart(&[])["warnings"].to_string();
        assert_eq!(warnings.contains(&mine), is_named, "{command}: {warnings}");
    }
}
