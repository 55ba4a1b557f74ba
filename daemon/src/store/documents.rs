//! Records, and the names that keep them.
//!
//! A document is a tree: its JSON as `record`, and each object that it holds under that object's id. A name is a
//! loose ref. So plain git can read the store, and what a name leads to can be found without parsing a record.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use git2::ObjectType;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{BlobId, Store, damaged};
use crate::caller::Caller;
use crate::error::{Attempted, Result, if_present};
use crate::system::{self, fail_point};

const RECORD: &str = "record";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct DocumentId(pub(super) BlobId);

/// A stored format: a field may be added, with a default, but never renamed or given another meaning.
pub(crate) trait Document: Serialize + DeserializeOwned {
    /// Every object that the record names. Any other may be deleted.
    fn holds(&self) -> Held;
}

#[derive(Default)]
pub(crate) struct Held {
    pub(crate) blobs: Vec<BlobId>,
    pub(crate) documents: Vec<DocumentId>,
}

/// A folder of names.
#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    Backups,
    Sessions,
    /// An older store lacks the folders of these two.
    Races,
    /// The parts of backups that are of nested repositories.
    Nested,
}

impl Shelf {
    pub(super) const ALL: [Self; 4] = [Self::Backups, Self::Sessions, Self::Races, Self::Nested];

    pub(crate) fn folder(self, store: &Path) -> PathBuf {
        store.join("store/refs").join(match self {
            Self::Backups => "backups",
            Self::Sessions => "sessions",
            Self::Races => "races",
            Self::Nested => "nested",
        })
    }
}

impl Store {
    pub(crate) fn save(&self, document: &impl Document) -> Result<DocumentId> {
        self.save_with_size(document).map(|(id, _)| id)
    }

    /// That of its JSON.
    pub(super) fn save_with_size(&self, document: &impl Document) -> Result<(DocumentId, usize)> {
        let json = serde_json::to_vec(document).expect("a record's keys are text");
        let record = self.write_blob(&json)?;
        let Held { blobs, documents } = document.holds();
        let held = blobs
            .into_iter()
            .map(|id| (id, "100644"))
            .chain(documents.into_iter().map(|id| (id.0, "40000")));
        // Ids in order are names in git's order, and `record` comes after them all.
        let named = held
            .collect::<BTreeMap<_, _>>()
            .into_iter()
            .map(|(id, mode)| (mode, id.into(), id));
        let mut tree = Vec::new();
        for (mode, name, BlobId(id)) in named.chain([("100644", RECORD.to_owned(), record)]) {
            tree.extend([format!("{mode} {name}\0").as_bytes(), id.as_bytes()].concat());
        }
        let id = BlobId(self.write_object(ObjectType::Tree, &tree)?);
        Ok((DocumentId(id), json.len()))
    }

    pub(crate) fn load<T: Document>(&self, id: DocumentId) -> Result<T> {
        let document = self.read_json(self.record_of(id)?)?;
        self.whole.borrow_mut().insert(id.0.0);
        Ok(document)
    }

    pub(super) fn record_of(&self, DocumentId(BlobId(id)): DocumentId) -> Result<BlobId> {
        self.write_if_held_back(id)?;
        let tree = self
            .repository
            .find_tree(id)
            .map_err(|error| self.failure(&error))?;
        let record = tree
            .get_name(RECORD)
            .ok_or_else(|| damaged(&self.folder, &format!("{id} has no record")))?;
        Ok(BlobId(record.id()))
    }

    pub(crate) fn write_json(&self, value: &impl Serialize) -> Result<BlobId> {
        self.write_blob(&serde_json::to_vec(value).expect("a record's keys are text"))
    }

    pub(crate) fn read_json<T: DeserializeOwned>(&self, id: BlobId) -> Result<T> {
        let value = self.parse(id, &self.read_blob(id)?)?;
        // A name led here, or this request wrote it. So to save it again takes neither a read nor another sync.
        self.whole.borrow_mut().insert(id.0);
        Ok(value)
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, id: BlobId, json: &[u8]) -> Result<T> {
        let unreadable = |error| {
            damaged(
                &self.folder,
                &format!("record {} cannot be read ({error})", id.0),
            )
        };
        serde_json::from_slice(json).map_err(unreadable)
    }

    /// Once this returns, the document and all that it holds outlast a power cut.
    pub(crate) fn put(&self, shelf: Shelf, name: &str, document: &impl Document) -> Result<()> {
        self.name(shelf, name, self.save(document)?)
    }

