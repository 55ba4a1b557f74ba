//! The bytes of an index file. Records that stay are written from where they were read, in long runs.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use sha1::Digest;

use super::Index;
use super::record::Record;
use crate::system::side_by_side;

/// Over this many bytes, the checksum is worth a thread of its own.
const LARGE: usize = 1 << 20;

pub(super) type Extensions<'a> = [(&'a [u8; 4], Option<&'a [u8]>)];

/// Records that follow one another, in the layout of version 3.
pub(super) struct Run<'a> {
    bytes: &'a [u8],
    count: usize,
    has_extended: bool,
}

impl<'a> Run<'a> {
    pub(super) fn of_one(record: Record<'a>) -> Self {
        Self {
            bytes: record.whole(),
            count: 1,
            has_extended: record.is_extended(),
        }
    }
}

impl Index {
    pub(super) fn run(&self, positions: Range<usize>) -> Run<'_> {
        let bytes = match positions.clone().next_back() {
            Some(last) => {
                let end = self.starts[last] + self.record(last).whole().len();
                &self.bytes[self.starts[positions.start]..end]
            }
            None => &[],
        };
        let flagged_before = |end| self.flagged.partition_point(|&at| at < end);
        let flagged = &self.flagged[flagged_before(positions.start)..flagged_before(positions.end)];
        Run {
            bytes,
            count: positions.len(),
            has_extended: flagged.iter().any(|&at| self.record(at).is_extended()),
        }
    }

    pub(super) fn serialize(
        &self,
        runs: &[Run],
        extensions: &Extensions,
        sink: impl Write,
    ) -> io::Result<()> {
        let version: u32 = match self.version {
            4 => 4,
            _ if runs.iter().any(|run| run.has_extended) => 3,
            _ => 2,
        };
        let count = runs.iter().map(|run| run.count as u32).sum::<u32>();
        let header = [*b"DIRC", version.to_be_bytes(), count.to_be_bytes()];
        let shortened = (version == 4).then(|| shorten_paths(runs, self.id_length));
        let extensions = frame(extensions);

        let mut pieces = vec![header.as_flattened()];
        match &shortened {
            Some(records) => pieces.push(records),
            None => pieces.extend(runs.iter().map(|run| run.bytes)),
        }
        pieces.push(&extensions);
        match self.id_length {
            20 => write_with_checksum::<sha1::Sha1>(&pieces, sink),
            _ => write_with_checksum::<sha2::Sha256>(&pieces, sink),
        }
    }
}

fn frame(extensions: &Extensions) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (name, content) in extensions {
        if let Some(content) = content {
            bytes.extend_from_slice(*name);
            bytes.extend((content.len() as u32).to_be_bytes());
            bytes.extend_from_slice(content);
        }
    }
    bytes
}

fn write_with_checksum<Hash: Digest>(pieces: &[&[u8]], sink: impl Write) -> io::Result<()> {
    let mut sink = BufWriter::new(sink);
    let mut write = || pieces.iter().try_for_each(|piece| sink.write_all(piece));
    let hash = || {
        let mut checksum = Hash::new();
        pieces.iter().for_each(|piece| checksum.update(piece));
        checksum.finalize()
    };
    let size: usize = pieces.iter().map(|piece| piece.len()).sum();
    let (written, checksum) = if size > LARGE {
        side_by_side(write, hash)
    } else {
        (write(), hash())
    };
    written?;
    sink.write_all(&checksum)?;
    sink.flush()
}

/// Version 4 has no padding, and gives each path as an edit of the one before.
fn shorten_paths(runs: &[Run], id_length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut previous: &[u8] = &[];
    for mut rest in runs.iter().map(|run| run.bytes) {
        while !rest.is_empty() {
            let record = Record::at(rest, id_length);
            let path = record.path();
            let pairs = previous.iter().zip(path);
            let shared = pairs.take_while(|(a, b)| a == b).count();
            bytes.extend_from_slice(record.header());
            put_varint(&mut bytes, previous.len() - shared);
            bytes.extend_from_slice(&path[shared..]);
            bytes.push(0);
            previous = path;
            rest = &rest[record.whole().len()..];
        }
    }
    bytes
}

pub(super) fn put_varint(bytes: &mut Vec<u8>, mut value: usize) {
    let start = bytes.len();
    bytes.push(value as u8 & 0x7F);
    while value >= 0x80 {
        value = (value >> 7) - 1;
        bytes.insert(start, value as u8 | 0x80);
    }
}
