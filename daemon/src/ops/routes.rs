//! Turns what the user asked for into a target, and a plan for it.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use pi_refactor_protocol::{Action, BackupCause, Moment, OsText, Restore, Rewind, SessionInfo};

use super::Job;
use super::checkpoint::changed_between_turns;
use super::records::{Catalog, Mark, Note, Recorded, Session};
use super::restart::NextAttempt;
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::store::DocumentId;
use crate::worktree::{BackupId, Plan, Snapshot, Target, Worktree};

/// A plan, with all that is needed to show it and to note it in the backup.
pub(super) struct Route {
    pub(super) note: Note,
    /// The session to show.
    pub(super) session: Option<SessionInfo>,
    /// The backup that it goes to.
    pub(super) backup: Option<BackupId>,
    pub(super) between_turns: BTreeSet<RepoPath>,
    pub(super) next_attempt: Option<NextAttempt>,
}

/// What a restart or a rewind is asked to leave alone.
pub(super) struct Keeping<'a> {
    pub(super) cwd: &'a OsText,
    pub(super) paths: &'a [OsText],
    pub(super) between_turns: bool,
    /// The session, and the last of its marks that the move keeps.
    pub(super) session: Option<(&'a Session, Option<&'a Mark>)>,
}

impl Job<'_> {
    pub(super) fn route(
        self,
        worktree: &mut Worktree,
        cwd: &OsText,
        action: &Action,
    ) -> Result<(Plan, Route)> {
        worktree.git.refuse_during_operation()?;
        let (plan, route) = match action {
            Action::Restart(restart) => self.restart(worktree, cwd, restart),
            Action::Undo => restore(worktree, cwd, None),
            Action::Restore(request) => restore(worktree, cwd, Some(request)),
            Action::Rewind(request) => rewind(worktree, cwd, request),
        }?;
        worktree.warnings.extend(worktree.caveats(&plan)?);
        Ok((plan, route))
    }
}

impl Route {
    pub(super) fn new(
        worktree: &Worktree,
        cause: BackupCause,
        session: Option<SessionInfo>,
    ) -> Result<Self> {
        let standing = Recorded::standing_restarts(worktree)?.next();
        let first_words = standing
            .as_ref()
            .and_then(|restart| restart.note.first_words.clone());
        let base = Note::present_base(worktree, session.as_ref(), standing.as_ref());
        let base = base.filter(|_| cause != BackupCause::Restart);
        let restart_before = standing.map(|restart| restart.backup.id);
        let restart_after = restart_before.clone();
        let note = Note {
            cause,
            session: session.clone(),
            first_words,
            restart_before,
            restart_after,
            handover: None,
            base,
            is_partial: false,
        };
        Ok(Self {
            note,
            session,
            backup: None,
            between_turns: BTreeSet::new(),
            next_attempt: None,
        })
    }
}

/// With no `request`, an undo.
fn restore(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: Option<&Restore>,
) -> Result<(Plan, Route)> {
    let catalog = Catalog::read(&worktree.git, Some(worktree))?;
    let (listed, paths, cause) = match request {
        Some(request) => (
            catalog.find(&request.id)?,
            &request.paths[..],
            BackupCause::Restore,
        ),
        None => (catalog.newest()?, &[][..], BackupCause::Undo),
    };
    let mut target = listed.target(worktree)?;
    target.standing_in = standing_in(worktree, cwd);
    target.only = paths
        .iter()
        .map(|path| repo_path(worktree, cwd, path))
        .collect::<Result<_>>()?;
    let is_own = catalog.own().any(|own| own.id == listed.id);
    if !is_own {
        // Its move's refs are another worktree's business.
        target.undoes = Some(Vec::new());
    }
    if catalog
        .own()
        .next()
        .is_some_and(|newest| newest.id != listed.id)
    {
        let standing = Recorded::standing_restarts(worktree)?.next();
        target.spared = standing
            .and_then(|it| it.note.handover)
            .map(|it| it.lineage.spared)
            .unwrap_or_default();
    }

    let present = Session::chosen(worktree, None)?.map(|session| session.info());
    let mut route = Route {
        backup: Some(listed.id.clone()),
        session: None,
        ..Route::new(worktree, cause, present)?
    };
    let note = listed.recorded.as_ref().map(|recorded| &recorded.note);
    route.note.first_words = route
        .note
        .first_words
        .or(note.and_then(|note| note.first_words.clone()));
    route.note.is_partial = !target.only.is_empty();
    if target.only.is_empty() {
        route.session = note.and_then(|note| note.session.clone());
        route.note.restart_after = note
            .filter(|_| is_own)
            .and_then(|note| note.restart_before.clone());
    }
    worktree.warnings.extend(catalog.warnings);
    Ok((worktree.plan(target)?, route))
}

fn rewind(worktree: &mut Worktree, cwd: &OsText, request: &Rewind) -> Result<(Plan, Route)> {
    let id = request.session.as_deref();
    let session = Session::chosen(worktree, id)?.ok_or_else(|| Session::missing(id))?;
    let (snapshot, mark) = checkpoint(worktree, &session, request.number, request.after)?;
    let mut target = Target::new(Snapshot::load(&worktree.store, snapshot)?);
    target.spared = session.lineage.spared.clone();
    target.taken = mark
        .as_ref()
        .map(|mark| mark.time)
        .or(session.lineage.taken);
    if mark.is_none() {
        target.snapshot.head = session.lineage.head.clone();
    }
    let mut route = Route::new(worktree, BackupCause::Rewind, Some(session.info()))?;
    let prompts = session
        .marks(&worktree.store)
        .filter_map(|mark| mark.ok()?.words);
    route.note.first_words = prompts
        .last()
        .filter(|_| session.lineage.attempt == 1)
        .or(route.note.first_words);
    let session = Some((&session, mark.as_ref()));
    let keeping = Keeping {
        cwd,
        paths: &request.keep,
        between_turns: request.keep_between_turns,
        session,
    };
    Ok((keeping.plan(worktree, target, &mut route)?, route))
}

