//! `recover prune`, and the collection of the store that follows it.

use std::collections::BTreeSet;

use pi_refactor_tests::Lab;

use super::*;

const NOISE: &str = "head -c 300000 /dev/urandom >noise";
const KEEP_ONE: [&str; 5] = ["recover", "prune", "--keep", "1", "--yes"];

fn attempt_and_restart(lab: &Lab, attempt: &str) -> String {
    lab.sh(attempt);
    restart(lab)
}

fn store_bytes(lab: &Lab) -> u64 {
    lab.ask(&["status"])["store_bytes"].as_u64().unwrap()
}

#[test]
fn only_our_refs_and_stash_entries_go_and_their_space_is_freed() {
    let lab = started("echo 1 >>top; git stash push -qm older");
    let first = attempt_and_restart(&lab, &format!("{ATTEMPT}; {NOISE}"));
    let first_head = lab.sh(&format!("git rev-parse refs/pi-refactor/backups/{first}"));
    lab.sh(&format!(
        "echo 2 >>top; git stash push -qm 'pi-refactor backup {first}'; git update-ref refs/pi-refactor/x @"
    ));
    lab.sh("echo last >>top; git commit -qam last; echo new >new");
    let attempted = lab.state();
    let last = restart(&lab);
    let (before, size) = (lab.state(), store_bytes(&lab));

    assert_eq!(
        column(
            &lab.ask(&["recover", "prune", "--keep", "1", "--dry-run"])["backups"],
            "id"
        ),
        [&*first]
    );
    lab.ask_error(3, &KEEP_ONE[..4]);
    assert!(
        column(
            &lab.ask(&["recover", "prune", "--older-than", "1d", "--yes"])["backups"],
            "id"
        )
        .is_empty()
    );
    assert_eq!(backup_ids(&lab), [&*last, &first]);

    let freed = lab.ask(&KEEP_ONE)["freed_bytes"].as_u64().unwrap();
    assert!(
        freed > 290_000 && store_bytes(&lab) == size - freed,
        "{freed} of {size}"
    );
    assert_eq!(
        (backup_ids(&lab), lab.state()),
        (vec![last.clone()], before)
    );
    let titles = format!("On main: pi-refactor backup {first}\nOn main: older");
    assert_eq!(lab.sh("git stash list --format=%gs"), titles);
    assert_eq!(
        lab.sh(&format!(
            "git for-each-ref --points-at {first_head}; ls .git/pi-refactor/packets"
        )),
        format!("{last}.md\n{last}.patch")
    );
    lab.sh(&format!("git rev-parse refs/pi-refactor/x; {COLLECT}"));
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.state(), attempted);
}

#[test]
fn space_is_freed_from_packs_and_a_large_file_stays_whole() {
    let lab = started("");
    attempt_and_restart(&lab, "echo 1 >one");
    attempt_and_restart(&lab, NOISE);
    lab.sh("head -c 17000000 /dev/zero >large");
    let attempted = lab.state();
    restart(&lab);
    lab.ask(&["recover", "prune", "--keep", "2", "--yes"]);
    assert!(lab.ask(&KEEP_ONE)["freed_bytes"].as_u64().unwrap() > 290_000);
    let counts = lab
        .sh("cd .git/pi-refactor/store; git --git-dir=. fsck --full --unreachable; git --git-dir=. count-objects -v");
    assert!(
        counts.starts_with("count: 1\n") && counts.contains("garbage: 0"),
        "{counts}"
    );
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.state(), attempted);
}

#[test]
fn other_worktrees_lose_backups_only_with_all_and_never_one_that_a_rollback_needs() {
    let mut lab = started("git worktree add -q ../linked");
    attempt_and_restart(&lab, "echo main >work");
    let main = std::mem::replace(&mut lab.repo, lab.top.join("linked"));
    lab.ask(&["start", "--session", "s"]);
    attempt_and_restart(&lab, "echo earlier >work");
    lab.sh(ATTEMPT);
    let attempted = lab.state();
    lab.env
        .insert("PI_REFACTOR_FAIL".into(), "commit:1:kill".into());
    assert_ne!(
        lab.run(&["refactor", "--yes", "--session", "s"]).status,
        Some(0)
    );
    lab.env.remove("PI_REFACTOR_FAIL");

    let linked = std::mem::replace(&mut lab.repo, main);
    let everything = ["recover", "prune", "--keep", "0", "--yes", "--all"];
    assert_eq!(
        column(&lab.ask(&everything[..5])["backups"], "worktree"),
        [&Value::Null]
    );
    let refused = lab.ask(&everything);
    assert!(
        refused["warnings"][0]
            .as_str()
            .unwrap()
            .contains("unfinished"),
        "{refused}"
    );
    assert_eq!(backup_ids(&lab).len(), 2);
    lab.sh(COLLECT);

    let main = std::mem::replace(&mut lab.repo, linked);
    lab.ask(&["status"]);
    assert_eq!(lab.state(), attempted);
    lab.repo = main;
    assert_eq!(
        column(&lab.ask(&everything)["backups"], "worktree"),
        ["linked"]
    );
}

