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

#[test]
fn the_users_entries_pop_as_they_would_have() {
    let lab = started("");
    attempt(&lab);
    stash(&lab, "first");
    stash(&lab, "second");
    let ours = attempt(&lab);
    lab.ask(&["undo", "--yes"]);
    attempt(&lab);
    assert_eq!(titles(&lab), "second first ours ours ours");
    lab.sh(
        "git gc -q --prune=now; git fsck; test -z \"$(git rev-parse stash@{4} 2>&1 >/dev/null)\"",
    );
    lab.sh("git stash pop -q; test -f second; git stash pop -q; test -f first; git diff --quiet");
    lab.sh(&format!("git stash apply -q {ours}; grep -q agent top"));
}

#[test]
fn an_entry_that_an_earlier_release_left_on_top_sinks() {
    let lab = started("");
    let ours = attempt(&lab);
    lab.sh("git stash list --format=%gs >../title; git stash clear");
    stash(&lab, "mine");
    lab.sh(&format!(
        "git stash store -m \"$(cat ../title)\" {ours}; git pack-refs --all"
    ));
    restart(&lab);
    assert_eq!(titles(&lab), "mine ours");
    assert_eq!(lab.sh("git log -1 --format=%s refs/stash"), "On main: mine");
}

#[test]
fn an_entry_that_outlived_the_lists_log_still_pops() {
    for loss in [
        "git reflog expire --expire=now --all",
        "git reflog expire --expire=now --all; git gc -q",
        "git pack-refs --all; rm -r .git/logs",
    ] {
        let lab = started("");
        stash(&lab, "mine");
        lab.sh(loss);
        attempt(&lab);
        assert_eq!(titles(&lab), "mine ours", "{loss}");
        lab.ask(&PRUNE_ALL);
        lab.sh("git gc -q --prune=now; git stash pop -q; test -f mine");
    }
}

#[test]
fn an_entry_that_is_pushed_just_before_ours_is_never_covered() {
    let mut lab = started("");
    let shim = r#"mkdir ../bin; cat >../bin/git <<END; chmod +x ../bin/git
#!/bin/sh
case "\$*" in *update-ref*"pi-refactor backup"*)
    [ ! -e ../mine ] || { $(which git) stash store -m mine \$(cat ../mine); rm ../mine; }
    $(which git) "\$@"; status=\$?; $(which git) stash list -1 --format=%gs >>../tops; exit \$status
esac
exec $(which git) "\$@"
END
        echo mine >>top; git stash create >../mine; git checkout -q top; echo "$PWD/../bin:$PATH""#;
    lab.env.insert("PATH".into(), lab.sh(shim).into());
    attempt(&lab);
    assert_eq!(lab.sh("uniq ../tops"), "mine");
    assert_eq!(titles(&lab), "mine ours");
}

#[test]
fn a_prune_loses_no_entry_that_is_pushed_meanwhile() {
    let lab = started("git worktree add -q ../linked");
    let pusher = "cd ../linked; echo x >>top; n=0; until [ -e ../stop ]; do n=$((n + 1))
        ! git stash store -qm $n $(git stash create $n) || echo $n >>../pushed; done";
    let mut pusher = lab.command("bash").args(["-c", pusher]).spawn().unwrap();
    for _ in 0..4 {
        attempt(&lab);
        attempt(&lab);
        lab.ask(&PRUNE_ALL);
    }
    lab.sh("touch ../stop");
    pusher.wait().unwrap();
    assert_eq!(titles(&lab), lab.sh("sort -rn ../pushed | xargs"));
}

#[test]
fn a_kill_under_the_lock_leaves_the_list_usable() {
    for order in ["replace-stash-list:1:kill", "replace-stash-list:2:kill"] {
        let mut lab = started("");
        let ours = attempt(&lab);
        lab.sh("git stash clear");
        stash(&lab, "mine");
        let id = &backup_ids(&lab)[0];
        lab.sh(&format!(
            "git stash store -m 'On main: pi-refactor backup {id}' {ours}"
        ));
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
fn with_a_reftable_our_stashes_stay_out_of_the_list_and_none_is_dropped_by_position() {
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
    assert_eq!(lab.sh("git for-each-ref 'refs/pi-refactor-*'"), "");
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
