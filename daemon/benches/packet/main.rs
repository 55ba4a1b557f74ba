//! Times a packet beside a bare serde_json parse of the same transcript. The method is in docs/packet.md.
//!
//! `cargo bench --profile dist --bench packet [-- HOST]`. Exits with 1 if a target is missed.

mod bookkeeping;
mod sessions;

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitCode};

use cpu_time::ProcessTime;
use serde_json::Value;

use crate::sessions::{Host, Shape};

const ROUNDS: usize = 9;
const MEGABYTES: (usize, usize) = (10, 100);
const MOST_TIMES_PARSE: f64 = 3.0;
const MOST_MEGABYTES: f64 = 250.0;
const MOST_GROWTH: f64 = 12.0;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    if let [job, path] = &arguments[..] {
        run(job, Path::new(path));
        return ExitCode::SUCCESS;
    }
    println!(
        "| Host | Bare parse | Packet | Ratio | Peak memory | Packet, 10 MB | Growth | Stripped: packet | Stripped: ratio |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let hosts = Host::ALL
        .into_iter()
        .filter(|host| arguments.iter().all(|name| host.name().starts_with(name)));
    match hosts.filter(|&host| !meets_targets(host)).count() {
        0 => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn meets_targets(host: Host) -> bool {
    let folder = tempfile::tempdir().expect("a scratch folder can be made");
    let write = |name: &str, shape, megabytes| {
        let path = folder.path().join(name);
        sessions::write(host, shape, megabytes, &path).expect("the transcript can be written");
        path
    };
    let (small, large) = (
        write("small", Shape::Recorded, MEGABYTES.0),
        write("large", Shape::Recorded, MEGABYTES.1),
    );
    let stripped = write("stripped", Shape::Stripped, MEGABYTES.1);

    // The jobs take turns, so that other load on the machine falls on all alike.
    let jobs = [
        ("parse", &large),
        ("packet", &large),
        ("packet", &small),
        ("parse", &stripped),
        ("packet", &stripped),
    ];
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| jobs.map(|(job, path)| measure(job, path)))
        .collect();
    let median = |job: usize| {
        let mut seconds: Vec<f64> = rounds.iter().map(|round| round[job].0).collect();
        seconds.sort_by(f64::total_cmp);
        seconds[ROUNDS / 2]
    };
    let [parse, packet, short, stripped_parse, stripped] = std::array::from_fn(median);
    let memory = rounds
        .iter()
        .flatten()
        .map(|(_, megabytes)| *megabytes)
        .fold(f64::NAN, f64::max);
    let (ratio, growth) = (packet / parse, packet / short);
    print!(
        "| {} | {parse:.2} s | {packet:.2} s | {ratio:.1} | {memory:.0} MB | {short:.3} s ",
        host.name()
    );
    println!(
        "| {growth:.1} | {stripped:.2} s | {:.1} |",
        stripped / stripped_parse
    );
    ratio <= MOST_TIMES_PARSE
        && (memory.is_nan() || memory < MOST_MEGABYTES)
        && growth <= MOST_GROWTH
}

/// Processor seconds and peak megabytes. A process of its own gives each run its own peak, and no warm pattern or allocator.
fn measure(job: &str, path: &Path) -> (f64, f64) {
    let program = std::env::current_exe().expect("this program has a path");
    let output = Command::new(program)
        .arg(job)
        .arg(path)
        .output()
        .expect("this program can run");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let (seconds, megabytes): (f64, Option<f64>) =
        serde_json::from_slice(&output.stdout).expect("a run reports");
    (seconds, megabytes.unwrap_or(f64::NAN))
}

fn run(job: &str, path: &Path) {
    let start = ProcessTime::now();
    let file = File::open(path).expect("the transcript exists");
    if job == "packet" {
        let packet = pi_refactor_daemon::packet_of(file).expect("the transcript is sound");
        assert!(
            packet.contains("Failing: `parses_"),
            "the transcript was not understood:\n{packet}"
        );
    } else {
        parse_lines(file);
    }
    println!(
        "{}",
        serde_json::json!([start.elapsed().as_secs_f64(), peak_megabytes()])
    );
}

/// An export is written with one message a line, so that its lines too can be parsed one by one.
fn parse_lines(file: File) {
    let (mut input, mut line) = (BufReader::with_capacity(64 << 10, file), String::new());
    while input.read_line(&mut line).expect("the transcript is text") > 0 {
        black_box(serde_json::from_str::<Value>(line.trim_start_matches(',')).ok());
        line.clear();
    }
}

/// Linux only.
fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .split_whitespace()
        .next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}
