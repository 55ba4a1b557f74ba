//! Decides which objects share a pack. Only those of one pack can be deltas of each other.
//!
//! To free part of a pack takes room for the rest of it. So packs are small, and a large file is packed only with its
//! own versions.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::SystemTime;

use git2::Oid;

use super::Store;
use super::inventory::{Inventory, Pack};
use crate::error::Result;

/// The raw bytes of small objects that go into one pack.
const PACK_BYTES: u64 = 16 << 20;

/// Each collection adds a pack, so small ones are joined once there are many.
const SMALL_PACK_BYTES: u64 = 2 << 20;
const SMALL_PACKS_AT_MOST: usize = 16;

/// The same between collections. Each request looks into every pack.
const RECENT_PACK_BYTES: u64 = 256 << 10;
const RECENT_PACKS_AT_MOST: usize = 4;

const LARGE_OVER: u64 = 512 << 10;

/// Git holds several versions in memory to compare them.
const NEVER_PACKED_OVER: u64 = 128 << 20;

/// A version is taken to be at most this part larger than the next in size.
const GROWTH_PARTS: u64 = 4;

/// How many of the files that an earlier round left loose are compared again.
const RETRIED: usize = 2;

/// To add to a pack is to hash all that it holds again, so one with this many versions gets no more.
const VERSIONS_AT_MOST: usize = 64;

/// The objects of one pack to be.
pub(super) struct Batch {
    pub(super) ids: Vec<Oid>,
    /// A larger pack is not worth keeping.
    pub(super) at_most: u64,
    /// It is what stays of a pack that holds waste.
    pub(super) frees_space: bool,
}

/// A large loose object, or a pack of them.
struct Versions {
    raw_bytes: u64,
    bytes_on_disk: u64,
    ids: Vec<Oid>,
    /// `None` for a pack.
    written: Option<SystemTime>,
}

pub(super) struct PackPlanner<'a> {
    pub(super) store: &'a Store,
    pub(super) inventory: &'a Inventory,
    pub(super) live: &'a HashSet<Oid>,
}

impl PackPlanner<'_> {
    /// An object may be in several. It belongs to the first that is kept.
    pub(super) fn batches(&self) -> Result<Vec<Batch>> {
        let (mut small, mut large, mut small_packs) = (Vec::new(), Vec::new(), Vec::new());
        for (id, bytes_on_disk) in &self.inventory.loose {
            if !self.live.contains(id) {
                continue;
            }
            match self.store.raw_size(*id)? {
                raw_bytes @ ..=LARGE_OVER => small.push((raw_bytes, *id)),
                raw_bytes => large.push(Versions {
                    raw_bytes,
                    bytes_on_disk: *bytes_on_disk,
                    ids: vec![*id],
                    written: Some(self.store.written(*id)),
                }),
            }
        }
        for pack in &self.inventory.packs {
            match self.versions_in(pack)? {
                Some(versions) => large.push(versions),
                None if pack.bytes < SMALL_PACK_BYTES => small_packs.push(pack),
                None => {}
            }
        }
        if small_packs.len() >= SMALL_PACKS_AT_MOST {
            for id in small_packs.iter().flat_map(|pack| self.live_in(pack)) {
                small.push((self.store.raw_size(id)?, id));
            }
        }
        let mut batches = families(large, self.store.last_packed());
        batches.extend(by_size(small));
        batches.extend(self.remains_of_wasteful_packs());
        Ok(batches)
    }

    /// `None` unless it is a pack of large objects.
    fn versions_in(&self, pack: &Pack) -> Result<Option<Versions>> {
        let ids = self.live_in(pack);
        let Some(largest) = ids.iter().max_by_key(|id| pack.objects[*id]) else {
            return Ok(None);
        };
        let raw_bytes = self.store.raw_size(*largest)?;
        Ok((raw_bytes > LARGE_OVER).then_some(Versions {
            raw_bytes,
            bytes_on_disk: pack.bytes,
            ids,
            written: None,
        }))
    }

    /// The smallest first, as each makes room for the next.
    fn remains_of_wasteful_packs(&self) -> Vec<Batch> {
        let is_waste =
            |id: &Oid| !self.live.contains(id) || self.inventory.copies(*id).nth(1).is_some();
        let mut packs: Vec<_> = self.inventory.packs.iter().collect();
        packs.retain(|pack| pack.objects.keys().any(is_waste));
        packs.sort_by_cached_key(|pack| {
            let live = self.live_in(pack);
            live.iter().map(|id| pack.objects[id]).sum::<u64>()
        });
        let remains = packs.into_iter().map(|pack| Batch {
            ids: self.live_in(pack),
            at_most: u64::MAX,
            frees_space: true,
        });
        remains.collect()
    }

    fn live_in(&self, pack: &Pack) -> Vec<Oid> {
        let ids = pack.objects.keys().copied();
        ids.filter(|id| self.live.contains(id)).collect()
    }
}

