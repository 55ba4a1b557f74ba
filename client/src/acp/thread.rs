//! A thread is a conversation as the editor knows it, by one id. A restart puts another of the agent's sessions behind it.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use pi_refactor_protocol::Folders;
use serde_json::Value;

use super::settings::Settings;
use super::turn::Turn;
use crate::session::file_name_for;

#[derive(Default)]
pub(super) struct Thread {
    /// The agent's sessions that have been behind it. The present one is last.
    sessions: Vec<String>,
    /// What the editor opened it with.
    pub(super) opening: Value,
    /// It was opened on a conversation that had begun.
    pub(super) is_underway: bool,
    pub(super) settings: Settings,
    /// The agent has listed its commands.
    pub(super) has_commands: bool,
    /// One of them is a `refactor` that is not ours.
    pub(super) has_rival: bool,
    pub(super) turn: Option<Turn>,
    /// Set while our command runs: whether the editor has cancelled it.
    pub(super) command: Option<bool>,
}

impl Thread {
    pub(super) fn session(&self) -> &str {
        self.sessions.last().expect("a thread has a session")
    }

    pub(super) fn has_had(&self, session: &str) -> bool {
        self.sessions.iter().any(|it| it == session)
    }

    pub(super) fn cwd(&self) -> &Path {
        Path::new(self.opening["cwd"].as_str().unwrap_or("."))
    }
}

pub(super) struct Threads {
    by_id: HashMap<String, Thread>,
    /// Holds the sessions of each thread that has had several.
    folder: PathBuf,
}

impl Threads {
    pub(super) fn new(folders: &Folders) -> Self {
        Self {
            by_id: HashMap::new(),
            folder: folders.state.join("threads"),
        }
    }

    pub(super) fn open(&mut self, id: &str) -> &mut Thread {
        self.by_id.entry(id.into()).or_insert_with(|| {
            let stored = fs::read(self.folder.join(file_name_for(id))).unwrap_or_default();
            let sessions = serde_json::from_slice::<Vec<String>>(&stored).ok();
            Thread {
                sessions: sessions
                    .filter(|it| !it.is_empty())
                    .unwrap_or(vec![id.into()]),
                ..Thread::default()
            }
        })
    }

    pub(super) fn get(&mut self, id: &str) -> Option<&mut Thread> {
        self.by_id.get_mut(id)
    }

    /// The id and the thread that a session of the agent's is behind, or else once was.
    pub(super) fn in_front_of(&mut self, session: &str) -> Option<(&String, &mut Thread)> {
        let threads = self.by_id.iter_mut().filter(|(_, it)| it.has_had(session));
        threads.max_by_key(|(_, thread)| thread.session() == session)
    }

    /// It is stored first: a thread that reopened on the abandoned conversation would not match the files.
    pub(super) fn switch(&mut self, id: &str, session: &str) -> io::Result<()> {
        let mut sessions = self.open(id).sessions.clone();
        sessions.retain(|it| it != session);
        sessions.push(session.into());
        fs::create_dir_all(&self.folder)?;
        let staged = tempfile::NamedTempFile::new_in(&self.folder)?;
        serde_json::to_writer(&staged, &sessions)?;
        staged.as_file().sync_all()?;
        staged.persist(self.folder.join(file_name_for(id)))?;
        self.open(id).sessions = sessions;
        Ok(())
    }
}
