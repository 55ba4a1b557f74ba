//! The record of what `install` wrote, which tells our files from the user's and from those that the user edited.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pi_refactor_protocol::{Code, Error};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::disk;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Receipt {
    /// Digests by path. A path inside the host's folder is relative, so the folder can be moved or shared.
    files: BTreeMap<PathBuf, String>,
    /// The file that holds the hooks did not exist before.
    pub created_settings: bool,
}

impl Receipt {
    pub(crate) fn path(folder: &Path) -> PathBuf {
        folder.join("pi-refactor.receipt")
    }

    /// A damaged receipt vouches for nothing, which errs on the side of keeping files.
    pub(crate) fn read(folder: &Path) -> Result<Self, Error> {
        Ok(disk::read(&Self::path(folder))?
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default())
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<(), Error> {
        let text = serde_json::to_string_pretty(self).map_err(|_| {
            Code::SettingsIo.failed(
                "The home folder's name is not UTF-8.",
                "Set HOME to a UTF-8 name for it.",
            )
        })?;
        disk::write(&Self::path(folder), format!("{text}\n").as_bytes())
    }

    pub(crate) fn paths<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = PathBuf> + 'a {
        self.files.keys().map(|name| folder.join(name))
    }

    pub(crate) fn vouches_for(&self, folder: &Path, path: &Path, content: &[u8]) -> bool {
        self.files.get(key(folder, path)) == Some(&digest(content))
    }

    pub(crate) fn record(&mut self, folder: &Path, path: &Path, content: &[u8]) {
        self.files
            .insert(key(folder, path).to_owned(), digest(content));
    }

    /// Keeps the entry of a file that stays, so that a later `--force` still finds it.
    pub(crate) fn carry_over(&mut self, earlier: &Self, folder: &Path, path: &Path) {
        self.files.extend(
            earlier
                .files
                .get_key_value(key(folder, path))
                .map(|(k, v)| (k.clone(), v.clone())),
        );
    }
}

fn key<'a>(folder: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(folder).unwrap_or(path)
}

/// Blind to line endings, which a dotfiles repository may convert.
pub(crate) fn digest(content: &[u8]) -> String {
    let bytes: Vec<u8> = content
        .iter()
        .copied()
        .filter(|byte| *byte != b'\r')
        .collect();
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
