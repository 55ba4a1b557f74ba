//! `recover show`, `recover diff` and `recover restore --branch`.

use pi_refactor_tests::Lab;
use serde_json::json;

use super::*;

/// After the restart and a `git gc`, the patch and the branch must each give the attempt's files again.
#[track_caller]
fn patch_and_branch_give_the_attempt(lab: &Lab, attempt: &str) {
    lab.sh(attempt);
    let attempted = lab.state();
    let id = restart(lab);
    lab.sh(COLLECT);
    let restarted = lab.state();
    assert_ne!(restarted.files, attempted.files);
    apply_diff(lab, &id);
    assert_eq!(lab.state().files, attempted.files);

    restart(lab);
    lab.sh(COLLECT);
    lab.ask(&["recover", "restore", &id, "--branch", "again"]);
    let now = lab.state();
    assert_eq!(
        (now.files, now.index, now.head),
        (restarted.files, restarted.index, restarted.head)
    );
    lab.sh("git stash -qu; git switch -q again; git fsck --no-dangling");
    assert_eq!(lab.state().files, attempted.files);
}

#[test]
fn committed_staged_and_untracked_work() {
    patch_and_branch_give_the_attempt(&started(""), ATTEMPT);
}

#[test]
fn on_top_of_the_users_own_uncommitted_work() {
    let lab = started("echo mine >>src/lib; echo mine >notes; echo staged >added; git add added");
    patch_and_branch_give_the_attempt(&lab, &format!("{ATTEMPT}; echo more >>notes"));
}

#[test]
fn binary_files_links_modes_and_odd_names() {
    let attempt = r#"head -c 70000 /dev/urandom >noise; ln -s src/main link; ln -s nowhere src/dangling; chmod +x top
        printf 'caf\351\n' >latin1; : >empty; git mv src/lib src/moved; echo n >intended; git add -N intended
        for name in 'a b' $'new\nline' $'\xff' '"q"' '-n' ':(top)*'; do echo odd >"./$name"; done"#;
    patch_and_branch_give_the_attempt(&started(""), attempt);
}

#[test]
fn files_and_folders_that_change_places() {
    let attempt = "git rm -q top; mkdir top; echo in >top/in; git add top; git commit -qm folder; rm -r src; echo f >src";
    patch_and_branch_give_the_attempt(&started(""), attempt);
}

#[test]
#[cfg_attr(not(has_reftable), ignore = "needs git 2.45")]
fn in_a_sha256_repository_with_a_reftable() {
    let lab = Lab::new();
    lab.sh(&format!(
        "git init -q --object-format=sha256 --ref-format=reftable; {PROJECT}; echo mine >notes"
    ));
    lab.ask(&["start", "--session", "s"]);
    patch_and_branch_give_the_attempt(&lab, ATTEMPT);
}

#[test]
fn through_a_filter_that_is_a_script_of_the_project() {
    let lab = started(
        "mkdir tools; echo 'exec tr a-z n-za-m' >tools/rot13; echo '*.key filter=rot13' >.gitattributes
        git config filter.rot13.clean 'sh tools/rot13'; git config filter.rot13.smudge 'sh tools/rot13'
        echo first >src/old.key; git add -A; git commit -qm filter",
    );
    patch_and_branch_give_the_attempt(&lab, "echo second >>src/old.key; echo secret >new.key");
    assert_eq!(lab.sh("git cat-file blob again:new.key"), "frperg");
}

#[test]
fn through_the_attempts_own_attributes() {
    let attempt = r"echo '*.bat text eol=crlf' >.gitattributes; printf 'a\r\nb\r\n' >run.bat";
    let lab = started("");
    lab.sh(attempt);
    restart(&lab);
    lab.ask(&["recover", "restore", "latest", "--branch", "again"]);
    assert_eq!(lab.sh("git cat-file blob again:run.bat"), "a\nb");
}

#[test]
fn with_lfs() {
    let lab = started(
        "git lfs install --local; git lfs track '*.bin'; head -c 3000 /dev/urandom >old.bin
        git add -A; git commit -qm lfs",
    );
    patch_and_branch_give_the_attempt(
        &lab,
        "head -c 10 /dev/urandom >>old.bin; head -c 3000 /dev/urandom >new.bin",
    );
    assert!(
        lab.sh("git cat-file blob again:new.bin")
            .starts_with("version https://git-lfs")
    );
}

