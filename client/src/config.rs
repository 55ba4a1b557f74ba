//! The user's `config.toml`. No file in a repository is ever read for settings: one of them names a command to run.

use std::io;
use std::time::Duration;

use bytesize::ByteSize;
use pi_refactor_daemon::Settings;
use pi_refactor_protocol::{Code, Error, Folders};
use serde::{Deserialize, Deserializer};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    capture: Capture,
    packet: Packet,
    notices: Notices,
    pub(crate) compactor: Compactor,
    pub(crate) race: Race,
    checkpoints: Checkpoints,
    backups: Backups,
    daemon: Daemon,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Capture {
    max_file_size: Option<ByteSize>,
    max_folder_files: Option<usize>,
    max_ignored_files: Option<usize>,
    max_ignored_size: Option<ByteSize>,
    exclude_ignored: Vec<String>,
    max_plain_folder_size: Option<ByteSize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Packet {
    budget: Option<usize>,
    accepted: Option<bool>,
    tried: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Notices {
    drift: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Compactor {
    pub(crate) command: Option<String>,
    #[serde(deserialize_with = "positive_duration")]
    timeout: Option<Duration>,
    pub(crate) max_prompt_chars: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Race {
    pub(crate) setup: Option<String>,
    max_copy_size: Option<ByteSize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Checkpoints {
    #[serde(deserialize_with = "positive_duration")]
    max_age: Option<Duration>,
    max_size: Option<ByteSize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Backups {
    stash: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Daemon {
    #[serde(deserialize_with = "positive_duration")]
    idle_timeout: Option<Duration>,
    watch: Option<bool>,
}

impl Config {
    /// A missing file gives the defaults.
    pub(crate) fn load(folders: &Folders) -> Result<Self, Error> {
        let path = folders.config.join("config.toml");
        let invalid = |message| {
            Code::BadConfig.usage(
                message,
                "Correct the file, or remove it to get the defaults.",
            )
        };
        let text = match std::fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(invalid(format!("Cannot read {}: {error}.", path.display()))),
        };
        toml::from_str(&text).map_err(|error| {
            invalid(format!(
                "{}: {}",
                path.display(),
                error.to_string().trim_end()
            ))
        })
    }

    pub(crate) fn settings(&self) -> Settings {
        let default = Settings::default();
        Settings {
            max_file_bytes: self
                .capture
                .max_file_size
                .map_or(default.max_file_bytes, |size| size.0),
            max_folder_files: self
                .capture
                .max_folder_files
                .unwrap_or(default.max_folder_files),
            max_ignored_files: self
                .capture
                .max_ignored_files
                .unwrap_or(default.max_ignored_files),
            max_ignored_bytes: self
                .capture
                .max_ignored_size
                .map_or(default.max_ignored_bytes, |size| size.0),
            exclude_ignored: self.capture.exclude_ignored.clone(),
            max_plain_folder_bytes: self
                .capture
                .max_plain_folder_size
                .map_or(default.max_plain_folder_bytes, |size| size.0),
            plain_folders: None,
            packet_budget: self.packet.budget.unwrap_or(default.packet_budget),
            packet_accepted: self.packet.accepted.unwrap_or(default.packet_accepted),
            packet_tried: self.packet.tried.unwrap_or(default.packet_tried),
            drift_notices: self.notices.drift.unwrap_or(default.drift_notices),
            checkpoint_age: self.checkpoints.max_age.unwrap_or(default.checkpoint_age),
            checkpoint_bytes: self
                .checkpoints
                .max_size
                .map_or(default.checkpoint_bytes, |size| size.0),
            stash: self.backups.stash.unwrap_or(default.stash),
            watch: self.daemon.watch.unwrap_or(default.watch),
        }
    }

    pub(crate) fn idle_timeout(&self) -> Duration {
        self.daemon
            .idle_timeout
            .unwrap_or(Duration::from_secs(30 * 60))
    }
}

impl Compactor {
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(180))
    }
}

impl Race {
    pub(crate) fn max_copy_bytes(&self) -> u64 {
        self.max_copy_size.unwrap_or(ByteSize::gib(2)).0
    }
}

/// Reads `90s`, `12h`, `30 days` and the like. Months and years have no one length, and are refused.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    text.parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| "expected a length of time such as 90s, 30m, 12h, 30d or 2w".into())
}

pub(crate) fn parse_positive_duration(text: &str) -> Result<Duration, String> {
    match parse_duration(text)? {
        Duration::ZERO => Err("expected a length of time above zero".into()),
        duration => Ok(duration),
    }
}

fn positive_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    let parsed = parse_positive_duration(&String::deserialize(deserializer)?);
    parsed.map(Some).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_documented_file_holds_the_defaults() {
        let page = include_str!("../../docs/config.md");
        let (_, page) = page.split_once("## Every setting").unwrap();
        let documented: Config =
            toml::from_str(page.split("```").nth(1).unwrap().trim_start_matches("toml")).unwrap();
        assert_eq!(documented.settings(), Settings::default());
        assert_eq!(documented.idle_timeout(), Config::default().idle_timeout());
        assert_eq!(
            documented.compactor.timeout(),
            Compactor::default().timeout()
        );
    }

    #[test]
    fn each_key_sets_its_own_limit() {
        let text = "capture = { max_file_size = '2 KiB', max_folder_files = 3, max_plain_folder_size = 7, \
                    max_ignored_files = 8, max_ignored_size = 9, exclude_ignored = ['*.pem'] }\npacket.budget = 4\n\
                    packet.accepted = false\npacket.tried = false\nnotices.drift = false\n\
                    checkpoints = { max_age = '1w', max_size = 6 }\nbackups.stash = false\ndaemon.watch = false";
        let wanted = Settings {
            max_ignored_files: 8,
            max_ignored_bytes: 9,
            exclude_ignored: vec!["*.pem".into()],
            max_plain_folder_bytes: 7,
            plain_folders: None,
            max_file_bytes: 2048,
            max_folder_files: 3,
            packet_budget: 4,
            packet_accepted: false,
            packet_tried: false,
            drift_notices: false,
            checkpoint_age: Duration::from_secs(7 * 24 * 3600),
            checkpoint_bytes: 6,
            stash: false,
            watch: false,
        };
        assert_eq!(toml::from_str::<Config>(text).unwrap().settings(), wanted);
    }

    #[test]
    fn a_time_needs_a_unit_of_fixed_length() {
        assert_eq!(parse_duration("1h 30m"), Ok(Duration::from_secs(5400)));
        for unclear in ["30", "-1d", "2 months", ""] {
            assert!(parse_duration(unclear).is_err(), "{unclear}");
        }
    }
}
