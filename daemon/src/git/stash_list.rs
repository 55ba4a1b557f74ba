//! Our stashes, and the stash list that all of a repository's worktrees and their users share.
//!
//! Each of ours has a ref of its own, and stays out of the list, where a `git stash pop` would find it. Earlier releases
//! and the npm package put theirs in the list, so entries still have to be taken out.
//! One of the user's that an agent dropped has to be put back.
//!
//! Git's commands change the list by position, and so take the wrong entry if another has just been pushed. We rewrite
//! its log instead, while a git process holds the lock on it. That process lets go when we end, so a kill leaves no lock.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufReader, Write};
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{Git, ObjectId, RefName, unexpected_output};
use crate::error::{Attempted, Code, Result, if_present};
use crate::system::{self, fail_point};

pub(crate) const LIST: &str = "refs/stash";

/// Git pushes no ref that lies directly in `refs/`, even with `--mirror`.
const UNLISTED: &str = "refs/pi-refactor-stash-";

/// Each try is lost only to another program's change.
const TRIES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StashEntry {
    pub(crate) commit: ObjectId,
    pub(crate) message: String,
}

/// An entry as the list's log has it.
#[derive(Clone, PartialEq)]
struct LogLine {
    commit: ObjectId,
    /// Who, when and the message.
    rest: Vec<u8>,
}

impl RefName {
    pub(crate) fn of_stash(commit: &ObjectId) -> Self {
        Self::new(format!("{UNLISTED}{commit}"))
    }
}

impl Git {
    /// The list and the stashes that stay out of it.
    pub(crate) fn stashes(&self) -> Result<Vec<StashEntry>> {
        let mut stashes = self.stash_list()?;
        stashes.extend(self.stashes_at(&format!("{UNLISTED}*"))?);
        Ok(stashes)
    }

    pub(crate) fn delete_unlisted_stashes(&self, commits: &BTreeSet<ObjectId>) -> Result<()> {
        fail_point("drop-stash")?;
        let mut unlisted = self.refs([&RefName::new(format!("{UNLISTED}*"))])?;
        unlisted.retain(|_, commit| commits.contains(commit));
        self.delete_refs(unlisted)
    }

    /// Takes the entries that `is_doomed` picks out of the list. Gives those that had to stay.
    pub(crate) fn drop_from_stash_list(
        &self,
        is_doomed: impl Fn(&StashEntry) -> bool,
    ) -> Result<Vec<StashEntry>> {
        for _ in 0..TRIES {
            let list = self.stash_list()?;
            let doomed: Vec<_> = list.iter().filter(|it| is_doomed(it)).cloned().collect();
            let dropped = match (list.first(), self.shared_ref_files()) {
                _ if doomed.is_empty() => return Ok(doomed),
                (Some(top), _) if doomed == list => self
                    .delete_refs([(RefName::new(LIST), top.commit.clone())])
                    .map(|()| true),
                (_, Some(folder)) => {
                    let kept: Vec<_> = (0..list.len())
                        .filter(|at| !is_doomed(&list[*at]))
                        .collect();
                    self.rewrite_stash_log(&folder, &list, &kept)
                }
                (_, None) => Ok(false),
            };
            match dropped {
                Ok(true) => return Ok(Vec::new()),
                _ if self.stash_list()? != list => {}
                dropped => return dropped.map(|_| doomed),
            }
        }
        Err(Code::ChangedMeanwhile.failed(
            "Another program keeps changing the stash list.",
            "Let it end, then run the command again.",
        ))
    }

