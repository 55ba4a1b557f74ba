//! The files and hooks that make up an adapter, as they are to be installed.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use pi_refactor_protocol::{Error, Host};
use serde_json::{Value, json};

use super::binary::Binary;
use super::settings::Hooks;

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/hosts");

/// Ends a hook's command. A host shows a hook's failure at every prompt, or denies the tool call for it, and settings
/// get shared with machines where the binary is missing or old. `cat` takes the input, as a broken pipe is a failure too.
pub(super) const QUIETLY: &str = " 2>/dev/null || cat >/dev/null || true";

pub(crate) struct Adapter {
    pub host: Host,
    /// The host's own settings folder.
    pub folder: PathBuf,
    pub files: BTreeMap<PathBuf, String>,
    /// Those that go into a file of the user's.
    pub hooks: Option<Hooks>,
    binary: String,
}

impl Adapter {
    /// For a hook that may restart. One that fetches LFS objects can outlast a host's default.
    pub(crate) const COMMAND_TIMEOUT_SECONDS: u32 = 600;

    /// For a tool call's hook. We give up sooner ourselves, and the host then runs the call.
    pub(crate) const CALL_TIMEOUT_SECONDS: u32 = 15;

    pub(crate) fn new(host: Host, folder: PathBuf) -> Result<Self, Error> {
        Ok(Self {
            host,
            folder,
            files: BTreeMap::new(),
            hooks: None,
            binary: Binary::find()?.name()?,
        })
    }

    pub(crate) fn host_is_present(&self) -> bool {
        self.folder.is_dir() || which::which(self.host.name()).is_ok()
    }

    /// Adds a folder of `client/hosts/`. A relative `destination` is in the host's folder.
    pub(crate) fn embed(&mut self, source: &str, destination: impl AsRef<Path>) {
        let destination = self.folder.join(destination);
        let top = SOURCES.get_dir(source).expect("it is embedded");
        let mut entries: Vec<_> = top.entries().iter().collect();
        while let Some(entry) = entries.pop() {
            entries.extend(entry.children());
            let DirEntry::File(file) = entry else {
                continue;
            };
            let name = file.path().strip_prefix(source).expect("it is there");
            let text = if name.file_stem().is_some_and(|stem| stem == "binary") {
                format!("export const installedBinary = {};\n", json!(self.binary))
            } else {
                file.contents_utf8().expect("adapters are text").into()
            };
            self.files.insert(destination.join(name), text);
        }
    }

    /// Adds a file that the host loads, which only passes `module` on.
    pub(crate) fn entry_point(&mut self, name: &str, module: &str) {
        let text = format!("export {{ default }} from \"{module}\";\n");
        self.files.insert(self.folder.join(name), text);
    }

    /// A hook's definition that runs us, and never fails.
    pub(crate) fn handler(&self) -> Value {
        json!({ "type": "command", "command": self.hook_command() })
    }

    pub(crate) fn handler_with(&self, field: &str, value: u32) -> Value {
        let mut handler = self.handler();
        handler[field] = value.into();
        handler
    }

    /// The same, but it fails where the binary is missing.
    pub(crate) fn bare_handler(&self, mut handler: Value) -> Value {
        handler["command"] = self.bare_command().into();
        handler
    }

    /// Has a handler for each of these events merged into one of the host's settings files.
    pub(crate) fn hook_into(
        &mut self,
        file: &str,
        handlers: Vec<(&'static str, Value)>,
    ) -> &mut Hooks {
        self.hooks.insert(Hooks {
            host: self.host,
            file: self.folder.join(file),
            handlers,
            positions_matter: false,
            needs_plain_utf8: false,
        })
    }

    pub(crate) fn hook_command(&self) -> String {
        self.bare_command() + QUIETLY
    }

    fn bare_command(&self) -> String {
        format!("{} hook {}", self.shell_binary(), self.host.name())
    }

    fn shell_binary(&self) -> String {
        // Each of Windows' shells takes a plain path with forward slashes as it is.
        let path = self.binary.replace(MAIN_SEPARATOR, "/");
        let quoted = shlex::try_quote(&path).expect("a path holds no NUL");
        quoted.into_owned()
    }
}
