//! Times restarts and checkpoints beside the plain git commands that other tools use. See docs/performance.md.
//!
//! Usage: `cargo build --profile dist && PI_REFACTOR_BIN=target/dist/pi-refactor cargo bench --bench speed [-- FILES…]`

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::time::{Duration, Instant};

use pi_refactor_tests::Lab;

use self::common::{SHADOW_INDEX, median_ms, path, project, sizes};

const ROUNDS: usize = 7;
const STASH_RESET_CLEAN: &str =
    "git update-ref refs/peer HEAD; git status --porcelain; git stash push -qu
    git reset -q --hard base; git clean -qfd";

/// What a restart leaves to git, each part after the one before. No file is backed up, swapped or synced.
const GITS_PART: &str = r#"durably() { git -c core.fsync=loose-object,reference -c fastimport.unpackLimit=0 "$@"; }
    git status --porcelain; git rev-list base..HEAD --not --remotes
    git diff-tree -r --name-only base HEAD | git checkout-index --prefix=../staged/ --force --stdin
    printf 'commit refs/s\ncommitter a <a> %s +0000\ndata 0\nfrom HEAD\nreset refs/s\n' $RANDOM | durably fast-import --quiet
    durably update-ref refs/backup HEAD; durably update-ref refs/branch HEAD"#;

/// Each of our commands, with what it is compared to.
const PEERS: [(&str, &str); 4] = [
    ("restart, warm daemon", "restart, stash + reset + clean"),
    ("restart, no daemon", "restart, stash + reset + clean"),
    ("checkpoint", "checkpoint, shadow index"),
    ("checkpoint, no watcher", "checkpoint, shadow index"),
];

struct Bench {
    lab: Lab,
    files: usize,
    edits: usize,
    times: BTreeMap<&'static str, Vec<Duration>>,
}

fn main() {
    for files in sizes(&[1_000, 10_000, 100_000]) {
        let mut bench = Bench::new(files);
        bench.restarts();
        bench.floors();
        bench.checkpoints();
        bench.report();
    }
}

impl Bench {
    fn new(files: usize) -> Self {
        Self {
            lab: project(files),
            files,
            edits: 0,
            times: BTreeMap::new(),
        }
    }

    /// Appends to files that are spread over the tree.
    fn edit(&mut self, count: usize) {
        for _ in 0..count {
            self.edits += 1;
            let path = self.lab.repo.join(path(self.edits % 40 * self.files / 40));
            writeln!(
                fs::File::options().append(true).open(path).unwrap(),
                "edit {}",
                self.edits
            )
            .unwrap();
        }
    }

    /// Lets the index settle and the disk catch up, as they would while a model thinks.
    fn time(&mut self, name: &'static str, work: impl FnOnce(&Lab)) {
        self.lab.sh("sleep 1.1; git status; sync");
        let began = Instant::now();
        work(&self.lab);
        self.times.entry(name).or_default().push(began.elapsed());
    }

    fn restarts(&mut self) {
        for round in 0..ROUNDS {
            for name in [
                "restart, stash + reset + clean",
                "restart, warm daemon",
                "restart, no daemon",
            ] {
                let session = format!("{name} {round}");
                self.lab.ask(&["start", "--session", &session]);
                if name.ends_with("no daemon") {
                    self.lab.ask(&["daemon", "stop"]);
                }
                self.edit(20);
                self.lab.sh("git commit -qam attempt; for n in $(seq 10); do echo $RANDOM >part0/new$n; done");
                self.edit(20);
                self.time(name, |lab| match name.ends_with("daemon") {
                    true => drop(lab.ask(&["refactor", "--yes", "--session", &session])),
                    false => drop(lab.sh(STASH_RESET_CLEAN)),
                });
                assert_eq!(
                    self.lab
                        .sh("git status --porcelain; git rev-list base..HEAD"),
                    "",
                    "{name} missed the base"
                );
            }
        }
    }

    fn checkpoints(&mut self) {
        self.lab.sh("git status; cp .git/index ../shadow");
        for (name, watch) in [("checkpoint, no watcher", false), ("checkpoint", true)] {
            self.lab.configure(&format!("[daemon]\nwatch = {watch}\n"));
            self.lab.ask(&["start", "--session", name]);
            for _ in 0..ROUNDS {
                self.edit(5);
                self.time(name, |lab| {
                    drop(lab.ask(&["checkpoint", "--session", name]))
                });
                self.time("checkpoint, shadow index", |lab| drop(lab.sh(SHADOW_INDEX)));
            }
        }
    }

    /// What no restart and no checkpoint can go below.
    fn floors(&mut self) {
        for _ in 0..ROUNDS {
            self.edit(40);
            self.lab.sh("git commit -qam attempt; rm -rf ../staged");
            self.time("floor, git's part of a restart", |lab| {
                drop(lab.sh(GITS_PART))
            });
            self.time("floor, one index rewrite", |lab| {
                drop(lab.sh("git update-index --force-write-index"))
            });
            self.time("floor, starting the client", |lab| {
                drop(lab.run(&["--version"]))
            });
        }
    }

    fn median(&self, name: &str) -> f64 {
        median_ms(self.times[name].clone())
    }

    fn report(self) {
        println!("{} files, the median of {ROUNDS}", self.files);
        for name in self.times.keys() {
            let time = self.median(name);
            let ratio = match PEERS.iter().find(|(ours, _)| ours == name) {
                Some((_, peer)) => format!(
                    ": {:.1} times as fast as the peer",
                    self.median(peer) / time
                ),
                None => String::new(),
            };
            println!("{time:8.1} ms  {name}{ratio}");
        }
        if !cfg!(target_os = "linux") {
            return;
        }
        let process = format!("/proc/{}", self.lab.ask(&["daemon", "status"])["pid"]);
        println!(
            "{}",
            self.lab.sh(&format!(
                "awk '/VmRSS/ {{ printf \"%.1f MB resident\", $2 / 1000 }}' {process}/status"
            ))
        );
        let ticks = || {
            self.lab
                .sh(&format!("awk '{{ print $14 + $15 }}' {process}/stat"))
                .parse::<u64>()
                .unwrap()
        };
        let before = ticks();
        std::thread::sleep(Duration::from_secs(5));
        println!(
            "{} clock ticks of CPU in 5 idle seconds\n",
            ticks() - before
        );
    }
}
