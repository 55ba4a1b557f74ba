//! Real file systems that are full, read-only or separate. Each test runs itself again with mounts of its own.

use std::process::Command;

use super::*;

const INSIDE: &str = "PI_REFACTOR_TEST_HAS_OWN_MOUNTS";

/// Unmounts before the lab removes its folder.
struct Disk(Lab);

impl Disk {
    /// A lab whose `repo` is a small file system. `None` in the outer run, once the inner one has passed.
    fn for_test(name: &str) -> Option<Self> {
        if std::env::var_os(INSIDE).is_some() {
            let lab = Lab::new();
            lab.sh("mount -t tmpfs -o size=8m tmpfs \"$PWD\"");
            return Some(Self(lab));
        }
        let mut inner = Command::new("unshare");
        inner
            .args(["--map-root-user", "--mount"])
            .arg(std::env::current_exe().unwrap())
            .env(INSIDE, "1");
        let ran = Ran::from(
            inner
                .args([&format!("faults::disks::{name}"), "--exact", "--nocapture"])
                .output()
                .unwrap(),
        );
        println!("{}", ran.stdout);
        assert!(ran.stdout.contains("ok. 1 passed"), "{}", ran.stderr);
        None
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = self
            .0
            .command("umount")
            .current_dir(&self.0.top)
            .arg("--lazy")
            .arg(&self.0.repo)
            .status();
    }
}

/// Gives a little more room each time, so that each write in turn is the one that finds none.
fn restart_as_room_grows(lab: &Lab, leave_room: impl Fn(u32) -> String) {
    let (attempt, base) = drift(lab, BASE, ATTEMPT);
    save_pristine(lab);
    for room in 0.. {
        lab.sh("mount -o remount,size=8m,nr_inodes=9999 \"$PWD\"");
        put_back_pristine(lab);
        lab.sh(&leave_room(room));
        let ran = lab.run(RESTART);
        if ran.status == Some(0) {
            assert!(room > 10);
            println!("{room} refusals");
            break;
        }
        assert_eq!(code_of(&ran), "disk_full", "with room for {room}: {ran:?}");
        assert_eq!(lab.state(), attempt, "with room for {room}");
        assert_tidy(lab, &ran.stdout);
    }
    // The next attempt is pointed at any patch that is there, so no part of one may be left.
    lab.sh("find .git/pi-refactor -name '*.patch' -exec git apply --numstat {} +");
    lab.sh("git fsck --no-dangling --no-progress");
    assert_at_base(lab, &base);
    lab.sh("mount -o remount,size=8m,nr_inodes=9999 \"$PWD\"");
    succeed(lab, UNDO);
    assert_eq!(lab.state(), attempt);
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "needs a mount namespace")]
fn a_disk_that_runs_out_of_blocks_changes_nothing() {
    let Some(Disk(lab)) = &Disk::for_test("a_disk_that_runs_out_of_blocks_changes_nothing") else {
        return;
    };
    restart_as_room_grows(lab, |room| {
        format!("mount -o remount,nr_blocks=$(($(stat -f -c '%b - %f' .) + {room})) \"$PWD\"")
    });
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "needs a mount namespace")]
fn a_disk_that_runs_out_of_inodes_changes_nothing() {
    let Some(Disk(lab)) = &Disk::for_test("a_disk_that_runs_out_of_inodes_changes_nothing") else {
        return;
    };
    restart_as_room_grows(lab, |room| {
        format!("mount -o remount,nr_inodes=$(($(stat -f -c '%c - %d' .) + {room})) \"$PWD\"")
    });
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "needs a mount namespace")]
fn a_read_only_file_system_is_named() {
    let Some(Disk(lab)) = &Disk::for_test("a_read_only_file_system_is_named") else {
        return;
    };
    let (attempt, _) = drift(lab, BASE, ATTEMPT);
    lab.sh("mount -o remount,ro \"$PWD\"");
    let ran = lab.run(RESTART);
    assert!(
        code_of(&ran) == "permission_denied" && ran.stdout.contains("Read-only file system"),
        "{ran:?}"
    );
    assert_eq!(lab.state(), attempt);
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "needs a mount namespace")]
fn a_linked_worktree_on_another_device_is_staged_there() {
    let Some(Disk(lab)) = &Disk::for_test("a_linked_worktree_on_another_device_is_staged_there")
    else {
        return;
    };
    let link = "git init -qb trunk ../main; git -C ../main commit -q --allow-empty -m first
        git -C ../main worktree add -qb main \"$PWD\"; mkdir -m 750 folder";
    let (attempt, base) = drift(
        lab,
        &format!("{link}\n{}", BASE.split_once('\n').unwrap().1),
        ATTEMPT,
    );
    for point in [
        "replace-file:1",
        "stage-file:1",
        "set-aside:2",
        "swap-in:2",
        "commit:1",
    ] {
        kill_restart_at(lab, point);
        recover(lab);
        assert_eq!(lab.state(), attempt, "{point}");
        assert_tidy(lab, point);
    }
    assert_restart_and_undo_work(lab, &attempt, &base);
    assert_tidy(lab, "after an undo");

    // That takes the staging folder too, with the displaced files in it.
    kill_restart_at(lab, "commit:1");
    lab.sh("git clean -qxfd");
    assert!(recover(lab).contains("pi-refactor undo"));
    succeed(lab, UNDO);
    assert_eq!(lab.state(), attempt);
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "needs a mount namespace")]
fn a_mount_inside_the_worktree_stops_the_move_and_is_named() {
    let Some(Disk(lab)) =
        &Disk::for_test("a_mount_inside_the_worktree_stops_the_move_and_is_named")
    else {
        return;
    };
    let mount = "mkdir volume; mount -t tmpfs tmpfs volume; echo data >volume/data";
    let (attempt, _) = drift(lab, BASE, &format!("{ATTEMPT}; {mount}"));
    let ran = lab.run(RESTART);
    assert!(
        code_of(&ran) == "other_file_system" && ran.stdout.contains("volume/data"),
        "{ran:?}"
    );
    assert_eq!(lab.state(), attempt);
    succeed(lab, &[RESTART, &["--keep", "volume"]].concat());
    assert_eq!(lab.sh("cat volume/data edited"), "data\nbase");
}

