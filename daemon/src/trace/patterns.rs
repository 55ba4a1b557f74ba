//! Regular expressions that are part of the source.

use std::sync::LazyLock;

use regex::Regex;

pub(crate) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub(crate) fn any_of(patterns: &[&str]) -> Regex {
    regex(&patterns.join("|"))
}

/// Whether `word` is in a list that is written with spaces between.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    // Most words are in no list, and this finds that out far sooner.
    list.contains(word) && list.split_ascii_whitespace().any(|known| known == word)
}

/// Whether any word of such a list is a part of `text`.
pub(crate) fn holds_any(text: &str, list: &str) -> bool {
    list.split(' ').any(|word| text.contains(word))
}

/// The words of a name, in lower case, however they are joined.
pub(super) fn words_of(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| any_of(&["[A-Z]?[a-z]+", "[A-Z]+"]));
    WORD.find_iter(name)
        .map(|word| word.as_str().to_ascii_lowercase())
        .collect()
}
