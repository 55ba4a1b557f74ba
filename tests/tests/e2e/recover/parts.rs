//! `recover restore ID -- PATH…`.

use super::*;

#[test]
fn only_the_named_paths_come_back_and_undo_takes_them_away() {
    let lab = started("");
    lab.sh(&format!(
        "{ATTEMPT}; chmod 600 scratch; ln -s main src/link; echo other >other"
    ));
    let attempted = lab.state();
    restart(&lab);
    lab.sh(&format!(
        "{COLLECT}; echo later >>src/main; echo later >src/later"
    ));
    let before = lab.state();

    lab.ask(&[
        "-C",
        "src",
        "recover",
        "restore",
        "latest",
        "--yes",
        "--",
        ".",
        "../scratch",
    ]);
    let mut wanted = before.clone();
    wanted.files.extend(
        attempted
            .files
            .into_iter()
            .filter(|(name, _)| name.starts_with("src/") || name == "scratch"),
    );
    assert_eq!(lab.state(), wanted);
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.state(), before);
}

#[test]
fn a_file_that_the_attempt_deleted_goes_when_it_is_named() {
    let lab = started("");
    lab.sh("git rm -q top; git commit -qm attempt");
    restart(&lab);
    lab.ask(&["recover", "restore", "latest", "--yes", "--", "top"]);
    assert_eq!(lab.sh("git status --porcelain"), "D top");
}

#[test]
fn a_name_is_no_pattern_and_an_unknown_one_changes_nothing() {
    let lab = started("");
    lab.sh("echo star >'a*'; echo other >ab");
    let id = restart(&lab);
    let before = lab.state();
    let restore = ["recover", "restore", &id, "--yes", "--", "a*"];
    assert_eq!(
        lab.ask_error(3, &[&restore[..], &["missing"]].concat())["code"],
        "not_in_backup"
    );
    assert_eq!(
        lab.ask_error(2, &[&restore[..], &["../out"]].concat())["code"],
        "outside_worktree"
    );
    assert_eq!(lab.state(), before);
    lab.ask(&restore);
    assert_eq!(lab.sh("git status --porcelain"), "?? a*");
}

#[test]
fn the_attempt_stays_the_latest_while_files_are_taken_from_it() {
    let lab = started("");
    lab.sh(ATTEMPT);
    let id = restart(&lab);
    for path in ["scratch", "src/lib"] {
        lab.ask(&["recover", "restore", "latest", "--yes", "--", path]);
    }
    assert_eq!(lab.sh("cat scratch src/lib"), "scratch\nlib\n2");
    lab.ask(&["recover", "prune", "--keep", "1", "--yes"]);
    assert_eq!(backup_ids(&lab).last(), Some(&id));
}
