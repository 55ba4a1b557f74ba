//! Masks secrets in tools' text. A secret is known by its shape or by its name, never by entropy, so hashes stay.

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

/// How the names of secret variables, fields and options end.
const NAMES: &str = r"(?:secret|token|passw(?:or)?d|passphrase|credentials?|_pass|_pwd|_auth|(?:api|access|private|secret|signing|encryption|master|account|license)[_-]?key(?:_base)?)";

/// Each suspect holds one of these. Short lists of plain text are searched with SIMD, and one long list is not as fast.
static CLUES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let names = "ecret|ECRET|oken|OKEN|pass|Pass|PASS|dential|DENTIAL|_pwd|_PWD|auth|Auth|AUTH|key|Key|KEY|ookie|OOKIE";
    let prefixes: Vec<&str> = PREFIXED
        .iter()
        .flat_map(|(prefixes, _)| prefixes.split('|'))
        .collect();
    let lists = prefixes.chunks(20).map(|list| list.join("|"));
    lists
        .chain([format!("{names}|://| -u | --user |Bearer ")])
        .map(|list| regex(&list))
        .collect()
});

/// Finds the places that may hold a secret. The rules in `secret_at` then look closer.
static SUSPECT: LazyLock<Regex> = LazyLock::new(|| {
    let prefixed = prefixed();
    let named = format!(r#"(?i-u:{NAMES}|authorization|cookie)\\?["']?[ \t]*(?::=|=>|[=:])"#);
    let option = r"--(?:password|token|api-key|secret|client-secret) | (?:-u|--user) ";
    regex(&format!(
        r"{prefixed}|PRIVATE KEY(?: BLOCK)?-----|://|{named}|{option}|Bearer "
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

pub(super) fn mask(mut text: String) -> String {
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
        _ if found.starts_with("PRIVATE KEY") => PEM_BODY.find(rest).map(|body| body.range()),
        _ if starts("authorization") || starts("cookie") => group(&HEADER),
        _ if is_prefixed(found) => {
            let inside_a_word = text[..suspect.start]
                .ends_with(|c: char| c.is_ascii_alphanumeric())
                && !text[..suspect.start].ends_with("\\n");
            return (!inside_a_word).then_some(suspect);
        }
        _ => named_value(found, rest),
    }?;
    Some(suspect.end + secret.start..suspect.end + secret.end)
}

fn is_prefixed(found: &str) -> bool {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| regex(&format!("^(?:{})$", prefixed())));
    WHOLE.is_match(found)
}

/// The value given to a secret's name, unless it reads as code: `token = lexer.next()`, `password: string`.
fn named_value(name: &str, rest: &str) -> Option<Range<usize>> {
    let spaced = rest.trim_start_matches([' ', '\t']);
    let unescaped = spaced.strip_prefix('\\').unwrap_or(spaced);
    let quote = unescaped.chars().next().filter(|c| matches!(c, '"' | '\''));
    let tail = if quote.is_some() {
        &unescaped[1..]
    } else {
        spaced
    };
    let ends_value = |c: char| match quote {
        Some(quote) => c == quote || c == '\n',
        None => c.is_whitespace() || "\"'`,;&".contains(c),
    };
    // Bounded, so that a long line full of such names takes linear time.
    let window = &tail[..tail.floor_char_boundary(4096)];
    let value = window[..window.find(ends_value).unwrap_or(window.len())].trim_end_matches('\\');
    if value.len() < 4 || is_placeholder(value) {
        return None;
    }
    let is_upper = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let is_setting = name.starts_with("--")
        || (name.ends_with('=') && spaced.len() == rest.len() && !name.contains(' '));
    let is_password = name.to_ascii_lowercase().contains("pass");
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_code = value.contains(['(', '[', '{', '<'])
        || value.starts_with(['=', ':'])
        || value.ends_with(')');
    let is_secret = match quote {
        // The quote ended a string, as in `"password=" + password + "\n"`.
        Some(_) if value.starts_with([' ', ',']) => false,
        Some(_) => is_upper || is_password || (value.len() >= 8 && !value.contains(' ')),
        None if is_setting && is_upper => !value.starts_with('='),
        None if is_code => false,
        None if is_setting => {
            has_digit || name.starts_with("--") || (is_password && !value.contains(['.', '_']))
        }
        None => has_digit && value.len() >= if is_password { 6 } else { 12 } && !is_location(value),
    };
    let start = rest.len() - tail.len();
    is_secret.then_some(start..start + value.len())
}

fn is_placeholder(value: &str) -> bool {
    value.starts_with(['$', '<', '%', '{', '*'])
        || value.starts_with(MASK)
        || (value.len() < 6 && value.bytes().all(|byte| byte.is_ascii_digit()))
        || ["true", "false", "null", "none", "undefined"]
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word))
}

/// As in `unexpected token: src/app.ts:12:4`.
fn is_location(value: &str) -> bool {
    value.contains('.')
        && value
            .rsplit_once(':')
            .is_some_and(|(_, line)| line.parse::<u32>().is_ok())
}
