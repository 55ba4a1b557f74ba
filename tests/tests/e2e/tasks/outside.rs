//! What the user does between turns stays.

use serde_json::json;

use super::{PULL, Session, UPSTREAM, choices, kinds, project};

const STATUS: &str = "git status --short --branch | cut -d. -f1";

/// The agent edits line 3 of the poem and makes a file, the user does `between`, and the agent edits line 28.
fn around(before: &str, between: &str, look: &str, seen: &str) -> serde_json::Value {
    let lab = project(before);
    let mut session = Session::start(&lab, "s");
    session.turn("Fix the poem.", "sed -i s/^3/agent/ poem; echo junk >junk");
    lab.sh(between);
    session.turn("Again.", "sed -i s/^28/agent/ poem");
    session.restarts_to(look, seen)
}

#[test]
fn what_is_there_at_the_first_prompt_is_the_base() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    lab.sh("git switch -qc feature; echo spec >SPEC.md; echo mine >>a; git add a");
    let began = lab.state();
    session.turn("Implement SPEC.md.", "echo x >>a; echo y >new");
    session.restart(&[]);
    assert_eq!(lab.state(), began);
}

#[test]
fn edits_stay_line_by_line() {
    let edits = "sed -i s/^15$/mine/ poem; echo notes >notes; rm b; chmod +x c; ln -s a link";
    let moved = around(
        "",
        edits,
        &format!("{STATUS}; grep -n '[a-z]' poem"),
        "## main\n D b\n M c\n M poem\n?? link\n?? notes\n15:mine",
    );
    assert_eq!(
        moved["spared"]["files"],
        json!(["b", "c", "link", "notes", "poem"])
    );
}

#[test]
fn lines_are_merged_as_they_are_on_disk_whatever_git_converts() {
    let crlf = "echo '* text eol=crlf' >.gitattributes; git add -A; git commit -qm crlf; rm poem; git checkout -q poem";
    let look = "grep -c $'\\r' poem; git diff | grep '^[-+][0-9a-z]'";
    around(crlf, "sed -i s/^15/mine/ poem", look, "30\n-15\n+mine");
}

#[test]
fn the_users_staging_stays_and_does_not_make_the_agents_work_theirs() {
    let look = "git status --short; git diff --cached | grep '^+[a-z]'";
    around(
        "",
        "sed -i s/^15$/mine/ poem; echo mine >b; git add -A",
        look,
        "M  b\nM  poem\n+mine\n+mine",
    );
}

#[test]
fn a_commit_of_the_users_own_stays_on_its_branch() {
    let moved = around(
        "",
        "echo mine >>b; git commit -qm mine b",
        &format!("{STATUS}; git log -1 --format=%s"),
        "## main\nmine",
    );
    assert_eq!(moved["spared"]["commits"][0]["subject"], "mine");
}

#[test]
fn a_pull_stays_with_the_work_that_was_not_committed() {
    let before = format!("{UPSTREAM}; sed -i s/^10$/earlier/ poem");
    let look = format!("{STATUS}; grep '[a-z]' poem; git log -1 --format=%s");
    around(
        &before,
        PULL,
        &look,
        "## main\n M poem\nearlier\ntheirs\ntheirs",
    );
}

#[test]
fn the_branch_follows_a_switch() {
    around("", "git switch -qc feature", STATUS, "## feature");
}

#[test]
fn a_commit_that_the_user_takes_apart_stays_on_disk() {
    let before = "sed -i s/^15$/mine/ poem; echo mine >b; git commit -qam mine";
    let look = format!("{STATUS}; grep '[a-z]' poem b");
    around(
        before,
        "git reset -q HEAD~",
        &look,
        "## main\n M b\n M poem\npoem:mine\nb:mine",
    );
}

#[test]
fn a_stash_and_its_pop_do_not_make_the_agents_work_the_users() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "echo x >>a; echo junk >junk");
    lab.sh("git stash -qu");
    session.turn("Does it fail without?", "cat a");
    lab.sh("git stash pop -q");
    session.restarts_to(STATUS, "## main");
}

#[test]
fn nor_does_a_switch_away_and_back() {
    let lab =
        project("git switch -qc other; echo other >b; git commit -qam other; git switch -q main");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "echo x >>a; git commit -qam wip");
    lab.sh("git switch -q other");
    session.turn("What is in b?", "cat b");
    let away = session.plan(&[]);
    assert_eq!(kinds(&away), ["first_turn"]);
    assert!(
        away["warnings"]
            .to_string()
            .contains("commits on main stay there")
    );
    lab.sh("git switch -q main");
    session.restart(&[]);
    assert_eq!(
        lab.sh(&format!("{STATUS}; git log --format=%s")),
        "## main\nbase"
    );
}