#[test]
fn what_git_ignored_or_what_stayed_is_in_no_patch_and_no_branch() {
    let before =
        "echo SECRET >old.log; echo plain >local; echo plain >config; git add local config; git commit -qm more
        git update-index --skip-worktree local; echo SECRET >local";
    let attempts = [
        "echo .env >>.gitignore; echo SECRET >.env",
        ": >.gitignore; echo SECRET >new.log",
        "git add -f old.log",
        "git rm -q --cached config; echo config >>.gitignore; git commit -qam untrack; echo SECRET >config",
    ];
    for attempt in attempts {
        for last_move in [
            &["refactor", "--yes", "--session", "s"][..],
            &["rewind", "0", "--yes"],
        ] {
            let lab = started(before);
            lab.sh(&format!("{attempt}; echo work >work"));
            lab.ask(last_move);
            let patch = lab.run(&["recover", "diff", "latest"]).stdout;
            assert!(
                patch.contains("+work") && !patch.contains("SECRET"),
                "{attempt}: {patch}"
            );
            lab.ask(&["recover", "restore", "latest", "--branch", "again"]);
            let history = lab.sh("git log -p again");
            assert!(
                history.contains("+work") && !history.contains("SECRET"),
                "{attempt}: {history}"
            );
            apply_diff(&lab, "latest");
            assert_eq!(lab.sh("cat old.log local work"), "SECRET\nSECRET\nwork");
        }
    }
}

#[test]
fn a_secret_that_the_attempt_committed_is_not_in_the_patch() {
    let lab = started("echo SECRET >old.log");
    lab.sh("git add -f old.log; echo work >>top; git commit -qam careless");
    restart(&lab);
    assert!(
        !lab.run(&["recover", "diff", "latest"])
            .stdout
            .contains("SECRET")
    );
    apply_diff(&lab, "latest");
    assert_eq!(lab.sh("cat old.log top"), "SECRET\ntop\nwork");
}

#[test]
fn the_backup_of_an_undo_is_compared_with_the_tasks_base() {
    let lab = started("echo mine >notes");
    lab.sh(ATTEMPT);
    restart(&lab);
    lab.sh("echo second >second");
    lab.ask(&["undo", "--yes"]);
    let stat = lab.ask(&["recover", "diff", "latest", "--stat"]);
    assert_eq!(
        stat["text"],
        " second | 1 +\n 1 file changed, 1 insertion(+)\n"
    );
}

#[test]
fn two_attempts_are_compared() {
    let lab = started("");
    lab.sh(ATTEMPT);
    let first = restart(&lab);
    lab.sh("echo other >>src/main; echo second >second");
    let attempted = lab.state();
    let second = restart(&lab);
    lab.ask(&["recover", "restore", &first, "--yes"]);
    apply_diff(&lab, &format!("{first} {second}"));
    assert_eq!(lab.state().files, attempted.files);
}

#[test]
fn a_branch_needs_a_name_that_is_valid_and_free() {
    let lab = started("git branch taken; git branch folder/inside");
    lab.sh("echo 1 >>top; git commit -qam attempt");
    let head = lab.sh("git rev-parse HEAD");
    restart(&lab);
    let before = lab.state();
    let refusal = |status, name| {
        lab.ask_error(
            status,
            &["recover", "restore", "latest", &format!("--branch={name}")],
        )
    };
    for name in ["", "-f", "a b", "a..b", "HEAD", "@{-1}", "x\ny"] {
        assert_eq!(refusal(2, name)["code"], "bad_branch_name", "{name:?}");
    }
    for name in ["main", "taken", "taken/inside", "folder"] {
        assert_eq!(refusal(3, name)["code"], "branch_exists", "{name:?}");
    }
    assert_eq!(lab.state(), before);
    let branched = lab.ask(&["recover", "restore", "latest", "--branch", "try/één"]);
    assert_eq!(
        branched,
        json!({ "branch": "try/één", "commit": head, "committed_work": false })
    );
}

