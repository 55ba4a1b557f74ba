//! A race under way: its folder, its record in the daemon, and the way to run a command in it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use pi_refactor_protocol::{
    AdvanceRacer, BeginRace, Code, EndRace, Error, RACE_INPUTS, RACE_LEASE, RaceBegun,
    RacerFailure, RacerState, RacerStep, Restart, create_private_folder,
};

use super::redirect::Spellings;
use crate::context::Context;
use crate::hosts::start_afresh_in;
use crate::supervised::{self, Ran, Stop, Streams};

pub(super) struct RunningRace<'a> {
    pub(super) context: &'a Context,
    pub(super) begun: RaceBegun,
    pub(super) stop: Stop,
    pub(super) spellings: Spellings,
    timeout: Duration,
    folder: PathBuf,
    _lease: File,
}

impl<'a> RunningRace<'a> {
    pub(super) fn open(
        context: &'a Context,
        restart: Restart,
        racers: Vec<String>,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let races = context.folders.state.join("races");
        let (folder, lease) = make_folder(&races).map_err(|error| {
            let message = format!("Cannot make a folder in {}: {error}.", races.display());
            Code::Io.failed(message, "Check its permissions and its disk.")
        })?;
        let cwd = context.cwd()?;
        let request = BeginRace {
            cwd,
            restart,
            folder: folder.clone().into(),
            racers,
        };
        let begun = context
            .call(&request)
            .inspect_err(|_| drop(fs::remove_dir_all(&folder)))?;

        Ok(Self {
            context,
            spellings: Spellings::of(&begun.worktree.to_path()),
            begun,
            stop: Stop::default(),
            timeout,
            folder,
            _lease: lease,
        })
    }

    pub(super) fn advance(&self, racer: usize, step: RacerStep) -> Result<RacerState, Error> {
        let (cwd, race) = (self.begun.worktree.clone(), self.begun.race.clone());
        self.context.call(&AdvanceRacer {
            cwd,
            race,
            racer,
            step,
        })
    }

    /// Gives warnings. If this fails or is never called, the next command does it.
    pub(super) fn close(self, failures: Vec<RacerFailure>) -> Vec<String> {
        let (cwd, race) = (self.begun.worktree, self.begun.race);
        match self.context.call(&EndRace {
            cwd,
            race,
            failures,
        }) {
            Ok(ended) => ended.warnings,
            Err(error) => vec![format!("{error} The next command clears the race away.")],
        }
    }

    /// For one racer's logs and reports.
    pub(super) fn scratch(&self) -> io::Result<tempfile::TempDir> {
        tempfile::tempdir_in(self.folder.join(RACE_INPUTS))
    }

    /// Runs it to its end or to the time limit. Its stdout goes to `events` if that is given, and else joins its stderr.
    pub(super) fn run(
        &self,
        mut command: Command,
        input: &str,
        events: Option<&Path>,
    ) -> io::Result<Ran> {
        let folder = command.get_current_dir().expect("it is for a worktree");
        let folder = folder.to_owned();
        start_afresh_in(&mut command, &folder);
        if folder != self.begun.worktree.to_path() {
            self.spellings.redirect_environment(&mut command, &folder);
        }
        let stdin = tempfile::NamedTempFile::new_in(self.folder.join(RACE_INPUTS))?;
        fs::write(&stdin, input)?;
        stdin.as_file().lock_shared()?;
        let log = tempfile::tempfile_in(&self.folder)?;
        let stdout = events.map_or_else(|| log.try_clone(), File::create)?;
        let streams = Streams {
            stdin: stdin.as_file().try_clone()?.into(),
            stdout: stdout.into(),
            stderr: log.try_clone()?.into(),
        };
        let ending = supervised::run(&command, streams, Some(self.timeout), || self.stop.is_set())?;
        Ran::read(ending, log)
    }
}

fn make_folder(races: &Path) -> io::Result<(PathBuf, File)> {
    create_private_folder(races)?;
    let folder = tempfile::TempDir::with_prefix_in("", races.canonicalize()?)?;
    fs::create_dir(folder.path().join(RACE_INPUTS))?;
    let lease = File::create(folder.path().join(RACE_LEASE))?;
    lease.lock()?;
    Ok((folder.keep(), lease))
}
