//! The stash list is the user's.

use super::*;

const PRUNE_ALL: [&str; 5] = ["recover", "prune", "--keep", "0", "--yes"];

/// Newest first, with each of ours as `ours`.
fn titles(lab: &Lab) -> String {
    lab.sh(
        "git stash list --format=%gs | sed 's/.*pi-refactor backup.*/ours/; s/On .*: //' | xargs",
    )
}

fn stash(lab: &Lab, title: &str) {
    lab.sh(&format!(
        "echo {title} >{title}; git stash push -qum {title}"
    ));
}

/// Gives the backup's stash.
fn attempt(lab: &Lab) -> String {
    lab.sh("echo agent >>top");
    let moved = lab.ask(&["refactor", "--yes", "--session", "s"]);
    moved["backup"]["stash"].as_str().unwrap().into()
}

/// An attempt whose stash is in the list, as earlier releases left it.
fn listed_attempt(lab: &Lab) {
    let ours = attempt(lab);
    lab.sh(&format!(
        "until git stash store -m \"$(git log -1 --format=%s {ours})\" {ours}; do :; done
        git update-ref -d refs/pi-refactor-stash-{ours}"
    ));
}

#[test]
fn no_pop_gives_our_stash_and_git_applies_it_after_a_gc() {
    let lab = started("");
    let ours = attempt(&lab);
    lab.sh("git stash; ! git stash pop; git diff --quiet");
    stash(&lab, "first");
    stash(&lab, "second");
    attempt(&lab);
    lab.ask(&["undo", "--yes"]);
    attempt(&lab);
    assert_eq!(titles(&lab), "second first");
    lab.sh(COLLECT);
    lab.sh(&format!("git stash apply -q {ours}; grep -q agent top"));
    lab.ask(&PRUNE_ALL);
    assert_eq!(lab.sh("git for-each-ref 'refs/pi-refactor-stash-*'"), "");
}

fn prune_around_the_users_entries(lab: &Lab) {
    listed_attempt(lab);
    stash(lab, "first");
    attempt(lab);
    listed_attempt(lab);
    stash(lab, "second");
    listed_attempt(lab);
    assert_eq!(titles(lab), "ours second ours first ours");
    let listed = lab.ask(&["recover", "list"]);
    let stashes = column(&listed["backups"], "stash");
    assert!(stashes.iter().all(|stash| stash.is_string()), "{listed}");
    lab.ask(&PRUNE_ALL);
    assert_eq!(titles(lab), "second first");
    lab.sh("git fsck; git stash pop -q; test -f second; git stash pop -q; test -f first");
}

#[test]
fn a_prune_takes_the_entries_of_earlier_releases_and_no_other() {
    prune_around_the_users_entries(&started(""));
}

fn with_relocated_refs(format: &str) -> Lab {
    let lab = Lab::with_newest_tools();
    lab.sh(&format!(
        "mkdir ../refs; GIT_REFERENCE_BACKEND={format}://$(cd ../refs; pwd) git init -q; {PROJECT}"
    ));
    lab.ask(&["start", "--session", "s"]);
    lab
}

#[test]
#[cfg_attr(not(has_relocated_refs), ignore = "needs git 2.54")]
fn so_it_does_where_refs_are_relocated() {
    prune_around_the_users_entries(&with_relocated_refs("files"));
}

#[test]
#[cfg_attr(not(has_relocated_refs), ignore = "needs git 2.54")]
fn a_cherry_pick_is_seen_where_refs_are_relocated() {
    for format in ["files", "reftable"] {
        let lab = with_relocated_refs(format);
        lab.sh("echo x >>top; git commit -qam x; ! git cherry-pick HEAD");
        let error = lab.ask_error(3, &["refactor", "--yes"]);
        assert_eq!(error["code"], "operation_in_progress", "{format}");
    }
}

#[test]
fn an_entry_that_outlived_the_lists_log_is_pruned_only_if_it_is_ours() {
    for loss in [
        "git reflog expire --expire=now --all",
        "git reflog expire --expire=now --all; git gc -q",
        "git pack-refs --all; rm -r .git/logs",
    ] {
        let lab = started("");
        listed_attempt(&lab);
        lab.sh(loss);
        lab.ask(&PRUNE_ALL);
        assert_eq!(lab.sh("git for-each-ref refs/stash"), "", "{loss}");
        listed_attempt(&lab);
        stash(&lab, "mine");
        lab.sh(loss);
        lab.ask(&PRUNE_ALL);
        lab.sh("git gc -q --prune=now; git stash apply -q $(git rev-parse stash); test -f mine");
    }
}

