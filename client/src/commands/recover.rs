//! `recover`: list, show, diff, restore and prune.

use std::io::{self, IsTerminal};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use jiff::Timestamp;
use pi_refactor_protocol::{
    Action, BackupDiff, BranchFromBackup, Code, DiffBackups, DiffText, Error, ListBackups,
    PruneBackups, Restore, ShowBackup,
};

use super::moves;
use crate::args::{PruneArgs, RecoverArgs, RecoverCommand, RestoreArgs};
use crate::context::Context;
use crate::interrupt::OnInterrupt;
use crate::{consent, output, render};

/// What a `prune` with no condition takes, so that it never means "everything".
const DEFAULT_PRUNE_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

pub(crate) fn run(context: &Context, args: RecoverArgs) -> Result<(), Error> {
    match args.command.unwrap_or(RecoverCommand::List { all: false }) {
        RecoverCommand::List { all } => list(context, all || args.all),
        RecoverCommand::Show { id } => show(context, id),
        RecoverCommand::Diff { id, other, stat } => diff(context, id, other, stat),
        RecoverCommand::Restore(restore_args) => restore(context, restore_args),
        RecoverCommand::Prune(prune_args) => prune(
            context,
            PruneArgs {
                all: prune_args.all || args.all,
                ..prune_args
            },
        ),
    }
}

fn list(context: &Context, all: bool) -> Result<(), Error> {
    let list = context.call(&ListBackups {
        cwd: context.cwd()?,
        all,
    })?;
    context.warn(&list.warnings);
    context.print(&list, || match (list.backups.is_empty(), all) {
        (true, true) => "This repository has no backups.".into(),
        (true, false) => "This worktree has no backups.".into(),
        (false, _) => render::backups(&list.backups, Timestamp::now()),
    })
}

fn show(context: &Context, id: String) -> Result<(), Error> {
    let detail = context.call(&ShowBackup {
        cwd: context.cwd()?,
        id,
    })?;
    context.warn(&detail.warnings);
    context.print(&detail, || render::backup(&detail, Timestamp::now()))
}

fn diff(context: &Context, id: String, other: Option<String>, stat: bool) -> Result<(), Error> {
    let text = context.json.then_some(if stat {
        DiffText::Stat
    } else {
        DiffText::Patch
    });
    let trees = context.call(&DiffBackups {
        cwd: context.cwd()?,
        id,
        other,
        text,
    })?;
    if context.json {
        return output::print_json(&trees);
    }
    let failed = |cause| {
        Code::GitFailed.failed(
            format!("git diff failed: {cause}."),
            "See git's own message above.",
        )
    };
    // A pager takes Ctrl-C for itself, and must not be left behind on the terminal.
    let _interrupt = OnInterrupt::ignore();
    match git_diff(&trees, stat).status() {
        Ok(status) if status.success() || lost_its_reader(status) => Ok(()),
        Ok(status) => Err(failed(status.to_string())),
        Err(error) => Err(failed(error.to_string())),
    }
}

fn git_diff(trees: &BackupDiff, stat: bool) -> Command {
    let mut git = Command::new("git");
    for name in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_COMMON_DIR",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_DIFF_OPTS",
    ] {
        git.env_remove(name);
    }
    if io::stdout().is_terminal() {
        git.args(["diff", "--no-relative"]);
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            git.arg("--no-color");
        }
    } else {
        // Plumbing ignores the settings that make a patch pretty and `git apply` refuse it.
        git.args(["diff-tree", "-r", "-M"]);
    }
    git.args([
        "--no-ext-diff",
        "--no-textconv",
        if stat { "--stat" } else { "--binary" },
    ]);
    git.args([&trees.old_tree, &trees.new_tree, "--"]);
    git
}

fn lost_its_reader(status: ExitStatus) -> bool {
    const SIGPIPE: i32 = 13;
    #[cfg(unix)]
    if std::os::unix::process::ExitStatusExt::signal(&status) == Some(SIGPIPE) {
        return true;
    }
    status.code() == Some(128 + SIGPIPE)
}

fn restore(context: &Context, args: RestoreArgs) -> Result<(), Error> {
    let Some(name) = args.branch else {
        let restore = Restore {
            id: args.id,
            paths: moves::os_texts(args.paths),
        };
        return moves::run(context, Action::Restore(restore), &args.consent);
    };
    let branched = context.connect()?.change(&BranchFromBackup {
        cwd: context.cwd()?,
        id: args.id,
        name,
    })?;
    context.print(&branched, || render::branched(&branched))
}

fn prune(context: &Context, args: PruneArgs) -> Result<(), Error> {
    let no_condition = args.older_than.is_none() && args.keep.is_none();
    let older_than = if no_condition {
        Some(DEFAULT_PRUNE_AGE)
    } else {
        args.older_than
    };
    let request = PruneBackups {
        cwd: context.cwd()?,
        older_than_seconds: older_than.map(|age| age.as_secs()),
        keep: args.keep,
        all: args.all,
        ids: None,
        dry_run: true,
    };
    let mut daemon = context.connect()?;
    let doomed = daemon.call(&request)?;
    let listing = || {
        format!(
            "To delete for good:\n{}",
            render::backups(&doomed.backups, Timestamp::now())
        )
    };
    if doomed.backups.is_empty() || args.consent.dry_run {
        context.warn(&doomed.warnings);
        return context.print(&doomed, || {
            match (doomed.backups.is_empty(), no_condition) {
                (true, true) => {
                    "No backup is over 30 days old. --older-than and --keep choose others.".into()
                }
                (true, false) => "No backup matches.".into(),
                (false, _) => listing(),
            }
        });
    }
    if !context.json || (!args.consent.yes && consent::can_ask()) {
        output::note(&listing());
    }
    if !args.consent.yes {
        consent::require(&format!(
            "Delete {}? This cannot be undone.",
            render::count(doomed.backups.len(), "backup")
        ))?;
    }
    let ids = doomed
        .backups
        .into_iter()
        .map(|info| info.backup.id)
        .collect();
    let pruned = daemon.change(&PruneBackups {
        ids: Some(ids),
        dry_run: false,
        ..request
    })?;
    context.warn(&pruned.warnings);
    context.print(&pruned, || render::pruned(&pruned))
}
