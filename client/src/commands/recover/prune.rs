//! `recover prune`, and the purge that `uninstall` offers. Each shows what would go, and asks.

use std::time::Duration;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupInfo, Error, PruneBackups, Pruned, Purge, Purged};

use crate::args::{ConsentArgs, PruneArgs};
use crate::context::Context;
use crate::{consent, output, render};

/// What a `prune` with no condition takes, so that it never means "everything".
const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

pub(super) fn prune(context: &Context, args: PruneArgs) -> Result<(), Error> {
    let has_condition = args.older_than.is_some() || args.keep.is_some() || args.checkpoints;
    let older_than = args.older_than.or((!has_condition).then_some(DEFAULT_AGE));
    let request = PruneBackups {
        cwd: context.cwd()?,
        older_than_seconds: older_than.map(|age| age.as_secs()),
        keep: args.keep,
        all: args.all,
        checkpoints: args.checkpoints,
        ids: None,
        dry_run: true,
    };
    let mut daemon = context.connect()?;
    let doomed = daemon.call(&request)?;
    let summary = render::doomed_summary(&doomed);
    let listing = match summary {
        Some(_) => render::doomed(&doomed, Timestamp::now()),
        None if args.checkpoints => "There is no checkpoint to delete.".into(),
        None if has_condition => "No backup matches.".into(),
        None => {
            "No backup is over 30 days old. --older-than, --keep and --checkpoints choose more."
                .into()
        }
    };
    if args.consent.dry_run {
        context.warn(&doomed.warnings);
        return context.print(&doomed, || listing);
    }
    if let Some(summary) = &summary {
        agree(context, &args.consent, &listing, summary)?;
    }
    // Even with nothing to delete, as an earlier prune may have left space to free.
    let mut pruned = daemon.change(&as_shown(request, &doomed))?;
    pruned.warnings.retain(|it| !doomed.warnings.contains(it));
    pruned.warnings.splice(..0, doomed.warnings);
    context.warn(&pruned.warnings);
    context.print(&pruned, || match summary {
        Some(_) => render::pruned(&pruned),
        None if pruned.freed_bytes == 0 => listing,
        None => format!("{listing} {}", render::pruned(&pruned)),
    })
}

fn as_shown(request: PruneBackups, doomed: &Pruned) -> PruneBackups {
    PruneBackups {
        ids: Some(ids_of(&doomed.backups)),
        dry_run: false,
        ..request
    }
}

fn ids_of(backups: &[BackupInfo]) -> Vec<String> {
    backups.iter().map(|info| info.backup.id.clone()).collect()
}

/// Removes this repository's store, pins, backups, drafts and our stash entries. A dry run only shows them.
pub(crate) fn purge(context: &Context, consent: &ConsentArgs) -> Result<Purged, Error> {
    let mut request = Purge {
        cwd: context.cwd()?,
        backups: None,
        dry_run: true,
    };
    let mut daemon = context.connect()?;
    let doomed = daemon.call(&request)?;
    let drafts = crate::session::draft::to_purge(context)?;
    let listing = render::to_purge(&doomed, &drafts, Timestamp::now());
    if consent.dry_run {
        if !context.json {
            output::note(
                listing
                    .as_deref()
                    .unwrap_or("This repository holds nothing of ours."),
            );
        }
        return Ok(doomed);
    }
    if let Some(listing) = listing {
        agree(context, consent, &listing, "all of this")?;
    }
    request.backups = Some(ids_of(&doomed.backups));
    request.dry_run = false;
    let mut purged = daemon.change(&request)?;
    for draft in drafts {
        if let Err(error) = std::fs::remove_dir_all(&draft) {
            let warning = format!("The draft in {} stays: {error}.", draft.display());
            purged.warnings.push(warning);
        }
    }
    Ok(purged)
}

fn agree(context: &Context, consent: &ConsentArgs, listing: &str, what: &str) -> Result<(), Error> {
    if !context.json || (!consent.yes && consent::can_ask()) {
        output::note(listing);
    }
    if consent.yes {
        return Ok(());
    }
    consent::require(&format!("Delete {what}? This cannot be undone."))
}
