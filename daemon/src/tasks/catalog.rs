//! The backups of a repository: ours, and those that are only a ref and a stash, as the npm package makes them.

use std::collections::BTreeMap;

use pi_refactor_protocol::{self as protocol, BackupCause, BackupInfo};

use super::recorded::Recorded;
use crate::error::{Code, Result};
use crate::git::{Entry, Git, Head, ObjectId, RefName, RepoPath};
use crate::store::Shelf;
use crate::worktree::{
    BACKUP_REFS, BackupId, Origin, Snapshot, Staged, Target, Worktree, WorktreeId,
};

#[derive(Clone)]
pub(crate) struct Listed {
    pub(crate) id: BackupId,
    pub(crate) head: Head,
    /// `None` once it has left the stash list.
    pub(crate) stash: Option<ObjectId>,
    pub(crate) recorded: Option<Recorded>,
    /// It has a record, which cannot be read.
    pub(crate) is_damaged: bool,
}

pub(crate) struct Catalog {
    /// Newest first.
    pub(crate) backups: Vec<Listed>,
    pub(crate) warnings: Vec<String>,
    worktree: Option<WorktreeId>,
}

impl Catalog {
    /// With no `worktree`, there is no store.
    pub(crate) fn read(git: &Git, worktree: Option<&Worktree>) -> Result<Self> {
        let (mut backups, mut warnings) = (BTreeMap::new(), Vec::new());
        for (name, commit) in git.refs([&RefName::new(BACKUP_REFS)])? {
            let id = name
                .to_string()
                .strip_prefix(BACKUP_REFS)
                .map(|id| id.trim_start_matches('/').to_owned());
            if let Ok(id) = BackupId::try_from(id.unwrap_or_default()) {
                backups.insert(
                    id.clone(),
                    Listed::bare(
                        id,
                        Head {
                            commit,
                            branch: None,
                        },
                    ),
                );
            }
        }
        let names = worktree
            .map(|worktree| worktree.store.names(Shelf::Backups))
            .transpose()?;
        for (name, worktree) in names
            .into_iter()
            .flatten()
            .zip(worktree.into_iter().cycle())
        {
            match Recorded::named(worktree, &name) {
                Ok(None) => {}
                Ok(Some(recorded)) => {
                    let (id, head) = (recorded.backup.id.clone(), recorded.backup.from.clone());
                    backups.insert(
                        id.clone(),
                        Listed {
                            recorded: Some(recorded),
                            ..Listed::bare(id, head)
                        },
                    );
                }
                Err(error) => {
                    warnings.push(format!(
                        "Of backup {name}, only the ref and the stash can be read. {error}"
                    ));
                    if let Some(listed) = BackupId::try_from(name)
                        .ok()
                        .and_then(|id| backups.get_mut(&id))
                    {
                        listed.is_damaged = true;
                    }
                }
            }
        }
        for entry in if backups.is_empty() {
            Vec::new()
        } else {
            git.stashes()?
        } {
            let id = entry
                .message
                .rsplit(' ')
                .next()
                .and_then(|id| BackupId::try_from(id.to_owned()).ok());
            let Some(listed) = id.and_then(|id| backups.get_mut(&id)) else {
                continue;
            };
            // No branch's name has a colon, so all that follows the first is the user's or ours.
            let Some((place, title)) = entry.message.split_once(": ") else {
                continue;
            };
            match &listed.recorded {
                Some(recorded) if recorded.backup.stash.as_ref() != Some(&entry.commit) => continue,
                Some(_) => {}
                None if title != listed.id.stash_title() => continue,
                None => {
                    let branch = place
                        .strip_prefix("On ")
                        .filter(|name| *name != "(no branch)");
                    listed.head.branch = branch.map(RefName::branch);
                }
            }
            listed.stash = Some(entry.commit);
        }
        let worktree = worktree.and_then(|worktree| worktree.id.clone());
        Ok(Self {
            backups: backups.into_values().rev().collect(),
            warnings,
            worktree,
        })
    }

    /// This worktree's, and those that do not say whose they are.
    pub(crate) fn own(&self) -> impl Iterator<Item = &Listed> {
        let is_own = |listed: &&Listed| {
            listed
                .recorded
                .as_ref()
                .is_none_or(|it| it.backup.worktree == self.worktree)
        };
        self.backups.iter().filter(is_own)
    }

    pub(crate) fn newest(&self) -> Result<&Listed> {
        let none = || {
            Code::NoBackup.refused(
                "This worktree has no backup.",
                "A restart or a rewind makes one.",
            )
        };
        self.own().next().ok_or_else(none)
    }

