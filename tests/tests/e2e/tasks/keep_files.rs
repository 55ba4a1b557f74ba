//! A fresh session on the work as it is.

use serde_json::json;

use super::{Session, kinds, project};

#[test]
fn no_file_changes_and_a_later_restart_still_goes_to_the_base() {
    let lab = project("");
    let mut first = Session::start(&lab, "first");
    first.turn(
        "Fix a.",
        "echo x >>a; git commit -qam wip; echo y >new; git add new",
    );
    lab.sh("echo mine >notes");
    let drifted = lab.state();
    let moved = first.restart(&["--keep-files"]);
    assert_eq!(lab.state(), drifted);
    assert_eq!(
        (&moved["files"], &moved["keeps_files"]),
        (&json!([]), &json!(true))
    );

    lab.sh("echo more >>notes");
    let mut second = Session::after(&lab, "second", &moved);
    second.turn("Go.", "echo z >>a");
    second.restarts_to(
        "git status --short; git log --format=%s; cat notes",
        "?? notes\nbase\nmine\nmore",
    );
}

#[test]
fn a_conflict_is_asked_about_when_the_files_do_go_back() {
    let lab = project("");
    let mut first = Session::start(&lab, "first");
    first.turn("Write it.", "echo agent >new");
    lab.sh("echo mine >new");
    let moved = first.restart(&["--keep-files"]);
    assert_eq!(kinds(&moved), [""; 0]);

    let mut second = Session::after(&lab, "second", &moved);
    second.turn("Go.", "echo z >>a");
    assert_eq!(second.plan(&[])["questions"][0]["paths"], json!(["new"]));
    second.restart(&["--keep-between-turns"]);
    assert_eq!(lab.sh("git status --short; cat new"), "?? new\nmine");
}
