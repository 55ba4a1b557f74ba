//! Finds the checks that no table knows: a command that was run again after an edit, and that failed at least once.

use std::collections::HashMap;

use pi_refactor_protocol::Outcome;

use super::acts::Act;
use super::command::Command;
use super::deeds::kind_of;
use super::misfires::misfire;
use crate::trace::patterns::is_among;
use crate::trace::shell::{Effect, Link, Step};

#[derive(Default)]
struct Repeats {
    /// The place of each run, with the steps that would be its checks.
    runs: Vec<(usize, Vec<usize>)>,
    edits_before_first: usize,
    spans_an_edit: bool,
    has_failed: bool,
}

pub(super) fn mark_as_checks(acts: &mut [Act]) {
    let (mut by_words, mut edits) = (HashMap::<_, Repeats>::new(), 0);
    for (at, act) in acts.iter().enumerate() {
        edits += usize::from(act.change.is_some() || act.call.after_unseen_work);
        let Some((command, steps)) = act
            .command
            .as_ref()
            .and_then(|it| Some((it, trying_steps(it)?)))
        else {
            continue;
        };
        let words: Vec<_> = steps
            .iter()
            .map(|&it| command.steps[it].invocation().join(" "))
            .collect();
        let repeats = by_words.entry((&act.call.folder, words)).or_default();
        if repeats.runs.is_empty() {
            repeats.edits_before_first = edits;
        }
        repeats.spans_an_edit |= edits > repeats.edits_before_first;
        repeats.has_failed |= act.call.outcome == Outcome::Failed && misfire(command).is_none();
        repeats.runs.push((at, steps));
    }
    let checks = by_words
        .into_values()
        .filter(|it| it.spans_an_edit && it.has_failed);
    for (at, steps) in checks.flat_map(|it| it.runs).collect::<Vec<_>>() {
        if let Some(command) = &mut acts[at].command {
            command.checks = steps;
        }
    }
}

/// The steps whose result an edit could change. Scripts that are given on the spot look alike, and are not the same.
fn trying_steps(command: &Command) -> Option<Vec<usize>> {
    let tries = |step: &Step| {
        step.effect() == Effect::Runs
            && step.then != Link::Background
            && !is_among(step.program(), "git gh glab kill pkill killall open")
            && !is_among(step.subcommand(), "install i ci sync")
            && kind_of(step).is_none()
    };
    if command.is_check() || command.call.input.contains("<<") {
        return None;
    }
    let steps: Vec<usize> = (0..command.steps.len())
        .filter(|&at| tries(&command.steps[at]))
        .collect();
    (!steps.is_empty()).then_some(steps)
}