#[test]
#[cfg_attr(not(has_mounts), ignore = "needs a mount namespace")]
fn a_prune_works_with_no_byte_free() {
    let Some(Disk(lab)) = &Disk::for_test("a_prune_works_with_no_byte_free") else {
        return;
    };
    drift(lab, &format!("{BASE}; git stash -q"), "");
    for _ in 0..3 {
        lab.sh("head -c 300000 /dev/urandom >noise");
        succeed(lab, RESTART);
        lab.sh("head -c 300000 /dev/urandom >noise");
        lab.ask(&["checkpoint"]);
    }
    lab.sh("git pack-refs --all");
    crate::expiry::tidy(lab, "s");
    for (prune, gain) in [
        (["--checkpoints", "--all"], 290_000),
        (["--keep", "0"], 890_000),
    ] {
        lab.sh("echo more >>edited; ! cat /dev/zero >>.git/filler");
        let refused = lab.run(RESTART);
        assert_eq!(code_of(&refused), "disk_full");
        assert!(refused.stdout.contains("recover prune --checkpoints"));
        let mut failing = vec!["--json", "recover", "prune", "--yes"];
        failing.extend(prune);
        assert_eq!(
            code_of(&run_with_fault(lab, "sync:1:error", &failing)),
            "io"
        );
        // Another program takes whatever is freed while the user reads.
        lab.ask(&[&["recover", "prune", "--dry-run"], &prune[..]].concat());
        lab.sh("! cat /dev/zero >>.git/filler");
        let pruned = lab.ask(&[&["recover", "prune", "--yes"], &prune[..]].concat());
        assert_eq!(pruned["warnings"].to_string(), "[]");
        assert!(pruned["freed_bytes"].as_u64().unwrap() > gain, "{pruned}");
    }
    assert_eq!(lab.sh("git stash list | wc -l"), "1");
    assert_eq!(lab.sh("git for-each-ref 'refs/pi-refactor-stash-*'"), "");
    lab.sh("rm noise");
    succeed(lab, RESTART);
}
