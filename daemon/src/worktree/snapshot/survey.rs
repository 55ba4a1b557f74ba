//! Looks at the worktree as it is now. It hashes files and stores nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::hashes::Hashes;
use super::ignored::IgnoredReader;
use super::nested::NestedSurveyor;
use super::reader::Reader;
use super::{Operation, RefsId, Snapshot, Uncaptured};
use crate::error::Result;
use crate::git::{Git, Index, Kind, OPERATION_FILES, RepoPath, Status, Tracked, Untracked};
use crate::system::{self, Memo, Stamp};
use crate::worktree::folding::{Folding, Speller};
use crate::worktree::plain_folder;
use crate::worktree::site::Site;
use crate::worktree::watch::{Look, Scanner};

/// How many of the files that git calls clean are checked for a program that has them open.
const CHECKED_FOR_WRITERS: usize = 64;

/// The most files behind a filter that a snapshot holds though git calls them clean.
const MOST_FILTERED: usize = 2_000;

#[derive(Clone)]
pub(crate) struct Survey {
    pub(crate) snapshot: Snapshot,
    pub(in crate::worktree) status: Status,
    pub(in crate::worktree) index: Arc<Index>,
    pub(in crate::worktree) folding: Folding,
    /// The files that git calls clean, and that the snapshot holds all the same.
    pub(in crate::worktree) clean_filtered: BTreeSet<RepoPath>,
    /// The roots of the repositories that are directly inside.
    pub(super) repositories: BTreeSet<RepoPath>,
    /// For each of the snapshot's `nested`.
    pub(crate) nested: BTreeMap<RepoPath, Arc<Survey>>,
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
    filtered: Memo<Arc<[RepoPath]>>,
    ignored: IgnoredReader,
    refs: Memo<Option<RefsId>>,
    nested: NestedSurveyor,
}

impl Surveyor {
    pub(in crate::worktree) fn is_watching(&self) -> bool {
        self.scanner.is_watching()
    }

    pub(in crate::worktree) fn survey(&mut self, site: Site, look: Look) -> Result<Survey> {
        if look == Look::Base {
            plain_folder::refuse_if_too_large(site)?;
        }
        site.git.caller.report("Looking for changes", 0, 0);
        let folding = match self.folding {
            Some(known) => known,
            None => *self
                .folding
                .insert(Folding::of(&site.git.root, site.scratch.path()?)?),
        };
        let (git, mut memo) = (site.git, std::mem::take(&mut self.refs));
        let mut status = || self.status_and_spellings(site, look, folding);
        let mut refs = || refs_of(git, &mut memo, look);
        // A checkpoint seldom needs git for either, and so a thread would only cost.
        let (found, refs) = match look {
            Look::Base | Look::Move => system::side_by_side(status, refs),
            Look::Glance | Look::Checkpoint => (status(), refs()),
        };
        self.refs = memo;
        let (mut status, index, mut spellings) = found?;
        if folding.folds() {
            drop_tracked_files(&mut status, &index, folding);
        }
        if !folding.case && site.git.config.is_enabled("core.ignoreCase", false) {
            add_files_hidden_by_case(&mut status, site)?;
        }
        add_unreachable_entries(&mut status, &index, site)?;
        if matches!(look, Look::Base | Look::Move) {
            self.hashes.keep_only_the_sure();
            (self.filtered, self.ignored) = Default::default();
            add_open_files(&mut status, &index, site);
        }

        let filtered = site.git.filtered_files(&mut self.filtered)?;
        let clean_filtered = clean_among(&filtered, &status, &index, site);
        let snapshot = Reader::read(site, &status, &index, &clean_filtered, &mut self.hashes)?;
        spellings.extend(Speller::new(&site.git.root, folding).differences(snapshot.files.keys()));
        let (ignored, repositories) = self.ignored.read(site, &snapshot)?;
        let mut survey = Survey {
            repositories: repositories_in(&snapshot, &index, site)
                .chain(repositories)
                .collect(),
            snapshot: Snapshot {
                spellings,
                ignored,
                refs: refs?,
                operation: self.operation(site.git, !snapshot.unmerged.is_empty())?,
                ..snapshot
            },
            status,
            index,
            folding,
            clean_filtered,
            nested: BTreeMap::new(),
        };
        if site.nest.is_none() {
            let (roots, is_watching) = (survey.repositories.clone(), self.is_watching());
            survey.nested = self.nested.survey(site, look, roots, is_watching)?;
            let nested = survey.nested.iter();
            survey.snapshot.nested = nested
                .map(|(root, it)| (root.clone(), it.snapshot.clone()))
                .collect();
        }
        Ok(survey)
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

/// `None` where they are not the user's to move, or git cannot list them.
fn refs_of(git: &Git, memo: &mut Memo<Option<RefsId>>, look: Look) -> Result<Option<RefsId>> {
    if git.kind != Kind::Repository || git.is_jjs() {
        return Ok(None);
    }
    if look == Look::Base {
        *memo = Memo::default();
    }
    let read = || {
        let refs = RefsId::read(git).ok();
        git.caller.check_cancelled().map(|()| refs)
    };
    memo.get(|| git.ref_witnesses(), read)
}

fn repositories_in(
    snapshot: &Snapshot,
    index: &Index,
    site: Site,
) -> impl Iterator<Item = RepoPath> {
    let nested = snapshot
        .uncaptured
        .iter()
        .filter(|(_, why)| **why == Uncaptured::Nested);
    let roots = nested
        .map(|(root, _)| root.clone())
        .chain(index.submodules().map(|(root, _)| root));
    roots.filter(move |root| root.join(".git").under(&site.git.root).exists())
}

fn clean_among(
    filtered: &[RepoPath],
    status: &Status,
    index: &Index,
    site: Site,
) -> BTreeSet<RepoPath> {
    let mut disk = site.disk();
    let mut is_clean = |path: &RepoPath| {
        let is_unflagged = index
            .slot(path)
            .is_some_and(|it| it == it.entry.clone().into());
        let is_small = |file: Stamp| file.size <= site.settings.max_file_bytes;
        is_unflagged
            && !status.tracked.contains_key(path)
            && disk.stamp(path).ok().flatten().is_some_and(is_small)
    };
    let paths = filtered.iter().take(MOST_FILTERED);
    paths.filter(|path| is_clean(path)).cloned().collect()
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
