//! Starting, finding, replacing and stopping the daemon.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use pi_refactor_tests::{Lab, Ran, binary, signal, wait_until};
use rustix::process::Signal;
use serde_json::Value;

fn start(lab: &Lab) -> u64 {
    lab.ask(&["daemon", "start"])["pid"].as_u64().unwrap()
}

/// Asks the lock, as a question on the socket would count as work.
fn is_alive(lab: &Lab) -> bool {
    fs::File::open(lab.state.join("run/daemon.lock"))
        .unwrap()
        .try_lock()
        .is_err()
}

#[test]
fn status_and_stop_start_nothing() {
    let lab = Lab::new();
    for command in ["status", "stop"] {
        let daemon = lab.ask(&["daemon", command]);
        assert_eq!(
            (&daemon["running"], &daemon["pid"]),
            (&false.into(), &Value::Null)
        );
    }
    assert!(!lab.state.exists());
}

#[test]
fn stop_returns_once_the_daemon_is_gone() {
    let lab = Lab::new();
    let daemon = lab.ask(&["daemon", "start"]);
    assert_eq!(lab.ask(&["daemon", "status"]), daemon);
    assert!(is_alive(&lab));
    let stop = || lab.run(&["daemon", "stop"]).stdout;
    assert_eq!(stop(), "The daemon has stopped.\n");
    assert!(!fs::exists(daemon["socket"].as_str().unwrap()).unwrap());
    assert_eq!(stop(), "The daemon was not running.\n");
    // The kernel closes a dead process's files one by one, and the connection may come before the lock.
    wait_until("the lock is free", || !is_alive(&lab));
}

#[test]
fn thirty_clients_at_once_share_one_daemon() {
    let lab = Lab::new();
    let pids: BTreeSet<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..30).map(|_| scope.spawn(|| start(&lab))).collect();
        clients
            .into_iter()
            .map(|client| client.join().unwrap())
            .collect()
    });
    assert_eq!(pids.len(), 1);
    assert_eq!(lab.sh("cat ../state/daemon.*.log | grep -c listening"), "1");
}

#[test]
fn a_killed_daemons_socket_does_no_harm() {
    let lab = Lab::new();
    for _ in 0..10 {
        let killed = start(&lab);
        signal(killed, Signal::KILL);
        assert_ne!(start(&lab), killed);
    }
}

#[test]
fn it_exits_when_idle() {
    let lab = Lab::new();
    lab.configure("[daemon]\nidle_timeout = '1s'");
    start(&lab);
    wait_until("the daemon exits", || !is_alive(&lab));
    assert!(
        lab.sh("cat ../state/daemon.*.log")
            .contains("reason=\"idle\"")
    );
}

