//! How a command ended, and the end of what it printed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use super::Ending;

/// How much of the end of a command's output is kept.
const OUTPUT_BYTES: u64 = 16 << 10;

pub(crate) struct Ran {
    pub(crate) ending: Ending,
    pub(crate) output: String,
}

impl Ran {
    /// `log` is where its output went.
    pub(crate) fn read(ending: Ending, mut log: File) -> io::Result<Self> {
        let start = log.metadata()?.len().saturating_sub(OUTPUT_BYTES);
        log.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        log.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
        let output = String::from_utf8_lossy(&bytes).into_owned();
        Ok(Self { ending, output })
    }

    pub(crate) fn has_passed(&self) -> bool {
        matches!(self.ending, Ending::Exited(0))
    }

    /// The rest of a sentence, with the last line of the output.
    pub(crate) fn how_it_ended(&self) -> String {
        let ending = match self.ending {
            Ending::Exited(status) => format!("exited with {status}"),
            Ending::TimedOut => "ran out of time".into(),
            Ending::Stopped => "was interrupted".into(),
        };
        match self.output.trim().lines().last() {
            Some(line) => format!("{ending}: {:.200}", line.trim()),
            None => format!("{ending}."),
        }
    }
}
