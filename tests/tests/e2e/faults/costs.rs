//! How many barriers and git processes a command takes. These are counts, so load does not bear on them.

use super::*;

const CHECKPOINT: &[&str] = &["checkpoint", "--session", "s"];

/// What the command had written to the file that `variable` names.
fn log_of(lab: &mut Lab, variable: &str, args: &[&str]) -> String {
    let log = lab.top.join("log");
    std::fs::write(&log, "").unwrap();
    lab.env.insert(variable.into(), log.clone().into());
    succeed(lab, args);
    // This waits for what the command left until after its reply.
    lab.env.remove(variable);
    lab.ask(&["timeline"]);
    std::fs::read_to_string(log).unwrap()
}

/// The writes whose order matters, with each run of one kind as one. `sync` writes out.
fn steps_of(lab: &mut Lab, args: &[&str]) -> String {
    let log = log_of(lab, "PI_REFACTOR_FAIL_LOG", args);
    let mut steps = Vec::new();
    for point in log.lines() {
        steps.push(match point {
            "promise" | "sync" | "barrier" | "replace-file" | "commit" | "remove-displaced" => {
                point
            }
            "set-aside" | "swap-in" => "swap",
            _ => continue,
        });
    }
    steps.dedup_by(|step, last| step == last && *step != "barrier");
    steps.join(" ")
}

#[test]
fn a_move_passes_five_barriers_whatever_its_size_and_a_checkpoint_one() {
    for files in [1, 300] {
        let mut lab = Lab::new();
        let many =
            |text| format!("for n in $(seq {files}); do mkdir -p d$n; echo {text}$n >d$n/f; done");
        drift(
            &lab,
            &format!("{}; {BASE}", many("base")),
            &format!("{}; {ATTEMPT}", many("attempt")),
        );
        assert_eq!(
            steps_of(&mut lab, CHECKPOINT),
            "promise sync barrier replace-file"
        );
        let one_move = "sync barrier replace-file sync barrier replace-file sync barrier \
                        swap sync barrier commit sync barrier remove-displaced";
        assert_eq!(steps_of(&mut lab, RESTART), one_move);
        // It also makes the undone session the most recent.
        assert_eq!(
            steps_of(&mut lab, UNDO),
            format!("{one_move} sync barrier replace-file")
        );
    }
}

fn git_commands(lab: &mut Lab, args: &[&str]) -> Vec<String> {
    let log = log_of(lab, "GIT_TRACE", args);
    let commands = log
        .lines()
        .filter_map(|line| line.split("built-in: git ").nth(1));
    commands
        .map(|it| it.split(' ').next().unwrap().into())
        .collect()
}

#[test]
fn git_is_asked_for_its_settings_only_when_they_may_have_changed() {
    let mut lab = Lab::new();
    lab.configure("[daemon]\nwatch = false\n");
    drift(
        &lab,
        &format!("{BASE}; git config include.path later; mkdir inner"),
        "echo new >new",
    );
    let wait_until_remembered = |lab: &mut Lab| {
        wait_until("git is asked for its status alone", || {
            git_commands(lab, CHECKPOINT) == ["status"]
        });
    };
    let new_is_taken_back = |lab: &Lab| {
        lab.ask(&["refactor", "--dry-run"])["files"]
            .to_string()
            .contains("\"new\"")
    };
    wait_until_remembered(&mut lab);
    assert!(new_is_taken_back(&lab));
    for file in [".git/later", "~/.config/git/config"] {
        lab.sh(&format!(
            "mkdir -p ~/.config/git; git config -f {file} remote.unused.url none"
        ));
        assert!(
            git_commands(&mut lab, CHECKPOINT).contains(&"config".into()),
            "{file}"
        );
        wait_until_remembered(&mut lab);
    }
    lab.sh("echo new >../rules; git config core.excludesFile ../rules");
    assert!(!new_is_taken_back(&lab));

    lab.repo.push("inner");
    wait_until_remembered(&mut lab);
    lab.sh("git init -q");
    assert!(lab.ask(&["status"])["head"].is_null());
}

#[test]
#[cfg_attr(not(has_leases), ignore = "needs a local file system on Linux")]
fn a_watched_checkpoint_of_ordinary_edits_runs_no_git() {
    let (mut lab, ..) = drifted();
    lab.sh("echo 0 >edited; git commit -qm same edited; git pack-refs --all; echo '*.log' >.gitignore; touch a.log");
    wait_until("a checkpoint runs no git", || {
        lab.sh("echo more >>untracked");
        git_commands(&mut lab, CHECKPOINT).is_empty()
    });
    for edit in [
        "true",
        "echo 1 >edited",
        "sed -i s/1/0/ edited",
        "echo more >>edited",
        "rm edited",
        "echo more >>a.log",
    ] {
        lab.sh(edit);
        assert_eq!(git_commands(&mut lab, CHECKPOINT), [""; 0], "{edit}");
    }
    let turn = lab.state();
    let number = lab.ask(CHECKPOINT)["number"].to_string();
    lab.sh("echo later | tee edited >untracked");
    lab.ask(&["rewind", &number, "--yes", "--session", "s"]);
    assert_eq!(lab.state(), turn);
}

#[test]
fn a_checkpoint_takes_little_disk_and_each_is_still_there() {
    const COUNT: u64 = 150;
    let mut lab = Lab::new();
    drift(&lab, BASE, "for n in $(seq 50); do echo $n >new$n; done");
    let used = |lab: &Lab| {
        lab.ask(&["daemon", "stop"]);
        lab.sh("du -sk .git | cut -f1").parse::<u64>().unwrap()
    };
    succeed(&lab, CHECKPOINT);
    let before = used(&lab);
    for number in 2..=COUNT {
        // Some of the packings are cut short.
        let fault = ["place-pack:2:error", "delete-object:9:error", "", ""][(number / 40) as usize];
        lab.env.insert("PI_REFACTOR_FAIL".into(), fault.into());
        std::fs::write(lab.repo.join("edited"), number.to_string()).unwrap();
        succeed(&lab, CHECKPOINT);
    }
    let each = used(&lab).saturating_sub(before) / COUNT;
    assert!(each < 6, "{each} KiB");
    for number in ["2", "41", "77", "150"] {
        lab.ask(&["rewind", number, "--yes", "--session", "s"]);
        assert_eq!(lab.sh("cat edited"), number);
    }
    lab.sh("git -C .git/pi-refactor/store rev-list --objects $(cat .git/pi-refactor/store/refs/sessions/*)");
}
