//! Whatever the agent did in the project: to ignored files, to refs and stashes, in an operation, in other repositories.

use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use super::session::Session;
use crate::moves::any_state::{OPERATIONS, SIDES, git_says};
use crate::recover::COLLECT;

const SECRET: &str = "5be1c07d94aa";

const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; seq 9 >f; echo g >g; echo .env >.gitignore; git add -A; git commit -qm lib)
    git submodule -q add ../lib sub; git commit -qm sub";

pub(super) fn project(more: &str) -> Lab {
    let lab = Lab::new();
    lab.sh(&format!(
        r"git init -q; echo a >a; printf '%s\n' .env '*.log' '*.db' data/ node_modules/ clones/ >.gitignore
        git add -A; git commit -qm base; echo KEY={SECRET} >.env; chmod 600 .env; {more}"
    ));
    lab
}

fn undo(lab: &Lab) -> Value {
    lab.ask(&["undo", "--yes"])
}

#[track_caller]
fn assert_secret_is_kept(lab: &Lab, replies: &[&Value]) {
    let binary = pi_refactor_tests::binary();
    let shown = lab.sh(&format!(
        "git cat-file --batch-all-objects --batch; cat .git/pi-refactor/packets/*
        for id in $(ls .git/pi-refactor/store/refs/backups); do '{0}' recover diff $id; '{0}' recover show $id; done",
        binary.display()
    ));
    assert!(!format!("{shown}{replies:?}").contains(SECRET));
}

#[test]
fn an_ignored_file_is_named_if_it_comes_back_with_an_earlier_change_of_the_tasks() {
    let lab = project("echo 'echo row >>dev.db' >seed; echo mine >dev.db");
    let mut session = Session::start(&lab, "s");
    session.turn("Set it up.", "sh seed");
    session.turn("Clean it up.", "rm dev.db");
    let moved = session.restarts_to("cat dev.db", "mine\nrow");
    assert!(
        moved["warnings"]
            .to_string()
            .contains("during the task: dev.db"),
        "{moved}"
    );
    session.restart(&["--take", "dev.db"]);
    assert_eq!(lab.sh("cat dev.db"), "mine");
}

#[test]
fn ignored_files_that_a_step_deleted_or_named_come_back_and_are_never_shown() {
    for harm in [
        "echo KEY=changeme >.env",
        "echo PORT=1 >>.env",
        "git clean -qfdx",
        "rm -r data; echo x >>a",
        "rm .env; bash -c 'echo other >.$0' env",
        "git rm -q .gitignore; echo more >>.env",
    ] {
        let lab = project(&format!(
            "mkdir -m 700 data; echo {SECRET} >data/rows; ln -s data/rows link.db"
        ));
        let (began, mut session) = (lab.state(), Session::start(&lab, "s"));
        session.turn("Set it up.", harm);
        let harmed = lab.state();
        let moved = session.restart(&[]);
        assert_eq!(
            (lab.state(), &*lab.sh("stat -c %a data")),
            (began.clone(), "700"),
            "{harm}"
        );
        assert!(
            !moved["warnings"].to_string().contains("cannot"),
            "{harm}: {moved}"
        );
        let undone = undo(&lab);
        assert_eq!(
            (lab.state(), &undone["questions"]),
            (harmed, &json!([])),
            "{harm}"
        );
        let redone = undo(&lab);
        assert_eq!(lab.state(), began, "{harm}");
        assert_secret_is_kept(&lab, &[&moved, &undone, &redone]);
    }
}

