//! All that the client needs to know of one host.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use pi_refactor_protocol::{Error, Host, SessionInfo};
use serde_json::{Map, Value};

use super::{Account, Adapter, Check, Confinement, Job, Setup};

pub(crate) trait Program: Sync {
    fn host(&self) -> Host;

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// What the user types there.
    fn command_name(&self) -> &'static str {
        "/refactor"
    }

    /// Names the session in the agent's shell.
    fn session_variable(&self) -> &'static str;

    /// Names the transcript in the agent's shell.
    fn transcript_variable(&self) -> Option<&'static str> {
        None
    }

    // Install

    /// Our files and hooks, each where the host looks for it.
    fn adapter(&self) -> Result<Adapter, Error>;

    /// What the user has yet to do once they are in place.
    fn after_install(&self) -> Option<&'static str> {
        None
    }

    // Plugin

    /// Whether the user has our plugin from the marketplace, and has it turned on.
    fn has_plugin(&self, _cwd: &Path) -> bool {
        false
    }

    /// What the user types there, if the plugin is all that they have.
    fn command_name_in_plugin(&self) -> &'static str {
        self.command_name()
    }

    /// Where `install` puts our hooks. The plugin's stand back for those.
    fn hooks_file(&self) -> Option<PathBuf> {
        None
    }

    // Doctor

    /// Adds what else can keep our command from working. The first of `checks` is that of the installation.
    fn examine(&self, _setup: &Setup, _cwd: &Path, _checks: &mut Vec<Check>) -> Result<(), Error> {
        Ok(())
    }

    /// A `refactor` skill or command of the user's or the project's own. Whoever types the name may well mean that one.
    fn other_command(&self, _cwd: &Path) -> Option<PathBuf> {
        None
    }

    // Hooks

    /// A hook's input in the form that all hosts share, or `None` if it is not for us to answer.
    fn read_hook(&self, input: Value) -> Option<Value> {
        Some(input)
    }

    /// The lines that give the host an answer in that shared form.
    fn write_hook(&self, answer: Value) -> Vec<Value> {
        vec![answer]
    }

    /// Opens a prompt that the host submits itself, such as a background command's report.
    fn own_prompt_tag(&self) -> Option<&'static str> {
        None
    }

    /// The session that a fork came from, which no host puts in the hook's input.
    fn parent_of_fork(
        &self,
        _transcript: &Path,
        _seconds_since_answer: Option<f64>,
    ) -> Option<String> {
        None
    }

    /// As much of the packet in `file` as a start hook can give to the model.
    fn fit_context(&self, packet: String, _file: &str) -> String {
        packet
    }

    // Conversations

    /// Whether the session that the user's `/clear` opens claims a packet that waits.
    fn takes_packet_at_clear(&self) -> bool {
        true
    }

    /// The shell's command that opens a session again, word by word.
    fn resume_command<'a>(&self, _session: &'a SessionInfo) -> Option<[&'a str; 3]> {
        None
    }

    /// Gives the session its title, at its first prompt. `answer` holds the host's own fields of that hook's answer.
    fn name_session(&self, _session: &str, _title: &str, _answer: &mut Map<String, Value>) {}

    /// Passes the driver's `follow_up` effect to whatever can type it for the user.
    fn follow_up(&self, _session: &str, _effect: &Value) {}

    /// Makes a session that holds what came before the prompt with this marker, and gives its id.
    fn fork_before(&self, _session: &str, _marker: &str) -> Option<String> {
        None
    }

    /// Our adapter's name for the prompt with this marker.
    fn row_of_prompt(&self, _transcript: &Path, _marker: &str) -> Option<String> {
        None
    }

    /// The markers of the prompts that the host's own rewind has just dropped. Our adapter may know the first row.
    fn dropped_prompts(&self, _transcript: &Path, _first_row: Option<&str>) -> Vec<String> {
        Vec::new()
    }

    // Launch

    /// Makes `command` open the host's own screen on the packet.
    fn open(&self, command: &mut Command, packet_file: &str) -> io::Result<()>;

    /// Whether that screen gets the packet from our start hook.
    fn opens_through_hook(&self) -> bool {
        false
    }

    /// Makes `command` work on the prompt in its stdin, with no screen and the least permission that the job needs.
    fn unattended(&self, command: &mut Command, job: &Job);

    fn confinement(&self) -> Confinement {
        Confinement::Rules
    }

    /// Reads what such a run wrote to stdout.
    fn account(&self, events: &Path, job: &Job) -> Account;

    /// The shell's command that carries on here a session from a worktree that has gone. The id is safe in a shell.
    fn resume_elsewhere(&self, session: &str) -> String;
}
