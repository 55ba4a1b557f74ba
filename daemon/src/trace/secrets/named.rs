//! Tells whether the value given to a variable, a field or an option is a secret.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::is_placeholder;
use crate::trace::patterns::{is_among, regex, words_of};

/// How the names of secrets end, but for the name of a stage.
const SECRETS: &str = r"(?:secret|token|passw(?:or)?d|passphrase|credentials?|_pass|[_;]pwd|_pw|_auth|(?:api|access|private|secret|signing|encryption|master|account|license)[_-]?key(?:_base)?)";
const STAGES: &str = "prod|production|dev|development|test|staging|live|local|old|new|[0-9]";

/// A name that may be a secret's, from its telling part on, with the sign that gives it a value.
pub(super) fn pattern() -> String {
    let name = format!("(?:{SECRETS}|key|_pat|_salt)(?:_[a-z0-9]{{1,12}}){{0,2}}");
    format!(r#"(?i-u:{name}|authorization|cookie)\\?["']?[ \t]*(?::=|=>|[=:])|(?-u:\b)PASS="#)
}

/// Where in `rest` the secret is. `found` is what [`pattern`] matched, or an option, and `before` the text up to it.
pub(super) fn secret(before: &str, found: &str, rest: &str) -> Option<Range<usize>> {
    static SURE: LazyLock<Regex> = LazyLock::new(|| {
        regex(&format!(
            r"(?i-u)^(?:--|pass=|{SECRETS}(?:_(?:{STAGES}))?\b)"
        ))
    });
    let value = Value::after(found, rest)?;
    let is_secret = match SURE.is_match(found) {
        true => !value.is_code_or_prose(found),
        false => is_opaque(value.text) && may_name_a_secret(before, found),
    };
    is_secret.then_some(value.start..value.start + value.text.len())
}

struct Value<'a> {
    start: usize,
    text: &'a str,
    is_quoted: bool,
    /// It follows `NAME=` or an option, as in a shell.
    is_setting: bool,
    ends_its_line: bool,
}

impl<'a> Value<'a> {
    fn after(name: &str, rest: &'a str) -> Option<Self> {
        let spaced = rest.trim_start_matches([' ', '\t']);
        let unescaped = spaced.strip_prefix('\\').unwrap_or(spaced);
        let quote = unescaped.chars().next().filter(|c| matches!(c, '"' | '\''));
        let tail = quote.map_or(spaced, |_| &unescaped[1..]);
        let is_setting = name.starts_with("--")
            || (name.ends_with('=') && spaced.len() == rest.len() && !name.contains(' '));
        // A password in a file of variables may hold any sign.
        let takes_signs = is_setting && is_upper(name) && is_password(name);
        let ends_value = |c: char| match quote {
            Some(quote) => c == quote || c == '\n',
            None => {
                c.is_whitespace()
                    || matches!(c, '"' | '\'' | '`')
                    || (!takes_signs && matches!(c, ',' | ';' | '&'))
            }
        };
        // Bounded, so that a long line full of such names takes linear time.
        let window = &tail[..tail.floor_char_boundary(4096)];
        let mut text =
            window[..window.find(ends_value).unwrap_or(window.len())].trim_end_matches('\\');
        if quote.is_none() {
            text = text.trim_end_matches([',', ';', '&']);
        }
        let after = window[text.len()..].trim_start_matches([' ', '\t']);
        (text.len() >= 4 && !is_placeholder(text)).then(|| Self {
            start: rest.len() - tail.len(),
            text,
            is_quoted: quote.is_some(),
            is_setting,
            ends_its_line: after.is_empty() || after.starts_with(['\r', '\n', '#']),
        })
    }

    /// As in `token = lexer.next()` and `password: string`.
    fn is_code_or_prose(&self, name: &str) -> bool {
        let (text, is_password) = (self.text, is_password(name));
        let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
        let is_expression = text.contains(['(', '[', '{', '<'])
            || text.starts_with(['=', ':'])
            || text.ends_with(')');
        match () {
            // The quote ended a string, as in `"password=" + password + "\n"`.
            _ if self.is_quoted && text.starts_with([' ', ',']) => true,
            _ if self.is_quoted => {
                !is_upper(name) && !is_password && (text.len() < 8 || text.contains(' '))
            }
            _ if self.is_setting && is_upper(name) => text.starts_with('='),
            _ if is_expression => true,
            _ if self.is_setting && (has_digit || name.starts_with("--")) => false,
            _ if has_digit => text.len() < if is_password { 6 } else { 12 } || is_location(text),
            _ if is_password => is_identifier(text) || !(self.is_setting || self.ends_its_line),
            _ => !is_opaque(text),
        }
    }
}

fn is_upper(name: &str) -> bool {
    !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

fn is_password(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.contains("pass") || name.contains("pw")
}

/// Whether a word that is given as a password is rather a type, a state or another variable.
fn is_identifier(text: &str) -> bool {
    const WORDS: &str = "password passwd pass pwd passphrase string str bytes text varchar bool boolean optional required \
        missing invalid incorrect empty unknown";
    let is_member = text.contains('.')
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "._?".contains(c));
    is_member || words_of(text).iter().any(|word| is_among(word, WORDS))
}

/// As in `unexpected token: src/app.ts:12:4`.
fn is_location(text: &str) -> bool {
    text.contains('.')
        && text
            .rsplit_once(':')
            .is_some_and(|(_, line)| line.parse::<u32>().is_ok())
}

/// Whether a name such as `OPENAI_KEY` or `TOKEN_FOR_CI` is not one that is known to hold a hash, an id or a place.
fn may_name_a_secret(before: &str, found: &str) -> bool {
    const OPEN: &str = "id ids hash sha digest checksum fingerprint cache commit sort partition foreign row object \
        idempotency dedup lookup public pub publishable name path file dir address";
    let is_of_the_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let length = before
        .bytes()
        .rev()
        .take(80)
        .take_while(is_of_the_name)
        .count();
    let (before, start) = before.split_at(before.len() - length);
    let words = words_of(&format!("{start}{found}"));
    if words == ["key"] {
        return is_upper(found) || before.ends_with(['?', '&']);
    }
    let ends_another_word =
        start.ends_with(|c: char| c.is_ascii_lowercase()) && found.starts_with("key");
    !ends_another_word && !words.iter().any(|word| is_among(word, OPEN))
}

/// Whether it is one long token that is not made of words, unlike `created_at` or `userSettingsPanel`.
fn is_opaque(text: &str) -> bool {
    let is_of_a_token = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_.~-".contains(&byte);
    if text.len() < 16 || !text.bytes().all(is_of_a_token) {
        return false;
    }
    let pairs = text.as_bytes().windows(2);
    let digits_before_letters =
        pairs.filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic());
    let words = words_of(text);
    let letters: usize = words.iter().map(String::len).sum();
    digits_before_letters.count() >= 2
        || words.iter().any(|word| word.len() >= 16)
        || letters * 2 < words.len() * 5
}
