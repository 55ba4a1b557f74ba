//! What a move leaves alone.

use super::case::cases;
use super::{column, restart, started, undo};

const SMALL_LIMITS: &str = "[capture]\nmax_file_size = \"1 KiB\"\nmax_folder_files = 3";
const SUBMODULE: &str = "git init -q ../dep; git -C ../dep commit -q --allow-empty -m dep
    git submodule -q add ../dep dep; git commit -qm dep";

cases! {
    a_kept_empty_folder_in_the_way { attempt: "rm top; mkdir -p top/empty", flags: &["--keep", "top/empty"], refusal: Some("in_the_way") }
    a_kept_link_where_a_folder_was {
        before: "mkdir mine; echo mine >mine/notes",
        attempt: "rm -r mine; ln -s src mine",
        flags: &["--keep", "mine"],
        stay: &["mine"],
        told: &["mine"],
    }
    an_ignored_folder_of_which_the_base_ignores_only_a_part {
        before: r"printf 'logs/*\n!logs/seen\n' >>.gitignore",
        attempt: "echo logs/ >.gitignore; mkdir logs; echo x >logs/seen",
        stay: &["logs"],
        told: &["logs"],
    }
    an_ignored_file_that_moved_with_its_folder {
        before: "echo /src/local.db >>.gitignore; git commit -qam ignore; echo mine >src/local.db",
        attempt: "git mv src lib",
        stay: &["src/local.db", "lib/local.db"],
        told: &["lib/local.db"],
    }
    a_file_kept_by_way_of_a_link { before: "ln -s src link", attempt: "echo good >src/lib", flags: &["--keep", "link/lib"], stay: &["src/lib"], told: &["src/lib"] }
    ignored_files { before: "echo 1 >a.tmp", attempt: "echo 2 >a.tmp; mkdir out new; echo o >out/o; echo t >new/t.tmp; echo n >new/n", stay: &["a.tmp", "out", "new/t.tmp"] }
    a_rule_that_the_attempt_added { attempt: "echo secret >>.gitignore; echo key >secret; git commit -qam hide", stay: &["secret"], told: &["secret"] }
    a_rule_in_a_new_folder { attempt: "mkdir -p app/deps; echo deps/ >app/.gitignore; echo d >app/deps/d", stay: &["app/deps"], told: &["app/deps"] }
    a_folder_that_ignores_itself { attempt: "mkdir venv; echo '*' >venv/.gitignore; echo p >venv/p", stay: &["venv"] }
    a_rule_that_the_attempt_removed { attempt: "git rm -q .gitignore; mkdir out; echo o >out/o; echo t >src/t.tmp", stay: &["out", "src/t.tmp"] }
    a_rule_that_the_attempt_negated { attempt: "echo '!*.tmp' >src/.gitignore; echo t >src/t.tmp; git add -A", stay: &["src/t.tmp"] }
    a_rule_in_the_users_uncommitted_work { before: "echo mine >>.gitignore", attempt: "git checkout -q .gitignore; echo m >mine", stay: &["mine"] }
    a_rule_outside_the_worktree_that_is_gone {
        before: "echo local/ >.git/info/exclude; mkdir local; echo 1 >local/a",
        attempt: "rm .git/info/exclude; echo 2 >local/b",
        stay: &["local"],
        told: &["local"],
    }
    an_ignored_file_that_was_added_by_force { attempt: "mkdir out; echo o >out/o; git add -f out; git commit -qm forced", stay: &["out"] }
    an_ignored_file_where_the_target_has_one { attempt: "git rm -q --cached top; echo top >>.gitignore; git commit -qam untrack; echo precious >top" }
    an_ignored_file_that_the_move_creates {
        before: "echo tracked >kept.tmp; git add -f kept.tmp; git commit -qm forced",
        attempt: "git rm -q kept.tmp; git commit -qm gone",
    }
    an_ignored_folder_where_the_index_has_a_file {
        attempt: "echo x >cache; git add cache; rm cache; mkdir cache; echo c >cache/c; echo cache/ >>.gitignore",
        stay: &["cache"],
        told: &["cache"],
    }
    an_oversized_file { config: SMALL_LIMITS, attempt: "seq 999 >big; seq 999 >top", stay: &["big"], told: &["big"] }
    an_oversized_file_from_before { config: SMALL_LIMITS, before: "seq 999 >big", attempt: "echo small >big; git add big", stay: &["big"], told: &["big"] }
    an_oversized_file_where_the_target_has_one { config: SMALL_LIMITS, before: "echo mine >notes", attempt: "seq 999 >notes" }
    a_crowded_folder {
        config: SMALL_LIMITS,
        attempt: "mkdir -p many/in few; touch many/{a,b} many/in/{c,d} few/{a,b,c} src/{a,b,c,d}",
        stay: &["many"],
        told: &["many"],
    }
    a_nested_repository { attempt: "git init -q vendor/x; echo x >vendor/x/x; echo y >vendor/y", stay: &["vendor/x"], told: &["vendor/x"] }
    a_nested_repository_that_was_committed {
        attempt: "git init -q x; git -C x commit -q --allow-empty -m x; git add x 2>/dev/null; git commit -qm x",
        stay: &["x"],
        told: &["x"],
    }
    a_repository_made_inside_a_tracked_folder {
        attempt: "mkdir new; echo n >new/n; git add new; git init -q new; git init -q src; echo x >>src/lib",
        stay: &["new/.git", "src/.git"],
    }
    a_nested_repository_where_the_target_has_a_file { attempt: "rm top; git init -q top", refusal: Some("in_the_way") }
    a_nested_repository_where_the_target_has_a_folder { attempt: "git rm -qr docs; git init -q docs", refusal: Some("in_the_way") }
    a_submodule_goes_back_too { before: SUBMODULE, attempt: "echo x >dep/x; echo y >>top" }
    a_submodule_at_another_commit {
        before: SUBMODULE,
        attempt: "git -C dep commit -q --allow-empty -m more; git commit -qam bump",
        after_restart: "git diff --quiet",
    }
    a_submodule_that_the_attempt_added { attempt: SUBMODULE, stay: &["dep"], told: &["dep"] }
    a_submodule_without_changes { before: SUBMODULE, attempt: "echo y >>top" }
    kept_paths {
        attempt: "echo x | tee -a top src/lib docs/guide >docs/new; rm src/main; git commit -qam all",
        flags: &["--keep", "docs/", "--keep", "./src/../src/main"],
        stay: &["docs", "src/main"],
        told: &["docs/guide", "docs/new", "src/main"],
    }
    a_kept_path_in_the_way { attempt: "rm top; mkdir top; echo x >top/x", flags: &["--keep", "top/x"], refusal: Some("in_the_way") }
}