#[test]
fn other_changes_to_ignored_files_stay_unless_they_are_taken() {
    let lab = project(
        "echo 1 | tee app.db >server.log; echo 'echo 2 | tee -a app.db new.db >>server.log' >../serve",
    );
    let mut session = Session::start(&lab, "s");
    session.turn("Fix a.", "echo x >>a; echo KEY=changeme >.env; sh ../serve");
    lab.sh("echo KEY=retyped >.env; echo mine >notes.log");
    let look = "cat a .env app.db new.db server.log notes.log | xargs";
    let moved = session.restarts_to(look, "a KEY=retyped 1 2 2 1 2 mine");
    let warnings = moved["warnings"].to_string();
    assert!(
        warnings.contains(".env, app.db.") && !warnings.contains("log"),
        "{warnings}"
    );
    session.restart(&["--take", "app.db", "--take", ".env"]);
    assert_eq!(lab.sh(look), format!("a KEY={SECRET} 1 2 1 2 mine"));
}

#[test]
fn an_undo_asks_before_it_takes_a_later_edit_of_an_ignored_file() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Tidy up.", "rm .env");
    session.ask(&["rewind", "1", "--yes"], &[]);
    lab.sh("echo PORT=1 >>.env");
    assert!(undo(&lab)["questions"].to_string().contains(".env"));
    lab.ask(&["recover", "restore", "latest", "--yes", "--", ".env"]);
    assert_eq!(lab.sh("cat .env"), format!("KEY={SECRET}\nPORT=1"));
}

#[test]
fn what_is_excluded_or_too_much_is_not_stored_and_its_loss_is_named() {
    let lab = project(
        "mkdir -p node_modules/m data; echo module >node_modules/m/i; touch data/{1..6}; echo 1 >grows.db",
    );
    lab.configure(
        "[capture]\nexclude_ignored = ['.en*']\nmax_ignored_files = 10\nmax_file_size = 100",
    );
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Tidy up.",
        "rm -r .env node_modules data; seq 99 | sh -c 'cat >>$0.db' grows",
    );
    let warnings = session.restart(&[])["warnings"].to_string();
    assert!(warnings.contains(".env, data, node_modules"), "{warnings}");
    assert_eq!(lab.sh("wc -l <grows.db"), "100");
    let stored = lab.sh("git -C .git/pi-refactor/store cat-file --batch-all-objects --batch");
    assert!(!stored.contains(SECRET) && !stored.contains("module\n"));
}

const REFS: &str = "git for-each-ref refs/heads refs/tags; git stash list --format='%H %gs'";
const IDEAS: &str = "for n in 1 2 3; do echo $n >>a; git stash push -qm idea$n; done
    git switch -qc idea; echo i >i; git add i; git commit -qm idea; git tag -am note v1; git tag light; git switch -q main";

#[test]
fn stashes_branches_and_tags_come_back_after_a_gc() {
    for harm in [
        "git stash pop",
        "git stash drop stash@{1}",
        "git stash clear",
        "git branch -D idea; git tag -d v1 light",
        "git branch -f idea main; git tag -f v1; git tag -f light",
    ] {
        let lab = project(IDEAS);
        let (began, mut session) = (lab.sh(REFS), Session::start(&lab, "s"));
        let collect = "git reflog expire --expire=now HEAD; git gc -q --prune=now";
        session.turn("Tidy up.", &format!("{harm}; {collect}"));
        let harmed = lab.sh(REFS);
        assert_eq!(session.restart(&[])["questions"], json!([]));
        assert_eq!(
            lab.sh(&format!("git fsck --no-dangling; git diff --quiet; {REFS}")),
            began,
            "{harm}"
        );
        undo(&lab);
        assert_eq!(lab.sh(REFS), harmed, "{harm}");
        lab.sh("git gc -q --prune=now");
        undo(&lab);
        assert_eq!(lab.sh(REFS), began, "{harm}");
    }
}

#[test]
fn refs_that_others_changed_and_those_that_the_agent_made_stay() {
    let lab = project(&format!(
        "{IDEAS}; git branch old; git worktree add -q ../linked"
    ));
    let mut session = Session::start(&lab, "s");
    session.prompt("Tidy up.");
    session.shell("git branch -D idea; git branch new; echo x >>a; git stash; git -C ../linked commit -q --allow-empty -m theirs");
    session.shell("git stash drop");
    session.stop();
    lab.sh("git branch idea; git branch -D old; git stash drop");
    let refs = lab.sh(REFS);
    session.restart(&[]);
    assert_eq!(lab.sh(REFS), refs);
}

