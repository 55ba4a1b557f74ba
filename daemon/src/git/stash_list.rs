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

/// A try is lost only if another program meanwhile changes whether any entry is to stay.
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

/// The list's two files as they are to be, ready to be renamed into place.
struct Draft {
    /// The log that they were made from.
    old: Vec<LogLine>,
    top: NamedTempFile,
    log: NamedTempFile,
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
                (_, Some(folder)) => self.rewrite_stash_list(&folder, |list| {
                    (0..list.len())
                        .filter(|at| !is_doomed(&list[*at]))
                        .collect()
                }),
                (_, None) => return Ok(doomed),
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

        if let Some(folder) = self.shared_ref_files() {
            self.rewrite_stash_list(&folder, |list| {
                let mut order: Vec<_> = (0..list.len()).collect();
                let place = list.iter().position(|it| it.commit == entry.commit);
                let older = list.len().saturating_sub(beneath);
                if let Some(place) = place.filter(|it| *it < older) {
                    order[place..older].rotate_left(1);
                }
                order
            })?;
        }
        Ok(())
    }

    /// `arrange` gives the places of the entries that stay, in their new order. False if no list was written.
    fn rewrite_stash_list(
        &self,
        folder: &Path,
        arrange: impl Fn(&[StashEntry]) -> Vec<usize>,
    ) -> Result<bool> {
        let (log, loose_ref) = (folder.join("logs").join(LIST), folder.join(LIST));
        let Some(any) = self.stashes_at(LIST)?.pop() else {
            return Ok(false);
        };
        // What is slow comes first, as another git waits only a tenth of a second for the lock.
        let early = self.draft_stash_list(&log, &arrange)?;
        let is_rewritten = self.with_stash_list_locked(&any.commit, || {
            if !loose_ref.with_extension("lock").exists() {
                return Ok(false);
            }
            // Drafting again outside the lock could lose every race to a busy script.
            let draft = match early {
                Some(draft) if draft.old == read_log(&log)? => Some(draft),
                _ => self.draft_stash_list(&log, &arrange)?,
            };
            let Some(draft) = draft else {
                return Ok(false);
            };
            // The ref goes first, so that after a kill the log still shows what is left to do.
            for (new, file) in [(draft.top, &loose_ref), (draft.log, &log)] {
                fail_point("replace-stash-list")?;
                let placed = new.persist(file).map_err(io::Error::from);
                placed.attempted("write", file)?;
            }
            Ok(true)
        })?;
        system::write_out(&["refs", "logs/refs"].map(|it| folder.join(it)))?;
        Ok(is_rewritten)
    }

    /// `None` if `log` is not the list that git gives, or if that would be empty or the same.
    fn draft_stash_list(
        &self,
        log: &Path,
        arrange: impl Fn(&[StashEntry]) -> Vec<usize>,
    ) -> Result<Option<Draft>> {
        let (list, old) = (self.stash_list()?, read_log(log)?);
        let logged = old.iter().rev().map(|line| &line.commit);
        let order = arrange(&list);
        let is_same = order.iter().copied().eq(0..list.len());
        if order.is_empty() || is_same || !logged.eq(list.iter().map(|entry| &entry.commit)) {
            return Ok(None);
        }
        let new: Vec<_> = order
            .iter()
            .rev()
            .map(|at| &old[old.len() - 1 - at])
            .collect();
        let draft = Draft {
            top: write_beside(log, format!("{}\n", list[order[0]].commit).as_bytes())?,
            log: write_beside(log, &self.log_text(&new))?,
            old,
        };
        system::barrier(&[log])?;
        Ok(Some(draft))
    }

    /// Any `commit` will do.
    fn with_stash_list_locked<T>(
        &self,
        commit: &ObjectId,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let holder = self.command("update-ref").without_hooks();
        let holder = holder.config("core.filesRefLockTimeout=3000");
        let outcome = holder.arg("--stdin").converse(|orders, answers| {
            // An update that is never committed. Unlike `verify`, it locks the ref whatever that holds.
            write!(orders, "start\nupdate {LIST} {commit}\nprepare\n")?;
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
fn write_beside(log: &Path, text: &[u8]) -> Result<NamedTempFile> {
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
