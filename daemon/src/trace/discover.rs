//! Finds sessions in the hosts' own folders. Only the requester's environment says where those are.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::Host;

use super::input::Records;
use super::json::Fields;
use super::{Found, Selector, codex, opencode};
use crate::caller::Environment;

/// The named session's transcript, wherever it ran; with no name, this worktree's newest.
pub(crate) fn discover(
    worktree: &Path,
    host: Option<Host>,
    session: Option<&str>,
    environment: &Environment,
) -> Option<Found> {
    let selector = Selector {
        session,
        worktree: Some(worktree),
        leaf: None,
    };
    let hosts = Host::ALL
        .into_iter()
        .filter(|&each| host.is_none_or(|wanted| wanted == each));
    let newest = hosts.filter_map(|host| match host {
        Host::Pi => newest_file(host, pi_files(worktree, session, environment), selector),
        Host::Codex => newest_file(host, codex::rollouts(&codex_home(environment)?), selector),
        Host::Claude => newest_file(
            host,
            claude_files(worktree, session, environment)?,
            selector,
        ),
        Host::Copilot => None,
        Host::OpenCode => {
            let in_database = |path: PathBuf| {
                let (session, time) = opencode::newest_session(&path, selector)?;
                Some((
                    time,
                    Found {
                        path,
                        host,
                        session,
                    },
                ))
            };
            opencode_databases(environment)
                .into_iter()
                .filter_map(in_database)
                .max_by_key(|(time, _)| *time)
        }
    });
    newest.max_by_key(|(time, _)| *time).map(|(_, found)| found)
}

/// A variable's folder. A relative one would be taken from the daemon's own directory, so it counts as unset.
fn folder(environment: &Environment, variable: &str, under_home: Option<&str>) -> Option<PathBuf> {
    let home = environment
        .get("HOME")
        .or(environment.get("USERPROFILE"))
        .map(Path::new);
    let path = match environment.get(variable).map(Path::new) {
        Some(path) => path
            .strip_prefix("~")
            .ok()
            .zip(home)
            .map_or(path.to_owned(), |(rest, home)| home.join(rest)),
        None => home?.join(under_home?),
    };
    path.is_absolute().then_some(path)
}

pub(super) fn codex_home(environment: &Environment) -> Option<PathBuf> {
    folder(environment, "CODEX_HOME", Some(".codex"))
}

fn pi_files(worktree: &Path, session: Option<&str>, environment: &Environment) -> Vec<PathBuf> {
    let usual = folder(environment, "PI_CODING_AGENT_DIR", Some(".pi/agent"));
    let mut files = usual.map_or_else(Vec::new, |agent| {
        project_files(&agent.join("sessions"), worktree, session)
    });
    files.extend(
        folder(environment, "PI_CODING_AGENT_SESSION_DIR", None)
            .iter()
            .flat_map(|it| files_under(it, 1)),
    );
    files
}

fn claude_files(
    worktree: &Path,
    session: Option<&str>,
    environment: &Environment,
) -> Option<Vec<PathBuf>> {
    Some(project_files(
        &folder(environment, "CLAUDE_CONFIG_DIR", Some(".claude"))?.join("projects"),
        worktree,
        session,
    ))
}

/// Each release channel has a database of its own.
fn opencode_databases(environment: &Environment) -> Vec<PathBuf> {
    let data = folder(environment, "XDG_DATA_HOME", Some(".local/share"))
        .map(|data| data.join("opencode"));
    match environment.get("OPENCODE_DB").map(Path::new) {
        Some(path) if path.is_absolute() => vec![path.to_owned()],
        Some(name) => data.map(|data| data.join(name)).into_iter().collect(),
        None => data
            .iter()
            .flat_map(|data| files_under(data, 0))
            .filter(|path| has_extension(path, "db"))
            .collect(),
    }
}

/// pi and Claude Code name a folder after the session's, each with its own punctuation, and Claude cuts long names.
fn project_files(projects: &Path, worktree: &Path, session: Option<&str>) -> Vec<PathBuf> {
    let letters = |name: &std::ffi::OsStr| -> Vec<u8> {
        name.as_encoded_bytes()
            .iter()
            .copied()
            .filter(u8::is_ascii_alphanumeric)
            .take(80)
            .collect()
    };
    let wanted = letters(worktree.as_os_str());
    let folders = projects.read_dir().into_iter().flatten().flatten();
    let folders = folders
        .filter(|folder| session.is_some() || letters(&folder.file_name()).starts_with(&wanted));
    folders
        .flat_map(|folder| files_under(&folder.path(), 0))
        .filter(|path| has_extension(path, "jsonl"))
        .collect()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual == extension)
}

/// The files in `folder` and up to `depth` levels below it, in order of name.
pub(super) fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if !kind.is_dir() => files.push(entry.path()),
            Ok(_) if depth > 0 => files.extend(files_under(&entry.path(), depth - 1)),
            _ => {}
        }
    }
    files.sort();
    files
}

fn newest_file(host: Host, files: Vec<PathBuf>, selector: Selector) -> Option<(Timestamp, Found)> {
    let is_named = |path: &PathBuf| {
        selector.session.is_none_or(|id| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().contains(id))
        })
    };
    let dated = |path: PathBuf| {
        Some((
            Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok()?,
            path,
        ))
    };
    let mut files: Vec<_> = files
        .into_iter()
        .filter(is_named)
        .filter_map(dated)
        .collect();
    files.sort_by_cached_key(|file| Reverse(file.clone()));
    files.into_iter().find_map(|(time, path)| {
        let (session, folder) = identify(host, &path)?;
        let is_wanted = match (selector.session, selector.worktree) {
            (Some(id), _) => id == session,
            (None, worktree) => worktree.is_some_and(|worktree| is_within(&folder, worktree)),
        };
        is_wanted.then_some((
            time,
            Found {
                path,
                host,
                session,
            },
        ))
    })
}

/// A transcript's session and folder, unless it is a sub-agent's.
fn identify(host: Host, path: &Path) -> Option<(String, String)> {
    let mut records = Records::open(path).ok()?;
    let mut first = std::iter::from_fn(|| records.next().ok()?).take(100);
    let mut header = match host {
        Host::Codex => first.next()?.pull("payload"),
        _ => first.find(|record| record["cwd"].is_string())?,
    };
    if header.is("isSidechain")
        || header["thread_source"] == "subagent"
        || header["source"].get("subagent").is_some()
    {
        return None;
    }
    let session = if host == Host::Claude {
        path.file_stem()?.to_str()?.into()
    } else {
        header.pull_text("id")?
    };
    Some((session, header.pull_text("cwd")?))
}

/// Whether a session that ran in `folder` belongs to this worktree, and not to another one nested in it.
pub(super) fn is_within(folder: &str, worktree: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if !Path::new(folder).is_absolute() {
        return false;
    }
    let (folder, worktree) = (real(Path::new(folder)), real(worktree));
    folder.starts_with(&worktree)
        && !folder
            .ancestors()
            .take_while(|it| *it != worktree)
            .any(|it| it.join(".git").exists())
}
