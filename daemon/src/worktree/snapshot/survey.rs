//! Looks at the worktree as it is now. It hashes files and stores nothing.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::hashes::Hashes;
use super::reader::Reader;
use super::{Operation, Snapshot};
use crate::error::Result;
use crate::git::{Git, Index, OPERATION_FILES, RepoPath, Status, Tracked, Untracked};
use crate::system::{self, Memo};
use crate::worktree::folding::{Folding, Speller};
use crate::worktree::site::Site;
use crate::worktree::watch::{Look, Scanner};

/// How many of the files that git calls clean are checked for a program that has them open.
const CHECKED_FOR_WRITERS: usize = 64;

pub(crate) struct Survey {
    pub(crate) snapshot: Snapshot,
    pub(in crate::worktree) status: Status,
    pub(in crate::worktree) index: Arc<Index>,
    pub(in crate::worktree) folding: Folding,
}

impl Survey {
    pub(crate) fn submodules(&self) -> impl Iterator<Item = crate::git::RepoPath> {
        self.index.submodules().map(|(path, _)| path)
    }
}

/// Holds what makes the next survey quicker. It can be dropped at any time.
#[derive(Default)]
pub(crate) struct Surveyor {
    pub(in crate::worktree) scanner: Scanner,
    hashes: Hashes,
    folding: Option<Folding>,
    /// Whether the refs showed no operation, where only git can read them.
    is_at_rest: Memo<bool>,
}

impl Surveyor {
    pub(in crate::worktree) fn is_watching(&self) -> bool {
        self.scanner.is_watching()
    }

    pub(in crate::worktree) fn survey(&mut self, site: Site, look: Look) -> Result<Survey> {
        site.git.caller.report("Looking for changes", 0, 0);
        let folding = match self.folding {
            Some(known) => known,
            None => *self
                .folding
                .insert(Folding::of(&site.git.root, site.scratch.path()?)?),
        };
        let (mut status, index, mut spellings) = self.status_and_spellings(site, look, folding)?;
        if folding.folds() {
            drop_tracked_files(&mut status, &index, folding);
        }
        if !folding.case && site.git.config.is_enabled("core.ignoreCase", false) {
            add_files_hidden_by_case(&mut status, site)?;
        }
        add_unreachable_entries(&mut status, &index, site)?;
        if matches!(look, Look::Base | Look::Move) {
            self.hashes = Hashes::default();
            add_open_files(&mut status, &index, site);
        }

        let snapshot = Reader::read(site, &status, &index, &mut self.hashes)?;
        spellings.extend(Speller::new(&site.git.root, folding).differences(snapshot.files.keys()));
        let snapshot = Snapshot {
            spellings,
            operation: self.operation(site.git, !snapshot.unmerged.is_empty())?,
            ..snapshot
        };
        Ok(Survey {
            snapshot,
            status,
            index,
            folding,
        })
    }

    fn operation(&mut self, git: &Git, has_conflict: bool) -> Result<Operation> {
        let marks = OPERATION_FILES.map(|name| git.git_dir.join(name));
        let grounds = || {
            let refs = git.hides_refs().then(|| git.ref_witnesses())??;
            Some([&refs[..], &marks].concat())
        };
        let is_at_rest = self
            .is_at_rest
            .get(grounds, || Ok(git.operation()?.is_none()))?;
        if is_at_rest && !has_conflict {
            return Ok(Operation::default());
        }
        Operation::read(git)
    }

    fn status_and_spellings(
        &mut self,
        site: Site,
        look: Look,
        folding: Folding,
    ) -> Result<(Status, Arc<Index>, BTreeSet<RepoPath>)> {
        if !folding.folds() {
            let (status, index) = self.scanner.status(site, look)?;
            return Ok((status, index, BTreeSet::new()));
        }
        self.scanner.never_watch();
        let (root, expected) = (&site.git.root, self.scanner.index(site)?);
        let spellings_of = |index: &Index| Speller::new(root, folding).differences_from(index);
        let (found, mut spellings) = system::side_by_side(
            || self.scanner.status(site, look),
            || spellings_of(&expected),
        );
        let (status, index) = found?;
        if !Arc::ptr_eq(&index, &expected) {
            spellings = spellings_of(&index);
        }
        Ok((status, index, spellings))
    }
}

/// Git may list a tracked file as untracked too, under the disk's spelling.
fn drop_tracked_files(status: &mut Status, index: &Index, folding: Folding) {
    let untracked = status.untracked.keys();
    let untracked: HashMap<_, _> = untracked
        .map(|path| (folding.identity(path), path.clone()))
        .collect();
    for tracked in index.paths_inside(&RepoPath::ROOT) {
        if let Some(twin) = untracked.get(&folding.identity(&tracked)) {
            status.untracked.remove(twin);
        }
    }
}

/// A git that wrongly thinks that case is ignored does not list a new file that is named like a tracked one.
fn add_files_hidden_by_case(status: &mut Status, site: Site) -> Result<()> {
    for (path, kind) in site.git.status_minding_case()?.untracked {
        if kind == Untracked::File && path.root_among(&status.untracked).is_none() {
            status.untracked.insert(path, kind);
        }
    }
    Ok(())
}

/// Git calls a file unchanged if it cannot look at it, as when its folder has become a link that loops.
fn add_unreachable_entries(status: &mut Status, index: &Index, site: Site) -> Result<()> {
    let mut disk = site.disk();
    for path in status.untracked.keys() {
        if index.has_entries_inside(path) && disk.folder_mode(path)?.is_none() {
            for entry in index.paths_inside(path) {
                status.tracked.entry(entry).or_insert(Tracked::Unstaged);
            }
        }
    }
    Ok(())
}

/// Git goes by a file's times, which a write through a memory map leaves alone if it comes soon after another.
fn add_open_files(status: &mut Status, index: &Index, site: Site) {
    let mut disk = site.disk();
    for path in index.newest_files(CHECKED_FOR_WRITERS) {
        if disk.is_plain_file(&path) && system::is_open_for_writing(&path.under(&site.git.root)) {
            status.tracked.entry(path).or_insert(Tracked::Unstaged);
        }
    }
}