/// The small loose objects, needed or not, and those of the smallest packs once there are several.
pub(super) fn recent(store: &Store, inventory: &Inventory) -> Result<Vec<Batch>> {
    let mut packs: Vec<_> = inventory.packs.iter().collect();
    packs.retain(|pack| pack.bytes < RECENT_PACK_BYTES);
    if packs.len() < RECENT_PACKS_AT_MOST {
        packs.clear();
    }
    let packed = packs.iter().flat_map(|pack| pack.objects.keys());
    let mut small = Vec::new();
    for id in inventory.loose.keys().chain(packed) {
        small.push((store.raw_size(*id)?, *id));
    }
    small.retain(|(raw_bytes, _)| *raw_bytes <= LARGE_OVER);
    Ok(by_size(small))
}

/// Versions of one file are of about one size.
fn by_size(mut objects: Vec<(u64, Oid)>) -> Vec<Batch> {
    objects.sort();
    objects.dedup();
    let (mut batches, mut room) = (Vec::new(), 0);
    for (raw_bytes, id) in objects {
        if batches.is_empty() || raw_bytes > room {
            room = PACK_BYTES;
            batches.push(Batch {
                ids: Vec::new(),
                at_most: u64::MAX,
                frees_space: false,
            });
        }
        room = room.saturating_sub(raw_bytes);
        batches.last_mut().expect("one was added").ids.push(id);
    }
    batches
}

/// Groups large objects that may be versions of one file.
fn families(mut large: Vec<Versions>, last_packed: SystemTime) -> Vec<Batch> {
    large.retain(|versions| versions.raw_bytes <= NEVER_PACKED_OVER);
    large.retain(|versions| versions.ids.len() < VERSIONS_AT_MOST);
    large.sort_by_key(|versions| versions.raw_bytes);
    let are_alike = |smaller: &Versions, larger: &Versions| {
        larger.raw_bytes - smaller.raw_bytes <= smaller.raw_bytes / GROWTH_PARTS
    };
    let families = large.chunk_by(are_alike);
    families
        .filter_map(|family| batch_of(family, last_packed))
        .collect()
}

/// `None` if there is nothing new to compare.
fn batch_of(family: &[Versions], last_packed: SystemTime) -> Option<Batch> {
    let (mut loose, packs): (Vec<_>, Vec<_>) = family.iter().partition(|it| it.written.is_some());
    // Git compares each with those just before it.
    loose.sort_by_key(|versions| Reverse(versions.written));
    let new = loose.partition_point(|versions| versions.written >= Some(last_packed));
    loose.truncate(new + RETRIED);
    if new == 0 || loose.len() + packs.len() < 2 {
        return None;
    }
    let bytes = |part: &[&Versions]| part.iter().map(|it| it.bytes_on_disk).sum::<u64>();
    let members = packs.iter().chain(&loose);
    Some(Batch {
        ids: members.flat_map(|it| it.ids.iter().copied()).collect(),
        at_most: bytes(&packs) + bytes(&loose) * 3 / 4,
        frees_space: false,
    })
}
