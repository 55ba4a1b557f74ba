//! Repositories as people really have them, and the states in which no move begins.

use pi_refactor_tests::Lab;

use super::case::cases;
use super::{ATTEMPT, PROJECT, column, project, restart, started, undo};

const REVERSING: &str =
    "git config filter.r.clean rev; git config filter.r.smudge rev; git config filter.r.required true
    echo '*.r filter=r' >.gitattributes; echo abc >src/a.r; git add -A; git commit -qm filter";
const LFS: &str = "git lfs install --local; git lfs track '*.dat'; seq 999 >a.dat; git add -A; git commit -qm lfs";
const SPARSE: &str = "git sparse-checkout set --sparse-index src";
const TWO_SIDES: &str =
    "git switch -qc side; echo side >top; git commit -qam one; echo two >src/lib; git commit -qam two
    git switch -q main; echo main >top; git commit -qam main";

cases! {
    line_endings {
        before: "echo '* text=auto' >.gitattributes; git add -A; git commit -qm eol; git config core.safecrlf true",
        attempt: r"printf 'x\r\ny\n' | tee top >mixed",
    }
    line_endings_that_git_calls_clean_come_back_on_undo {
        before: "git config core.autocrlf input",
        attempt: r"printf 'x\r\n' >top; git commit -qam crlf",
        after_undo: "git diff --quiet",
    }
    line_endings_of_a_staged_file_that_the_attempt_only_committed {
        before: "echo 'new eol=crlf' >.gitattributes; echo new >new; git add -A",
        attempt: "git commit -qm attempt",
    }
    a_filter { before: REVERSING, attempt: "echo def >src/a.r; git commit -qam one; echo ghi >src/a.r", after_restart: "test $(git show $stash:src/a.r) = ihg" }
    a_filter_that_the_attempt_removed { before: REVERSING, attempt: "git rm -q .gitattributes; echo def >src/a.r; git commit -qam plain" }
    a_filter_that_the_attempt_overrode { before: REVERSING, attempt: "echo '*.r -filter' >src/.gitattributes; echo def >src/a.r" }
    a_filter_that_the_attempt_added { attempt: "git config filter.r.clean rev; git config filter.r.smudge rev; echo 'top filter=r' >.gitattributes; echo x >top" }
    a_filter_that_the_attempt_added_to_hide_its_edit {
        attempt: "git config filter.f.clean 'head -1'; echo 'top filter=f' >.gitattributes; echo 2 >>top; git add -A; git commit -qm hide",
    }
    line_endings_that_the_attempt_checked_out { attempt: "echo '* eol=crlf' >.gitattributes; rm top; git checkout top" }
    a_filter_that_is_a_script_in_the_project {
        before: "mkdir tools; echo rev >tools/r; for way in clean smudge; do git config filter.r.$way 'sh tools/r'; done
            echo '*.r filter=r' >.gitattributes; echo abc >src/a.r; git add -A; git commit -qm filter",
        attempt: "echo def >src/a.r; echo '*.png binary' >>.gitattributes",
    }
    a_file_that_git_will_not_add {
        before: "echo 'wide working-tree-encoding=UTF-16' >.gitattributes; git add -A; git commit -qm wide",
        attempt: "echo narrow | tee new top >wide",
        after_restart: "test \"$(git stash show -u --name-only $stash | xargs)\" = 'new top'",
    }
    a_folder_named_git_that_is_no_repository { before: "mkdir -p sample/.git; echo mine >sample/notes", attempt: "echo agent >sample/notes" }
    a_filter_that_loses_data {
        before: "git config filter.f.clean 'head -1'; echo 'top filter=f' >.gitattributes; git add -A; git commit -qm lossy",
        attempt: "seq 3 >top; git commit -qam lossy",
    }
    another_encoding {
        before: r"echo 'wide working-tree-encoding=UTF-16LE' >.gitattributes; printf 'a\0' >wide; git add -A; git commit -qm wide",
        attempt: r"printf 'b\0c\0' >wide",
    }
    large_file_storage { before: LFS, attempt: "seq 500 >a.dat; git commit -qam one; seq 600 >a.dat; seq 700 >b.dat", after_restart: "git diff --quiet" }
    a_sparse_checkout { before: SPARSE, after_restart: "git ls-files --sparse | grep -qx docs/" }
    a_sparse_checkout_that_the_attempt_widened { before: SPARSE, attempt: "git sparse-checkout add docs; echo x >>docs/guide; git commit -qam docs" }
    a_split_index { before: "git update-index --split-index", after_restart: "test -n \"$(git rev-parse --shared-index-path)\"" }
    an_index_for_many_files { before: "git config feature.manyFiles true; git update-index --index-version 4 --untracked-cache; git status" }
    #[cfg_attr(not(has_reftable), ignore = "needs git 2.45")]
    reftable { init: "--ref-format=reftable" }
    sha256 { init: "--object-format=sha256" }
    output_that_a_filter_strips {
        before: "git config filter.strip.clean 'sed /OUTPUT/d'; echo '*.nb filter=strip' >.gitattributes
            for name in a b c d; do (echo code; echo OUTPUT $name) >$name.nb; done; git add -A; git commit -qm notebooks",
        attempt: "echo other >a.nb; rm b.nb; sed -i /OUTPUT/d c.nb; git add c.nb",
    }
    a_separate_git_folder { init: "--separate-git-dir ../git" }
    a_shallow_clone { before: "git commit -q --allow-empty -m two; git rev-parse HEAD >.git/shallow; git gc -q --prune=now" }
    settings_that_hide_or_demand {
        before: "git config status.showUntrackedFiles no; git config status.renames copies; git config color.ui always
            git config diff.ignoreSubmodules all; git config --global --remove-section user; git config user.useConfigOnly true
            git config commit.gpgSign true; git config log.showSignature true; git config core.logAllRefUpdates false",
        attempt: "git mv top moved; echo n >new",
        after_restart: "git for-each-ref --format='%(subject)' | grep -q 'pi-refactor backup'",
    }
    a_base_that_was_amended_and_collected { attempt: "git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now" }
    a_merge { before: TWO_SIDES, attempt: "! git merge side", refusal: Some("operation_in_progress") }
    a_rebase { before: TWO_SIDES, attempt: "! git rebase side", refusal: Some("operation_in_progress") }
    a_mailbox { before: TWO_SIDES, attempt: "! git format-patch -1 side~ --stdout | git am", refusal: Some("operation_in_progress") }
    a_cherry_pick { before: TWO_SIDES, attempt: "! git cherry-pick side~", refusal: Some("operation_in_progress") }
    #[cfg_attr(not(has_reftable), ignore = "needs git 2.45")]
    a_cherry_pick_in_reftable { init: "--ref-format=reftable", before: TWO_SIDES, attempt: "! git cherry-pick side~", refusal: Some("operation_in_progress") }
    a_revert { attempt: "echo x >top; git commit -qam x; git revert -n HEAD", refusal: Some("operation_in_progress") }
    a_paused_series { before: TWO_SIDES, attempt: "! git cherry-pick side~ side; git commit -qam resolved", refusal: Some("operation_in_progress") }
    a_bisect { attempt: "git bisect start", refusal: Some("operation_in_progress") }
    unmerged_paths { before: TWO_SIDES, attempt: "! git merge --squash side", refusal: Some("unmerged_paths") }
    an_unknown_base { flags: &["BASE=--output=x"], refusal: Some("unknown_base") }
}

