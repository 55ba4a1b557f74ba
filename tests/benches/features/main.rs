//! Times each feature through each interface, after a session of the usual length and one of ten times that.
//! See docs/performance.md.
//!
//! Usage: `PI_REFACTOR_BIN=target/dist/pi-refactor [PROJECT=FOLDER] cargo bench --bench features [-- TURNS…]`.
//! It works on a copy of that repository, and with none on 1,000 generated files.

#[path = "../common/mod.rs"]
mod common;
mod session;

use std::collections::BTreeMap;
use std::time::Duration;

use pi_refactor_tests::{Lab, Tmux, binary};
use serde_json::json;

use self::common::{Lines, acp_prompt, hook_of, median_ms, project, proxy, sizes, timed};

const ROUNDS: usize = 3;

/// The adapters of pi and OpenCode both run `drive`.
const INTERFACES: [&str; 6] = ["CLI", "claude", "codex", "copilot", "drive", "proxy"];

/// Its name, its arguments in a terminal, how it is typed in a host if it can be, and a word of its reply.
/// `N` is a turn near the end.
const FEATURES: [(&str, &str, Option<&str>, &str); 9] = [
    ("status", "status", Some("status"), "Base"),
    ("timeline", "timeline", Some("timeline"), "approach"),
    ("diff", "diff N", Some("diff N"), "// turn"),
    ("packet", "packet", Some("packet"), "Objective"),
    ("sessions", "sessions", None, "approach"),
    (
        "revert",
        "revert N --yes",
        Some("revert N --yes"),
        "changed",
    ),
    (
        "rewind",
        "rewind N --yes",
        Some("rewind N --files-only --yes"),
        "changed",
    ),
    ("restart", "refactor --yes", Some("--yes"), "changed"),
    ("recover", "recover list", Some("list"), "approach"),
];

fn main() {
    for turns in sizes(&[30, 300]) {
        let lab = match std::env::var("PROJECT") {
            Ok(folder) => copy_of(&folder),
            Err(_) => project(1_000),
        };
        lab.sh("sleep 1.1; git status");
        session::record(&lab, turns);
        let mut bench = Bench {
            lab: &lab,
            proxy: proxy(&lab),
            times: BTreeMap::new(),
        };
        for _ in 0..ROUNDS {
            bench.round(turns - 2);
        }
        println!("{turns} turns, the median of {ROUNDS}, in ms");
        bench.report();
    }
}

fn copy_of(folder: &str) -> Lab {
    let lab = Lab::new();
    let mut copy = lab.command("cp");
    assert!(
        copy.args(["-a", &format!("{folder}/."), "."])
            .status()
            .unwrap()
            .success()
    );
    lab
}

struct Bench<'a> {
    lab: &'a Lab,
    proxy: Lines,
    /// By feature and interface.
    times: BTreeMap<(&'static str, &'static str), Vec<Duration>>,
}

impl Bench<'_> {
    fn round(&mut self, turn: usize) {
        let lab = self.lab;
        let changes = || lab.sh("git diff | cksum");
        let before = changes();
        for (feature, arguments, typed, word) in FEATURES {
            for interface in INTERFACES {
                let text = match interface {
                    "CLI" => Some(arguments),
                    // It would go on to run the agent.
                    "proxy" if feature == "restart" => None,
                    _ => typed,
                };
                let Some(text) = text.map(|it| it.replace('N', &turn.to_string())) else {
                    continue;
                };
                self.time((feature, interface), &text, word);
                if text.contains("--yes") {
                    assert_ne!(changes(), before, "{feature} by {interface}");
                    self.time(("undo", interface), "undo --yes", "changed");
                    assert_eq!(changes(), before, "{feature} by {interface}");
                }
            }
        }
        self.times
            .entry(("browse", "CLI"))
            .or_default()
            .push(timed(|| open_browser(lab)));
    }

    fn time(&mut self, key: (&'static str, &'static str), text: &str, word: &str) {
        self.lab.sh("sync; sleep 0.2");
        let mut reply = String::new();
        let time = timed(|| reply = self.ask(key.1, text));
        assert!(reply.contains(word), "{key:?}: {reply}");
        self.times.entry(key).or_default().push(time);
    }

    fn ask(&mut self, interface: &str, text: &str) -> String {
        let (lab, mut replies) = (self.lab, String::new());
        let transcript = session::transcript(lab);
        match interface {
            "CLI" => lab.run(&text.split(' ').collect::<Vec<_>>()).stdout,
            "drive" => {
                let mut driver = Lines::start(lab.command(binary()).args(["drive", "pi"]));
                let source = json!({ "session": "s", "host": "pi", "transcript": transcript });
                let request = json!({ "kind": "command", "text": text });
                let mut effect = driver
                    .exchange(&json!({ "cwd": lab.repo, "source": source, "request": request }));
                while !effect.is_empty() {
                    replies += &effect;
                    effect = driver.exchange(&json!({ "kind": "done" }));
                }
                replies + &driver.finish()
            }
            "proxy" => {
                self.proxy.send(&acp_prompt(&format!("/refactor {text}")));
                while !replies.contains("stopReason") {
                    replies += &self.proxy.receive();
                }
                replies
            }
            host => {
                let name = if host == "codex" {
                    "$refactor"
                } else {
                    "/refactor"
                };
                let input =
                    json!({ "prompt": format!("{name} {text}"), "transcript_path": transcript });
                hook_of(host, lab, "UserPromptSubmit", input)
            }
        }
    }

    fn report(&self) {
        println!("| | {} |", INTERFACES.join(" | "));
        for feature in FEATURES
            .map(|it| it.0)
            .into_iter()
            .chain(["undo", "browse"])
        {
            let cells = INTERFACES.map(|interface| {
                let times = self.times.get(&(feature, interface));
                times.map_or(String::new(), |it| format!("{:.0}", median_ms(it.clone())))
            });
            println!("| {feature} | {} |", cells.join(" | "));
        }
        let daemon = &self.lab.ask(&["daemon", "status"])["pid"];
        println!(
            "{} KiB resident at rest\n",
            self.lab.sh(&format!("sleep 3; ps -o rss= -p {daemon}"))
        );
    }
}

/// Until it shows the session. That includes the start of tmux.
fn open_browser(lab: &Lab) {
    let tmux = Tmux::run(lab, (120, 40), &["browse"]);
    while !tmux.call(&["capture-pane", "-p"]).contains("// turn") {}
}
