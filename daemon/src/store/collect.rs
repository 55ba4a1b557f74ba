//! Deletes the objects that no name leads to, and packs the rest.
//!
//! Requests go on beside the slow part, which only reads and adds. They wait only for a turn of deleting. An object
//! that is needed loses its file only once a synced pack has it, so a kill leaves at most a second copy.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use git2::{ObjectType, Oid};

use super::inventory::{Inventory, Pack};
use super::objects::STREAMED_OVER;
use super::{Held, Shelf, Store, damaged};
use crate::caller::Caller;
use crate::error::{Attempted, Code, Result, if_present};
use crate::system::{self, fail_point};

/// How long to wait for a moment in which no request is using the store.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

/// How long requests are kept waiting at a time.
const TURN: Duration = Duration::from_millis(15);

/// Each collection adds a pack, so small ones are joined once there are many.
const SMALL_PACK_BYTES: u64 = 2 << 20;
const SMALL_PACKS_AT_MOST: usize = 16;

/// The one party that may delete objects. So whatever it reads or writes stays, with no need of the shared lock.
pub(crate) struct Collector<'a> {
    pub(crate) store: Store,
    inventory: Inventory,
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

/// What is left to do once the new packs are in place.
pub(crate) struct Repacked {
    live: Reached,
    replaced: Vec<usize>,
    fresh: Vec<Pack>,
}

/// Files that go, unless they turn out to have the only copy of an object that is needed.
struct Doomed {
    files: Vec<PathBuf>,
    objects: Vec<Oid>,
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
        let file = self.folder.join("collected");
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
                Ok(()) => return Ok(Alone(&self.store.lock)),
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

    /// Packs what is loose, and what is worth keeping of each pack that wastes space. Deletes nothing.
    pub(crate) fn repack(&self) -> Result<Repacked> {
        let mut live = Reached::default();
        self.reach_all_names(&mut live)?;
        let Inventory { loose, packs, .. } = &self.inventory;
        let is_small = |pack: &Pack| pack.bytes < SMALL_PACK_BYTES;
        let is_crowded = packs.iter().filter(|pack| is_small(pack)).count() >= SMALL_PACKS_AT_MOST;
        let is_waste =
            |id: &Oid| !live.0.contains(id) || self.inventory.copies(*id).nth(1).is_some();
        let is_replaced =
            |pack: &Pack| (is_crowded && is_small(pack)) || pack.objects.keys().any(is_waste);
        let replaced: Vec<_> = (0..packs.len())
            .filter(|nth| is_replaced(&packs[*nth]))
            .collect();

        let candidates: HashSet<_> = replaced
            .iter()
            .flat_map(|nth| packs[*nth].objects.keys())
            .chain(loose.keys())
            .collect();
        let (odb, mut objects) = (self.store.odb()?, Vec::new());
        for id in candidates.into_iter().filter(|id| live.0.contains(id)) {
            let size = odb
                .read_header(*id)
                .map_err(|error| self.store.failure(&error))?
                .0 as u64;
            if size <= STREAMED_OVER || !loose.contains_key(id) {
                objects.push((size, *id));
            }
        }
        Ok(Repacked {
            fresh: self.store.write_packs(objects, self.caller)?,
            live,
            replaced,
        })
    }

    /// Deletes in short turns. Between them names may be written, and may lead to what was waste until then.
    pub(crate) fn sweep(
        &self,
        Repacked {
            mut live,
            replaced,
            fresh,
        }: Repacked,
    ) -> Result<()> {
        let packed: HashSet<_> = fresh.iter().flat_map(|pack| pack.objects.keys()).collect();
        // A pack is named for its content, so a new one may have taken the place of an old one.
        let is_fresh = |file: &PathBuf| {
            fresh
                .iter()
                .any(|pack| pack.index == file.with_extension("idx"))
        };
        let Inventory {
            loose,
            packs,
            leftovers,
        } = &self.inventory;
        let packs = replaced
            .into_iter()
            .map(|nth| &packs[nth])
            .map(|pack| Doomed {
                files: vec![pack.index.clone(), pack.index.with_extension("pack")],
                objects: pack.objects.keys().copied().collect(),
            });
        let leftovers = leftovers.iter().map(|file| Doomed {
            files: vec![file.clone()],
            objects: Vec::new(),
        });
        let loose = loose.keys().map(|id| Doomed {
            files: vec![self.store.loose_file(*id)],
            objects: vec![*id],
        });
        let mut doomed = packs
            .chain(leftovers)
            .filter(|it| !it.files.iter().any(is_fresh))
            .chain(loose)
            .peekable();

        while doomed.peek().is_some() {
            let _alone = self.alone()?;
            self.reach_all_names(&mut live)?;
            let began = Instant::now();
            while let Some(Doomed { files, objects }) = doomed.next_if(|_| began.elapsed() < TURN) {
                if objects
                    .iter()
                    .all(|id| !live.0.contains(id) || packed.contains(id))
                {
                    files.iter().try_for_each(|file| delete(file))?;
                }
            }
        }
        Ok(())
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
