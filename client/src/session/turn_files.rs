//! What the processes that report one turn must know of each other.

use std::fs::{self, File};
use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pi_refactor_protocol::Folders;
use sha2::{Digest, Sha256};

use super::HostSession;

/// A host's id may be any text.
pub(crate) fn file_name_for(id: &str) -> String {
    format!(
        "s{}",
        BASE64_URL_SAFE_NO_PAD.encode(&Sha256::digest(id)[..12])
    )
}

fn id_of(session: &HostSession) -> &str {
    session.source.session.as_deref().unwrap_or_default()
}

/// Lasts from a checkpoint that was too slow until the next prompt. A turn then waits only once, and its end is not
/// taken for the end of the turn before.
pub(super) struct Gap(PathBuf);

impl Gap {
    pub(super) fn of(session: &HostSession, folders: &Folders) -> Self {
        Self(folders.state.join(file_name_for(id_of(session)) + ".gap"))
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.exists()
    }

    pub(super) fn open(&self) {
        let _ = File::create(&self.0);
    }

    pub(super) fn close(&self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// The sessions whose turns the editors' proxy records. An adapter beneath it finds them through its environment, and
/// then reports only the calls.
pub(crate) struct ProxiedSessions(pub(crate) PathBuf);

impl ProxiedSessions {
    pub(crate) const VARIABLE: &str = "PI_REFACTOR_PROXY";

    pub(super) fn above() -> Option<Self> {
        std::env::var_os(Self::VARIABLE).map(|folder| Self(folder.into()))
    }

    pub(crate) fn add(&self, session: &HostSession) {
        for file in self.files_of(session) {
            let _ = fs::write(file, id_of(session));
        }
    }

    /// The session itself, or else the one last prompted in its folder: an agent may have another id inside than it
    /// tells the editor, or may start another agent.
    pub(super) fn holder(&self, session: &HostSession) -> Option<String> {
        let mut files = self.files_of(session).into_iter();
        files.find_map(|file| fs::read_to_string(file).ok())
    }

    fn files_of(&self, session: &HostSession) -> [PathBuf; 2] {
        let folder = session.cwd.to_path().canonicalize().unwrap_or_default();
        [id_of(session), &folder.to_string_lossy()].map(|key| self.0.join(file_name_for(key)))
    }
}
