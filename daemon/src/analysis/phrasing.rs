//! What sort of thing a user's message is, from its wording alone. In doubt it is a request of its own.

use std::sync::LazyLock;

use regex::Regex;

use crate::trace::patterns::{any_of, is_among, regex};

/// How a message bears on what the agent had just said.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stance {
    /// "Yes", "do it".
    Agrees,
    /// "B", "2 and 3". Holds the labels, in lower case.
    Picks(Vec<char>),
    /// "OK", "continue": agreement only if something was on offer.
    Nudges,
    Declines,
    None,
}

/// Its start, in lower case and with plain apostrophes.
fn opening(text: &str) -> String {
    let start: String = text.trim().chars().take(300).collect();
    start.to_lowercase().replace('’', "'")
}

fn without_courtesies(text: &str) -> &str {
    static COURTESIES: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:(?:ok+(?:ay)?|k|great|good|cool|nice|perfect|awesome|excellent|alright|all right|right|fine|thanks|thank you|hm+|ah|oh|so|well|then|now|please|pls|and|just|let'?s|i think|can you|could you|can we|we should|we can)(?-u:\b)[ \n,.!:;-]*)*",
        )
    });
    &text[COURTESIES.find(text).map_or(0, |found| found.end())..]
}

/// Scripts without spaces have about two characters to a word.
pub(super) fn word_count(text: &str) -> usize {
    let unspaced = text
        .chars()
        .filter(|&c| c >= '\u{2e80}' && c.is_alphabetic())
        .count();
    text.split_whitespace().count() + unspaced / 2
}

pub(super) fn stance(text: &str) -> Stance {
    static AGREES: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"^(?:y|ye[sap]?|yeah|yup|ya|sure|agreed?|i agree|approved?|absolutely|definitely|of course|sgtm|oui|ja|sim|vale|dale)(?-u:\b)",
            r"^(?:sounds (?:good|great|fine|right|like a plan)|go (?:ahead|for it|with)|get on with|make it so|i like (?:it|that|this|the))",
            r"^(?:go|do|si|start|implement|apply|execute)[.! ]*$",
            r"^(?:👍|sí|да[ ,.!]|да$|давай|はい|お願い|好|可以|是的|是$|对$|行$|修复$|同意|네|응|좋아)",
            r"your (?:suggestion|recommendation|proposal|plan|idea|approach)|you(?:'ve)? (?:just )?(?:suggest|propose|recommend|describe|outline)",
            r"go with (?:the|your|that|this) |^[a-z]+ (?:it|that|this|them|these|those)[.!?]*$",
            r"as (?:suggested|proposed|planned|recommended)",
        ])
    });
    static REFERS: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"^(?:do|try|implement|apply|fix|address|use|take|build|tackle|handle|execute|(?:start|proceed|continue) with|work (?:on|through)) (?:it|that|this|these|those|them|both|all|so|everything|the (?:plan|fix|fixes|changes?|findings|first|second|third|last|former|latter|rest|above|next|suggest[a-z]+|recommend[a-z]+|propos[a-z]+))(?-u:\b)",
            // "Make it wider" and "remove this button" say for themselves what is wanted.
            r"^(?:make|add|remove|update|change|write|create) (?:it|that|this|these|those|them|both|all|the)(?: (?:changes?|fix|fixes|edits?))?(?:$|[.,!?]| (?:please|now|then|too|and|but|as well|first|next)(?-u:\b))",
            r"^(?:both|all of (?:them|it|these|those)|all$|the (?:first|second|third|last|former|latter)(?: one| option|[.,]|$))",
        ])
    });
    static NUDGES: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:$|(?:continue|proceed|go on|carry on|keep going|resume|next|correct|exactly|lgtm|looks good|makes sense|that works|works for me)(?:[.,!]| please|$)|(?:continue|keep) (?:going|working) |继续|続けて)",
        )
    });
    static DECLINES: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:n|no|nope|nah|neither|none|not (?:yet|now|that)|don'?t|do not|never ?mind|forget|scrap|stop|wait|skip)(?-u:\b)|^(?:不|いいえ|нет)",
        )
    });
    let opening = opening(text);
    let said = without_courtesies(&opening);
    // "Fix this:" goes on to say what.
    let names_its_own_subject = said.contains([':', '\n']) || said.len() > 200;
    let labels = labels(said);
    match () {
        _ if asks_only(said) => Stance::None,
        _ if !labels.is_empty() => Stance::Picks(labels),
        _ if DECLINES.is_match(said) => Stance::Declines,
        _ if AGREES.is_match(said) || (REFERS.is_match(said) && !names_its_own_subject) => {
            Stance::Agrees
        }
        _ if NUDGES.is_match(said) && !opening.is_empty() && !opening.contains("thank") => {
            Stance::Nudges
        }
        _ => Stance::None,
    }
}