#[test]
fn a_conflict_is_asked_about_and_either_side_can_win() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix the poem.", "sed -i 's/^3$/agent/; s/^28$/agent/' poem");
    lab.sh("sed -i '3s/$/ and mine/; s/^15$/mine/' poem");
    let plan = session.plan(&[]);
    assert_eq!(
        (kinds(&plan), choices(&plan)),
        (
            vec!["conflict"],
            vec![String::new(), "--keep-between-turns".into()]
        )
    );
    assert!(
        plan["warnings"]
            .as_array()
            .unwrap()
            .contains(&plan["questions"][0]["warning"])
    );

    session.restart(&[]);
    assert_eq!(lab.sh("grep '[a-z]' poem"), "mine");
    lab.ask(&["undo", "--yes"]);
    assert_eq!(kinds(&session.restart(&["--keep-between-turns"])), [""; 0]);
    assert_eq!(lab.sh("grep '[a-z]' poem"), "agent and mine\nmine");
}

#[test]
fn a_file_in_a_folder_that_was_a_file_is_a_conflict() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Split a.", "rm a; mkdir a; echo x >a/x; rm -r d");
    lab.sh("echo mine >a/mine; echo mine >d");
    let moved = session.restart(&[]);
    assert_eq!(moved["questions"][0]["paths"], json!(["a/mine", "d"]));
    assert_eq!(lab.sh(STATUS), "## main");
}

#[test]
fn all_takes_everything_back_even_in_a_later_attempt() {
    let lab = project("");
    let mut first = Session::start(&lab, "first");
    let began = lab.state();
    first.turn("Fix a.", "echo x >>a");
    lab.sh("echo mine >>b; git commit -qm mine b; echo notes >notes");
    let mut second = Session::after(&lab, "second", &first.restart(&[]));
    lab.sh("echo more >>notes");
    second.turn("Go.", "echo y >>a");
    second.restarts_to(
        &format!("{STATUS}; cat notes"),
        "## main\n?? notes\nnotes\nmore",
    );
    second.restart(&["--all"]);
    assert_eq!(lab.state(), began);
}

#[test]
fn the_tasks_own_moves_are_not_outside_changes_and_edits_around_them_are() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("One.", "sed -i s/^3$/agent/ poem");
    session.turn("Two.", "echo y >>a; sed -i s/^28$/agent/ poem");
    lab.sh("echo before >before");
    session.restart(&[]);
    lab.ask(&["undo", "--yes"]);
    lab.sh("sed -i s/^15$/mine/ poem");
    session.restarts_to(
        "git status --short; grep '[a-z]' poem",
        "M poem\n?? before\nmine",
    );
}

#[test]
fn a_rewind_asks_before_it_takes_back_outside_changes() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("One.", "echo x >>a");
    lab.sh("echo mine >>b; git commit -qm mine b; echo notes >notes");
    session.turn("Two.", "echo y >>a");
    assert_eq!(
        kinds(&session.ask(&["rewind", "2", "--dry-run"], &[])),
        [""; 0]
    );
    let plan = session.ask(&["rewind", "1", "--dry-run"], &[]);
    assert!(
        plan["questions"][0]["text"]
            .as_str()
            .unwrap()
            .ends_with("the commit \"mine\", notes."),
        "{plan}"
    );
    session.ask(&["rewind", "1", "--yes"], &["--keep-between-turns"]);
    assert_eq!(
        lab.sh("git status --short; git log -1 --format=%s"),
        "?? notes\nmine"
    );
}

#[test]
fn an_undo_asks_only_about_commits_made_since() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "echo x >>a; git commit -qam wip");
    session.restart(&[]);
    for _ in ["undo", "redo"] {
        assert_eq!(kinds(&lab.ask(&["undo", "--yes"])), [""; 0]);
    }
    lab.sh("echo good >>a; git commit -qam 'the good fix'");
    let plan = lab.ask(&["undo", "--dry-run"]);
    assert_eq!(kinds(&plan), ["later_commits"]);
    assert!(plan["warnings"].to_string().contains("the good fix"));
}

#[test]
fn an_undo_asks_before_it_takes_outside_changes_and_not_about_the_retrys() {
    let lab = project(
        "echo '* text eol=crlf' >.gitattributes; git add -A; git commit -qm crlf; rm a b; git checkout -q .",
    );
    let mut first = Session::start(&lab, "first");
    first.turn("Fix a.", "echo x >>a");
    let moved = first.restart(&[]);
    let mut second = Session::after(&lab, "second", &moved);
    second.turn("Go.", "echo y >>b");
    assert_eq!(kinds(&lab.ask(&["undo", "--dry-run"])), [""; 0]);

    lab.sh("echo mine >afternoon.md; echo mine >>c; cp d/e ../e; echo staged >>d/e; git add d/e; cp ../e d/e");
    let id = moved["backup"]["id"].as_str().unwrap();
    for (command, paths) in [
        (&["undo", "-n"][..], json!(["afternoon.md", "c", "d/e"])),
        (&["recover", "restore", id, "-n", "--", "c"], json!(["c"])),
    ] {
        let plan = lab.ask(command);
        assert_eq!(
            (kinds(&plan), &plan["questions"][0]["paths"]),
            (vec!["outside_changes"], &paths)
        );
    }
}

