//! Each check with its last result, and what the next attempt should do about it.

use std::cmp::Reverse;
use std::collections::HashMap;

use pi_refactor_protocol::Outcome;

use super::changes::is_foreign;
use super::failures::{Failure, Standing};
use super::runs::{Run, Runs};
use super::scope::Scope;

/// How many of the newest checks are looked into, besides the open ones.
const MOST_COMPARED: usize = 200;

/// One check's runs.
pub(crate) struct Check<'h, 'a> {
    pub(crate) runs: Vec<&'h Run<'a>>,
    pub(crate) duty: Duty,
    /// The run that shows why.
    pub(crate) proof: &'h Run<'a>,
    /// A failure of its is open, if only with changes that are gone.
    pub(crate) is_open: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Duty {
    /// It failed at base, or at the end without having passed at base.
    MakePass,
    KeepPassing,
    /// Its result on the last changes is not known.
    RunAgain,
}

impl<'h, 'a> Check<'h, 'a> {
    pub(crate) fn newest(&self) -> &'h Run<'a> {
        self.runs[self.runs.len() - 1]
    }

    /// Its last verdict says more than a later run that had none.
    pub(crate) fn last(&self) -> &'h Run<'a> {
        self.runs
            .iter()
            .copied()
            .rfind(|run| run.has_verdict())
            .unwrap_or(self.newest())
    }

    /// With the run that shows why. `None` if it has nothing to tell the retry.
    fn duty(&self, standings: &HashMap<u32, Standing>) -> Option<(Duty, &'h Run<'a>)> {
        let standing = |run: &Run| standings.get(&run.call.number).copied();
        let (last, newest) = (self.last(), self.newest());
        let verdicts = || self.at_start().into_iter().chain([last]);
        if let Some(run) = verdicts().find(|run| standing(run) == Some(Standing::Open)) {
            return Some((Duty::MakePass, run));
        }
        if let Some(run) = verdicts().find(|run| run.verdict == Outcome::Ok) {
            return Some((Duty::KeepPassing, run));
        }
        let is_undecided = !newest.has_verdict() && newest.edits_after == 0;
        (is_undecided || standing(last) == Some(Standing::Unresolved))
            .then_some((Duty::RunAgain, newest))
    }

    /// The least comes first.
    fn interest(&self) -> impl Ord + use<> {
        let (newest, length) = (self.newest(), self.proof.text.len());
        (
            newest.edits_after > 10,
            length > 120,
            Reverse(self.runs.len().min(3)),
            length,
        )
    }

    pub(crate) fn at_start(&self) -> Option<&'h Run<'a>> {
        self.runs
            .iter()
            .copied()
            .rfind(|run| run.is_at_start() && run.has_verdict())
    }
}

/// The open ones come first, newest first; then the widest and most used. One that another covers is left out.
pub(crate) fn find<'h, 'a>(
    history: &'h Runs<'a>,
    failures: &[Failure<'h, 'a>],
) -> Vec<Check<'h, 'a>> {
    let standings = standings(failures);
    let mut checks = Vec::new();
    for (age, runs) in history.checks().into_iter().rev().enumerate() {
        let newest = runs[runs.len() - 1];
        let check = Check {
            runs,
            duty: Duty::RunAgain,
            proof: newest,
            is_open: false,
        };
        let is_covered = || age >= MOST_COMPARED || history.pass_after(newest).is_some();
        let duty = check
            .duty(&standings)
            .filter(|(duty, _)| *duty == Duty::MakePass || !is_covered());
        let Some((duty, proof)) = duty else {
            continue;
        };
        let is_open = duty == Duty::MakePass;
        let pass = is_open.then(|| history.pass_at_start(proof)).flatten();
        let (duty, proof) = pass.map_or((duty, proof), |pass| (Duty::KeepPassing, pass));
        checks.push(Check {
            duty,
            proof,
            is_open,
            ..check
        });
    }
    checks.sort_by_key(|check| (check.duty, (!check.is_open).then(|| check.interest())));
    let mut kept: Vec<Check> = Vec::new();
    for check in checks {
        let to_keep = kept.iter().filter(|it| it.duty == Duty::KeepPassing);
        let wider: Vec<&Scope> = to_keep.flat_map(|it| &it.proof.scopes).collect();
        let is_included = |scope| wider.iter().any(|it| it.includes(scope));
        let adds_nothing = check.proof.scopes.iter().all(is_included);
        let folder = check.proof.call.folder.as_deref();
        let is_in_a_subfolder = folder.is_some_and(|it| !is_foreign(it));
        if check.is_open || check.duty != Duty::KeepPassing || is_in_a_subfolder || !adds_nothing {
            kept.push(check);
        }
    }
    kept
}

/// By call. A failure that is open for its run at base does not make its later runs so.
fn standings(failures: &[Failure]) -> HashMap<u32, Standing> {
    let mut standings = HashMap::new();
    for failure in failures {
        let ended_open = failure.sequel.is_none() && !failure.recurs;
        let shown = failure
            .runs
            .iter()
            .filter(|run| ended_open || run.is_at_start() || !failure.is_open());
        standings.extend(shown.map(|run| (run.call.number, failure.standing)));
    }
    standings
}
