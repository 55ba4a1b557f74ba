//! A repository, a home and a daemon that last as long as the demo, and see none of the user's settings.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use pi_refactor_protocol::{Code, Error, HOME_VARIABLE};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

const GIT_CONFIG: &str =
    "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n";
/// So that the daemon goes soon even if the demo is killed.
const CONFIG: &str = "[daemon]\nidle_timeout = \"10s\"\n";

pub(super) struct Scratch {
    pub(super) home: TempDir,
    pub(super) repository: PathBuf,
}

#[derive(PartialEq)]
pub(super) struct State {
    files: BTreeMap<OsString, Vec<u8>>,
    head_and_index: Vec<u8>,
}

impl Scratch {
    pub(super) fn new() -> Result<Self, Error> {
        let home = TempDir::with_prefix("pi-refactor-demo-").map_err(failed)?;
        let repository = home.path().join("durations");
        fs::create_dir(&repository).map_err(failed)?;
        fs::write(home.path().join(".gitconfig"), GIT_CONFIG).map_err(failed)?;
        fs::write(home.path().join("config.toml"), CONFIG).map_err(failed)?;
        Ok(Self { home, repository })
    }

    pub(super) fn read(&self, path: &str) -> Result<String, Error> {
        fs::read_to_string(self.repository.join(path)).map_err(failed)
    }

    pub(super) fn write(&self, path: &str, text: &str) -> Result<(), Error> {
        fs::write(self.repository.join(path), text).map_err(failed)
    }

    pub(super) fn git(&self, args: &[&str]) -> Result<Vec<u8>, Error> {
        let output = self.run("git".as_ref(), args)?;
        if !output.status.success() {
            return Err(failed(String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(output.stdout)
    }

    /// Runs one of our own commands, as a user would.
    pub(super) fn ask<R: DeserializeOwned>(&self, args: &[&str]) -> Result<R, Error> {
        #[derive(Deserialize)]
        struct Failure {
            error: Error,
        }
        let program = std::env::current_exe().map_err(failed)?;
        let output = self.run(program.as_os_str(), &[&["--json"], args].concat())?;
        if !output.status.success() {
            return Err(serde_json::from_slice(&output.stdout)
                .map_or_else(failed, |Failure { error }| error));
        }
        serde_json::from_slice(&output.stdout).map_err(failed)
    }

    /// The demo's project has no folders.
    pub(super) fn state(&self) -> Result<State, Error> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(&self.repository).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            if entry.file_name() != ".git" {
                files.insert(entry.file_name(), fs::read(entry.path()).map_err(failed)?);
            }
        }
        Ok(State {
            files,
            head_and_index: self.git(&["status", "--porcelain=v2", "--branch"])?,
        })
    }

    fn run(&self, program: &OsStr, args: &[&str]) -> Result<Output, Error> {
        let needed = ["PATH", "SYSTEMROOT"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        Command::new(program)
            .args(args)
            .current_dir(&self.repository)
            .env_clear()
            .envs(needed)
            .envs([
                ("HOME", self.home.path()),
                (HOME_VARIABLE, self.home.path()),
            ])
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output()
            .map_err(|error| failed(format!("cannot run {}: {error}", program.display())))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.ask::<serde_json::Value>(&["daemon", "stop"]);
    }
}

pub(super) fn failed(cause: impl Display) -> Error {
    let hint = "It needs git on the PATH, and a temporary folder that it can write to.";
    Code::DemoFailed.failed(format!("The demo cannot go on: {cause}."), hint)
}
