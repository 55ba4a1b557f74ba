//! One entry's bytes: ten 32-bit fields, the id, one or two words of flags, and the path.

use super::Slot;
use crate::git::{Entry, ObjectId, RepoPath};
use crate::system::Stamp;

const MODIFIED: usize = 8;
const MODE: usize = 24;
const SIZE: usize = 36;
const ID: usize = 40;

const ASSUME_UNCHANGED: u16 = 0x8000;
const EXTENDED: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const PATH_LENGTH: u16 = 0x0FFF;
const SKIP_WORKTREE: u16 = 0x4000;
const INTENT_TO_ADD: u16 = 0x2000;

#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    /// From the record's start. It may run on past its end.
    bytes: &'a [u8],
    id_length: usize,
}

impl<'a> Record<'a> {
    /// For bytes that `header_length` has accepted, and that hold a path of the stated length, padded.
    pub(super) fn at(bytes: &'a [u8], id_length: usize) -> Self {
        Self { bytes, id_length }
    }

    /// How many bytes come before the path. `None` if they are not all there.
    pub(super) fn header_length(bytes: &[u8], id_length: usize) -> Option<usize> {
        let flags = u16::from_be_bytes(*bytes.get(ID + id_length..)?.first_chunk()?);
        Some(ID + id_length + if flags & EXTENDED == 0 { 2 } else { 4 })
            .filter(|length| *length <= bytes.len())
    }

    pub(super) fn header(self) -> &'a [u8] {
        &self.bytes[..ID + self.id_length + if self.is_extended() { 4 } else { 2 }]
    }

    pub(super) fn path(self) -> &'a [u8] {
        let rest = &self.bytes[self.header().len()..];
        let length = match self.flags(0) & PATH_LENGTH {
            PATH_LENGTH => memchr::memchr(0, rest).expect("a path ends with a NUL"),
            stated => stated.into(),
        };
        &rest[..length]
    }

    /// Whether its flags agree that the path has this length. They have no room for that of a very long one.
    pub(super) fn states_length(self, length: usize) -> bool {
        usize::from(self.flags(0) & PATH_LENGTH) == length.min(PATH_LENGTH.into())
    }

    /// With its padding.
    pub(super) fn whole(self) -> &'a [u8] {
        &self.bytes[..padded(self.header().len() + self.path().len())]
    }

    pub(super) fn slot(self) -> Slot {
        Slot {
            entry: Entry {
                mode: self.field(MODE),
                id: ObjectId::from_raw(&self.bytes[ID..ID + self.id_length]),
            },
            assume_unchanged: self.flags(0) & ASSUME_UNCHANGED != 0,
            skip_worktree: self.is_extended() && self.flags(1) & SKIP_WORKTREE != 0,
            intent_to_add: self.is_extended() && self.flags(1) & INTENT_TO_ADD != 0,
        }
    }

    pub(super) fn is_extended(self) -> bool {
        self.flags(0) & EXTENDED != 0
    }

    pub(super) fn is_flagged(self) -> bool {
        self.flags(0) & (ASSUME_UNCHANGED | EXTENDED) != 0
    }

    /// 0 unless the path is unmerged.
    pub(super) fn stage(self) -> u16 {
        (self.flags(0) & STAGE) >> STAGE.trailing_zeros()
    }

    pub(super) fn is_submodule(self) -> bool {
        self.field(MODE) == 0o160000
    }

    pub(super) fn modified_second(self) -> u32 {
        self.field(MODIFIED)
    }

    /// The low 32 bits of the file's size, or 0 if git does not know it. `None` for a link or a submodule.
    pub(super) fn file_size(self) -> Option<u32> {
        (self.field(MODE) & 0o170000 == 0o100000).then(|| self.field(SIZE))
    }

    /// The same mode, id and flags, whatever the times.
    pub(super) fn says_the_same_as(self, other: Self) -> bool {
        self.field(MODE) == other.field(MODE) && self.header()[ID..] == other.header()[ID..]
    }

    pub(super) fn matches(self, file: &Stamp) -> bool {
        self.bytes[..ID] == fields(file, self.field(MODE))
    }

    fn field(self, offset: usize) -> u32 {
        u32::from_be_bytes(
            *self.bytes[offset..]
                .first_chunk()
                .expect("the header is whole"),
        )
    }

    fn flags(self, word: usize) -> u16 {
        u16::from_be_bytes(
            *self.bytes[ID + self.id_length + 2 * word..]
                .first_chunk()
                .expect("the header is whole"),
        )
    }
}

/// A new record. With no stamp, git will read the file to learn whether it matches.
pub(super) fn encode(path: &RepoPath, slot: &Slot, stage: u16, file: Option<&Stamp>) -> Vec<u8> {
    let flag = |set: bool, bit: u16| if set { bit } else { 0 };
    let extended =
        flag(slot.skip_worktree, SKIP_WORKTREE) | flag(slot.intent_to_add, INTENT_TO_ADD);
    let length = path.as_bytes().len().min(PATH_LENGTH.into()) as u16;
    let flags =
        flag(slot.assume_unchanged, ASSUME_UNCHANGED) | flag(extended != 0, EXTENDED) | length;
    let flags = flags | stage << STAGE.trailing_zeros();

    let mut bytes = fields(file.unwrap_or(&Stamp::default()), slot.entry.mode).to_vec();
    bytes.extend(hex::decode(slot.entry.id.as_str()).expect("an id is hexadecimal"));
    bytes.extend(flags.to_be_bytes());
    if extended != 0 {
        bytes.extend(extended.to_be_bytes());
    }
    bytes.extend(path.as_bytes());
    bytes.resize(padded(bytes.len()), 0);
    bytes
}

/// Git keeps the low 32 bits of each.
fn fields(file: &Stamp, mode: u32) -> [u8; ID] {
    let times = [
        file.changed.0,
        file.changed.1,
        file.modified.0,
        file.modified.1,
    ]
    .map(|time| time as u32);
    let rest = [
        file.device as u32,
        file.inode as u32,
        mode,
        file.owner.0,
        file.owner.1,
        file.size as u32,
    ];
    let mut bytes = [0; ID];
    for (slot, field) in bytes
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(times.into_iter().chain(rest))
    {
        *slot = field.to_be_bytes();
    }
    bytes
}

/// Before version 4, one to eight NULs end a record on a multiple of eight.
pub(super) fn padded(length: usize) -> usize {
    (length + 8) & !7
}
