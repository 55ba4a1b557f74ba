//! What the benchmarks share.
#![allow(
    dead_code,
    reason = "each benchmark is a crate of its own, and uses a part"
)]

use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use pi_refactor_tests::{Lab, binary};
use serde_json::{Value, json};

pub(crate) const SHADOW_INDEX: &str = "export GIT_INDEX_FILE=../shadow; git add -A; git write-tree";
const FILES_IN_A_FOLDER: usize = 16;

/// The numbers on the command line, or else those.
pub(crate) fn sizes(usual: &[usize]) -> Vec<usize> {
    let given: Vec<_> = std::env::args().filter_map(|it| it.parse().ok()).collect();
    if given.is_empty() {
        usual.into()
    } else {
        given
    }
}

pub(crate) fn path(file: usize) -> String {
    let folder = file / FILES_IN_A_FOLDER;
    format!("part{}/module{}/file{file}.txt", folder / 100, folder % 100)
}

/// A repository with that many small files, whose commit is tagged `base`.
pub(crate) fn project(files: usize) -> Lab {
    let lab = Lab::new();
    for file in 0..files {
        let path = lab.repo.join(path(file));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("this is a line of file {file}\n").repeat(15)).unwrap();
    }
    lab.sh("git init -q; git -c core.bigFileThreshold=1 add -A; git commit -qm base; git tag base");
    lab
}

/// As Claude Code calls it, for the session `s`.
pub(crate) fn hook(lab: &Lab, event: &str, mut input: Value) {
    input["session_id"] = json!("s");
    input["hook_event_name"] = json!(event);
    input["cwd"] = json!(lab.repo);
    let mut command = lab.command(binary());
    command
        .args(["hook", "claude"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.to_string().as_bytes())
        .unwrap();
    assert!(child.wait().unwrap().success());
}

pub(crate) fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

pub(crate) fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
