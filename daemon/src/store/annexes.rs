//! Keeps an annex for as long as a blob that points into it: as `annexes/<blob>-<annex>`, by a hard link if it can.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::{BlobId, Store, damaged};
use crate::annex::{Annex, Annexed};
use crate::error::{Attempted, Result};
use crate::system;

const ANNEXES: &str = "annexes";
const COPIED_AT_ONCE: usize = 1 << 20;

impl Store {
    /// They are synced before the next name is written.
    pub(crate) fn keep_annexes<'a>(
        &self,
        owner: BlobId,
        places: impl Iterator<Item = &'a Annexed>,
    ) -> Result<()> {
        let folder = self.folder.join(ANNEXES);
        let by_annex: BTreeMap<_, _> = places.map(|it| (it.annex, &it.open)).collect();
        for (annex, open) in by_annex {
            let file = folder.join(format!("{}-{annex}", owner.0));
            system::ensure_private_folder(&folder).attempted("make", &folder)?;
            let kept = match (open, self.annex_file(annex)) {
                _ if file.exists() => Ok(()),
                (Some(open), _) => system::link_open_file(&open.file, &file)
                    .or_else(|_| self.copy_annex(open, &file)),
                (None, Some(earlier)) => {
                    fs::hard_link(&earlier, &file).or_else(|_| fs::copy(&earlier, &file).map(drop))
                }
                // Only a look at that evidence needs it, and will say so.
                (None, None) => continue,
            };
            kept.attempted("write", &file)?;
            self.sync_along([file, folder.clone(), self.folder.clone()]);
        }
        Ok(())
    }

    fn copy_annex(&self, annex: &Annex, file: &Path) -> io::Result<()> {
        let (mut draft, length) = (self.draft()?, annex.file.metadata()?.len());
        for at in (0..length).step_by(COPIED_AT_ONCE) {
            let size = COPIED_AT_ONCE.min((length - at) as usize);
            draft.write_all(&system::read_at(&annex.file, at, size)?)?;
        }
        Ok(draft.persist(file).map(drop)?)
    }

    pub(crate) fn read_annexed<T: DeserializeOwned>(&self, place: &Annexed) -> Result<T> {
        let read = match (&place.open, self.annex_file(place.annex)) {
            (Some(open), _) => place.read_from(&open.file),
            (None, Some(file)) => File::open(file).and_then(|file| place.read_from(&file)),
            (None, None) => Err(io::ErrorKind::NotFound.into()),
        };
        read.map_err(|error| {
            let how = format!("annex {} cannot be read ({error})", place.annex);
            damaged(&self.folder, &how)
        })
    }

    /// Only while no request has the store open.
    pub(super) fn drop_annexes_unless(&self, is_live: impl Fn(BlobId) -> bool) {
        for (owner, _, file) in self.annex_files() {
            if !is_live(owner) {
                let _ = fs::remove_file(file);
            }
        }
    }

    /// An annex only grows, so its longest copy has all that the others have.
    fn annex_file(&self, id: u64) -> Option<PathBuf> {
        let copies = self.annex_files().filter(|(_, annex, _)| *annex == id);
        let files = copies.map(|(.., file)| file);
        files.max_by_key(|file| file.metadata().ok().map(|it| it.len()))
    }

    fn annex_files(&self) -> impl Iterator<Item = (BlobId, u64, PathBuf)> {
        let entries = self.folder.join(ANNEXES).read_dir();
        entries.into_iter().flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let (owner, annex) = name.to_str()?.split_once('-')?;
            let owner = BlobId::try_from(owner.to_owned()).ok()?;
            Some((owner, annex.parse().ok()?, entry.path()))
        })
    }
}