#[test]
fn in_the_foreground_it_is_the_only_one_and_ends_on_sigterm() {
    let lab = Lab::new();
    let mut daemon = lab
        .command(binary())
        .args(["daemon", "run"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(daemon.stderr.take().unwrap()).lines();
    assert!(log.next().unwrap().unwrap().contains("listening"));
    assert_eq!(start(&lab), u64::from(daemon.id()));
    assert_eq!(
        lab.ask_error(3, &["daemon", "run"])["code"],
        "already_running"
    );
    signal(daemon.id().into(), Signal::TERM);
    assert!(daemon.wait().unwrap().success());
}

#[test]
fn a_rebuilt_program_replaces_its_daemon_but_a_second_install_does_not() {
    let lab = Lab::new();
    let install = || {
        lab.sh(&format!(
            "cp '{}' ../new && mv ../new ../installed",
            binary().display()
        ))
    };
    let start_installed = || {
        let output = lab
            .command(lab.top.join("installed"))
            .args(["daemon", "start", "--json"])
            .output()
            .unwrap();
        Ran::from(output).json()["pid"].as_u64().unwrap()
    };
    install();
    let first = start_installed();
    assert_eq!(start(&lab), first);
    install();
    let second = start_installed();
    assert_ne!(second, first);
    assert_eq!([start(&lab), start_installed()], [second, second]);
}

#[test]
fn a_daemon_whose_socket_was_deleted_is_named() {
    let lab = Lab::new();
    let pid = start(&lab);
    fs::remove_file(lab.state.join("run/daemon.sock")).unwrap();
    let error = lab.ask_error(1, &["daemon", "start"]);
    signal(pid, Signal::TERM);
    assert!(
        error["message"]
            .as_str()
            .unwrap()
            .contains(&format!("Process {pid} ")),
        "{error}"
    );
    wait_until("the daemon exits", || !is_alive(&lab));
    assert_ne!(start(&lab), pid);
}

#[cfg(target_os = "linux")]
#[test]
fn it_keeps_neither_the_folder_nor_the_files_of_its_first_client() {
    let lab = Lab::new();
    lab.sh(&format!(
        "'{}' daemon start 7>inherited",
        binary().display()
    ));
    let pid = start(&lab);
    assert_eq!(lab.sh(&format!("readlink /proc/{pid}/cwd")), "/");
    assert!(
        !lab.sh(&format!("ls -l /proc/{pid}/fd || true"))
            .contains("inherited")
    );
}

#[test]
fn a_relative_home_means_the_same_to_client_and_daemon() {
    let mut lab = Lab::new();
    lab.env.insert("PI_REFACTOR_HOME".into(), "../state".into());
    let pid = lab.ask(&["-C", "/", "daemon", "start"])["pid"].take();
    lab.env
        .insert("PI_REFACTOR_HOME".into(), lab.state.clone().into());
    assert_eq!(lab.ask(&["daemon", "status"])["pid"], pid);
}

#[test]
fn the_log_holds_neither_environment_nor_words() {
    let mut lab = Lab::new();
    lab.env.insert("API_TOKEN".into(), "private-value".into());
    lab.run(&["packet", "--transcript", "private-file", "private-words"]);
    let log = lab.sh("cat ../state/daemon.*.log");
    assert!(
        log.contains("method=\"packet\"") && !log.contains("private"),
        "{log}"
    );
}

#[test]
fn a_plan_that_is_being_read_outlives_the_idle_timeout() {
    let lab = crate::recover::started("");
    lab.ask(&["daemon", "stop"]);
    lab.configure("[daemon]\nidle_timeout = '500ms'");
    lab.sh("echo work >work");
    let mut terminal = pi_refactor_tests::Terminal::run(&lab, &["rewind", "0"]);
    terminal.wait_for("[y/N]");
    // The time itself is what is tested.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    terminal.answer("[y/N]", "y");
    let (status, screen) = terminal.finish();
    assert_eq!(status, Some(0), "{screen}");
    wait_until("the daemon exits", || !is_alive(&lab));
}

#[test]
fn a_ulimit_binds_only_the_caller_that_has_it() {
    let program = binary().display().to_string();
    for limit in ["-f 1000", "-S -f 1000", "-n 24"] {
        let lab = crate::recover::started("");
        lab.ask(&["daemon", "stop"]);
        lab.sh(&format!("ulimit {limit}; '{program}' daemon start"));
        lab.sh("head -c 3000000 /dev/urandom >big; for n in {1..99}; do echo $n >$n; done");
        crate::recover::restart(&lab);
        let pid = start(&lab);
        lab.sh(&format!("ulimit {limit}; '{program}' status"));
        assert_eq!(start(&lab), pid, "a daemon that can do more stays");
    }
}

#[test]
fn a_file_past_the_callers_own_ulimit_is_an_error_that_changes_nothing() {
    let lab = crate::recover::started("");
    lab.ask(&["daemon", "stop"]);
    lab.sh("head -c 3000000 /dev/urandom >big");
    let before = lab.state();
    let said = lab.sh(&format!(
        "ulimit -f 1000; ! '{}' refactor --yes 2>&1; test ! -e .git/index.lock",
        binary().display()
    ));
    assert!(said.contains("File too large"), "{said}");
    assert_eq!(lab.state(), before);
}