#[test]
fn an_attempts_lfs_content_outlasts_a_prune_of_lfs() {
    let lab = started(&format!(
        "{LFS}; git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q"
    ));
    lab.sh("for size in 500 600; do seq $size >a.dat; git commit -qam $size; done; seq 700 >a.dat; git add a.dat");
    let content = || lab.sh("find .git/lfs/objects -type f | sort");
    let whole = content();
    restart(&lab, &[]);
    lab.sh("git stash clear; git lfs prune");
    assert_ne!(content(), whole);
    undo(&lab);
    assert_eq!(content(), whole);
    lab.ask(&["recover", "prune", "--keep", "0", "--yes"]);
    assert_eq!(lab.sh("ls .git/pi-refactor/lfs"), "");
}

#[test]
fn a_rollback_finds_a_split_index_whole() {
    let lab =
        started("git config splitIndex.sharedIndexExpire now; git update-index --split-index");
    lab.sh(&format!("{ATTEMPT}; touch .git/refs/heads/main.lock"));
    let attempt = lab.state();
    lab.ask_error(1, &["refactor", "--yes"]);
    assert_eq!(lab.state(), attempt);
}

#[test]
fn a_git_folder_inside_the_worktree_is_not_the_users_files() {
    let lab = started("git init -q --separate-git-dir .repo");
    lab.sh("echo x >top; git commit -qam attempt; echo new >new");
    assert_eq!(column(&restart(&lab, &[])["files"], "path"), ["new", "top"]);
    assert_eq!(column(&undo(&lab)["files"], "path"), ["new", "top"]);
}

#[test]
fn what_a_move_cannot_put_right_is_said() {
    let submodule =
        "git clone -q . ../lib; git submodule -q add ../lib vendor; git commit -qm submodule";
    for (before, attempt, caveat) in [
        (SPARSE, "git sparse-checkout disable", "git sparse-checkout"),
        (
            submodule,
            "git rm -q vendor; git commit -qm gone",
            "git submodule update",
        ),
    ] {
        let lab = started(before);
        lab.sh(attempt);
        let listing = lab.sh("ls");
        assert!(
            restart(&lab, &[])["warnings"].to_string().contains(caveat),
            "{attempt}"
        );
        undo(&lab);
        assert_eq!(lab.sh("ls"), listing);
    }
}