    /// The same, for a document that is saved already.
    pub(crate) fn name(&self, shelf: Shelf, name: &str, id: DocumentId) -> Result<()> {
        self.name_unsynced(shelf, name, id)?;
        self.sync()
    }

    /// Passes one barrier, not two. Until its shelf is synced, a power cut may bring back what the name led to before.
    pub(crate) fn put_unsynced(
        &self,
        shelf: Shelf,
        name: &str,
        document: &impl Document,
    ) -> Result<()> {
        self.name_unsynced(shelf, name, self.save(document)?)
    }

    fn name_unsynced(
        &self,
        shelf: Shelf,
        name: &str,
        DocumentId(BlobId(id)): DocumentId,
    ) -> Result<()> {
        self.write_held_back()?;
        let folder = shelf.folder(&self.folder);
        system::replace_file(
            &folder.join(name),
            format!("{id}\n").as_bytes(),
            self.take_unsynced(),
        )?;
        self.sync_along([folder]);
        Ok(())
    }

    /// To be synced before a move rests on a name, or before what it led to earlier is deleted.
    pub(crate) fn shelves(&self) -> Vec<PathBuf> {
        Shelf::ALL.map(|shelf| shelf.folder(&self.folder)).into()
    }

    pub(crate) fn ensure_shelf(&self, shelf: Shelf) -> Result<()> {
        let folder = shelf.folder(&self.folder);
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        system::sync_folder(folder.parent().expect("it is in the store"))
    }

    pub(crate) fn get<T: Document>(&self, shelf: Shelf, name: &str) -> Result<Option<T>> {
        self.id_named(shelf, name)?
            .map(|id| self.load(id))
            .transpose()
    }

    pub(crate) fn forget(&self, shelf: Shelf, name: &str) -> Result<()> {
        self.forget_all(shelf, [name])
    }

    pub(crate) fn forget_all(
        &self,
        shelf: Shelf,
        names: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<()> {
        let folder = shelf.folder(&self.folder);
        for name in names {
            fail_point("forget")?;
            let file = folder.join(name);
            if_present(fs::remove_file(&file)).attempted("remove", file)?;
        }
        system::sync_folder(&folder)
    }

    /// Makes each name a file again, if someone has run `git gc` in the store.
    pub(super) fn unpack_names(&self, caller: &Caller) -> Result<()> {
        let packed = self.folder.join("store/packed-refs");
        if !packed.exists() {
            return Ok(());
        }
        let _alone =
            system::wait_for_lock(&self.folder.join("setup.lock"), File::try_lock, caller)?;
        if !packed.exists() {
            return Ok(());
        }
        for reference in self
            .repository
            .references()
            .map_err(|error| self.failure(&error))?
        {
            let reference = reference.map_err(|error| self.failure(&error))?;
            let file = self
                .folder
                .join("store")
                .join(reference.name_bytes().to_path_lossy());
            if let Some(id) = reference.target() {
                system::write_durably(&file, format!("{id}\n").as_bytes())?;
            }
        }
        fs::remove_file(&packed).attempted("remove", &packed)
    }

    /// In order.
    pub(crate) fn names(&self, shelf: Shelf) -> Result<Vec<String>> {
        let folder = shelf.folder(&self.folder);
        if matches!(shelf, Shelf::Races | Shelf::Nested) && !folder.exists() {
            return Ok(Vec::new());
        }
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let names = entries
            .attempted("read", &folder)?
            .into_iter()
            .filter_map(|it| it.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        Ok(names)
    }

    /// Each name with its document, in order.
    pub(crate) fn shelved(&self, shelf: Shelf) -> Result<Vec<(String, DocumentId)>> {
        let with_id = |name: String| {
            self.id_named(shelf, &name)
                .map(|id| id.map(|id| (name, id)))
                .transpose()
        };
        self.names(shelf)?.into_iter().filter_map(with_id).collect()
    }

    pub(crate) fn id_named(&self, shelf: Shelf, name: &str) -> Result<Option<DocumentId>> {
        let file = shelf.folder(&self.folder).join(name);
        let Some(text) = if_present(fs::read(&file)).attempted("read", &file)? else {
            return Ok(None);
        };
        let id = BlobId::try_from(String::from_utf8_lossy(&text).trim().to_owned());
        Ok(Some(DocumentId(id.map_err(|_| {
            damaged(&self.folder, &format!("{} holds no id", file.display()))
        })?)))
    }
}
