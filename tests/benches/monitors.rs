//! Times a checkpoint beside the peers that watch files too: a shadow index with git's own fsmonitor, and jj with
//! Watchman. See docs/performance.md.
//!
//! It needs `watchman`, and the git and the jj that `scripts/setup` installs.
//!
//! Usage: `PI_REFACTOR_BIN=target/dist/pi-refactor cargo bench --bench monitors [-- FILES…]`

mod common;

use pi_refactor_tests::{Lab, binary};

use self::common::{SHADOW_INDEX, median_ms, path, project, sizes, timed};

const ROUNDS: usize = 11;

/// Its name, and the scripts that start it, that take a snapshot, that count its edits there, and that end it.
struct Tool {
    name: &'static str,
    scripts: [String; 4],
}

fn tools() -> [Tool; 3] {
    let ours = binary().display().to_string();
    [
        Tool {
            name: "pi-refactor",
            scripts: [
                format!("'{ours}' start"),
                format!("'{ours}' checkpoint"),
                format!("'{ours}' diff {ROUNDS} --stat | grep -c txt"),
                format!("'{ours}' daemon stop"),
            ],
        },
        Tool {
            name: "a shadow index with fsmonitor",
            scripts: [
                format!(
                    "git config core.fsmonitor true; git config core.untrackedCache true; git config feature.manyFiles true
                    git fsmonitor--daemon start; git status; git status; cp .git/index ../shadow; {SHADOW_INDEX}"
                ),
                SHADOW_INDEX.into(),
                "GIT_INDEX_FILE=../shadow git diff --cached --name-only | wc -l".into(),
                "git fsmonitor--daemon stop".into(),
            ],
        },
        Tool {
            name: "jj with Watchman",
            scripts: [
                "watchman -U $WATCHMAN_SOCK --logfile $HOME/log --statefile $HOME/state --pidfile $HOME/pid version
                jj git init --colocate; jj config set --repo fsmonitor.backend watchman; jj util snapshot
                jj util snapshot; watchman -U $WATCHMAN_SOCK watch-list | grep repo"
                    .into(),
                "jj util snapshot".into(),
                "jj diff --ignore-working-copy --name-only | wc -l".into(),
                "watchman -U $WATCHMAN_SOCK shutdown-server".into(),
            ],
        },
    ]
}

fn main() {
    for files in sizes(&[1_000, 100_000]) {
        println!("{files} files, the median of {ROUNDS}");
        for Tool { name, scripts } in tools() {
            println!("{:8.1} ms  {name}", median_snapshot(files, &scripts));
        }
    }
}

fn median_snapshot(files: usize, [start, snapshot, count, end]: &[String; 4]) -> f64 {
    let mut lab = project(files);
    lab.env
        .insert("PATH".into(), Lab::with_newest_tools().env["PATH"].clone());
    // A Watchman of its own.
    lab.env
        .insert("WATCHMAN_SOCK".into(), lab.top.join("watchman").into());
    lab.sh("sleep 1.1; git status");
    lab.sh(start);
    let edited: Vec<_> = (0..5).map(|nth| path(nth * files / 5)).collect();
    let round = |_| {
        lab.sh(&format!(
            "date +%N | tee -a {}; sleep 1.1; sync",
            edited.join(" ")
        ));
        timed(|| drop(lab.sh(snapshot)))
    };
    let times = (0..ROUNDS).map(round).collect();
    let found = lab.sh(count);
    lab.sh(end);
    assert_eq!(found, edited.len().to_string());
    median_ms(times)
}
