//! `doctor`: checks git, the daemon and each host, and gives the fix for what is wrong.

use std::path::Path;
use std::process::ExitCode;

use pi_refactor_protocol::Error;
use serde_json::json;

use crate::context::Context;
use crate::hosts::{Binary, Check, Program, Setup, Version, programs};

const OLDEST_GIT: [u32; 2] = [2, 39];

/// The report is the result even when it holds a problem, so that is an exit status and not an error.
pub(crate) fn doctor(context: &Context) -> Result<ExitCode, Error> {
    let cwd = context.cwd()?.to_path();
    let mut checks = vec![git(), daemon(context)];
    for program in programs() {
        match host(program, &cwd) {
            Ok(found) => checks.extend(found),
            Err(error) => checks.push(Check::failure(program.host().name(), error)),
        }
    }
    let healthy = !checks.iter().any(Check::is_problem);
    context.print(&json!({ "ok": healthy, "checks": checks }), || {
        let lines: Vec<_> = checks.iter().map(Check::render).collect();
        lines.join("\n")
    })?;
    Ok(if healthy {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn git() -> Check {
    let oldest = Version(OLDEST_GIT.into());
    let fix = format!("Install git {oldest} or later, and put it first on PATH.");
    match Version::of("git") {
        Some(found) if found >= oldest => Check::ok("git", format!("Version {found}.")),
        Some(found) => Check::problem("git", format!("Version {found} is too old."), fix),
        None => Check::problem("git", "`git --version` does not run.", fix),
    }
}

fn daemon(context: &Context) -> Check {
    match context.config().and_then(|_| context.connect()) {
        Ok(daemon) => Check::ok(
            "daemon",
            format!("Version {} answers.", daemon.welcome.version),
        ),
        Err(error) => Check::failure("daemon", error),
    }
}

fn host(program: &dyn Program, cwd: &Path) -> Result<Vec<Check>, Error> {
    let name = program.host().name();
    let adapter = program.adapter()?;
    if !adapter.host_is_present() {
        return Ok(vec![Check::ok(name, "Not on this machine.")]);
    }
    let setup = Setup::install(adapter)?;
    let has_plugin = program.has_plugin(cwd);
    let mut checks = Vec::new();
    if setup.was_installed() || !has_plugin {
        checks.push(installation(&setup));
    }
    if has_plugin {
        checks.push(plugin(&setup));
    }
    if let Some(rival) = program.other_command(cwd)
        && !setup.foreign.contains(&rival)
    {
        let (rival, command) = (rival.display(), program.command_name());
        let message = format!("{rival} takes the name {command}, so ours stands back.");
        checks.push(Check::problem(name, message, "Rename or remove it."));
    }
    program.examine(&setup, cwd, &mut checks)?;
    Ok(checks)
}

fn plugin(setup: &Setup) -> Check {
    let name = setup.adapter.host.name();
    if which::which("pi-refactor").is_ok() {
        return Check::ok(name, "The plugin is installed.");
    }
    let message = "The plugin is installed, but finds no `pi-refactor` on PATH.";
    let fix = "Put this program's folder on PATH.";
    if setup.was_installed() {
        Check::warning(name, message, fix)
    } else {
        Check::problem(name, message, fix)
    }
}

fn installation(setup: &Setup) -> Check {
    let name = setup.adapter.host.name();
    if !setup.foreign.is_empty() {
        let files = setup.foreign_names();
        let message = format!("In the way, and not as pi-refactor wrote it: {files}");
        let fix = format!("Run `pi-refactor install {name} --force`, which keeps a copy.");
        return Check::problem(name, message, fix);
    }
    if setup.changes_nothing() && !Binary::find().is_ok_and(|binary| binary.is_stale()) {
        let folder = setup.adapter.folder.display();
        return Check::ok(name, format!("Installed and current in {folder}."));
    }
    if let Some(hooks) = &setup.by_hand
        && setup.files_are_current()
    {
        let message = format!("{} is read-only, and lacks our hooks.", hooks.file);
        let fix = format!("Add those that `pi-refactor install {name}` prints.");
        return Check::problem(name, message, fix);
    }
    let fix = format!("Run `pi-refactor install {name}`.");
    if setup.was_installed() {
        let message = "The adapter is out of date or incomplete, or names another binary.";
        return Check::problem(name, message, fix);
    }
    Check::warning(name, "The adapter is not installed.", fix)
}
