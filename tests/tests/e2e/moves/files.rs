//! Bytes, modes, links, folders and the index.

use super::case::cases;
use super::{ATTEMPT, project, restart, started, undo};

cases! {
    a_folder_that_became_a_link_that_loops { attempt: "rm -r docs; ln -s docs/loop docs" }
    an_ordinary_attempt { after_restart: "test -z \"$(git diff-files)\"" }
    an_attempt_that_changed_nothing { attempt: "" }
    deletions_and_renames { attempt: "git mv src source; git commit -qm move; git rm -q top; rm -r docs", after_restart: "test ! -e source" }
    the_users_earlier_work_comes_back {
        before: "echo mine >>top; echo staged >>src/lib; git add src/lib; echo more >>src/lib; rm docs/guide
            git rm -q --cached src/main; mkdir -m 750 notes; echo n >notes/n; echo i >intended; git add -N intended",
        attempt: "git add -A; git commit -qm all; rm -r notes; echo theirs >top; echo back >docs/guide",
        after_restart: "test $(stat -c %a notes) = 750",
    }
    content_that_is_only_staged { attempt: "echo only >ghost; echo v1 >top; git add ghost top; rm ghost; echo v2 >top" }
    intent_to_add { attempt: "echo n >new; : >empty; echo g >gone; git add -N new empty gone; rm gone" }
    intent_to_add_over_a_staged_deletion { attempt: "git rm -q --cached top; git add -N top" }
    a_file_becomes_a_folder { attempt: "rm top; mkdir -p top/deep top/empty; echo x >top/deep/x; echo t >top/x.tmp", after_undo: "test -d top/empty" }
    a_folder_becomes_a_file { attempt: "git rm -qr src; echo file >src; git add src; git commit -qm flat" }
    a_folder_becomes_an_ignored_file { attempt: "rm -r docs; echo precious >docs; echo docs >>.git/info/exclude" }
    a_link_out_of_the_worktree_is_not_followed {
        attempt: "mkdir ../elsewhere; echo other >../elsewhere/guide; rm -r docs; ln -s ../elsewhere docs; ln -sf ../elsewhere/guide top",
        after_restart: "test $(cat ../elsewhere/*) = other",
        after_undo: "test $(cat ../elsewhere/*) = other",
    }
    tracked_links { before: "ln -s top a; ln -s src b; git add a b; git commit -qm links", attempt: "ln -sfn docs a; rm b; echo plain >b" }
    modes_come_back {
        before: "chmod 640 top; chmod 750 src/main; git commit -qam modes",
        attempt: "echo x >>top; chmod 750 top; chmod 640 src/main; mkdir -m 700 keys; echo k >keys/k; chmod 400 keys/k",
        after_undo: "test $(stat -c %a keys) = 700",
    }
    the_executable_bit_where_git_ignores_it {
        before: "git config core.fileMode false; chmod 755 top",
        attempt: "echo x >>top; echo s >run; chmod 755 run",
    }
    odd_names {
        before: r#"echo 0 >$'tab\t"quote"\\'; git add -A; git commit -qm odd"#,
        attempt: r#"rm tab*; for name in $'a\nb' $'\xe9' '[x]' ./--force ':!x' ' lead' 'git~1' 'back\x41' 'üñí'; do echo 1 >"$name"; done
            git add ./$'\xe9' ./--force"#,
    }
    a_large_tracked_file { attempt: "head -c 17000000 /dev/zero >top; git add top; echo tail >>top" }
    assume_unchanged_edits { before: "git update-index --assume-unchanged top src/lib; echo mine >top", attempt: "echo theirs >top; rm src/lib" }
    skip_worktree_edits { before: "git update-index --skip-worktree top src/lib; echo mine >top; rm src/lib", attempt: "rm top; echo theirs >src/lib" }
    flags_that_the_attempt_set { attempt: "git update-index --skip-worktree top; git update-index --assume-unchanged src/lib; echo x | tee top >src/lib" }
    flags_that_the_attempt_cleared { before: "git update-index --skip-worktree top", attempt: "git update-index --no-skip-worktree top" }
    an_edit_that_keeps_size_and_mtime {
        before: "git config core.trustctime false; touch -d 2020-01-01 top; git update-index --refresh; sleep 1.1",
        attempt: "echo pot >top; touch -d 2020-01-01 top",
    }
    a_folder_that_the_move_did_not_empty_stays { before: "mkdir uploads", attempt: "mkdir -p cache/empty; echo x >cache/x", after_restart: "test -d uploads -a -d cache/empty" }
    a_fifo_in_the_way { attempt: "rm top; mkfifo top", refusal: Some("in_the_way") }
    a_fifo_in_a_folder_in_the_way { attempt: "rm top; mkdir top; mkfifo top/pipe", refusal: Some("in_the_way") }
}

