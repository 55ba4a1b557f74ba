//! A move that is cut short, at either end of the socket.

use std::process::Stdio;

use pi_refactor_tests::{Lab, Ran, Terminal, binary, signal, wait_until};
use rustix::process::Signal;

use super::{drifted, state};

/// A restart here hangs in a filter, for as long as the file `hang` exists.
fn hanging() -> Lab {
    let lab = drifted();
    lab.sh(r#"top=$(cd ..; pwd); touch "$top/hang"; echo '*.txt filter=slow' >.git/info/attributes
              git config filter.slow.smudge "touch $top/entered; while [ -e $top/hang ]; do sleep 0.05; done; cat""#);
    lab
}

fn wait_for_the_filter(lab: &Lab) {
    wait_until("the filter runs", || lab.top.join("entered").exists());
}

#[test]
fn ctrl_c_cancels_and_waits_for_the_rollback() {
    let lab = hanging();
    let before = state(&lab);
    let terminal = Terminal::run(&lab, &["refactor", "--yes"]);
    wait_for_the_filter(&lab);
    // The progress bar erases its line to redraw it.
    terminal.wait_for("\x1b[2K");
    terminal.press_ctrl_c();
    let (status, shown) = terminal.finish();
    assert!(
        status == Some(1) && shown.contains("Cancelled"),
        "{status:?}: {shown}"
    );
    assert!(!lab.repo.join(".git/index.lock").exists());
    assert_eq!(state(&lab), before);
}

#[test]
fn a_client_that_vanishes_cancels_its_move() {
    let lab = hanging();
    let before = state(&lab);
    let mut client = lab
        .command(binary())
        .args(["refactor", "--yes"])
        .spawn()
        .unwrap();
    wait_for_the_filter(&lab);
    client.kill().and_then(|()| client.wait()).unwrap();
    lab.ask(&["status"]);
    assert_eq!(state(&lab), before);
}

#[test]
fn a_daemon_that_dies_is_reported_and_the_move_is_not_sent_again() {
    let lab = hanging();
    let before = state(&lab);
    let client = lab
        .command(binary())
        .args(["--json", "refactor", "--yes"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    wait_for_the_filter(&lab);
    signal(
        lab.ask(&["daemon", "status"])["pid"].as_u64().unwrap(),
        Signal::KILL,
    );
    lab.sh("rm ../hang");
    let ran = Ran::from(client.wait_with_output().unwrap());
    assert_eq!(
        (ran.status, ran.json()["error"]["code"].as_str()),
        (Some(1), Some("daemon_died"))
    );
    lab.ask(&["status"]);
    assert!(!lab.repo.join(".git/index.lock").exists());
    assert_eq!(state(&lab), before);
}
