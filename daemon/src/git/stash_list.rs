//! The stash list, which all of a repository's worktrees and their users share.
//!
//! Git's commands change it by position, and so take the wrong entry if another has just been pushed. We rewrite its
//! log instead, while a git process holds the lock on it. That process lets go when we end, so a kill leaves no lock.
//! A reftable has no such file. There each of our stashes stays out of the list, and has a ref of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, BufReader, Write};
use std::path::PathBuf;

use bstr::ByteSlice;
use jiff::Timestamp;
use tempfile::NamedTempFile;

use super::process::Conversation;
use super::{Git, ObjectId, RefMove, RefName, unexpected_output};
use crate::error::{Attempted, Code, Result, if_present};
use crate::system::{self, fail_point};

const LIST: &str = "refs/stash";

/// Git pushes no ref that lies directly in `refs/`, even with `--mirror`.
const UNLISTED: &str = "refs/pi-refactor-stash-";

/// Each try is lost only to another program's change.
const TRIES: usize = 100;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct StashEntry {
    pub(crate) commit: ObjectId,
    pub(crate) message: String,
    /// Its line in the log, after the two ids: who, when and the message.
    logged: Vec<u8>,
}

impl StashEntry {
    pub(crate) fn new(commit: ObjectId, message: String) -> Self {
        let now = Timestamp::now().as_second();
        let logged = format!("pi-refactor <pi-refactor@localhost> {now} +0000\t{message}");
        Self {
            commit,
            message,
            logged: logged.into(),
        }
    }

    fn from_log(line: &[u8]) -> Option<Self> {
        let (_previous, rest) = line.split_once_str(" ")?;
        let (commit, logged) = rest.split_once_str(" ")?;
        let (_, message) = logged.split_once_str("\t").unwrap_or_default();
        Some(Self {
            commit: ObjectId::parse(commit)?,
            message: message.to_str_lossy().into_owned(),
            logged: logged.to_vec(),
        })
    }
}

/// A git that is ready to lock the list. Until then it holds nothing.
pub(crate) struct ListLocker<'a>(Conversation<'a>);

impl Git {
    /// The list and the stashes that stay out of it. Newest first.
    pub(crate) fn stashes(&self) -> Result<Vec<StashEntry>> {
        let mut stashes = self.stash_list()?;
        stashes.reverse();
        let unlisted = self
            .command("for-each-ref")
            .arg("--format=%(objectname) %(subject)")
            .arg(format!("{UNLISTED}*"));
        stashes.extend(parse_listing(&unlisted.run()?)?);
        Ok(stashes)
    }

    /// Sets `refs`. With them `stash` goes on top of the list, unless it would cover an entry that must stay there.
    pub(crate) fn set_refs_with_stash(
        &self,
        mut refs: BTreeMap<RefName, ObjectId>,
        stash: &StashEntry,
        may_be_covered: impl Fn(&StashEntry) -> bool,
    ) -> Result<()> {
        if self.has_reftable() {
            refs.insert(unlisted_ref(&stash.commit), stash.commit.clone());
            return self.set_refs(&refs, &stash.message);
        }
        let list = self.stash_list()?;
        if list.iter().all(may_be_covered) {
            let push = RefMove {
                name: RefName::new(LIST),
                old: list.last().map(|top| top.commit.clone()),
                new: Some(stash.commit.clone()),
            };
            let pushed = self.set_refs_and_move(&refs, Some(&push), &stash.message);
            // Otherwise someone has just pushed an entry, and may be about to pop it.
            if pushed.is_ok() || self.top_stash()? == push.old {
                return pushed;
            }
        }
        self.set_refs(&refs, &stash.message)
    }