#[test]
fn a_filter_that_fails_changes_nothing() {
    let lab = started(REVERSING);
    lab.sh(&format!(
        "{ATTEMPT}; echo def >src/a.r; git config filter.r.smudge false"
    ));
    let attempt = lab.state();
    assert_eq!(
        lab.ask_error(1, &["refactor", "--yes", "--clean"])["code"],
        "git_failed"
    );
    assert_eq!(lab.state(), attempt);
}

#[test]
fn a_hook_that_vetoes_the_branchs_move_changes_nothing() {
    let lab = started("");
    lab.sh(ATTEMPT);
    lab.sh(r"hook=.git/hooks/reference-transaction; printf '#!/bin/sh\n! grep -q refs/heads\n' >$hook; chmod +x $hook");
    let attempt = lab.state();
    assert_eq!(
        lab.ask_error(1, &["refactor", "--yes"])["code"],
        "git_failed"
    );
    assert_eq!(lab.state(), attempt);
    assert_eq!(
        lab.sh("git stash list; git for-each-ref refs/pi-refactor/backups"),
        ""
    );
}

#[test]
fn anothers_index_lock_is_waited_for_and_never_removed() {
    let lab = started("");
    lab.sh("echo x >top; echo theirs >.git/index.lock");
    assert_eq!(
        lab.ask_error(3, &["refactor", "--yes"])["code"],
        "index_locked"
    );
    assert_eq!(lab.sh("cat top .git/index.lock"), "x\ntheirs");

    std::thread::scope(|scope| {
        scope.spawn(|| restart(&lab, &[]));
        pi_refactor_tests::wait_until("the move waits", || {
            lab.repo.join(".git/pi-refactor/move/lock").exists()
        });
        std::fs::remove_file(lab.repo.join(".git/index.lock")).unwrap();
    });
    assert_eq!(lab.sh("cat top"), "top");
}

#[test]
fn places_with_nothing_to_go_back_to() {
    let mut lab = Lab::new();
    assert_eq!(lab.ask_error(3, &["status"])["code"], "not_a_repository");
    lab.sh("git init -q");
    assert_eq!(
        lab.ask_error(3, &["refactor", "--yes"])["code"],
        "no_commit"
    );
    assert_eq!(lab.ask_error(3, &["undo", "--yes"])["code"], "no_backup");
    lab.repo = lab.home.clone();
    lab.sh(&format!("git init -q; {PROJECT}"));
    assert_eq!(lab.ask_error(3, &["start"])["code"], "home_folder");
    assert_eq!(
        lab.ask_error(3, &["refactor", "--yes", "BASE=HEAD"])["code"],
        "home_folder"
    );
}

#[test]
fn variables_that_point_at_another_repository_are_dropped() {
    let mut lab = started("git clone -q . ../other");
    lab.sh("echo x | tee top >../other/top");
    for (name, path) in [
        ("GIT_DIR", "other/.git"),
        ("GIT_WORK_TREE", "other"),
        ("GIT_INDEX_FILE", "index"),
    ] {
        lab.env.insert(name.into(), lab.top.join(path).into());
    }
    restart(&lab, &[]);
    assert_eq!(lab.sh("cat top ../other/top"), "top\nx");
}

#[test]
fn linked_worktrees_have_their_own_sessions_and_backups() {
    let mut lab = project("git worktree add -q ../linked");
    let mut attempts = Vec::new();
    for name in ["repo", "linked"] {
        lab.repo = lab.top.join(name);
        let base = lab.state();
        lab.ask(&["start", "--session", "s"]);
        lab.sh(&format!("{ATTEMPT}; echo {name} >top"));
        attempts.push((name, lab.state()));
        restart(&lab, &[]);
        assert_eq!(lab.state(), base);
    }
    assert_eq!(
        column(&lab.ask(&["recover", "list"])["backups"], "branch"),
        ["linked"]
    );
    assert_eq!(
        column(&lab.ask(&["recover", "list", "--all"])["backups"], "branch"),
        ["linked", "main"]
    );
    for (name, attempt) in attempts {
        lab.repo = lab.top.join(name);
        undo(&lab);
        let now = lab.state();
        assert_eq!(
            (now.files, now.head, now.index),
            (attempt.files, attempt.head, attempt.index)
        );
    }
}

#[test]
fn a_move_to_a_commit_leaves_what_a_filter_hides_in_a_clean_file() {
    let lab = super::started(
        "git config filter.strip.clean 'sed /OUTPUT/d'; echo '*.nb filter=strip' >.gitattributes
        (echo code; echo OUTPUT) >a.nb; git add -A; git commit -qm notebook",
    );
    lab.ask(&["refactor", "--yes", "--clean"]);
    assert_eq!(lab.sh("cat a.nb"), "code\nOUTPUT");
}
