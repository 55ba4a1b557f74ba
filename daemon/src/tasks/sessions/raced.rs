//! What a race adds to a conversation: the words given to it, and a beginning in a racer's worktree.
//!
//! The folder's name tells the latter, since a host may resume the conversation under an id that no record knows.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::trace::patterns::regex;
use crate::trace::{Call, Message, Trace};

static RACERS_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(/.*/racer-[0-9a-f]{13,}-[0-9]+)(?:/|$)"));

/// That of a racer's folder, and so git's name for its worktree. `racer` counts from 0.
pub(crate) fn worktree_name(race: &str, racer: usize) -> String {
    format!("racer-{race}-{}", racer + 1)
}

/// What it did in the racer's worktree then reads as done in `root`.
pub(super) fn bring_home(trace: &mut Trace, root: &Path) {
    let of_calls = trace
        .tools
        .iter()
        .flat_map(|call| call.folder.iter().chain(&call.paths));
    let mut paths = trace.folder.iter().chain(of_calls);
    let folder = paths.find_map(|path| Some(RACERS_FOLDER.captures(path)?[1].to_owned()));
    if let Some(folder) = folder {
        trace.rename_folder(&folder, &root.to_string_lossy());
    }
}

/// Puts each race's words where they were said. With no trace, they go before the `words` given now.
pub(super) fn add_words(trace: Option<&mut Trace>, races: &[Message], words: &mut String) {
    let races: Vec<_> = races.iter().filter(|race| race.text != *words).collect();
    let Some(Trace { users, tools, .. }) = trace else {
        let earlier: String = races
            .iter()
            .map(|race| race.text.clone() + "\n\n")
            .collect();
        return words.insert_str(0, &earlier);
    };
    for race in races {
        let is_later = |call: &Call| call.time > race.time;
        let after_call = tools.iter().position(is_later).unwrap_or(tools.len());
        let place = users.iter().position(|user| user.time > race.time);
        let message = Message {
            after_call: after_call as u32,
            ..race.clone()
        };
        users.insert(place.unwrap_or(users.len()), message);
    }
}
