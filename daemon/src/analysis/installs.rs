//! Commands that installed or removed a project's packages. A restart takes back the lists, and not the packages.

use std::sync::LazyLock;

use pi_refactor_protocol::Outcome;
use regex::Regex;

use super::acts::Attempt;
use super::command::without_prose;
use crate::trace::patterns::{is_among, regex};
use crate::trace::shell::{self, Step};
use crate::trace::{Call, Kind};

const MANAGERS: &str =
    "npm pnpm yarn bun python python3 pip pip3 uv poetry pipenv pdm conda gem bundle composer";
const MANIFESTS: &str = "package.json pyproject.toml requirements.txt requirements-dev.txt Pipfile Gemfile composer.json";

/// The agent's, after that call. Each command stands once, with its first call.
pub(crate) fn find(attempts: &[Attempt], last_call_before: u32) -> Vec<(String, u32)> {
    static MANAGED: LazyLock<Regex> = LazyLock::new(|| regex(&MANAGERS.replace(' ', "|")));
    let (mut installs, mut has_new_list) = (Vec::<(String, u32)>::new(), false);
    let is_manifest = |path: &String| is_among(path.rsplit('/').next().unwrap_or(path), MANIFESTS);
    let counts = |call: &&Call| call.number > last_call_before && !call.is_the_users();
    for call in attempts.iter().flat_map(|it| it.calls).filter(counts) {
        has_new_list |= call.kind == Kind::Edit && call.paths.iter().any(is_manifest);
        if call.kind != Kind::Command || !MANAGED.is_match(&call.input) {
            continue;
        }
        let steps = shell::steps(&call.input);
        // A failure may be that of a later step.
        let is_last_to_run = |at: usize| {
            steps[at + 1..]
                .iter()
                .all(|it| it.effect() == shell::Effect::Views)
        };
        for (at, step) in steps.iter().enumerate() {
            let has_failed = || {
                matches!(call.outcome, Outcome::Failed | Outcome::Interrupted) && is_last_to_run(at)
            };
            if names_packages(step).is_some_and(|names| names || has_new_list) && !has_failed() {
                let command = without_prose(step.invocation());
                if installs.iter().all(|(known, _)| *known != command) {
                    installs.push((command, call.number));
                }
            }
        }
    }
    installs
}

/// `None` if it installs nothing, and `false` if only what the project lists.
fn names_packages(step: &Step) -> Option<bool> {
    const VERBS: &str = "install i add require sync update upgrade remove uninstall rm";
    let is_aside = |word: &&str| is_among(word, "-g --global --dry-run --help --package-lock-only");
    if !is_among(step.program(), MANAGERS) || step.arguments().iter().any(is_aside) {
        return None;
    }
    let words = step.after_options();
    let (verb, rest) = words
        .strip_prefix(&["pip"])
        .unwrap_or(words)
        .split_first()?;
    let has_names = rest.iter().any(|word| !word.starts_with(['-', '.'])) && !step.has(&["-r"]);
    is_among(verb, VERBS).then_some(has_names || matches!(*verb, "update" | "upgrade"))
}
