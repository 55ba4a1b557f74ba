//! Other programs at work beside a move: `git gc`, hooks, remotes, monitors and memory maps.

use std::io::{BufRead, BufReader, Write};

use super::*;

#[test]
fn git_gc_during_a_restart_leaves_the_index_whole() {
    let (lab, attempt, base) = drifted();
    hook_on(&lab, MAIN, "committed", "rm $0; git gc -q --prune=now");
    succeed(&lab, RESTART);
    assert_eq!(lab.sh("ls .git/hooks; git cat-file blob :mine"), "staged");
    assert_at_base(&lab, &base);
    succeed(&lab, UNDO);
    assert_eq!(lab.state(), attempt);
}

#[test]
fn a_staged_blob_that_git_has_lost_stops_no_move() {
    let lose = r"rm .git/objects/$(git rev-parse :mine | sed 's|^..|&/|')";
    let (lab, attempt, _) = drifted();
    succeed(&lab, RESTART);
    lab.sh(lose);
    assert!(succeed(&lab, UNDO).json()["backup"]["stash"].is_string());
    assert_eq!(lab.state(), attempt);

    lab.sh(&format!(
        "echo never stored >mine; git add mine; echo more >>mine; {lose}"
    ));
    assert!(
        succeed(&lab, RESTART)
            .stdout
            .contains("The backup has no stash")
    );
    assert_eq!(lab.sh("git cat-file blob :mine"), "staged");
}

#[test]
#[cfg_attr(not(has_config_hooks), ignore = "needs git 2.54")]
fn a_hook_in_the_config_cannot_block_a_rollback() {
    let (lab, attempt, _) = drifted();
    let main = lab.sh("git rev-parse main");
    lab.sh(&format!(
        r#"echo '[ $1 != prepared ] || ! grep -q " {main} {MAIN}"' >../veto
        git config hook.a=b.event reference-transaction; git config hook.a=b.command 'sh ../veto'"#
    ));
    assert_eq!(
        code_of(&run_with_fault(&lab, "commit:1:error", RESTART)),
        "io"
    );
    assert_eq!(lab.state(), attempt);
    assert_tidy(&lab, "after the rollback");
}

fn partial_clone() -> Lab {
    let lab = Lab::new();
    lab.sh(r#"git init -q ../remote; cd ../remote; git config uploadpack.allowFilter true
        for version in old new; do for n in 1 2 3 4; do echo $version$n >$n; done; git add -A; git commit -qm $version; done
        git clone -q --filter=blob:none "file://$PWD" ../repo"#);
    lab
}

#[test]
fn a_partial_clone_fetches_once_and_not_under_the_index_lock() {
    let lab = partial_clone();
    lab.sh(r#"printf 'ls %s/.git | grep -c index.lock >>%s/../fetches; exec git upload-pack "$@"' "$PWD" "$PWD" >../serve
        git config remote.origin.uploadPack "sh $PWD/../serve""#);
    lab.ask(&["refactor", "--yes", "BASE=HEAD~"]);
    assert_eq!(lab.sh("cat 1 4 ../fetches"), "old1\nold4\n0");
}

#[test]
fn a_partial_clone_needs_no_remote_for_a_checkpoint_or_for_what_it_has() {
    let lab = partial_clone();
    lab.ask(&["start", "--session", "s"]);
    let base = lab.state();
    lab.sh("git read-tree HEAD~; mv ../remote ../away");
    assert_eq!(lab.ask(&["checkpoint", "--session", "s"])["number"], 1);
    succeed(&lab, RESTART);
    assert_eq!(lab.state(), base);
}

#[test]
fn a_file_that_goes_missing_during_a_move_fails_it() {
    let (lab, attempt, _) = drifted();
    let remove_once_there = "rm $0; while [ ! -e deleted ]; do sleep 0.01; done; rm deleted";
    hook_on(&lab, MAIN, "committed", remove_once_there);
    assert_eq!(code_of(&lab.run(RESTART)), "changed_meanwhile");
    assert_eq!(lab.state(), attempt);
}

#[test]
#[cfg_attr(not(has_leases), ignore = "needs file leases")]
fn a_base_and_a_move_see_writes_through_a_memory_map() {
    const WRITER: &str = "import mmap, sys\nfile = open('db', 'r+b'); pages = mmap.mmap(file.fileno(), 0)\n\
                          for line in sys.stdin: pages[:4] = line[:4].encode(); print(flush=True)";
    for track in ["true", "git add db; git commit -qm db"] {
        let lab = Lab::new();
        lab.sh(&format!("{BASE}; echo none >db"));
        let mut writer = lab.command("python3");
        let writer = writer
            .args(["-c", WRITER])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut writer = writer.spawn().unwrap();
        let mut done = BufReader::new(writer.stdout.take().unwrap()).lines();
        let mut write = |text: &str| {
            writeln!(writer.stdin.as_ref().unwrap(), "{text}").unwrap();
            done.next().unwrap().unwrap();
        };
        write("old.");
        // Git and we both go by a file's times once it is this old.
        lab.sh(&format!("sleep 1.1; {track}"));
        lab.ask(&["start", "--session", "earlier"]);
        write("user");
        lab.ask(&["start", "--session", "s"]);
        write("lost");
        succeed(&lab, RESTART);
        assert_eq!(lab.sh("cat db"), "user", "{track}");
        drop(writer.stdin.take());
        writer.wait().unwrap();
    }
}

#[test]
fn only_a_checkpoint_asks_the_users_monitor() {
    let lab = Lab::new();
    lab.configure("[daemon]\nwatch = false\n");
    lab.sh(&format!(
        r#"{BASE}; printf '#!/bin/sh\necho >>../asked; printf "token\\0/\\0"' >../monitor; chmod +x ../monitor
        git config core.fsmonitor ../monitor; git status; rm ../asked"#
    ));
    lab.ask(&["start", "--session", "s"]);
    lab.sh("test ! -e ../asked; echo changed >edited");
    assert_eq!(lab.ask(&["checkpoint", "--session", "s"])["number"], 1);
    lab.sh("rm ../asked");
    succeed(&lab, RESTART);
    lab.sh("test ! -e ../asked; grep -qx base edited");
}
