//! What one call may write, told from its input alone.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::changes::writes;
use super::command::Command;
use crate::trace::patterns::is_among;
use crate::trace::shell::{self, Link, Step};
use crate::trace::{Call, Kind, paths};

const MOVES_HEAD: &str = "commit merge rebase pull reset switch checkout cherry-pick revert am";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    /// Only the files that it names, which may be none.
    NamedFiles,
    /// It tests, builds or lints, and so seldom changes a file that it does not name.
    Check,
    Anything,
}

pub(crate) struct Effects {
    pub(crate) reach: Reach,
    /// What its words say that it changes: absolute, with links unresolved. `None` where they do not tell which file.
    pub(crate) files: Vec<Option<PathBuf>>,
    /// How many of its git commands may move HEAD.
    pub(crate) head_moves: usize,
    /// It leaves a process behind, with `&`.
    pub(crate) runs_on: bool,
}

impl Effects {
    /// `folder` is what the call's relative paths start from.
    pub(crate) fn of(call: &Call, folder: &str) -> Self {
        let command = Command::of(call);
        let mut files = Vec::new();
        for write in writes(call, command.as_ref()) {
            let path = paths::join(folder, &write.path);
            let is_known = write.is_named && path.starts_with('/') && !path.contains('$');
            files.push(is_known.then(|| path.into()));
        }
        let reach = match &command {
            Some(command) => reach_of(command),
            None if call.only_looks() => Reach::NamedFiles,
            None if call.kind == Kind::Edit && !call.paths.is_empty() && !files.contains(&None) => {
                Reach::NamedFiles
            }
            None => Reach::Anything,
        };
        let steps = command.as_ref().map_or(&[][..], |command| &command.steps);
        let moves_head =
            |step: &&Step| step.program() == "git" && is_among(step.subcommand(), MOVES_HEAD);
        let last_launch = steps.iter().rposition(|step| step.then == Link::Background);
        Self {
            reach,
            files,
            head_moves: steps.iter().filter(moves_head).count(),
            runs_on: last_launch
                .is_some_and(|at| steps[at..].iter().all(|step| step.program() != "wait")),
        }
    }
}

fn reach_of(command: &Command) -> Reach {
    let steps = &command.steps;
    if !shell::is_fully_read(&command.call.input, steps) {
        return Reach::Anything;
    }
    let is_redirected = |step: &Step| step.targets.iter().any(|it| !it.starts_with("/dev/"));
    if steps
        .iter()
        .all(|step| step.only_reads() && !is_redirected(step))
    {
        return Reach::NamedFiles;
    }
    let serves_a_check = |(at, step): (usize, &Step)| {
        command.checks.contains(&at)
            || step.only_reads()
            || step.sets_up()
            || step.program() == "tee"
    };
    if command.is_check() && steps.iter().enumerate().all(serves_a_check) {
        return Reach::Check;
    }
    Reach::Anything
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effects(command: &str) -> Effects {
        let call = Call {
            kind: Kind::Command,
            input: command.into(),
            ..Call::default()
        };
        Effects::of(&call, "/project")
    }

    #[test]
    fn only_what_provably_reads_changes_nothing() {
        let reading = [
            "cat poem | grep -n 3",
            "cd src && ls -la 2>&1; wc -l *.rs 2>/dev/null",
            "sed -n '10,20p;30p' a",
            "git --no-pager log -3 && git status --short; git branch -a; git stash list",
            "find . -name '*.rs' | xargs grep -l x | sort -u",
            "awk '{print $1}' a; sleep 30; gh pr checks --watch",
        ];
        for command in reading {
            assert_eq!(effects(command).reach, Reach::NamedFiles, "{command}");
        }
        let writing = [
            "",
            "cat a >b",
            "{ cat a; cat b; } >c",
            "cat a >&b",
            "echo \"$(./generate)\"",
            "./test",
            "sed -ni p a",
            "sed -n 'w b' a",
            "sed 's/a/b/w c' a",
            "sort -uo a a",
            "uniq a b",
            "awk '{print > \"b\"}' a",
            "find . -name x -exec touch {} +",
            "ls | xargs rm",
            "git branch -D old",
            "git stash",
            "git diff --output=patch",
            "git reset HEAD~",
            "mkdir d",
            "sed -i s/a/b/ a; cargo test",
            "npx eslint --fix .",
        ];
        for command in writing {
            assert_eq!(effects(command).reach, Reach::Anything, "{command}");
        }
        for command in [
            "cargo test 2>&1 | tail -5",
            "cd app && pytest -q | tee log",
            "make test",
        ] {
            assert_eq!(effects(command).reach, Reach::Check, "{command}");
        }
    }

    #[test]
    fn a_command_tells_its_commits_and_what_it_leaves_running() {
        assert_eq!(
            effects("git add -A; git commit -m x && git -C . pull").head_moves,
            2
        );
        assert!(effects("npm run dev >log & sleep 1").runs_on);
        assert!(!effects("make a & make b & wait").runs_on);
    }
}
