//! One racer's worktree: the way in, and what is done there.

use std::fs;

use pi_refactor_protocol::Change;

use super::record::Race;
use crate::Settings;
use crate::error::{Attempted, Code, Result, if_present};
use crate::git::{Git, RepoPath};
use crate::store::DocumentId;
use crate::tasks::records::move_record::{MoveKind, MoveRecord};
use crate::worktree::{BackupRecord, Look, Snapshot, SurveyCache, Target, Worktree};

impl Race {
    /// No command of the racer's may be running.
    pub(super) fn visit<T>(
        &mut self,
        first: &mut Worktree,
        racer: usize,
        work: impl FnOnce(&mut Self, &mut Worktree) -> Result<T>,
    ) -> Result<T> {
        let folder = self.worktree_of(racer);
        let git = Git::discover(&folder, &first.git.caller)?;
        // Without its `.git`, the folder would pass for a part of any repository above it.
        if git.git_dir != first.git.git_dir_of(Some(&self.worktree_name(racer))) {
            let message = format!(
                "{} is no longer a worktree of this repository.",
                folder.display()
            );
            return Err(Code::NotARepository.refused(message, ""));
        }
        let survey_cache = SurveyCache::default();
        // A loser's work is not worth a place among the repository's objects.
        let settings = Settings {
            stash: false,
            ..first.settings.clone()
        };
        let mut worktree = Worktree::enter(git, &settings, &survey_cache)?;
        // A racer that ran out of time may have been killed in a git command.
        let lock = worktree.git.git_dir.join("index.lock");
        if_present(fs::remove_file(&lock)).attempted("remove", &lock)?;
        // The race sees to what becomes of a racer's work.
        if let Some(id) = &worktree.id {
            id.settle_once(&worktree.store, || Ok(()))?;
        }
        let done = work(self, &mut worktree);
        first.warnings.append(&mut worktree.warnings);
        done
    }

    /// Takes the racer's result, and notes how it differs from its start.
    pub(super) fn stop(
        &mut self,
        worktree: &mut Worktree,
        racer: usize,
        start: DocumentId,
    ) -> Result<DocumentId> {
        let start = Snapshot::load(&worktree.store, start)?;
        let way_back = worktree.plan(Target::new(start.clone()))?;
        let mut result = way_back.now.snapshot.clone();
        let id = worktree.capture(&mut result)?;
        let changed = worktree.changed_files(&start, &result)?;

        let racer = &mut self.racers[racer];
        racer.result = Some(id);
        racer.files = changed.iter().map(RepoPath::to_string).collect();
        racer.changed_tests.clear();
        for (path, change) in way_back.files() {
            if change != Change::Remove && changed.contains(path) && is_test(&path.to_string()) {
                racer.changed_tests.push(path.to_string());
            }
        }
        self.save(worktree)?;
        Ok(id)
    }

    /// Moves the racer's worktree to `base`, so that what it held beyond that is a backup. `None` if it held nothing.
    pub(super) fn go_back(
        &self,
        worktree: &mut Worktree,
        racer: usize,
        base: DocumentId,
    ) -> Result<Option<BackupRecord>> {
        let mut snapshot = Snapshot::load(&worktree.store, base)?;
        snapshot.head.branch = None;
        snapshot.nested.clear();
        let now = worktree.survey(Look::Move)?.snapshot;
        let is_there = now.head.commit == snapshot.head.commit
            && now.staged.keys().eq(snapshot.staged.keys())
            && worktree.changed_files(&now, &snapshot)?.is_empty();
        if is_there {
            return Ok(None);
        }
        worktree.refuse_unless_at_rest()?;
        let note = MoveRecord {
            kind: MoveKind::Racer(self.racers[racer].name.clone()),
            session: None,
            restart_before: None,
            restart_after: None,
            base: Some(base),
            ..self.note.clone()
        };
        let (_, backup) = worktree.carry_out(|worktree| {
            Ok((
                worktree.plan(Target::new(snapshot))?,
                worktree.store.save(&note)?,
            ))
        })?;
        Ok(Some(backup))
    }
}

pub(super) fn discard(worktree: &mut Worktree, backups: &[BackupRecord]) -> Result<()> {
    if backups.is_empty() {
        return Ok(());
    }
    let backups: Vec<_> = backups
        .iter()
        .map(|it| (&it.id, it.stash.as_ref()))
        .collect();
    let warnings = worktree.backups().delete(&backups, &worktree.git)?;
    worktree.warnings.extend(warnings);
    Ok(())
}

/// By the usual names: `tests/`, `__tests__/`, `test_a.py`, `a_test.go`, `a.spec.ts`, `ATest.java`, `conftest.py`.
fn is_test(path: &str) -> bool {
    const WORDS: [&str; 7] = [
        "test", "tests", "spec", "specs", "testdata", "conftest", "snap",
    ];
    let mut words = path.split(|character: char| !character.is_alphanumeric());
    words.any(|word| {
        WORDS.contains(&&*word.to_lowercase()) || word.ends_with("Test") || word.ends_with("Tests")
    })
}

#[test]
fn a_test_is_known_by_its_path() {
    for path in [
        "tests/a.rs",
        "src/__tests__/a.js",
        "test_a.py",
        "a_test.go",
        "a.spec.ts",
        "ATest.java",
    ] {
        assert!(is_test(path), "{path}");
    }
    for path in [
        "src/latest.rs",
        "contest/a.py",
        "special.c",
        "attestation.go",
    ] {
        assert!(!is_test(path), "{path}");
    }
}
