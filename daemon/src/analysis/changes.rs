//! What one call changed, and whether that lies in the worktree.

use std::sync::LazyLock;

use pi_refactor_protocol::Outcome;
use regex::Regex;

use super::command::Command;
use crate::trace::patterns::regex;
use crate::trace::shell::{self, Written};
use crate::trace::{Call, Kind, paths};

/// A change to the worktree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Change<'a> {
    /// `None` if only a checkpoint shows it, or nothing does.
    pub(crate) call: Option<&'a Call>,
    /// Those that are known.
    pub(crate) paths: Vec<String>,
    /// It also changed files that it does not name.
    pub(crate) has_unnamed: bool,
    /// It comes after the checks of its own command.
    pub(super) follows_checks: bool,
    /// Git made it, from what is committed or stashed.
    pub(super) is_gits: bool,
}

/// With paths as the call's own are: from the session's folder.
pub(super) fn writes(call: &Call, command: Option<&Command>) -> Vec<Written> {
    if let Some(command) = command {
        let mut written = shell::written(&call.input, &command.steps);
        for write in &mut written {
            write.path = paths::join(call.folder.as_deref().unwrap_or_default(), &write.path);
        }
        return written;
    }
    let named = |path: &String| Written {
        step: 0,
        path: path.clone(),
        is_named: true,
    };
    match call.kind == Kind::Edit && call.outcome != Outcome::Failed {
        true => call.paths.iter().map(named).collect(),
        false => Vec::new(),
    }
}

/// The folders that an attempt worked in.
pub(super) struct Ground<'a> {
    /// What its relative paths start from.
    folder: &'a str,
    /// That folder is the worktree's root, and not just where the session began.
    is_root: bool,
    /// Folders elsewhere in which it ran checks: further worktrees, also temporary ones.
    others: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Inside,
    Outside,
    Scratch,
}

impl<'a> Ground<'a> {
    pub(super) fn of(calls: &'a [Call], folder: Option<&'a str>, is_root: bool) -> Self {
        let mut others = Vec::new();
        for call in calls {
            let Some(folder) = call
                .folder
                .as_deref()
                .filter(|it| is_foreign(it) && !others.contains(it))
            else {
                continue;
            };
            let holds_anything =
                matches!(folder, "/" | "~") || paths::in_temporary_folder(folder) == Some("");
            if !holds_anything
                && Command::of(call).is_some_and(|it| it.is_check() || it.uses("git"))
            {
                others.push(folder);
            }
        }
        Self {
            folder: folder.unwrap_or_default(),
            is_root,
            others,
        }
    }

    /// The further worktree that a path lies in: one that checks ran in, or one where tools put them.
    pub(super) fn worktree_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        static USUAL: LazyLock<Regex> =
            LazyLock::new(|| regex(r"^(?:(?:.*/)?\.[a-z]+/|\.|(?:\.\.|~)?/.*)worktrees/[^/]+"));
        let holders = self
            .others
            .iter()
            .filter(|other| paths::under(other, path).is_some());
        let known = holders.map(|other| &path[..other.len()]).min();
        known.or_else(|| Some(USUAL.find(path)?.as_str()))
    }

    pub(super) fn place(&self, path: &str) -> Place {
        let in_other = self
            .others
            .iter()
            .find_map(|other| paths::under(other, path));
        match in_other.unwrap_or(path) {
            path if paths::looks_like_scratch(path) || path.starts_with(".git/") => Place::Scratch,
            path if path.starts_with('$') && !path.starts_with("$HOME") => Place::Inside,
            path if path.starts_with("..") && !self.is_root => Place::Inside,
            path if is_foreign(path) && (!self.folder.is_empty() || path.starts_with('~')) => {
                Place::Outside
            }
            _ => Place::Inside,
        }
    }

    /// The call's change to the worktree, and the files that it changed outside.
    pub(super) fn changes(
        &self,
        call: &'a Call,
        command: Option<&Command>,
    ) -> (Option<Change<'a>>, Vec<String>) {
        let (mut change, mut outside) = (None, Vec::new());
        for write in writes(call, command) {
            let path = paths::relative_to(self.folder, &write.path);
            match self.place(&path) {
                Place::Scratch => continue,
                Place::Outside if write.is_named => outside.push(path),
                Place::Outside => {}
                Place::Inside => {
                    let change = change.get_or_insert_with(|| Change {
                        call: Some(call),
                        follows_checks: command
                            .and_then(|it| it.checks.last())
                            .is_some_and(|&last| last <= write.step),
                        is_gits: true,
                        ..Change::default()
                    });
                    change.is_gits &= command
                        .is_some_and(|it| matches!(it.steps[write.step].program(), "git" | "gh"));
                    let is_named = write.is_named && !path.is_empty();
                    change.has_unnamed |= !is_named;
                    if is_named && !change.paths.contains(&path) {
                        change.paths.push(path);
                    }
                }
            }
        }
        (change, outside)
    }
}

pub(super) fn is_foreign(path: &str) -> bool {
    paths::is_rooted(path) || path.starts_with("..")
}
