//! Deletes the objects that no name leads to, and packs the rest.
//!
//! Requests go on beside the slow part, which only reads and adds. They wait only for a turn of deleting. An object
//! that is needed loses its file only once a synced pack has it, so a kill leaves at most a second copy.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use git2::{ObjectType, Oid};

use super::batches::{self, Batch, PackPlanner};
use super::handle::{Handle, close_spare_handle};
use super::inventory::Inventory;
use super::{BlobId, Held, Shelf, Store, damaged};
use crate::caller::Caller;
use crate::error::{Attempted, Code, Result, if_present};
use crate::system::{self, fail_point};

/// How long to wait for a moment in which no request is using the store.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

/// How long requests are kept waiting at a time.
const TURN: Duration = Duration::from_millis(15);

pub(super) const OWED: &str = "owed";

/// The one party that may delete objects. So whatever it reads or writes stays, with no need of the shared lock.
pub(crate) struct Collector<'a> {
    pub(crate) store: Store,
    inventory: Inventory,
    began: SystemTime,
    caller: &'a Caller,
    _only_one: File,
}

/// While it lasts, no request is using the store.
pub(crate) struct Alone<'a>(&'a File);

impl Drop for Alone<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Objects, with all that they hold.
#[derive(Default)]
pub(crate) struct Reached(HashSet<Oid>);

/// Files that go, unless they turn out to have the only copy of an object that is needed.
struct Doomed {
    files: Vec<PathBuf>,
    objects: Vec<Oid>,
}

/// How far a collection has come.
struct Round {
    live: Reached,
    /// The objects of the new packs.
    packed: HashSet<Oid>,
    /// The indexes of the new packs.
    fresh: Vec<PathBuf>,
    doomed: Vec<Doomed>,
}

impl Store {
    /// `Duration::MAX` if the clock has been set back.
    pub(crate) fn time_since_collected(&self) -> Duration {
        let written = |name| {
            self.folder
                .join(name)
                .metadata()
                .and_then(|file| file.modified())
        };
        written("collected")
            .or_else(|_| written("format"))
            .ok()
            .and_then(|it| it.elapsed().ok())
            .unwrap_or(Duration::MAX)
    }

    pub(crate) fn note_collected(&self, time: SystemTime) -> Result<()> {
        self.stamp("collected", time)
    }

    /// Until a collection has run to its end.
    pub(crate) fn owe_collection(&self) -> Result<()> {
        self.stamp(OWED, SystemTime::now())
    }

    pub(crate) fn owes_collection(&self) -> bool {
        self.folder.join(OWED).exists()
    }

    /// A deleted file keeps its room for as long as it is open.
    fn close_packs(&mut self) -> Result<()> {
        self.repository = Handle::open(&self.folder).map_err(|error| self.failure(&error))?;
        close_spare_handle();
        Ok(())
    }

    /// When the last collection that ran to its end began.
    pub(super) fn last_packed(&self) -> SystemTime {
        let stamp = self.folder.join("packed").metadata();
        stamp
            .and_then(|file| file.modified())
            .unwrap_or(SystemTime::UNIX_EPOCH)
    }

    fn stamp(&self, name: &str, time: SystemTime) -> Result<()> {
        let file = self.folder.join(name);
        File::create(&file)
            .and_then(|stamp| stamp.set_modified(time))
            .attempted("write", &file)
    }
}

impl<'a> Collector<'a> {
    pub(crate) fn open(common_dir: &Path, caller: &'a Caller) -> Result<Self> {
        let only_one = common_dir.join(super::FOLDER).join("collect.lock");
        let only_one = system::wait_for_lock(&only_one, File::try_lock, caller)?;
        let store = Store::open(common_dir, caller)?;
        store.lock.unlock().attempted("unlock", &store.folder)?;
        Ok(Self {
            began: SystemTime::now(),
            inventory: store.inventory()?,
            store,
            caller,
            _only_one: only_one,
        })
    }

