//! Whose each change is. Checkpoints and moves cut the time since a task began into spans:
//!
//! | Span | Whose |
//! |---|---|
//! | A turn, or a move of this task's | The task's |
//! | Between turns, or another task's move | Outside, but for what the transcript shows the agent doing then |
//! | A part of a turn in which another session was at work | Split by what the transcripts show. The rest is in doubt |

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, Moment};

use super::attempt::Attempt;
use super::footprint::{Activity, Footprint};
use super::recorded::Recorded;
use super::rivals::Rivals;
use super::task::Task;
use super::turn::Mark;
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::DocumentId;
use crate::worktree::{Snapshot, Span, Worktree, after_move};

/// A time, and the worktree as it was then.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) time: Timestamp,
    pub(super) snapshot: DocumentId,
}

impl From<&Mark> for Point {
    fn from(mark: &Mark) -> Self {
        Self {
            time: mark.time,
            snapshot: mark.snapshot,
        }
    }
}

pub(super) enum Event<'a> {
    Outside(Box<Span>),
    Prompt(&'a Mark),
}

#[derive(Default)]
pub(super) struct Past<'a> {
    /// Oldest first.
    pub(super) events: Vec<Event<'a>>,
    /// These count as outside changes, though they may be the task's.
    pub(super) in_doubt: BTreeSet<RepoPath>,
}

/// An attempt, with all that tells its changes from others'.
#[derive(Clone, Copy)]
pub(super) struct Witness<'a> {
    pub(super) worktree: &'a Worktree<'a>,
    pub(super) attempt: &'a Attempt,
    pub(super) task: &'a Task,
    /// All of the attempt's, oldest first.
    pub(super) marks: &'a [Mark],
    pub(super) footprint: &'a Footprint,
}

/// Where one span ends and the next begins. At a move, the point is that of its backup.
#[derive(Clone, Copy)]
struct Cut<'a> {
    point: Point,
    moved: Option<&'a Recorded>,
}

struct Reader<'a> {
    witness: Witness<'a>,
    rivals: Rivals<'a>,
    past: Past<'a>,
}

impl<'a> Witness<'a> {
    /// From `start` to `now`. `is_in_turn` says whether `start` lies in a turn.
    pub(super) fn read(self, start: Point, mut is_in_turn: bool, now: Point) -> Result<Past<'a>> {
        let moves = self.moves_since(start.time)?;
        let rivals = Rivals::since(self.worktree, self.attempt, self.marks, start.time)?;
        let mut reader = Reader {
            witness: self,
            rivals,
            past: Past::default(),
        };
        let mut from = start;
        for mark in self.marks.iter().filter(|mark| mark.time > start.time) {
            // An end with no prompt reaches back to the last checkpoint.
            reader.read_stretch(
                from,
                mark.into(),
                is_in_turn || mark.moment == Moment::TurnEnd,
                &moves,
            )?;
            if mark.is_of_a_turn() {
                is_in_turn = mark.moment == Moment::Prompt;
            }
            if mark.moment == Moment::Prompt {
                reader.past.events.push(Event::Prompt(mark));
            }
            from = mark.into();
        }
        reader.read_stretch(from, now, is_in_turn, &moves)?;
        Ok(reader.past)
    }

    /// Without the restart that left the worktree as it was at that time.
    fn moves_since(self, time: Timestamp) -> Result<Vec<Recorded>> {
        let later =
            Recorded::all(self.worktree)?.take_while(|moved| moved.backup.id.time() >= time);
        let is_the_start = |moved: &Recorded| {
            moved
                .handover()
                .is_some_and(|it| it.task.since == Some(time))
        };
        Ok(later.filter(|moved| !is_the_start(moved)).collect())
    }

    fn made(self, moved: &Recorded) -> bool {
        let note = &moved.note;
        if note.task.is_some() && note.task == self.task.id {
            return true;
        }
        // An undo or a restore is filed under the latest session, whichever task's backup it goes to.
        let names_its_maker =
            note.task.is_none() || matches!(note.cause, BackupCause::Restart | BackupCause::Rewind);
        names_its_maker
            && note
                .session
                .as_ref()
                .is_some_and(|session| session.id == self.attempt.id)
    }
}

