//! The files beside a transcript. Its rows name them, so only their names are trusted, never their folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::trace::json::Fields;
use crate::trace::places::{files_under, read_side_file};

#[derive(Clone)]
pub(super) struct SideFiles {
    pub(super) transcript: PathBuf,
}

impl SideFiles {
    /// A command's whole output, which was saved at `path`. A fork's may be under the session that it came from.
    pub(super) fn output(&self, path: &str) -> Option<String> {
        let path = Path::new(path);
        let (name, session) = (path.file_name()?, path.parent()?.parent()?.file_name()?);
        let sessions = [
            self.transcript.with_extension(""),
            self.transcript.with_file_name(session),
        ];
        let home = self.transcript.parent()?;
        sessions
            .iter()
            .find_map(|session| read_side_file(home, &session.join("tool-results").join(name)))
    }

    pub(super) fn sub_agent(&self, agent: &str) -> Option<PathBuf> {
        if !agent
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return None;
        }
        let name = format!("agent-{agent}.jsonl");
        let places = [
            self.sub_agents().join(&name),
            self.transcript.with_file_name(name),
        ];
        places
            .into_iter()
            .find(|path| path.symlink_metadata().is_ok_and(|it| it.is_file()))
    }

    /// The sub-agents by the call that started each. One that was interrupted is named nowhere else.
    pub(super) fn sub_agents_by_call(&self) -> HashMap<String, String> {
        let folder = self.sub_agents();
        let entry = |path: &PathBuf| {
            let agent = path
                .file_name()?
                .to_str()?
                .strip_prefix("agent-")?
                .strip_suffix(".meta.json")?;
            let mut note: Value = serde_json::from_str(&read_side_file(&folder, path)?).ok()?;
            Some((note.pull_text("toolUseId")?, agent.to_owned()))
        };
        files_under(&folder, 0).iter().filter_map(entry).collect()
    }

    fn sub_agents(&self) -> PathBuf {
        self.transcript.with_extension("").join("subagents")
    }
}
