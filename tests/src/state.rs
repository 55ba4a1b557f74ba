//! All that an undo promises to give back, read without the product's help.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Lab;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// Each path that is no folder, with its kind, permission bits and content. Names are escaped.
    pub files: BTreeMap<String, String>,
    /// HEAD's commit and branch.
    pub head: String,
    /// Each entry, with its flags.
    pub index: String,
    pub branches: String,
}

impl Lab {
    pub fn state(&self) -> State {
        let mut files = BTreeMap::new();
        read_folder(&self.repo, "", &mut files);
        let said = self.sh("git rev-parse -q --verify HEAD || echo unborn; git symbolic-ref -q HEAD || echo HEAD; echo ---
            git ls-files -sv; git diff --cached --no-renames --no-color --name-status; echo ---
            git for-each-ref refs/heads");
        let mut parts = said.split("\n---").map(|part| part.trim().to_owned());
        let [head, index, branches] = std::array::from_fn(|_| parts.next().unwrap());
        State {
            files,
            head,
            index,
            branches,
        }
    }
}

fn read_folder(folder: &Path, prefix: &str, files: &mut BTreeMap<String, String>) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = format!(
            "{prefix}{}",
            entry.file_name().as_encoded_bytes().escape_ascii()
        );
        let metadata = entry.metadata().unwrap();
        if name == ".git" || name.ends_with("/.git/index") {
            continue;
        } else if metadata.is_dir() {
            read_folder(&entry.path(), &format!("{name}/"), files);
        } else if metadata.is_symlink() {
            files.insert(
                name,
                format!("link to {:?}", entry.path().read_link().unwrap()),
            );
        } else if metadata.is_file() {
            let (bytes, mut hasher) = (std::fs::read(entry.path()).unwrap(), DefaultHasher::new());
            bytes.hash(&mut hasher);
            let start = bytes[..bytes.len().min(24)].escape_ascii();
            files.insert(
                name,
                format!(
                    "{:o} {start} {:x}",
                    metadata.permissions().mode() & 0o7777,
                    hasher.finish()
                ),
            );
        } else {
            files.insert(name, "special".into());
        }
    }
}
