//! The ref and the stash, with git as the oracle.

use super::{ATTEMPT, project, restart, started, undo};

const ATTEMPTS: [&str; 5] = [
    ATTEMPT,
    "git mv top moved; rm src/lib; git rm -q docs/guide; chmod +x src/main",
    "ln -s top link; mkdir -p a/b; echo deep >a/b/c; printf '\\0\\1' >binary",
    "echo staged >new; git add new; echo more >>new",
    "echo only >untracked",
];

#[test]
fn our_stash_has_the_trees_that_gits_would() {
    for attempt in ATTEMPTS {
        let lab = started("");
        let trees =
            "git rev-parse $s^{tree} $s^1 $s^2^{tree}; git ls-tree -r $s^3 2>/dev/null || true";
        lab.sh(attempt);
        let theirs = lab.sh(&format!(
            "cp -a . ../copy; cd ../copy; git stash -qu; s=stash; {trees}"
        ));
        let ours = restart(&lab, &[])["backup"]["stash"].take();
        assert_eq!(lab.sh(&format!("s={ours}; {trees}")), theirs, "{attempt}");
    }
}

#[test]
fn plain_git_recovers_the_attempt() {
    for attempt in ATTEMPTS {
        let lab = started("echo mine >notes");
        lab.sh(attempt);
        let state = lab.state();
        let backup = restart(&lab, &[])["backup"].take();
        let [id, reference, stash] =
            ["id", "ref", "stash"].map(|key| backup[key].as_str().unwrap());
        assert_eq!(
            lab.sh(&format!("git log -1 --format=%s {stash}")),
            format!("On main: pi-refactor backup {id}")
        );
        lab.sh(&format!(
            "git reset -q --hard {reference}; git stash apply --index {stash}"
        ));
        assert_eq!(lab.state(), state, "{attempt}");
    }
}

#[test]
fn what_stays_is_in_no_stash() {
    let lab = started("echo mine >>top; git stash push -q -m mine");
    lab.sh("echo forced >a.tmp; git add -f a.tmp; echo kept | tee kept >top");
    assert!(restart(&lab, &["--keep", "kept", "--keep", "top"])["backup"]["stash"].is_null());
    assert_eq!(lab.sh("git stash list"), "stash@{0}: On main: mine");
}

#[test]
fn the_npm_packages_backups_are_restored() {
    for attempt in ATTEMPTS {
        let lab = project("git tag base; git switch -qc work");
        lab.sh(attempt);
        let (state, id) = (lab.state(), "20260301120000123");
        lab.sh(&format!(
            "git update-ref refs/pi-refactor/backups/{id} HEAD; git stash push -qu -m 'pi-refactor backup {id}'
            git reset -q --hard base; echo later >later"
        ));
        let later = lab.state();
        assert_eq!(
            lab.ask(&["recover", "list"])["backups"][0]["stash"],
            lab.sh("git rev-parse stash")
        );
        lab.ask(&["recover", "restore", id, "--yes"]);
        assert_eq!(lab.state(), state, "{attempt}");
        undo(&lab);
        assert_eq!(lab.state(), later, "{attempt}");
    }
}
