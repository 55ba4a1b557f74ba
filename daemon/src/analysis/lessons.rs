//! Lessons are only what the order of outcomes and edits proves. They name no cause.

use std::collections::{HashMap, HashSet};

use pi_refactor_protocol::Outcome;

use super::excerpt::complaints;
use super::failures::{Failure, Sequel, Standing};
use super::runs::{Change, Misfire, Run, Runs, State, grouped};

/// Of an attempt's failures that were mended, only the newest few that outlasted several edits are worth a reader's time.
const MOST_MENDED: usize = 3;

/// A program that the shell could not find.
pub(crate) struct Missing<'h, 'a> {
    pub(crate) program: &'a str,
    pub(crate) runs: Vec<&'h Run<'a>>,
    /// A later run of the very same command, which found it.
    pub(crate) rerun: Option<&'h Run<'a>>,
}

/// What led to a failure, what it outlasted and what ended it.
pub(crate) struct Story<'h, 'a> {
    pub(crate) last: &'h Run<'a>,
    /// From a pass to this failure.
    pub(crate) broke: Option<Turnabout<'h, 'a>>,
    pub(crate) outlasted: Option<Outlasted<'h, 'a>>,
    /// A run in which an earlier attempt's changes left the same failure.
    pub(crate) earlier_attempt: Option<&'h Run<'a>>,
    /// From this failure to a pass.
    pub(crate) mended: Option<Turnabout<'h, 'a>>,
}

pub(crate) struct Turnabout<'h, 'a> {
    pub(crate) from: &'h Run<'a>,
    pub(crate) to: &'h Run<'a>,
    pub(crate) edits: &'h [Change<'a>],
    /// Nothing ran in between that could have changed a file.
    pub(crate) is_undisturbed: bool,
}

pub(crate) struct Outlasted<'h, 'a> {
    pub(crate) runs: Vec<&'h Run<'a>>,
    pub(crate) edits: &'h [Change<'a>],
    /// Each run said what went wrong, and the same. Two bare verdicts may hide different causes.
    pub(crate) is_the_same: bool,
}

/// Newest first. A program that also ran without a complaint is not missing, whatever one shell said.
pub(crate) fn missing<'h, 'a>(history: &'h Runs<'a>) -> Vec<Missing<'h, 'a>> {
    let name = |run: &Run<'a>| match run.misfire {
        Some(Misfire::MissingProgram(program)) => Some(program),
        _ => None,
    };
    let groups = grouped(
        history
            .runs
            .iter()
            .filter_map(|run| Some((name(run)?, run))),
    );
    let lesson = |runs: Vec<&'h Run<'a>>| {
        let last = runs[runs.len() - 1];
        let program = name(last)?;
        let is_rerun = |run: &&Run<'a>| run.call.input == last.call.input && name(run).is_none();
        let rerun = history.after(last).iter().find(is_rerun);
        let finds_it = |run: &Run| {
            run.call.outcome == Outcome::Ok
                && !run.call.output.contains("not found")
                && run.programs.iter().any(|(own, _)| *own == program)
        };
        let is_there = history
            .runs
            .iter()
            .find(|run| finds_it(run))
            .is_some_and(|run| rerun.is_none_or(|it| run.call.number < it.call.number));
        (!is_there).then_some(Missing {
            program,
            runs,
            rerun,
        })
    };
    groups
        .into_iter()
        .rev()
        .take(20)
        .filter_map(lesson)
        .collect()
}

/// Newest first.
pub(crate) fn stories<'h, 'a>(
    history: &'h Runs<'a>,
    failures: &[Failure<'h, 'a>],
) -> Vec<Story<'h, 'a>> {
    let (mut stories, mut mended, mut told) = (Vec::new(), HashMap::new(), HashSet::new());
    for failure in failures {
        let last = failure.last();
        if last.verdict != Outcome::Failed
            || !last.tries_the_code
            || told.contains(&last.call.number)
        {
            continue;
        }
        let stretch = last_stretch(history, failure);
        let story = story(history, failure, stretch);
        let persisted = story.outlasted.is_some() || story.earlier_attempt.is_some();
        let needed_no_edit = story.mended.as_ref().is_some_and(|it| it.is_undisturbed);
        let is_telling = match failure.is_open() || stretch[0].is_at_start() {
            true => persisted || story.broke.is_some() || story.mended.is_some(),
            false => {
                let count: &mut usize = mended.entry(last.attempt).or_default();
                let was_stubborn = story.earlier_attempt.is_some()
                    || story
                        .outlasted
                        .as_ref()
                        .is_some_and(|it| it.edits.len() > 1);
                let is_more_than_a_slip = (was_stubborn
                    && (!last.tests.is_empty() || failure.standing == Standing::Unresolved))
                    || (needed_no_edit && last.is_check());
                *count += usize::from(is_more_than_a_slip);
                is_more_than_a_slip && *count <= MOST_MENDED
            }
        };
        told.extend(stretch.iter().map(|run| run.call.number));
        stories.extend(is_telling.then_some(story));
    }
    stories
}

/// A pass in between means that the failure came back, not that it survived.
fn last_stretch<'f, 'h, 'a>(history: &Runs, failure: &'f Failure<'h, 'a>) -> &'f [&'h Run<'a>] {
    let breaks = |pair: &[&Run]| {
        pair[0].attempt != pair[1].attempt || history.passed_between(pair[0], pair[1])
    };
    let start = failure
        .sightings
        .windows(2)
        .rposition(breaks)
        .map_or(0, |at| at + 1);
    &failure.sightings[start..]
}

fn story<'h, 'a>(
    history: &'h Runs<'a>,
    failure: &Failure<'h, 'a>,
    stretch: &[&'h Run<'a>],
) -> Story<'h, 'a> {
    let (first, last) = (stretch[0], failure.last());
    let turnabout = |from: &'h Run<'a>, to: &'h Run<'a>| {
        let edits = history.edits_between(from, to);
        let is_undisturbed = from.is_undisturbed_until(to);
        let is_stashed = from.state == State::Stashed || to.state == State::Stashed;
        // Otherwise something happened that the transcript does not explain.
        ((is_undisturbed || !edits.is_empty()) && !is_stashed).then_some(Turnabout {
            from,
            to,
            edits,
            is_undisturbed,
        })
    };
    let own = complaints(&last.call.output, &last.tests);
    let says_the_same = |run: &&Run| {
        let others = complaints(&run.call.output, &run.tests);
        !own.is_empty() && own.iter().all(|it| others.contains(it))
    };
    let edits = history.edits_between(first, last);
    let is_an_earlier_try = |run: &&Run| run.attempt != last.attempt && !run.is_at_start();
    let earlier_attempt = failure.sightings.iter().copied().rfind(is_an_earlier_try);
    let pass_before = history
        .verdict_before(first)
        .filter(|run| run.verdict == Outcome::Ok);
    Story {
        last,
        broke: pass_before.and_then(|pass| turnabout(pass, first)),
        outlasted: (!edits.is_empty()).then(|| Outlasted {
            runs: stretch.to_vec(),
            edits,
            is_the_same: stretch.iter().all(says_the_same),
        }),
        earlier_attempt: earlier_attempt
            .filter(|run| !failure.recurs && !last.is_at_start() && says_the_same(run)),
        mended: match failure.sequel {
            Some(Sequel::Passed(pass)) if pass.attempt == last.attempt => turnabout(last, pass),
            _ => None,
        },
    }
}