/// The snapshot with that number, and its mark. Number 0 is the base, which has none.
pub(super) fn checkpoint(
    worktree: &Worktree,
    session: &Session,
    number: u32,
    after: bool,
) -> Result<(DocumentId, Option<Mark>)> {
    if number == 0 {
        return Ok((session.lineage.base, None));
    }
    let unwanted = if after {
        Moment::Prompt
    } else {
        Moment::TurnEnd
    };
    let is_wanted = |mark: &Mark| mark.number == number && mark.moment != unwanted;
    match session
        .marks(&worktree.store)
        .find(|mark| mark.as_ref().map_or(true, is_wanted))
        .transpose()?
    {
        Some(mark) => Ok((mark.snapshot, Some(mark))),
        None => Err(Code::UnknownCheckpoint.refused(
            format!(
                "This session has no checkpoint {}{number}.",
                if after { "at the end of turn " } else { "" }
            ),
            "`pi-refactor timeline` lists those that it has; old ones expire.",
        )),
    }
}

impl Keeping<'_> {
    pub(super) fn plan(
        &self,
        worktree: &mut Worktree,
        mut target: Target,
        route: &mut Route,
    ) -> Result<Plan> {
        // What is to be kept is the file that the user sees, through any link on the way.
        let seen = |path| repo_path(worktree, self.cwd, &super::real_path(self.cwd, path).into());
        let named: BTreeSet<_> = self.paths.iter().map(seen).collect::<Result<_>>()?;
        target.standing_in = standing_in(worktree, self.cwd);
        target.kept.extend(named.iter().cloned());
        let now = worktree.survey_for_move()?;
        if let Some((session, kept_mark)) = self.session {
            route.between_turns = changed_by_hand(worktree, session, kept_mark, &now.snapshot)?;
            target.kept.extend(
                route
                    .between_turns
                    .iter()
                    .filter(|_| self.between_turns)
                    .cloned(),
            );
            warn_of_other_sessions(worktree, session)?;
        }
        let plan = worktree.plan_from(now, target)?;
        let spared = plan.spared();
        let is_missing = |path: &&RepoPath| {
            path.under(&worktree.git.root).symlink_metadata().is_err()
                && !spared.iter().any(|it| it.is_within(path))
        };
        match named.iter().find(is_missing) {
            Some(path) => {
                Err(Code::NoSuchPath.usage(format!("There is no {path} to keep."), PATH_HINT))
            }
            None => Ok(plan),
        }
    }
}

/// What changed while no turn was running, since `kept_mark`.
fn changed_by_hand(
    worktree: &Worktree,
    session: &Session,
    kept_mark: Option<&Mark>,
    now: &Snapshot,
) -> Result<BTreeSet<RepoPath>> {
    let mut changed = BTreeSet::new();
    for mark in session.marks(&worktree.store) {
        match mark? {
            mark if kept_mark.is_some_and(|kept| kept.previous == mark.previous) => break,
            mark if mark.moment == Moment::Prompt => changed.extend(mark.changed),
            _ => {}
        }
    }
    if let Some(ended) = session
        .last_turn_mark(&worktree.store)?
        .filter(|mark| mark.moment == Moment::TurnEnd)
    {
        changed.extend(changed_between_turns(worktree, session, Some(&ended), now)?);
    }
    Ok(changed)
}

fn warn_of_other_sessions(worktree: &mut Worktree, session: &Session) -> Result<()> {
    let moves_since =
        Recorded::all(worktree)?.take_while(|it| it.backup.id.time() >= session.started);
    let set_aside: Vec<_> = moves_since
        .filter(|it| it.note.cause != BackupCause::Rewind)
        .filter_map(|it| Some((it.note.session?.id, it.backup.id.time())))
        .collect();
    let is_set_aside = |other: &Session| {
        set_aside
            .iter()
            .any(|(id, time)| *id == other.id && *time >= other.active)
    };
    let is_other = |other: &Session| {
        other.id != session.id && other.active > session.started && !is_set_aside(other)
    };
    if let Some(other) = Session::all(worktree)?.into_iter().find(is_other) {
        let id = other.id;
        worktree.warnings.push(format!(
            "Another session, {id}, was active in this worktree. Its changes are taken back too."
        ));
    }
    Ok(())
}

const PATH_HINT: &str =
    "Name a path in the worktree. A relative one starts at the folder that you are in.";

fn standing_in(worktree: &Worktree, cwd: &OsText) -> RepoPath {
    repo_path(worktree, cwd, &OsText::default()).unwrap_or(RepoPath::ROOT)
}

/// The last part is not followed, as it may be a link that is meant itself, or may not exist.
fn repo_path(worktree: &Worktree, cwd: &OsText, given: &OsText) -> Result<RepoPath> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut path = PathBuf::new();
    for part in real(&cwd.to_path()).join(given.to_path()).components() {
        if !path.starts_with(&worktree.git.root) {
            path = real(&path);
        }
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    let inside = path
        .strip_prefix(&worktree.git.root)
        .ok()
        .map(RepoPath::from_relative);
    inside
        .filter(|path| path.is_root() || path.stays_inside())
        .ok_or_else(|| {
            Code::OutsideWorktree.usage(
                format!("{} is not in this worktree.", given.to_path().display()),
                PATH_HINT,
            )
        })
}
