//! Works out the restart that a race stands in for, and records it.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use pi_refactor_protocol::{BeginRace, OsText, RACE_LEASE, RaceBegun};

use super::record::{Race, Racer};
use crate::error::{Code, Result};
use crate::git::{RefName, RepoPath};
use crate::store::Shelf;
use crate::tasks::routes::keep::target_with_kept_files;
use crate::tasks::routes::restart::restart;
use crate::trace::{Message, Origin};
use crate::worktree::{Survey, Uncaptured, Worktree};

const INCLUDE_FILE: &str = ".worktreeinclude";

pub(crate) fn begin(worktree: &mut Worktree, request: &BeginRace) -> Result<RaceBegun> {
    refuse_folder(&request.folder.to_path(), &worktree.git.root)?;
    worktree.refuse_unless_at_rest()?;
    let (plan, mut route) = restart(worktree, &request.cwd, &request.restart)?;
    // A worktree can be added only on a commit.
    if plan.target.snapshot.head.commit.is_null() {
        return Err(crate::git::no_commit());
    }
    let next = route.next_attempt.take().expect("a restart has one");
    let packet = next.history.render(next.budget);

    let mut now = plan.now.snapshot.clone();
    let origin = worktree.capture(&mut now)?;
    let mut target = target_with_kept_files(worktree, &plan)?;
    // A racer gets copies of their files, not the repositories.
    target.nested.clear();
    worktree.pin(&target.head.commit)?;
    let (included, lacking) = to_copy(worktree, &plan.now)?;

    let racer = |name: &String| Racer {
        name: name.clone(),
        ..Racer::default()
    };
    let branches = worktree.git.refs([&RefName::new("refs/heads")])?;
    let words = Message {
        text: request.restart.words.clone(),
        origin: Origin::Restart,
        time: Some(Timestamp::now()),
        ..Message::default()
    };
    let race = Race {
        id: format!("{:x}", Timestamp::now().as_microsecond()),
        worktree: worktree.id.clone(),
        folder: request.folder.clone(),
        standing_in: plan.target.standing_in.clone(),
        origin,
        target: target.save(&worktree.store)?,
        note: route.note,
        handover: next.hand_over(&packet, &worktree.store)?,
        words: (!words.text.trim().is_empty()).then_some(words),
        branches: branches.into_keys().collect(),
        racers: request.racers.iter().map(racer).collect(),
    };
    worktree.store.ensure_shelf(Shelf::Races)?;
    race.save(worktree)?;
    Ok(RaceBegun {
        race: race.id,
        worktree: worktree.git.root.clone().into(),
        packet,
        included,
        lacking,
        warnings: worktree.take_warnings(),
    })
}

fn refuse_folder(folder: &Path, root: &Path) -> Result<()> {
    let is_outside = fs::canonicalize(folder).is_ok_and(|real| !real.starts_with(root));
    if folder.is_absolute() && is_outside && folder.join(RACE_LEASE).is_file() {
        return Ok(());
    }
    Err(Code::BadDirectory.refused(
        format!(
            "A race needs a folder outside the worktree, with its lease in it, and {} is not one.",
            folder.display()
        ),
        "If PI_REFACTOR_HOME is inside the worktree, move it out.",
    ))
}

/// What no snapshot holds: the ignored files that the project names, and the rest.
fn to_copy(worktree: &Worktree, now: &Survey) -> Result<(Vec<OsText>, Vec<OsText>)> {
    let uncaptured = &now.snapshot.uncaptured;
    let include_file = worktree.git.root.join(INCLUDE_FILE);
    let has_includes = include_file.is_file();
    let text = |path: &RepoPath| OsText::from(path.as_bytes().to_vec());

    let mut included = Vec::new();
    if has_includes {
        let named = worktree.git.untracked_matching(&include_file)?;
        included.extend(
            named
                .iter()
                .filter(|path| path.root_among(uncaptured).is_some())
                .map(text),
        );
    }
    let mut lacking: Vec<_> = now.submodules().map(|path| text(&path)).collect();
    for (path, why) in uncaptured.iter() {
        let is_wanted = match why {
            Uncaptured::Ignored => !has_includes,
            Uncaptured::Oversized | Uncaptured::Crowded => true,
            Uncaptured::Nested => !worktree
                .git
                .common_dir
                .starts_with(path.under(&worktree.git.root)),
            Uncaptured::Special | Uncaptured::Unreadable => false,
        };
        lacking.extend(is_wanted.then(|| text(path)));
    }
    Ok((included, lacking))
}