fn labels(said: &str) -> Vec<char> {
    static PICK: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"^(?:(?:yes|yeah|yep|sure),? (?:let'?s )?)?(?:(?:do|go with|use|fix|try|implement|address|only|start with) )?#?[a-e1-9](?:$|[,):+&]|\.(?: |$)|-[1-9]| (?:please|and|then|first|only|is|sounds|looks|[-+&]))",
            r"(?-u:\b)(?:option|approach|alternative|suggestion|finding|item|point|number|phase) #?[b-e1-9](?-u:\b)",
            r"(?-u:\b)(?:option|approach) a(?-u:\b)",
            r"^(?:do|(?:i'd |i would )?(?:go with|prefer|pick)|i (?:prefer|pick|like)|(?:continue|proceed) with|tackle|fix|implement|address) #?[b-e1-9](?-u:\b)",
        ])
    });
    let Some(pick) = PICK.find(said) else {
        return Vec::new();
    };
    let lone = |text: &str| -> Vec<char> {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'');
        words
            .filter_map(|word| word.parse().ok())
            .filter(|c| matches!(c, 'a'..='e' | '1'..='9'))
            .collect()
    };
    let mut labels = lone(pick.as_str());
    labels.extend(
        lone(&said[pick.end()..])
            .into_iter()
            .filter(|label| *label != 'a'),
    );
    labels
}

/// It asks for nothing: a greeting, a probe or thanks.
pub(super) fn is_small_talk(text: &str) -> bool {
    const WORDS: &str = "hi hii hello hey heya hiya yo sup howdy hola hallo bonjour salut ciao olá oi привет 你好 こんにちは \
        안녕 test testing ping warmup thanks thank thx ty good morning afternoon evening great nice perfect cool there you \
        are how who what's up ready claude codex copilot pi again";
    let opening = opening(text);
    let mut words = opening
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.is_empty())
        .peekable();
    words.peek().is_some()
        && opening.len() < 60
        && words.all(|word| is_among(word, WORDS))
        && opening != "test again"
}

/// A lone `/word`.
pub(super) fn is_bare_command(text: &str) -> bool {
    text.trim()
        .strip_prefix('/')
        .is_some_and(|name| !name.contains([' ', '\n', '/']))
}

/// It asks only for work with git, such as "commit and push".
pub(super) fn is_chore(text: &str) -> bool {
    const VERBS: &str = "commit commits push pull merge rebase checkout pr ship";
    const OTHERS: &str = "in into individual logical meaningful put separate a all also an and ahead branch can change changes could create current draft everything for from git go \
        it latest main make master my new of ok on open origin out please remote request stage that the them then these this \
        those to up upstream work yes you";
    let opening = opening(text);
    let words = without_courtesies(&opening)
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.clone().any(|word| is_among(word, VERBS))
        && words
            .clone()
            .all(|word| is_among(word, VERBS) || is_among(word, OTHERS))
}

