//! How a racer did, and which one wins.

use pi_refactor_protocol::{Host, RacerFailure};
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    NoChange,
    TimedOut,
    /// It crashed, was interrupted, or did not pass after it was denied something.
    #[default]
    Error,
}

impl Outcome {
    fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NoChange => "no_change",
            Self::TimedOut => "timed_out",
            Self::Error => "error",
        }
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Standing {
    pub(crate) name: String,
    pub(crate) outcome: Outcome,
    pub(crate) backup: Option<String>,
    /// What went wrong, in a line.
    pub(crate) detail: Option<String>,
    pub(crate) denials: Vec<String>,
    /// How long the agent worked.
    pub(crate) seconds: f64,
    pub(crate) files: Vec<String>,
    /// Added and removed.
    pub(crate) lines: usize,
    pub(crate) changed_tests: Vec<String>,
    pub(crate) tokens: Option<u64>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) host: Option<Host>,
    pub(crate) session: Option<String>,
    /// Its denials are why it has the outcome `error`.
    #[serde(skip)]
    pub(crate) was_denied: bool,
    /// What the check printed, if it failed.
    #[serde(skip)]
    pub(crate) check_output: Option<String>,
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

impl Standing {
    /// The outcome in a word or two.
    pub(crate) fn verdict(&self) -> String {
        if self.was_denied {
            return "denied".into();
        }
        self.outcome.name().replace('_', " ")
    }

    pub(super) fn may_win(&self) -> bool {
        self.outcome == Outcome::Passed && self.backup.is_some()
    }

    pub(super) fn failure(&self, check: &str) -> Option<RacerFailure> {
        let output = self.check_output.as_ref().or(self.detail.as_ref());
        (self.outcome != Outcome::Passed).then(|| RacerFailure {
            name: self.name.clone(),
            outcome: self.outcome.name().into(),
            check: self.check_output.as_ref().map(|_| check.into()),
            output: output.cloned().unwrap_or_default(),
        })
    }
}

/// Of those that passed: one that left the tests alone, then the smaller change, then the first named.
pub(super) fn winner(standings: &[Standing]) -> Option<usize> {
    let passed = standings.iter().enumerate().filter(|(_, it)| it.may_win());
    let best =
        passed.min_by_key(|(_, it)| (!it.changed_tests.is_empty(), it.lines, it.files.len()));
    best.map(|(racer, _)| racer)
}

/// In a patch, leaving out the files' headers.
pub(super) fn changed_lines(patch: &str) -> usize {
    let (mut count, mut is_in_hunk) = (0, false);
    for line in patch.lines() {
        match line.as_bytes().first() {
            Some(b'@') => is_in_hunk = true,
            Some(b'd') => is_in_hunk = false,
            Some(b'+' | b'-') if is_in_hunk => count += 1,
            _ => {}
        }
    }
    count
}
