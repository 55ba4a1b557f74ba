//! Any words are a requirement, so a slip would make a restart that nobody meant. These are refused instead.

use std::path::Path;

use pi_refactor_protocol::{Code, Error, TurnOrStep};

use super::medium::Medium;
use super::options::{self, BASE};

pub(super) const SUBCOMMANDS: [&str; 10] = [
    "undo", "rewind", "revert", "diff", "done", "timeline", "list", "status", "packet", "help",
];

/// What people call our commands elsewhere.
const SYNONYMS: [(&str, &str); 12] = [
    ("redo", "undo"),
    ("finished", "done"),
    ("cancel", "undo"),
    ("abort", "undo"),
    ("back", "undo"),
    ("log", "timeline"),
    ("history", "timeline"),
    ("turns", "timeline"),
    ("ls", "list"),
    ("backups", "list"),
    ("plan", "--dry-run"),
    ("preview", "--dry-run"),
];

/// `list` names these, but they are typed in a terminal.
const RECOVER_WORDS: [&str; 5] = ["recover", "restore", "show", "prune", "latest"];

const TERMINAL_COMMANDS: [&str; 8] = [
    "bisect",
    "race",
    "doctor",
    "checkpoint",
    "evidence",
    "install",
    "uninstall",
    "demo",
];

/// A keyboard's smart punctuation makes one of these of `--`.
const LONG_DASHES: [char; 2] = ['–', '—'];

/// A list's bullet and a negative number are words.
pub(super) fn begins_like_an_option(text: &str) -> bool {
    let after_dash = text.strip_prefix('-').or(text.strip_prefix(LONG_DASHES));
    let is_dashed = after_dash
        .is_some_and(|rest| rest.starts_with(|next: char| next.is_alphabetic() || next == '-'));
    is_dashed || text.starts_with(BASE)
}

pub(super) fn unknown_option(word: &str) -> Error {
    let word = word.trim_end_matches('=');
    let bare = word.trim_start_matches(['-', '–', '—']).to_lowercase();
    let meant = match bare.as_str() {
        "base" => Some("BASE=<rev>".into()),
        _ => likely_meaning(&bare),
    };
    refusal(format!("There is no option {word}."), meant)
}

/// Refuses words that are more likely a command, or an option, gone wrong.
pub(crate) fn refuse_mistyped_command(words: &[&str], medium: Medium) -> Result<(), Error> {
    let words: Vec<_> = words
        .iter()
        .take_while(|word| !begins_like_an_option(word))
        .collect();
    let Some((first, others)) = words.split_first() else {
        return Ok(());
    };
    // A shell's quotes can make one word of a sentence, or of nothing.
    if first.split_whitespace().count() != 1 {
        return Ok(());
    }
    let lowered = first.to_lowercase();
    let bare = lowered.trim_matches(|it: char| it.is_ascii_punctuation());
    let number = others.iter().find_map(|word| word.parse::<u64>().ok());
    let place = others
        .iter()
        .find_map(|word| word.trim_end_matches(',').parse::<TurnOrStep>().ok());
    let is_alone = match others {
        [] => true,
        [other] => number.is_some() || is_numbered(other, ['T', 'U']),
        _ => false,
    };
    let meant = match bare {
        "undo" => Some("undo".into()),
        "bisect" => likely_meaning(bare),
        "rewind" if number.is_some() || others.len() <= 2 => Some("rewind".into()),
        "revert" | "diff" if place.is_some() => Some(bare.into()),
        _ if SUBCOMMANDS.contains(&bare) && others.len() <= 1 => Some(bare.into()),
        _ if words.iter().all(|word| is_about_backups(word)) => Some("list".into()),
        _ if first.starts_with(BASE) => None,
        _ if lowered.starts_with("base=") => Some(format!("{BASE}<rev>")),
        _ if others.len() == 1 && !is_alone => {
            let dashed = format!("--{bare}-{}", others[0].to_lowercase());
            options::named(&dashed).map(|_| dashed)
        }
        _ if !is_alone => None,
        "" => Some("help".into()),
        _ if bare.parse::<u64>().is_ok() => Some(format!("rewind {bare}")),
        _ => likely_meaning(bare),
    };
    let Some(mut meant) = meant else {
        return Ok(());
    };
    if matches!(meant.as_str(), "rewind" | "revert" | "diff" | "--from") {
        meant += &place.map_or(" N".into(), |place| format!(" {place}"));
    }
    Err(refusal(unclear(first), Some(medium.command(&meant))))
}

