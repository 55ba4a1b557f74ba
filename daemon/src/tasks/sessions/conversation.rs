//! Works out which conversation a request is about, and what it has inherited from earlier attempts.

use std::path::{Path, PathBuf};

use pi_refactor_protocol::{Host, OsText, Source};

use super::raced::{add_words, bring_home};
use super::read_ahead::follower;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::packet::{Facts, History};
use crate::store::BlobId;
use crate::tasks::paths::{last_written, real_path};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::Handover;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::task::Task;
use crate::trace::{self, Selector, Trace};
use crate::worktree::Worktree;

#[derive(Default)]
pub(crate) struct Conversation {
    pub(crate) id: Option<String>,
    pub(crate) host: Option<Host>,
    pub(crate) attempt: Option<Attempt>,
    pub(crate) transcript: Option<PathBuf>,
    pub(crate) trace: Option<Trace>,
    /// `None` if no base is recorded.
    pub(crate) task: Option<Task>,
    /// The history before this transcript.
    pub(crate) inherited: Option<BlobId>,
    /// What an earlier restart of this very transcript was given.
    earlier_words: String,
    /// The history that it made.
    earlier_history: Option<BlobId>,
    pub(crate) warnings: Vec<String>,
}

impl Conversation {
    pub(crate) fn in_worktree(worktree: &Worktree, cwd: &OsText, source: &Source) -> Result<Self> {
        Self::find(&worktree.git.caller, Some(worktree), cwd, source)
    }

    /// `None` if that session's transcript cannot be read.
    pub(crate) fn trace_of(worktree: &Worktree, session: &str) -> Option<Trace> {
        let source = Source {
            session: Some(session.into()),
            ..Source::default()
        };
        let cwd = worktree.git.root.as_path().into();
        Self::in_worktree(worktree, &cwd, &source).ok()?.trace
    }

    /// With no `worktree`, nothing is recorded, and there may be no repository.
    pub(crate) fn find(
        caller: &Caller,
        worktree: Option<&Worktree>,
        cwd: &OsText,
        source: &Source,
    ) -> Result<Self> {
        let root = match worktree {
            Some(worktree) => worktree.git.root.clone(),
            None => {
                Git::discover(&cwd.to_path(), caller).map_or_else(|_| cwd.to_path(), |git| git.root)
            }
        };
        let mut found = Self {
            id: source.session.clone(),
            host: source.host,
            transcript: source.transcript.as_ref().map(|path| real_path(cwd, path)),
            ..Self::default()
        };
        let attempts = match (worktree, &source.session) {
            // A host gives the whole id.
            (Some(worktree), Some(id)) if source.host.is_some() => {
                Vec::from_iter(Attempt::named(worktree, id)?)
            }
            (Some(worktree), Some(id)) => Vec::from_iter(Attempt::meant(worktree, Some(id))?),
            (Some(worktree), None) => Attempt::all(worktree)?,
            (None, _) => Vec::new(),
        };
        let names_transcript = source.transcript.is_some() || source.entries.is_some();
        if source.session.is_some() {
            found.attempt = attempts.first().cloned();
        } else if !names_transcript {
            found.choose_most_recent(&attempts, &root, caller);
        }

        let unreadable = found.read_trace(source, &root, caller, worktree).err();
        let opened_by = found.opening_restart(worktree)?;
        if source.session.is_none() && found.attempt.is_none() {
            found.attempt = found.attempt_among(&attempts, opened_by.is_some());
        }
        if let Some(attempt) = &found.attempt {
            found.id = Some(attempt.id.clone());
            found.host = found.host.or(attempt.known_host());
        }
        let last_restart = match worktree {
            Some(worktree) => {
                RecordedMove::standing_restarts(worktree)?.find(|it| found.was_restarted_by(it))
            }
            None => None,
        };
        if let Some(error) = unreadable {
            found.do_without_trace(error, names_transcript, last_restart.is_some())?;
        }
        found.inherit(opened_by, last_restart, worktree);
        Ok(found)
    }

    /// A transcript in a host's folder wins over the recorded attempts only if it is newer and none of theirs.
    fn choose_most_recent(&mut self, attempts: &[Attempt], root: &Path, caller: &Caller) {
        let suits_host = |attempt: &&Attempt| {
            self.host
                .zip(attempt.host.as_ref())
                .is_none_or(|(wanted, its)| its.known() == Some(wanted))
        };
        let latest = attempts.iter().find(suits_host);
        let Some(newest) = trace::discover(root, self.host, None, &caller.environment) else {
            self.attempt = latest.cloned();
            return;
        };
        let written = last_written(&newest.path);
        if let Some(latest) = latest {
            let is_recorded = attempts.iter().any(|attempt| attempt.id == newest.session);
            if is_recorded || (latest.is_tied() && written <= Some(latest.active)) {
                self.attempt = Some(latest.clone());
                return;
            }
            if written < Some(latest.started) {
                let path = newest.path.display();
                self.warnings.push(format!(
                    "The transcript {path} is older than the session. --transcript names another."
                ));
            }
        }
        self.id = Some(newest.session);
        self.host = Some(newest.host);
        self.transcript = Some(newest.path);
    }