    /// By an id, a unique prefix of one, or `latest`, which stays the same while files are taken back from it.
    pub(crate) fn find(&self, wanted: &str) -> Result<&Listed> {
        let hint = "`pi-refactor recover list --all` shows the ids.";
        if wanted == "latest" {
            return self
                .own()
                .find(|listed| !listed.is_partial())
                .map_or_else(|| self.newest(), Ok);
        }
        let found: Vec<_> = self
            .backups
            .iter()
            .filter(|it| !wanted.is_empty() && it.id.to_string().starts_with(wanted))
            .collect();
        match found[..] {
            [listed] => Ok(listed),
            [] => Err(Code::UnknownBackup
                .refused(format!("No backup's id starts with {wanted:?}."), hint)),
            _ => Err(Code::AmbiguousBackup.refused(
                format!("{} backups' ids start with {wanted:?}.", found.len()),
                hint,
            )),
        }
    }
}

impl Listed {
    pub(crate) fn bare(id: BackupId, head: Head) -> Self {
        Self {
            id,
            head,
            stash: None,
            recorded: None,
            is_damaged: false,
        }
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.recorded
            .as_ref()
            .is_some_and(|recorded| recorded.note.is_partial)
    }

    pub(crate) fn names(&self) -> protocol::Backup {
        protocol::Backup {
            id: self.id.to_string(),
            reference: self.id.reference().to_string(),
            head: self.head.commit.to_string(),
            stash: self.stash.as_ref().map(ObjectId::to_string),
        }
    }

    pub(crate) fn info(&self) -> BackupInfo {
        let (backup, note) = self
            .recorded
            .as_ref()
            .map(|it| (&it.backup, &it.note))
            .unzip();
        let session = note.and_then(|note| note.session.as_ref());
        BackupInfo {
            backup: self.names(),
            time: self.id.time(),
            cause: note.map_or(BackupCause::NpmPackage, |note| note.cause),
            worktree: backup.and_then(|backup| Some(backup.worktree.as_ref()?.name.clone())),
            host: session.and_then(|session| session.host),
            session: session.map(|session| session.id.clone()),
            branch: self.head.branch.as_ref().map(RefName::short),
            task: note.and_then(|note| note.first_words.clone()),
            commits: backup.map_or(0, |backup| backup.commits),
            files: backup.map_or(0, |backup| backup.files.len()),
            bytes: backup.map_or(0, |backup| backup.bytes),
        }
    }

    /// The state that it holds.
    pub(crate) fn target(&self, worktree: &Worktree) -> Result<Target> {
        if let Some(Recorded { backup, .. }) = &self.recorded {
            let snapshot = worktree.backups().snapshot_of(backup)?;
            return Ok(Target {
                origin: Origin::Backup {
                    ref_moves: backup.ref_moves.clone(),
                },
                ..Target::new(snapshot)
            });
        }
        let git = &worktree.git;
        let branch = self
            .head
            .branch
            .clone()
            .map_or_else(|| git.current_branch(), |branch| Ok(Some(branch)))?;
        let mut target = Target::new(Snapshot::of_commit(Head {
            branch,
            ..self.head.clone()
        }));
        let [index, on_disk] = self.stash_contents(git)?;
        let staged = |entry| Staged {
            entry,
            intent_to_add: false,
            copy: None,
        };
        target.snapshot.staged.extend(
            index
                .into_iter()
                .map(|(path, entry)| (path, entry.map(staged))),
        );
        target.origin = Origin::Stash { files: on_disk };
        Ok(target)
    }

    /// How its stash has the index differ from HEAD, and the disk from the index. `None` is a deleted file.
    pub(crate) fn stash_contents(
        &self,
        git: &Git,
    ) -> Result<[BTreeMap<RepoPath, Option<Entry>>; 2]> {
        let Some(stash) = &self.stash else {
            return Ok(Default::default());
        };
        let part = |nth: u8| git.resolve_commit(&format!("{stash}^{nth}"));
        let changes = |old: &ObjectId, new: &ObjectId| -> Result<BTreeMap<_, _>> {
            Ok(git
                .tree_changes(old, new)?
                .into_iter()
                .map(|(path, change)| (path, change.new))
                .collect())
        };
        let index = part(2)?.unwrap_or_else(|| self.head.commit.clone());
        let mut on_disk = changes(&index, stash)?;
        if let Some(untracked) = part(3)? {
            on_disk.extend(changes(&git.empty_tree()?, &untracked)?);
        }
        Ok([changes(&self.head.commit, &index)?, on_disk])
    }
}
