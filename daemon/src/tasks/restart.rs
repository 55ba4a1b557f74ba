//! A restart: the move to the task's base.

use super::attempt::Attempt;
use super::conversation::Conversation;
use super::keep::Keeping;
use super::next_attempt::NextAttempt;
use super::route::Route;
use super::task::Task;
use super::turn::{self, Edge, Mark};
use crate::error::{Code, Result};
use crate::git::{Git, Head, ObjectId, RepoPath};
use crate::packet::{ChangedFile, Facts, FileState, Kept};
use crate::worktree::{Plan, Snapshot, Target, Worktree};
use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, Change, OsText, Restart, SessionInfo};

pub(super) fn restart(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: &Restart,
) -> Result<(Plan, Route)> {
    let mut conversation = Conversation::in_worktree(worktree, cwd, &request.source)?;
    let (target, mark) = target_of(worktree, &conversation, request)?;
    if request.base.is_none() && request.from.is_none() {
        warn_of_late_base(&mut conversation);
    }
    conversation.warn_of_no_transcript();
    worktree.warnings.append(&mut conversation.warnings);

    let attempt = conversation
        .task
        .as_ref()
        .map_or(1, |lineage| lineage.attempt);
    let info = conversation.id.clone().map(|id| SessionInfo {
        id,
        host: conversation.host,
        transcript: conversation
            .transcript
            .as_ref()
            .map(|path| path.display().to_string()),
        attempt,
        started: conversation
            .attempt
            .as_ref()
            .map_or_else(Timestamp::now, |session| session.started),
        base: conversation
            .task
            .as_ref()
            .map_or(&target.snapshot.head, |lineage| &lineage.head)
            .into(),
    });
    let mut route = Route::new(worktree, BackupCause::Restart, info)?;
    let session = conversation
        .attempt
        .as_ref()
        .map(|session| (session, mark.as_ref()));
    let keeping = Keeping {
        cwd,
        paths: &request.keep,
        between_turns: request.keep_between_turns,
        session,
    };
    let plan = keeping.plan(worktree, target, &mut route)?;

    let facts = facts_of(
        &plan,
        mark.map(|mark| Kept {
            checkpoint: mark.number,
            time: mark.time,
            words: None,
        }),
    );
    let traced_session = conversation
        .trace
        .as_ref()
        .and_then(|trace| trace.session.clone());
    let task = conversation.history(Some(worktree), &request.words, facts.clone())?;
    route.note.first_words = task.first_words();
    route.next_attempt = Some(NextAttempt {
        history: task,
        facts,
        budget: request.budget.unwrap_or(worktree.settings.packet_budget),
        words: conversation.words_with(&request.words),
        task: conversation
            .task
            .filter(|_| request.base.is_none() && !request.clean),
        attempt: attempt + 1,
        kept: plan.target.kept.clone(),
        for_host: request.leave_packet_for,
        is_launched: request.launches,
        transcript: conversation.transcript.map(OsText::from),
        traced_session,
        inherited: conversation.inherited,
    });
    Ok((plan, route))
}

/// Where no restart could go ahead, there are none, and the packet lists what the tools edited.
pub(super) fn facts_if_restarted(worktree: &mut Worktree, conversation: &Conversation) -> Facts {
    let mut facts = || {
        let target = conversation.task.as_ref()?.target(worktree).ok()?;
        Some(facts_of(&worktree.plan(target).ok()?, None))
    };
    facts().unwrap_or_default()
}

impl Task {
    pub(super) fn target(&self, worktree: &Worktree) -> Result<Target> {
        let snapshot = Snapshot {
            head: self.head.clone(),
            ..Snapshot::load(&worktree.store, self.base)?
        };
        Ok(Target {
            taken: self.taken,
            kept: self.kept.clone(),
            spared: self.spared.clone(),
            ..Target::new(snapshot)
        })
    }
}

