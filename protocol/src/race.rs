use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Backup, Host, OsText, Restart};

/// In a race's folder: the file that the client keeps locked. Once it is free, any request ends the race.
pub const RACE_LEASE: &str = "lease";

/// In a race's folder: the folder of the files that its commands have for stdin, each locked while one of them lives.
pub const RACE_INPUTS: &str = "inputs";

/// Works out where a restart would go, and changes no file. The client runs the racers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct BeginRace {
    pub cwd: OsText,
    pub restart: Restart,
    /// An absolute path outside the worktree, with the lease in it. The race's worktrees go there, and it is deleted with them.
    pub folder: OsText,
    /// One name for each worktree.
    pub racers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RaceBegun {
    pub race: String,
    pub worktree: OsText,
    /// With no Recovery section, since nothing has been set aside.
    pub packet: String,
    /// Ignored paths that `.worktreeinclude` names. A racer needs copies of them.
    pub included: Vec<OsText>,
    /// The other files and folders that a new worktree lacks. With a `.worktreeinclude`, no ignored one is among them.
    pub lacking: Vec<OsText>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AdvanceRacer {
    pub cwd: OsText,
    pub race: String,
    /// Counts from 0.
    pub racer: usize,
    pub step: RacerStep,
}

/// In order. All but the last may be left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RacerStep {
    /// Makes its worktree.
    #[default]
    Seat,
    /// What changes from now on is its work.
    Start,
    /// What changes from now on is not.
    Stop,
    /// Backs its work up, and removes its worktree.
    Retire,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RacerState {
    pub worktree: OsText,
    /// What it changed, once it has stopped.
    pub files: Vec<String>,
    /// Those of them that were there before, and that are tests by their paths.
    pub changed_tests: Vec<String>,
    pub backup: Option<Backup>,
    pub warnings: Vec<String>,
}

/// Moves the worktree to a racer's work, with all that has changed there since the race began.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AdoptRacer {
    pub cwd: OsText,
    pub race: String,
    pub racer: usize,
    /// Its conversation, which becomes the task's next attempt.
    #[serde(default)]
    pub session: Option<String>,
    #[serde(default)]
    pub host: Option<Host>,
}

/// Retires every racer, and forgets the race.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EndRace {
    pub cwd: OsText,
    pub race: String,
    /// These join the task's evidence.
    #[serde(default)]
    pub failures: Vec<RacerFailure>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RacerFailure {
    pub name: String,
    pub outcome: String,
    /// The check, if it is what failed.
    pub check: Option<String>,
    pub output: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RaceEnded {
    pub warnings: Vec<String>,
}
