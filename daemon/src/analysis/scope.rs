//! What one check covers, so that a wider run that passed can settle a narrower one that failed.

use crate::trace::patterns::is_among;
use crate::trace::shell::{self, Step};

/// Options that pick a part of what would run anyway, or do not change it. Any other may bring in more.
const NARROWING: &str = "-run -k -t -x -s -p -c -o -timeout -count -failfast -short --lib --test --bin --doc --package \
    --exact --lf --tb --maxfail --no-fail-fast --testNamePattern --testPathPattern --grep --reporter --run --pretty";
/// Programs whose operands name further work, not a part of it.
const TAKE_TARGETS: &str =
    "make gmake just task rake ninja mvn mvnw gradle gradlew sbt bazel tox nox turbo nx";
/// Programs that run what a project has defined under a name.
const RUN_TASKS: &str =
    "make gmake just task rake mise npm pnpm yarn bun turbo nx tox nox pre-commit";
/// Ends a word that stands for all that begin like it, as in Go's `./...`.
const WILDCARD: &str = "...";

pub(super) struct Scope<'a> {
    program: &'a str,
    words: Vec<String>,
    /// A variable can switch tests on.
    variables: Vec<&'a str>,
}

impl<'a> Scope<'a> {
    pub(super) fn of(step: &Step<'a>) -> Self {
        let mut words: Vec<String> = Vec::new();
        for argument in significant_arguments(step) {
            let parts = argument
                .splitn(if argument.starts_with('-') { 2 } else { 1 }, '=')
                .map(shell::unquote);
            for part in parts {
                let is_name = part.chars().all(|c| c.is_alphanumeric() || c == '_');
                let is_prefix = is_name && words.last().is_some_and(|option| option == "-run");
                words.push(if is_prefix {
                    format!("{part}{WILDCARD}")
                } else {
                    part.trim_end_matches('/').into()
                });
            }
        }
        let variables = step
            .prefix()
            .iter()
            .copied()
            .filter(|word| shell::is_assignment(word))
            .collect();
        Self {
            program: step.program(),
            words,
            variables,
        }
    }

    /// Whether it picks tests by the start of their names, and this is one of them.
    pub(super) fn selects(&self, test: &str) -> bool {
        let mut starts = self
            .words
            .iter()
            .filter_map(|word| word.strip_suffix(WILDCARD));
        starts.any(|start| !start.is_empty() && test.starts_with(start))
    }

    /// Whether this may run what `other` runs, as `make ci` may. `is_build` says that `other` failed before any test.
    pub(super) fn may_include(&self, other: &Self, is_build: bool) -> bool {
        let names = |list: &str| {
            let mut parts = self
                .words
                .iter()
                .flat_map(|word| word.split([':', '-', '_']));
            parts.any(|part| is_among(part, list))
        };
        let is_compiler = matches!(other.program, "go" | "cargo");
        if !is_among(self.program, RUN_TASKS) && !self.program.ends_with(".sh") {
            let does =
                |scope: &Self, verbs| scope.words.first().is_some_and(|it| is_among(it, verbs));
            // Only some of a compiler's commands build the tests.
            let builds_as_much =
                does(self, "test vet") || (does(self, "build check") && does(other, "build check"));
            return is_build
                && is_compiler
                && self.program == other.program
                && builds_as_much
                && does(other, "build check test vet");
        }
        if is_among(self.program, "npm pnpm yarn bun")
            && (is_compiler || other.program.contains("py"))
        {
            return false;
        }
        let is_another_task = is_among(other.program, RUN_TASKS)
            && !other.words.iter().any(|word| word.contains(['/', '.']));
        let is_lint =
            other.program.contains("lint") || other.words.iter().any(|word| word.contains("lint"));
        let own_kind = match () {
            _ if is_another_task => "",
            _ if is_lint => "lint",
            _ if is_build => "build test tests typecheck lint",
            _ => "test tests",
        };
        names("ci all check verify validate") || names(own_kind) || self.program.ends_with(".sh")
    }

    /// Whether this runs all that `other` runs. In doubt, it does not.
    pub(super) fn includes(&self, other: &Self) -> bool {
        if self.program != other.program {
            return false;
        }
        let narrows = |word: &String| match word.starts_with('-') {
            true => is_among(word, NARROWING),
            false if self.program == "go" => !word.starts_with('.'),
            false => !is_among(self.program, TAKE_TARGETS),
        };
        let is_no_narrower =
            |own: &String| own == "./..." || other.words.iter().any(|word| spans(own, word));
        let is_covered =
            |word: &String| self.words.iter().any(|own| spans(own, word)) || narrows(word);
        self.words == other.words
            || (other
                .variables
                .iter()
                .all(|variable| self.variables.contains(variable))
                && self.words.iter().all(is_no_narrower)
                && other.words.iter().all(is_covered))
    }
}

fn spans(wide: &str, narrow: &str) -> bool {
    let is_under =
        |start: &str| narrow.starts_with(start) || start.strip_suffix('/') == Some(narrow);
    wide == narrow || (wide.strip_suffix(WILDCARD).is_some_and(is_under) && !narrow.contains('|'))
}

/// Without those that only change how much is printed.
pub(super) fn significant_arguments<'a>(step: &Step<'a>) -> impl Iterator<Item = &'a str> {
    const NOISE: &str = "-v -vv --verbose -q --quiet --silent -count=1 --nocapture --";
    step.arguments()
        .iter()
        .map(|word| shell::unquote(word))
        .filter(|word| !is_among(word, NOISE))
}
