//! The agent programs: our adapters for them, the answers to their hooks, and opening one on a packet.
//!
//! All that is particular to a host is in its own folder, behind [`Program`]. Those folders are built from `kit/`,
//! and the commands reach them only through [`program`].

mod claude;
mod codex;
mod copilot;
mod hook;
mod kit;
mod launch;
mod opencode;
mod pi;
mod wire;

use pi_refactor_protocol::{Host, OsText, SessionInfo, Source};

pub(crate) use self::hook::hook;
pub(crate) use self::kit::{
    Account, Adapter, Binary, ByHand, Check, Confinement, Job, Outcome, Program, Setup, Version,
};
pub(crate) use self::launch::{Installed, Launch, start_afresh_in};
pub(crate) use self::wire::drive;
use crate::output::escape;
use crate::session::{Abilities, HostSession};

pub(crate) fn program(host: Host) -> &'static dyn Program {
    match host {
        Host::Pi => &pi::Pi,
        Host::Codex => &codex::Codex,
        Host::OpenCode => &opencode::OpenCode,
        Host::Claude => &claude::Claude,
        Host::Copilot => &copilot::Copilot,
    }
}

pub(crate) fn programs() -> impl Iterator<Item = &'static dyn Program> {
    Host::ALL.into_iter().map(program)
}

fn host_session(host: Host, cwd: OsText, source: Source, abilities: Abilities) -> HostSession {
    HostSession {
        command_name: program(host).command_name(),
        cwd,
        source,
        abilities,
        how_to_resume,
    }
}

/// For after an undo, which brings a session's files back but does not open it.
pub(crate) fn how_to_resume(session: &SessionInfo) -> Option<String> {
    let command = shlex::try_join(program(session.host?).resume_command(session)?).ok()?;
    Some(format!(
        "To resume the conversation that made them:\n{}",
        escape(&command)
    ))
}
