//! People go on working while an agent runs.

use serde_json::json;

use super::{Session, UPSTREAM, choices, kinds, project};

const AGENT: &str = "sed -i s/^3$/agent/ poem";
const THEIRS: &str =
    "(cd ../teammate; sed -i s/^20$/theirs/ poem; git commit -qam theirs; git push -q)";
const LOOK: &str = "git status -sb | cut -d. -f1; git log --format=%s; grep '[a-z]' poem || :";

#[test]
fn what_the_user_does_while_the_agent_thinks_reads_or_edits_elsewhere_stays() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix the poem.");
    session.shell(AGENT);
    lab.sh("sed -i s/^15$/mine/ poem; echo mine >>b; git commit -qm mine b");
    session.tool(
        "Bash",
        json!({ "command": "cat poem | grep 3" }),
        "echo mine >>c",
    );
    session.tool(
        "Edit",
        json!({ "file_path": "a" }),
        "echo agent >>a; echo mine >notes",
    );
    session.stop();
    let moved = session.restarts_to(LOOK, "## main\n M c\n M poem\n?? notes\nmine\nbase\nmine");
    assert_eq!(
        moved["turns"],
        json!([{ "number": 1, "words": "Fix the poem." }])
    );
    assert_eq!(
        session.ask(&["timeline"], &[])["turns"][0]["files"],
        json!(["a", "poem"])
    );
}

#[test]
fn beside_many_untracked_files_a_step_stores_little_and_is_told_from_the_users_edits() {
    let lab = project("mkdir notes; for n in $(seq 1000); do echo $n >notes/$n; done");
    let mut session = Session::start(&lab, "s");
    let records = || {
        let sizes = "git -C .git/pi-refactor/store cat-file --batch-all-objects --batch-check='%(objectsize)'";
        lab.sh(sizes)
            .lines()
            .map(|size| size.parse::<usize>().unwrap())
            .sum::<usize>()
    };
    session.turn("Look.", "cat a");
    let before = records();
    session.turn("Tidy.", "echo agent >>notes/500");
    assert!(
        records() - before < 60_000,
        "a whole list of the files takes 170,000 bytes"
    );
    lab.sh("echo mine >>notes/501; rm notes/7");
    session.turn(
        "Again.",
        "echo agent >>notes/500; rm notes/900; git add notes/1; git commit -qm wip",
    );
    session.restarts_to(
        "cat notes/{1,500,501,900} | xargs; ls notes | wc -l",
        "1 500 501 mine 900\n999",
    );
}

#[test]
fn an_edit_through_a_link_is_the_steps() {
    let lab = project("ln -s a AGENTS.md");
    let mut session = Session::start(&lab, "s");
    session.prompt("Note it.");
    session.edit("AGENTS.md", "agent");
    session.stop();
    session.restarts_to("cat a", "a");
}

#[test]
fn what_changes_during_a_check_is_in_doubt_unless_the_task_changed_that_file() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix the poem.");
    session.shell(AGENT);
    session.tool(
        "Bash",
        json!({ "command": "cargo test" }),
        "echo either >>b; echo snapshot >>poem",
    );
    session.stop();
    lab.sh("echo mine >>c");
    session.cwd = lab.repo.join("d");
    let plan = session.plan(&[]);
    assert_eq!(
        (kinds(&plan), &choices(&plan)[1]),
        (vec!["owner_in_doubt"], &"--take ../b".into())
    );
    for (options, left) in [
        (&[][..], "M b\n M c"),
        (&["--take", ".."], "M c"),
        (&["--take", "../c"], "M b"),
    ] {
        session.restart(options);
        assert_eq!(lab.sh("git status --short"), left);
        lab.ask(&["undo", "--yes"]);
    }
}

