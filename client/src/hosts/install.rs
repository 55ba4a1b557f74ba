//! `install` and `uninstall`. Every host is checked before any is changed.

use pi_refactor_protocol::{Code, Error, Host};
use serde::Serialize;
use serde_json::json;

use super::kit::{Adapter, Outcome, Setup};
use super::program;
use crate::args::InstallArgs;
use crate::context::Context;
use crate::output::{BOLD, escape, paint};

#[derive(Serialize)]
struct Report {
    host: Host,
    folder: String,
    changed: bool,
    #[serde(flatten)]
    outcome: Outcome,
}

pub(crate) fn install(context: &Context, args: InstallArgs) -> Result<(), Error> {
    let reports = carry_out(&args, Setup::install)?;
    if reports.is_empty() {
        return Err(Code::NoHost.failed(
            "None of pi, Codex, OpenCode and Claude Code was found.",
            "Install one first, or name it, as in `pi-refactor install codex`.",
        ));
    }
    print(context, &reports, |report| {
        let (host, folder) = (report.host, escape(&report.folder));
        if !report.changed {
            return format!("already installed in {folder}.");
        }
        let approval = program(host)
            .after_install()
            .map(|step| format!("\n  {step}"))
            .unwrap_or_default();
        format!(
            "installed in {folder}. Start it afresh to get {}.{approval}",
            program(host).command_name()
        )
    })
}

pub(crate) fn uninstall(context: &Context, args: InstallArgs) -> Result<(), Error> {
    let reports = carry_out(&args, Setup::uninstall)?;
    print(context, &reports, |report| {
        let verdict = if report.changed {
            "removed from"
        } else {
            "nothing to remove in"
        };
        format!("{verdict} {}.", escape(&report.folder))
    })
}

fn carry_out(
    args: &InstallArgs,
    plan: fn(Adapter) -> Result<Setup, Error>,
) -> Result<Vec<Report>, Error> {
    let mut setups = Vec::new();
    for host in Host::ALL
        .into_iter()
        .filter(|host| args.hosts.is_empty() || args.hosts.contains(host))
    {
        let adapter = program(host).adapter()?;
        if !args.hosts.is_empty() || adapter.host_is_present() {
            let setup = plan(adapter)?;
            setup.check(args.force)?;
            setups.push(setup);
        }
    }
    let report = |setup: Setup| {
        let (host, folder) = (
            setup.adapter.host,
            setup.adapter.folder.display().to_string(),
        );
        let outcome = setup.carry_out(args.force)?;
        let changed = [&outcome.written, &outcome.removed, &outcome.set_aside]
            .iter()
            .any(|paths| !paths.is_empty());
        Ok(Report {
            host,
            folder,
            changed,
            outcome,
        })
    };
    setups.into_iter().map(report).collect()
}

fn print(
    context: &Context,
    reports: &[Report],
    verdict: impl Fn(&Report) -> String,
) -> Result<(), Error> {
    context.print(&json!({ "hosts": reports }), || {
        let mut lines = Vec::new();
        for report in reports {
            lines.push(format!(
                "{}: {}",
                paint(BOLD, program(report.host).title()),
                verdict(report)
            ));
            let Outcome {
                set_aside,
                left_in_place,
                ..
            } = &report.outcome;
            lines.extend(
                set_aside
                    .iter()
                    .map(|path| format!("  Your file is kept as {}", escape(path))),
            );
            lines.extend(
                left_in_place
                    .iter()
                    .map(|path| format!("  {} was edited, so it stays.", escape(path))),
            );
        }
        if lines.is_empty() {
            "No host was found.".into()
        } else {
            lines.join("\n")
        }
    })
}