#[test]
fn abort_ends_what_the_agent_is_stuck_in_and_undo_returns_into_it() {
    for [begin, _, go_on] in OPERATIONS {
        let lab = Lab::new();
        lab.sh(&format!("git init -q; {SIDES}"));
        let (began, mut session) = ((lab.state(), git_says(&lab)), Session::start(&lab, "s"));
        session.turn(
            "Bring side in.",
            &format!("({begin}) || true; echo half >>a"),
        );
        let stuck = (lab.state(), git_says(&lab));
        assert!(
            lab.ask_error(3, &["refactor", "--yes"])["hint"]
                .to_string()
                .contains("--abort")
        );
        for (command, state) in [
            (&["refactor", "--keep-files"][..], &stuck),
            (&["undo"], &stuck),
            (&["refactor", "--abort"], &began),
            (&["undo"], &stuck),
            (&["undo"], &began),
            (&["undo"], &stuck),
        ] {
            lab.ask(&[command, &["--yes"]].concat());
            assert_eq!(
                &(lab.state(), git_says(&lab)),
                state,
                "{begin}: {command:?}"
            );
            lab.sh(COLLECT);
        }
        lab.sh(&format!(
            "echo resolved >a; git add a; export GIT_EDITOR=true; {go_on}"
        ));
    }
}

#[test]
fn abort_ends_what_the_user_began_as_git_would() {
    for begin in ["git merge side", "git rebase side", "git cherry-pick side"] {
        let lab = Lab::new();
        lab.sh(&format!("git init -q; {SIDES}"));
        let began = (lab.state(), git_says(&lab));
        lab.sh(&format!("! {begin}"));
        let mut session = Session::start(&lab, "s");
        session.turn("Resolve it.", "echo wrong >a; git add a; echo junk >junk");
        session.restart(&["--abort"]);
        assert_eq!((lab.state(), git_says(&lab)), began, "{begin}");
    }
}

