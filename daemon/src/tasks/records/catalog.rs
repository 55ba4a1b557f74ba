//! The backups of a repository: ours, and those that are only a ref and a stash, as the npm package makes them.

use std::collections::BTreeMap;

use pi_refactor_protocol::{self as protocol, BackupCause, BackupInfo};

use super::move_record::MoveRecord;
use super::recorded::RecordedMove;
use crate::error::{Code, Result};
use crate::git::{Entry, Git, Head, ObjectId, RefName, RepoPath};
use crate::store::Shelf;
use crate::worktree::{
    BACKUP_REFS, BackupId, Origin, Snapshot, Staged, Target, Worktree, WorktreeId, pins,
};

#[derive(Clone)]
pub(crate) struct Listed {
    pub(crate) id: BackupId,
    pub(crate) head: Head,
    /// `None` once no ref holds it.
    pub(crate) stash: Option<ObjectId>,
    pub(crate) recorded: Option<RecordedMove>,
    /// It has a record, which cannot be read.
    pub(crate) is_damaged: bool,
    /// Its place among the repository's, from the oldest. So a new backup changes no other's.
    row: usize,
    owner: Owner,
}

/// The worktree that made a backup.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    This,
    Another,
    Unknown,
}

pub(crate) struct Catalog {
    /// Newest first.
    pub(crate) backups: Vec<Listed>,
    pub(crate) warnings: Vec<String>,
}

impl Catalog {
    /// With no `worktree`, there is no store.
    pub(crate) fn read(git: &Git, worktree: Option<&Worktree>) -> Result<Self> {
        let mut backups = by_their_refs(git)?;
        let warnings = match worktree {
            Some(worktree) => add_records(&mut backups, worktree)?,
            None => Vec::new(),
        };
        if !backups.is_empty() {
            add_stashes(&mut backups, git)?;
        }
        if backups.values().any(|listed| listed.recorded.is_none()) {
            add_likely_owners(&mut backups, git)?;
        }
        for (listed, row) in backups.values_mut().zip(1..) {
            listed.row = row;
        }
        Ok(Self {
            backups: backups.into_values().rev().collect(),
            warnings,
        })
    }

    /// This worktree's, and those that do not say whose they are.
    pub(crate) fn own(&self) -> impl Iterator<Item = &Listed> {
        self.backups.iter().filter(|it| it.owner != Owner::Another)
    }

    pub(crate) fn last_move(&self) -> Option<&Listed> {
        self.own()
            .find(|listed| !listed.has_note(MoveRecord::is_aside))
    }

    /// What an undo goes to.
    pub(crate) fn newest(&self) -> Result<&Listed> {
        surely_own(self.last_move())
    }

