//! Reads a command and its result: what it checked, and what its output shows that the exit code hides.

use jiff::Timestamp;
use pi_refactor_protocol::{CheckResult, Outcome};

use super::scope::{self, Scope};
use super::{History, runners};
use crate::trace::shell::{self, Effect, Link, Step};
use crate::trace::{Call, Kind};

pub(super) struct Command<'a> {
    call: &'a Call,
    pub(super) steps: Vec<Step<'a>>,
    /// The steps that build, test or lint.
    checks: Vec<usize>,
}

impl<'a> Command<'a> {
    pub(super) fn of(call: &'a Call) -> Option<Self> {
        let steps = (call.kind == Kind::Command).then(|| shell::steps(&call.input))?;
        // A redirection into the worktree makes no check a mere edit, but `cargo fmt` is one.
        let is_check = |step: &Step| {
            step.own_effect() == Effect::Runs && runners::is_check(&normal_form(step))
        };
        let checks = (0..steps.len())
            .filter(|&at| is_check(&steps[at]))
            .collect();
        let mut command = Self {
            call,
            steps,
            checks,
        };
        if command.is_check() && command.failed_elsewhere() {
            command.checks.clear();
        }
        Some(command)
    }

    /// Whether a check never began, or the failure is git's. Such a run says nothing about the code.
    fn failed_elsewhere(&self) -> bool {
        let output = &self.call.output;
        let uses = |program| self.steps.iter().any(|step| step.program() == program);
        let is_checker = |name| {
            self.checks
                .iter()
                .any(|&at| self.steps[at].program() == name)
        };
        let is_stopped = (self.call.outcome != Outcome::Ok
            && runners::missing_program(output).is_some_and(is_checker))
            || (uses("cd") && runners::shows_missing_folder(output))
            || (uses("git") && runners::shows_git_error(output));
        is_stopped && !runners::shows_failing_test(output)
    }

    pub(super) fn scopes(&self) -> Vec<Scope<'a>> {
        self.checks
            .iter()
            .map(|&at| Scope::of(&self.steps[at]))
            .collect()
    }

    pub(super) fn tries_the_code(&self) -> bool {
        !self.subjects().is_empty()
    }

    pub(super) fn is_check(&self) -> bool {
        !self.checks.is_empty()
    }

    /// The steps whose own success the output can show: the checks, or else all that do more than show things.
    fn subjects(&self) -> Vec<usize> {
        let relays = |step: &Step| {
            matches!(step.program(), "gh" | "glab" | "curl" | "wget" | "git")
                || step.subcommand() == "logs"
        };
        let runs =
            |&at: &usize| self.steps[at].effect() == Effect::Runs && !relays(&self.steps[at]);
        if self.is_check() {
            self.checks.clone()
        } else {
            (0..self.steps.len()).filter(runs).collect()
        }
    }

    pub(super) fn changes_files(&self) -> bool {
        shell::changes_files(&self.call.input, &self.steps)
    }

    pub(super) fn only_views(&self) -> bool {
        self.steps.iter().all(|step| step.effect() == Effect::Views)
    }

    /// Whether a failure of step `at` would have been the whole command's exit code.
    fn decides_exit(&self, at: usize) -> bool {
        let (last, before) = self.steps[at..].split_last().expect("`at` is a step");
        last.then != Link::Background && before.iter().all(|step| step.then == Link::And)
    }

    fn outcome(&self) -> Outcome {
        let (
            Call {
                outcome, output, ..
            },
            subjects,
        ) = (self.call, self.subjects());
        let failed = match subjects.first() {
            None => false,
            Some(&first) if *outcome == Outcome::Ok && self.decides_exit(first) => {
                self.is_check() && runners::shows_failing_test(output)
            }
            Some(_) => runners::shows_failure(output) || self.missing_program().is_some(),
        };
        if failed { Outcome::Failed } else { *outcome }
    }

    pub(super) fn missing_program(&self) -> Option<&'a str> {
        let name = runners::missing_program(&self.call.output)?;
        (!self.only_views() || self.steps.iter().any(|step| step.program() == name)).then_some(name)
    }

    /// How the checks themselves ended, which a later step or a filter can hide.
    pub(super) fn verdict(&self) -> Outcome {
        let (Some(&first), Some(&last)) = (self.checks.first(), self.checks.last()) else {
            return self.call.outcome;
        };
        let (output, after) = (self.call.output.as_str(), &self.steps[last + 1..]);
        let is_searched = after
            .iter()
            .any(|step| matches!(step.program(), "grep" | "rg" | "egrep"));
        match self.call.outcome {
            Outcome::Failed if after.is_empty() || runners::shows_failure(output) => {
                Outcome::Failed
            }
            Outcome::Failed if first == last && runners::shows_success(output) => Outcome::Ok,
            Outcome::Failed if is_searched && self.missing_program().is_none() => Outcome::Unknown,
            Outcome::Ok if self.decides_exit(first) => Outcome::Ok,
            Outcome::Ok | Outcome::Unknown if after.iter().any(|step| cuts_short(step, output)) => {
                Outcome::Unknown
            }
            Outcome::Ok
                if !is_searched
                    && is_silent(output)
                    && self.steps[last].targets.is_empty()
                    && self.steps[last].then == Link::Pipe =>
            {
                Outcome::Ok
            }
            Outcome::Ok if runners::shows_success(output) => Outcome::Ok,
            // A `!` command has no exit code in some hosts.
            Outcome::Unknown
                if self.call.name == "user_shell" && runners::shows_success(output) =>
            {
                Outcome::Ok
            }
            Outcome::Ok => Outcome::Unknown,
            other => other,
        }
    }

    /// The same for runs of one check that differ only in filters, variables and verbosity.
    pub(super) fn key(&self) -> String {
        let forms: Vec<String> = self
            .shown_steps()
            .map(|at| normal_form(&self.steps[at]))
            .collect();
        forms.join(" && ")
    }

    /// What to run again: the checks alone, or the command without its comments and messages.
    pub(super) fn text(&self) -> String {
        let mut text = String::new();
        let mut shown = self.shown_steps().peekable();
        while let Some(at) = shown.next() {
            text += &without_prose(&self.steps[at].words);
            text += match self.steps[at].then {
                _ if shown.peek().is_none() => "",
                Link::Pipe if shown.peek() == Some(&(at + 1)) => " | ",
                Link::And => " && ",
                _ => "; ",
            };
        }
        text
    }

    fn shown_steps(&self) -> impl Iterator<Item = usize> {
        let is_filler = |step: &Step| {
            step.words.is_empty() || matches!(step.program(), "cd" | "echo" | "printf")
        };
        let all_filler = self.steps.iter().all(is_filler);
        (0..self.steps.len()).filter(move |at| match self.is_check() {
            true => self.checks.binary_search(at).is_ok(),
            false => all_filler || !is_filler(&self.steps[*at]),
        })
    }
}