    /// Puts an entry into the list unless it is there, with that many older ones beneath it. A reftable takes it only on top.
    pub(crate) fn add_to_stash_list(&self, entry: &StashEntry, beneath: usize) -> Result<()> {
        if self
            .stash_list()?
            .iter()
            .any(|it| it.commit == entry.commit)
        {
            return Ok(());
        }
        fail_point("store-stash")?;
        let message = Some(&*entry.message).filter(|it| !it.is_empty());
        let store = self.ref_command("update-ref", message.unwrap_or("pi-refactor"));
        store
            .args(["--create-reflog", LIST, entry.commit.as_str()])
            .run()?;

        let list = self.stash_list()?;
        let mut order: Vec<_> = (0..list.len()).collect();
        order[..list.len().saturating_sub(beneath).max(1)].rotate_left(1);
        match self.shared_ref_files() {
            Some(folder) if order[0] != 0 && list[0].commit == entry.commit => {
                self.rewrite_stash_log(&folder, &list, &order).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// False if the log in `folder` is not the `list` that git gave. `order` has the places of those that stay, at least one.
    fn rewrite_stash_log(
        &self,
        folder: &Path,
        list: &[StashEntry],
        order: &[usize],
    ) -> Result<bool> {
        let (log, loose_ref) = (folder.join("logs").join(LIST), folder.join(LIST));
        let old = read_log(&log)?;
        let logged = old.iter().rev().map(|line| &line.commit);
        if !logged.eq(list.iter().map(|entry| &entry.commit)) {
            return Ok(false);
        }
        let new: Vec<_> = order
            .iter()
            .rev()
            .map(|at| &old[old.len() - 1 - at])
            .collect();
        let new_top = &new.last().expect("an entry stays").commit;
        let name = RefName::new(LIST);
        let Some(top) = self.refs([&name])?.remove(&name) else {
            return Ok(false);
        };

        // All that is slow comes first: another git waits only a tenth of a second for the lock.
        let mut replacements = Vec::new();
        if *new_top != top {
            // The ref goes first, so that after a kill the log still shows what is left to do.
            replacements.push((draft(&log, format!("{new_top}\n").as_bytes())?, &loose_ref));
        }
        replacements.push((draft(&log, &self.log_text(&new))?, &log));
        system::barrier(&[folder])?;
        let is_rewritten = self.with_stash_list_locked(&top, || {
            if !loose_ref.with_extension("lock").exists() || read_log(&log)? != old {
                return Ok(false);
            }
            for (draft, file) in replacements {
                fail_point("replace-stash-list")?;
                let placed = draft.persist(file).map_err(io::Error::from);
                placed.attempted("write", file)?;
            }
            Ok(true)
        })?;
        system::write_out(&["refs", "logs/refs"].map(|it| folder.join(it)))?;
        Ok(is_rewritten)
    }

    /// Fails unless the list's ref is at `top`.
    fn with_stash_list_locked<T>(
        &self,
        top: &ObjectId,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let holder = self.command("update-ref").without_hooks();
        let holder = holder.config("core.filesRefLockTimeout=3000");
        let outcome = holder.arg("--stdin").converse(|orders, answers| {
            write!(orders, "start\nverify {LIST} {top}\nprepare\n")?;
            let mut answers = io::BufRead::lines(BufReader::new(answers));
            let is_locked =
                answers.any(|answer| answer.is_ok_and(|answer| answer == "prepare: ok"));
            Ok(is_locked.then(work))
        })?;
        outcome.ok_or_else(|| unexpected_output("update-ref"))?
    }

    /// Newest first.
    pub(crate) fn stash_list(&self) -> Result<Vec<StashEntry>> {
        let top = self.stashes_at(LIST)?;
        if top.is_empty() {
            return Ok(top);
        }
        let walk = self
            .command("log")
            .args(["--walk-reflogs", "--no-show-signature", "--format=%H %gs"])
            .args(["--ignore-missing", LIST, "--"]);
        let logged = parse_listing(&walk.run()?)?;
        // Once `git reflog expire` has emptied the log, the ref still holds the top entry.
        Ok(if logged.is_empty() { top } else { logged })
    }

    fn stashes_at(&self, pattern: &str) -> Result<Vec<StashEntry>> {
        let list = self.command("for-each-ref");
        parse_listing(
            &list
                .args(["--format=%(objectname) %(subject)", pattern])
                .run()?,
        )
    }

    /// Each line names the commit before it, or git warns of a gap.
    fn log_text(&self, lines: &[&LogLine]) -> Vec<u8> {
        let (mut text, mut previous) = (Vec::new(), self.null_id().to_string());
        for LogLine { commit, rest } in lines {
            text.extend([format!("{previous} {commit} ").as_bytes(), rest, b"\n"].concat());
            previous = commit.to_string();
        }
        text
    }
}

/// Oldest first.
fn read_log(log: &Path) -> Result<Vec<LogLine>> {
    let parse = |line: &[u8]| {
        let (_previous, line) = line.split_once_str(" ")?;
        let (commit, rest) = line.split_once_str(" ")?;
        Some(LogLine {
            commit: ObjectId::parse(commit)?,
            rest: rest.to_vec(),
        })
    };
    let text = if_present(fs::read(log)).attempted("read", log)?;
    Ok(text.unwrap_or_default().lines().filter_map(parse).collect())
}

/// A file beside the log, written out and with the log's permissions. Git passes over it, as its name begins with a dot.
fn draft(log: &Path, text: &[u8]) -> Result<NamedTempFile> {
    let write = || {
        let mut draft = NamedTempFile::new_in(log.parent().expect("a file has a folder"))?;
        draft.write_all(text)?;
        system::set_permission_bits(draft.path(), system::permission_bits(&log.metadata()?))?;
        Ok(draft)
    };
    let draft: NamedTempFile = write().attempted("write", log)?;
    system::write_out(&[draft.path().to_owned()])?;
    Ok(draft)
}

fn parse_listing(output: &[u8]) -> Result<Vec<StashEntry>> {
    let parse = |line: &[u8]| {
        let (commit, message) = line.split_once_str(" ")?;
        Some(StashEntry {
            commit: ObjectId::parse(commit)?,
            message: message.to_str_lossy().into_owned(),
        })
    };
    let stashes: Option<_> = output.lines().map(parse).collect();
    stashes.ok_or_else(|| unexpected_output("stash list"))
}