#[test]
fn after_a_call_that_never_ended_only_what_it_names_goes_and_after_a_denial_nothing() {
    let denial = "The user doesn't want to proceed with this tool use. The tool use was rejected.";
    for (result, left, asked) in [
        (None, "M b", vec!["owner_in_doubt"]),
        (Some(denial), "M a\n M b", vec![]),
    ] {
        let lab = project("");
        let mut session = Session::start(&lab, "s");
        session.prompt("Migrate.");
        let call = session.begin("Bash", json!({ "command": "./migrate; echo x >>a" }));
        lab.sh("echo x >>a; echo x >>b");
        if let Some(text) = result {
            let refused = json!({ "type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": true });
            session.write("user", json!([refused]));
        }
        session.turn("Not that way.", "echo y >>a; sed -i /y/d a");
        assert_eq!(kinds(&session.restart(&[])), asked);
        assert_eq!(lab.sh("git status --short"), left);
    }
}

#[test]
fn while_a_command_runs_in_the_background_changes_are_in_doubt() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    lab.sh("echo mine >>c");
    session.prompt("Watch it.");
    session.tool(
        "Bash",
        json!({ "command": "./watch", "run_in_background": true }),
        "echo x >>a",
    );
    session.stop();
    lab.sh("echo either >>b");
    assert_eq!(session.restart(&[])["questions"][0]["paths"], json!(["b"]));
    assert_eq!(lab.sh("git status --short"), "M b\n M c");
}

#[test]
fn a_formatters_change_goes_with_the_step_unasked_and_is_named() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix the poem.");
    session.shell(AGENT);
    lab.sh("sed -i 's/^agent$/agent;/' poem");
    session.stop();
    let moved = session.restarts_to("git status --short", "");
    assert!(
        moved["warnings"]
            .to_string()
            .contains("In poem, the agent's lines"),
        "{moved}"
    );
}

#[test]
fn what_the_agent_pulled_stays_on_its_branch() {
    let mine = "echo mine >>b; git commit -qam mine";
    for (before, pull, log) in [
        (":", "git pull -q", "theirs\nbase"),
        (":", "git pull -q; git switch -qc fix", "theirs\nbase"),
        (
            ":",
            "git fetch -q; git switch -qc fix origin/main",
            "theirs\nbase",
        ),
        (
            ":",
            "echo x >>a; git commit -qam wip; git pull -q --no-rebase --no-edit",
            "theirs\nbase",
        ),
        (
            mine,
            "echo x >>a; git commit -qam wip; git pull -q --rebase",
            "mine\ntheirs\nbase",
        ),
    ] {
        let lab = project(&format!("{UPSTREAM}; {THEIRS}; {before}"));
        let mut session = Session::start(&lab, "s");
        session.prompt("Pull, then fix the poem.");
        session.shell(pull);
        session.shell(AGENT);
        session.stop();
        let moved = session.restarts_to(LOOK, &format!("## main\n{log}\ntheirs"));
        assert!(
            !moved["remaining_edits"].to_string().contains("poem"),
            "{moved}"
        );
    }
}

#[test]
fn the_users_commits_stay_when_the_agent_merges_upstream_into_its_own() {
    let lab = project(&format!(
        "{UPSTREAM}; {THEIRS}; for n in 1 2; do echo $n >>b; git commit -qam mine; done"
    ));
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Fix a.",
        "echo x >>a; git commit -qam wip; git pull -q --no-rebase --no-edit",
    );
    session.restarts_to(LOOK, "## main-retry-1\nmine\nmine\nbase");
}

#[test]
fn commits_that_the_agent_dropped_are_named_once_the_branch_has_moved_on() {
    let lab = project(&format!(
        "{UPSTREAM}; {THEIRS}; echo mine >>b; git commit -qam mine"
    ));
    let dropped = lab.sh("git rev-parse --short=12 HEAD");
    let mut session = Session::start(&lab, "s");
    session.turn("Clean up.", "git reset -q --hard origin/main");
    lab.sh("git pull -q");
    let moved = session.restarts_to(LOOK, "## main\nM  b\ntheirs\nbase\ntheirs");
    assert!(moved["warnings"].to_string().contains(&dropped), "{moved}");
}

