//! Our own files, damaged or from a later version.

use super::*;

const MOVE: &str = ".git/pi-refactor/move";

#[test]
fn after_a_damaged_journal_nothing_is_deleted_and_undo_goes_back() {
    let damages = [
        "truncate -s 100 journal",
        ": >journal",
        "rm journal",
        "sed -i s,folder/inner,../escape, journal",
    ];
    for (damage, point) in damages
        .into_iter()
        .zip(["swap-in:2", "commit:1"].into_iter().cycle())
    {
        let (lab, attempt, _) = drifted();
        kill_restart_at(&lab, point);
        lab.sh(&format!("cd {MOVE}; {damage}"));
        let report = recover(&lab);
        assert!(
            report.contains("damaged") && report.contains("pi-refactor undo"),
            "{damage}: {report}"
        );
        lab.sh("test ! -e .git/index.lock; test ! -e ../escape; grep -rq secret .git/pi-refactor/rescued-*/old");
        succeed(&lab, UNDO);
        assert_eq!(lab.state(), attempt, "{damage}");
    }
}

#[test]
fn the_backup_stays_if_displaced_files_are_deleted_before_the_rollback() {
    for damage in ["rm -r old new", "rm old/*"] {
        let (lab, attempt, _) = drifted();
        kill_restart_at(&lab, "commit:1");
        lab.sh(&format!("cd {MOVE}; {damage}"));
        let report = recover(&lab);
        assert!(!report.contains("Everything is back"), "{damage}: {report}");
        succeed(&lab, UNDO);
        assert_eq!(lab.state(), attempt, "{damage}");
    }
}

/// Each file in turn, as a damaged disk or a power cut may hit any.
#[test]
fn a_damaged_store_stops_a_move_before_it_writes_anything_wrong() {
    let (lab, attempt, base) = drifted();
    save_pristine(&lab);
    let files = lab.sh("cd .git/pi-refactor; find format store/objects store/refs -type f");
    let mut stopped = 0;
    for file in files.lines() {
        for damage in ["rm -f", "echo junk >", ": >"] {
            put_back_pristine(&lab);
            lab.sh(&format!(
                "cd .git/pi-refactor; chmod u+w {file}; {damage} {file}"
            ));
            let ran = lab.run(RESTART);
            if ran.status == Some(0) {
                assert_at_base(&lab, &base);
                succeed(&lab, UNDO);
            } else {
                assert!(
                    ["store_damaged", "no_base"].contains(&&*code_of(&ran)),
                    "{damage} {file}: {ran:?}"
                );
                stopped += 1;
            }
            assert_eq!(lab.state(), attempt, "{damage} {file}");
            assert_tidy(&lab, file);
        }
    }
    assert!(stopped > 0);
}

#[test]
fn a_damaged_session_is_not_passed_over_in_silence() {
    let (lab, ..) = drifted();
    lab.sh("ls .git/pi-refactor/store/refs/sessions >../older");
    lab.ask(&["start", "--session", "later"]);
    lab.sh("older=$(cat ../older); cd .git/pi-refactor/store/refs/sessions; : >$(ls | grep -vF $older)");
    for args in [&["status"][..], &["refactor", "--dry-run"]] {
        let warnings = lab.ask(args)["warnings"].to_string();
        assert!(warnings.contains("A session cannot be read"), "{warnings}");
    }
}

#[test]
fn with_the_store_gone_undo_goes_by_the_ref_and_the_stash() {
    let (lab, attempt, _) = drifted();
    succeed(&lab, RESTART);
    lab.sh("rm -rf .git/pi-refactor");
    succeed(&lab, UNDO);
    let undone = lab.state();
    assert_eq!((undone.head, undone.index), (attempt.head, attempt.index));
    assert_eq!(
        lab.sh("cat edited swapped/new; readlink folder"),
        "uncommitted\nsecret\nedited"
    );
}

#[test]
fn a_store_in_a_newer_format_is_left_as_it_is() {
    let (lab, attempt, _) = drifted();
    lab.sh("echo 999 >.git/pi-refactor/format");
    let store = || lab.sh("find .git/pi-refactor -type f | sort | xargs cksum");
    let before = store();
    for args in [
        RESTART,
        UNDO,
        &["--json", "checkpoint"],
        &["--json", "start", "--session", "t"],
    ] {
        let ran = lab.run(args);
        assert_eq!((ran.status, &*code_of(&ran)), (Some(3), "store_too_new"));
    }
    assert_eq!((store(), lab.state()), (before, attempt));
}

#[test]
fn a_host_of_a_later_release_is_read_and_kept() {
    let lab = Lab::new();
    lab.sh(BASE);
    lab.ask(&["start", "--session", "s", "--host", "codex"]);
    lab.sh(ATTEMPT);
    let attempt = lab.state();
    succeed(&lab, RESTART);
    lab.sh(r#"export GIT_DIR=.git/pi-refactor/store
        rewrite() {
            record=$(git show $1:record | sed "$2" | git hash-object -w --stdin)
            git ls-tree $1 | sed "$2; /record/s/blob [0-9a-f]*/blob $record/" | git mktree
        }
        rename='s/"codex"/"later"/g; s/"for_host":null/"for_host":"later"/'
        for name in $GIT_DIR/refs/sessions/*; do new=$(rewrite $(cat $name) "$rename"); echo $new >$name; done
        for name in $GIT_DIR/refs/backups/*; do
            note=$(git show $(cat $name):record | sed 's/.*"note":"\([0-9a-f]*\).*/\1/')
            new=$(rewrite $(cat $name) "s/$note/$(rewrite $note "$rename")/g"); echo $new >$name
        done"#);
    let listed = lab.ask(&["recover", "list"]);
    assert_eq!(listed["warnings"].to_string(), "[]");
    assert_eq!(listed["backups"][0]["cause"], "restart");
    assert!(listed["backups"][0]["host"].is_null());
    succeed(&lab, UNDO);
    assert_eq!(lab.state(), attempt);
    lab.ask(&["checkpoint", "--session", "s"]);
    lab.ask(&["daemon", "stop"]);
    let record =
        lab.sh("cd .git/pi-refactor/store; git --git-dir=. show $(cat refs/sessions/*):record");
    assert!(record.contains(r#""host":"later""#), "{record}");
}
