//! What the hosts' own names and phrases say about a call, so that nothing outside this folder need know them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::patterns::{any_of, is_among, words_of};
use super::records::{Call, Kind};

const NO_OUTPUT: [&str; 3] = [
    "(no output)",
    "(Bash completed with no output)",
    "(No content)",
];

/// What a tool does beyond this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remote {
    FetchesPage,
    /// An issue, a review or a document, from a tracker.
    Reads,
    Writes,
}

impl Call {
    pub(crate) fn is_silent(&self) -> bool {
        let says_nothing = |line: &str| line.trim().is_empty() || is_status_line(line);
        self.output.lines().all(says_nothing)
    }

    /// The output of a read, without the line numbers and tags that the host put around the file's text.
    pub(crate) fn file_text(&self) -> Cow<'_, str> {
        static FRAME: LazyLock<Regex> = LazyLock::new(|| {
            any_of(&[
                r"(?m)^ *[0-9]+(?:→|\t|: )",
                r"^<(?:path|type)>.*|</?content>|^\(End of file.*",
            ])
        });
        FRAME.replace_all(&self.output, "")
    }

    /// Whether this edit may have made the file.
    pub(crate) fn creates(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let adds = |line: &str| {
            let added = line
                .strip_prefix("*** Add File: ")
                .or(line.strip_prefix("*** Move to: "));
            added.is_some_and(|added| added.trim_end().rsplit('/').next() == Some(name))
        };
        is_among(&self.name.to_ascii_lowercase(), "write create write_file")
            || self.input.lines().any(adds)
    }

    /// Servers of tools name them with a verb and a thing, as in `create_pull_request` or `getJiraIssue`.
    pub(crate) fn remote(&self) -> Option<Remote> {
        const THINGS: &str = "issue issues pull pr merge comment comments review reviews ticket release page document \
            message thread discussion gist reply";
        const WRITING: &str = "create update add post send merge close delete edit write save reply submit publish resolve";
        const READING: &str = "get read view fetch show list";
        if self.kind != Kind::Other {
            return None;
        }
        let words = words_of(&self.name);
        let has = |list| words.iter().any(|word| is_among(word, list));
        match () {
            _ if has("browser playwright chrome devtools puppeteer") => None,
            _ if has(THINGS) && has(READING) => Some(Remote::Reads),
            _ if has(THINGS) && has(WRITING) => Some(Remote::Writes),
            _ if has("fetch webfetch") => Some(Remote::FetchesPage),
            _ => None,
        }
    }
}

/// A line that the host added to a tool's output, to say how it ended.
pub(crate) fn is_status_line(line: &str) -> bool {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"^(?:Command exited with code|Exit code) [0-9]+$",
            r"^</?[a-z]+_metadata>$",
            r"^<(?:shellId: .*|exited) with exit code [0-9]+>$",
            r"^(?:Command running in background with ID: |Shell cwd was reset to |\[Request interrupted by user)",
        ])
    });
    NO_OUTPUT.contains(&line.trim()) || STATUS.is_match(line)
}
