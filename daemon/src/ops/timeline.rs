//! Lists a session's turns.

use std::collections::BTreeSet;

use pi_refactor_protocol::{Moment, ShowTimeline, Timeline, Turn};

use super::Job;
use super::conversation::Conversation;
use super::records::{Mark, Session};
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::Facts;
use crate::worktree::Snapshot;

impl Job<'_> {
    pub(super) fn timeline(self, ShowTimeline { cwd, source }: ShowTimeline) -> Result<Timeline> {
        let missing = || Session::missing(source.session.as_deref());
        let mut worktree = self.enter_if_used(&self.git(&cwd)?)?.ok_or_else(missing)?;
        let mut conversation = Conversation::find(self, Some(&worktree), &cwd, &source)?;
        let session = match conversation.session.clone() {
            None if source.session.is_none() && source.transcript.is_none() => {
                Session::chosen(&worktree, None)?
            }
            found => found,
        };
        let session = session.ok_or_else(missing)?;
        let marks = session.marks(&worktree.store).collect::<Result<Vec<_>>>()?;
        let mut turns = fold(marks.iter().rev());

        // The open turn's changes so far. Halfway through a merge, say, they cannot be told.
        if let Some(open) = session
            .last_turn_mark(&worktree.store)?
            .filter(|mark| mark.moment == Moment::Prompt)
            && let Some(turn) = turns.iter_mut().find(|turn| turn.number == open.number)
            && let Ok(now) = worktree.survey()
        {
            turn.files = names(&worktree.changed_files(
                &Snapshot::load(&worktree.store, open.snapshot)?,
                &now.snapshot,
            )?);
        }
        let task = conversation.task(Some(&worktree), "", Facts::default())?;
        let prompts: Vec<_> = marks
            .iter()
            .rev()
            .filter(|it| it.moment == Moment::Prompt)
            .map(|it| it.time)
            .collect();
        let mut previous = session.started;
        for turn in &mut turns {
            turn.last_check = match prompts.iter().position(|time| *time == turn.time) {
                Some(nth) => task.last_check_between(turn.time, prompts.get(nth + 1).copied()),
                None => task.last_check_between(previous, Some(turn.time)),
            };
            previous = turn.time;
        }
        Ok(Timeline {
            session: session.info(),
            turns,
            warnings: worktree.take_warnings(),
        })
    }
}

fn fold<'a>(oldest_first: impl Iterator<Item = &'a Mark>) -> Vec<Turn> {
    let mut turns: Vec<Turn> = Vec::new();
    for mark in oldest_first {
        let is_prompt = mark.moment == Moment::Prompt;
        if mark.moment != Moment::TurnEnd {
            turns.push(Turn {
                number: mark.number,
                time: mark.time,
                words: mark.words.clone().or_else(|| is_prompt.then(String::new)),
                marker: mark.marker.clone(),
                end_marker: None,
                ended: !is_prompt,
                files: if is_prompt {
                    Vec::new()
                } else {
                    names(&mark.changed)
                },
                files_before: if is_prompt {
                    names(&mark.changed)
                } else {
                    Vec::new()
                },
                last_check: None,
            });
        } else if let Some(turn) = turns.iter_mut().rfind(|turn| turn.number == mark.number) {
            (turn.ended, turn.end_marker, turn.files) =
                (true, mark.marker.clone(), names(&mark.changed));
        }
    }
    turns
}

fn names(paths: &BTreeSet<RepoPath>) -> Vec<String> {
    paths.iter().map(RepoPath::to_string).collect()
}
