//! Recognises the packet that opened a session.

use std::sync::LazyLock;

use regex::Regex;

/// A packet's first line.
pub(crate) const TITLE: &str = "# Refactor packet";
/// How the npm package `pi-refactor` introduces its packets.
const NPM_KICKOFF: &str = "Retry this task from a clean worktree at commit ";

/// Whether an adapter or `--launch` sent this prompt.
pub(super) fn is_our_prompt(text: &str) -> bool {
    let openings = ["[pi-refactor]", "Carry out the refactor packet."];
    openings
        .iter()
        .any(|opening| text.trim_start().starts_with(opening))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Opening {
    /// From the title on.
    pub(crate) text: String,
    /// The backup that its Recovery section names.
    pub(crate) backup: Option<String>,
    /// The npm package's packets are a model's paraphrase throughout.
    pub(crate) paraphrased: bool,
}

impl Opening {
    /// Splits a prompt into the words before the packet, and the packet.
    pub(super) fn find(prompt: &str) -> Option<(String, Self)> {
        static BACKUP: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)\n## Recovery.*?refs/pi-refactor/backups/([0-9]+)")
                .expect("the pattern is valid")
        });
        let paraphrased = prompt.starts_with(NPM_KICKOFF);
        if !paraphrased && !prompt.contains(TITLE) {
            return None;
        }
        let prompt = unquoted(prompt.trim_start_matches('\u{feff}').trim()).replace("\r\n", "\n");
        let prompt = without_file_tags(&prompt).unwrap_or(prompt);
        let title = prompt.match_indices(TITLE).map(|(at, _)| at).find(|&at| {
            let (before, after) = (&prompt[..at], &prompt[at + TITLE.len()..]);
            let is_whole = at == 0
                || paraphrased
                || (before.ends_with('\n') && after.contains("\n## Objective\n"));
            is_whole && (after.is_empty() || after.starts_with('\n'))
        });
        let (before, text) = prompt.split_at(title.or(paraphrased.then_some(0))?);
        let backup = BACKUP.captures(text).map(|found| found[1].to_owned());
        let before = if paraphrased { "" } else { before.trim() };
        Some((
            before.into(),
            Self {
                text: text.into(),
                backup,
                paraphrased,
            },
        ))
    }
}

/// `opencode run` stores a prompt given as an argument in double quotes.
fn unquoted(prompt: &str) -> String {
    match prompt
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(inner) => inner.replace("\\\"", "\""),
        None => prompt.into(),
    }
}

/// `pi @FILE` stores the file between tags. Words given with it follow them.
fn without_file_tags(prompt: &str) -> Option<String> {
    let (_, rest) = prompt.strip_prefix("<file name=")?.split_once('\n')?;
    let (packet, words) = rest.rsplit_once("</file>")?;
    let prompt = format!("{}\n{}", words.trim(), packet.trim());
    Some(prompt.trim_start().into())
}
