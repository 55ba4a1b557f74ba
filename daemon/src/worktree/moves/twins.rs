//! Several names for one file, where the file system folds them. Only one of them may say what happens to it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::wanted::{OnDisk, Source, Wanted, Wishes};
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::worktree::folding::Speller;
use crate::worktree::snapshot::Survey;

pub(super) struct Twins<'a> {
    now: &'a Survey,
    speller: Speller<'a>,
    /// By identity.
    present_names: HashMap<RepoPath, RepoPath>,
    /// Warnings of files that the target has under several names.
    pub(super) collisions: Vec<String>,
}

impl<'a> Twins<'a> {
    /// Leaves each file one wish for the disk. The index keeps its wishes under every name.
    pub(super) fn settle(wanted: &mut Wishes, now: &'a Survey, root: &'a Path) -> Result<Self> {
        let mut twins = Self {
            now,
            speller: Speller::new(root, now.folding),
            present_names: HashMap::new(),
            collisions: Vec::new(),
        };
        if !now.folding.folds() {
            return Ok(twins);
        }
        let mut groups: BTreeMap<RepoPath, Vec<RepoPath>> = BTreeMap::new();
        for path in wanted.keys() {
            groups
                .entry(now.folding.identity(path))
                .or_default()
                .push(path.clone());
        }
        for (identity, names) in groups {
            twins.settle_file(identity, &names, wanted);
        }
        refuse_file_above_file(wanted, now)?;
        Ok(twins)
    }

    /// The name by which git, or else the disk, knows the file that answers to `path`. The backup holds it so.
    pub(super) fn present_name(&mut self, path: &RepoPath) -> RepoPath {
        if !self.now.folding.folds() || self.speller.spelt(path).is_none() {
            return path.clone();
        }
        match self.present_names.get(&self.now.folding.identity(path)) {
            Some(name) => name.clone(),
            None => self.speller.wholly_spelt(path),
        }
    }

    fn settle_file(&mut self, identity: RepoPath, names: &[RepoPath], wanted: &mut Wishes) {
        let on_disk = self.speller.wholly_spelt(&names[0]);
        let weight = |name: &&RepoPath| {
            (
                weight_of(&wanted[*name].on_disk),
                self.is_known_now(name),
                **name == on_disk,
            )
        };
        let speaker = names.iter().max_by_key(weight).expect("a group has a name");
        let mut known = [speaker]
            .into_iter()
            .chain(names)
            .filter(|name| self.is_known_now(name));
        if let Some(name) = known.next() {
            self.present_names.insert(identity, name.clone());
        }
        for other in names.iter().filter(|name| *name != speaker) {
            let [ours, theirs] = [speaker, other].map(|name| &wanted[name]);
            if differ(ours, theirs) {
                self.collisions.push(format!(
                    "{speaker} and {other} are one file on this file system, so it gets the content of the first."
                ));
            }
            wanted
                .entry(other.clone())
                .and_modify(|it| it.on_disk = OnDisk::Untouched);
        }
    }

    fn is_known_now(&self, name: &RepoPath) -> bool {
        self.now.index.slot(name).is_some() || self.now.snapshot.files.contains_key(name)
    }
}

/// Whether `theirs` is a file of its own. With one entry in the index, two names are one file seen twice.
fn differ(ours: &Wanted, theirs: &Wanted) -> bool {
    match (&ours.slot, &theirs.slot) {
        _ if !matches!(theirs.on_disk, OnDisk::Leaf(_)) => false,
        (Some(ours), Some(theirs)) => ours.entry != theirs.entry,
        _ => ours.on_disk != theirs.on_disk,
    }
}

/// What a snapshot read from the disk outweighs what git would write, and any file outweighs none.
fn weight_of(wish: &OnDisk) -> u8 {
    match wish {
        OnDisk::Leaf(Source::Stored(_)) => 4,
        OnDisk::Leaf(Source::Checkout(_)) | OnDisk::Submodule => 3,
        OnDisk::Untouched => 2,
        OnDisk::Absent => 1,
        OnDisk::Unknown => 0,
    }
}

fn refuse_file_above_file(wanted: &Wishes, now: &Survey) -> Result<()> {
    let files = wanted
        .iter()
        .filter(|(_, wanted)| matches!(wanted.on_disk, OnDisk::Leaf(_)));
    let files: BTreeMap<_, _> = files
        .map(|(path, _)| (now.folding.identity(path), path))
        .collect();
    let folders: BTreeSet<_> = files.keys().flat_map(RepoPath::ancestors).collect();
    match folders.iter().find_map(|folder| files.get(folder)) {
        None => Ok(()),
        Some(file) => Err(Code::NamesCollide.refused(
            format!("The target has a file {file}, and a folder that this file system takes for the same name."),
            "Go to another commit with BASE=<rev>, or work on a file system that minds case.",
        )),
    }
}
