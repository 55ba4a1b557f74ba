//! Runs one git command with the requester's environment, and ends it on a cancel.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;

use super::child_lock::ChildLock;
use crate::caller::Caller;
use crate::error::{Attempted, Code, Error, FREE_SPACE, Result};
use crate::system;

/// These would point git at another repository, or change what its arguments mean.
const DROPPED_VARIABLES: [&str; 19] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const SET_VARIABLES: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("LANGUAGE", "en"),
    // Otherwise glibc gives zlib's buffers back after each object, and has to fault them in again.
    ("MALLOC_TRIM_THRESHOLD_", "4194304"),
];

const CANCEL_POLL: Duration = Duration::from_millis(25);
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(2);

pub(super) struct Invocation<'a> {
    command: Command,
    name: &'static str,
    arguments: Vec<OsString>,
    input: Vec<u8>,
    caller: &'a Caller,
    /// The folder for its `ChildLock`.
    child_locks: Option<&'a Path>,
    /// Those that the config names.
    hooks: Vec<&'a [u8]>,
}

impl<'a> Invocation<'a> {
    pub(super) fn new(program: &Path, cwd: &Path, caller: &'a Caller, name: &'static str) -> Self {
        let mut command = Command::new(program);
        command
            .current_dir(cwd)
            .env_clear()
            .envs(&caller.environment.variables)
            .envs(SET_VARIABLES);
        for variable in DROPPED_VARIABLES {
            command.env_remove(variable);
        }
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        system::isolate(&mut command, caller.environment.umask);
        Self {
            command,
            name,
            arguments: Vec::new(),
            input: Vec::new(),
            caller,
            child_locks: None,
            hooks: Vec::new(),
        }
    }

    pub(super) fn knowing_hooks(self, hooks: Vec<&'a [u8]>) -> Self {
        Self { hooks, ..self }
    }

    pub(super) fn repository(mut self, git_dir: &Path, work_tree: &Path) -> Self {
        self.command.env("GIT_DIR", git_dir);
        self.work_tree(work_tree)
    }

    pub(super) fn objects(mut self, folder: Option<&Path>) -> Self {
        self.command
            .envs(folder.map(|folder| ("GIT_OBJECT_DIRECTORY", folder)));
        self
    }

    pub(super) fn work_tree(mut self, folder: &Path) -> Self {
        self.command
            .env("GIT_WORK_TREE", folder)
            .current_dir(folder);
        self
    }

    /// Works on an index of ours, which stays one plain file and is no hook's business.
    pub(super) fn private_index(self, file: &Path) -> Self {
        self.index_file(file)
            .config("core.splitIndex=false")
            .config("index.sparse=false")
    }

    pub(super) fn index_file(mut self, file: &Path) -> Self {
        self.command.env("GIT_INDEX_FILE", file);
        self.without_hooks()
    }

    /// A partial clone would otherwise ask its remote for each object that it lacks.
    pub(super) fn without_fetching(mut self) -> Self {
        self.command.env("GIT_NO_LAZY_FETCH", "1");
        self
    }

    pub(super) fn without_hooks(mut self) -> Self {
        for name in std::mem::take(&mut self.hooks) {
            // Not `-c`, as a name may hold an equals sign.
            let setting = [b"--config-env=hook.", name, b".enabled=PI_REFACTOR_HOOKS"].concat();
            self.command
                .arg(setting.to_os_str_lossy())
                .env("PI_REFACTOR_HOOKS", "false");
        }
        self.config(&format!("core.hooksPath={}", system::NO_SUCH_FOLDER))
    }

    /// Git writes out neither loose objects nor refs unless it is asked to. The barrier is the caller's to pass.
    pub(super) fn durable(self) -> Self {
        let method = if system::WRITING_OUT_FLUSHES {
            "core.fsyncMethod=batch"
        } else {
            "core.fsyncMethod=writeout-only"
        };
        self.config("core.fsync=loose-object,reference")
            .config(method)
    }

    pub(super) fn child_locks(self, child_locks: Option<&'a Path>) -> Self {
        Self {
            child_locks,
            ..self
        }
    }