    /// By an id, a unique prefix of one, a row, or `latest`, which stays the same while files are taken back from it.
    pub(crate) fn find(&self, wanted: &str) -> Result<&Listed> {
        if wanted == "latest" {
            let attempt = self.own().find(|listed| listed.is_an_attempt());
            return surely_own(attempt.or(self.own().next()));
        }
        let hint =
            "`pi-refactor recover list --all` shows each backup's id, and its row, such as @1.";
        if wanted.starts_with('@') {
            let found = self.backups.iter().find(|listed| listed.row() == wanted);
            let message = format!("No backup has the row {wanted:?}.");
            return found.ok_or_else(|| Code::UnknownBackup.refused(message, hint));
        }
        let is_meant = |it: &&Listed| !wanted.is_empty() && it.id.to_string().starts_with(wanted);
        let found: Vec<_> = self.backups.iter().filter(is_meant).collect();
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

fn surely_own(listed: Option<&Listed>) -> Result<&Listed> {
    match listed {
        None => Err(Code::NoBackup.refused(
            "This worktree has no backup.",
            "A restart or a rewind makes one. If a `.git` was deleted here, its backups went with it.",
        )),
        Some(Listed {
            id,
            owner: Owner::Unknown,
            ..
        }) => Err(Code::AmbiguousBackup.refused(
            format!("Backup {id} has no record, and may be another worktree's."),
            "Find this worktree's with `pi-refactor recover list`, and give its id to `pi-refactor recover restore`.",
        )),
        Some(listed) => Ok(listed),
    }
}

type ById = BTreeMap<BackupId, Listed>;

fn by_their_refs(git: &Git) -> Result<ById> {
    let mut backups = ById::new();
    for (name, commit) in git.refs([&RefName::new(BACKUP_REFS)])? {
        let name = name.to_string();
        let id = name.trim_start_matches(BACKUP_REFS).trim_start_matches('/');
        if let Ok(id) = BackupId::try_from(id.to_owned()) {
            let head = Head {
                commit,
                branch: None,
            };
            backups.insert(id.clone(), Listed::bare(id, head));
        }
    }
    Ok(backups)
}

/// Gives a warning for each that cannot be read.
fn add_records(backups: &mut ById, worktree: &Worktree) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for name in worktree.store.names(Shelf::Backups)? {
        match RecordedMove::named(worktree, &name) {
            Ok(None) => {}
            Ok(Some(recorded)) => {
                let backup = &recorded.backup;
                let mut listed = Listed::bare(backup.id.clone(), backup.from.clone());
                let is_own = backup.worktree == worktree.id;
                listed.owner = if is_own { Owner::This } else { Owner::Another };
                listed.recorded = Some(recorded);
                backups.insert(listed.id.clone(), listed);
            }
            Err(error) => {
                warnings.push(format!(
                    "Of backup {name}, only the ref and the stash can be read. {error}"
                ));
                let id = BackupId::try_from(name).ok();
                if let Some(listed) = id.and_then(|id| backups.get_mut(&id)) {
                    listed.is_damaged = true;
                }
            }
        }
    }
    Ok(warnings)
}

fn add_stashes(backups: &mut ById, git: &Git) -> Result<()> {
    for entry in git.stashes()? {
        let Some(listed) = BackupId::named_by(&entry).and_then(|id| backups.get_mut(&id)) else {
            continue;
        };
        match &listed.recorded {
            Some(recorded) if recorded.backup.stash.as_ref() != Some(&entry.commit) => continue,
            Some(_) => {}
            None => {
                let (place, _) = entry.message.split_once(": ").unwrap_or_default();
                let branch = place.strip_prefix("On ");
                let branch = branch.filter(|name| *name != "(no branch)");
                listed.head.branch = branch.map(RefName::branch);
            }
        }
        listed.stash = Some(entry.commit);
    }
    Ok(())
}

/// With no record, a ref says which linked worktree made a backup. The npm package and release 0.2.0 wrote none, so
/// its absence proves nothing.
fn add_likely_owners(backups: &mut ById, git: &Git) -> Result<()> {
    let pins = pins::all(git)?;
    let (this, branch) = (WorktreeId::recorded(git)?, git.current_branch()?);
    let is_only_worktree = !git.common_dir.join("worktrees").exists();
    for listed in backups.values_mut().filter(|it| it.recorded.is_none()) {
        let prefix = listed.id.owner_refs();
        let is_claim = |name: &&RefName| name.as_bytes().starts_with(prefix.as_bytes());
        let own_claim = this.as_ref().map(|this| listed.id.owner_ref(this));
        let is_of_this_branch = branch.is_some() && listed.head.branch == branch;
        listed.owner = match pins.keys().find(is_claim) {
            Some(claim) if own_claim.as_ref() == Some(claim) => Owner::This,
            Some(_) => Owner::Another,
            None if is_only_worktree || is_of_this_branch => Owner::This,
            None => Owner::Unknown,
        };
    }
    Ok(())
}

impl Listed {
    pub(crate) fn bare(id: BackupId, head: Head) -> Self {
        Self {
            id,
            head,
            stash: None,
            recorded: None,
            is_damaged: false,
            row: 0,
            owner: Owner::Unknown,
        }
    }

    /// False for the backups that a restore of single paths or a bisect leaves.
    pub(crate) fn is_an_attempt(&self) -> bool {
        !self.has_note(|note| note.is_partial() || note.is_aside())
    }

    fn has_note(&self, fits: impl Fn(&MoveRecord) -> bool) -> bool {
        self.recorded.as_ref().is_some_and(|it| fits(&it.note))
    }

    fn row(&self) -> String {
        format!("@{}", self.row)
    }

    pub(crate) fn names(&self) -> protocol::Backup {
        protocol::Backup {
            id: self.id.to_string(),
            reference: self.id.reference().to_string(),
            head: self.head.commit.to_string(),
            stash: self.stash.as_ref().map(ObjectId::to_string),
        }
    }

    /// For a backup that has just been made.
    pub(crate) fn names_of(backup: crate::worktree::BackupRecord) -> protocol::Backup {
        let mut listed = Self::bare(backup.id, backup.from);
        listed.stash = backup.stash;
        listed.names()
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
            row: self.row(),
            time: self.id.time(),
            cause: note.map_or(BackupCause::NpmPackage, |note| note.cause()),
            bisect: self.has_note(MoveRecord::is_of_a_bisect),
            worktree: backup.and_then(|backup| Some(backup.worktree.as_ref()?.name.clone())),
            host: session.and_then(|session| session.host),
            session: session.map(|session| session.id.clone()),
            branch: self.head.branch.as_ref().map(RefName::short),
            task: note.and_then(|note| note.first_words.clone()),
            attempt: session.map(|session| session.attempt),
            last_check: note.and_then(|note| note.last_check.clone()),
            commits: backup.map_or(0, |backup| backup.commits),
            files: backup.map_or(0, |backup| backup.files.len() + backup.ignored.len()),
            bytes: backup.map_or(0, |backup| backup.bytes),
        }
    }

    /// The state that it holds.
    pub(crate) fn target(&self, worktree: &Worktree) -> Result<Target> {
        if let Some(RecordedMove { backup, .. }) = &self.recorded {
            return worktree.backups().target_of(backup);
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
            on_disk.extend(changes(&git.empty_tree(), &untracked)?);
        }
        Ok([changes(&self.head.commit, &index)?, on_disk])
    }
}
