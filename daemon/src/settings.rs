use std::path::PathBuf;
use std::time::Duration;

/// The limits that a user may change. Whoever hosts the daemon reads them from wherever they live.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// An untracked file over this size is not captured.
    pub max_file_bytes: u64,
    /// A wholly untracked folder with more files than this is not captured.
    pub max_folder_files: usize,
    /// How many ignored files are captured, and how many bytes of them. One folder may have half of those files.
    pub max_ignored_files: usize,
    pub max_ignored_bytes: u64,
    /// Patterns of the ignored paths that are never captured.
    pub exclude_ignored: Vec<String>,
    /// A folder with no git is not kept if it holds more than this, or more than `max_folder_files`.
    pub max_plain_folder_bytes: u64,
    /// Where the stores of such folders go. With none, they are refused.
    pub plain_folders: Option<PathBuf>,
    /// Characters of a packet, beside the user's own text.
    pub packet_budget: usize,
    /// Packets show the agent's words that a message needs beside it.
    pub packet_accepted: bool,
    /// Packets show the lines that each turn changed.
    pub packet_tried: bool,
    /// A turn's end tells the user of a failure that will not go away.
    pub drift_notices: bool,
    /// Checkpoints and idle sessions' bases expire at this age.
    pub checkpoint_age: Duration,
    /// The oldest of them also expire when together they pass this size.
    pub checkpoint_bytes: u64,
    /// A backup comes with a stash, from which plain git can recover it.
    pub stash: bool,
    pub watch: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_file_bytes: 32 << 20,
            max_folder_files: 5_000,
            max_ignored_files: 500,
            max_ignored_bytes: 128 << 20,
            exclude_ignored: Vec::new(),
            max_plain_folder_bytes: 256 << 20,
            plain_folders: None,
            packet_budget: 24_000,
            packet_accepted: true,
            packet_tried: true,
            drift_notices: true,
            checkpoint_age: Duration::from_secs(30 * 24 * 3600),
            checkpoint_bytes: 1 << 30,
            stash: true,
            watch: true,
        }
    }
}