    fn read_trace(
        &mut self,
        source: &Source,
        root: &Path,
        caller: &Caller,
        worktree: Option<&Worktree>,
    ) -> Result<()> {
        let id = self
            .attempt
            .as_ref()
            .map(|attempt| attempt.id.clone())
            .or(self.id.clone());
        if self.transcript.is_none() && source.entries.is_none() {
            self.transcript = self.locate_transcript(id.as_deref(), root, caller);
        }
        caller.report("Reading the transcript", 0, 0);
        let leaf = source.leaf.as_deref();
        let mut trace = match (&source.entries, &self.transcript) {
            (Some(entries), _) => trace::read_pi_entries(entries, leaf)?,
            (None, Some(path)) => {
                let selector = Selector {
                    session: id.as_deref(),
                    leaf,
                    worktree: Some(root),
                };
                match worktree.map(|it| &it.store.folder) {
                    Some(store) => follower(path, selector, caller, store).read()?,
                    None => trace::read_file(path, selector, &caller.environment)?,
                }
            }
            (None, None) => return Ok(()),
        };
        bring_home(&mut trace, root);
        self.warnings.append(&mut trace.warnings);
        self.id = id.or(trace.session.clone());
        self.host = trace.host;
        self.trace = Some(trace);
        Ok(())
    }

    fn locate_transcript(
        &self,
        session: Option<&str>,
        root: &Path,
        caller: &Caller,
    ) -> Option<PathBuf> {
        let attempt = self.attempt.as_ref();
        let recorded = attempt
            .and_then(|attempt| attempt.transcript.as_ref())
            .map(OsText::to_path);
        if recorded.as_ref().is_some_and(|path| path.exists()) || session.is_none() {
            return recorded;
        }
        let host = self.host.or(attempt.and_then(Attempt::known_host));
        let discovered = trace::discover(root, host, session, &caller.environment);
        discovered.map(|it| it.path).or(recorded)
    }

    /// The restart whose packet opens the transcript.
    fn opening_restart(&self, worktree: Option<&Worktree>) -> Result<Option<RecordedMove>> {
        let opening = self.trace.as_ref().and_then(|trace| trace.opening.as_ref());
        match (
            worktree,
            opening.and_then(|opening| opening.backup.as_deref()),
        ) {
            (Some(worktree), Some(id)) => RecordedMove::with_id(worktree, id),
            _ => Ok(None),
        }
    }

    fn attempt_among(&self, attempts: &[Attempt], opens_with_packet: bool) -> Option<Attempt> {
        let own = attempts.iter().find(|attempt| self.is_that_of(attempt));
        if own.is_some() || opens_with_packet {
            return own.cloned();
        }
        attempts.iter().find(|attempt| !attempt.is_tied()).cloned()
    }

    /// A host names its transcript before it writes it, and a user may delete one that a backup holds.
    fn do_without_trace(
        &mut self,
        error: Error,
        was_named: bool,
        was_restarted: bool,
    ) -> Result<()> {
        let is_gone = self.transcript.as_ref().is_some_and(|path| !path.exists());
        let is_expected =
            was_restarted || self.attempt.as_ref().is_some_and(|it| self.is_that_of(it));
        if was_named && !(is_gone && is_expected) {
            return Err(error);
        }
        if !is_gone {
            self.warnings.push(error.message);
        }
        Ok(())
    }

    fn is_that_of(&self, attempt: &Attempt) -> bool {
        let has_its_id = self.id.as_ref() == Some(&attempt.id);
        let has_its_file = self.is_in(attempt.transcript.as_ref());
        if has_its_id {
            return has_its_file || self.trace.is_some();
        }
        has_its_file && attempt.known_host().is_none_or(trace::has_file_per_session)
    }

    fn is_in(&self, transcript: Option<&OsText>) -> bool {
        self.transcript.is_some() && self.transcript == transcript.map(OsText::to_path)
    }

