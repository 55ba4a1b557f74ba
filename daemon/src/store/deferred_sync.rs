//! A name that is written at once, and synced after the reply.
//!
//! The name itself stays as it is until what it will lead to is safe. Meanwhile its new text waits in
//! `promised/<old id>-<name>`, locked by the request that is syncing it. Whoever opens the store waits for that. If the
//! daemon has died, they finish the sync in its place, unless a power cut has torn any of it.
//!
//! The objects that were held back follow that text, until each has a file of its own.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};

use super::loose::{self, RawObject};
use super::{BlobId, Document, DocumentId, Shelf, Store};
use crate::error::{Attempted, Code, Result, if_present};
use crate::system::{self, fail_point};

const PENDING: &str = "promised";
/// An id and a line break.
const NAME_BYTES: usize = 41;

impl Store {
    /// Replaces a session's record. Every later request sees the new one, and this one must not read it again.
    pub(crate) fn put_deferring_sync(
        &self,
        name: &str,
        document: impl Document + Send + Sync + 'static,
    ) -> Result<()> {
        let Some(old) = self.id_named(Shelf::Sessions, name)? else {
            return self.put_unsynced(Shelf::Sessions, name, &document);
        };
        let DocumentId(BlobId(new)) = self.save_in_place_of(old, document)?;
        let pending = self
            .folder
            .join(PENDING)
            .join(format!("{}-{name}", old.0.0));
        fail_point("promise")?;
        let held = self.held_back.take().unwrap_or_default();
        let lock = self
            .write_pending(&pending, new, &held)
            .attempted("write", &pending)?;

        let (store, named) = (self.folder.clone(), self.session_file(name));
        let mut unsynced = self.take_unsynced();
        self.caller.after_reply(move || {
            unsynced.extend(held.iter().flat_map(|it| loose::to_sync(&store, it.id)));
            let written = fail_point("write-held-back")
                .and_then(|()| held.iter().try_for_each(|it| it.write_loose(&store)));
            let _ = loose::leave_spare_draft(&store);
            // The next request tries again, and reports it.
            let _ = written.and_then(|()| sync_and_rename(&pending, &named, unsynced));
            drop(lock);
        });
        Ok(())
    }

    /// The file appears whole, and already locked.
    fn write_pending(&self, pending: &Path, new: Oid, held: &[RawObject]) -> io::Result<File> {
        system::ensure_private_folder(&self.folder.join(PENDING))?;
        let mut bytes = format!("{new}\n").into_bytes();
        held.iter().for_each(|object| bytes.extend(&object.bytes));
        let mut draft = loose::spare_or_new_draft(&self.folder)?;
        draft.write_all(&bytes)?;
        draft.as_file().lock()?;
        Ok(draft.persist(pending)?)
    }

    pub(super) fn finish_deferred_syncs(&self) -> Result<()> {
        let entries = self.folder.join(PENDING).read_dir();
        for entry in entries.into_iter().flatten().flatten() {
            let (pending, file_name) = (entry.path(), entry.file_name());
            let Some((old, name)) = file_name.to_str().and_then(|it| it.split_once('-')) else {
                continue;
            };
            let Some(lock) = if_present(File::open(&pending)).attempted("open", &pending)? else {
                continue;
            };
            system::wait_to_lock(&lock, &pending, File::try_lock, &self.caller)?;
            if let Some(bytes) = if_present(fs::read(&pending)).attempted("read", &pending)? {
                self.settle(&pending, name, old, &bytes)?;
            }
        }
        Ok(())
    }

    fn settle(&self, pending: &Path, name: &str, old: &str, bytes: &[u8]) -> Result<()> {
        let (new, held) = bytes.split_at_checked(NAME_BYTES).unwrap_or_default();
        let new = String::from_utf8_lossy(new);
        // A collector may have packed some of its objects just now, or deleted them while it waited for room.
        self.whole.borrow_mut().clear();
        self.odb()?
            .refresh()
            .map_err(|error| self.failure(&error))?;
        let [old, new] = [old, new.trim()].map(|id| BlobId::try_from(id.to_owned()).ok());
        // A power cut may bring back a pending name that later ones have overtaken.
        let is_current = self.id_named(Shelf::Sessions, name).ok() == Some(old.map(DocumentId));
        for (kind, content) in loose::split_raw(held).filter(|_| is_current) {
            match self.write_object(kind, content) {
                // It waits for room, and must not stand in the way of a prune.
                Err(error) if error.is(Code::DiskFull) => return Ok(()),
                written => drop(written?),
            }
        }
        match old.zip(new) {
            Some((old, new)) if is_current && self.holds_all(new.0, old.0)? => {
                sync_and_rename(pending, &self.session_file(name), self.take_unsynced())
            }
            _ => fs::remove_file(pending).attempted("remove", pending),
        }
    }

    /// Whether a document is whole, with all that it holds and `older` does not.
    fn holds_all(&self, document: Oid, older: Oid) -> Result<bool> {
        let entries_of = |tree| {
            let tree = self.repository.find_tree(tree).ok();
            let entries = tree.iter().flat_map(|tree| tree.iter());
            let entry = |it: git2::TreeEntry| (it.id(), it.kind() == Some(ObjectType::Tree));
            entries.map(entry).collect::<Vec<_>>()
        };
        let mut seen: HashSet<_> = entries_of(older).into_iter().collect();
        let mut waiting = vec![(document, true)];
        while let Some((id, is_document)) = waiting.pop() {
            if !seen.insert((id, is_document)) {
                continue;
            }
            if !self.holds(BlobId(id))? {
                return Ok(false);
            }
            if is_document {
                waiting.extend(entries_of(id));
            }
        }
        Ok(true)
    }

    fn session_file(&self, name: &str) -> PathBuf {
        Shelf::Sessions.folder(&self.folder).join(name)
    }
}

/// It takes no room, so a full disk cannot stop it.
fn sync_and_rename(pending: &Path, named: &Path, mut unsynced: Vec<PathBuf>) -> Result<()> {
    let file = File::options().write(true).open(pending);
    file.and_then(|file| file.set_len(NAME_BYTES as u64))
        .attempted("write", pending)?;
    unsynced.push(pending.to_owned());
    unsynced.sort();
    unsynced.dedup();
    system::sync_paths(&unsynced)?;
    fail_point("replace-file")?;
    fs::rename(pending, named).attempted("write", named)
}
