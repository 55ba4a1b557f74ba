//! The settings that bear on what git calls changed or ignored.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Git;
use super::names::nul_fields;
use crate::error::Result;
use crate::system::Stamp;

/// Two are equal only if git would judge the same files the same way, given the same rule files in the worktree.
#[derive(PartialEq, Eq)]
pub(crate) struct Config {
    listing: Vec<u8>,
    rule_files: Vec<Option<Stamp>>,
}

impl Git {
    pub(crate) fn config(&self) -> Result<Config> {
        let listing = self.command("config").args(["--list", "-z"]).run()?;
        let environment = &self.caller.environment;
        let home = Path::new(environment.get("HOME").unwrap_or_default());
        let defaults = environment
            .get("XDG_CONFIG_HOME")
            .map_or(home.join(".config"), PathBuf::from)
            .join("git");
        let named = |key: &str, default: &str| match value(&listing, key)
            .map(|path| path.to_path_lossy())
        {
            Some(path) => path
                .strip_prefix("~")
                .map_or(self.root.join(&path), |rest| home.join(rest)),
            None => defaults.join(default),
        };
        let rule_files = [
            named("core.excludesfile", "ignore"),
            named("core.attributesfile", "attributes"),
            self.common_dir.join("info/exclude"),
            self.common_dir.join("info/attributes"),
        ];
        Ok(Config {
            rule_files: rule_files.iter().map(|file| Stamp::at(file)).collect(),
            listing,
        })
    }

    pub(crate) fn is_enabled(&self, key: &str, default: bool) -> Result<bool> {
        let answer = self
            .command("config")
            .args(["--type=bool", "--get", key])
            .query()?;
        Ok(answer.map_or(default, |answer| answer.trim() == b"true"))
    }
}

impl Config {
    pub(crate) fn may_ignore_case(&self) -> bool {
        value(&self.listing, "core.ignorecase").is_some_and(|value| value != b"false")
    }
}

fn value<'a>(listing: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let settings =
        nul_fields(listing).map(|setting| setting.split_once_str("\n").unwrap_or((setting, b"")));
    settings
        .filter(|(name, _)| *name == key.as_bytes())
        .map(|(_, value)| value)
        .last()
}
