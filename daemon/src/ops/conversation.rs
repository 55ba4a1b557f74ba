//! Works out which conversation a request is about, and what it has inherited from earlier attempts.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::{Host, OsText, Source};

use super::records::{Lineage, Recorded, Session};
use super::{Job, real_path};
use crate::error::Result;
use crate::packet::{Facts, Task};
use crate::store::BlobId;
use crate::trace::{self, Selector, Trace};
use crate::worktree::Worktree;

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) id: Option<String>,
    pub(super) host: Option<Host>,
    pub(super) session: Option<Session>,
    pub(super) transcript: Option<PathBuf>,
    pub(super) trace: Option<Trace>,
    /// `None` if no base is recorded.
    pub(super) lineage: Option<Lineage>,
    /// The attempts before this transcript.
    pub(super) inherited: Option<BlobId>,
    /// What an earlier restart of this very transcript was given.
    earlier_words: String,
    pub(super) warnings: Vec<String>,
}

impl Conversation {
    /// With no `worktree`, nothing is recorded, and there may be no repository.
    pub(super) fn find(
        job: Job,
        worktree: Option<&Worktree>,
        cwd: &OsText,
        source: &Source,
    ) -> Result<Self> {
        let root = worktree
            .map(|it| it.git.root.clone())
            .or_else(|| job.git(cwd).ok().map(|git| git.root));
        let root = root.unwrap_or_else(|| cwd.to_path());
        let transcript = source.transcript.as_ref().map(|path| real_path(cwd, path));
        let mut found = Self {
            id: source.session.clone(),
            host: source.host,
            transcript,
            ..Self::default()
        };
        let sessions = match (worktree, &source.session) {
            (Some(worktree), Some(id)) => Session::named(worktree, id)?.into_iter().collect(),
            (Some(worktree), None) => Session::all(worktree)?,
            (None, _) => Vec::new(),
        };
        if source.session.is_some() {
            found.session = sessions.first().cloned();
        } else if source.transcript.is_none() && source.entries.is_none() {
            found.choose_most_recent(&sessions, &root, job);
        }
        let unreadable = found.read_trace(source, &root, job).err();
        let opened_by = match (
            worktree,
            found
                .trace
                .as_ref()
                .and_then(|it| it.opening.as_ref()?.backup.as_deref()),
        ) {
            (Some(worktree), Some(id)) => Recorded::with_id(worktree, id)?,
            _ => None,
        };
        if source.session.is_none() && found.session.is_none() {
            let untied = || {
                sessions
                    .iter()
                    .find(|session| !session.is_tied() && opened_by.is_none())
            };
            found.session = sessions
                .iter()
                .find(|session| found.is_that_of(session))
                .or_else(untied)
                .cloned();
        }
        found.id = found
            .session
            .as_ref()
            .map(|session| session.id.clone())
            .or(found.id);
        found.host = found
            .host
            .or(found.session.as_ref().and_then(|session| session.host));
        let restarts = worktree.map(Recorded::standing_restarts).transpose()?;
        let last_restart = restarts
            .into_iter()
            .flatten()
            .find(|restart| found.was_restarted_by(restart));

        if let Some(error) = unreadable {
            // A host names its transcript before it writes it, and a user may delete one that a backup holds.
            let is_expected = last_restart.is_some()
                || found
                    .session
                    .as_ref()
                    .is_some_and(|it| found.is_that_of(it));
            let is_gone = found.transcript.as_ref().is_some_and(|path| !path.exists());
            let was_named = source.transcript.is_some() || source.entries.is_some();
            if was_named && !(is_gone && is_expected) {
                return Err(error);
            }
            found.warnings.extend((!is_gone).then_some(error.message));
        }
        found.inherit(opened_by, last_restart, worktree);
        Ok(found)
    }

    /// A transcript in a host's folder wins over the recorded sessions only if it is newer and none of theirs.
    fn choose_most_recent(&mut self, sessions: &[Session], root: &Path, job: Job) {
        let latest = sessions.iter().find(|session| {
            self.host
                .is_none_or(|host| session.host.is_none_or(|it| it == host))
        });
        let Some(newest) = trace::discover(root, self.host, None, &job.caller.environment) else {
            self.session = latest.cloned();
            return;
        };
        let written = newest
            .path
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .and_then(|it| Timestamp::try_from(it).ok());
        let is_recorded = sessions.iter().any(|session| session.id == newest.session);
        match latest {
            Some(latest) if is_recorded || (latest.is_tied() && written <= Some(latest.active)) => {
                self.session = Some(latest.clone());
            }
            _ => {
                if latest.is_some_and(|latest| written < Some(latest.started)) {
                    let path = newest.path.display();
                    self.warnings
                        .push(format!("The transcript {path} is older than the session. --transcript names another."));
                }
                (self.id, self.host, self.transcript) =
                    (Some(newest.session), Some(newest.host), Some(newest.path));
            }
        }
    }

