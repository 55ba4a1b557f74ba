//! Writes commits from a parent and a list of changes, in time that does not grow with the tree.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use jiff::Timestamp;

use super::names::c_quoted;
use super::{Entry, Git, ObjectId, RepoPath, unexpected_output};
use crate::error::Result;
use crate::system::fail_point;

pub(crate) enum Parent {
    Existing(ObjectId),
    /// An earlier commit of the same call, by its position.
    New(usize),
}

pub(crate) struct NewCommit {
    pub(crate) message: String,
    pub(crate) parents: Vec<Parent>,
    /// Against the first parent. `None` removes the path.
    pub(crate) changes: BTreeMap<RepoPath, Option<Entry>>,
}

/// `fast-import` builds on a branch. This one is reset after each commit, so it is never written.
const SCRATCH_REF: &str = "refs/pi-refactor/scratch";

impl Git {
    /// Gives their ids, in order. Needs no identity, signs nothing and moves no ref.
    ///
    /// `blobs` are the contents of those entries that the repository may not have.
    pub(crate) fn write_commits(
        &self,
        commits: &[NewCommit],
        blobs: &[Vec<u8>],
    ) -> Result<Vec<ObjectId>> {
        let mut input = Vec::new();
        for blob in blobs {
            input.extend(format!("blob\ndata {}\n", blob.len()).bytes());
            input.extend(blob);
        }
        let now = Timestamp::now().as_second();
        let mut stream = String::new();
        for (
            position,
            NewCommit {
                message,
                parents,
                changes,
            },
        ) in commits.iter().enumerate()
        {
            let mark = position + 1;
            stream += &format!("commit {SCRATCH_REF}\nmark :{mark}\n");
            stream += &format!("committer pi-refactor <pi-refactor@localhost> {now} +0000\n");
            stream += &format!("data {}\n{message}\n", message.len() + 1);
            let is_born =
                |parent: &&Parent| !matches!(parent, Parent::Existing(id) if id.is_null());
            for (nth, parent) in parents.iter().filter(is_born).enumerate() {
                stream += if nth == 0 { "from " } else { "merge " };
                stream += &match parent {
                    Parent::Existing(id) => format!("{id}\n"),
                    Parent::New(position) => format!(":{}\n", position + 1),
                };
            }
            // Removals go first, as a folder may take a file's place.
            for path in changes
                .iter()
                .filter(|(_, entry)| entry.is_none())
                .map(|(path, _)| path)
            {
                stream += &format!("D {}\n", c_quoted(path.as_bytes()));
            }
            for (path, entry) in changes
                .iter()
                .filter_map(|(path, entry)| Some((path, entry.as_ref()?)))
            {
                stream += &format!(
                    "M {:o} {} {}\n",
                    entry.mode,
                    entry.id,
                    c_quoted(path.as_bytes())
                );
            }
            stream += &format!("\nget-mark :{mark}\nreset {SCRATCH_REF}\n\n");
        }
        fail_point("write-commits")?;
        let import = self
            .command("fast-import")
            .durable()
            .config("core.ignoreCase=false")
            .args(["--quiet", "--done", "--depth=0"]);
        // The pack stays one. Unpacking it on a full disk drops objects, and git still reports success.
        let import = import.config("fastimport.unpackLimit=0");
        // It holds few blobs, and commits and trees hardly shrink.
        let import = import.config("pack.compression=0");
        input.extend((stream + "done\n").bytes());
        let ids: Option<Vec<_>> = import
            .input(input)
            .run()?
            .lines()
            .map(ObjectId::parse)
            .collect();
        ids.filter(|ids| ids.len() == commits.len())
            .ok_or_else(|| unexpected_output("fast-import"))
    }
}
