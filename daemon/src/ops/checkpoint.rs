//! Takes a snapshot as a turn opens or ends, or when asked.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{Checkpoint, Checkpointed, Moment, Start};

use super::records::{Mark, Recorded, Session};
use super::{Job, start};
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::DocumentId;
use crate::worktree::{Snapshot, Worktree};

/// The timeline shows a prompt's start. The transcript has the rest.
const LONGEST_WORDS: usize = 1000;

impl Job<'_> {
    pub(super) fn checkpoint(self, request: Checkpoint) -> Result<Checkpointed> {
        let Checkpoint {
            cwd,
            session,
            host,
            transcript,
            moment,
            words,
            marker,
        } = request;
        let mut worktree = self.enter(&cwd)?;
        let known = Session::chosen(&worktree, session.as_deref())?;
        let identity = Start {
            cwd,
            session,
            host,
            transcript,
            ..Start::default()
        };
        let mut session = known.map_or_else(|| start::begin(&mut worktree, &identity, None), Ok)?;
        let has_learned = session.learn(&identity);

        let last = session.marks(&worktree.store).next().transpose()?;
        let previous_id = last
            .as_ref()
            .map_or(session.first_snapshot, |mark| mark.snapshot);
        let previous = Snapshot::load(&worktree.store, previous_id)?;
        worktree.store.trust(previous.blobs());
        worktree.keep_watching();
        let mut snapshot = worktree.survey()?.snapshot;
        let id = worktree.capture(&mut snapshot)?;
        if snapshot.head.commit != previous.head.commit {
            worktree.pin(&snapshot.head.commit)?;
        }

        let unchanged = match &last {
            _ if moment != Moment::Manual || has_learned => None,
            Some(last) => {
                (last.snapshot == id && last.moment != Moment::TurnEnd).then_some(last.number)
            }
            None => (session.lineage.base == id).then_some(0),
        };
        let number = match unchanged {
            Some(number) => number,
            None => {
                let highest = last.map_or(0, |mark| mark.highest);
                let mut pen = Pen {
                    worktree: &worktree,
                    session: &mut session,
                    snapshot: &snapshot,
                    id,
                    highest,
                };
                let words = words.map(|words| words.chars().take(LONGEST_WORDS).collect());
                let number = pen.mark(moment, &previous, words, marker)?;
                session.active = Timestamp::now();
                session.save(&worktree)?;
                number
            }
        };
        self.tidy_if_due(&worktree, &session);
        Ok(Checkpointed {
            number,
            session: session.id,
            warnings: worktree.take_warnings(),
            drift: None,
        })
    }
}

/// Adds marks for one snapshot to a session.
struct Pen<'a> {
    worktree: &'a Worktree<'a>,
    session: &'a mut Session,
    snapshot: &'a Snapshot,
    id: DocumentId,
    highest: u32,
}

impl Pen<'_> {
    fn mark(
        &mut self,
        moment: Moment,
        previous: &Snapshot,
        words: Option<String>,
        marker: Option<String>,
    ) -> Result<u32> {
        let next = self.highest + 1;
        let turn = if moment == Moment::Manual {
            None
        } else {
            self.session.last_turn_mark(&self.worktree.store)?
        };
        match (moment, turn) {
            (Moment::Prompt, Some(open)) if open.moment == Moment::Prompt => {
                // An interrupted turn has no end, so nothing tells the agent's changes from the user's.
                self.add(
                    Moment::TurnEnd,
                    open.number,
                    self.changed_since(open.snapshot)?,
                    None,
                    None,
                )?;
                self.add(moment, next, BTreeSet::new(), words, marker)
            }
            (Moment::Prompt, ended) => {
                let changed = changed_between_turns(
                    self.worktree,
                    self.session,
                    ended.as_ref(),
                    self.snapshot,
                )?;
                self.add(moment, next, changed, words, marker)
            }
            // A host may carry a turn on after its end.
            (Moment::TurnEnd, Some(turn)) => {
                let mut changed = self.changed_since(turn.snapshot)?;
                changed.extend(
                    turn.changed
                        .into_iter()
                        .filter(|_| turn.moment == Moment::TurnEnd),
                );
                self.add(moment, turn.number, changed, None, marker)
            }
            (Moment::Manual | Moment::TurnEnd, _) => self.add(
                Moment::Manual,
                next,
                self.worktree.changed_files(previous, self.snapshot)?,
                words,
                marker,
            ),
        }
    }

    fn changed_since(&self, earlier: DocumentId) -> Result<BTreeSet<RepoPath>> {
        self.worktree.changed_files(
            &Snapshot::load(&self.worktree.store, earlier)?,
            self.snapshot,
        )
    }

    fn add(
        &mut self,
        moment: Moment,
        number: u32,
        changed: BTreeSet<RepoPath>,
        words: Option<String>,
        marker: Option<String>,
    ) -> Result<u32> {
        self.highest = self.highest.max(number);
        let (previous, highest, time) = (self.session.last_mark, self.highest, Timestamp::now());
        let mark = Mark {
            previous,
            number,
            highest,
            moment,
            time,
            snapshot: self.id,
            words,
            marker,
            changed,
        };
        self.session.last_mark = Some(self.worktree.store.save(&mark)?);
        Ok(number)
    }
}

/// What has changed since a turn ended, or since the session began, other than by a move of ours.
pub(super) fn changed_between_turns(
    worktree: &Worktree,
    session: &Session,
    ended: Option<&Mark>,
    now: &Snapshot,
) -> Result<BTreeSet<RepoPath>> {
    let (earlier, time) = ended.map_or((session.first_snapshot, session.started), |mark| {
        (mark.snapshot, mark.time)
    });
    let mut changed = worktree.changed_files(&Snapshot::load(&worktree.store, earlier)?, now)?;
    if !changed.is_empty() {
        let moves: Vec<_> = Recorded::all(worktree)?
            .take_while(|moved| moved.backup.id.time() >= time)
            .collect();
        changed.retain(|path| {
            moves
                .iter()
                .find_map(|moved| worktree.is_as_moved(&moved.backup, path))
                != Some(true)
        });
    }
    Ok(changed)
}