    pub(crate) fn was_restarted_by(&self, restart: &RecordedMove) -> bool {
        let Some(handover) = restart.handover() else {
            return false;
        };
        if let Some(id) = &self.id {
            return restart
                .note
                .session
                .as_ref()
                .is_some_and(|session| session.id == *id);
        }
        let is_anonymous = self.transcript.is_none() && self.trace.is_none();
        is_anonymous || self.is_in(handover.transcript.as_ref())
    }

    fn inherit(
        &mut self,
        opened_by: Option<RecordedMove>,
        last_restart: Option<RecordedMove>,
        worktree: Option<&Worktree>,
    ) {
        let here = worktree.and_then(|worktree| worktree.id.clone());
        let was_opened_here = opened_by
            .as_ref()
            .is_some_and(|it| it.backup.worktree == here);
        let opening = opened_by.and_then(|restart| restart.handover().cloned());
        let last = last_restart.and_then(|restart| restart.handover().cloned());
        let last = last.or_else(|| self.attempt.as_ref()?.pruned_restart.clone());
        self.inherit_history(opening.as_ref(), last.as_ref());

        let is_for_next_session = last.as_ref().is_some_and(|last| last.names_base);
        let was_restarted = last.is_some();
        let handed_on = last
            .or(opening.filter(|_| was_opened_here))
            .map(|handover| handover.task);
        let (Some(attempt), Some(handed_on)) = (&self.attempt, &handed_on) else {
            self.task = handed_on.or(self.attempt.as_ref().map(|attempt| attempt.task.clone()));
            return;
        };
        // Only checkpoints can tell whose the changes are between a restart and a session that was pasted its packet.
        let can_carry_on =
            was_restarted || attempt.last_mark.is_some() || handed_on.left_as.is_some();
        self.task = Some(
            if handed_on.since.is_some() && can_carry_on && !is_for_next_session {
                handed_on.clone()
            } else {
                attempt.task.with_decisions_of(handed_on)
            },
        );
    }

    fn inherit_history(&mut self, opening: Option<&Handover>, last: Option<&Handover>) {
        if let Some(last) = last.filter(|last| self.was_read_by(last)) {
            self.inherited = last.inherited;
            self.earlier_words = last.words.clone();
            self.earlier_history = last.task.history;
            return;
        }
        let latest = opening.or(last).map(|handover| &handover.task);
        let own = self.attempt.as_ref().map(|attempt| &attempt.task);
        self.inherited = latest.or(own).and_then(|task| task.history);
    }

    /// Whether that restart read this very transcript.
    fn was_read_by(&self, restart: &Handover) -> bool {
        let Some(trace) = &self.trace else {
            return false;
        };
        trace.session == restart.traced_session
            && (trace.session.is_some() || self.is_in(restart.transcript.as_ref()))
    }

    /// The words of each restart of this transcript.
    pub(crate) fn words_with(&self, words: &str) -> String {
        match (&*self.earlier_words, words) {
            (earlier, "") => earlier.into(),
            ("", words) => words.into(),
            (earlier, words) if earlier == words => earlier.into(),
            (earlier, words) => format!("{earlier}\n\n{words}"),
        }
    }

    /// All attempts so far. It uses up the trace.
    pub(crate) fn history(
        &mut self,
        worktree: Option<&Worktree>,
        words: &str,
        mut facts: Facts,
    ) -> Result<History> {
        let read = |id| -> Result<Option<History>> {
            let stored = worktree.zip(id);
            stored
                .map(|(worktree, id)| worktree.store.read_json(id))
                .transpose()
        };
        let (prior, earlier) = (read(self.inherited)?, read(self.earlier_history)?);
        if let Some(earlier) = earlier.as_ref().and_then(History::last_facts) {
            facts.add_taken_back(earlier);
        }
        let mut words = self.words_with(words);
        if let Some(attempt) = &self.attempt {
            add_words(self.trace.as_mut(), &attempt.race_words, &mut words);
        }
        Ok(History::build(prior, self.trace.take(), &words, facts))
    }

    pub(crate) fn refuse_unknown_session(&self, source: &Source) -> Result<()> {
        let is_typed = source.session.is_some() && source.host.is_none();
        if is_typed && self.attempt.is_none() && self.trace.is_none() && self.inherited.is_none() {
            return Err(Attempt::missing(source.session.as_deref()));
        }
        Ok(())
    }

    pub(crate) fn warn_of_no_transcript(&mut self) {
        if self.trace.is_some() {
            return;
        }
        let holds = match self.inherited {
            Some(_) => "what earlier restarts kept, the words given",
            None => "the words given",
        };
        self.warnings.push(format!(
            "No transcript was found, so the packet holds only {holds} and git's facts."
        ));
    }
}