#[test]
fn a_look_at_another_commit_is_no_work() {
    let lab = project("echo mine >>b; git commit -qam mine");
    let mut session = Session::start(&lab, "s");
    session.prompt("Did it work before?");
    session.shell("git switch -q --detach HEAD~");
    session.shell("git switch -q main");
    session.stop();
    session.turn("Fix it.", AGENT);
    let moved = session.restarts_to(LOOK, "## main\nmine\nbase");
    assert_eq!(
        (&moved["first_turn"], &moved["remaining_edits"]),
        (&json!(null), &json!([]))
    );
    assert_eq!(
        lab.ask_error(2, &["refactor", "-y", "--take", "typo"])["code"],
        "no_such_path"
    );
}

#[test]
fn what_the_agent_pushed_is_still_its_own() {
    let lab = project(UPSTREAM);
    let mut session = Session::start(&lab, "s");
    session.turn("Ship it.", "echo x >>a; git commit -qam wip; git push -q");
    session.restarts_to(LOOK, "## main-retry-1\nbase");
}

#[test]
fn an_edit_that_the_agent_wiped_is_back_after_a_pull() {
    let lab = project(&format!("{UPSTREAM}; sed -i s/^8$/mine/ poem"));
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "git checkout -q .; echo x >>a");
    lab.sh(&format!("{THEIRS}; git pull -q"));
    session.restarts_to(LOOK, "## main\n M poem\ntheirs\nbase\nmine\ntheirs");
}

#[test]
fn notes_that_were_cleaned_away_in_a_rebase_or_on_an_orphan_branch_come_back() {
    let conflict = "git switch -qc side; echo s >a; git commit -qam s; git switch -q main; echo m >a; git commit -qam m";
    for [first, second] in [
        [
            "git rebase side >/dev/null 2>&1 || :",
            "git clean -fdq; echo r >a; git add a; GIT_EDITOR=true git rebase --continue",
        ],
        [
            "git checkout -q --orphan fresh",
            "git clean -fdq; git rm -qrf .",
        ],
    ] {
        let lab = project(&format!(
            "{conflict}; echo mine >notes; echo mine >>b; git config rebase.autoStash true"
        ));
        let mut session = Session::start(&lab, "s");
        let began = lab.state();
        session.turn("Begin.", first);
        session.turn("Finish.", second);
        session.restart(&[]);
        assert_eq!(
            lab.sh("git status -sb; git log -1 --format=%s"),
            "## main\n M b\n?? notes\nm"
        );
        assert_eq!(lab.state(), began);
    }
}

#[test]
fn a_branch_that_the_agent_switched_to_gains_nothing_of_the_one_it_left() {
    let lab = project(
        "git switch -qc old; echo o >>c; git commit -qam o; git switch -q main; echo m >>b; git commit -qam m",
    );
    let mut session = Session::start(&lab, "s");
    session.turn("Fix it on old.", &format!("git switch -q old; {AGENT}"));
    lab.sh("echo mine >notes; git add notes; git commit -qm mine notes");
    session.restarts_to(LOOK, "## old\nmine\no\nbase");
}

#[test]
fn commits_that_the_tasks_branch_gained_meanwhile_stay_on_it() {
    let lab = project(UPSTREAM);
    let mut session = Session::start(&lab, "s");
    session.turn("Fix it on a branch.", "git switch -qc fix; echo x >>a");
    lab.sh(&format!("{THEIRS}; git fetch -q origin main:main"));
    session.restarts_to(LOOK, "## main\ntheirs\nbase\ntheirs");
}

#[test]
fn what_was_kept_is_no_shield_against_the_next_attempt() {
    let lab = project("");
    let mut first = Session::start(&lab, "first");
    first.turn("Fix a, and write a test.", "echo x >>a; echo good >test");
    let mut second = Session::after(&lab, "second", &first.restart(&["--keep", "test"]));
    second.turn("Go.", "echo y >>a; echo gutted >test");
    second.restarts_to("git status --short; cat test", "?? test\ngood");
}

