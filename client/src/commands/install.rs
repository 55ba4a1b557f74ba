//! `install` and `uninstall`. Each host succeeds or fails alone.

use std::process::ExitCode;

use pi_refactor_protocol::{Code, Error, Host};
use serde::Serialize;
use serde_json::json;

use super::{daemon, recover};
use crate::args::{ConsentArgs, InstallArgs, UninstallArgs};
use crate::context::Context;
use crate::hosts::{Adapter, Binary, ByHand, Outcome, Setup, program, programs};
use crate::output::{BOLD, RED, escape, escape_lines, paint};
use crate::render;

#[derive(Serialize)]
struct Report {
    host: Host,
    folder: String,
    changed: bool,
    #[serde(flatten)]
    outcome: Outcome,
    error: Option<Error>,
}

/// One host's part.
struct Planned {
    host: Host,
    folder: String,
    setup: Result<Setup, Error>,
}

pub(crate) fn install(context: &Context, args: InstallArgs) -> Result<ExitCode, Error> {
    let setups = plan(&args, Setup::install)?;
    if setups.is_empty() {
        let titles: Vec<_> = programs().map(|program| program.title()).collect();
        return Err(Code::NoHost.failed(
            format!("None of these was found: {}.", titles.join(", ")),
            "Install one first, or name it, as in `pi-refactor install codex`.",
        ));
    }
    let binary = Binary::find()?;
    let is_copied = binary.bring_up_to_date()?;
    let reports = carry_out(setups, args.force);
    context.print(&json!({ "hosts": reports }), || {
        let mut lines = describe(&reports, installed);
        if is_copied {
            let copy = escape(&binary.path.to_string_lossy());
            lines.push(format!("The adapters run a copy of this program, {copy}."));
            lines.push("Put its folder on PATH to have `pi-refactor` in a terminal.".into());
        }
        lines.join("\n")
    })?;
    Ok(exit_code(&reports))
}

pub(crate) fn uninstall(context: &Context, args: UninstallArgs) -> Result<ExitCode, Error> {
    let setups = plan(&args.install, Setup::uninstall)?;
    let consent = ConsentArgs {
        yes: args.yes,
        dry_run: args.dry_run,
    };
    // It asks, so it comes before any other change.
    let purged = args
        .purge
        .then(|| recover::purge(context, &consent))
        .transpose()?;
    if args.dry_run {
        let result = json!({ "hosts": [], "daemon_stopped": false, "purged": purged });
        context.print(&result, || "This was a dry run: nothing changed.".into())?;
        return Ok(ExitCode::SUCCESS);
    }
    let reports = carry_out(setups, args.install.force);
    let daemon_stopped = daemon::stop(context)?;
    if args.install.hosts.is_empty() && exit_code(&reports) == ExitCode::SUCCESS {
        Binary::remove_copy()?;
    }
    context.warn(purged.as_ref().map_or(&[], |purged| &purged.warnings));
    let result = json!({ "hosts": reports, "daemon_stopped": daemon_stopped, "purged": purged });
    context.print(&result, || {
        let mut lines = describe(&reports, removed);
        if reports.is_empty() {
            lines.push("No host was found.".into());
        }
        lines.extend(purged.as_ref().map(render::purged));
        if daemon_stopped {
            lines.push("The daemon has stopped.".into());
        }
        lines.join("\n")
    })?;
    Ok(exit_code(&reports))
}

fn plan(
    args: &InstallArgs,
    work_out: fn(Adapter) -> Result<Setup, Error>,
) -> Result<Vec<Planned>, Error> {
    let mut plans = Vec::new();
    for program in programs() {
        let is_named = args.hosts.contains(&program.host());
        if !is_named && !args.hosts.is_empty() {
            continue;
        }
        let adapter = program.adapter()?;
        if is_named || adapter.host_is_present() {
            plans.push(Planned {
                host: adapter.host,
                folder: adapter.folder.display().to_string(),
                setup: work_out(adapter).and_then(|setup| setup.check(args.force).map(|()| setup)),
            });
        }
    }
    match &plans[..] {
        // The only host's refusal is the command's.
        [
            Planned {
                setup: Err(error), ..
            },
        ] => Err(error.clone()),
        _ => Ok(plans),
    }
}

fn carry_out(plans: Vec<Planned>, force: bool) -> Vec<Report> {
    let mut reports = Vec::new();
    for plan in plans {
        let (outcome, error) = match plan.setup.and_then(|setup| setup.carry_out(force)) {
            Ok(outcome) => (outcome, None),
            Err(error) => (Outcome::default(), Some(error)),
        };
        reports.push(Report {
            host: plan.host,
            folder: plan.folder,
            changed: outcome.changed_something(),
            outcome,
            error,
        });
    }
    reports
}

/// The report is the result even if a host is left unfinished, so that is a status and not an error.
fn exit_code(reports: &[Report]) -> ExitCode {
    if reports
        .iter()
        .all(|report| report.error.is_none() && report.outcome.is_complete())
    {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn describe(reports: &[Report], verdict: fn(&Report) -> String) -> Vec<String> {
    let mut lines = Vec::new();
    for report in reports {
        let outcome = &report.outcome;
        let title = paint(BOLD, program(report.host).title());
        if let Some(Error { message, hint, .. }) = &report.error {
            let (failed, message) = (paint(RED, "failed."), escape(message));
            lines.push(format!("{title}: {failed} {message}\n  {}", escape(hint)));
            continue;
        }
        lines.push(match &outcome.read_only {
            Some(path) => format!(
                "{title}: left as it is, since {} is read-only.",
                escape(path)
            ),
            None => format!("{title}: {}", verdict(report)),
        });
        for path in &outcome.set_aside {
            lines.push(format!("  Your file is kept as {}", escape(path)));
        }
        for path in &outcome.put_back {
            lines.push(format!("  Your own {} is back.", escape(path)));
        }
        for path in &outcome.left_in_place {
            lines.push(format!("  {} was edited, so it stays.", escape(path)));
        }
    }
    lines
}

fn installed(report: &Report) -> String {
    let (program, folder) = (program(report.host), escape(&report.folder));
    let command = program.command_name();
    let mut verdict = match &report.outcome.by_hand {
        Some(hooks) => format!("installed but for the hooks. {}", instruct("Add", hooks)),
        None if report.changed => {
            format!("installed in {folder}. Start it afresh to get {command}.")
        }
        None => return format!("already installed in {folder}."),
    };
    if let Some(step) = program.after_install() {
        verdict += &format!("\n  {step}");
    }
    verdict
}

fn removed(report: &Report) -> String {
    let folder = escape(&report.folder);
    match &report.outcome.by_hand {
        Some(hooks) => format!("removed but for the hooks. {}", instruct("Remove", hooks)),
        None if report.changed => format!("removed from {folder}."),
        None => format!("nothing to remove in {folder}."),
    }
}

fn instruct(verb: &str, ByHand { file, settings }: &ByHand) -> String {
    let settings = escape_lines(&format!("{settings:#}"));
    format!(
        "{} is read-only.\n  {verb} these by hand:\n{settings}",
        escape(file)
    )
}