#[test]
fn untouched_files_keep_their_times() {
    let lab =
        started("touch -d 2020-01-01 top docs/guide; echo mine >notes; touch -d 2020-01-01 notes");
    lab.sh(&format!("{ATTEMPT}; git rm -q --cached top"));
    let times = || lab.sh("stat -c '%i %y' top docs/guide notes");
    let before = times();
    restart(&lab, &[]);
    assert_eq!(times(), before);
}

#[test]
fn the_callers_folder_stays_and_cannot_give_way_to_a_file() {
    let lab = started("");
    lab.sh("mkdir -p new/here; echo x >new/here/x");
    lab.ask(&["-C", "new/here", "refactor", "--yes", "--session", "s"]);
    assert_eq!(lab.sh("find new"), "new\nnew/here");

    lab.sh("rm top; mkdir top");
    assert_eq!(
        lab.ask_error(3, &["-C", "top", "refactor", "--yes", "--session", "s"])["code"],
        "in_the_way"
    );
}

#[test]
fn new_files_and_folders_follow_the_callers_umask() {
    let lab = started("");
    lab.sh(&format!(
        "rm -r docs; umask 027; {:?} refactor --yes --session s",
        pi_refactor_tests::binary()
    ));
    assert_eq!(lab.sh("stat -c %a docs/guide"), "640");
    assert_eq!(lab.sh("stat -c %a docs"), "750");
}

#[test]
fn undo_backs_up_later_work_first() {
    let lab = started("");
    lab.sh(ATTEMPT);
    let first = lab.state();
    restart(&lab, &[]);
    lab.sh("echo second >top; git commit -qam second; echo more >scratch");
    let second = lab.state();
    assert_eq!(undo(&lab)["commit_count"], 1);
    assert_eq!(lab.state(), first);
    undo(&lab);
    assert_eq!(lab.state(), second);
}

#[test]
#[cfg_attr(not(has_leases), ignore = "needs file leases")]
fn a_file_that_a_program_holds_open_is_followed() {
    use std::io::Write;

    let lab = started("");
    let mut log = std::fs::File::create(lab.repo.join("server.out")).unwrap();
    log.write_all(b"before\n").unwrap();
    let warnings = restart(&lab, &[])["warnings"].to_string();
    assert!(
        warnings.contains("still has the old server.out open"),
        "{warnings}"
    );
    log.write_all(b"after\n").unwrap();
    undo(&lab);
    assert_eq!(lab.sh("cat server.out"), "before\nafter");
}

#[test]
fn a_moved_repository_keeps_its_bases_and_backups() {
    let mut lab = project("echo mine >notes");
    let base = lab.state();
    lab.ask(&["start", "--session", "s"]);
    lab.sh(ATTEMPT);
    let attempt = lab.state();
    for (name, command, state) in [
        ("second", &["refactor", "--yes"], base),
        ("third", &["undo", "--yes"], attempt),
    ] {
        std::fs::rename(&lab.repo, lab.top.join(name)).unwrap();
        lab.repo = lab.top.join(name);
        lab.ask(command);
        assert_eq!(lab.state(), state);
    }
}
