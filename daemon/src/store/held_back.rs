//! To make a file costs more than all else in a checkpoint. So its small objects wait in memory, go to disk in the one
//! file of its deferred name, and get files of their own after the reply.

use git2::Oid;

use super::Store;
use super::loose::RawObject;
use crate::error::Result;
use crate::system;

const MOST_OBJECTS: usize = 32;
const LARGEST_OBJECT: usize = 64 << 10;

/// With less room than this, they might not get those files.
const FEWEST_FREE_BLOCKS: u64 = 4096;

impl Store {
    /// Until the next name is written.
    pub(crate) fn hold_back_objects(&self) {
        if !system::has_fewer_free_blocks(&self.folder, FEWEST_FREE_BLOCKS) {
            self.held_back.borrow_mut().get_or_insert_default();
        }
    }

    /// Gives the object back if it has to be written now.
    pub(super) fn hold_back(&self, object: RawObject) -> Option<RawObject> {
        match &mut *self.held_back.borrow_mut() {
            Some(held) if held.len() < MOST_OBJECTS && object.bytes.len() <= LARGEST_OBJECT => {
                self.whole.borrow_mut().insert(object.id);
                held.push(object);
                None
            }
            _ => Some(object),
        }
    }

    pub(super) fn write_if_held_back(&self, id: Oid) -> Result<()> {
        let is_held = self
            .held_back
            .borrow()
            .iter()
            .flatten()
            .any(|it| it.id == id);
        if is_held {
            self.write_held_back()
        } else {
            Ok(())
        }
    }

    pub(super) fn write_held_back(&self) -> Result<()> {
        let held = self.held_back.take().unwrap_or_default();
        for object in &held {
            self.whole.borrow_mut().remove(&object.id);
        }
        held.iter().try_for_each(|object| self.write_now(object))
    }
}
