//! Opens a transcript, tells its host from its content, and feeds its records to that host's reader.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;
use pi_refactor_protocol::{Code, Error};
use regex::{Captures, Regex};
use serde_json::Value;

use super::recorder::Recorder;
use super::{Selector, Trace, claude, codex, opencode, pi};
use crate::caller::Environment;

/// The most text that one transcript file may hold, after decompression.
const SIZE_LIMIT: u64 = 2 << 30;
/// A file is no transcript if this many lines hold no host's record.
const PATIENCE: usize = 200;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// Reads a transcript or OpenCode's database. The environment says where Codex keeps a rewound session's other files.
pub(crate) fn read_file(
    path: &Path,
    selector: Selector,
    environment: &Environment,
) -> Result<Trace, Error> {
    let name = path.display().to_string();
    let failed = |error| unreadable(&name, &error);
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() {
        return Err(not_a_transcript(&name, "it is not a regular file"));
    }
    let (head, file) =
        peek(File::open(path).map_err(failed)?, SQLITE_MAGIC.len()).map_err(failed)?;
    if head == SQLITE_MAGIC {
        return opencode::read_database(path, selector);
    }
    if metadata.len() > SIZE_LIMIT {
        return Err(failed(io::ErrorKind::FileTooLarge.into()));
    }
    read_stream(file, &name, selector, Some((path, environment)))
}

/// Reads a transcript that has no file, and so no files beside it. `name` is for error messages.
pub(crate) fn read(input: impl Read, name: &str, selector: Selector) -> Result<Trace, Error> {
    read_stream(input, name, selector, None)
}

fn read_stream(
    input: impl Read,
    name: &str,
    selector: Selector,
    place: Option<(&Path, &Environment)>,
) -> Result<Trace, Error> {
    let failed = |error| unreadable(name, &error);
    let (head, text) = peek(decode(input).map_err(failed)?, 256).map_err(failed)?;
    if let Some(start) = opencode::export_start(&head) {
        return opencode::read_export(text, start, name);
    }
    let mut records = Records::new(text);
    while records.line < PATIENCE
        && let Some(first) = records.next().map_err(failed)?
    {
        if pi::recognises(&first) {
            let mut reader = pi::Reader::default();
            reader.record(first);
            records
                .each(|record| reader.record(record))
                .map_err(failed)?;
            records.report(&mut reader.out);
            return reader.finish(selector.leaf);
        } else if codex::recognises(&first) {
            return codex::read(first, records, place).map_err(failed);
        } else if claude::recognises(&first) {
            return claude::read(first, records).map_err(failed);
        }
    }
    Err(not_a_transcript(
        name,
        if head.trim().is_empty() {
            "it is empty"
        } else {
            "it holds no record that they write"
        },
    ))
}

/// The first bytes, and the whole input again.
fn peek<R: Read>(mut input: R, count: usize) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::new();
    input.by_ref().take(count as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(input)))
}

/// The input as UTF-8, decompressed and held to the size limit.
fn decode<'a>(input: impl Read + 'a) -> io::Result<impl Read + 'a> {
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

pub(super) fn unreadable(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Code::TranscriptMissing.failed(format!("The transcript {name} does not exist."),
            "Check the path. A host writes the file once the session has its first message.",
        ),
        io::ErrorKind::FileTooLarge => Code::TranscriptTooLarge.refused(format!(
                "The transcript {name} is over the limit of {} GiB.",
                SIZE_LIMIT >> 30
            ),
            "Pass a copy that holds only the lines of the present task with --transcript.",
        ),
        _ => Code::TranscriptUnreadable.failed(format!("Cannot read the transcript {name}: {error}."),
            "Check that the file is whole and that you may read it, or name another with --transcript.",
        ),
    }
}

pub(super) fn not_a_transcript(name: &str, reason: &str) -> Error {
    Code::NotATranscript.failed(
        format!("{name} is not a transcript of pi, Codex, OpenCode or Claude Code: {reason}."),
        "Pass a session's .jsonl file, the output of `opencode export`, or opencode.db.",
    )
}

/// The JSON objects of a file that has one on each line.
pub(super) struct Records<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    buffer: Vec<u8>,
    /// The rest of the present line's records, last first.
    waiting: Vec<Value>,
    line: usize,
    damaged: Vec<usize>,
}

impl<'a> Records<'a> {
    fn new(text: impl Read + 'a) -> Self {
        let input = BufReader::with_capacity(64 << 10, Box::new(text) as Box<dyn Read>);
        Self {
            input,
            buffer: Vec::new(),
            waiting: Vec::new(),
            line: 0,
            damaged: Vec::new(),
        }
    }

    pub(super) fn open(path: &Path) -> io::Result<Self> {
        if !path.metadata()?.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        Ok(Self::new(decode(File::open(path)?)?))
    }

    pub(super) fn next(&mut self) -> io::Result<Option<Value>> {
        while self.waiting.is_empty() {
            self.buffer.clear();
            if self.input.read_until(b'\n', &mut self.buffer)? == 0 {
                return Ok(None);
            }
            self.line += 1;
            let text = str::from_utf8(&self.buffer)
                .map_or_else(|_| self.buffer.to_str_lossy(), Cow::Borrowed);
            let line = text.trim_start_matches('\u{feff}').trim();
            let whole = parse(line, &mut self.waiting) || salvage(line, &mut self.waiting);
            if !whole || matches!(text, Cow::Owned(_)) {
                self.damaged.push(self.line);
            }
            self.waiting.reverse();
        }
        Ok(self.waiting.pop())
    }

    pub(super) fn each(&mut self, mut take: impl FnMut(Value)) -> io::Result<()> {
        while let Some(record) = self.next()? {
            take(record);
        }
        Ok(())
    }

    pub(super) fn report(&self, out: &mut Recorder) {
        let shown: Vec<String> = self.damaged.iter().take(5).map(usize::to_string).collect();
        let lines = match self.damaged.len() {
            0 => return,
            1 => format!("Line {} of the transcript is", shown[0]),
            2..=5 => format!("Lines {} of the transcript are", shown.join(", ")),
            count => format!(
                "Lines {} and {} more of the transcript are",
                shown.join(", "),
                count - 5
            ),
        };
        out.warnings.push(format!(
            "{lines} not valid UTF-8 JSON. What could not be read there is left out."
        ));
    }
}

/// Two writers can leave two records on one line. Returns whether the whole line was read.
fn parse(line: &str, records: &mut Vec<Value>) -> bool {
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
