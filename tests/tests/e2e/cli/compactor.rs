//! Running the user's compactor.

use pi_refactor_tests::{Lab, Terminal, wait_until};

use super::{drifted, state};

const GROUNDED: &str = "The linker stops the build.";

fn with_reply() -> Lab {
    let lab = drifted();
    std::fs::write(
        lab.top.join("reply"),
        format!("## Lessons\n- {GROUNDED} [T1]\n"),
    )
    .unwrap();
    lab
}

/// Part of a pipeline that runs until it is killed, and holds a lock until then.
const HANGS: &str = "python3 -c \"import fcntl, time; f = open('../lock', 'w'); fcntl.flock(f, fcntl.LOCK_EX); \
                     open('../entered', 'w'); time.sleep(600)\" | cat";

fn wait_for_its_end(lab: &Lab) {
    let lock = std::fs::File::create(lab.top.join("lock")).unwrap();
    wait_until("the compactor is gone", || lock.try_lock().is_ok());
}

#[test]
fn the_configured_one_sharpens_a_restart_but_does_not_run_for_a_dry_run() {
    let lab = with_reply();
    lab.configure("[compactor]\ncommand = 'cat >../seen; cat ../reply'");
    lab.ask(&["refactor", "--dry-run"]);
    assert!(
        !lab.ask(&["packet", "--compactor", ""])["markdown"]
            .as_str()
            .unwrap()
            .contains(GROUNDED)
    );
    assert!(!lab.top.join("seen").exists());
    assert!(
        lab.ask(&["refactor", "--yes"])["packet"]
            .as_str()
            .unwrap()
            .contains(GROUNDED)
    );
    assert!(lab.sh("cat ../seen").contains("ld: error: boom"));
}

#[test]
fn one_that_fails_leaves_the_plain_packet_and_a_warning() {
    let lab = with_reply();
    let plain = lab.ask(&["packet"])["markdown"].take();
    for (command, cause) in [
        ("cat ../reply; echo no credit >&2; exit 9", "no credit"),
        ("yes", "over 1 MiB"),
    ] {
        let packet = lab.ask(&["packet", "--compactor", command]);
        assert_eq!(packet["markdown"], plain);
        assert!(
            packet["warnings"].to_string().contains(cause),
            "{}",
            packet["warnings"]
        );
    }
    let moved = lab.ask(&["refactor", "--yes", "--compactor", "exit 9"]);
    assert!(moved["warnings"].to_string().contains("compactor failed"));
    assert_eq!(lab.sh("git status --porcelain"), "");
}

#[test]
fn one_that_hangs_is_ended_whole() {
    let lab = drifted();
    lab.configure("[compactor]\ntimeout = '1s'");
    assert!(
        lab.ask(&["packet", "--compactor", HANGS])["warnings"]
            .to_string()
            .contains("no reply in 1s")
    );
    wait_for_its_end(&lab);
}

#[test]
fn ctrl_c_ends_it_and_changes_nothing() {
    let lab = drifted();
    let before = state(&lab);
    let terminal = Terminal::run(&lab, &["refactor", "--yes", "--compactor", HANGS]);
    wait_until("the compactor runs", || lab.top.join("entered").exists());
    terminal.press_ctrl_c();
    assert_eq!(terminal.finish().0, Some(130));
    wait_for_its_end(&lab);
    assert_eq!(state(&lab), before);
}