    fn read_trace(&mut self, source: &Source, root: &Path, job: Job) -> Result<()> {
        let (environment, leaf) = (&job.caller.environment, source.leaf.as_deref());
        let id = self
            .session
            .as_ref()
            .map(|session| session.id.clone())
            .or(self.id.clone());
        if self.transcript.is_none() && source.entries.is_none() {
            let host = self
                .host
                .or(self.session.as_ref().and_then(|session| session.host));
            let recorded = self
                .session
                .as_ref()
                .and_then(|session| session.transcript.as_ref())
                .map(OsText::to_path);
            let discovered =
                || Some(trace::discover(root, host, Some(id.as_deref()?), environment)?.path);
            self.transcript = recorded
                .clone()
                .filter(|path| path.exists())
                .or_else(discovered)
                .or(recorded);
        }
        job.caller.report("Reading the transcript", 0, 0);
        let mut trace = match (&source.entries, &self.transcript) {
            (Some(entries), _) => trace::read_pi_entries(entries, leaf)?,
            (None, Some(path)) => trace::read_file(
                path,
                Selector {
                    session: id.as_deref(),
                    leaf,
                    worktree: Some(root),
                },
                environment,
            )?,
            (None, None) => return Ok(()),
        };
        self.warnings.append(&mut trace.warnings);
        (self.id, self.host) = (id.or(trace.session.clone()), Some(trace.host));
        self.trace = Some(trace);
        Ok(())
    }

    fn is_that_of(&self, session: &Session) -> bool {
        let has_its_id = self.id.as_ref() == Some(&session.id);
        // OpenCode keeps all its sessions in one file.
        let has_its_file = self.is_in(session.transcript.as_ref())
            && (has_its_id || session.host != Some(Host::OpenCode));
        if self.trace.is_some() {
            has_its_id || has_its_file
        } else {
            has_its_file
        }
    }

    fn is_in(&self, transcript: Option<&OsText>) -> bool {
        self.transcript.is_some() && self.transcript == transcript.map(OsText::to_path)
    }

    pub(super) fn was_restarted_by(&self, restart: &Recorded) -> bool {
        let Some(handover) = restart.handover() else {
            return false;
        };
        match &self.id {
            Some(id) => restart
                .note
                .session
                .as_ref()
                .is_some_and(|session| session.id == *id),
            None => {
                self.is_in(handover.transcript.as_ref())
                    || (self.transcript.is_none() && self.trace.is_none())
            }
        }
    }

    fn inherit(
        &mut self,
        opened_by: Option<Recorded>,
        last_restart: Option<Recorded>,
        worktree: Option<&Worktree>,
    ) {
        let own_worktree = worktree.and_then(|worktree| worktree.id.clone());
        let is_from_here = opened_by
            .as_ref()
            .is_some_and(|it| it.backup.worktree == own_worktree);
        let [opening, last] =
            [opened_by, last_restart].map(|restart| restart.and_then(|it| it.note.handover));
        let last = last.or_else(|| self.session.as_ref()?.pruned_restart.clone());
        let own = self.session.as_ref().map(|session| session.lineage.clone());
        let traced = self.trace.as_ref().map(|trace| &trace.session);
        let repeated = last.as_ref().filter(|last| {
            traced == Some(&last.traced_session)
                && (last.traced_session.is_some() || self.is_in(last.transcript.as_ref()))
        });
        let latest = if traced.is_some() {
            opening.as_ref().or(last.as_ref())
        } else {
            last.as_ref()
        };
        (self.inherited, self.earlier_words) = match repeated {
            Some(last) => (last.inherited, last.words.clone()),
            None => (
                latest
                    .map(|it| &it.lineage)
                    .or(own.as_ref())
                    .and_then(|it| it.task),
                String::new(),
            ),
        };

        let handed_on = last
            .or(opening.filter(|_| is_from_here))
            .map(|handover| handover.lineage);
        self.lineage = match (own, handed_on) {
            (Some(own), Some(handed_on)) => {
                let mut head = own.head;
                if head.commit == handed_on.head.commit {
                    head.branch = handed_on.head.branch.clone();
                }
                Some(Lineage {
                    base: own.base,
                    head,
                    taken: own.taken,
                    ..handed_on
                })
            }
            (own, handed_on) => own.or(handed_on),
        };
    }

    /// The words of each restart of this transcript.
    pub(super) fn words_with(&self, words: &str) -> String {
        match (&*self.earlier_words, words) {
            (earlier, "") => earlier.into(),
            ("", words) => words.into(),
            (earlier, words) if earlier == words => earlier.into(),
            (earlier, words) => format!("{earlier}\n\n{words}"),
        }
    }

    /// All attempts so far. It uses up the trace.
    pub(super) fn task(
        &mut self,
        worktree: Option<&Worktree>,
        words: &str,
        facts: Facts,
    ) -> Result<Task> {
        let prior = worktree
            .zip(self.inherited)
            .map(|(worktree, id)| worktree.store.read_json(id))
            .transpose()?;
        Ok(Task::build(
            prior,
            self.trace.take(),
            &self.words_with(words),
            facts,
        ))
    }
}