#[test]
fn show_describes_the_attempt_and_its_git_commands_recover_it() {
    let lab = started("");
    let base = lab.sh("git rev-parse HEAD");
    lab.sh(ATTEMPT);
    let attempted = lab.state();
    let id = restart(&lab);
    let detail = lab.ask(&["recover", "show", &id[..12]]);
    assert_eq!(detail["base"], base);
    assert_eq!(column(&detail["commits"], "subject"), ["attempt"]);
    assert_eq!(
        detail["files"],
        json!(["scratch", "src/extra", "src/lib", "src/main", "top"])
    );
    assert!(
        detail["packet"]
            .as_str()
            .unwrap()
            .starts_with("# Refactor packet")
    );

    lab.sh("echo later >later");
    run_git_commands(&lab, &detail);
    assert_eq!(
        (lab.state().files, lab.state().index),
        (attempted.files, attempted.index)
    );

    lab.sh("git for-each-ref --format='delete %(refname)' 'refs/pi-refactor-stash-*' | git update-ref --stdin");
    let shown = lab.run(&["recover", "show", "latest"]);
    assert!(
        shown.stderr.contains("stash was dropped") && !shown.stdout.contains("stash apply"),
        "{shown:?}"
    );
    assert_eq!(
        lab.ask_error(3, &["recover", "show", "1999"])["code"],
        "unknown_backup"
    );
}

#[test]
fn a_diff_is_of_the_latest_takes_paths_and_adds_nothing_to_the_repository() {
    let lab = started("");
    lab.sh(&format!("{ATTEMPT}; echo new >src/untracked"));
    restart(&lab);
    lab.sh(COLLECT);
    let objects = || lab.sh("find .git/objects -type f | sort; ls ../state | grep diff- || true");
    let before = objects();
    let changed = |args: &[&str]| {
        let patch = lab.run(args).stdout;
        let names = patch.lines().filter_map(|it| it.strip_prefix("+++ b/"));
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        changed(&["recover", "diff"]),
        "scratch src/extra src/lib src/main src/untracked"
    );
    assert_eq!(
        changed(&["-C", "src", "recover", "diff", "--", "lib", "../scratch"]),
        "scratch src/lib"
    );
    assert_eq!(
        changed(&["recover", "diff", "@1", "--", "src/untracked"]),
        "src/untracked"
    );
    assert_eq!(objects(), before);
    assert_eq!(
        lab.ask_error(3, &["recover", "diff", "--", "typo"])["code"],
        "not_in_backup"
    );

    let trees = lab.ask(&["recover", "diff", "--", "top"]);
    let [old, new] = ["old_tree", "new_tree"].map(|key| trees[key].as_str().unwrap());
    assert_eq!(
        lab.sh(&format!("git diff --name-status {old} {new}")),
        "D\ttop"
    );
    assert_eq!(lab.sh("ls .git/objects/pack/*.pack | wc -l"), "1");
}

#[test]
fn a_files_escapes_never_reach_the_terminal() {
    let mut lab = started("");
    lab.sh(r"printf '\033]0;title\007\033[8mhidden\302\233\n' >trap");
    restart(&lab);
    for (pager, shown) in [
        ("", "+\\u{1b}]0;title"),
        ("cat", "\\u{1b}[8m"),
        ("sed s/hidden/paged/", "paged"),
    ] {
        lab.env.insert("GIT_PAGER".into(), pager.into());
        let (status, screen) =
            pi_refactor_tests::Terminal::run(&lab, &["recover", "diff"]).finish();
        assert_eq!(status, Some(0), "{screen}");
        assert!(
            screen.contains(shown) && screen.contains("\x1b[32m+"),
            "{screen:?}"
        );
        assert!(
            !screen.contains(['\x07', '\u{9b}']) && !screen.contains("\x1b[8m"),
            "{screen:?}"
        );
    }
    apply_diff(&lab, "");
    lab.sh(r"grep -q $'\033]0;title\007' trap");
}

#[test]
fn a_row_stands_for_its_backup_whatever_is_made_later() {
    let lab = started("");
    lab.sh("echo 1 | tee one >two");
    let first = restart(&lab);
    lab.sh("echo other | tee one >two");
    restart(&lab);
    for file in ["one", "two"] {
        lab.ask(&["recover", "restore", "@1", "--yes", "--", file]);
    }
    assert_eq!(lab.sh("cat one two"), "1\n1");
    let list = lab.ask(&["recover", "list"]);
    assert_eq!(column(&list["backups"], "row"), ["@4", "@3", "@2", "@1"]);
    assert_eq!(column(&list["backups"], "attempt")[2..], [2, 1]);
    assert_eq!(lab.ask(&["recover", "show", "@1"])["backup"]["id"], first);
    for unknown in ["@0", "@5", "@", "1"] {
        assert_eq!(
            lab.ask_error(3, &["recover", "show", unknown])["code"],
            "unknown_backup"
        );
    }
}
