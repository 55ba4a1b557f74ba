//! A plan, with all that is needed to show it and to note it in the backup.

use std::collections::BTreeSet;

use pi_refactor_protocol::{
    Changes, FileChange, LeftInPlace, Moment, Question, SessionInfo, Spared, TurnLabel,
};

use super::next_attempt::NextAttempt;
use crate::error::Result;
use crate::git::{Head, RepoPath};
use crate::store::DocumentId;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::{MoveKind, MoveRecord};
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::target::Outside;
use crate::worktree::{MovePlan, Worktree};

const COMMITS_SHOWN: usize = 50;

pub(crate) struct Route {
    pub(crate) note: MoveRecord,
    /// The session to show.
    pub(crate) session: Option<SessionInfo>,
    /// The outside changes among those that the plan takes back.
    pub(crate) between_turns: BTreeSet<RepoPath>,
    pub(crate) questions: Vec<Question>,
    pub(crate) first_turn: Option<TurnLabel>,
    pub(crate) turns: Vec<TurnLabel>,
    pub(crate) spared: Spared,
    pub(crate) remaining_edits: Vec<LeftInPlace>,
    pub(crate) installs: Vec<String>,
    pub(crate) keeps_files: bool,
    pub(crate) next_attempt: Option<NextAttempt>,
}

impl Route {
    /// `session` is the one whose work is in the worktree.
    pub(crate) fn new(
        worktree: &Worktree,
        kind: MoveKind,
        session: Option<SessionInfo>,
    ) -> Result<Self> {
        let standing = RecordedMove::standing_restarts(worktree)?.next();
        let standing_id = standing.as_ref().map(|restart| restart.backup.id.clone());
        let base = match kind {
            MoveKind::Restart(_) => None,
            _ => present_base(worktree, session.as_ref(), standing.as_ref()),
        };
        let note = MoveRecord {
            kind,
            session: session.clone(),
            task: None,
            also_in: Vec::new(),
            first_words: standing.and_then(|restart| restart.note.first_words),
            took_back: Vec::new(),
            left_work_in: Default::default(),
            is_exact: false,
            lessons: Vec::new(),
            last_check: None,
            restart_before: standing_id.clone(),
            restart_after: standing_id,
            base,
        };
        Ok(Self {
            note,
            session,
            between_turns: BTreeSet::new(),
            questions: Vec::new(),
            first_turn: None,
            turns: Vec::new(),
            spared: Spared::default(),
            remaining_edits: Vec::new(),
            installs: Vec::new(),
            keeps_files: false,
            next_attempt: None,
        })
    }

    /// Notes the turns whose work goes.
    pub(crate) fn name_turns<'a>(
        &mut self,
        records: &[CheckpointRecord],
        numbers: impl IntoIterator<Item = &'a u32>,
    ) {
        let numbers: BTreeSet<_> = numbers.into_iter().collect();
        let prompts = records
            .iter()
            .filter(|it| it.moment == Moment::Prompt && numbers.contains(&it.number));
        self.turns = prompts.map(CheckpointRecord::label).collect();
    }

    /// Notes the outside changes that stay, in a target with that HEAD.
    pub(crate) fn spare(
        &mut self,
        outside: &Outside,
        head: &Head,
        worktree: &Worktree,
    ) -> Result<()> {
        let mut commits = match &outside.commits_after {
            Some(earlier) => worktree.git.commits_between(earlier, &head.commit)?,
            None => Vec::new(),
        };
        let commit_count = commits.len();
        commits.truncate(COMMITS_SHOWN);
        let files = outside.files.iter().map(RepoPath::to_string).collect();
        self.spared = Spared {
            files,
            commits,
            commit_count,
        };
        Ok(())
    }

    pub(crate) fn changes(&self, plan: &MovePlan, worktree: &mut Worktree) -> Changes {
        let (branches, dropped) = (&plan.branches, plan.dropped_commits());
        let file = |(path, change): (&RepoPath, _)| FileChange {
            path: path.to_string(),
            change,
            between_turns: self.between_turns.contains(path),
        };
        let mut warnings = worktree.take_warnings();
        warnings.extend(branches.warnings.iter().cloned());
        warnings.extend(
            self.questions
                .iter()
                .map(|question| question.warning.clone()),
        );
        Changes {
            worktree: worktree.git.root.display().to_string(),
            from: (&branches.from).into(),
            to: (&branches.to).into(),
            base: branches.to.commit.to_string(),
            new_branch: branches.new_branch.clone(),
            commits: dropped.iter().take(COMMITS_SHOWN).cloned().collect(),
            commit_count: dropped.len(),
            files: plan.files().map(file).collect(),
            index_changes: plan.index_changes(),
            left_in_place: plan.left_in_place(),
            session: self.session.clone(),
            questions: self.questions.clone(),
            first_turn: self.first_turn.clone(),
            turns: self.turns.clone(),
            spared: self.spared.clone(),
            remaining_edits: self.remaining_edits.clone(),
            installs: self.installs.clone(),
            keeps_files: self.keeps_files,
            warnings,
        }
    }
}

/// The base of the work under way: that of the session or of the last restart, whichever began later.
fn present_base(
    worktree: &Worktree,
    session: Option<&SessionInfo>,
    restart: Option<&RecordedMove>,
) -> Option<DocumentId> {
    let attempt = session.and_then(|session| Attempt::named(worktree, &session.id).ok().flatten());
    let is_later = |restart: &&RecordedMove| {
        attempt
            .as_ref()
            .is_none_or(|it| it.started < restart.backup.id.time())
    };
    let restarts = restart
        .filter(is_later)
        .and_then(|restart| restart.note.base());
    restarts.or(attempt.map(|attempt| attempt.task.base))
}
