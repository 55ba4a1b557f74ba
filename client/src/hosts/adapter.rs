//! What each host's adapter consists of, and where the host looks for it.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use directories::BaseDirs;
use include_dir::{Dir, DirEntry, include_dir};
use pi_refactor_protocol::{Code, Error, Host};
use serde_json::json;

use super::settings::Hooks;

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/hosts");

/// In Markdown, stands for the binary as a shell would take it.
const BINARY_PLACEHOLDER: &str = "{{binary}}";

/// A restart that fetches LFS objects can outlast a host's default.
const COMMAND_TIMEOUT_SECONDS: u32 = 600;

pub(super) struct Adapter {
    pub host: Host,
    /// The host's own settings folder.
    pub folder: PathBuf,
    pub files: BTreeMap<PathBuf, String>,
    pub hooks: Option<Hooks>,
    binary: String,
}

impl Adapter {
    pub(super) fn new(host: Host) -> Result<Self, Error> {
        let folder = settings_folder(host)?;
        let mut adapter = Self {
            host,
            folder: folder.clone(),
            files: BTreeMap::new(),
            hooks: None,
            binary: binary_path()?,
        };
        let command = format!("{} hook {}", adapter.shell_binary(), host.name());
        let plain = json!({ "type": "command", "command": command });
        let patient =
            json!({ "type": "command", "command": command, "timeout": COMMAND_TIMEOUT_SECONDS });
        match host {
            Host::Pi => {
                adapter.embed("pi", &folder.join("extensions/pi-refactor/pi"));
                adapter.embed("common", &folder.join("extensions/pi-refactor/common"));
                adapter.entry_point("extensions/pi-refactor/index.ts", "./pi/index.ts");
            }
            Host::Codex => {
                adapter.embed("codex/skill", &home()?.join(".agents/skills/refactor"));
                let uncut =
                    json!({ "type": "command", "command": command, "additionalContextLimit": 0 });
                // Three seconds is the most that Codex gives this event.
                let brief = json!({ "type": "command", "command": command, "timeout": 3 });
                let handlers = vec![
                    ("SessionStart", uncut),
                    ("UserPromptSubmit", patient),
                    ("Stop", plain),
                    ("Interrupt", brief),
                ];
                adapter.hooks = Some(Hooks {
                    host,
                    file: folder.join("hooks.json"),
                    handlers,
                });
            }
            Host::OpenCode => {
                adapter.embed("opencode/commands", &folder.join("commands"));
                adapter.embed(
                    "opencode/plugin",
                    &folder.join("pi-refactor/opencode/plugin"),
                );
                adapter.embed("common", &folder.join("pi-refactor/common"));
                adapter.entry_point(
                    "plugins/pi-refactor.ts",
                    "../pi-refactor/opencode/plugin/index.ts",
                );
            }
            Host::Claude => {
                adapter.embed("claude/commands", &folder.join("commands"));
                adapter.embed("claude/plugin", &folder.join("skills/pi-refactor"));
                let handlers = vec![
                    ("SessionStart", plain.clone()),
                    ("UserPromptSubmit", patient),
                    ("Stop", plain),
                ];
                adapter.hooks = Some(Hooks {
                    host,
                    file: folder.join("settings.json"),
                    handlers,
                });
            }
        }
        Ok(adapter)
    }

    pub(super) fn host_is_present(&self) -> bool {
        self.folder.is_dir() || which::which(self.host.name()).is_ok()
    }

    fn embed(&mut self, source: &str, destination: &Path) {
        let mut entries: Vec<_> = SOURCES
            .get_dir(source)
            .expect("it is embedded")
            .entries()
            .iter()
            .collect();
        while let Some(entry) = entries.pop() {
            entries.extend(entry.children());
            let DirEntry::File(file) = entry else {
                continue;
            };
            let name = file
                .path()
                .strip_prefix(source)
                .expect("it was found there");
            let text = file.contents_utf8().expect("adapters are text");
            let text = if name.ends_with("binary.ts") {
                format!("export const installedBinary = {};\n", json!(self.binary))
            } else {
                text.replace(BINARY_PLACEHOLDER, &self.shell_binary())
            };
            self.files.insert(destination.join(name), text);
        }
    }

    fn entry_point(&mut self, name: &str, module: &str) {
        self.files.insert(
            self.folder.join(name),
            format!("export {{ default }} from \"{module}\";\n"),
        );
    }

    fn shell_binary(&self) -> String {
        // Each of Windows' shells takes a plain path with forward slashes as it is.
        let path = self.binary.replace(std::path::MAIN_SEPARATOR, "/");
        shlex::try_quote(&path)
            .expect("a path holds no NUL")
            .into_owned()
    }
}

pub(super) fn title(host: Host) -> &'static str {
    match host {
        Host::Pi => "pi",
        Host::Codex => "Codex",
        Host::OpenCode => "OpenCode",
        Host::Claude => "Claude Code",
    }
}

/// What the user types in that host.
pub(super) fn command_name(host: Host) -> &'static str {
    if host == Host::Codex {
        "$refactor"
    } else {
        "/refactor"
    }
}

pub(super) fn settings_folder(host: Host) -> Result<PathBuf, Error> {
    let (variable, default) = match host {
        Host::Pi => ("PI_CODING_AGENT_DIR", ".pi/agent"),
        Host::Codex => ("CODEX_HOME", ".codex"),
        Host::OpenCode => ("XDG_CONFIG_HOME", ".config"),
        Host::Claude => ("CLAUDE_CONFIG_DIR", ".claude"),
    };
    let folder = match env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
    {
        None => home()?.join(default),
        Some(named) => match named.strip_prefix("~") {
            Ok(rest) => home()?.join(rest),
            Err(_) => std::path::absolute(&named).unwrap_or(named),
        },
    };
    Ok(if host == Host::OpenCode {
        folder.join("opencode")
    } else {
        folder
    })
}

pub(super) fn home() -> Result<PathBuf, Error> {
    BaseDirs::new()
        .map(|folders| folders.home_dir().to_owned())
        .ok_or_else(|| Code::NoHome.failed("The home folder is not known.", "Set HOME."))
}

fn binary_path() -> Result<String, Error> {
    let unusable =
        |cause: String| Code::BinaryPath.failed(cause, "Move the binary to an ordinary folder.");
    let running = env::current_exe()
        .map_err(|error| unusable(format!("This binary's path is not known: {error}.")))?;
    // A package manager's link on PATH outlives the versioned file that it points to.
    let real = running.canonicalize().ok();
    let linked = which::which_all_global("pi-refactor")
        .into_iter()
        .flatten()
        .find(|path| path.is_absolute() && path.canonicalize().ok() == real);
    (linked.unwrap_or(running).into_os_string().into_string()).map_err(|path| {
        unusable(format!(
            "This binary's path, {path:?}, is not UTF-8, so no settings file can name it."
        ))
    })
}