#[test]
fn later_restarts_spare_what_the_first_did() {
    let lab = started("");
    lab.sh("echo secret >>.gitignore; echo key >secret; echo good >docs/guide; echo local >.git/info/exclude; echo l >local");
    let first = restart(&lab, &["--keep", "docs"])["backup"]["id"].take();
    lab.sh("rm .git/info/exclude; echo junk >junk; git add -A; git commit -qm all");
    let second = restart(&lab, &[]);
    assert_eq!(
        lab.sh("cat secret docs/guide local; test ! -e junk"),
        "key\ngood\nl"
    );
    assert_eq!(
        column(&second["left_in_place"], "path"),
        ["local", "secret"]
    );

    // A new session inherits the same through the restart that opened it.
    let mut wire = crate::socket::Wire::connect(&lab);
    wire.hello(&lab);
    let restart = &second["backup"]["id"];
    wire.call(
        "start",
        serde_json::json!({ "cwd": lab.repo, "session": "next", "restart": restart }),
    );
    lab.sh("echo newer >secret; echo junk >junk");
    lab.ask(&["refactor", "--yes", "--session", "next"]);
    assert_eq!(lab.sh("cat secret; test ! -e junk"), "newer");

    lab.ask(&["recover", "restore", first.as_str().unwrap(), "--yes"]);
    assert_eq!(lab.sh("cat secret local"), "newer\nl");
}

#[test]
fn an_undone_restart_keeps_nothing_for_later_ones() {
    let lab = started("");
    lab.sh("echo edit >top");
    restart(&lab, &["--keep", "top"]);
    undo(&lab);
    restart(&lab, &[]);
    assert_eq!(lab.sh("cat top"), "top");
}

#[test]
fn a_path_to_keep_must_be_in_the_worktree() {
    let lab = started("");
    lab.sh("echo edit >top; echo edit >src/lib; ln -s repo ../link");
    for (path, code) in [
        ("tpo", "no_such_path"),
        ("../home", "outside_worktree"),
        (".git/config", "outside_worktree"),
    ] {
        assert_eq!(
            lab.ask_error(2, &["refactor", "--yes", "--keep", path])["code"],
            code
        );
    }
    let through_a_link = lab.top.join("link/top");
    lab.ask(&[
        "-C",
        "src",
        "refactor",
        "--yes",
        "--keep",
        "lib",
        "--keep",
        through_a_link.to_str().unwrap(),
    ]);
    assert_eq!(lab.sh("cat top src/lib"), "edit\nedit");
}