/// Of each repository: HEAD, the index, and every file.
fn picture(lab: &Lab) -> String {
    lab.sh(r#"find . -name .git -prune -printf '%h\n' | sort | while read -r root; do
            git -C $root log -1 --format='%H %D' --decorate-refs=refs/heads; git -C $root status -sb; git -C $root ls-files -s; done
        find . -name .git -prune -o -type f -exec cksum {} + | sort"#)
}

#[test]
fn work_in_a_submodule_or_a_nested_repository_goes_and_the_users_stays() {
    let clone = |place: &str| format!("{SUBMODULE}; git clone -q ../lib {place}");
    for (setup, root) in [
        (SUBMODULE.to_owned(), "sub"),
        (clone("vendor/lib"), "vendor/lib"),
        (clone("clones/lib"), "clones/lib"),
        (clone("sub/deep"), "sub/deep"),
    ] {
        let lab = project(&format!(
            "{setup}; cd {root}; echo mine >>g; echo {SECRET} >.env"
        ));
        let (began, mut session) = (picture(&lab), Session::start(&lab, "s"));
        session.prompt("Fix the library.");
        session.shell(&format!("cd {root}; git checkout -q .; rm .env; sed -i s/1/agent/ f; git commit -qam wip; echo n >new"));
        session.shell("echo x >>a; git commit -qam bump");
        session.stop();
        let attempted = picture(&lab);
        let moved = session.restart(&[]);
        assert_eq!(
            (picture(&lab), &moved["commit_count"]),
            (began, &json!(2)),
            "{root}"
        );
        assert!(moved["packet"].to_string().contains(&format!("{root}/f")));
        lab.sh(&format!("cd {root}; {COLLECT}"));
        assert_eq!(undo(&lab)["questions"], json!([]));
        assert_eq!(picture(&lab), attempted, "{root}");

        lab.sh(&format!("sed -i s/9/user/ {root}/f"));
        session.restart(&[]);
        assert_eq!(
            lab.sh(&format!("sed -n '1p;9p' {root}/f | xargs")),
            "1 user"
        );
        lab.ask(&["recover", "prune", "--keep", "0", "--yes"]);
        assert_eq!(
            lab.sh(&format!(
                "git -C {root} for-each-ref refs/pi-refactor 'refs/pi-refactor-*'; ls .git/pi-refactor/store/refs/nested"
            )),
            ""
        );
    }
}

#[test]
fn a_folder_of_several_repositories_moves_only_those_that_a_step_changed() {
    let lab = Lab::new();
    lab.sh("for name in api web docs; do git init -q $name; echo a >$name/a; git -C $name add a; git -C $name commit -qm base; done");
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Rename it.",
        "echo x | tee -a api/a web/a >plan; git -C api commit -qam wip",
    );
    lab.sh("echo mine >>docs/a");
    let attempted = picture(&lab);
    assert_eq!(session.restart(&["--keep", "web"])["questions"], json!([]));
    assert_eq!(
        lab.sh("cat api/a web/a docs/a | xargs; ls -A | xargs; test ! -e docs/.git/pi-refactor"),
        "a a x a mine\napi docs web"
    );
    lab.ask(&["recover", "restore", "latest", "--yes", "--", "api/a"]);
    assert_eq!(lab.sh("git -C api status -s"), "M a");
    undo(&lab);
    lab.ask(&["recover", "restore", "@1", "--yes"]);
    assert_eq!(picture(&lab), attempted);
}

#[test]
fn a_submodule_that_is_stuck_needs_abort_too() {
    let lab = project(&format!("{SUBMODULE}; cd sub; {SIDES}"));
    let (began, mut session) = (picture(&lab), Session::start(&lab, "s"));
    session.turn("Merge it.", "cd sub; ! git merge side");
    assert_eq!(
        lab.ask_error(3, &["refactor", "--yes"])["code"],
        "operation_in_progress"
    );
    session.restart(&["--abort"]);
    assert_eq!(picture(&lab), began);
    undo(&lab);
    lab.sh("git -C sub merge --abort");
}

#[test]
fn a_bisect_finds_a_turn_that_broke_a_submodule_and_keeps_what_changed_there_during_a_run() {
    let lab = project(SUBMODULE);
    let mut session = Session::start(&lab, "s");
    for command in [
        "echo 10 >>sub/f",
        "echo broken >>sub/f; git -C sub commit -qam wip",
        "echo 11 >>sub/f",
    ] {
        session.turn("Go on.", command);
    }
    let before = picture(&lab);
    let check = "grep -q 10 sub/f || echo typed >sub/typed; ! grep -q broken sub/f";
    let found = lab.ask(&["bisect", "--session", "s", "--", "sh", "-c", check]);
    assert_eq!(
        (picture(&lab), &found["first_bad"]),
        (before, &json!(2)),
        "{found}"
    );
    assert!(
        found["warnings"].to_string().contains("typed in sub"),
        "{found}"
    );
}

#[test]
fn a_later_edit_stays_in_a_file_that_a_step_had_git_ignore() {
    for setup in ["", "git add keys; git commit -qm keys"] {
        for settings in ["", "[capture]\nexclude_ignored = ['keys']"] {
            let lab = project(&format!("echo old >keys; {setup}"));
            lab.configure(settings);
            let mut session = Session::start(&lab, "s");
            let ignore = "git rm -q --cached --ignore-unmatch keys; echo keys >>.gitignore";
            session.turn("Hide it.", &format!("{ignore}; echo x >>a"));
            lab.sh("sleep 0.05; echo mine >keys");
            session.turn("Go on.", "echo y >>a");
            session.restarts_to("cat keys; git status -s .gitignore", "mine");
        }
    }
}

