//! A checkpoint is synced after its reply. A kill then loses nothing, and a power cut only that checkpoint.

use super::*;

const CHECKPOINT: &[&str] = &["checkpoint", "--session", "s"];
const PROMISED: &str = ".git/pi-refactor/promised";

/// Gives the state that was taken, and the base.
fn checkpoint_with(lab: &Lab, fault: &str) -> (State, State) {
    let states = drift(lab, BASE, "echo turn >edited");
    run_with_fault(lab, fault, CHECKPOINT);
    lab.run(&["daemon", "stop"]);
    assert_eq!(lab.sh(&format!("ls {PROMISED} | wc -l")), "1", "{fault}");
    lab.sh("echo later >edited");
    states
}

fn rewind(lab: &Lab, number: &str) -> Ran {
    lab.run(&["--json", "rewind", number, "--yes", "--session", "s"])
}

#[test]
fn the_next_command_finishes_a_checkpoint_that_was_not_synced() {
    for point in ["write-held-back", "sync", "barrier", "replace-file"] {
        for fault in ["error", "kill"] {
            let lab = Lab::new();
            let (turn, _) = checkpoint_with(&lab, &format!("{point}:1:{fault}"));
            assert_eq!(rewind(&lab, "1").status, Some(0), "{point} {fault}");
            assert_eq!(lab.state(), turn);
        }
    }
}

#[test]
fn a_checkpoint_that_cannot_be_finished_on_a_full_disk_waits_for_room() {
    let lab = Lab::new();
    let (turn, _) = checkpoint_with(&lab, "write-held-back:1:kill");
    let listed = run_with_fault(&lab, "write-object:1:full", &["recover", "list"]);
    assert_eq!(listed.status, Some(0));
    assert_eq!(lab.sh(&format!("ls {PROMISED} | wc -l")), "1");
    assert_eq!(rewind(&lab, "1").status, Some(0));
    assert_eq!(lab.state(), turn);
}

#[test]
fn a_prune_that_makes_room_leaves_no_checkpoint_with_a_part_missing() {
    let lab = Lab::new();
    drift(&lab, BASE, "for n in {1..6}; do echo $n >new$n; done");
    run_with_fault(&lab, "write-held-back:1:kill", CHECKPOINT);
    lab.run(&["daemon", "stop"]);
    run_with_fault(&lab, "write-object:6:full", &["recover", "list"]);
    // So much waste takes several turns to delete, and the disk has room again after the first.
    lab.sh("mkdir ../waste; for n in {1..3000}; do echo waste $n >../waste/$n; done; cd .git/pi-refactor
        touch owed; ls -d $PWD/../../../waste/* | git -C store hash-object -w --stdin-paths");
    let faults = "write-object:1:full,write-object:2:full,write-object:3:full";
    let pruned = run_with_fault(&lab, faults, &["recover", "prune", "--all", "--yes"]);
    assert_eq!(pruned.status, Some(0), "{}", pruned.stderr);
    lab.sh("git -C .git/pi-refactor/store fsck");
}

#[test]
fn a_checkpoint_of_unchanged_files_repairs_a_damaged_object() {
    let lab = Lab::new();
    drift(&lab, BASE, "echo turn >edited");
    let turn = lab.state();
    succeed(&lab, CHECKPOINT);
    lab.ask(&["daemon", "stop"]);
    lab.sh("id=$(echo turn | git hash-object --stdin); cd .git/pi-refactor/store/objects/${id:0:2}; chmod u+w ${id:2}; echo junk >${id:2}");
    succeed(&lab, CHECKPOINT);
    lab.sh("echo later >edited");
    assert_eq!(rewind(&lab, "1").status, Some(0));
    assert_eq!(lab.state(), turn);
}

#[test]
fn checkpoints_in_a_copy_made_of_hard_links_leave_the_original_alone() {
    let lab = Lab::new();
    drift(&lab, BASE, "echo turn >edited");
    succeed(&lab, CHECKPOINT);
    lab.ask(&["daemon", "stop"]);
    lab.sh("cp -al . ../copy; echo copy >../copy/added; echo original >added");
    let original = lab.state();
    succeed(&lab, CHECKPOINT);
    succeed(&lab, &[&["-C", "../copy"], CHECKPOINT].concat());
    lab.sh("echo later >added");
    assert_eq!(rewind(&lab, "2").status, Some(0));
    assert_eq!(lab.state(), original);
}

#[test]
fn a_prune_keeps_what_an_unsynced_checkpoint_holds() {
    let lab = Lab::new();
    let (turn, _) = checkpoint_with(&lab, "sync:1:error");
    lab.ask(&["recover", "prune", "--all", "--yes"]);
    assert_eq!(rewind(&lab, "1").status, Some(0));
    assert_eq!(lab.state(), turn);
}

#[test]
fn a_power_cut_that_tears_a_checkpoint_leaves_the_session_as_it_was() {
    let object = "id=$(echo turn | git hash-object --stdin); file=.git/pi-refactor/store/objects/${id:0:2}/${id:2}";
    for tear in [
        format!("truncate -s 0 {PROMISED}/*"),
        format!("{object}; rm -f $file"),
        format!("{object}; chmod u+w $file; truncate -s 0 $file"),
    ] {
        let lab = Lab::new();
        let (_, base) = checkpoint_with(&lab, "sync:1:error");
        lab.sh(&tear);
        assert_eq!(rewind(&lab, "1").status, Some(3), "{tear}");
        succeed(&lab, RESTART);
        assert_eq!(lab.state(), base, "{tear}");
    }
}

#[test]
fn a_power_cut_that_tears_the_objects_in_a_pending_name_leaves_the_session_as_it_was() {
    for tear in ["truncate -s -1", "sed -i s/turn/torn/"] {
        let lab = Lab::new();
        let (_, base) = checkpoint_with(&lab, "write-held-back:1:kill");
        lab.sh(&format!("{tear} {PROMISED}/*"));
        assert_eq!(rewind(&lab, "1").status, Some(3), "{tear}");
        succeed(&lab, RESTART);
        assert_eq!(lab.state(), base, "{tear}");
    }
}

#[test]
fn a_checkpoint_that_a_power_cut_brings_back_does_not_replace_a_later_one() {
    let lab = Lab::new();
    checkpoint_with(&lab, "sync:1:error");
    lab.sh(&format!("cp -a {PROMISED} ../promised"));
    succeed(&lab, CHECKPOINT);
    let later = lab.state();
    lab.ask(&["daemon", "stop"]);
    lab.sh(&format!("cp ../promised/* {PROMISED}; echo last >edited"));
    assert_eq!(rewind(&lab, "2").status, Some(0));
    assert_eq!(lab.state(), later);
}
