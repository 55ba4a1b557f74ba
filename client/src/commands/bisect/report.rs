//! What a bisect found, as JSON and in words.

use pi_refactor_protocol::{Stage, StageKind, Stages};
use serde::Serialize;

use super::search::Conclusion;
use crate::output::{BOLD, escape, escape_lines, paint};
use crate::render::{first_words, paragraphs, section};

#[derive(Default, Serialize)]
pub(super) struct Report {
    /// `broke`, `passes_now`, `never_passed` or `undecided`.
    pub(super) outcome: &'static str,
    pub(super) first_bad: Option<u32>,
    /// Null too if skips hide it, or if the change was none of that turn's steps.
    pub(super) first_bad_step: Option<u32>,
    pub(super) last_good: Option<u32>,
    /// The session that `first_bad` counts in.
    pub(super) session: String,
    /// It was a change before that turn began; with no `first_bad`, after the last had ended.
    pub(super) between_turns: bool,
    /// False if a skipped stage before `first_bad` may be to blame.
    pub(super) exact: bool,
    pub(super) words: Option<String>,
    pub(super) files: Vec<String>,
    /// The last lines of the earliest run that failed.
    pub(super) output: String,
    pub(super) runs: usize,
    /// Of what changed during the runs.
    pub(super) backups: Vec<String>,
    pub(super) warnings: Vec<String>,
    /// The part of `first_bad` that is to blame, if that is not all of it.
    #[serde(skip)]
    pub(super) within_turn: Option<Stage>,
}

impl Report {
    pub(super) fn conclude(&mut self, conclusion: Conclusion, stages: &Stages) {
        self.session = stages.session.clone();
        self.outcome = match conclusion {
            Conclusion::PassesNow => {
                self.last_good = stages.stages.last().map(|stage| stage.through);
                "passes_now"
            }
            Conclusion::NeverPassed => "never_passed",
            Conclusion::Undecided => "undecided",
            Conclusion::Broke {
                last_good,
                first_bad,
            } => {
                let culprit = &stages.stages[first_bad];
                self.first_bad = culprit.number;
                self.last_good = Some(stages.stages[last_good].through);
                self.session = culprit.session.clone();
                self.between_turns = culprit.kind == StageKind::BetweenTurns;
                self.exact = last_good + 1 == first_bad;
                self.words = culprit.words.clone();
                self.files = culprit.files.clone();
                "broke"
            }
        };
    }

    /// `stages` are those within the turn.
    pub(super) fn narrow(&mut self, stages: &[Stage], first_bad: usize) {
        let culprit = &stages[first_bad];
        self.first_bad_step = culprit.step.filter(|_| culprit.kind == StageKind::Step);
        self.files = culprit.files.clone();
        let is_all_of_it = stages.len() == 2 && self.first_bad_step.is_some();
        self.within_turn = (!is_all_of_it).then(|| culprit.clone());
    }

    /// `names_session` is for a user who chose one.
    pub(super) fn text(
        &self,
        conclusion: Conclusion,
        stages: &Stages,
        names_session: bool,
    ) -> String {
        match conclusion {
            Conclusion::PassesNow => "It passes now, so nothing broke it.".into(),
            Conclusion::NeverPassed => {
                let verdict = "It fails at the start too, so no turn is to blame.\n\
                    If the test was written later, hold it still with --keep PATH.";
                paragraphs([self.failure(), Some(verdict.into())])
            }
            Conclusion::Undecided => "Too many runs were skipped to tell.".into(),
            Conclusion::Broke {
                last_good,
                first_bad,
            } => {
                let suspects = &stages.stages[last_good + 1..=first_bad];
                let is_elsewhere = |stage: &Stage| names_session || stage.session != stages.session;
                let (blame, suspect) = match &self.within_turn {
                    Some(part) => (
                        blame_one(part, self.words.as_deref(), &stages.session),
                        part,
                    ),
                    None => (blame(suspects, &stages.session), &suspects[0]),
                };
                let commands = next_steps(&stages.stages[last_good], suspect, is_elsewhere);
                paragraphs([self.failure(), Some(blame), commands])
            }
        }
    }

    fn failure(&self) -> Option<String> {
        let lines = escape_lines(&self.output).replace('\n', "\n  ");
        let heading = paint(BOLD, "The end of the earliest failure");
        (!lines.is_empty()).then(|| format!("{heading}\n  {lines}"))
    }
}

