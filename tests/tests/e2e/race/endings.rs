use std::process::{Child, Stdio};

use pi_refactor_tests::{signal, wait_until};
use rustix::process::{Pid, Signal, test_kill_process};

use super::*;

/// It leaves a process that is in a group of its own, has no parent, and ignores a polite request.
const STUBBORN: &str = "echo $PPID > ~/supervisor; git switch -qc mine; echo half > a; touch \"$(git rev-parse --git-dir)/index.lock\"
    bash -c 'set -m; (trap \"\" TERM; echo $BASHPID > ~/pid.new; mv ~/pid.new ~/pid; exec sleep 1000) &'; sleep 1000";

fn start_stubborn_race(lab: &Lab) -> Child {
    let mut command = lab.command(binary());
    command
        .args(arguments(CHECK, &[STUBBORN]))
        .args(["--yes", "--json"]);
    let client = command.stdout(Stdio::piped()).spawn().unwrap();
    wait_until("the racer is at work", || lab.home.join("pid").exists());
    client
}

fn is_racer_running(lab: &Lab) -> bool {
    let pid = Pid::from_raw(lab.sh("cat ~/pid").parse().unwrap()).unwrap();
    test_kill_process(pid).is_ok()
}

fn all_patches(lab: &Lab) -> Vec<String> {
    let list = lab.ask(&["recover", "list", "--all"]);
    let backups = list["backups"].as_array().unwrap().iter();
    backups.map(|backup| patch_of(lab, &backup["id"])).collect()
}

#[test]
fn after_ctrl_c_or_a_kill_no_racer_runs_and_its_work_is_backed_up() {
    for ending in [Signal::INT, Signal::TERM, Signal::KILL] {
        let lab = drifted();
        let before = lab.state();
        let client = start_stubborn_race(&lab);
        lab.ask(&["status"]);
        assert_eq!(
            lab.sh("git worktree list | wc -l"),
            "2",
            "a live race was cleared away"
        );

        assert_eq!(
            lab.ask_error(3, &["uninstall", "--purge", "--yes"])["code"],
            "store_busy"
        );

        signal(client.id().into(), ending);
        if ending == Signal::TERM {
            // As a kill by the program's name does.
            signal(lab.sh("cat ~/supervisor").parse().unwrap(), ending);
        }
        let ran = Ran::from(client.wait_with_output().unwrap());
        if ending == Signal::INT {
            assert_eq!(
                (ran.status, &ran.json()["interrupted"]),
                (Some(130), &json!(true))
            );
        } else {
            let warnings = lab.ask(&["status"])["warnings"].to_string();
            assert!(warnings.contains("is backup 20"), "{warnings}");
        }
        assert!(!is_racer_running(&lab));
        assert_cleared_away(&lab);
        assert_eq!(lab.state(), before);
        let [patch] = &all_patches(&lab)[..] else {
            panic!("not one backup")
        };
        assert!(patch.contains("+half"), "{patch}");
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs fail points")]
fn a_daemon_killed_at_any_point_loses_nothing() {
    const RACER: &str = "echo fixed > a; git commit -qm right a; echo more > c; touch ~/raced";
    let race = |lab: &Lab, variable: &str, value: &str| {
        let mut command = lab.command(binary());
        let arguments = arguments("touch report; grep -q fixed a", &[RACER]);
        command
            .args(arguments)
            .arg("--yes")
            .env(variable, value)
            .output()
            .unwrap()
    };
    let lab = drifted();
    let log = lab.top.join("points");
    assert!(
        race(&lab, "PI_REFACTOR_FAIL_LOG", log.to_str().unwrap())
            .status
            .success()
    );
    let points = lab.sh("sort -u ../points");
    assert!(
        points.contains("racer-backed-up") && points.contains("commit"),
        "{points}"
    );

    for point in points.lines() {
        let lab = drifted();
        let before = lab.state();
        race(&lab, "PI_REFACTOR_FAIL", &format!("{point}:1:kill"));
        lab.ask(&["status"]);
        assert_cleared_away(&lab);
        if lab.sh("cat a") == "fixed" {
            lab.ask(&["undo", "--yes"]);
        }
        assert_eq!(lab.state(), before, "{point}");
        let has_its_work = |patch: &String| patch.contains("+fixed") && patch.contains("+more");
        assert_eq!(
            all_patches(&lab).iter().any(has_its_work),
            lab.home.join("raced").exists(),
            "{point}"
        );
    }
}

#[test]
fn a_daemon_killed_while_a_racer_is_backed_up_loses_nothing() {
    for point in ["racer-backed-up", "racer-saved", "racer-removed", "commit"] {
        let lab = drifted();
        let mut client = start_stubborn_race(&lab);
        client.kill().and_then(|()| client.wait()).unwrap();
        lab.sh("cd ../state/races/*/racer-*-1; echo by hand > later");
        let mut status = lab.command(binary());
        status
            .arg("status")
            .env("PI_REFACTOR_FAIL", format!("{point}:1:kill"));
        assert_eq!(
            status.output().unwrap().status.success(),
            !cfg!(debug_assertions),
            "{point}"
        );
        lab.ask(&["status"]);
        assert_cleared_away(&lab);
        let [patch] = &all_patches(&lab)[..] else {
            panic!("not one backup at {point}")
        };
        assert!(
            patch.contains("+half") && patch.contains("+by hand"),
            "{patch}"
        );
        assert_eq!(lab.sh("git branch"), "* main");
    }
}

#[test]
fn what_no_backup_can_hold_is_not_removed() {
    let lab = drifted();
    lab.configure("capture.max_file_size = '1 KiB'");
    let in_a_merge = "echo worse > a; git commit -qam worse; git merge main; true";
    let ran = lab.run(
        &[
            &arguments(CHECK, &["seq 999 > huge", in_a_merge])[..],
            &["--yes", "--json"],
        ]
        .concat(),
    );
    let warnings = ran.json()["warnings"].to_string();
    assert!(
        warnings.contains("No backup can hold huge") && warnings.contains("so it stays in"),
        "{warnings}"
    );
    assert_eq!(
        lab.sh("cd ../state/races/*; tail -1 *.kept/huge; git -C *-2 log -1 --format=%s"),
        "999\nworse"
    );
    assert_eq!(lab.ask(&["status"])["warnings"], json!([]));
}
