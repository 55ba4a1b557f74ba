//! Bytes to text, and text to the JSON records on its lines.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;
use pi_refactor_protocol::Error;
use regex::{Captures, Regex};
use serde_json::Value;

use super::errors::{SIZE_LIMIT, not_a_transcript, unreadable};

const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// The first bytes, and the whole input again.
pub(super) fn peek<R: Read>(
    mut input: R,
    count: usize,
) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::new();
    input.by_ref().take(count as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(input)))
}

/// The input as UTF-8, decompressed and held to the size limit.
pub(super) fn decode<'a>(input: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let (head, input) = peek(input, ZSTD_MAGIC.len())?;
    let input: Box<dyn Read> = if head == ZSTD_MAGIC {
        Box::new(zstd::Decoder::new(input)?)
    } else {
        Box::new(input)
    };
    Ok(Limited(
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input)
            .take(SIZE_LIMIT + 1),
    ))
}

struct Limited<R>(io::Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            self.0.read(buffer)
        }
    }
}

/// The JSON objects of a file that has one on each line.
pub(super) struct Records<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// For error messages.
    name: String,
    buffer: Vec<u8>,
    /// The rest of the present line's records, last first.
    waiting: Vec<Value>,
    pub(super) tally: Tally,
}

/// How many lines have been read, and which were damaged.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub(super) lines: usize,
    damaged: Vec<usize>,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: impl Read + 'a, name: &str) -> Self {
        let input = BufReader::with_capacity(64 << 10, Box::new(text) as Box<dyn Read>);
        Self {
            input,
            name: name.into(),
            buffer: Vec::new(),
            waiting: Vec::new(),
            tally: Tally::default(),
        }
    }

    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        if !path.is_file() {
            return Err(not_a_transcript(&name, "it is not a regular file"));
        }
        let text = File::open(path)
            .and_then(decode)
            .map_err(|error| unreadable(&name, &error))?;
        Ok(Self::new(text, &name))
    }

    pub(super) fn first(path: &Path) -> Option<Value> {
        Self::open(path).ok()?.next().ok()?
    }

    /// The first record with a text at `key`, if it is near the start.
    pub(super) fn first_with(path: &Path, key: &str) -> Option<Value> {
        let mut records = Self::open(path).ok()?;
        let mut start = std::iter::from_fn(|| records.next().ok()?).take(100);
        start.find(|record| record[key].is_string())
    }

    pub(super) fn next(&mut self) -> Result<Option<Value>, Error> {
        while self.waiting.is_empty() {
            self.buffer.clear();
            let read = self.input.read_until(b'\n', &mut self.buffer);
            if read.map_err(|error| unreadable(&self.name, &error))? == 0 {
                return Ok(None);
            }
            self.tally.lines += 1;
            let text = str::from_utf8(&self.buffer)
                .map_or_else(|_| self.buffer.to_str_lossy(), Cow::Borrowed);
            let line = text.trim_start_matches('\u{feff}').trim();
            let whole = parse(line, &mut self.waiting) || salvage(line, &mut self.waiting);
            if !whole || matches!(text, Cow::Owned(_)) {
                self.tally.damaged.push(self.tally.lines);
            }
            self.waiting.reverse();
        }
        Ok(self.waiting.pop())
    }
}

impl Tally {
    /// A warning, if any line could not be read.
    pub(super) fn damage(&self) -> Option<String> {
        let shown: Vec<String> = self.damaged.iter().take(5).map(usize::to_string).collect();
        let lines = match self.damaged.len() {
            0 => return None,
            1 => format!("Line {} of the transcript is", shown[0]),
            2..=5 => format!("Lines {} of the transcript are", shown.join(", ")),
            count => format!(
                "Lines {} and {} more of the transcript are",
                shown.join(", "),
                count - 5
            ),
        };
        Some(format!(
            "{lines} not valid UTF-8 JSON. What could not be read there is left out."
        ))
    }
}

/// Two writers can leave two records on one line. Returns whether the whole line was read.
fn parse(line: &str, records: &mut Vec<Value>) -> bool {
    if let Some(record) = super::lean::parse(line) {
        records.push(record);
        return true;
    }
    let mut values = serde_json::Deserializer::from_str(line).into_iter::<Value>();
    values.all(|value| {
        value
            .ok()
            .filter(Value::is_object)
            .map(|record| records.push(record))
            .is_some()
    })
}

/// A second try at a line. Returns whether all of it could be read after all.
fn salvage(line: &str, records: &mut Vec<Value>) -> bool {
    records.clear();
    let line = without_lone_surrogates(line);
    if parse(&line, records) {
        return true;
    }
    // A host that was killed mid-line appends its next record to the stump. Its records all begin alike.
    if let Some(start) = line
        .find(':')
        .filter(|_| line.starts_with('{'))
        .map(|colon| &line[..=colon])
    {
        let tails = line.rmatch_indices(start).take(8).filter(|(at, _)| *at > 0);
        records.extend(
            tails
                .filter_map(|(at, _)| serde_json::from_str(&line[at..]).ok())
                .take(1),
        );
    }
    false
}

/// JavaScript hosts write half a surrogate pair when they cut output inside an emoji, and serde_json refuses it.
pub(super) fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\u[dD][89a-fA-F][[:xdigit:]]{2}";
        Regex::new(pattern).expect("the pattern is valid")
    });
    ESCAPE.replace_all(json, |found: &Captures| {
        if found[0].len() == 6 {
            r"\ufffd".into()
        } else {
            found[0].to_owned()
        }
    })
}
