//! Times a watched checkpoint beside a large `node_modules`, and beside many submodules. See docs/performance.md.
//!
//! Usage: `cargo build --profile dist && PI_REFACTOR_BIN=target/dist/pi-refactor cargo bench --bench clutter`

use std::time::Instant;

use pi_refactor_tests::Lab;

const ROUNDS: usize = 41;

const PROJECT: &str = "git init -q; echo node_modules >.gitignore
    for n in $(seq 60); do mkdir d$n; (cd d$n; touch f{1..16}); done; git add -A; git commit -qm base";

/// The first is what the others are compared to.
const CLUTTER: [(&str, &str); 3] = [
    ("nothing", "true"),
    (
        "a node_modules of 100,000 files",
        "for n in $(seq 1000); do mkdir -p node_modules/$n; touch node_modules/$n/{1..100}; done",
    ),
    (
        "20 submodules",
        "git clone -q . ../lib; for n in $(seq 20); do git submodule -q add ../lib sub$n; done; git commit -qm subs",
    ),
];

fn main() {
    let mut labs = CLUTTER.map(|(_, script)| {
        let lab = Lab::new();
        lab.sh(&format!("{PROJECT}; {script}; sleep 1.1; git status; sync"));
        lab.ask(&["start", "--session", "s"]);
        (lab, Vec::new())
    });
    for _ in 0..ROUNDS {
        for (lab, times) in &mut labs {
            lab.sh("echo edit >>d1/f1; sleep 0.1");
            let began = Instant::now();
            lab.ask(&["checkpoint", "--session", "s"]);
            times.push(began.elapsed());
        }
    }
    let medians = labs.map(|(_, mut times)| {
        times.sort();
        times[ROUNDS / 2].as_secs_f64() * 1000.0
    });
    for ((name, _), time) in CLUTTER.iter().zip(medians) {
        println!(
            "{time:6.1} ms, {:.2} times as long: beside {name}",
            time / medians[0]
        );
    }
}
