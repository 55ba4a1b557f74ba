//! What a repository holds at one moment, read without the product's help.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use pi_refactor_tests::Lab;

use crate::folding::is_folding;

/// The same for all the names that mean one file. It knows the spellings that the histories use, and no others.
pub(super) fn identity(path: &Path) -> PathBuf {
    let fold = |name: &OsStr| match name.to_str() {
        Some(name) if is_folding() && name != "HEAD" => {
            name.to_lowercase().replace("e\u{301}", "\u{e9}").into()
        }
        _ => name.to_owned(),
    };
    path.iter().map(fold).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Leaf {
    File { mode: u32, text: String },
    Link(PathBuf),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Picture {
    /// The last part of each leaf and folder, as the disk spells it. Only `index` is not by identity.
    pub(super) spellings: BTreeMap<PathBuf, OsString>,
    pub(super) leaves: BTreeMap<PathBuf, Leaf>,
    pub(super) folders: BTreeMap<PathBuf, u32>,
    /// Each entry's mode, id and flags.
    pub(super) index: BTreeMap<PathBuf, String>,
    /// Those that git would list: not ignored, and in no nested repository.
    pub(super) untracked: BTreeSet<PathBuf>,
    /// The file `HEAD`, and the commit that it leads to.
    pub(super) head: (String, String),
    pub(super) branches: String,
}

impl Leaf {
    /// The same, as far as a commit can tell. Git may convert line endings.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::File { mode, text },
                Self::File {
                    mode: other_mode,
                    text: other_text,
                },
            ) => {
                text.replace("\\r", "") == other_text.replace("\\r", "")
                    && (mode ^ other_mode) & 0o100 == 0
            }
            _ => self == other,
        }
    }
}

impl Picture {
    pub(super) fn take(lab: &Lab) -> Self {
        let git = |args: &[&str]| {
            let output = lab.command("git").args(args).output().unwrap();
            assert!(
                output.status.success(),
                "git {args:?}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            output.stdout
        };
        let mut picture = Self::default();
        picture.read_folder(&lab.repo, Path::new(""));
        picture.read_listing(&git(&[
            "ls-files",
            "-zsvo",
            "--exclude-standard",
            "--debug",
        ]));
        let refs = String::from_utf8(git(&["show-ref", "--head", "--heads"])).unwrap();
        let (commit, branches) = refs.split_once(" HEAD\n").unwrap();
        picture.head = (
            fs::read_to_string(lab.repo.join(".git/HEAD")).unwrap(),
            commit.into(),
        );
        Self {
            branches: branches.into(),
            ..picture
        }
    }

    /// A path ends with a NUL. After an entry's come five lines about it, and the last ends with its flags.
    fn read_listing(&mut self, mut listing: &[u8]) {
        const INTENT_TO_ADD: u32 = 1 << 29;
        fn cut<'a>(bytes: &mut &'a [u8], end: u8) -> &'a [u8] {
            let (part, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == end).unwrap());
            *bytes = &rest[1..];
            part
        }
        let path = |bytes| PathBuf::from(OsStr::from_bytes(bytes));
        while !listing.is_empty() {
            let mut record = cut(&mut listing, 0);
            if let Some(untracked) = record.strip_prefix(b"? ") {
                self.untracked.insert(identity(&path(untracked)));
                continue;
            }
            let entry = cut(&mut record, b'\t').escape_ascii();
            let details: [_; 5] =
                std::array::from_fn(|_| str::from_utf8(cut(&mut listing, b'\n')).unwrap());
            let flags = u32::from_str_radix(details[4].rsplit(' ').next().unwrap(), 16).unwrap();
            self.index.insert(
                path(record),
                format!("{entry} intended: {}", flags & INTENT_TO_ADD != 0),
            );
        }
    }

    fn read_folder(&mut self, root: &Path, folder: &Path) {
        for entry in root.join(folder).read_dir().unwrap().map(Result::unwrap) {
            let (path, metadata) = (
                identity(&folder.join(entry.file_name())),
                entry.metadata().unwrap(),
            );
            let mode = metadata.permissions().mode() & 0o7777;
            // A nested repository that moves gains an index, a lock and a journal of its own.
            let is_the_models = ["HEAD", "head", "objects", "refs"]
                .iter()
                .any(|it| path.ends_with(it));
            if folder.ends_with(".git") && !is_the_models {
                continue;
            }
            self.spellings.insert(path.clone(), entry.file_name());
            if path == Path::new(".git") {
                continue;
            } else if metadata.is_dir() {
                self.read_folder(root, &path);
                self.folders.insert(path, mode);
            } else if metadata.is_symlink() {
                self.leaves
                    .insert(path, Leaf::Link(entry.path().read_link().unwrap()));
            } else {
                let text = fs::read(entry.path()).unwrap().escape_ascii().to_string();
                self.leaves.insert(path, Leaf::File { mode, text });
            }
        }
    }

    pub(super) fn is_seen_by_git(&self, path: &Path) -> bool {
        self.is_tracked(path) || self.untracked.contains(path)
    }

    pub(super) fn is_tracked(&self, path: &Path) -> bool {
        self.index.keys().any(|name| identity(name) == path)
    }

    /// The leaves that `later` does not have as they are here.
    pub(super) fn displaced<'a>(
        &'a self,
        later: &'a Self,
    ) -> impl Iterator<Item = (&'a PathBuf, &'a Leaf)> {
        self.leaves
            .iter()
            .filter(|(path, leaf)| later.leaves.get(*path) != Some(leaf))
    }
}