#[test]
fn edits_that_no_move_takes_back_are_named() {
    let lab = project("git init -q web; echo web/ >>.git/info/exclude; echo one >web/app");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix it.");
    for path in ["a", "debug.log", "web/app", "../home/.profile"] {
        session.edit(path, "agent");
    }
    session.stop();
    let moved = session.restart(&[]);
    let remaining = json!([
        { "path": lab.home.join(".profile"), "reason": "outside the worktree" },
        { "path": "debug.log", "reason": "ignored" },
    ]);
    assert_eq!(moved["remaining_edits"], remaining);
    assert_eq!(lab.sh("cat web/app"), "one");
}

#[test]
fn what_the_agent_edits_in_the_background_between_turns_is_the_tasks() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "echo x >>a");
    session.edit("b", "background");
    lab.sh("echo mine >c");
    session.restarts_to(STATUS, "## main\n M c");
}

#[test]
fn a_turn_that_reports_only_one_of_its_ends_is_still_the_tasks() {
    let lab = project("");
    let mut session = Session::by_turns(&lab, "s");
    session.shell("echo goal >a");
    session.stop();
    lab.sh("echo mine >b");
    session.prompt("Interrupted.");
    session.shell("echo agent >>c; echo more >>a");
    session.turn("Again.", "true");
    session.restarts_to(STATUS, "## main\n M b");
}

#[test]
fn the_abandoned_patch_is_a_file_that_the_packet_names() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "echo agent >>a");
    lab.sh("echo mine >>b");
    let moved = session.restart(&[]);
    let file = moved["packet_file"]
        .as_str()
        .unwrap()
        .replace(".md", ".patch");
    assert!(
        super::section(&moved, "Recovery").contains(file.rsplit('/').next().unwrap()),
        "{moved}"
    );
    assert_eq!(
        lab.sh(&format!("grep '^[-+]' {file}")),
        "--- a/a\n+++ b/a\n+agent"
    );
}

#[test]
fn a_commit_on_the_agents_branch_stays_on_that_branch() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a on a branch.", "git switch -qc feature; echo x >>a");
    lab.sh("echo mine >>b; git commit -qm mine b");
    session.restarts_to(
        &format!("{STATUS}; git log --format=%s main"),
        "## feature\nbase",
    );
}

#[test]
fn a_stash_that_comes_back_with_an_edit_or_on_a_pull_is_still_the_agents() {
    for between in [
        "git stash pop -q; sed -i s/^20$/theirs/ poem".into(),
        format!("{PULL}; git stash pop -q"),
    ] {
        let lab = project(UPSTREAM);
        let mut session = Session::start(&lab, "s");
        session.turn("Fix it.", "sed -i s/^3$/agent/ poem; echo junk >junk");
        lab.sh("git stash -qu");
        session.turn("Does it fail without?", "cat a");
        lab.sh(&between);
        session.restarts_to("test ! -e junk; grep '[a-z]' poem", "theirs");
    }
}

#[test]
fn earlier_work_that_the_user_stashed_and_the_agent_popped_is_stashed_again() {
    let lab = project("echo mine >>c");
    let mut session = Session::start(&lab, "s");
    session.turn("Look.", "cat a");
    lab.sh("git stash -q");
    session.turn("Pop it and go on.", "git stash pop -q; echo x >>a");
    session.restarts_to(&format!("{STATUS}; git show stash:c"), "## main\nc\nmine");
}

#[test]
fn a_file_that_the_user_renames_loses_the_agents_changes_unless_the_agent_made_it() {
    let look = format!("{STATUS}; grep -c agent verse || true");
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix it.", "sed -i s/^3$/agent/ poem; echo junk >junk");
    lab.sh("git mv poem verse; mv junk helper");
    session.restarts_to(&look, "## main\nR  poem -> verse\n?? helper\n0");
}

#[test]
fn a_retry_that_was_undone_does_not_come_back() {
    let lab = project("");
    let mut first = Session::start(&lab, "first");
    let began = lab.state();
    first.turn("Fix a.", "echo x >>a");
    let mut second = Session::after(&lab, "second", &first.restart(&[]));
    second.turn("Go.", "echo y >>b; git commit -qam retry");
    second.prompt("Interrupted.");
    second.shell("echo y >retry");
    lab.ask(&["undo", "--yes"]);
    first.restart(&[]);
    assert_eq!(lab.state(), began);
}