/// With `--from`, that checkpoint's mark too.
fn target_of(
    worktree: &Worktree,
    conversation: &Conversation,
    request: &Restart,
) -> Result<(Target, Option<Mark>)> {
    let git = &worktree.git;
    if request.base.is_some() && request.from.is_some() {
        return Err(Code::Usage.usage(
            "BASE= and --from each say where to go.",
            "Give only one of them.",
        ));
    }
    let named = request
        .base
        .as_deref()
        .map(|revision| resolve_base(git, revision))
        .transpose()?;
    let mut target = match &conversation.task {
        Some(lineage) => lineage.target(worktree)?,
        None if request.from.is_some() => return Err(Attempt::missing(conversation.id.as_deref())),
        None => {
            let commit = named
                .clone()
                .map_or_else(|| transcripts_own_base(git, conversation), Ok)?;
            Target::new(Snapshot::of_commit(Head {
                commit,
                branch: git.current_branch()?,
            }))
        }
    };
    let mut mark = None;
    if let Some(number) = request.from.filter(|number| *number > 0) {
        let session = conversation
            .attempt
            .as_ref()
            .ok_or_else(|| Attempt::missing(conversation.id.as_deref()))?;
        let marks = session.marks_in_order(&worktree.store)?;
        let found = &marks[turn::position(&marks, number, Edge::Start)?];
        let snapshot = found.snapshot;
        mark = Some(found.clone());
        target.snapshot = Snapshot::load(&worktree.store, snapshot)?;
        target.taken = mark.as_ref().map(|mark| mark.time);
    }
    if named.is_some() || request.clean {
        let Snapshot {
            head, uncaptured, ..
        } = target.snapshot;
        let head = Head {
            commit: named.unwrap_or(head.commit),
            branch: head.branch,
        };
        target.snapshot = Snapshot {
            uncaptured,
            ..Snapshot::of_commit(head)
        };
    }
    Ok((target, mark))
}

fn resolve_base(git: &Git, revision: &str) -> Result<ObjectId> {
    git.resolve_commit(revision)?.ok_or_else(|| {
        let message = format!("BASE={revision} names no commit in this repository.");
        Code::UnknownBase.refused(message, "Find the commit with `git log` or `git reflog`.")
    })
}

fn transcripts_own_base(git: &Git, conversation: &Conversation) -> Result<ObjectId> {
    let trace = conversation.trace.as_ref();
    let own = trace.and_then(|trace| trace.base_commit.as_deref());
    if let Some(commit) = own
        .map(|commit| git.resolve_commit(commit))
        .transpose()?
        .flatten()
    {
        return Ok(commit);
    }
    let head = git.head()?.ok_or_else(crate::git::no_commit)?;
    let guess = git
        .earlier_head(trace.and_then(|trace| trace.first_edit_time()))?
        .unwrap_or(head.commit);
    let session = conversation
        .id
        .as_ref()
        .map_or("this worktree".into(), |id| format!("the session {id:?}"));
    Err(Code::NoBase.refused(format!("No base is recorded for {session}, so it is not known where the task began."),
        format!(
            "Name that commit: `git reflog` suggests BASE={}. `pi-refactor install` records bases from now on.",
            &guess.as_str()[..12]
        ),
    ))
}

fn warn_of_late_base(conversation: &mut Conversation) {
    let first_edit = conversation
        .trace
        .as_ref()
        .and_then(|trace| trace.first_edit_time());
    let taken = conversation.task.as_ref().and_then(|lineage| lineage.taken);
    if first_edit
        .zip(taken)
        .is_some_and(|(edit, taken)| edit < taken)
    {
        let warning = "The base was recorded after the session's first edit, so that edit stays. BASE=<rev> goes further back.";
        conversation.warnings.push(warning.into());
    }
}

pub(super) fn facts_of(plan: &Plan, kept: Option<Kept>) -> Facts {
    let file = |(path, change): (&RepoPath, Change)| {
        let state = match change {
            Change::Create => FileState::Deleted,
            Change::Replace => FileState::Modified,
            Change::Remove => FileState::Added,
        };
        ChangedFile {
            path: path.to_string(),
            state,
        }
    };
    let base = Some(plan.branches.to.commit.to_string());
    Facts {
        base,
        files: Some(plan.files().map(file).collect()),
        commits: plan.branches.dropped.len(),
        kept,
        ..Facts::default()
    }
}