#[test]
fn a_restart_into_the_users_rebase_lets_it_go_on() {
    let lab = Lab::new();
    lab.sh(&format!("git init -q; {SIDES}; ! git rebase side"));
    let began = (lab.state(), git_says(&lab));
    let mut session = Session::start(&lab, "s");
    let resolve = "echo resolved >a; git add a; GIT_EDITOR=true git rebase --continue";
    session.turn("Resolve it.", resolve);
    let moved = session.restart(&[]);
    let warnings = moved["warnings"].to_string();
    assert!(
        warnings.contains("middle") && !warnings.contains("switched"),
        "{moved}"
    );
    assert_eq!((lab.state(), git_says(&lab)), began);
    lab.sh(resolve);
}

#[test]
fn a_packet_quotes_no_edit_of_an_ignored_file() {
    let lab = project(&format!("{SUBMODULE}; echo KEY=old >sub/.env"));
    let mut session = Session::start(&lab, "s");
    session.prompt("Set it up.");
    for path in [".env", "sub/.env"] {
        let input = json!({ "file_path": lab.repo.join(path), "old_string": "KEY", "new_string": "private words" });
        session.tool(
            "Edit",
            input,
            &format!("sed -i 's/KEY/private words/' {path}"),
        );
    }
    session.stop();
    let moved = session.restarts_to("grep -c private .env sub/.env | xargs", ".env:0 sub/.env:0");
    assert!(!moved.to_string().contains("private words"), "{moved}");
}

#[test]
fn a_revert_brings_back_all_that_its_turn_harmed_and_nothing_of_a_later_one() {
    let lab = project(&format!(
        "{SUBMODULE}; git tag one; git tag two; echo rows >app.db"
    ));
    let mut session = Session::start(&lab, "s");
    session.turn("First.", "rm .env; git tag -d one; sed -i s/1/first/ sub/f");
    session.turn(
        "Second.",
        "rm app.db; git tag -d two; sed -i s/9/second/ sub/f; git -C sub commit -qam second",
    );
    let look = "(sed -n '1p;9p' sub/f; git -C sub log -1 --format=%s; git tag; ls -A | grep 'env\\|db') | xargs";
    lab.ask(&["revert", "1", "--yes"]);
    assert_eq!(lab.sh(look), "1 second second one .env");
    undo(&lab);
    assert_eq!(lab.sh(look), "first second second");
}

#[test]
fn a_nested_repository_that_cannot_go_back_is_named_and_stops_nothing() {
    for (harm, said) in [
        (
            ["git submodule deinit -f sub", "git submodule update --init"],
            "sub was removed",
        ),
        (
            ["true", "rm -rf own; git clone -q ../lib own"],
            "own stays as it is",
        ),
    ] {
        let lab = project(&format!(
            "{SUBMODULE}; echo mine >>sub/g; git clone -q ../lib own; git -C own commit -q --allow-empty -m mine"
        ));
        let mut session = Session::start(&lab, "s");
        session.prompt("Tidy up.");
        for command in harm.iter().chain(&["echo x >>a"]) {
            session.shell(command);
        }
        session.stop();
        let warnings = session.restarts_to("cat a", "a")["warnings"].to_string();
        assert!(warnings.contains(said), "{warnings}");
    }
}

#[test]
fn an_undo_into_a_rebase_says_that_its_branch_has_moved_on() {
    let lab = Lab::new();
    lab.sh(&format!("git init -q; {SIDES}"));
    let mut session = Session::start(&lab, "s");
    session.turn("Rebase it.", "! git rebase side");
    session.restart(&["--abort"]);
    lab.sh("git commit -q --allow-empty -m later");
    let warnings = undo(&lab)["warnings"].to_string();
    assert!(warnings.contains("main has moved since"), "{warnings}");
}

