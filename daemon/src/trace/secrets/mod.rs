//! Masks secrets in tools' text. A secret is known by its shape or by its name, never by entropy alone, so hashes stay.

mod named;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::patterns::regex;

const MASK: &str = "[masked]";

/// Keys and tokens whose issuers give them a prefix: the prefixes, as plain text, and what follows.
const PREFIXED: &[(&str, &str)] = &[
    (
        "ghp_|gho_|ghu_|ghs_|ghr_|npm_|hf_|gsk_|dop_v1_|shpat_|lin_api_",
        "[A-Za-z0-9]{30,}",
    ),
    ("github_pat_", "[A-Za-z0-9_]{30,}"),
    ("glpat-|glrt-|gldt-|glptt-", "[A-Za-z0-9_.-]{20,}"),
    (
        "sk-",
        "(?:ant|proj|or|svcacct|admin)-[A-Za-z0-9_-]{16,}|[A-Za-z0-9]{20,}",
    ),
    ("sk_live_|sk_test_|rk_live_|rk_test_", "[A-Za-z0-9]{16,}"),
    ("whsec_", "[A-Za-z0-9+/=]{24,}"),
    ("AKIA|ASIA", "[A-Z0-9]{16}"),
    ("AIza", "[A-Za-z0-9_-]{35}"),
    (r"ya29\.|GOCSPX-|hvs\.|pypi-AgE", "[A-Za-z0-9_-]{20,}"),
    ("xox", "[abeoprs]-[A-Za-z0-9-]{10,}"),
    ("xapp-", "[A-Za-z0-9-]{10,}"),
    (r"hooks\.slack\.com/services/", "[A-Za-z0-9/]{20,}"),
    ("xai-|pplx-", "[A-Za-z0-9]{40,}"),
    (r"SG\.", r"[A-Za-z0-9_-]{20,}\.[A-Za-z0-9_-]{20,}"),
    ("AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    (
        "eyJ",
        r"[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    ),
];

/// What stands before a password where no sign gives it its name: in SQL, XML, `.netrc`, a Dockerfile and some commands.
const PASSWORD_LEADS: &str = r"(?:IDENTIFIED BY|identified by|PASSWORD) '|<[Pp]assword>|(?-u:\b)(?:machine [^ \n]+ login [^ \n]+ password |ENV [A-Z_]*PASSWORD |requirepass |sshpass -p ?|mysql[a-z]* (?:[^ \n|;&]+ ){0,8}-p)";

/// Each suspect holds one of these. Short lists of plain text are searched with SIMD, and one long list is not as fast.
static CLUES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let names = "ecret|ECRET|oken|OKEN|pass|Pass|PASS|dential|DENTIAL|_pw|_PW|;Pwd|;PWD|;pwd|auth|Auth|AUTH|key|Key|KEY|ookie|OOKIE";
    let rare = "_pat=|_PAT|_salt|_SALT|IDENTIFIED BY|identified by|mysql";
    let lists = PREFIXED.iter().map(|(prefixes, _)| *prefixes).chain([rare]);
    let words: Vec<&str> = lists.flat_map(|list| list.split('|')).collect();
    let lists = words
        .chunks(words.len().div_ceil(2))
        .map(|list| list.join("|"));
    lists
        .chain([format!("{names}|://| -u | --user |Bearer ")])
        .map(|list| regex(&list))
        .collect()
});

/// Paths and commands are many, and one search of such a text is quicker than one for each list.
const SHORTEST_FOR_CLUES: usize = 128;

/// Finds the places that may hold a secret. The rules in `secret_at` then look closer.
static SUSPECT: LazyLock<Regex> = LazyLock::new(|| {
    let prefixed = prefixed();
    let named = named::pattern();
    let option = r"--(?:password|token|api-key|secret|client-secret) | (?:-u|--user) ";
    regex(&format!(
        r"{prefixed}|PRIVATE KEY(?: BLOCK)?-----|://|{named}|{option}|Bearer |{PASSWORD_LEADS}"
    ))
});

fn prefixed() -> String {
    PREFIXED
        .iter()
        .map(|(prefixes, rest)| format!("(?:{prefixes})(?:{rest})"))
        .collect::<Vec<_>>()
        .join("|")
}

/// Removes terminal escapes, which could split a secret, and then masks.
pub(crate) fn scrub(text: String) -> String {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?")
    });
    match ESCAPES.replace_all(&text, "") {
        Cow::Owned(plain) => mask(plain),
        Cow::Borrowed(_) => mask(text),
    }
}

