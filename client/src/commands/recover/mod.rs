//! `recover`: list, show, diff, restore and prune.

mod prune;

use jiff::Timestamp;
use pi_refactor_protocol::{Action, BranchFromBackup, Error, ListBackups, Restore, ShowBackup};

pub(crate) use self::prune::purge;
use super::moves;
use crate::args::{PruneArgs, RecoverArgs, RecoverCommand, RestoreArgs};
use crate::context::Context;
use crate::render;

pub(crate) fn run(context: &Context, args: RecoverArgs) -> Result<(), Error> {
    match args.command.unwrap_or(RecoverCommand::List { all: false }) {
        RecoverCommand::List { all } => list(context, all || args.all),
        RecoverCommand::Show { id } => show(context, id),
        RecoverCommand::Diff(diff_args) => super::diff::of_backups(context, diff_args),
        RecoverCommand::Restore(restore_args) => restore(context, restore_args),
        RecoverCommand::Prune(prune_args) => prune::prune(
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

fn restore(context: &Context, args: RestoreArgs) -> Result<(), Error> {
    let Some(name) = args.branch else {
        let restore = Restore {
            id: args.id,
            paths: moves::os_texts(args.paths),
            ..Restore::default()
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
