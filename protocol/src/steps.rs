use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DiffText, OsText};

/// A turn, or one of its steps: `7` or `7.3`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub struct TurnOrStep {
    pub number: u32,
    #[serde(default)]
    pub step: Option<u32>,
}

impl FromStr for TurnOrStep {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |digits: &str| {
            digits
                .parse()
                .or(Err("give a turn such as 7, or a step such as 7.3"))
        };
        let (number, step) = text
            .split_once('.')
            .map_or((text, None), |(number, step)| (number, Some(step)));
        Ok(Self {
            number: parse(number)?,
            step: step.map(parse).transpose()?,
        })
    }
}

impl fmt::Display for TurnOrStep {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.step {
            Some(step) => write!(formatter, "{}.{step}", self.number),
            None => write!(formatter, "{}", self.number),
        }
    }
}

/// What a turn or a step changed, without what anyone else did meanwhile. For a checkpoint that was taken by hand, all
/// that changed since the one before.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DiffTurn {
    pub cwd: OsText,
    #[serde(default)]
    pub session: Option<String>,
    pub number: u32,
    #[serde(default)]
    pub step: Option<u32>,
    /// Only these files or folders. A relative one starts at `cwd`.
    #[serde(default)]
    pub paths: Vec<OsText>,
    /// Asks for the diff as text.
    #[serde(default)]
    pub text: Option<DiffText>,
    /// An empty folder to take the new objects. Give it to git as `GIT_OBJECT_DIRECTORY`. Without it, the trees are
    /// gone once the reply comes.
    #[serde(default)]
    pub objects: Option<OsText>,
    /// Asks for the patch in a file too, which the next such request replaces.
    #[serde(default)]
    pub save: bool,
}

/// The files that a plan changes, for a client to pick among their lines. It changes nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowVersions {
    pub plan: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Versions {
    /// Without links, ignored files and very large ones.
    pub files: Vec<FileVersions>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileVersions {
    /// From the worktree's root.
    pub path: OsText,
    /// Null where there is no file.
    pub now: Option<OsText>,
    pub planned: Option<OsText>,
}

/// What a file is to hold after a move, in place of what the move would give it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PickedFile {
    /// From the worktree's root.
    pub path: OsText,
    /// Null for no file.
    pub content: Option<OsText>,
}
