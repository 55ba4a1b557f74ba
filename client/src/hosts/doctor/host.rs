//! What can keep our command from working in one host.

use std::path::Path;

use pi_refactor_protocol::{Error, Host};

use super::{Check, codex, dotted, version};
use crate::hosts::adapter::{Adapter, command_name};
use crate::hosts::rival;
use crate::hosts::settings::Settings;
use crate::hosts::setup::{Setup, list};

const FIRST_CLAUDE_WITH_MODS: [u32; 3] = [2, 1, 287];

/// They register the same commands as our extension, and pi then renames both.
const REPLACED_PI_PACKAGES: [&str; 3] =
    ["pi-refactor", "@inobit/pi-retry", "pi-invisible-continue"];

pub(super) fn check(host: Host, cwd: &Path) -> Result<Vec<Check>, Error> {
    let adapter = Adapter::new(host)?;
    if !adapter.host_is_present() {
        return Ok(vec![Check::ok(host.name(), "Not on this machine.")]);
    }
    let setup = Setup::install(adapter)?;
    let mut checks = vec![installation(&setup)];
    if let Some(path) = rival::other_command(host, cwd).filter(|path| !setup.foreign.contains(path))
    {
        let message = format!(
            "{} takes the name {}, so ours stands back.",
            path.display(),
            command_name(host)
        );
        checks.push(Check::problem(host.name(), message, "Rename or remove it."));
    }
    match host {
        Host::Pi => pi_packages(&setup, cwd, &mut checks)?,
        Host::Codex => checks.extend(
            codex_approval(&setup)
                .into_iter()
                .chain(codex_prompt(&setup.adapter)),
        ),
        Host::Claude if setup.was_installed() => checks.extend(claude_hooks(&setup.adapter, cwd)?),
        Host::Claude | Host::OpenCode => {}
    }
    Ok(checks)
}

fn installation(setup: &Setup) -> Check {
    let name = setup.adapter.host.name();
    let install = format!("Run `pi-refactor install {name}`.");
    if !setup.foreign.is_empty() {
        let message = format!(
            "In the way, and not as pi-refactor wrote it: {}",
            list(&setup.foreign)
        );
        Check::problem(
            name,
            message,
            format!("Run `pi-refactor install {name} --force`, which keeps a copy."),
        )
    } else if setup.changes_nothing() {
        Check::ok(
            name,
            format!(
                "Installed and current in {}.",
                setup.adapter.folder.display()
            ),
        )
    } else if setup.was_installed() {
        Check::problem(
            name,
            "The adapter is out of date or incomplete, or names another binary.",
            install,
        )
    } else {
        Check::warning(name, "The adapter is not installed.", install)
    }
}

fn pi_packages(setup: &Setup, cwd: &Path, checks: &mut Vec<Check>) -> Result<(), Error> {
    for (folder, flag) in [(setup.adapter.folder.clone(), ""), (cwd.join(".pi"), " -l")] {
        let settings = Settings::read(&folder.join("settings.json"))?.value();
        let packages = settings["packages"].as_array().into_iter().flatten();
        for source in packages.filter_map(|package| package.as_str().or(package["source"].as_str()))
        {
            let remove = format!(
                "Run `pi remove{flag} {}`.",
                shlex::try_quote(source).unwrap_or_default()
            );
            if is_this_project(&folder, source) {
                if setup.was_installed() {
                    checks.push(Check::problem(
                        "pi",
                        format!("The extension is also installed from {source}."),
                        remove,
                    ));
                } else {
                    checks[0] = Check::ok("pi", format!("Installed by pi, from {source}."));
                }
            } else if REPLACED_PI_PACKAGES
                .iter()
                .any(|package| names_package(source, package))
            {
                checks.push(Check::problem(
                    "pi",
                    format!("{source} has a command with the name of one of ours."),
                    remove,
                ));
            }
        }
    }
    Ok(())
}

