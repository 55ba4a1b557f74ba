//! How a racer did, and which one wins.

use pi_refactor_protocol::{Host, RacerFailure};
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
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
pub(super) struct Standing {
    pub(super) name: String,
    pub(super) outcome: Outcome,
    pub(super) backup: Option<String>,
    /// What went wrong, in a line.
    pub(super) detail: Option<String>,
    pub(super) denials: Vec<String>,
    /// How long the agent worked.
    pub(super) seconds: f64,
    pub(super) files: Vec<String>,
    /// Added and removed. `None` with no backup, or one whose patch is too large to be sent.
    pub(super) lines: Option<usize>,
    pub(super) changed_tests: Vec<String>,
    pub(super) tokens: Option<u64>,
    pub(super) cost_usd: Option<f64>,
    pub(super) host: Option<Host>,
    pub(super) session: Option<String>,
    /// Its denials are why it has the outcome `error`.
    #[serde(skip)]
    pub(super) was_denied: bool,
    /// What the check printed, if it failed.
    #[serde(skip)]
    pub(super) check_output: Option<String>,
    #[serde(skip)]
    pub(super) warnings: Vec<String>,
}

impl Standing {
    /// The outcome in a word or two.
    pub(super) fn verdict(&self) -> String {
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
    let best = passed.min_by_key(|(_, it)| {
        let lines = it.lines.unwrap_or(usize::MAX);
        (!it.changed_tests.is_empty(), lines, it.files.len())
    });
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
