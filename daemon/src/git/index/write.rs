use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use super::cache_tree::CacheTree;
use super::record::{self, Record};
use super::serialize::{Extensions, Run};
use super::{Index, Layout, Slot, Stages};
use crate::error::{Attempted, Result};
use crate::git::{ATTRIBUTES, Entry, Git, IGNORE, RepoPath};
use crate::system::{self, Stamp, fail_point};

/// What a path gets in place of all its entries.
pub(crate) enum IndexChange {
    Remove,
    /// With the file, if that is known to be the entry's checkout.
    Set(Slot, Option<Stamp>),
    Unmerge(Stages),
}

impl IndexChange {
    pub(super) fn records(&self, path: &RepoPath) -> Vec<Vec<u8>> {
        match self {
            Self::Remove => Vec::new(),
            Self::Set(slot, checkout) => vec![record::encode(path, slot, 0, checkout.as_ref())],
            Self::Unmerge(stages) => {
                let stages = stages.iter().zip(1..);
                let present = stages.filter_map(|(entry, stage)| Some((entry.clone()?, stage)));
                let encode = |(entry, stage)| record::encode(path, &Slot::from(entry), stage, None);
                present.map(encode).collect()
            }
        }
    }
}

impl Git {
    /// Writes `index` with the changes to `file`, ready to be written out and renamed into place.
    pub(crate) fn write_index(
        &self,
        index: &Index,
        changes: &BTreeMap<RepoPath, IndexChange>,
        file: &Path,
    ) -> Result<()> {
        let encoded: Vec<_> = changes.iter().map(|(path, it)| it.records(path)).collect();
        let (mut runs, mut next, mut racy) = (Vec::new(), 0, false);
        let mut carry_over = |positions: Range<usize>| {
            racy = racy || positions.clone().any(|at| index.is_racy(index.record(at)));
            index.run(positions)
        };
        for (path, records) in changes.keys().zip(&encoded) {
            let replaced = index.positions_of(path);
            runs.push(carry_over(next..replaced.start));
            let records = records.iter().map(|it| Record::at(it, self.id_length));
            runs.extend(records.map(Run::of_one));
            next = replaced.end;
        }
        runs.push(carry_over(next..index.starts.len()));

        let cache_tree = index
            .cache_tree
            .as_ref()
            .and_then(|tree| CacheTree::invalidated(tree, changes.keys(), self.id_length));
        let cache_tree = cache_tree.map(|tree| tree.to_bytes());
        let untracked_cache = index.untracked_cache_after(changes.keys());
        let monitor_note = index.monitor_note_after(changes);
        let extensions = [
            (b"TREE", cache_tree.as_deref()),
            (b"REUC", index.resolve_undo.as_deref()),
            (b"UNTR", untracked_cache.as_deref()),
            (b"FSMN", monitor_note.as_deref()),
        ];
        fail_point("write-index")?;
        // Git distrusts entries as new as the index. A later time would end that distrust, and hide an edit.
        let written = index.save(file, &runs, &extensions, index.written.filter(|_| racy));
        written.attempted("write", file)?;
        if let Ok(present) = self.index_file().metadata() {
            system::set_permission_bits(file, system::permission_bits(&present))
                .attempted("write", file)?;
        }
        // Git folds a sparse index again by itself, as the config tells it to. A split one may have no setting.
        if index.layout == Layout::Split {
            // The present index still needs its shared file.
            let split = self
                .monitored_command("update-index")
                .index_file(file)
                .config("splitIndex.sharedIndexExpire=never");
            split
                .durable()
                .config("core.fsync=index")
                .arg("--split-index")
                .run()?;
        }
        Ok(())
    }

    /// Has git note which files match their entries. `git merge --abort` does not look for itself.
    pub(crate) fn refresh_index(&self, file: &Path) -> Result<()> {
        let refresh = self.monitored_command("update-index").index_file(file);
        let refresh = refresh.config("splitIndex.sharedIndexExpire=never");
        refresh
            .args(["-q", "--unmerged", "--ignore-submodules", "--refresh"])
            .query()
            .map(drop)
    }

    /// A private index with these entries alone.
    pub(in crate::git) fn write_index_of(
        &self,
        entries: &BTreeMap<RepoPath, Entry>,
        file: &Path,
    ) -> Result<()> {
        let encoded: Vec<_> = entries
            .iter()
            .map(|(path, entry)| record::encode(path, &entry.clone().into(), 0, None))
            .collect();
        let runs: Vec<_> = encoded
            .iter()
            .map(|bytes| Run::of_one(Record::at(bytes, self.id_length)))
            .collect();
        Index::empty(self.id_length)
            .save(file, &runs, &[], None)
            .attempted("write", file)
    }
}

impl Index {
    /// A private index on which git says of `paths` what it would say on the whole one.
    pub(crate) fn write_excerpt(&self, paths: &BTreeSet<RepoPath>, file: &Path) -> Result<()> {
        let mut positions = BTreeSet::new();
        for path in paths {
            positions.extend(self.positions_of(path).chain(self.inside(path)));
        }
        for folder in paths
            .iter()
            .flat_map(RepoPath::ancestors)
            .chain([RepoPath::ROOT])
            .collect::<BTreeSet<_>>()
        {
            // One entry shows that the folder is tracked. Git reads a rule file from the index if it is not on disk.
            positions.extend(self.inside(&folder).next());
            positions.extend(
                [IGNORE, ATTRIBUTES]
                    .iter()
                    .filter_map(|name| self.position(&folder.join(name))),
            );
        }
        // Whatever the paths, `git status` reads each tree of HEAD that the cache does not vouch for. The cache can
        // vouch only for a folder that has an entry.
        let mut outline = self
            .cache_tree
            .as_ref()
            .and_then(|tree| CacheTree::outline(tree, self.id_length));
        let (folders, counts): (Vec<_>, Vec<_>) = outline
            .iter_mut()
            .flat_map(CacheTree::known_folders)
            .unzip();
        let outlined = self.outlined.get_or_init(|| {
            folders
                .into_iter()
                .map(|folder| self.inside(folder))
                .collect()
        });
        let mut vouchers = Vec::new();
        for (inside, count) in outlined.iter().zip(counts) {
            *count = positions.range(inside.clone()).count();
            if *count == 0 && !inside.is_empty() {
                *count = 1;
                vouchers.push(inside.start);
            }
        }
        let positions = BTreeSet::from_iter(positions.into_iter().chain(vouchers));
        let runs: Vec<_> = positions
            .into_iter()
            .map(|position| Run::of_one(self.record(position)))
            .collect();
        let outline = outline.map(|outline| outline.to_bytes());
        self.save(file, &runs, &[(b"TREE", outline.as_deref())], self.written)
            .attempted("write", file)
    }

    fn save(
        &self,
        path: &Path,
        runs: &[Run],
        extensions: &Extensions,
        time: Option<SystemTime>,
    ) -> io::Result<()> {
        let file = File::create(path)?;
        self.serialize(runs, extensions, &file)?;
        time.map_or(Ok(()), |time| file.set_modified(time))
    }
}
