//! Streams `{"info": …, "messages": […]}`, one message in memory at a time.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};
use std::sync::LazyLock;

use pi_refactor_protocol::Error;
use regex::bytes::Regex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::reader::Reader;
use crate::trace::errors::{not_a_transcript, unreadable};
use crate::trace::json::Fields;
use crate::trace::lines::without_lone_surrogates;
use crate::trace::records::Trace;

const CHUNK: usize = 256 << 10;

/// Where the JSON begins, if this is an export. Some versions print a line of their own before it.
pub(in crate::trace) fn export_start(head: &[u8]) -> Option<usize> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*(?:Exporting session[^{]*)?(\{)\s*"(?:info|messages)"\s*:"#)
            .expect("the pattern is valid")
    });
    Some(START.captures(head)?.get(1)?.start())
}

pub(in crate::trace) fn read_export(
    input: impl Read,
    start: usize,
    name: &str,
) -> Result<Trace, Error> {
    let mut reader = Reader::default();
    let mut scanner = Scanner {
        input,
        buffer: Vec::new(),
        at: 0,
        is_mangled: false,
        skipped: 0,
    };
    let read = scanner.fill().and_then(|_| {
        scanner.at = start;
        scanner.session(&mut reader)
    });
    match read {
        Err(error) if !matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) => {
            return Err(unreadable(name, &error));
        }
        Err(_) if reader.message_ids.is_empty() => return Err(not_a_transcript(name, "it begins like an OpenCode export, but is not valid JSON")),
        Err(_) => reader.out.warnings.push(format!(
            "The export is damaged after message {}, so its later messages are missing. Export to a file: a pipe can cut it short.",
            reader.message_ids.len()
        )),
        Ok(()) if reader.out.session.is_none() => return Err(not_a_transcript(name, "it names no session")),
        Ok(()) => {}
    }
    if scanner.skipped > 0 {
        reader.out.warnings.push(format!(
            "Skipped {} of the export's messages: not valid JSON.",
            scanner.skipped
        ));
    }
    if scanner.is_mangled {
        reader.out.warnings.push(
            "The export is not valid UTF-8. What could not be read is replaced by \u{fffd}.".into(),
        );
    }
    Ok(reader.finish())
}

pub(super) fn parse(json: &str) -> Option<Value> {
    serde_json::from_str(json)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(json)))
        .ok()
}

/// Steps through the outer two levels by hand. serde_json takes a stream byte by byte, and a slice several times faster.
struct Scanner<R> {
    input: R,
    buffer: Vec<u8>,
    at: usize,
    is_mangled: bool,
    skipped: usize,
}

impl<R: Read> Scanner<R> {
    fn session(&mut self, reader: &mut Reader) -> io::Result<()> {
        self.each(b"{}", |scanner| {
            let key = scanner.value()?;
            scanner.expect(b':')?;
            match key.as_str() {
                Some("info") => scanner.value().map(|info| reader.session(info)),
                Some("messages") => scanner.each(b"[]", |scanner| scanner.message(reader)),
                _ => scanner.value().map(drop),
            }
        })
    }

    fn message(&mut self, reader: &mut Reader) -> io::Result<()> {
        // A string would hold these quotes escaped, so this is always the start of a message.
        static START: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\{\s*"info"\s*:"#).expect("the pattern is valid"));
        match self.value() {
            Ok(mut message) => reader.message(&message.pull("info"), message.pull_list("parts")),
            Err(error) if error.kind() == ErrorKind::InvalidData => loop {
                if let Some(next) = START.find_at(&self.buffer, self.buffer.len().min(self.at + 1))
                {
                    (self.at, self.skipped) = (next.start(), self.skipped + 1);
                    break;
                }
                self.fill()?;
            },
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn each(
        &mut self,
        &[open, close]: &[u8; 2],
        mut item: impl FnMut(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.expect(open)?;
        while !self.take(close)? {
            item(self)?;
            self.take(b',')?;
        }
        Ok(())
    }

    fn expect(&mut self, mark: u8) -> io::Result<()> {
        if self.take(mark)? {
            Ok(())
        } else {
            Err(ErrorKind::InvalidData.into())
        }
    }

    /// Skips white space, and then `mark` if it is next.
    fn take(&mut self, mark: u8) -> io::Result<bool> {
        loop {
            match self.buffer.get(self.at) {
                None => self.fill()?,
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                Some(&byte) => {
                    self.at += usize::from(byte == mark);
                    return Ok(byte == mark);
                }
            }
        }
    }

    fn value(&mut self) -> io::Result<Value> {
        match self.next() {
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                let (IgnoredAny, length) = self.next()?;
                let text = String::from_utf8_lossy(&self.buffer[self.at - length..self.at]);
                self.is_mangled |= matches!(text, Cow::Owned(_));
                parse(&text).ok_or(error)
            }
            read => read.map(|(value, _)| value),
        }
    }

    /// Also returns how many bytes it took.
    fn next<T: DeserializeOwned>(&mut self) -> io::Result<(T, usize)> {
        loop {
            let mut values =
                serde_json::Deserializer::from_slice(&self.buffer[self.at..]).into_iter();
            match values.next() {
                Some(Ok(value)) => {
                    self.at += values.byte_offset();
                    return Ok((value, values.byte_offset()));
                }
                Some(Err(error)) if !error.is_eof() => return Err(error.into()),
                _ => self.fill()?,
            }
        }
    }

    /// At least doubles what is waiting, so that a huge value is parsed only a few times over.
    fn fill(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.at));
        let wanted = self.buffer.len().max(CHUNK) as u64;
        match self
            .input
            .by_ref()
            .take(wanted)
            .read_to_end(&mut self.buffer)?
        {
            0 => Err(ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }
}
