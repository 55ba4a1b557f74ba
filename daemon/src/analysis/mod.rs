//! Pure functions from a trace to typed findings. Nothing here writes prose, does I/O or knows a host.
//!
//! | From | Finds |
//! |---|---|
//! | one call | its `command`, with the `verdict` of its checks by the table in `runners`, and the `changes` that it made |
//! | all [`Attempt`]s | [`Findings`]: the task among the `requests`, the `deeds`, `sources` and `files`, and the `runs` |
//! | the runs | `failures`, and from them `lessons` and the state of the `checks` |
//! | one message | what the user [`accepted()`] with it |
//! | one turn after another | `drift` |

mod accepted;
mod acts;
mod changes;
pub(crate) mod checks;
mod command;
pub(crate) mod deeds;
pub(crate) mod drift;
mod edits;
mod excerpt;
pub(crate) mod facts;
pub(crate) mod failures;
pub(crate) mod files;
pub(crate) mod lessons;
mod misfires;
mod phrasing;
pub(crate) mod requests;
mod runners;
pub(crate) mod runs;
mod scope;
mod source_text;
pub(crate) mod sources;
#[cfg(test)]
mod tests;
mod verdict;

pub(crate) use accepted::accepted;
pub(crate) use acts::Attempt;
pub(crate) use command::Command;
pub(crate) use edits::edits;
pub(crate) use excerpt::excerpt;
pub(crate) use verdict::{check_from_root, check_result, outcome};

/// What a task's attempts show.
pub(crate) struct Findings<'a> {
    pub(crate) requests: requests::Requests<'a>,
    pub(crate) deeds: Vec<deeds::Deed<'a>>,
    pub(crate) sources: sources::Sources<'a>,
    pub(crate) files: files::Files,
    pub(crate) runs: runs::Runs<'a>,
}

impl<'a> Findings<'a> {
    pub(crate) fn of(attempts: &[Attempt<'a>]) -> Self {
        let work: Vec<acts::Work> = attempts.iter().map(acts::Work::of).collect();
        let deeds = deeds::find(&work);
        let requests = requests::find(&work, &deeds);
        Self {
            sources: sources::find(&work, &requests, &deeds),
            files: files::find(&work, requests.last_call_before),
            runs: runs::Runs::of(&work, &requests),
            requests,
            deeds,
        }
    }
}

/// The place of the task's first request among all messages. It costs less than all the findings.
pub(crate) fn objective(attempts: &[Attempt]) -> usize {
    let work: Vec<acts::Work> = attempts.iter().map(acts::Work::of).collect();
    requests::find(&work, &deeds::find(&work)).objective
}
