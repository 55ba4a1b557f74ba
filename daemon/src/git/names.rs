//! The names that git deals in. Paths and refs are bytes.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Stored as text, with backslash escapes for the bytes that are not. Snapshots are copied often, so a copy shares its bytes.
macro_rules! byte_name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub(crate) struct $name(Bytes);

        impl $name {
            pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
                Self(Bytes::from(bytes.into()))
            }

            pub(crate) fn as_bytes(&self) -> &[u8] {
                &self.0
            }

            pub(crate) fn to_os_string(&self) -> std::ffi::OsString {
                self.0.to_vec().into_os_string_lossy()
            }
        }

        impl From<String> for $name {
            fn from(escaped: String) -> Self {
                if !escaped.contains('\\') {
                    return Self::new(escaped);
                }
                Self::new(Vec::unescape_bytes(escaped))
            }
        }

        impl From<$name> for String {
            fn from(name: $name) -> Self {
                if name.0.iter().all(|&it| it.is_ascii_graphic() && it != b'\\') {
                    return name.0.to_str_lossy().into_owned();
                }
                name.0.escape_bytes().to_string()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                fmt::Display::fmt(self.0.as_bstr(), formatter)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                fmt::Debug::fmt(self.0.as_bstr(), formatter)
            }
        }
    };
}

byte_name! {
    /// A path from the worktree's root, with `/` between its parts and none at the end. The root is empty.
    RepoPath
}

byte_name! {
    /// A full ref name, such as `refs/heads/main`.
    RefName
}

impl Borrow<[u8]> for RepoPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl RepoPath {
    pub(crate) const ROOT: Self = Self(Bytes::new());

    /// From a path that is relative to the root already.
    pub(crate) fn from_relative(path: &Path) -> Self {
        Self::new(bstr::join(
            "/",
            path.iter().map(|part| part.as_encoded_bytes()),
        ))
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn under(&self, root: &Path) -> PathBuf {
        root.join(self.0.to_path_lossy())
    }

    pub(crate) fn join(&self, name: impl AsRef<[u8]>) -> Self {
        Self::new([&self.as_prefix(), name.as_ref()].concat())
    }

    /// What it is called from inside that folder. `None` if it is not within it.
    pub(crate) fn below(&self, folder: &Self) -> Option<Self> {
        let rest = self.0.get(folder.as_prefix().len()..).unwrap_or_default();
        self.is_within(folder).then(|| Self::new(rest))
    }

    /// What the paths inside this folder start with.
    pub(crate) fn as_prefix(&self) -> Vec<u8> {
        if self.is_root() {
            Vec::new()
        } else {
            [&self.0[..], b"/"].concat()
        }
    }

    /// Whether the two lie in one folder.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.0.strip_suffix(self.file_name()) == other.0.strip_suffix(other.file_name())
    }

    pub(crate) fn file_name(&self) -> &[u8] {
        self.0
            .rsplit_once_str("/")
            .map_or(&self.0, |(_, name)| name)
    }

    pub(crate) fn parent(&self) -> Self {
        self.0
            .rsplit_once_str("/")
            .map_or(Self::ROOT, |(parent, _)| Self::new(parent))
    }

    /// The folders above it, outermost first, without the root.
    pub(crate) fn ancestors(&self) -> impl DoubleEndedIterator<Item = Self> + '_ {
        memchr::memchr_iter(b'/', &self.0).map(|end| Self::new(&self.0[..end]))
    }

    /// The same, and then the path itself.
    pub(crate) fn with_ancestors(&self) -> impl Iterator<Item = Self> + '_ {
        self.ancestors().chain([self.clone()])
    }

    /// Whether it is `root` or lies inside it.
    pub(crate) fn is_within(&self, root: &Self) -> bool {
        root.is_root()
            || self
                .0
                .strip_prefix(&root.0[..])
                .is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
    }

    /// The root, each folder above it, and the path itself.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &[u8]> {
        let ends = memchr::memchr_iter(b'/', &self.0).chain([self.0.len()]);
        std::iter::once(0).chain(ends).map(|end| &self.0[..end])
    }

    pub(crate) fn is_within_any(&self, roots: &std::collections::BTreeSet<Self>) -> bool {
        self.lineage().any(|root| roots.contains(root))
    }

    /// The outermost of `roots` that it is within.
    pub(crate) fn root_among<'a, T>(
        &self,
        roots: &'a BTreeMap<Self, T>,
    ) -> Option<(&'a Self, &'a T)> {
        self.lineage().find_map(|root| roots.get_key_value(root))
    }

    /// False for a path that would leave the worktree or enter a repository's own files.
    pub(crate) fn stays_inside(&self) -> bool {
        self.0
            .split_str("/")
            .all(|part| !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git"))
    }
}

impl RefName {
    pub(crate) fn branch(short: impl AsRef<[u8]>) -> Self {
        Self::new([b"refs/heads/", short.as_ref()].concat())
    }

    pub(crate) fn is_branch(&self) -> bool {
        self.0.starts_with(b"refs/heads/")
    }

    pub(crate) fn short(&self) -> String {
        self.0
            .strip_prefix(b"refs/heads/")
            .unwrap_or(&self.0)
            .as_bstr()
            .to_string()
    }
}

/// An object in the user's repository, in hexadecimal: SHA-1 or SHA-256.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct ObjectId(String);

impl ObjectId {
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let valid = matches!(text.len(), 40 | 64) && text.iter().all(u8::is_ascii_hexdigit);
        valid.then(|| Self(text.as_bstr().to_string()))
    }

    pub(super) fn from_raw(bytes: &[u8]) -> Self {
        Self(hex::encode(bytes))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it stands for the commit of a branch that has none yet.
    pub(crate) fn is_null(&self) -> bool {
        self.0.bytes().all(|digit| digit == b'0')
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// What a tree or the index holds at a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) mode: u32,
    pub(crate) id: ObjectId,
}

impl Entry {
    /// From the octal mode and the id in git's output. The inner `None` is mode 0: no entry.
    pub(super) fn parse(mode: &[u8], id: &[u8]) -> Option<Option<Self>> {
        let mode = u32::from_str_radix(mode.to_str().ok()?, 8).ok()?;
        let id = ObjectId::parse(id)?;
        Some((mode != 0).then_some(Self { mode, id }))
    }

    pub(crate) fn is_submodule(&self) -> bool {
        self.mode == 0o160000
    }

    pub(crate) fn is_executable(&self) -> bool {
        self.mode == 0o100755
    }
}

/// Where HEAD points.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// The null id on a branch with no commit yet. [`Git`](super::Git) reads that as a history and a tree with nothing in them.
    pub(crate) commit: ObjectId,
    /// `None` if it is detached.
    pub(crate) branch: Option<RefName>,
}

impl From<&Head> for pi_refactor_protocol::Position {
    fn from(head: &Head) -> Self {
        Self {
            commit: head.commit.to_string(),
            branch: head.branch.as_ref().map(RefName::short),
        }
    }
}

/// Quotes a path as git's line-based inputs take it.
pub(super) fn c_quoted(path: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.iter().map(escape).collect::<String>())
}

/// Joins paths as git's `-z` inputs take them.
pub(super) fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<u8> {
    paths
        .into_iter()
        .flat_map(|path| path.0.iter().copied().chain([0]))
        .collect()
}

/// The fields of git's `-z` output.
pub(super) fn nul_fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
}