#[test]
fn a_copy_of_an_ignored_file_is_as_private_as_the_file() {
    for harm in [
        "cp .env .env.bak",
        "mv .env env.old",
        "mv data old",
        "cp data/rows a",
    ] {
        let lab = project(&format!("mkdir data; echo {SECRET} >data/rows"));
        let (began, mut session) = (lab.state(), Session::start(&lab, "s"));
        session.turn("Set it up.", &format!("{harm}; echo shown >new"));
        let (harmed, diff) = (lab.state(), lab.run(&["diff", "1"]).stdout);
        assert!(
            diff.contains("+shown") && !diff.contains(SECRET),
            "{harm}: {diff}"
        );
        let moved = session.restart(&[]);
        assert_eq!(lab.state(), began, "{harm}");
        let undone = undo(&lab);
        assert_eq!(lab.state(), harmed, "{harm}");
        assert_secret_is_kept(&lab, &[&moved, &undone]);
    }
}

#[test]
fn a_file_that_an_ignored_one_was_copied_from_is_still_shown() {
    let lab = project("rm .env");
    let mut session = Session::start(&lab, "s");
    session.turn("Set it up.", "echo PORT=8080 >example; cp example .env");
    assert!(lab.run(&["diff", "1"]).stdout.contains("+PORT=8080"));
}

#[test]
fn a_folder_that_was_too_large_to_capture_stays_under_its_new_name() {
    let lab = project("mkdir data; for n in {1..6}; do echo row $n >data/$n; done; sleep 0.1");
    lab.configure("[capture]\nmax_ignored_files = 10");
    let mut session = Session::start(&lab, "s");
    session.turn("Tidy up.", "mv data dataset; mv a b; echo x >new");
    let moved = session.restarts_to("ls . dataset | xargs", ".: a dataset dataset: 1 2 3 4 5 6");
    assert!(moved.to_string().contains("older than the task"), "{moved}");
}

#[test]
fn a_branch_that_moved_in_another_worktree_stays_when_that_is_gone() {
    let lab = project(&format!("{IDEAS}; git worktree add -q ../linked idea"));
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Fix a.",
        "echo x >>a; git -C ../linked commit -q --allow-empty -m theirs",
    );
    lab.sh("git worktree remove ../linked");
    session.restarts_to("cat a; git log -1 --format=%s idea", "a\ntheirs");
}

#[test]
fn a_branch_that_the_agent_visited_gets_back_what_it_lost() {
    for (harm, tip) in [
        ("git reset -q --hard HEAD~", "idea"),
        ("git commit -q --amend -m reworded", "idea"),
        ("git commit -q --allow-empty -m added", "added"),
    ] {
        let lab = project(IDEAS);
        let mut session = Session::start(&lab, "s");
        session.prompt("Tidy up.");
        for command in ["git switch -q idea", harm, "git switch -q main"] {
            session.shell(command);
        }
        session.stop();
        session.restarts_to("git log -1 --format=%s idea", tip);
    }
}

#[test]
fn stashes_and_branches_of_a_nested_repository_come_back() {
    for harm in [
        "git stash pop",
        "git stash clear",
        "git merge -q idea; git branch -qd idea",
    ] {
        let lab = project(&format!(
            "git init -q api; cd api; echo a >a; git add a; git commit -qm base; {IDEAS}"
        ));
        let look = || lab.sh(&format!("cd api; {REFS}; git status -s; cat a; ls"));
        let (began, mut session) = (look(), Session::start(&lab, "s"));
        session.turn("Tidy up.", &format!("cd api; {harm}"));
        let harmed = look();
        session.restart(&[]);
        assert_eq!(look(), began, "{harm}");
        undo(&lab);
        assert_eq!(look(), harmed, "{harm}");
        undo(&lab);
        assert_eq!(look(), began, "{harm}");
    }
}
