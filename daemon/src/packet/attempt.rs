//! One attempt, as backups store it: a field may be added, with a default, but never renamed.

use serde::{Deserialize, Serialize};

use super::layout::Section;
use crate::analysis::{self, facts::Facts};
use crate::trace::{Call, Message, paths};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Attempt {
    /// Counts from 1.
    pub(super) number: u32,
    pub(super) users: Vec<Message>,
    pub(super) calls: Vec<Call>,
    pub(super) facts: Facts,
    /// What the calls' relative paths start from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) folder: Option<String>,
    /// Its session began outside the worktree that it worked in.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_moved: bool,
    /// Its last turn ran to its end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_closed: bool,
    /// Set if this stands for attempts that are known only from their packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) recalled: Option<Recalled>,
}

/// What a packet said, beside the user's words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Recalled {
    pub(super) notes: Vec<(Section, String)>,
    /// The npm package's account of what the user asked for. Its packets hold nothing better.
    pub(super) paraphrase: Vec<String>,
    /// The message with which its task began, if others came before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) objective: Option<u32>,
    /// The message with which its work began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) began: Option<u32>,
    /// What it said stood under a message, by that message's number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) deeds: Vec<(u32, String)>,
}

impl Attempt {
    pub(super) fn view(&self) -> analysis::Attempt<'_> {
        analysis::Attempt {
            number: self.number,
            users: &self.users,
            calls: &self.calls,
            facts: &self.facts,
            folder: self.folder.as_deref(),
            first_message: self.recalled.as_ref().and_then(|it| it.objective),
            began: self.recalled.as_ref().and_then(|it| {
                it.began
                    .or(it.objective)
                    .or(Some(self.users.first()?.number))
            }),
        }
    }

    /// Gives paths from the worktree's root, if the session began in a subfolder or moved into this worktree.
    pub(super) fn start_paths_at_root(&mut self) {
        let (Some(folder), Some(root)) = (&self.folder, &self.facts.root) else {
            return;
        };
        let is_inside = |path: &str| paths::under(root, &paths::join(folder, path)).is_some();
        let mut used = self
            .calls
            .iter()
            .flat_map(|call| call.paths.iter().chain(&call.folder));
        // With no path in common, the two are likely one folder to which a link gives two names.
        if folder == root || !(is_inside("") || used.any(|path| is_inside(path))) {
            return;
        }
        self.has_moved = !is_inside("");
        for call in &mut self.calls {
            call.anchor(folder);
            call.map_paths(|path| paths::relative_to(root, path));
        }
        self.folder = Some(root.clone());
    }
}
