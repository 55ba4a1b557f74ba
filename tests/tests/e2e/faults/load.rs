//! A crowd on one daemon.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::socket::Wire;

const CLIENTS: usize = 100;
const REPOSITORIES: usize = 20;
const ROUNDS: u32 = 6;

/// Resident KiB, and open descriptors.
fn footprint(lab: &Lab, pid: u64) -> (usize, usize) {
    let memory = lab
        .sh(&format!("awk '/VmRSS/ {{ print $2 }}' /proc/{pid}/status"))
        .parse()
        .unwrap();
    (
        memory,
        std::fs::read_dir(format!("/proc/{pid}/fd"))
            .unwrap()
            .count(),
    )
}

/// Works until `end`, on one new connection. Gives how many requests it made.
fn work(lab: &Lab, client: usize, end: Instant, turns: &AtomicUsize) -> usize {
    let (cwd, session) = (
        lab.repo.join((client % REPOSITORIES).to_string()),
        format!("s{client}"),
    );
    let mut wire = Wire::connect(lab);
    wire.hello(lab);
    let mut requests = 0;
    while Instant::now() < end {
        let turn = turns.fetch_add(1, Ordering::Relaxed);
        std::fs::write(cwd.join(format!("file-{client}")), turn.to_string()).unwrap();
        let restart = json!({ "kind": "restart", "source": { "session": session } });
        let (method, mut params) = match fastrand::Rng::with_seed(turn as u64).u8(..10) {
            0 => ("move", json!({ "action": restart })),
            1 => ("move", json!({ "action": { "kind": "undo" } })),
            2 => ("plan", json!({ "action": restart })),
            3 => ("status", json!({})),
            4 => ("recover/list", json!({})),
            _ => ("checkpoint", json!({ "session": session })),
        };
        params["cwd"] = json!(cwd);
        let reply = wire.call(method, params);
        // The other clients write to this worktree all the while.
        let excused = ["no_backup", "changed_meanwhile"]
            .iter()
            .any(|code| reply["error"]["data"]["code"] == *code);
        assert!(reply["error"].is_null() || excused, "{reply}");
        requests += 1;
    }
    requests
}

#[test]
#[ignore = "takes three minutes, or LOAD_SECONDS"]
fn memory_and_descriptors_stay_flat() {
    let seconds = std::env::var("LOAD_SECONDS").map_or(180, |text| text.parse().unwrap());
    let lab = Lab::new();
    lab.sh(&format!(
        "for n in $(seq 0 {}); do git init -q $n; (cd $n; seq 50 | split -l1; git add -A; git commit -qm base); done",
        REPOSITORIES - 1
    ));
    for client in 0..CLIENTS {
        lab.ask(&[
            "-C",
            &(client % REPOSITORIES).to_string(),
            "start",
            "--session",
            &format!("s{client}"),
        ]);
    }
    let (pid, turns) = (daemon_pid(&lab), AtomicUsize::new(0));
    let mut footprints = Vec::new();
    for round in 1..=ROUNDS {
        let (lab, turns, end) = (
            &lab,
            &turns,
            Instant::now() + Duration::from_secs(seconds) / ROUNDS,
        );
        let requests: usize = std::thread::scope(|scope| {
            let clients: Vec<_> = (0..CLIENTS)
                .map(|it| scope.spawn(move || work(lab, it, end, turns)))
                .collect();
            clients
                .into_iter()
                .map(|client| client.join().unwrap())
                .sum()
        });
        assert_eq!(daemon_pid(lab), pid);
        let (memory, descriptors) = footprint(lab, pid);
        println!("round {round}: {requests} requests, {memory} KiB, {descriptors} descriptors");
        footprints.push((memory, descriptors));
    }
    let (warm, last) = (footprints[1], footprints[footprints.len() - 1]);
    assert!(
        last.0 < warm.0 * 5 / 4 && last.1 <= warm.1 + 10,
        "{footprints:?}"
    );
    lab.sh("for n in *; do git -C $n fsck --no-dangling --no-progress; test ! -e $n/.git/index.lock; done");
}