/// For scrubbed text. The last few characters of a key that was cut off do not look like one, and so follow its mask.
pub(super) fn may_end_in_a_secret(text: &str) -> bool {
    const NEAR: usize = 64;
    let text = text.trim_end();
    text[text.floor_char_boundary(text.len().saturating_sub(NEAR))..].contains(MASK)
}

pub(super) fn mask(mut text: String) -> String {
    if text.len() < SHORTEST_FOR_CLUES && !SUSPECT.is_match(&text) {
        return text;
    }
    let (mut masked, mut copied, mut from) = (String::new(), 0, 0);
    let mut clues: Vec<usize> = CLUES
        .iter()
        .flat_map(|list| list.find_iter(&text))
        .map(|clue| clue.start())
        .collect();
    clues.sort_unstable();
    for clue in clues {
        if clue < from {
            continue;
        }
        let line_end = text[clue..]
            .find('\n')
            .map_or(text.len(), |length| clue + length);
        from += text[from..clue].rfind('\n').unwrap_or(0);
        while from < line_end
            && let Some(suspect) = SUSPECT.find_at(&text[..line_end], from)
        {
            from = suspect.end();
            if let Some(secret) = secret_at(&text, suspect.range()) {
                masked.extend([&text[copied..secret.start], MASK]);
                (copied, from) = (secret.end, secret.end);
            }
        }
        from = from.max(line_end);
    }
    if copied > 0 {
        text = masked + &text[copied..];
    }
    text.shrink_to_fit();
    text
}

fn secret_at(text: &str, suspect: Range<usize>) -> Option<Range<usize>> {
    static PEM_BODY: LazyLock<Regex> = LazyLock::new(|| {
        // Each line may carry a line number or a diff's sign, and a key may be cut off before its end.
        regex(
            r#"^(?:(?:\\[nr]|[\s"'+:|→>,-]|[0-9]+[\t:→])*(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]*=+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*))+"#,
        )
    });
    static URL_PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"^[^\s:/@"']{0,200}:([^\s/"']{1,300})@"#));
    static USER_PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"^["']?[\w.@-]{1,100}:([^\s"'$/]{4,})"#));
    static HEADER: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"^[ \t]*\\?["']?(?:(?i:bearer|basic|token) ([A-Za-z0-9._~+/=-]{8,})|([\w-]+=[\w%.+/=-]{12,}[^\n"']*))"#,
        )
    });
    static BEARER: LazyLock<Regex> = LazyLock::new(|| regex(r"^([A-Za-z0-9._~+/=-]{20,})"));
    static PASSWORD_LEAD: LazyLock<Regex> =
        LazyLock::new(|| regex(&format!("^(?:{PASSWORD_LEADS})$")));
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"^["']?([^\s"'<@][^\s"'<]{3,300})"#));

    let (found, rest) = (&text[suspect.clone()], &text[suspect.end..]);
    let group = |pattern: &Regex| {
        let groups = pattern.is_match(rest).then(|| pattern.captures(rest))??;
        groups
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map(|group| group.range())
    };
    let starts = |word: &str| {
        found
            .get(..word.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    let secret = match found {
        "://" => group(&URL_PASSWORD).filter(|range| !is_placeholder(&rest[range.clone()])),
        "Bearer " => group(&BEARER),
        " -u " | " --user " => {
            group(&USER_PASSWORD).filter(|range| !is_placeholder(&rest[range.clone()]))
        }
        _ if PASSWORD_LEAD.is_match(found) => {
            group(&PASSWORD).filter(|range| !is_placeholder(&rest[range.clone()]))
        }
        _ if found.starts_with("PRIVATE KEY") => PEM_BODY.find(rest).map(|body| body.range()),
        _ if starts("authorization") || starts("cookie") => group(&HEADER),
        _ if is_prefixed(found) => {
            let inside_a_word = text[..suspect.start]
                .ends_with(|c: char| c.is_ascii_alphanumeric())
                && !text[..suspect.start].ends_with("\\n");
            return (!inside_a_word).then_some(suspect);
        }
        _ => named::secret(&text[..suspect.start], found, rest),
    }?;
    Some(suspect.end + secret.start..suspect.end + secret.end)
}

fn is_prefixed(found: &str) -> bool {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| regex(&format!("^(?:{})$", prefixed())));
    WHOLE.is_match(found)
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with(['$', '<', '%', '{', '*'])
        || value.starts_with(MASK)
        || (value.len() < 6 && value.bytes().all(|byte| byte.is_ascii_digit()))
        || ["true", "false", "null", "none", "undefined"]
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word))
}
