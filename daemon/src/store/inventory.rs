//! The files that hold the store's objects.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use git2::Oid;

use super::{Store, damaged};
use crate::error::{Attempted, Result, if_present};

const INDEX_V2: &[u8] = b"\xfftOc\0\0\0\x02";
const ID_BYTES: usize = 20;

#[derive(Default)]
pub(super) struct Inventory {
    /// Each with its bytes on disk.
    pub(super) loose: HashMap<Oid, u64>,
    pub(super) packs: Vec<Pack>,
    /// Temporary files, and packs that are half there. A request that is running may still be using one.
    pub(super) leftovers: Vec<PathBuf>,
}

pub(super) struct Pack {
    pub(super) index: PathBuf,
    pub(super) bytes: u64,
    /// Each with its bytes in the pack.
    pub(super) objects: HashMap<Oid, u64>,
}

impl Inventory {
    /// The bytes of each copy of the object.
    pub(super) fn copies(&self, id: Oid) -> impl Iterator<Item = u64> {
        let places = self
            .packs
            .iter()
            .map(|pack| &pack.objects)
            .chain([&self.loose]);
        places.filter_map(move |objects| objects.get(&id).copied())
    }
}

impl Store {
    pub(super) fn inventory(&self) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        let objects = self.folder.join("store/objects");
        for entry in walkdir::WalkDir::new(&objects).max_depth(2) {
            let entry = entry
                .map_err(std::io::Error::from)
                .attempted("read", &objects)?;
            let Some(metadata) = entry.metadata().ok().filter(|it| it.is_file()) else {
                continue;
            };
            let path = entry.into_path();
            let name = path
                .strip_prefix(&objects)
                .unwrap_or(&path)
                .to_string_lossy()
                .replace(['/', '\\'], "");
            let is_whole_pack = || {
                ["idx", "pack"]
                    .iter()
                    .all(|half| path.with_extension(half).try_exists().unwrap_or(true))
            };
            match (
                hex::decode(&name)
                    .ok()
                    .and_then(|id| Oid::from_bytes(&id).ok()),
                name.rsplit('.').next(),
            ) {
                (Some(id), _) => drop(inventory.loose.insert(id, metadata.len())),
                (_, Some("idx")) if is_whole_pack() => inventory.packs.push(self.read_pack(&path)?),
                (_, Some("idx" | "pack")) if !is_whole_pack() => inventory.leftovers.push(path),
                _ if name.starts_with("tmp_") => inventory.leftovers.push(path),
                _ => {}
            }
        }
        Ok(inventory)
    }

    /// libgit2 does not say which objects one pack has.
    pub(super) fn read_pack(&self, index: &Path) -> Result<Pack> {
        let pack = index.with_extension("pack");
        let bytes = if_present(pack.metadata())
            .attempted("look at", &pack)?
            .map_or(0, |metadata| metadata.len());
        let objects = parse_index(&fs::read(index).attempted("read", index)?, bytes);
        let objects = objects
            .ok_or_else(|| damaged(&self.folder, &format!("{} cannot be read", index.display())))?;
        Ok(Pack {
            index: index.to_owned(),
            bytes,
            objects,
        })
    }
}

/// After the signature come 256 running counts, then all the ids, all the checksums and all the offsets.
fn parse_index(index: &[u8], pack_bytes: u64) -> Option<HashMap<Oid, u64>> {
    let (counts, tables) = index.strip_prefix(INDEX_V2)?.split_at_checked(256 * 4)?;
    let count = u32::from_be_bytes(*counts.last_chunk()?) as usize;
    let (ids, rest) = tables.split_at_checked(count.checked_mul(ID_BYTES)?)?;
    let offsets = rest.get(count * 4..count * 8)?.chunks_exact(4);
    let place = |(offset, id): (&[u8], &[u8])| {
        Some((
            u64::from(u32::from_be_bytes(offset.try_into().ok()?)),
            Oid::from_bytes(id).ok()?,
        ))
    };
    let mut places = offsets
        .zip(ids.chunks_exact(ID_BYTES))
        .map(place)
        .collect::<Option<Vec<_>>>()?;
    places.sort();
    let ends = places
        .iter()
        .skip(1)
        .map(|(offset, _)| *offset)
        .chain([pack_bytes]);
    Some(
        places
            .iter()
            .zip(ends)
            .map(|((start, id), end)| (*id, end.saturating_sub(*start)))
            .collect(),
    )
}
