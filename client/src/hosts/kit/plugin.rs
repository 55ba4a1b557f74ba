//! Our plugin, which a host installs by itself from this repository. Its files are `client/hosts/`, as they stand.

use std::path::{Path, PathBuf};

use pi_refactor_protocol::Host;
use serde_json::Value;

use super::settings::{binary_in_hook, peek};

/// A host knows a plugin as `NAME@MARKETPLACE`.
pub(crate) const ID: &str = "pi-refactor@pi-refactor";

/// A host puts the plugin's name before that of its command.
pub(crate) fn full_name(command_name: &str) -> String {
    command_name.replace("refactor", "pi-refactor:refactor")
}

/// The first of these settings files to say anything of it decides.
pub(crate) fn is_enabled(files: &[PathBuf]) -> bool {
    let said = |file: &PathBuf| peek(file).ok()?["enabledPlugins"][ID].as_bool();
    files.iter().find_map(said).unwrap_or(false)
}

/// Whether a hook in `file` runs us for this event, so that the plugin's would do all twice.
pub(crate) fn is_redundant(file: &Path, host: Host, event: &str) -> bool {
    // Settings may come from a machine that has the binary somewhere else.
    let may_run = |binary: PathBuf| binary.is_relative() || binary.exists();
    let settings = peek(file).unwrap_or_default();
    commands(&settings["hooks"][event])
        .into_iter()
        .filter_map(|command| binary_in_hook(command, host))
        .any(may_run)
}

/// Hosts differ in how they nest an event's handlers, and in their name for the command.
fn commands(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(commands).collect(),
        Value::Object(fields) => fields.values().flat_map(commands).collect(),
        _ => Vec::new(),
    }
}