    /// One that can start beside other work, if the list has an entry that must stay on top.
    pub(crate) fn early_list_locker(
        &self,
        may_be_covered: impl Fn(&StashEntry) -> bool,
    ) -> Result<Option<ListLocker<'_>>> {
        let is_needed = !self.has_reftable() && !self.stash_list()?.iter().all(may_be_covered);
        is_needed.then(|| self.list_locker()).transpose()
    }

    /// `arrange` gets the list, oldest first, and may be called again. A reftable's list stays as it is.
    ///
    /// True if the list changed. A barrier was then passed just before, and the change is safe after the next one.
    pub(crate) fn rearrange_stashes(
        &self,
        locker: Option<ListLocker>,
        arrange: impl Fn(&mut Vec<StashEntry>),
    ) -> Result<bool> {
        if self.has_reftable() {
            return Ok(false);
        }
        self.change_stash_list(locker, arrange)
    }

    /// Drops each commit's first entry; a later one is a copy that the user stored. Gives those that had to stay.
    pub(crate) fn drop_stashes(&self, commits: &BTreeSet<ObjectId>) -> Result<Vec<StashEntry>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        fail_point("drop-stash")?;
        let mut unlisted = self.refs([&RefName::new(format!("{UNLISTED}*"))])?;
        unlisted.retain(|_, commit| commits.contains(commit));
        self.delete_refs(unlisted)?;
        self.change_stash_list(None, |list| {
            let mut waiting = commits.clone();
            list.retain(|entry| !waiting.remove(&entry.commit));
        })?;
        if !self.has_reftable() {
            return Ok(Vec::new());
        }
        let mut left = self.stash_list()?;
        left.retain(|entry| commits.contains(&entry.commit));
        Ok(left)
    }

    /// Each only if it still has that value.
    pub(crate) fn delete_refs(
        &self,
        refs: impl IntoIterator<Item = (RefName, ObjectId)>,
    ) -> Result<()> {
        let deletion = |(name, old)| RefMove {
            name,
            old: Some(old),
            new: None,
        };
        let deletions: Vec<_> = refs.into_iter().map(deletion).collect();
        self.move_refs(&deletions, "pi-refactor")
    }

    /// True if it changed. A reftable's list can be emptied, and changed in no other way.
    fn change_stash_list(
        &self,
        mut locker: Option<ListLocker>,
        change: impl Fn(&mut Vec<StashEntry>),
    ) -> Result<bool> {
        for _ in 0..TRIES {
            let old = self.stash_list()?;
            let mut new = old.clone();
            change(&mut new);
            if new == old || (self.has_reftable() && !new.is_empty()) {
                return Ok(false);
            }
            match self.replace_stash_list(locker.take(), &old, &new) {
                Ok(true) => {
                    let folders = ["refs", "logs/refs"].map(|it| self.common_dir.join(it));
                    return system::write_out(&folders).map(|()| true);
                }
                Err(error) if self.stash_list()? == old => return Err(error),
                Ok(false) | Err(_) => {}
            }
        }
        Err(Code::ChangedMeanwhile.failed(
            "Another program keeps changing the stash list.",
            "Let it end, then run the command again.",
        ))
    }

    /// False if the list is no longer `old`.
    fn replace_stash_list(
        &self,
        locker: Option<ListLocker>,
        old: &[StashEntry],
        new: &[StashEntry],
    ) -> Result<bool> {
        let top = self.top_stash()?;
        let new_top = match (new.last(), &top) {
            (None, Some(top)) if self.stash_list()? == old => {
                self.delete_refs([(RefName::new(LIST), top.clone())])?;
                return Ok(true);
            }
            (None, Some(_)) => return Ok(false),
            (None, None) => None,
            (Some(entry), _) => Some(&entry.commit).filter(|commit| top.as_ref() != Some(commit)),
        };

        let locker = locker.map_or_else(|| self.list_locker(), Ok)?;
        // All that is slow comes first: another git waits only a tenth of a second for the lock.
        let (log, loose_ref) = (self.stash_log(), self.common_dir.join(LIST));
        let mut replacements = Vec::new();
        if let Some(commit) = new_top {
            // The ref goes first, so that after a kill the log still shows what is left to do.
            let text = format!("{commit}\n");
            replacements.push((self.draft(text.as_bytes())?, &loose_ref));
        }
        replacements.push((self.draft(&self.log_text(new))?, &log));
        system::barrier(&[&self.root, &self.git_dir, &self.common_dir])?;
        self.with_stash_list_locked(locker, top.as_ref(), || {
            if self.stash_list()? != old {
                return Ok(false);
            }
            for (draft, file) in replacements {
                fail_point("replace-stash-list")?;
                let placed = draft.persist(file).map_err(io::Error::from);
                placed.attempted("write", file)?;
            }
            Ok(true)
        })
    }

    /// A file beside the log, written out and with the log's permissions. Git passes over it, as its name begins with
    /// a dot.
    fn draft(&self, text: &[u8]) -> Result<NamedTempFile> {
        let log = self.stash_log();
        let write = || {
            let folder = log.parent().expect("a file has a folder");
            fs::create_dir_all(folder)?;
            let mut draft = NamedTempFile::new_in(folder)?;
            draft.write_all(text)?;
            let model = log
                .metadata()
                .or_else(|_| self.git_dir.join("HEAD").metadata())?;
            system::set_permission_bits(draft.path(), system::permission_bits(&model))?;
            Ok(draft)
        };
        let draft: NamedTempFile = write().attempted("write", &log)?;
        system::write_out(&[draft.path().to_owned()])?;
        Ok(draft)
    }

    fn top_stash(&self) -> Result<Option<ObjectId>> {
        let name = RefName::new(LIST);
        if let Some(top) = self.plain_ref(&name) {
            return Ok(Some(top));
        }
        Ok(self.refs([&name])?.remove(&name))
    }

    fn list_locker(&self) -> Result<ListLocker<'_>> {
        let holder = self
            .command("update-ref")
            .without_hooks()
            .config("core.filesRefLockTimeout=3000");
        holder.arg("--stdin").begin().map(ListLocker)
    }

    /// Fails unless the list's ref is at `top`.
    fn with_stash_list_locked<T>(
        &self,
        ListLocker(holder): ListLocker,
        top: Option<&ObjectId>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let top = top.map_or_else(|| self.no_object(), ObjectId::to_string);
        let outcome = holder.hold(|orders, answers| {
            write!(orders, "start\nverify {LIST} {top}\nprepare\n")?;
            let mut answers = io::BufRead::lines(BufReader::new(answers));
            let is_locked =
                answers.any(|answer| answer.is_ok_and(|answer| answer == "prepare: ok"));
            Ok(is_locked.then(work))
        })?;
        outcome.ok_or_else(|| unexpected_output("update-ref"))?
    }

    /// Oldest first.
    fn stash_list(&self) -> Result<Vec<StashEntry>> {
        if !self.has_reftable() {
            let log = self.stash_log();
            let text = if_present(fs::read(&log)).attempted("read", &log)?;
            let text = match text.filter(|text| !text.is_empty()) {
                Some(text) => text,
                None => self.unlogged_stash()?,
            };
            return Ok(text.lines().filter_map(StashEntry::from_log).collect());
        }
        if self.top_stash()?.is_none() {
            return Ok(Vec::new());
        }
        let walk = self
            .command("log")
            .args(["--walk-reflogs", "--no-show-signature", "--format=%H %gs"])
            .args([LIST, "--"]);
        let mut list = parse_listing(&walk.run()?)?;
        list.reverse();
        Ok(list)
    }

    /// Once `git reflog expire` has emptied the log, the top entry still pops. Gives the line that it would have.
    fn unlogged_stash(&self) -> Result<Vec<u8>> {
        let is_packed = || {
            let packed = fs::read(self.common_dir.join("packed-refs"));
            packed.is_ok_and(|refs| refs.contains_str(format!(" {LIST}\n")))
        };
        if !self.common_dir.join(LIST).exists() && !is_packed() {
            return Ok(Vec::new());
        }
        let line = "--format=%(objectname) %(objectname) %(committer)%09%(subject)";
        self.command("for-each-ref").args([line, LIST]).run()
    }

    /// Each line names the commit before it, or git warns of a gap.
    fn log_text(&self, list: &[StashEntry]) -> Vec<u8> {
        let (mut text, mut previous) = (Vec::new(), self.no_object());
        for StashEntry { commit, logged, .. } in list {
            text.extend([format!("{previous} {commit} ").as_bytes(), logged, b"\n"].concat());
            previous = commit.to_string();
        }
        text
    }

    fn no_object(&self) -> String {
        "0".repeat(2 * self.id_length)
    }

    fn stash_log(&self) -> PathBuf {
        self.common_dir.join("logs").join(LIST)
    }

    fn has_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }
}

fn unlisted_ref(commit: &ObjectId) -> RefName {
    RefName::new(format!("{UNLISTED}{commit}"))
}

fn parse_listing(output: &[u8]) -> Result<Vec<StashEntry>> {
    let parse = |line: &[u8]| {
        let (commit, message) = line.split_once_str(" ")?;
        Some(StashEntry {
            commit: ObjectId::parse(commit)?,
            message: message.to_str_lossy().into_owned(),
            logged: Vec::new(),
        })
    };
    let stashes: Option<_> = output.lines().map(parse).collect();
    stashes.ok_or_else(|| unexpected_output("stash list"))
}
