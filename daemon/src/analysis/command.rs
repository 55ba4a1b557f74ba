//! Reads a command: which of its steps are checks, and how to run those again.

use super::runners;
use super::scope::{self, Scope};
use crate::trace::patterns::is_among;
use crate::trace::shell::{self, Effect, Link, Step};
use crate::trace::{Call, Kind, paths};

/// Stands for a model's writing inside a command.
pub(super) const ELLIPSIS: &str = "…";

pub(crate) struct Command<'a> {
    pub(super) call: &'a Call,
    pub(super) steps: Vec<Step<'a>>,
    /// The steps that build, test or lint.
    pub(super) checks: Vec<usize>,
}

impl<'a> Command<'a> {
    pub(crate) fn of(call: &'a Call) -> Option<Self> {
        let steps = (call.kind == Kind::Command).then(|| shell::steps(&call.input))?;
        let checks = (0..steps.len())
            .filter(|&at| is_check(&steps[at]))
            .collect();
        Some(Self {
            call,
            steps,
            checks,
        })
    }

    pub(super) fn is_check(&self) -> bool {
        !self.checks.is_empty()
    }

    pub(super) fn check_steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.checks.iter().map(|&at| &self.steps[at])
    }

    pub(super) fn scopes(&self) -> Vec<Scope<'a>> {
        self.check_steps().map(Scope::of).collect()
    }

    pub(super) fn uses(&self, program: &str) -> bool {
        self.steps.iter().any(|step| step.program() == program)
    }

    /// The first step whose own success the output can show: a check, or else one that does more than show things.
    pub(super) fn subject(&self) -> Option<usize> {
        let runs = |step: &Step| step.effect() == Effect::Runs && !relays(step);
        self.checks
            .first()
            .copied()
            .or_else(|| self.steps.iter().position(runs))
    }

    pub(crate) fn only_views(&self) -> bool {
        self.steps.iter().all(|step| step.effect() == Effect::Views)
    }

    /// Whether it runs a program that is no check and of which nothing is known, so that files may have changed.
    pub(super) fn runs_the_unknown(&self) -> bool {
        let mut steps = self.steps.iter().enumerate();
        steps.any(|(at, step)| {
            step.effect() != Effect::Views && !relays(step) && !self.checks.contains(&at)
        })
    }

    /// Whether a failure of step `at` would have been the whole command's exit code.
    pub(super) fn decides_exit(&self, at: usize) -> bool {
        let sets = |step: &&Step| step.program() == "set";
        let mut options = self.steps[..at]
            .iter()
            .filter(sets)
            .flat_map(Step::arguments);
        let stops_at_errors = options.clone().any(|it| it.starts_with("-e"));
        let pipes_fail = options.any(|it| *it == "pipefail");
        let (last, before) = self.steps[at..].split_last().expect("`at` is a step");
        let mut is_skipped = false;
        let passes_on = |step: &Step| {
            // After `&&`, a whole pipeline is skipped.
            is_skipped |= step.then == Link::And;
            match step.then {
                Link::And => true,
                Link::Pipe => pipes_fail || is_skipped,
                Link::Sequence => stops_at_errors,
                Link::Or | Link::Background => false,
            }
        };
        !self.steps[at].is_conditional
            && last.then != Link::Background
            && before.iter().all(passes_on)
    }

    /// The exit code of step `at`, if the command prints it: with `; echo "exit $?"` or `&& echo OK`.
    pub(super) fn echoed_code(&self, at: usize) -> Option<i32> {
        let end = (at..self.steps.len()).find(|&it| self.steps[it].then != Link::Pipe)?;
        let echo = self
            .steps
            .get(end + 1)
            .filter(|it| it.program() == "echo")?;
        let words: Vec<&str> = echo
            .arguments()
            .iter()
            .map(|it| shell::unquote(it))
            .collect();
        let (text, mut lines) = (words.join(" "), self.call.output.lines());
        let variable = if end == at { "$?" } else { "${PIPESTATUS[0]}" };
        match self.steps[end].then {
            _ if self.steps[at].is_conditional => None,
            Link::And if end == at && self.call.input.matches(&text).count() == 1 => {
                lines.any(|line| line == text).then_some(0)
            }
            Link::Sequence => {
                let (before, after) = text.split_once(variable)?;
                let code =
                    |line: &str| line.strip_prefix(before)?.strip_suffix(after)?.parse().ok();
                lines.filter_map(code).max()
            }
            _ => None,
        }
    }

    /// The same for runs of one check that differ only in filters, variables and verbosity.
    pub(super) fn key(&self) -> String {
        let folder = self.call.folder.as_deref().unwrap_or_default();
        let form = |at: usize| {
            let step = &self.steps[at];
            format!(
                "{} in {}",
                normal_form(step),
                paths::join(folder, &step.folder)
            )
        };
        self.subjects()
            .into_iter()
            .map(form)
            .collect::<Vec<_>>()
            .join(" && ")
    }

    /// What to run again: the checks with the variables that they need, or the command without its comments and messages.
    pub(crate) fn text(&self) -> String {
        let mut shown = self.subjects();
        if let Some(&last) = self.checks.last() {
            shown.extend((0..last).filter(|&at| self.prepares_checks(at)));
            shown.sort_unstable();
        }
        shown.dedup_by_key(|at| self.steps[*at].within.map(str::as_ptr).ok_or(*at));
        let mut text = String::new();
        for (place, &at) in shown.iter().enumerate() {
            text += &self.step_text(&self.steps[at]);
            text += match (self.steps[at].then, shown.get(place + 1)) {
                (_, None) => "",
                (Link::Pipe, Some(&next)) if next == at + 1 && self.steps[at].within.is_none() => {
                    " | "
                }
                (Link::And, _) => " && ",
                _ => "; ",
            };
        }
        text
    }

    fn prepares_checks(&self, at: usize) -> bool {
        let step = &self.steps[at];
        let is_used = |word: &&str| {
            let name = word.split('=').next().unwrap_or_default();
            let uses = [format!("${name}"), format!("${{{name}")];
            let mut later = self.steps[at + 1..]
                .iter()
                .filter(|it| it.sets_up() || is_check(it));
            later.any(|it| {
                it.words
                    .iter()
                    .any(|word| uses.iter().any(|used| word.contains(used)))
            })
        };
        match step.program() {
            "set" => false,
            "" => step
                .words
                .iter()
                .any(|word| word.starts_with("PATH=") || is_used(word)),
            _ => step.sets_up(),
        }
    }

    fn step_text(&self, step: &Step) -> String {
        let text = match step.within {
            Some(whole) if self.is_check() => on_one_line(whole),
            Some(whole) if !whole.contains(['\n', '\'', '"']) => whole.into(),
            _ => without_prose(&step.words),
        };
        match step.folder.as_str() {
            folder if folder.is_empty() || step.within.is_some() || step.sets_up() => text,
            folder if folder.contains([' ', '$']) => format!("(cd \"{folder}\" && {text})"),
            folder => format!("(cd {folder} && {text})"),
        }
    }

    /// The checks, or else all steps that say something of what the command is.
    fn subjects(&self) -> Vec<usize> {
        if self.is_check() {
            return self.checks.clone();
        }
        let tells = |&at: &usize| {
            let step = &self.steps[at];
            let says_prose = matches!(step.program(), "echo" | "printf")
                && step.words.iter().any(|it| it.contains(['\'', '"']));
            !step.words.is_empty() && step.program() != "cd" && !says_prose
        };
        let telling: Vec<usize> = (0..self.steps.len()).filter(tells).collect();
        if telling.is_empty() {
            (0..self.steps.len()).collect()
        } else {
            telling
        }
    }
}