/// The host's outcome, or `Failed` where the output shows a failure that the exit code hides.
pub(super) fn outcome(call: &Call) -> Outcome {
    match call.outcome {
        Outcome::Failed | Outcome::Interrupted => call.outcome,
        _ => Command::of(call).map_or(call.outcome, |command| command.outcome()),
    }
}

fn normal_form(step: &Step) -> String {
    std::iter::once(step.program())
        .chain(scope::significant_arguments(step))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Commit messages, pull request bodies and inline scripts are a model's writing.
fn without_prose(words: &[&str]) -> String {
    let mut shown = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let option = at.checked_sub(1).map_or("", |before| words[before]);
        let is_message = matches!(
            option,
            "-m" | "-am" | "-qm" | "-qam" | "--message" | "--body" | "--title" | "--notes"
        );
        let is_sentence = word.contains(' ')
            && (is_message || word.starts_with("--message=") || word.starts_with("body="));
        shown.push(if word.contains('\n') || is_sentence {
            "…"
        } else {
            word
        });
    }
    shown.join(" ")
}

/// `head` may have stopped reading before the verdict.
fn cuts_short(step: &Step, output: &str) -> bool {
    let limit = || {
        step.arguments()
            .iter()
            .find_map(|word| word.trim_start_matches(['-', 'n']).parse().ok())
    };
    step.program() == "head" && output.lines().count() >= limit().unwrap_or(10)
}

pub(super) fn is_silent(output: &str) -> bool {
    matches!(
        output.trim(),
        "" | "(no output)" | "(Bash completed with no output)" | "(No content)"
    )
}

impl History {
    /// The last check that began in that span; with no `to`, since `from`.
    pub(crate) fn last_check_between(
        &self,
        from: Timestamp,
        to: Option<Timestamp>,
    ) -> Option<CheckResult> {
        let in_span = |call: &&Call| {
            call.time
                .is_some_and(|time| from <= time && to.is_none_or(|to| time <= to))
        };
        let check = self
            .calls()
            .rev()
            .filter(in_span)
            .filter_map(Command::of)
            .find(Command::is_check)?;
        Some(CheckResult {
            id: format!("T{}", check.call.number),
            command: check.text(),
            outcome: check.verdict(),
        })
    }
}