/// `pi install` loads a local path in place, and clones a git source to `git/HOST/OWNER/REPO`.
fn is_this_project(folder: &Path, source: &str) -> bool {
    let address = source
        .trim_start_matches("git:")
        .rsplit("//")
        .next()
        .unwrap_or(source)
        .trim_start_matches("git@");
    let clone = unpinned(address).trim_end_matches(".git").replace(':', "/");
    [folder.join(source), folder.join("git").join(clone)]
        .iter()
        .any(|root| root.join("client/hosts/pi").is_dir())
}

fn names_package(source: &str, package: &str) -> bool {
    match source.strip_prefix("npm:") {
        Some(name) => unpinned(name) == package,
        None => Path::new(unpinned(source)).file_stem() == Path::new(package).file_name(),
    }
}

/// Without a closing `@version` or `@ref`.
fn unpinned(source: &str) -> &str {
    source
        .rsplit_once('@')
        .filter(|(_, pin)| !pin.contains('/'))
        .map_or(source, |(name, _)| name)
}

fn codex_approval(setup: &Setup) -> Option<Check> {
    let hooks = setup
        .adapter
        .hooks
        .as_ref()
        .filter(|_| setup.changes_nothing())?;
    let unknown = |cause: &str| {
        Check::warning(
            "codex",
            format!("Whether the hooks are approved is not known: {cause}."),
            "See /hooks in Codex.",
        )
    };
    let Ok(program) = which::which("codex") else {
        return Some(unknown("`codex` is not on PATH"));
    };
    let ours: Vec<_> = match codex::list_hooks(&program) {
        Ok(listed) => listed
            .into_iter()
            .filter(|hook| hooks.is_our_command(&hook.command))
            .collect(),
        Err(error) => return Some(unknown(&error.to_string())),
    };
    Some(if ours.is_empty() {
        let message = format!("Codex does not load the hooks in {}.", hooks.file.display());
        Check::problem(
            "codex",
            message,
            "Update Codex, turn its `hooks` feature on, and see what /hooks reports.",
        )
    } else if ours.iter().all(codex::ListedHook::will_run) {
        Check::ok("codex", "The hooks are approved.")
    } else {
        Check::problem(
            "codex",
            "The hooks are not approved, so Codex skips them.",
            "Approve them in Codex with /hooks.",
        )
    })
}

fn codex_prompt(adapter: &Adapter) -> Option<Check> {
    let prompt = adapter.folder.join("prompts/refactor.md");
    let message = format!(
        "Codex no longer reads {}; $refactor replaces /prompts:refactor.",
        prompt.display()
    );
    prompt.exists().then(|| {
        Check::warning(
            "codex",
            message,
            "Remove it if it came with the old npm package.",
        )
    })
}

fn claude_hooks(adapter: &Adapter, cwd: &Path) -> Result<Option<Check>, Error> {
    let by_precedence = [
        cwd.join(".claude/settings.local.json"),
        cwd.join(".claude/settings.json"),
        adapter.folder.join("settings.json"),
    ];
    for file in by_precedence {
        match Settings::read(&file)?.value()["disableAllHooks"].as_bool() {
            Some(true) => {
                let message = format!("{} turns all hooks off.", file.display());
                return Ok(Some(Check::problem(
                    "claude",
                    message,
                    "Take `disableAllHooks` out of it.",
                )));
            }
            Some(false) => break,
            None => {}
        }
    }
    let found = which::which("claude")
        .ok()
        .and_then(|program| version(&program));
    Ok(found
        .filter(|found| found[..] < FIRST_CLAUDE_WITH_MODS[..])
        .map(|found| {
            let message = format!(
                "Version {} has no mods, so you type /clear after /refactor.",
                dotted(&found)
            );
            Check::warning(
                "claude",
                message,
                format!("Update to {} or later.", dotted(&FIRST_CLAUDE_WITH_MODS)),
            )
        }))
}
