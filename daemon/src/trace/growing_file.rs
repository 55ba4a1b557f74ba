//! Reads only the lines that a transcript has gained, for as long as its host has only added to it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use bstr::ByteSlice;
use pi_refactor_protocol::Error;

use super::dialect::Input;
use super::errors::unreadable;
use super::input::Reading;
use super::lines::Records;
use super::records::Trace;
use crate::system::{Stamp, read_at};

/// How much of each end of what was read is compared, to notice a rewrite.
const EDGE: u64 = 16 << 10;

pub(super) struct GrowingFile {
    pub(super) reading: Reading,
    /// Of the last whole line.
    end: u64,
    edges: [Vec<u8>; 2],
    stamp: Stamp,
}

/// A transcript as it is now.
pub(super) struct Opened<'a> {
    pub(super) file: &'a File,
    pub(super) stamp: Stamp,
    pub(super) name: &'a str,
}

impl GrowingFile {
    /// `None` unless it is plain lines of a host's.
    pub(super) fn begin(now: &Opened, input: Input) -> Result<Option<Self>, Error> {
        let head = now.bytes(0, EDGE)?;
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
        let is_plain = head.trim_start().starts_with(b"{\"");
        if !is_plain || super::opencode::export_start(head).is_some() {
            return Ok(None);
        }
        let end = now.end_of_lines(0)?;
        let reading = Reading::begin(now.records(0, end)?, input)?;
        reading.map(|it| Self::at(it, end, now)).transpose()
    }

    fn at(mut reading: Reading, end: u64, now: &Opened) -> Result<Self, Error> {
        reading.reader.recorder().settle(0);
        Ok(Self {
            reading,
            end,
            edges: now.edges(end)?,
            stamp: now.stamp,
        })
    }

    /// Whether what was read is still the start of the file.
    pub(super) fn leads_to(&self, now: &Opened) -> bool {
        let has_grown = now.stamp.inode == self.stamp.inode && now.stamp.size > self.stamp.size;
        (has_grown || now.stamp == self.stamp)
            && now.edges(self.end).is_ok_and(|it| it == self.edges)
    }

    pub(super) fn go_on(self, now: &Opened) -> Result<Self, Error> {
        if now.stamp == self.stamp {
            return Ok(self);
        }
        let end = now.end_of_lines(self.end)?;
        Self::at(self.reading.go_on(now.records(self.end, end)?)?, end, now)
    }

    /// With the last line, which the host may yet add to.
    pub(super) fn trace(&self, now: &Opened, input: Input) -> Result<Trace, Error> {
        let last_line = now.records(self.end, now.stamp.size)?;
        self.reading.clone().go_on(last_line)?.finish(input)
    }
}

impl Opened<'_> {
    fn bytes(&self, from: u64, to: u64) -> Result<Vec<u8>, Error> {
        let size = to.min(self.stamp.size).saturating_sub(from) as usize;
        read_at(self.file, from, size).map_err(|error| self.failure(&error))
    }

    fn edges(&self, end: u64) -> Result<[Vec<u8>; 2], Error> {
        let last = self.bytes(end.saturating_sub(EDGE), end)?;
        Ok([self.bytes(0, EDGE.min(end))?, last])
    }

    /// `from` if no line ends after it.
    fn end_of_lines(&self, from: u64) -> Result<u64, Error> {
        let mut to = self.stamp.size;
        while to > from {
            let start = from.max(to.saturating_sub(EDGE));
            if let Some(at) = self.bytes(start, to)?.rfind_byte(b'\n') {
                return Ok(start + at as u64 + 1);
            }
            to = start;
        }
        Ok(from)
    }

    fn records(&self, from: u64, to: u64) -> Result<Records<'_>, Error> {
        let mut file = self.file;
        let sought = file.seek(SeekFrom::Start(from));
        sought.map_err(|error| self.failure(&error))?;
        Ok(Records::new(file.take(to - from), self.name))
    }

    fn failure(&self, error: &io::Error) -> Error {
        unreadable(self.name, error)
    }
}
