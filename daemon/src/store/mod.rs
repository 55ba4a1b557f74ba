//! Our own store, and the only place that uses git2: a bare repository of blobs, and of documents that hold them.
//!
//! An object counts only once a name leads to it, and a name is written only after its objects are synced. A kill
//! leaves at most objects that nothing names. The store does not know what its documents mean.

mod annexes;
mod batches;
mod collect;
mod deferred_sync;
mod documents;
mod handle;
mod held_back;
mod inventory;
mod loose;
mod objects;
mod pack;
mod private;
mod recall;
mod reserve;
mod soundness;
mod text;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Once;

use git2::{ConfigLevel, ObjectType, Oid, Repository, RepositoryInitOptions};

pub(crate) use collect::{Collector, Reached};
pub(crate) use documents::{Document, DocumentId, Held, Shelf};
pub(crate) use handle::close_spare_handle;
pub(crate) use objects::BlobId;
pub(crate) use text::{Side, diff_lines, merge_lines};

use crate::caller::Caller;
use crate::error::{Attempted, Code, Error, FREE_SPACE, Result, if_present};
use crate::git::BareRepository;
use crate::system;

pub(crate) const FOLDER: &str = "pi-refactor";
/// Format 2 adds to format 1, whose records it reads as they are. The number keeps earlier releases from misreading it.
const FORMAT: u32 = 2;

#[derive(Clone, Copy, Default)]
pub(crate) struct Added {
    /// Of all the objects, raw.
    pub(crate) bytes: u64,
    pub(crate) documents: u64,
}

pub(crate) struct Store {
    /// `<git common dir>/pi-refactor`.
    pub(crate) folder: PathBuf,
    repository: handle::Handle,
    pub(crate) caller: Caller,
    /// Objects that this request has found whole.
    whole: RefCell<HashSet<Oid>>,
    /// Objects that a name leads to already, each with whether its file is known to be as it was.
    named: RefCell<HashMap<Oid, bool>>,
    /// `None` if each object is written at once.
    held_back: RefCell<Option<Vec<loose::RawObject>>>,
    unsynced: RefCell<BTreeSet<PathBuf>>,
    added: Cell<Added>,
    /// Shared among requests. Whoever deletes objects holds it alone.
    lock: File,
}

impl Store {
    pub(crate) fn exists(common_dir: &Path) -> bool {
        common_dir.join(FOLDER).join("store").exists()
    }

    /// Makes it if there is none.
    pub(crate) fn open(common_dir: &Path, caller: &Caller) -> Result<Self> {
        set_up_libgit2();
        let folder = common_dir.join(FOLDER);
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        if format_of(&folder)? != Some(FORMAT) {
            let _alone = system::wait_for_lock(&folder.join("setup.lock"), File::try_lock, caller)?;
            if format_of(&folder)?.is_none() {
                create(&folder)?;
            }
            system::write_durably(&folder.join("format"), format!("{FORMAT}\n").as_bytes())?;
        }
        let lock =
            system::wait_for_lock(&folder.join("store.lock"), File::try_lock_shared, caller)?;
        let repository = handle::Handle::open(&folder).map_err(|error| failure(&folder, &error))?;
        let (whole, named, held_back, unsynced, added) = Default::default();
        let store = Self {
            folder,
            repository,
            caller: caller.clone(),
            whole,
            named,
            held_back,
            unsynced,
            added,
            lock,
        };
        store.unpack_names(caller)?;
        store.finish_deferred_syncs()?;
        Ok(store)
    }

    /// The bytes in its files, less the reserve.
    pub(crate) fn size_in(common_dir: &Path) -> u64 {
        let files = walkdir::WalkDir::new(common_dir.join(FOLDER))
            .into_iter()
            .flatten()
            .filter(|it| it.file_type().is_file() && it.file_name() != reserve::RESERVE);
        // An annex may have several names.
        let stamps = files.filter_map(|file| system::Stamp::at(file.path()));
        let sizes: HashMap<_, _> = stamps.map(|it| (it.inode, it.size)).collect();
        sizes.values().sum()
    }

    /// What was written since it was opened.
    pub(crate) fn added(&self) -> Added {
        self.added.get()
    }

    fn note_added(&self, kind: ObjectType, size: u64) {
        self.added.update(|added| Added {
            bytes: added.bytes + size,
            documents: added.documents + u64::from(kind == ObjectType::Tree),
        });
    }

    fn git(&self) -> Result<BareRepository> {
        BareRepository::at(self.folder.join("store"), &self.caller)
    }

    fn failure(&self, error: &git2::Error) -> Error {
        failure(&self.folder, error)
    }
}

/// `None` if the store has yet to be made.
fn format_of(folder: &Path) -> Result<Option<u32>> {
    let file = folder.join("format");
    let Some(text) = if_present(fs::read(&file)).attempted("read", &file)? else {
        return Ok(None);
    };
    match String::from_utf8_lossy(&text).trim().parse() {
        Ok(format @ 1..=FORMAT) => Ok(Some(format)),
        Ok(format) if format > FORMAT => Err(Code::StoreTooNew.refused(
            format!(
                "The store in {} has format {format}, and this version reads format {FORMAT}.",
                folder.display()
            ),
            "Upgrade pi-refactor.",
        )),
        _ => Err(damaged(folder, "its `format` file holds no format number")),
    }
}

fn create(folder: &Path) -> Result<()> {
    let store = folder.join("store");
    // A kill during an earlier try may have left libgit2's own lock.
    let _ = fs::remove_file(store.join("config.lock"));
    let _ = fs::remove_file(store.join("HEAD.lock"));
    Repository::init_opts(
        &store,
        RepositoryInitOptions::new()
            .bare(true)
            .external_template(false),
    )
    .map_err(|error| failure(folder, &error))?;
    for shelf in Shelf::ALL.map(|shelf| shelf.folder(folder)) {
        system::ensure_private_folder(&shelf).attempted("make", &shelf)?;
    }
    let made = walkdir::WalkDir::new(&store)
        .max_depth(2)
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    system::sync_paths(
        &made
            .chain(folder.parent().map(Path::to_owned))
            .collect::<Vec<_>>(),
    )
}

/// The store is ours alone, so no setting of the user's may change how it is read or written.
#[allow(unsafe_code)]
fn set_up_libgit2() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // A handle outlives its request, and must not answer for an object that has been deleted since.
        git2::opts::enable_caching(false);
        for level in [ConfigLevel::System, ConfigLevel::XDG, ConfigLevel::Global] {
            // SAFETY: every use of libgit2 comes after this, which runs once.
            let _ = unsafe { git2::opts::set_search_path(level, "") };
        }
    });
}

fn failure(folder: &Path, error: &git2::Error) -> Error {
    let message = format!(
        "Could not use the store in {}: {}.",
        folder.display(),
        error.message()
    );
    if ["No space left", "quota exceeded"]
        .iter()
        .any(|sign| error.message().contains(sign))
    {
        Code::DiskFull.failed(message, FREE_SPACE)
    } else if is_damage(error) {
        damaged(folder, error.message())
    } else {
        Code::Io.failed(
            message,
            "Check that folder's permissions and its disk, then run the command again.",
        )
    }
}

fn is_damage(error: &git2::Error) -> bool {
    !matches!(
        error.class(),
        git2::ErrorClass::Os | git2::ErrorClass::NoMemory
    )
}

fn damaged(folder: &Path, how: &str) -> Error {
    Code::StoreDamaged.failed(format!("The store in {} is damaged: {how}.", folder.display()),
        "Move that folder aside to start afresh. `pi-refactor recover list` still finds each backup's ref and stash.",
    )
}