#[test]
fn damage_stops_the_deletion_of_objects() {
    let damages = [
        "for name in refs/sessions/*; do echo junk >$name; done",
        "for name in refs/sessions/*; do rm objects/$(sed 's,..,&/,' $name); done",
        "rm objects/$(echo mine | git hash-object --stdin | sed 's,..,&/,')",
    ];
    for damage in damages {
        let lab = started("echo mine >notes");
        attempt_and_restart(&lab, NOISE);
        attempt_and_restart(&lab, "echo 2 >two");
        lab.sh(&format!("cd .git/pi-refactor/store; {damage}"));
        let objects = || lab.sh("find .git/pi-refactor/store/objects -type f | sort");
        let before = objects();
        let pruned = lab.ask(&KEEP_ONE);
        assert!(
            pruned["warnings"].to_string().contains("damaged"),
            "{damage}: {pruned}"
        );
        let after = objects();
        assert!(
            before.lines().all(|object| after.contains(object)),
            "{damage}"
        );
    }
}

#[test]
fn a_kill_or_an_error_at_any_step_loses_nothing_that_stays() {
    let mut lab = started("echo mine >notes");
    attempt_and_restart(&lab, "echo 1 >one");
    attempt_and_restart(&lab, NOISE);
    lab.ask(&KEEP_ONE);
    attempt_and_restart(&lab, "echo 3 >three; git add three; git commit -qm three");
    lab.sh(ATTEMPT);
    let attempted = lab.state();
    let last = restart(&lab);
    let restarted = lab.state();
    lab.sh("cp -a . ../pristine");

    let points = lab.top.join("points");
    lab.env
        .insert("PI_REFACTOR_FAIL_LOG".into(), points.clone().into());
    lab.ask(&KEEP_ONE);
    let log = std::fs::read_to_string(&points).unwrap();
    let times_passed = |name: &str| {
        let log = std::fs::read_to_string(&points).unwrap();
        log.lines().filter(|line| *line == name).count()
    };
    let names: BTreeSet<_> = log.lines().collect();
    assert!(
        names.is_superset(&["drop-stash", "forget", "place-pack", "delete-object"].into()),
        "{names:?}"
    );

    for name in names {
        let count = log.lines().filter(|line| *line == name).count();
        let orders = BTreeSet::from([1, 2, count])
            .into_iter()
            .filter(|nth| *nth <= count);
        for (nth, fault) in orders.map(|nth| (nth, "kill")).chain([(count, "error")]) {
            let order = format!("{name}:{nth}:{fault}");
            lab.sh("find . -mindepth 1 -delete; cp -a ../pristine/. .; : >../points");
            lab.env
                .insert("PI_REFACTOR_FAIL".into(), order.clone().into());
            let ran = lab.run(&KEEP_ONE);
            // Deleting goes in turns of a fixed time, so the last points are not always reached.
            let is_told = ran.status != Some(0) || ran.stderr.contains("not yet free");
            assert!(is_told || times_passed(name) < nth, "{order}: {ran:?}");
            lab.env.remove("PI_REFACTOR_FAIL");

            lab.ask(&KEEP_ONE);
            assert_eq!(backup_ids(&lab), [&*last], "{order}");
            assert!(store_bytes(&lab) < 100_000, "{order}");
            lab.sh(COLLECT);
            lab.ask(&["undo", "--yes"]);
            assert_eq!(lab.state(), attempted, "{order}");
            restart(&lab);
            assert_eq!(lab.state(), restarted, "{order}");
        }
    }
}

#[test]
fn a_copy_of_our_stash_that_the_user_stored_stays() {
    let lab = started("");
    attempt_and_restart(&lab, ATTEMPT);
    lab.sh("ours=$(git for-each-ref --format='%(objectname)' 'refs/pi-refactor-stash-*'); echo 1 >>top; git stash push -qm between; git stash store -m copy $ours");
    lab.ask(&["recover", "prune", "--keep", "0", "--yes"]);
    assert_eq!(
        lab.sh("git stash list --format=%gs"),
        "copy\nOn main: between"
    );
}

#[test]
fn a_pruned_restarts_words_and_spared_paths_reach_the_next() {
    let lab = started("");
    lab.sh("echo .env >>.gitignore; echo secret >.env; echo mine >notes");
    lab.ask(&[
        "refactor",
        "--yes",
        "--keep",
        "notes",
        "Never touch the API.",
    ]);
    lab.ask(&["recover", "prune", "--keep", "0", "--yes"]);
    let again = lab.ask(&["refactor", "--yes"]);
    assert!(
        again["packet"]
            .as_str()
            .unwrap()
            .contains("> Never touch the API.")
    );
    assert_eq!(lab.sh("cat .env notes; git stash list"), "secret\nmine");
}

#[test]
fn a_branchs_former_tip_outlasts_the_store_and_goes_with_its_backup() {
    let lab = started("");
    let tip = lab
        .sh("git commit -q --allow-empty -m work; git rev-parse HEAD; git switch -qc other HEAD~");
    restart(&lab);
    lab.sh("mv .git/pi-refactor ../aside");
    lab.ask(&["start", "--session", "s"]);
    let later = restart(&lab);
    let prune = serde_json::json!({ "cwd": lab.repo, "ids": [later] });
    let mut wire = crate::socket::Wire::connect(&lab);
    wire.hello(&lab);
    assert!(wire.call("recover/prune", prune)["error"].is_null());
    let holders = format!("git for-each-ref --contains {tip} | wc -l");
    assert_eq!(lab.sh(&holders), "1");
    lab.ask(&["recover", "prune", "--keep", "0", "--yes"]);
    assert_eq!(lab.sh(&holders), "0");
}

#[test]
fn a_git_gc_in_the_store_does_no_harm() {
    let lab = started("");
    lab.sh(&format!("{ATTEMPT}; chmod 600 scratch"));
    let attempted = lab.state();
    restart(&lab);
    lab.sh("git --git-dir=.git/pi-refactor/store gc -q --prune=now");
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.state(), attempted);
    restart(&lab);
}
