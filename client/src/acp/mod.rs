//! `pi-refactor acp -- AGENT…`: a front end of the driver that stands between an editor and its agent.
//!
//! Both speak the Agent Client Protocol, version 1: JSON-RPC on stdio, a message a line. A line that is not needed here
//! passes byte for byte, and no failure of the daemon's holds one back.
//!
//! | File | Its job |
//! |---|---|
//! | `lines.rs`, `message.rs` | Read a line, and as little of it as routing takes |
//! | `relay.rs` | Routes each line |
//! | `thread.rs` | Which of the agent's sessions is behind the id that the editor has |
//! | `settings.rs` | A thread's model, mode and other options |
//! | `turn.rs` | Records a turn, and its transcript |
//! | `command.rs` | Answers `/refactor` |

mod command;
mod lines;
mod message;
mod relay;
mod settings;
mod thread;
mod turn;

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pi_refactor_protocol::{Code, Error};
use signal_hook::consts::{SIGINT, SIGTERM};

use self::relay::{Relay, Side};
use crate::connection::Spinner;
use crate::context::Context;
use crate::session::ProxiedSessions;

/// How long an agent gets to leave once its input has closed, and again once it has been told to.
const GRACE: Duration = Duration::from_secs(3);

const POLL: Duration = Duration::from_millis(50);

pub(crate) fn run(context: &Context, agent: &[OsString]) -> Result<ExitCode, Error> {
    let failed = |error: io::Error| {
        let message = format!("Cannot run {}: {error}.", agent[0].display());
        Code::AgentFailed.failed(
            message,
            "After `--`, give the command that your editor would run.",
        )
    };
    Spinner::hush(true);
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&is_stopped)).map_err(failed)?;
    }
    let mut command = Command::new(&agent[0]);
    command
        .args(&agent[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let scratch = tempfile::tempdir().map_err(failed)?;
    command.env(ProxiedSessions::VARIABLE, scratch.path());
    let proxied = ProxiedSessions(scratch.path().into());
    let mut agent = command.spawn().map_err(failed)?;
    let output = agent.stdout.take().expect("it is piped");
    let relay = Arc::new(Relay::new(&context.folders, proxied, agent.stdin.take()));

    let [for_editor, for_agent] = [(); 2].map(|()| Arc::clone(&relay));
    let editor = std::thread::spawn(move || for_editor.listen(Side::Editor, io::stdin().lock()));
    let replies = std::thread::spawn(move || for_agent.listen(Side::Agent, BufReader::new(output)));

    let is_over =
        || editor.is_finished() || replies.is_finished() || is_stopped.load(Ordering::SeqCst);
    while !is_over() && agent.try_wait().map_err(failed)?.is_none() {
        std::thread::sleep(POLL);
    }
    // A write to an agent that has stopped reading would hold this up.
    std::thread::spawn(move || relay.hang_up());
    let status = end(&mut agent).map_err(failed)?;
    // Its last words. A process that it left behind may keep the pipe open.
    wait_for(|| replies.is_finished());
    Ok(exit_code(status))
}

fn end(agent: &mut Child) -> io::Result<ExitStatus> {
    let leaves = |agent: &mut Child| wait_for(|| !matches!(agent.try_wait(), Ok(None)));
    if !leaves(agent) {
        // A wrapper such as npx passes this on, as it cannot a kill.
        #[cfg(unix)]
        rustix::process::kill_process(
            rustix::process::Pid::from_child(agent),
            rustix::process::Signal::TERM,
        )?;
        if !leaves(agent) {
            agent.kill()?;
        }
    }
    agent.wait()
}

fn wait_for(mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !condition() {
        if began.elapsed() > GRACE {
            return false;
        }
        std::thread::sleep(POLL / 10);
    }
    true
}

/// As a shell gives it.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or(std::os::unix::process::ExitStatusExt::signal(&status).map(|it| 128 + it));
    ExitCode::from(code.and_then(|it| u8::try_from(it).ok()).unwrap_or(1))
}
