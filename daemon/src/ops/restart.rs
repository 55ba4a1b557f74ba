//! A restart: the move to the task's base, and what it hands to the next attempt.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, Change, Host, OsText, Restart, SessionInfo};

use super::Job;
use super::conversation::Conversation;
use super::records::{Handover, Lineage, Mark, Session};
use super::routes::{self, Keeping, Route};
use crate::error::{Code, Result};
use crate::git::{Git, Head, ObjectId, RepoPath};
use crate::packet::{ChangedFile, Facts, FileState, Kept, Task};
use crate::store::BlobId;
use crate::worktree::{Plan, Snapshot, Target, Worktree};

pub(super) struct NextAttempt {
    pub(super) task: Task,
    pub(super) facts: Facts,
    pub(super) budget: usize,
    /// The task's lineage, unless this restart gives it a new base.
    lineage: Option<Lineage>,
    attempt: u32,
    kept: BTreeSet<RepoPath>,
    for_host: Option<Host>,
    transcript: Option<OsText>,
    traced_session: Option<String>,
    inherited: Option<BlobId>,
    words: String,
}

impl Job<'_> {
    pub(super) fn restart(
        self,
        worktree: &mut Worktree,
        cwd: &OsText,
        request: &Restart,
    ) -> Result<(Plan, Route)> {
        let mut conversation = Conversation::find(self, Some(worktree), cwd, &request.source)?;
        let (target, mark) = target_of(worktree, &conversation, request)?;
        if request.base.is_none() && request.from.is_none() {
            warn_of_late_base(&mut conversation);
        }
        conversation.warn_of_no_transcript();
        worktree.warnings.append(&mut conversation.warnings);

        let attempt = conversation
            .lineage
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
                .session
                .as_ref()
                .map_or_else(Timestamp::now, |session| session.started),
            base: conversation
                .lineage
                .as_ref()
                .map_or(&target.snapshot.head, |lineage| &lineage.head)
                .into(),
        });
        let mut route = Route::new(worktree, BackupCause::Restart, info)?;
        let session = conversation
            .session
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
        let task = conversation.task(Some(worktree), &request.words, facts.clone())?;
        route.note.first_words = task.first_words();
        route.next_attempt = Some(NextAttempt {
            task,
            facts,
            budget: request.budget.unwrap_or(self.settings.packet_budget),
            words: conversation.words_with(&request.words),
            lineage: conversation
                .lineage
                .filter(|_| request.base.is_none() && !request.clean),
            attempt: attempt + 1,
            kept: plan.target.kept.clone(),
            for_host: request.leave_packet_for,
            transcript: conversation.transcript.map(OsText::from),
            traced_session,
            inherited: conversation.inherited,
        });
        Ok((plan, route))
    }
}

impl NextAttempt {
    pub(super) fn hand_over(
        self,
        packet: &str,
        plan: &Plan,
        worktree: &Worktree,
    ) -> Result<Handover> {
        let (base, commit, taken) = match self.lineage {
            Some(lineage) => (lineage.base, lineage.head.commit, lineage.taken),
            None => (
                plan.target.snapshot.save(&worktree.store)?,
                plan.branches.to.commit.clone(),
                None,
            ),
        };
        Ok(Handover {
            lineage: Lineage {
                base,
                head: Head {
                    commit,
                    branch: plan.branches.to.branch.clone(),
                },
                taken,
                attempt: self.attempt,
                task: Some(worktree.store.write_json(&self.task)?),
                kept: self.kept,
                spared: plan.spared(),
            },
            packet: worktree.store.write_json(&packet)?,
            for_host: self.for_host,
            transcript: self.transcript,
            traced_session: self.traced_session,
            inherited: self.inherited,
            words: self.words,
        })
    }
}

impl Lineage {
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
    let mut target = match &conversation.lineage {
        Some(lineage) => lineage.target(worktree)?,
        None if request.from.is_some() => return Err(Session::missing(conversation.id.as_deref())),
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
            .session
            .as_ref()
            .ok_or_else(|| Session::missing(conversation.id.as_deref()))?;
        let snapshot;
        (snapshot, mark) = routes::checkpoint(worktree, session, number, false)?;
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
    let taken = conversation
        .lineage
        .as_ref()
        .and_then(|lineage| lineage.taken);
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