/// It can be understood without the conversation before it.
pub(super) fn stands_alone(text: &str) -> bool {
    static LEANS: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"^(?:it|it's|its|that|that's|this (?:is|does|did|looks)|these|those|they|but|also|actually|instead|same|again|why did|you|undo|revert|one more|what about|how about|continue|try again)(?-u:\b)",
            r"^(?:[^ ]+ ){0,7}still(?-u:\b)",
            r"(?-u:\b)(?:you just|as well|the same way)(?-u:\b)",
        ])
    });
    let opening = opening(text);
    let is_command = opening.starts_with(['/', '$']) || opening.contains("://");
    let first_line = without_courtesies(&opening)
        .lines()
        .next()
        .unwrap_or_default();
    (is_command || word_count(&opening) >= 3)
        && stance(text) == Stance::None
        && !is_chore(text)
        && !is_small_talk(text)
        && !LEANS.is_match(first_line)
}

/// It asks for information, not for work.
pub(super) fn only_asks(text: &str) -> bool {
    asks_only(without_courtesies(&opening(text)))
}

fn asks_only(said: &str) -> bool {
    static ASKING: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:(?:on|in|for|from|with|to|at) wh(?:ich|at)|what'?s?|why|how|where|which|who|is|are|does|did|was|were|do (?:you|we|i)|have (?:you|we)|explain|summari[sz]e|tell me|show me) ",
        )
    });
    ASKING.is_match(said)
}

/// It asks for a change to the code, whatever else it asks.
pub(super) fn asks_for_work(text: &str) -> bool {
    static WORK: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?i-u)\b(?:fix|implement|add|build|refactor|address|solve|work on|rewrite|migrate|tackle|debug)\b",
        )
    });
    WORK.is_match(text)
}

/// It says to act, and not only that the agent is right.
pub(super) fn gives_an_order(text: &str) -> bool {
    static ORDER: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i-u)\b(?:do|go|implement|apply|proceed|fix|add|make|try|use|start|address)\b")
    });
    word_count(text) <= 6 || ORDER.is_match(&opening(text))
}

/// It asks only for an account of what was done.
pub(super) fn asks_for_a_recap(text: &str) -> bool {
    static RECAP: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?-u:\b)(?:summari[sz]e|summary|synopsis|recap)(?-u:\b).* (?:you|we|so far|session|conversation)(?-u:\b)",
        )
    });
    RECAP.is_match(&opening(text))
}

/// It adopts what the agent has laid out, and calls that a plan.
pub(super) fn adopts_a_plan(text: &str) -> bool {
    static ADOPTS: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?-u:\b)(?:with|implement|execute|follow|do|apply|approve|like) (?:the|this|that|your) plan(?-u:\b)",
            r"(?-u:\b)plan (?:looks|sounds|is) (?:good|great|fine|right|approved)",
        ])
    });
    let opening = opening(text);
    let brings_its_own =
        opening.contains(".md") || opening.contains("plan:") || opening.lines().count() > 3;
    ADOPTS.is_match(&opening)
        && !brings_its_own
        && !only_asks(text)
        && !opening.contains("n't")
        && stance(text) != Stance::Declines
}

/// It is brief and brings no subject of its own: each word is one of assent, or is taken from `said`.
pub(super) fn only_echoes(text: &str, said: &str) -> bool {
    const ASSENT: &str = "address ahead all and apply as best both catch comments do fine first fix found go good great i idea \
        implement is issue issues it just last lgtm like looks of ok one only option please points prefer problems said \
        second sounds suggestions that that's the them then these think third this those what with you";
    const DISSENT: &str = "no not still again but wrong broken fails failed failing error";
    let words = |text: &str| -> Vec<String> {
        let parts = text.split(|c: char| !c.is_alphanumeric() && c != '\'');
        parts
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let own = words(without_courtesies(&opening(text)));
    if !(1..=8).contains(&own.len()) || own.iter().any(|word| is_among(word, DISSENT)) {
        return false;
    }
    let heard = words(said);
    own.iter()
        .all(|word| is_among(word, ASSENT) || heard.contains(word))
}
