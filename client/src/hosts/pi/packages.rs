//! Finds the packages in pi's settings that collide with our extension.

use std::path::Path;

use pi_refactor_protocol::Error;

use crate::hosts::kit::{Check, Settings, Setup};

/// They register the same commands as our extension, and pi then renames both.
const REPLACED: [&str; 3] = ["pi-refactor", "@inobit/pi-retry", "pi-invisible-continue"];

pub(super) fn examine(setup: &Setup, cwd: &Path, checks: &mut Vec<Check>) -> Result<(), Error> {
    for (folder, flag) in [(setup.adapter.folder.clone(), ""), (cwd.join(".pi"), " -l")] {
        for source in sources(&folder)? {
            let quoted = shlex::try_quote(&source).unwrap_or_default();
            let remove = format!("Run `pi remove{flag} {quoted}`.");
            let is_ours = is_this_project(&folder, &source);
            if is_ours && setup.was_installed() {
                let message = format!("The extension is also installed from {source}.");
                checks.push(Check::problem("pi", message, remove));
            } else if is_ours {
                checks[0] = Check::ok("pi", format!("Installed by pi, from {source}."));
            } else if REPLACED.iter().any(|name| names_package(&source, name)) {
                let message = format!("{source} has a command with the name of one of ours.");
                checks.push(Check::problem("pi", message, remove));
            }
        }
    }
    Ok(())
}

fn sources(folder: &Path) -> Result<Vec<String>, Error> {
    let settings = Settings::read(&folder.join("settings.json"))?.value();
    let packages = settings["packages"].as_array().into_iter().flatten();
    let sources = packages.filter_map(|package| package.as_str().or(package["source"].as_str()));
    Ok(sources.map(String::from).collect())
}

/// `pi install` loads a local path in place, and clones a git source to `git/HOST/OWNER/REPO`.
fn is_this_project(folder: &Path, source: &str) -> bool {
    let url = source.trim_start_matches("git:");
    let address = url.rsplit_once("//").map_or(url, |(_, address)| address);
    let address = unpinned(address.trim_start_matches("git@"));
    let clone = address.trim_end_matches(".git").replace(':', "/");
    let roots = [folder.join(source), folder.join("git").join(clone)];
    roots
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