/// Refuses words that have a command's shape, whether or not we have that command: one word and what it acts on, as in
/// `save`, `show 1` or `drop notes.md`, or a word of ours with little else. A host restarts at once, with no plan shown.
pub(super) fn refuse_command_shape(
    words: &[&str],
    name: &'static str,
    cwd: &Path,
) -> Result<(), Error> {
    let operands = words.iter().skip(1).rev();
    let operands = operands.take_while(|word| is_operand(word, cwd)).count();
    let bare = |word: &&str| {
        word.to_lowercase()
            .trim_matches(['.', ',', '!', '?'])
            .to_owned()
    };
    let prose: Vec<_> = words[..words.len() - operands].iter().map(bare).collect();
    let is_option = |word: &String| options::named(&format!("--{word}")).is_some();
    let ours = match &prose[..] {
        // Some scripts write a whole sentence without a space.
        [word] if word.is_ascii() => word,
        [first, _] if is_option(first) => first,
        [_, _] if prose.iter().any(|word| is_command(word)) => {
            prose.iter().find(|word| is_command(word)).expect("one is")
        }
        [first, _, _] if operands > 0 && is_command(first) => first,
        _ => return Ok(()),
    };
    let meant = match likely_meaning(ours) {
        Some(option) if option.starts_with("--") && operands > 0 => {
            format!("{option} {}", words[prose.len()..].join(" "))
        }
        Some(meant) if is_command(ours) => meant,
        _ => format!("-- {}", words.join(" ")),
    };
    let meant = Medium::Host(name).command(&meant);
    Err(refusal(unclear(&words.join(" ")), Some(meant)))
}

/// A number, a step, an id or a path.
fn is_operand(word: &str, cwd: &Path) -> bool {
    let word = word.trim_end_matches(['.', ',', '!', '?']);
    let unmarked = word.trim_start_matches(['@', '#', 'T', 'U']);
    let is_number = unmarked.starts_with(|it: char| it.is_ascii_digit());
    is_number || word.contains(['/', '.', '*']) || cwd.join(word).exists()
}

fn is_command(word: &str) -> bool {
    SUBCOMMANDS.contains(&word)
        || RECOVER_WORDS.contains(&word)
        || SYNONYMS.iter().any(|(synonym, _)| *synonym == word)
}

/// As in `recover restore @2`.
fn is_about_backups(word: &str) -> bool {
    let word = word.to_lowercase();
    word == "list"
        || word == "diff"
        || RECOVER_WORDS.contains(&word.as_str())
        || is_numbered(&word, ['@'])
}

/// As a row is in `@2`, and a tool call in `T12`.
fn is_numbered<const N: usize>(word: &str, marks: [char; N]) -> bool {
    let digits = word.strip_prefix(marks);
    digits.is_some_and(|digits| digits.parse::<u64>().is_ok())
}

/// Refuses one of our options among the words. Another program's is part of what the user has to say.
pub(super) fn refuse_late_option(words: &[&str]) -> Result<(), Error> {
    let known = options::all();
    let is_ours = |word: &str| {
        let name = word.split('=').next().unwrap_or(word);
        let name = name.trim_end_matches(['.', ',', '!']);
        let bare = name.trim_start_matches(['-', '–', '—']);
        let is_long = name.len() > bare.len() + 1;
        let is_misspelt = || {
            let mut names = known.iter().filter_map(|option| option.get_long());
            names.any(|long| long == bare || (long.len() > 4 && is_slip(bare, long)))
        };
        word.starts_with(BASE)
            || matches!(word, "-h" | "--help")
            || (word.starts_with('-') && options::named(word).is_some())
            || (is_long && is_misspelt())
    };
    match words.iter().find(|word| is_ours(word)) {
        Some(word) => Err(Code::Usage.usage(unclear(word), "If it is an option, put it first.")),
        None => Ok(()),
    }
}

fn unclear(word: &str) -> String {
    format!(
        "It is not clear whether {word} is part of your requirements. If it is, put -- before them."
    )
}

fn refusal(cause: String, meant: Option<String>) -> Error {
    let hint = match meant {
        Some(meant) => format!("Did you mean `{meant}`?"),
        None => "If it begins a requirement, put -- before it.".into(),
    };
    Code::Usage.usage(cause, hint)
}

/// The subcommand or option that a word stands for, or is closest to.
fn likely_meaning(word: &str) -> Option<String> {
    if let Some((_, meant)) = SYNONYMS.iter().find(|(synonym, _)| *synonym == word) {
        return Some((*meant).into());
    }
    if RECOVER_WORDS.contains(&word) && !SUBCOMMANDS.contains(&word) {
        return Some("list".into());
    }
    if TERMINAL_COMMANDS.contains(&word) {
        return Some(format!("pi-refactor {word}"));
    }
    let known = options::all();
    let subcommands = SUBCOMMANDS.map(String::from).into_iter();
    let candidates = subcommands.chain(known.iter().map(options::long_name));
    let is_begun = |name: &str| word.len() >= 3 && name.starts_with(word);
    candidates
        .filter(|candidate| {
            let name = candidate.trim_start_matches('-');
            is_begun(name) || is_slip(word, name)
        })
        .min_by_key(|candidate| strsim::osa_distance(word, candidate.trim_start_matches('-')))
}

/// One wrong key, or two in a long name.
fn is_slip(word: &str, name: &str) -> bool {
    let allowed = if name.len() > 6 { 2 } else { 1 };
    word.len() <= 2 * name.len() && strsim::osa_distance(word, name) <= allowed
}