#[test]
fn a_prune_loses_no_entry_that_is_pushed_meanwhile() {
    let lab = started("git worktree add -q ../linked; touch ../go");
    let pusher = "cd ../linked; echo x >>top; n=0; while [ -e ../go ]; do n=$((n + 1))
        ! git stash store -qm $n $(git stash create $n) || echo $n >>../pushed; done";
    let mut pusher = lab.command("bash").args(["-c", pusher]).spawn().unwrap();
    for _ in 0..4 {
        listed_attempt(&lab);
        listed_attempt(&lab);
        lab.ask(&PRUNE_ALL);
    }
    lab.sh("rm ../go");
    pusher.wait().unwrap();
    assert_eq!(titles(&lab), lab.sh("sort -rn ../pushed | xargs"));
}

#[test]
fn a_kill_under_the_lock_leaves_the_list_usable() {
    for order in ["replace-stash-list:1:kill", "replace-stash-list:2:kill"] {
        let mut lab = started("");
        stash(&lab, "mine");
        listed_attempt(&lab);
        lab.env.insert("PI_REFACTOR_FAIL".into(), order.into());
        assert_eq!(lab.ask_error(1, &PRUNE_ALL)["code"], "daemon_died");
        lab.env.remove("PI_REFACTOR_FAIL");
        lab.ask(&PRUNE_ALL);
        assert_eq!(titles(&lab), "mine");
        lab.sh("git stash pop -q; test -f mine");
    }
}

#[test]
fn a_rollback_takes_only_its_own_entry() {
    let mut lab = started("");
    stash(&lab, "mine");
    lab.sh("echo agent >>top");
    lab.env
        .insert("PI_REFACTOR_FAIL".into(), "commit:1:kill".into());
    lab.ask_error(1, &["refactor", "--yes"]);
    lab.env.remove("PI_REFACTOR_FAIL");
    lab.sh("git worktree add -q ../linked; cd ../linked; echo x >>top; git stash push -qm later");
    lab.ask(&["status"]);
    assert_eq!(titles(&lab), "later mine");
}

#[test]
#[cfg_attr(not(has_reftable), ignore = "needs git 2.45")]
fn with_a_reftable_no_entry_is_dropped_by_position() {
    let lab = Lab::new();
    lab.sh(&format!("git init -q --ref-format=reftable; {PROJECT}"));
    lab.ask(&["start", "--session", "s"]);
    stash(&lab, "mine");
    let ours = attempt(&lab);
    assert_eq!(titles(&lab), "mine");
    assert_eq!(lab.ask(&["recover", "list"])["backups"][0]["stash"], ours);
    lab.sh(&format!(
        "git gc -q --prune=now; git stash apply -q {ours}; grep -q agent top"
    ));
    lab.sh("git init -q --bare ../remote; git push -q --mirror ../remote");
    lab.sh(&format!("! git -C ../remote cat-file -e {ours}"));

    let id = &backup_ids(&lab)[0];
    lab.sh(&format!(
        "git stash store -m 'On main: pi-refactor backup {id}' {ours}"
    ));
    let warnings = lab.ask(&PRUNE_ALL)["warnings"].to_string();
    assert!(warnings.contains(&format!("{id}\\\" stays")), "{warnings}");
    assert_eq!(titles(&lab), "ours mine");
    assert_eq!(lab.sh("git for-each-ref 'refs/pi-refactor-stash-*'"), "");
}

#[test]
fn with_the_stash_turned_off_there_is_none_and_undo_works() {
    let lab = started("");
    lab.configure("[backups]\nstash = false");
    lab.sh(ATTEMPT);
    let attempted = lab.state();
    assert!(lab.ask(&["refactor", "--yes"])["backup"]["stash"].is_null());
    let warnings = lab.ask(&["recover", "show", "latest"])["warnings"].to_string();
    assert!(warnings.contains("only its commits"), "{warnings}");
    lab.ask(&["undo", "--yes"]);
    assert_eq!((lab.state(), &*titles(&lab)), (attempted, ""));
}