    pub(super) fn config(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    pub(super) fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub(super) fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.arguments.extend(
            arguments
                .into_iter()
                .map(|argument| argument.as_ref().to_owned()),
        );
        self
    }

    pub(super) fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self {
            input: input.into(),
            ..self
        }
    }

    pub(super) fn output_to(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Gives what it printed. Any exit status but 0 is an error.
    pub(super) fn run(self) -> Result<Vec<u8>> {
        self.succeed().map(|output| output.stdout)
    }

    pub(super) fn succeed(self) -> Result<Output> {
        let name = self.name;
        let output = self.output()?;
        if output.status.success() {
            Ok(output)
        } else {
            Err(failure(name, &output))
        }
    }

    /// For commands whose exit status 1 means "none".
    pub(super) fn query(self) -> Result<Option<Vec<u8>>> {
        let name = self.name;
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(failure(name, &output)),
        }
    }

    /// Lends git's input and output to `talk`, then closes them. Any exit status but 0 is an error.
    pub(super) fn converse<T>(
        mut self,
        talk: impl FnOnce(&mut dyn Write, &mut dyn Read) -> io::Result<T>,
    ) -> Result<T> {
        self.caller.check_cancelled()?;
        self.command.arg(self.name).args(&self.arguments);
        let spawned = system::spawn(self.command.stdin(Stdio::piped()));
        let mut child = spawned.attempted("run", self.command.get_program())?;
        let input = child.stdin.as_mut().expect("it is piped");
        let outcome = talk(input, child.stdout.as_mut().expect("it is piped"));
        let output = wait(child, self.caller)?;
        if !output.status.success() {
            return Err(failure(self.name, &output));
        }
        outcome.attempted("talk to", "git")
    }

    pub(super) fn output(mut self) -> Result<Output> {
        self.caller.check_cancelled()?;
        let began = Instant::now();
        self.command.arg(self.name).args(&self.arguments);
        let lock = self
            .child_locks
            .map(|folder| ChildLock::new(folder, &self.input))
            .transpose()?;
        match &lock {
            Some(lock) => self.command.stdin(lock.stdin()?),
            None if self.input.is_empty() => self.command.stdin(Stdio::null()),
            None => self.command.stdin(Stdio::piped()),
        };
        let mut child =
            system::spawn(&mut self.command).attempted("run", self.command.get_program())?;
        if let Some(lock) = &lock {
            lock.note(child.id());
        }
        if let Some(mut stdin) = child.stdin.take() {
            // If git stops reading, its exit status says why.
            std::thread::spawn(move || stdin.write_all(&self.input));
        }
        let output = wait(child, self.caller);
        tracing::debug!(command = self.name, took = ?began.elapsed(), "git");
        output
    }
}

/// On another thread, as that wait cannot be given up.
fn wait(child: Child, caller: &Caller) -> Result<Output> {
    let (leader, (sender, ended)) = (child.id(), mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let cancelled = loop {
        if let Ok(output) = ended.recv_timeout(CANCEL_POLL) {
            return output.attempted("wait for", "git");
        }
        if let Err(cancelled) = caller.check_cancelled() {
            break cancelled;
        }
    };
    for force in [false, true] {
        system::end_process_group(leader, force);
        if ended.recv_timeout(TIME_TO_CLEAN_UP).is_ok() {
            break;
        }
    }
    Err(cancelled)
}

fn failure(name: &str, output: &Output) -> Error {
    let complaint = output.stderr.to_str_lossy();
    let complaint = if complaint.trim().is_empty() {
        output.status.to_string()
    } else {
        complaint.trim().to_owned()
    };
    let message = format!("`git {name}` failed: {complaint}");
    if ["No space left", "Out of diskspace", "quota exceeded"]
        .iter()
        .any(|sign| complaint.contains(sign))
    {
        return Code::DiskFull.failed(message, FREE_SPACE);
    }
    Code::GitFailed.failed(
        message,
        "Put right what git reports, then run the command again.",
    )
}
