//! What is stored of a race while it lasts.

use std::collections::BTreeSet;
use std::path::PathBuf;

use pi_refactor_protocol::{Backup, OsText};
use serde::{Deserialize, Serialize};

use crate::error::{Code, Result};
use crate::git::{RefName, RepoPath};
use crate::store::{Document, DocumentId, Held, Shelf};
use crate::tasks::records::move_record::{Handover, MoveRecord};
use crate::tasks::sessions::raced;
use crate::trace::Message;
use crate::worktree::{Worktree, WorktreeId};

#[derive(Serialize, Deserialize)]
pub(super) struct Race {
    pub(super) id: String,
    /// The one that it was begun in.
    pub(super) worktree: Option<WorktreeId>,
    pub(super) folder: OsText,
    /// The folder in it where the user stands.
    pub(super) standing_in: RepoPath,
    /// That worktree as the race began.
    pub(super) origin: DocumentId,
    /// Where the restart would have gone.
    pub(super) target: DocumentId,
    /// What the restart would have noted, and handed over.
    pub(super) note: MoveRecord,
    pub(super) handover: Handover,
    /// What the user gave the racers, and when.
    #[serde(default)]
    pub(super) words: Option<Message>,
    /// Any other branch that a racer ends on is of its own making.
    pub(super) branches: BTreeSet<RefName>,
    pub(super) racers: Vec<Racer>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Racer {
    pub(super) name: String,
    /// Its worktree before and after its work.
    pub(super) start: Option<DocumentId>,
    pub(super) result: Option<DocumentId>,
    pub(super) files: Vec<String>,
    pub(super) changed_tests: Vec<String>,
    pub(super) backup: Option<Backup>,
    /// As its host's hooks reported it.
    pub(super) transcript: Option<OsText>,
    /// Its worktree holds nothing more to save.
    pub(super) is_saved: bool,
}

impl Document for Race {
    fn holds(&self) -> Held {
        let mut held = self.handover.holds();
        held.documents.extend([self.origin, self.target]);
        for racer in &self.racers {
            held.documents
                .extend(racer.start.into_iter().chain(racer.result));
        }
        held
    }
}

impl Race {
    /// `id` may be any text. With `racer`, the race must have one with that number.
    pub(super) fn find(worktree: &Worktree, id: &str, racer: Option<usize>) -> Result<Self> {
        let is_known = worktree
            .store
            .names(Shelf::Races)?
            .iter()
            .any(|name| name == id);
        let race: Option<Self> = if is_known {
            worktree.store.get(Shelf::Races, id)?
        } else {
            None
        };
        let is_meant = |race: &Self| {
            race.worktree == worktree.id && racer.is_none_or(|racer| racer < race.racers.len())
        };
        race.filter(is_meant).ok_or_else(|| {
            Code::UnknownRace.refused(
                format!("This worktree has no race {id:?} with such a racer."),
                "If it has ended, `pi-refactor recover list --all` shows the racers' backups.",
            )
        })
    }

    pub(super) fn save(&self, worktree: &Worktree) -> Result<()> {
        worktree.store.put(Shelf::Races, &self.id, self)
    }

    pub(super) fn worktree_name(&self, racer: usize) -> String {
        raced::worktree_name(&self.id, racer)
    }

    pub(super) fn worktree_of(&self, racer: usize) -> PathBuf {
        self.folder.to_path().join(self.worktree_name(racer))
    }
}
