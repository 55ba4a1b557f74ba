//! A move to a stage, and its undo.
//!
//! Every visit starts from the user's own state and returns to it, so a bisect ends as exactly as an undo does.

use std::collections::BTreeSet;

use pi_refactor_protocol::{OsText, Place, Stepped, VisitStage};

use crate::error::{Code, Result};
use crate::git::{Head, RefName, RepoPath};
use crate::store::DocumentId;
use crate::tasks::paths::standing_in;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::{BisectState, MoveKind, MoveRecord};
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::turn::{self, Edge};
use crate::tasks::routes::keep::plan_keeping;
use crate::tasks::routes::route::Route;
use crate::tasks::sessions::bisect_guard;
use crate::tasks::steps::{Past, SessionRecord, StepId};
use crate::worktree::{BackupRecord, Look, Snapshot, Target, Worktree};

/// HEAD cannot be detached from a commit that is not there.
const UNBORN: &str = "pi-refactor-bisect";

const PATHS_NAMED: usize = 5;

pub(crate) fn visit(worktree: &mut Worktree, request: &VisitStage) -> Result<Stepped> {
    bisect_guard::refuse_if_busy(worktree)?;
    worktree.refuse_unless_at_rest()?;
    let session = request.place.as_ref().map(|place| &*place.session);
    let attempt = Attempt::chosen(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let stage = request
        .place
        .as_ref()
        .map(|place| snapshot_at(worktree, &attempt, place));
    let stage = stage.transpose()?;
    let kind = MoveKind::Bisect(BisectState::Visit { stage });
    let mut note = Route::new(worktree, kind, Some(attempt.info()))?.note;
    note.task = attempt.task.id.clone();

    bisect_guard::raise_flag(worktree)?;
    worktree.carry_out(|worktree| {
        let now = worktree.survey(Look::Move)?;
        let mut snapshot = now.snapshot.clone();
        match stage {
            Some(stage) => snapshot = Snapshot::load(&worktree.store, stage)?,
            None => drop(worktree.capture(&mut snapshot)?),
        }
        // So no branch moves: not on the way here, nor by a commit during the run.
        snapshot.head.branch = snapshot
            .head
            .commit
            .is_null()
            .then(|| RefName::branch(UNBORN));
        for nested in snapshot
            .nested
            .values_mut()
            .filter(|it| !it.head.commit.is_null())
        {
            let is_as_now = now.snapshot.nested.values().any(|it| it == nested);
            nested.head.branch.take_if(|_| !is_as_now);
        }
        let mut target = Target::new(snapshot);
        target.spared = attempt.task.spared.clone();
        let plan = plan_keeping(worktree, now, target, &request.cwd, &request.keep)?;
        Ok((plan, worktree.store.save(&note)?))
    })?;
    Ok(Stepped {
        backup: None,
        warnings: worktree.take_warnings(),
    })
}

fn snapshot_at(worktree: &mut Worktree, attempt: &Attempt, place: &Place) -> Result<DocumentId> {
    if place.number == 0 {
        return Ok(attempt.first_snapshot);
    }
    let (turn, edge) = (
        place.number,
        if place.after { Edge::End } else { Edge::Start },
    );
    let Some(number) = place.step else {
        let marks = attempt.marks_in_order(&worktree.store)?;
        return Ok(marks[turn::position(&marks, turn, edge)?].snapshot);
    };
    let now = worktree.survey(Look::Glance)?;
    let recorded = SessionRecord::load(worktree, attempt.clone())?;
    let past = Past::of_session(recorded.witness(worktree), &now)?;
    let at = past.position(&recorded.records, StepId { turn, number }, edge)?;
    Ok(recorded.records[at].snapshot)
}

pub(crate) fn leave(worktree: &mut Worktree, cwd: &OsText) -> Result<Stepped> {
    let Some(visit) = bisect_guard::unfinished_visit(worktree)? else {
        return Err(Code::NoVisit.failed(
            "Another command moved the worktree during the bisect, so the bisect leaves it as it is.",
            "`pi-refactor recover list` has each state, and that before the bisect too.",
        ));
    };
    let mut home = worktree.backups().snapshot_of(&visit.backup)?;
    spare_moved_branch(worktree, &mut home.head)?;
    let (_, found) = worktree.carry_out(|worktree| {
        let mut target = worktree.backups().target_of(&visit.backup)?;
        target.snapshot.head = home.head.clone();
        target.standing_in = standing_in(worktree, cwd);
        let note = MoveRecord {
            kind: MoveKind::Bisect(BisectState::Over {
                visit: Some(visit.backup.id.clone()),
            }),
            ..visit.note.clone()
        };
        Ok((worktree.plan(target)?, worktree.store.save(&note)?))
    })?;

    // The worktree is back, so what fails from here on is only a warning.
    let is_news = drop_idle_backups(worktree, &visit, &home, &found).unwrap_or_else(|error| {
        worktree.warnings.push(error.message);
        true
    });
    if let Err(error) = bisect_guard::unfinished_visit(worktree) {
        worktree.warnings.push(error.message);
    }
    Ok(Stepped {
        backup: is_news.then(|| found.id.to_string()),
        warnings: worktree.take_warnings(),
    })
}

/// Only the user can have moved it, and a return to it would take their commits off.
fn spare_moved_branch(worktree: &mut Worktree, home: &mut Head) -> Result<()> {
    let Some(branch) = &home.branch else {
        return Ok(());
    };
    let tips = worktree.git.refs([branch])?;
    if tips.get(branch).is_some_and(|tip| *tip != home.commit) {
        worktree.warnings.push(format!(
            "{} moved during the bisect, and stays where it is. The files are as they were, on a detached HEAD.",
            branch.short()
        ));
        home.branch = None;
    }
    Ok(())
}

/// Deletes whichever of a visit's two backups holds nothing that is not elsewhere. False if `found` was one.
fn drop_idle_backups(
    worktree: &mut Worktree,
    visit: &RecordedMove,
    home: &Snapshot,
    found: &BackupRecord,
) -> Result<bool> {
    let departure = &visit.backup;
    let changes = changes_during(worktree, visit, home, found)?;
    let is_news = !changes.is_empty();
    if is_news {
        worktree.warnings.push(format!(
            "What changed during a run is set aside: {}. To take a file back: pi-refactor recover restore {} -- PATH",
            changes.join(", "),
            found.id
        ));
    }
    if !is_home(worktree, departure, home, found)? {
        worktree.warnings.push(format!(
            "Not all is as it was before this step of the bisect. Backup {} has that state.",
            departure.id
        ));
        return Ok(true);
    }
    // This one first: while it exists, only the other shows that its visit is over.
    let mut idle = vec![departure];
    idle.extend((!is_news).then_some(found));
    for backup in idle {
        let named = (&backup.id, backup.stash.as_ref());
        worktree.backups().delete(&[named], &worktree.git)?;
    }
    Ok(is_news)
}

/// Whether the worktree holds again all that `departure` does.
fn is_home(
    worktree: &mut Worktree,
    departure: &BackupRecord,
    home: &Snapshot,
    found: &BackupRecord,
) -> Result<bool> {
    let now = worktree.survey(Look::Move)?.snapshot;
    let is_back =
        |(path, content): (&RepoPath, _)| match now.files.get(path).or(found.files.get(path)) {
            Some(present) => present == content,
            // Git calls it clean, and neither move touched it.
            None => {
                !departure.files.contains_key(path) && path.root_among(&now.uncaptured).is_none()
            }
        };
    Ok(departure.still_open.is_empty()
        && now.head == home.head
        && home.files.iter().all(is_back)
        && now.files.keys().all(|path| home.files.contains_key(path)))
}

/// Names them. Empty if `found` holds only what the visit put there.
fn changes_during(
    worktree: &Worktree,
    visit: &RecordedMove,
    home: &Snapshot,
    found: &BackupRecord,
) -> Result<Vec<String>> {
    let (departure, store) = (&visit.backup, &worktree.store);
    let stage = match visit.note.kind {
        MoveKind::Bisect(BisectState::Visit { stage: Some(id) }) => &Snapshot::load(store, id)?,
        _ => home,
    };
    let mut changes = changes_in(worktree, [departure, found], [stage, home])?;
    let departures = departure.nested_records(store)?;
    for (root, found) in found.nested_records(store)? {
        let departure = departures.iter().find(|(it, _)| *it == root);
        let inside = match (departure, [stage, home].map(|it| it.nested.get(root))) {
            (Some((_, departure)), [Some(stage), Some(home)]) => {
                changes_in(worktree, [departure, &found], [stage, home])?
            }
            _ => vec!["its files".into()],
        };
        changes.extend(inside.iter().map(|change| format!("{change} in {root}")));
    }
    Ok(changes)
}

/// In one repository. `known` are the stage, and the state before the visit.
fn changes_in(
    worktree: &Worktree,
    [departure, found]: [&BackupRecord; 2],
    known: [&Snapshot; 2],
) -> Result<Vec<String>> {
    let left = Snapshot::load(&worktree.store, found.snapshot)?;
    let is_as_written = |path: &&RepoPath| {
        let written = departure.files.get(*path);
        written.is_some_and(|it| left.files.get(*path) == Some(it))
    };
    let mut paths: BTreeSet<_> = found.files.keys().filter(|it| !is_as_written(it)).collect();
    paths.extend(found.still_open.keys());
    for (path, staged) in &left.staged {
        if known.iter().all(|it| it.staged.get(path) != Some(staged)) {
            paths.insert(path);
        }
    }

    let mut changes: Vec<_> = paths
        .iter()
        .take(PATHS_NAMED)
        .map(ToString::to_string)
        .collect();
    if paths.len() > PATHS_NAMED {
        changes.push(format!("{} more files", paths.len() - PATHS_NAMED));
    }
    if found.from != departure.to {
        changes.push(format!(
            "HEAD, which was at {:.10}",
            found.from.commit.as_str()
        ));
    }
    Ok(changes)
}
