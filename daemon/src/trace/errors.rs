//! Why a transcript cannot be read.

use std::io;

use pi_refactor_protocol::{Code, Error};

/// The most text that one transcript file may hold, after decompression.
pub(super) const SIZE_LIMIT: u64 = 2 << 30;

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
        format!("{name} is not a transcript that pi-refactor can read: {reason}."),
        "Pass a session's .jsonl file, the output of `opencode export`, or opencode.db.",
    )
}