fn blame(suspects: &[Stage], session: &str) -> String {
    let [culprit] = suspects else {
        let names = suspects.iter().map(|stage| name(stage, session));
        let heading = "One of these broke it. Skipped runs hide which";
        return section(heading, suspects.len(), names).unwrap_or_default();
    };
    blame_one(culprit, culprit.words.as_deref(), session)
}

/// `words` are those of its turn's prompt.
fn blame_one(culprit: &Stage, words: Option<&str>, session: &str) -> String {
    let mut sentence = format!("{} broke it.", name(culprit, session));
    sentence[..1].make_ascii_uppercase();
    let mut lines = vec![paint(BOLD, sentence)];
    let words = words.filter(|words| !words.is_empty());
    lines.extend(words.map(|words| format!("> {}", first_words(words, 300))));
    let call = culprit
        .words
        .as_deref()
        .filter(|_| culprit.kind == StageKind::Step);
    lines.extend(call.map(|call| format!("The step: {}", first_words(call, 300))));
    let files = culprit.files.iter().map(|path| escape(path));
    paragraphs([
        Some(lines.join("\n")),
        section("Files", culprit.files.len(), files),
    ])
}

/// The change that led to the stage.
fn name(stage: &Stage, session: &str) -> String {
    let name = match (stage.kind, stage.number) {
        (StageKind::Turn, Some(number)) => format!("turn {number}"),
        (StageKind::Step, Some(number)) => format!("step {number}.{}", stage.step.unwrap_or(1)),
        (StageKind::BetweenSteps, Some(number)) => {
            format!("a change during turn {number} that was none of its steps")
        }
        (StageKind::Checkpoint, Some(number)) => format!("a change up to checkpoint {number}"),
        (_, Some(1)) => "a change before turn 1".into(),
        (_, Some(number)) => format!(
            "a change between turns {} and {number}",
            stage.through.min(number - 1)
        ),
        (_, None) => "a change since the last turn or checkpoint".into(),
    };
    name + &of_session(stage, session)
}

/// The stage itself.
pub(super) fn label(stage: &Stage, session: &str) -> String {
    let Some(place) = &stage.place else {
        return "As it is now".into();
    };
    let label = match place.number {
        0 => "At the start".into(),
        number if place.step.is_some() => {
            let side = if place.after { "After" } else { "Before" };
            format!("{side} step {number}.{}", place.step.unwrap_or(1))
        }
        number if place.after => format!("After turn {number}"),
        number if stage.through < number || stage.kind == StageKind::BetweenTurns => {
            format!("Before turn {number}")
        }
        number if stage.kind == StageKind::Start => format!("At the start, number {number}"),
        number => format!("At checkpoint {number}"),
    };
    label + &of_session(stage, session)
}

fn of_session(stage: &Stage, session: &str) -> String {
    match stage.session == session {
        true => String::new(),
        false => format!(" of the earlier session {}", escape(&stage.session)),
    }
}

fn next_steps(
    last_good: &Stage,
    suspect: &Stage,
    is_elsewhere: impl Fn(&Stage) -> bool,
) -> Option<String> {
    let flag = |stage: &Stage| {
        let session = shlex::try_quote(&stage.session)
            .ok()
            .filter(|_| is_elsewhere(stage));
        session.map_or_else(String::new, |session| {
            format!(" --session {}", escape(&session))
        })
    };
    if let (StageKind::Step, Some(turn), Some(step)) = (suspect.kind, suspect.number, suspect.step)
    {
        let session = flag(suspect);
        return Some(format!(
            "To take the files back to before that step:\n  pi-refactor rewind {turn}.{step}{session}\n\
             To take out that step alone:\n  pi-refactor revert {turn}.{step}{session}\n\
             To start afresh from its turn:\n  pi-refactor refactor --from {turn}{session}"
        ));
    }
    // No checkpoint has the turn's work without that change.
    if suspect.kind == StageKind::BetweenSteps {
        return None;
    }
    if let (StageKind::Turn, Some(number)) = (suspect.kind, suspect.number) {
        let session = flag(suspect);
        return Some(format!(
            "To take the files back to before that turn:\n  pi-refactor rewind {number}{session}\n\
             To start afresh from there:\n  pi-refactor refactor --from {number}{session}"
        ));
    }
    let place = last_good.place.as_ref()?;
    let after = if place.after { " --after" } else { "" };
    Some(format!(
        "To take the files back to when it last passed:\n  pi-refactor rewind {}{after}{}",
        place.number,
        flag(last_good)
    ))
}