impl Reader<'_> {
    /// From one of the attempt's own checkpoints to the next.
    fn read_stretch(
        &mut self,
        from: Point,
        to: Point,
        is_turn: bool,
        moves: &[Recorded],
    ) -> Result<()> {
        // A turn that ended in another worktree is not running in this one.
        let is_turn = is_turn && !self.rivals.were_we_away(from.time, to.time);
        let mut cuts = Vec::new();
        for moved in moves {
            let point = Point {
                time: moved.backup.id.time(),
                snapshot: moved.backup.snapshot,
            };
            cuts.push(Cut {
                point,
                moved: Some(moved),
            });
        }
        if is_turn {
            cuts.extend(self.rivals.marks().map(|mark| Cut {
                point: mark.into(),
                moved: None,
            }));
        }
        cuts.retain(|cut| from.time <= cut.point.time && cut.point.time < to.time);
        cuts.sort_by_key(|cut| cut.point.time);
        cuts.push(Cut {
            point: to,
            moved: None,
        });

        let prompt = is_turn.then_some(from.time);
        let mut last = Cut {
            point: from,
            moved: None,
        };
        for cut in cuts {
            self.read_span(last, cut.point, prompt)?;
            last = cut;
        }
        Ok(())
    }

    /// `prompt` is when the turn that it is part of began.
    fn read_span(&mut self, from: Cut, to: Point, prompt: Option<Timestamp>) -> Result<()> {
        if from.moved.is_none() && from.point.snapshot == to.snapshot {
            return Ok(());
        }
        let (footprint, times) = (self.witness.footprint, (from.point.time, to.time));
        let theirs = match prompt {
            Some(_) => self.rivals.activity(times.0, times.1),
            None => Activity::unknown(),
        };
        let follows_others_move = from.moved.is_some_and(|moved| !self.witness.made(moved));
        if theirs.is_idle() && !follows_others_move {
            return Ok(());
        }

        let store = &self.witness.worktree.store;
        let mut start = Snapshot::load(store, from.point.snapshot)?;
        let end = Snapshot::load(store, to.snapshot)?;
        if let Some(moved) = from.moved {
            let before = start;
            start = after_move(before.clone(), &moved.backup, &end, store)?;
            if follows_others_move {
                start.staged = end.staged.clone();
                self.add(Span::new(before, start.clone()));
            }
        }
        if theirs.is_idle() {
            return Ok(());
        }
        let ours = match prompt {
            Some(prompt) => footprint.during(prompt, times.0, times.1),
            None => footprint.between(times.0, times.1),
        };
        if ours.is_idle() {
            self.add(Span::new(start, end));
            return Ok(());
        }
        self.split(start, end, &ours, &theirs)
    }

    fn split(
        &mut self,
        start: Snapshot,
        end: Snapshot,
        ours: &Activity,
        theirs: &Activity,
    ) -> Result<()> {
        let worktree = self.witness.worktree;
        let committed = worktree
            .git
            .tree_changes(&start.head.commit, &end.head.commit)?;
        let is_ours_alone = |path: &RepoPath| !theirs.may_explain(path, ours);
        let are_commits_ours = !committed.is_empty() && committed.keys().all(is_ours_alone);

        let mut except = ours.edited.clone();
        except.retain(is_ours_alone);
        for path in worktree.changed_files(&start, &end)? {
            if is_ours_alone(&path) {
                except.insert(path);
            } else if ours.may_explain(&path, theirs) {
                self.past.in_doubt.insert(path);
            }
        }
        let mut span = Span::new(start, end);
        span.except = except;
        span.moves_head = theirs.may_have_done_more && !are_commits_ours;
        self.add(span);
        Ok(())
    }

    fn add(&mut self, span: Span) {
        if !span.is_empty() {
            self.past.events.push(Event::Outside(Box::new(span)));
        }
    }
}
