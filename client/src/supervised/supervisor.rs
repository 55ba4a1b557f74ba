//! The process that stands between us and a command. It is out of reach of what kills us, and ends all that the command
//! started. To end its process group would not do: agents put their shells in groups of their own.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group};

use crate::output;

pub(super) const POLL: Duration = Duration::from_millis(20);

/// How long a command has to leave by itself, once it is told to.
const GRACE: Duration = Duration::from_secs(3);

/// The supervisor's own `main`.
pub(crate) fn supervise(parent: u32, command: &[OsString]) -> ExitCode {
    let (program, arguments) = command.split_first().expect("clap requires a command");
    let status = watch(parent, program, arguments).unwrap_or_else(|error| {
        output::note(&output::escape(&format!(
            "Cannot run {}: {error}.",
            program.display()
        )));
        127
    });
    u8::try_from(status).unwrap_or(u8::MAX).into()
}

fn watch(parent: u32, program: &OsStr, arguments: &[OsString]) -> io::Result<i32> {
    let is_told_to_stop = Arc::new(AtomicBool::new(false));
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        signal_hook::flag::register(signal.as_raw(), Arc::clone(&is_told_to_stop))?;
    }
    rustix::process::setsid()?;
    // Orphans then become our children, and so can be found.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));

    let mut child = Command::new(program)
        .args(arguments)
        .process_group(0)
        .spawn()?;
    let mut status = None;
    while status.is_none() && parent_id() == parent && !is_told_to_stop.load(Ordering::SeqCst) {
        thread::sleep(POLL);
        status = child.try_wait()?;
    }
    end_all(&child);
    Ok(status.map_or(130, shell_status))
}

fn end_all(child: &Child) {
    let signal_all = |signal| {
        let processes = descendants();
        let _ = kill_process_group(Pid::from_child(child), signal);
        for process in processes {
            let _ = kill_process(process, signal);
        }
    };
    let began = Instant::now();
    signal_all(Signal::TERM);
    // One that runs as another user cannot be ended.
    while has_children() && began.elapsed() < 2 * GRACE {
        if began.elapsed() > GRACE {
            signal_all(Signal::KILL);
        }
        thread::sleep(POLL);
    }
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

/// Reaps those that have ended.
fn has_children() -> bool {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

fn descendants() -> Vec<Pid> {
    let parents = parents();
    let mut family = vec![std::process::id().cast_signed()];
    let mut next = 0;
    while let Some(&ancestor) = family.get(next) {
        let children = parents.iter().filter(|(_, parent)| *parent == ancestor);
        family.extend(children.map(|(child, _)| *child));
        next += 1;
    }
    family[1..]
        .iter()
        .copied()
        .filter_map(Pid::from_raw)
        .collect()
}

/// Every process, with its parent.
#[cfg(target_os = "linux")]
fn parents() -> Vec<(i32, i32)> {
    let read = |entry: std::fs::DirEntry| {
        let process = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (_, after_name) = stat.rsplit_once(") ")?;
        Some((process, after_name.split(' ').nth(1)?.parse().ok()?))
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn parents() -> Vec<(i32, i32)> {
    let read = |line: &str| {
        let (process, parent) = line.trim().split_once(' ')?;
        Some((process.parse().ok()?, parent.trim().parse().ok()?))
    };
    let listing = Command::new("ps")
        .args(["-A", "-o", "pid=", "-o", "ppid="])
        .output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing)
        .lines()
        .filter_map(read)
        .collect()
}

pub(super) fn shell_status(status: ExitStatus) -> i32 {
    status.code().unwrap_or(128 + status.signal().unwrap_or(0))
}
