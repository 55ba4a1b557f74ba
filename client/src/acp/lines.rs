//! Reads a line at a time, and never holds more than the limit.

use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Room for a prompt with a dozen large images.
pub(super) const LIMIT_MIB: u64 = 64;

pub(super) enum Line {
    /// With its line end, if it had one.
    Whole(Vec<u8>),
    TooLong(Outline),
}

/// Enough of a message to answer it.
#[derive(Default, Deserialize)]
pub(super) struct Outline {
    pub(super) id: Option<Value>,
    pub(super) method: Option<IgnoredAny>,
}

/// `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> Option<Line> {
    let (mut line, limit) = (Vec::new(), LIMIT_MIB << 20);
    let length = input.take(limit + 1).read_until(b'\n', &mut line).ok()?;
    if line.ends_with(b"\n") || length as u64 <= limit {
        return (length > 0).then_some(Line::Whole(line));
    }
    let mut rest = RestOfLine(Some(input));
    let outline = serde_json::from_reader(BufReader::new(line.chain(&mut rest)));
    io::copy(&mut rest, &mut io::sink()).ok()?;
    Some(Line::TooLong(outline.unwrap_or_default()))
}

/// `None` once the line has ended.
struct RestOfLine<R>(Option<R>);

impl<R: BufRead> Read for RestOfLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(input) = &mut self.0 else {
            return Ok(0);
        };
        let mut piece = Vec::new();
        input
            .take(buffer.len() as u64)
            .read_until(b'\n', &mut piece)?;
        if piece.ends_with(b"\n") {
            self.0 = None;
        }
        piece.as_slice().read(buffer)
    }
}
