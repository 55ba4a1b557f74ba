//! Reads what each turn added to the transcript, to tell the user of a failure that will not go away.

use pi_refactor_protocol::{Host, OsText};
use serde::{Deserialize, Serialize};

use crate::analysis::drift::Watch;
use crate::packet::drift_notice;
use crate::trace::{self, Selector};
use crate::worktree::Worktree;

/// How far an attempt's transcript has been read, and what it showed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DriftWatch {
    pub(crate) transcript: Option<OsText>,
    /// The session's folder, which a later part of a transcript may not name.
    folder: Option<String>,
    mark: u64,
    watch: Watch,
}

impl DriftWatch {
    /// Call it as a turn ends. A transcript that cannot be read gives no notice, and never fails a checkpoint.
    pub(crate) fn notice(
        &mut self,
        worktree: &Worktree,
        session: &str,
        host: Option<Host>,
        transcript: Option<&OsText>,
    ) -> Option<String> {
        if transcript.is_some() && transcript != self.transcript.as_ref() {
            // A host that rewinds goes on in a new file.
            *self = Self {
                transcript: transcript.cloned(),
                ..Self::default()
            };
        }
        if self.transcript.is_none() {
            let environment = &worktree.git.caller.environment;
            let found =
                trace::discover(&worktree.git.root, Some(host?), Some(session), environment)?;
            self.transcript = Some(found.path.into());
        }
        let path = self.transcript.as_ref()?.to_path();
        let selector = Selector {
            session: Some(session),
            ..Selector::default()
        };
        let (gain, mark) = trace::read_since(&path, selector, self.mark).ok()?;
        self.mark = mark;
        let mut gain = gain?;
        match (&self.folder, &gain.folder) {
            (Some(first), present) if present.as_ref() != Some(first) => gain.move_to(first),
            _ => self.folder.clone_from(&gain.folder),
        }
        self.watch.turn(gain).map(|drift| drift_notice(&drift))
    }
}
