//! Where a restart goes: to the task's base, unless an option names another place.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{Restart, Source};

use crate::error::{Code, Result};
use crate::git::{self, Git, Head, ObjectId, RepoPath};
use crate::store::Side;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::{self, CheckpointRecord, Edge};
use crate::tasks::sessions::conversation::Conversation;
use crate::tasks::steps::Transcript;
use crate::tasks::steps::Witness;
use crate::tasks::target::{Base, EarlierMoves, Start};
use crate::worktree::{Look, Snapshot, Survey, Worktree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    /// The task goes, and outside changes stay.
    TaskAlone,
    /// To the worktree as the task began.
    Everything,
    /// To a commit, with nothing uncommitted.
    Commit,
}

pub(super) struct Destination {
    pub(super) aim: Aim,
    /// As recorded, or made up for a conversation that has none.
    pub(super) task: Task,
    /// Its snapshot is where the restart goes. The rest is what the subtraction found, whatever the aim.
    pub(super) base: Base,
}

impl Destination {
    pub(super) fn find(
        worktree: &Worktree,
        conversation: &Conversation,
        marks: &[CheckpointRecord],
        transcript: &Transcript,
        now: &Survey,
        request: &Restart,
        take: &BTreeSet<RepoPath>,
    ) -> Result<Self> {
        let named = match (&request.base, request.from) {
            (Some(_), Some(_)) => {
                return Err(Code::Usage.usage(
                    "BASE= and --from each say where to go.",
                    "Give only one of them.",
                ));
            }
            (Some(revision), None) => Some(resolve_base(&worktree.git, revision)?),
            (None, _) => None,
        };
        let aim = match request.all {
            _ if named.is_some() || request.clean => Aim::Commit,
            true => Aim::Everything,
            false => Aim::TaskAlone,
        };
        let task = match &conversation.task {
            Some(task) => task.clone(),
            None if request.from.is_some() => {
                return Err(Attempt::missing(conversation.id.as_deref()));
            }
            None => unrecorded_task(worktree, conversation, named.as_ref(), now, request)?,
        };

        let mut base = match &conversation.attempt {
            Some(attempt) => {
                let witness = Witness {
                    worktree,
                    attempt,
                    task: &task,
                    records: marks,
                    transcript,
                };
                subtract(witness, aim, now, request, take)?
            }
            None if request.from.is_some_and(|number| number > 0) => {
                return Err(Attempt::missing(conversation.id.as_deref()));
            }
            None => Base::of_task(&task, &worktree.store)?,
        };
        if request.all {
            let branch = base.snapshot.head.branch.clone();
            base.snapshot = Snapshot::load(&worktree.store, base.origin)?;
            if base.snapshot.head.commit == task.head.commit && branch == task.head.branch {
                base.snapshot.head.branch = branch;
            }
        }
        if aim == Aim::Commit {
            let Snapshot {
                mut head,
                uncaptured,
                nested,
                ..
            } = base.snapshot;
            head.commit = named.unwrap_or(head.commit);
            base.snapshot = Snapshot {
                uncaptured,
                nested,
                ..Snapshot::of_commit(head)
            };
        }
        if request.abort {
            // The task's own is gone already. This is one that the user began.
            base.snapshot.abort_operations(&worktree.store)?;
        }
        Ok(Self { aim, task, base })
    }
}

/// The commit and branch of the base, as a restart with no options would find it now.
pub(crate) fn head_if_restarted(worktree: &mut Worktree, attempt: &Attempt) -> Result<Head> {
    let root = worktree.git.root.clone();
    let source = Source {
        session: Some(attempt.id.clone()),
        ..Source::default()
    };
    let conversation = Conversation::in_worktree(worktree, &root.as_path().into(), &source)?;
    let marks = attempt.marks_in_order(&worktree.store)?;
    let transcript = Transcript::of(conversation.trace.as_ref(), &root);
    let now = worktree.survey(Look::Glance)?;
    let request = Restart::default();
    let found = Destination::find(
        worktree,
        &conversation,
        &marks,
        &transcript,
        &now,
        &request,
        &BTreeSet::new(),
    )?;
    Ok(found.base.snapshot.head)
}

fn subtract(
    witness: Witness,
    aim: Aim,
    now: &Survey,
    request: &Restart,
    take: &BTreeSet<RepoPath>,
) -> Result<Base> {
    let start = match request.from {
        Some(0) => Start::First,
        Some(number) => Start::At(turn::position(witness.records, number, Edge::Start)?),
        None if request.base.is_some() => Start::First,
        None => Start::Found,
    };
    let winner = if request.keep_between_turns {
        Side::Ours
    } else {
        Side::Theirs
    };
    match Base::find(witness, start, EarlierMoves::Stay, winner, take, now) {
        // These need no subtraction, so they are the way out when one fails.
        Err(_) if aim == Aim::Everything || request.base.is_some() => Base::at(witness, start),
        found => found,
    }
}

/// Its base is a commit: the one named, or the one that the transcript records.
fn unrecorded_task(
    worktree: &Worktree,
    conversation: &Conversation,
    named: Option<&ObjectId>,
    now: &Survey,
    request: &Restart,
) -> Result<Task> {
    let present = &now.snapshot.head;
    let commit = match named {
        Some(named) => named.clone(),
        None => match transcripts_own_base(&worktree.git, conversation) {
            Err(error) if error.is(Code::NoBase) && request.keep_files => {
                let base = worktree.capture(&mut now.snapshot.clone())?;
                return Ok(Task::new(base, present.clone(), Timestamp::now()));
            }
            commit => commit?,
        },
    };
    let head = Head {
        commit,
        branch: present.branch.clone(),
    };
    let base = Snapshot::of_commit(head.clone()).save(&worktree.store)?;
    Ok(Task {
        taken: None,
        ..Task::new(base, head, Timestamp::now())
    })
}

fn resolve_base(git: &Git, revision: &str) -> Result<ObjectId> {
    git.resolve_commit(revision)?.ok_or_else(|| {
        let message = format!("BASE={revision} names no commit in this repository.");
        Code::UnknownBase.refused(message, "Find the commit with `git log` or `git reflog`.")
    })
}

fn transcripts_own_base(git: &Git, conversation: &Conversation) -> Result<ObjectId> {
    let trace = conversation.trace.as_ref();
    if let Some(own) = trace.and_then(|trace| trace.base_commit.as_deref())
        && let Some(commit) = git.resolve_commit(own)?
    {
        return Ok(commit);
    }
    let first_edit = Transcript::of(trace, &git.root).first_edit(|_| true);
    let guess = head_at(git, first_edit)?;
    let session = match &conversation.id {
        Some(id) => format!("the session {id:?}"),
        None => "this worktree".into(),
    };
    Err(Code::NoBase.refused(
        format!("No base is recorded for {session}, so it is not known where the task began."),
        format!(
            "Name that commit: `git reflog` suggests BASE={}. `pi-refactor install` records bases from now on.",
            &guess.as_str()[..12]
        ),
    ))
}

/// The reflog's best guess.
pub(super) fn head_at(git: &Git, time: Option<Timestamp>) -> Result<ObjectId> {
    match git.earlier_head(time)? {
        Some(commit) => Ok(commit),
        None => Some(git.head()?.commit)
            .filter(|it| !it.is_null())
            .ok_or_else(git::no_commit),
    }
}
