//! Opens a transcript, tells its host from its content, and hands it to that host's reader.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use pi_refactor_protocol::Error;

use super::dialect::{Input, LineReader, Place, Selector};
use super::errors::{SIZE_LIMIT, not_a_transcript, unreadable};
use super::hosts::DIALECTS;
use super::lines::{Records, Tally, decode, peek};
use super::opencode;
use super::records::Trace;
use crate::caller::Environment;

/// A file is no transcript if this many lines hold no host's record.
const PATIENCE: usize = 200;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
/// How much of a file's end [`read_since`] takes at most.
const MOST_NEW: u64 = 4 << 20;

/// Reads a transcript or OpenCode's database. The environment says where Codex keeps a session's other files.
pub(crate) fn read_file(
    path: &Path,
    selector: Selector,
    environment: &Environment,
) -> Result<Trace, Error> {
    let name = path.display().to_string();
    let Some((file, size)) = open(path, &name)? else {
        return opencode::read_database(path, selector, None).map(|(trace, _)| trace);
    };
    if size > SIZE_LIMIT {
        return Err(unreadable(&name, &io::ErrorKind::FileTooLarge.into()));
    }
    let place = Some(Place { path, environment });
    read_stream(
        file,
        &name,
        Input {
            selector,
            place,
            memory: None,
        },
    )
}

/// Reads a transcript that has no file, and so no files beside it. `name` is for error messages.
pub(crate) fn read(input: impl Read, name: &str, selector: Selector) -> Result<Trace, Error> {
    read_stream(
        input,
        name,
        Input {
            selector,
            place: None,
            memory: None,
        },
    )
}

/// What a transcript has gained since `mark`, if anything, and the mark for the next time. The first mark is 0.
///
/// The work is in proportion to the gain, whatever the transcript's size.
pub(crate) fn read_since(
    path: &Path,
    selector: Selector,
    mark: u64,
) -> Result<(Option<Trace>, u64), Error> {
    let name = path.display().to_string();
    let Some((mut file, size)) = open(path, &name)? else {
        let (trace, mark) = opencode::read_database(path, selector, Some(mark))?;
        return Ok((Some(trace), mark));
    };
    let start = mark.clamp(size.saturating_sub(MOST_NEW), size);
    let mut gain = Vec::new();
    file.seek(SeekFrom::Start(start))
        .and_then(|_| file.take(MOST_NEW).read_to_end(&mut gain))
        .map_err(|error| unreadable(&name, &error))?;
    // The host may be in the middle of a line.
    gain.truncate(gain.rfind_byte(b'\n').map_or(0, |end| end + 1));
    // Lines of bookkeeping alone do not tell their host.
    let trace = read(&gain[..], &name, selector).ok();
    Ok((trace, start + gain.len() as u64))
}

/// The file and its size, or `None` for a database.
pub(super) fn open(path: &Path, name: &str) -> Result<Option<(File, u64)>, Error> {
    let failed = |error| unreadable(name, &error);
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() {
        return Err(not_a_transcript(name, "it is not a regular file"));
    }
    let mut file = File::open(path).map_err(failed)?;
    let (head, _) = peek(&file, SQLITE_MAGIC.len()).map_err(failed)?;
    file.rewind().map_err(failed)?;
    Ok((head != SQLITE_MAGIC).then_some((file, metadata.len())))
}

fn read_stream(bytes: impl Read, name: &str, input: Input) -> Result<Trace, Error> {
    let failed = |error| unreadable(name, &error);
    let (head, text) = peek(decode(bytes).map_err(failed)?, 256).map_err(failed)?;
    if let Some(start) = opencode::export_start(&head) {
        return opencode::read_export(text, start, name);
    }
    if let Some(reading) = Reading::begin(Records::new(text, name), input)? {
        return reading.finish(input);
    }
    let reason = match head.trim().is_empty() {
        true => "it is empty",
        false => "it holds no record that a host writes",
    };
    Err(not_a_transcript(name, reason))
}

/// A transcript of lines, as far as it has been read.
#[derive(Clone)]
pub(super) struct Reading {
    pub(super) reader: Box<dyn LineReader>,
    tally: Tally,
}

impl Reading {
    /// `None` if the records are no host's.
    pub(super) fn begin(mut records: Records, input: Input) -> Result<Option<Self>, Error> {
        while records.tally.lines < PATIENCE
            && let Some(first) = records.next()?
        {
            let hosts = DIALECTS.iter().filter_map(|dialect| dialect.lines.as_ref());
            let mut hosts = hosts.chain([&super::acp::LINES]);
            if let Some(lines) = hosts.find(|lines| (lines.recognises)(&first)) {
                let mut reader = (lines.begin)(&first, input)?;
                reader.record(first);
                reader.take_all(&mut records)?;
                let tally = records.tally;
                return Ok(Some(Self { reader, tally }));
            }
        }
        Ok(None)
    }

    pub(super) fn go_on(mut self, mut records: Records) -> Result<Self, Error> {
        records.tally = self.tally;
        self.reader.take_all(&mut records)?;
        self.tally = records.tally;
        Ok(self)
    }

    pub(super) fn finish(mut self, input: Input) -> Result<Trace, Error> {
        let warnings = &mut self.reader.recorder().warnings;
        warnings.extend(self.tally.damage());
        self.reader.finish(input)
    }
}