    /// Polls, so that no request ever queues behind a collector that is itself waiting.
    pub(crate) fn alone(&self) -> Result<Alone<'_>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            // First, so that those who waited for the last turn get in.
            std::thread::sleep(POLL);
            match self.store.lock.try_lock() {
                Ok(()) => {
                    let alone = Alone(&self.store.lock);
                    return self.store.finish_deferred_syncs().map(|()| alone);
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error).attempted("lock", &self.store.folder);
                }
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    self.store.note_collected(SystemTime::UNIX_EPOCH)?;
                    let message =
                        "Another command is using the store. The next checkpoint tidies it.";
                    return Err(Code::StoreBusy.failed(message, "Let that command end."));
                }
                Err(TryLockError::WouldBlock) => self.caller.check_cancelled()?,
            }
        }
    }

    /// Adds what is held to `reached`, and gives the bytes on disk of what was new to it.
    pub(crate) fn reach(&self, held: Held, reached: &mut Reached) -> Result<u64> {
        let blobs = held.blobs.into_iter().map(|id| (id.0, false));
        let mut waiting: Vec<_> = blobs
            .chain(held.documents.into_iter().map(|id| (id.0.0, true)))
            .collect();
        let (odb, mut bytes) = (self.store.odb()?, 0);
        while let Some((id, is_document)) = waiting.pop() {
            if !reached.0.insert(id) {
                continue;
            }
            bytes += match self.inventory.copies(id).next() {
                Some(bytes) => bytes,
                None if odb.exists(id) => 0,
                None => {
                    return Err(damaged(
                        &self.store.folder,
                        &format!("object {id} is missing"),
                    ));
                }
            };
            if is_document {
                self.caller.check_cancelled()?;
                let tree = self
                    .store
                    .repository
                    .find_tree(id)
                    .map_err(|error| self.store.failure(&error))?;
                waiting.extend(
                    tree.iter()
                        .map(|entry| (entry.id(), entry.kind() == Some(ObjectType::Tree))),
                );
            }
        }
        Ok(bytes)
    }

    fn reach_all_names(&self, reached: &mut Reached) -> Result<()> {
        crate::system::sync_paths(&self.store.shelves())?;
        for shelf in Shelf::ALL {
            let documents = self
                .store
                .shelved(shelf)?
                .into_iter()
                .map(|(_, id)| id)
                .collect();
            self.reach(
                Held {
                    documents,
                    ..Held::default()
                },
                reached,
            )?;
        }
        Ok(())
    }

    /// Packs what is loose, and what stays of each pack that holds waste. Each old file goes as soon as it can.
    pub(crate) fn collect(mut self) -> Result<()> {
        let mut round = Round {
            live: Reached::default(),
            packed: HashSet::new(),
            fresh: Vec::new(),
            doomed: self.all_files(),
        };
        self.reach_all_names(&mut round.live)?;
        let planner = PackPlanner {
            store: &self.store,
            inventory: &self.inventory,
            live: &round.live.0,
        };
        let batches = planner.batches()?;
        let mut put_off = Vec::new();
        for (done, batch) in batches.iter().enumerate() {
            self.caller.report("Packing the store", done, batches.len());
            match self.pack(batch, &mut round) {
                Err(error) if error.is(Code::DiskFull) => put_off.push(batch),
                packed => packed?,
            }
            self.sweep(&mut round)?;
        }
        self.sweep(&mut round)?;
        // By now there may be room. What is only loose can stay so.
        for batch in put_off.into_iter().filter(|batch| batch.frees_space) {
            let common_dir = self.store.folder.parent().expect("it is in git's folder");
            Store::release_reserve(common_dir);
            self.pack(batch, &mut round)?;
            self.sweep(&mut round)?;
        }
        let packs = self.store.inventory()?.packs;
        let largest = packs.iter().map(|pack| pack.bytes).max();
        self.store.keep_reserve();
        self.store.reserve_for_pack(largest.unwrap_or(0));
        let _ = fs::remove_file(self.store.folder.join(OWED));
        self.store.stamp("packed", self.began)
    }

    /// Packs what the latest checkpoints wrote, as each loose object takes a whole block. It deletes no object, so it
    /// need not follow the names.
    pub(crate) fn pack_recent(self) -> Result<()> {
        let doomed = self.all_files();
        let mut round = Round {
            live: Reached(doomed.iter().flat_map(|it| it.objects.clone()).collect()),
            packed: HashSet::new(),
            fresh: Vec::new(),
            doomed,
        };
        for batch in batches::recent(&self.store, &self.inventory)? {
            self.pack(&batch, &mut round)?;
        }
        self.delete_in_turns(&mut round, |_| Ok(()))
    }

    fn all_files(&self) -> Vec<Doomed> {
        let packs = self.inventory.packs.iter().map(|pack| Doomed {
            files: vec![pack.index.clone(), pack.index.with_extension("pack")],
            objects: pack.objects.keys().copied().collect(),
        });
        let leftovers = self.inventory.leftovers.iter().map(|file| Doomed {
            files: vec![file.clone()],
            objects: Vec::new(),
        });
        let loose = self.inventory.loose.keys().map(|id| Doomed {
            files: vec![self.store.loose_file(*id)],
            objects: vec![*id],
        });
        packs.chain(leftovers).chain(loose).collect()
    }

    fn pack(&self, batch: &Batch, round: &mut Round) -> Result<()> {
        let mut ids = batch.ids.clone();
        ids.retain(|id| !round.packed.contains(id));
        if ids.is_empty() {
            return Ok(());
        }
        if let Some(pack) = self.store.write_pack(&ids, batch.at_most)? {
            round.packed.extend(pack.objects.into_keys());
            round.fresh.push(pack.index);
        }
        Ok(())
    }

    fn sweep(&mut self, round: &mut Round) -> Result<()> {
        // Between turns names may be written, and may lead to what was waste until then.
        self.delete_in_turns(round, |live| {
            self.reach_all_names(live)?;
            let is_live = |blob: BlobId| live.0.contains(&blob.0);
            self.store.drop_marks_unless(is_live);
            self.store.drop_annexes_unless(is_live);
            Ok(())
        })?;
        self.store.close_packs()
    }

    fn delete_in_turns(
        &self,
        round: &mut Round,
        before_each: impl Fn(&mut Reached) -> Result<()>,
    ) -> Result<()> {
        let (ready, waiting): (Vec<_>, Vec<_>) = std::mem::take(&mut round.doomed)
            .into_iter()
            .partition(|doomed| round.can_spare(doomed));
        round.doomed = waiting;
        let mut ready = ready.into_iter().peekable();
        while ready.peek().is_some() {
            let _alone = self.alone()?;
            before_each(&mut round.live)?;
            let began = Instant::now();
            while let Some(doomed) = ready.next_if(|_| began.elapsed() < TURN) {
                if round.can_spare(&doomed) {
                    doomed.files.iter().try_for_each(|file| delete(file))?;
                }
            }
        }
        Ok(())
    }
}

impl Round {
    fn can_spare(&self, Doomed { files, objects }: &Doomed) -> bool {
        // A pack is named for its content, so a new one may have taken the place of an old one.
        let is_fresh = |file: &PathBuf| self.fresh.contains(&file.with_extension("idx"));
        let is_needed = |id| self.live.0.contains(id) && !self.packed.contains(id);
        !objects.iter().any(is_needed) && !files.iter().any(is_fresh)
    }
}

fn delete(file: &Path) -> Result<()> {
    fail_point("delete-object")?;
    if_present(fs::remove_file(file)).attempted("remove", file)?;
    // A folder of loose objects is named by two digits. This fails unless it is empty.
    let _ = file
        .parent()
        .filter(|folder| folder.file_name().is_some_and(|name| name.len() == 2))
        .map(fs::remove_dir);
    Ok(())
}
