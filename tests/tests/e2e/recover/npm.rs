//! Backups that the npm package made: a ref and a stash.

use pi_refactor_tests::Lab;
use serde_json::json;

use super::*;

const ID: &str = "20240102030405678";

fn attempted() -> Lab {
    let lab = Lab::new();
    lab.sh(&format!("git init -q; {PROJECT}; git tag base; {ATTEMPT}"));
    lab
}

fn restart_as_the_package_does(lab: &Lab) {
    lab.sh(&format!(
        "git update-ref refs/pi-refactor/backups/{ID} HEAD; git stash push -qu -m 'pi-refactor backup {ID}'
        git reset -q --hard base; git clean -qfd"
    ));
}

#[test]
fn one_is_listed_shown_diffed_and_branched_without_a_store() {
    let lab = attempted();
    let attempted = lab.state();
    restart_as_the_package_does(&lab);
    lab.sh("git commit -q --allow-empty -m later");

    let listed = &lab.ask(&["recover", "list"])["backups"][0];
    assert_eq!(
        [&listed["commits"], &listed["files"], &listed["branch"]],
        [&json!(1), &json!(5), &json!("main")]
    );
    let detail = lab.ask(&["recover", "show", "2024"]);
    assert_eq!(detail["base"], lab.sh("git rev-parse base"));
    apply_diff(&lab, ID);
    assert_eq!(lab.state().files, attempted.files);
    assert_eq!(
        lab.ask(&["recover", "restore", ID, "--branch", "again"])["committed_work"],
        true
    );
    lab.sh("git stash -qu; git switch -q again; test ! -e .git/pi-refactor");
    assert_eq!(lab.state().files, attempted.files);
    run_git_commands(&lab, &detail);
    assert_eq!(lab.state().index, attempted.index);
}

#[test]
fn with_its_stash_gone_one_still_has_its_commits() {
    let lab = attempted();
    restart_as_the_package_does(&lab);
    lab.sh(COLLECT);
    assert_eq!(
        lab.ask(&["recover", "show", ID])["files"],
        json!(["src/extra", "src/main"])
    );
    apply_diff(&lab, ID);
    assert_eq!(lab.sh("git status --porcelain"), "M src/main\n?? src/extra");
}

#[test]
fn single_files_come_back_from_one() {
    let lab = attempted();
    restart_as_the_package_does(&lab);
    lab.ask(&[
        "recover", "restore", ID, "--yes", "--", "scratch", "src/lib",
    ]);
    assert_eq!(
        lab.sh("git status --porcelain; cat scratch src/lib"),
        "M src/lib\n?? scratch\nscratch\nlib\n2"
    );
}

#[test]
fn a_prune_with_no_condition_takes_only_old_ones() {
    let lab = attempted();
    restart_as_the_package_does(&lab);
    lab.ask(&["start", "--session", "s"]);
    lab.sh(ATTEMPT);
    let recent = restart(&lab);
    assert_eq!(
        column(&lab.ask(&["recover", "prune", "--yes"])["backups"], "id"),
        [ID]
    );
    assert_eq!(lab.sh("git stash list"), "");
    assert_eq!(backup_ids(&lab), [recent]);
}

#[test]
fn a_stash_that_only_mentions_one_is_the_users() {
    let lab = attempted();
    lab.sh(&format!(
        "git update-ref refs/pi-refactor/backups/{ID} HEAD; git stash push -qm 'fixes: pi-refactor backup {ID}'"
    ));
    assert_eq!(
        column(&lab.ask(&["recover", "prune", "--yes"])["backups"], "id"),
        [ID]
    );
    assert_eq!(lab.sh("git stash list | wc -l"), "1");
}