/// A program in a temporary folder is an experiment, whatever its name.
fn is_check(step: &Step) -> bool {
    let path = step
        .invocation()
        .first()
        .map_or("", |word| shell::unquote(word));
    let is_temporary = |path: &str| paths::in_temporary_folder(path).is_some();
    let runs_a_script = matches!(
        step.program().trim_end_matches(['3', '.']),
        "sh" | "bash" | "node" | "python" | "tsx" | "bun"
    );
    let is_experiment = is_temporary(path) || (runs_a_script && is_temporary(step.subcommand()));
    step.effect() == Effect::Runs && !is_experiment && runners::is_check(&normal_form(step))
}

/// Its output is someone else's.
fn relays(step: &Step) -> bool {
    matches!(step.program(), "gh" | "glab" | "curl" | "wget" | "git") || step.subcommand() == "logs"
}

fn normal_form(step: &Step) -> String {
    let words = std::iter::once(step.program()).chain(scope::significant_arguments(step));
    words.collect::<Vec<_>>().join(" ")
}

/// A loop or a `bash -c`, if it means the same on one line.
fn on_one_line(statement: &str) -> String {
    let statement = statement.replace("\\\n", " ");
    let lines = statement.lines().map(str::trim);
    let lines: Vec<&str> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let needs_its_break = |line: &&str| {
        let is_open = |quote| line.matches(quote).count() % 2 == 1;
        line.contains("<<") || line.contains(" #") || is_open('\'') || is_open('"')
    };
    let Some((last, before)) = lines.split_last() else {
        return String::new();
    };
    if before.iter().any(needs_its_break) {
        return format!("{} {ELLIPSIS}", lines[0]);
    }
    let mut text = String::new();
    for line in before {
        let last_word = line.rsplit([' ', ';']).next().unwrap_or_default();
        let goes_on = matches!(last_word, "do" | "then" | "else" | "in" | "{")
            || line.ends_with(['&', '|', ';']);
        text.extend([*line, if goes_on { " " } else { "; " }]);
    }
    text + last
}

/// Commit messages, pull request bodies and inline scripts are a model's writing.
pub(super) fn without_prose(words: &[&str]) -> String {
    const OPTIONS: &str = "-m -am -qm -qam --message --body --title --notes --comment";
    let mut shown = Vec::new();
    // `pytest -m 'not slow'` picks tests.
    let has_messages = !words.iter().any(|word| word.ends_with("pytest"));
    for (at, word) in words.iter().enumerate() {
        let option = at.checked_sub(1).map_or("", |before| words[before]);
        let is_message = (has_messages && is_among(option, OPTIONS))
            || ["--message=", "--body=", "--title=", "body="]
                .iter()
                .any(|it| shell::unquote(word).starts_with(it));
        let is_prose = word.contains('\n') || (is_message && word.contains(' '));
        shown.push(if is_prose { ELLIPSIS } else { word });
    }
    shown.join(" ")
}