#[test]
fn after_a_rewind_with_or_without_its_undo_a_restart_takes_back_the_rest() {
    for is_undone in [true, false] {
        let lab = project("");
        let mut session = Session::start(&lab, "s");
        session.turn("One.", "echo x >>a");
        session.turn("Two.", &format!("echo y >>a; {AGENT}"));
        session.ask(&["rewind", "2", "--yes"], &[]);
        if is_undone {
            lab.ask(&["undo", "--yes"]);
        }
        lab.sh(if is_undone {
            "sed -i s/^15$/mine/ poem"
        } else {
            "sed -i s/^3$/mine/ poem"
        });
        session.restarts_to(LOOK, "## main\n M poem\nbase\nmine");
    }
}

#[test]
fn a_timeline_lists_the_steps_and_a_rewind_goes_to_either_end_of_one() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Do it all.");
    for command in [
        "echo 1 >>a",
        "cat a",
        "touch -c none",
        "echo 2 >>a",
        "git commit -qam 'with TOKEN=ghp_aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6'",
    ] {
        session.shell(command);
    }
    let calls = ["b", "c"].map(|path| session.begin("Write", json!({ "file_path": path })));
    for (call, path) in calls.iter().zip(["b", "c"]) {
        lab.sh(&format!("echo 4 >>{path}"));
        session.end(call, "");
    }
    session.stop();

    let steps = session.ask(&["timeline", "--steps"], &[])["turns"][0]["steps"].take();
    let files: Vec<_> = steps
        .as_array()
        .unwrap()
        .iter()
        .map(|step| &step["files"])
        .collect();
    assert_eq!(json!(files), json!([["a"], ["a"], [], ["b", "c"]]));
    assert!(
        steps[1]["call"] == "echo 2 >>a" && !steps.to_string().contains("aB3dE6"),
        "{steps}"
    );
    for (place, seen) in [
        (&["1.2"][..], "a 1 b"),
        (&["1.4", "--after"], "a 1 2 b 4"),
        (&["1.4"], "a 1 2 b"),
    ] {
        assert_eq!(kinds(&session.ask(&["rewind", "--yes"], place)), [""; 0]);
        assert_eq!(lab.sh("cat a b | xargs"), seen);
    }
    assert_eq!(
        lab.ask_error(3, &["rewind", "1.5", "--yes"])["code"],
        "unknown_checkpoint"
    );
}

#[test]
fn a_move_asks_while_a_turn_runs_that_the_command_does_not_interrupt() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix a.");
    session.shell("echo x >>a");
    for action in [
        json!({ "kind": "restart" }),
        json!({ "kind": "rewind", "number": 1 }),
    ] {
        assert_eq!(
            kinds(&session.call("plan", json!({ "action": action }))),
            ["turn_running"]
        );
        assert_eq!(
            kinds(&session.call("plan", json!({ "action": action, "typed_in": "s" }))),
            [""; 0]
        );
    }
    let mut second = Session::after(&lab, "second", &session.restart(&[]));
    assert_eq!(kinds(&lab.ask(&["undo", "--dry-run"])), [""; 0]);
    second.prompt("Go.");
    assert_eq!(kinds(&lab.ask(&["undo", "--dry-run"])), ["turn_running"]);
    second.stop();
    assert_eq!(kinds(&lab.ask(&["undo", "--dry-run"])), [""; 0]);
}

#[test]
fn steps_share_their_long_lists_of_folders_and_ignored_paths() {
    let lab = project(
        "echo '*.o' >>.git/info/exclude
        for n in $(seq 300); do mkdir -m 750 part$n; echo $n | tee part$n/source >part$n/built.o; done",
    );
    let (began, mut session) = (lab.state(), Session::start(&lab, "s"));
    let count_lists = "git -C .git/pi-refactor/store cat-file --batch-all-objects --batch | grep -ac 'part7/built.o.:.ignored'";
    session.prompt("Tidy up.");
    for number in 0..5 {
        session.shell(&format!("echo {number} >>a"));
    }
    lab.ask(&["timeline"]);
    assert_eq!(lab.sh(count_lists), "1");

    session.shell("rm -r part7");
    session.stop();
    lab.ask(&["recover", "prune", "--all", "--yes"]);
    session.restart(&[]);
    assert_eq!(lab.sh("stat -c %a part7; cat part7/source"), "750\n7");
    assert_eq!(lab.state().index, began.index);
}
