//! A scratch home and repository in which to run the real binary against a real daemon.

#[cfg(unix)]
mod state;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod tmux;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

#[cfg(unix)]
pub use crate::{state::State, terminal::Terminal, tmux::Tmux};

const GIT_CONFIG: &str = "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n\
                          [gc]\nauto = 0\n[protocol \"file\"]\nallow = always\n";

/// The project's root.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("this crate is in the workspace")
}

/// The program under test: `$PI_REFACTOR_BIN`, else the debug build.
pub fn binary() -> PathBuf {
    let target = workspace().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    let built = target.join(format!("debug/pi-refactor{}", std::env::consts::EXE_SUFFIX));
    let path = std::env::var_os("PI_REFACTOR_BIN").map_or(built, |path| workspace().join(path));
    assert!(
        path.is_file(),
        "{} is missing: run `cargo build`, or set PI_REFACTOR_BIN",
        path.display()
    );
    path
}

/// Stops its daemon and removes its folder when dropped.
pub struct Lab {
    /// Holds the other three.
    pub top: PathBuf,
    /// An empty folder, where commands run.
    pub repo: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
    /// `PI_REFACTOR_HOME`. It is not created.
    pub state: PathBuf,
    /// The whole environment of every command.
    pub env: BTreeMap<String, OsString>,
    _folder: TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("stdout is not JSON ({error}): {self:?}"))
    }
}

impl Default for Lab {
    fn default() -> Self {
        Self::new()
    }
}

impl Lab {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("lab-").unwrap();
        let top = folder.path().canonicalize().unwrap();
        let [repo, home, state] = ["repo", "home", "state"].map(|name| top.join(name));
        std::fs::create_dir(&repo).unwrap();
        std::fs::create_dir(&home).unwrap();
        std::fs::write(home.join(".gitconfig"), GIT_CONFIG).unwrap();
        let env = [
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", home.clone().into()),
            ("PI_REFACTOR_HOME", state.clone().into()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", top.clone().into()),
        ];
        Self {
            env: env.map(|(name, value)| (name.into(), value)).into(),
            top,
            repo,
            home,
            state,
            _folder: folder,
        }
    }

    /// With the git and the jj that `scripts/setup` installs where the system's are too old.
    pub fn with_newest_tools() -> Self {
        let mut lab = Self::new();
        let mut path = workspace().join("tests/tools/bin:").into_os_string();
        path.push(&lab.env["PATH"]);
        lab.env.insert("PATH".into(), path);
        lab
    }

    /// Any program, set to run in the repository with the lab's environment and no stdin.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.repo)
            .stdin(Stdio::null());
        command
    }

    /// Runs a bash script that must succeed, and returns its trimmed stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = Ran::from(self.command("bash").args(["-ec", script]).output().unwrap());
        assert_eq!(ran.status, Some(0), "`{script}` failed: {}", ran.stderr);
        ran.stdout.trim().into()
    }

    /// Runs `pi-refactor`.
    pub fn run(&self, args: &[&str]) -> Ran {
        self.command(binary()).args(args).output().unwrap().into()
    }

    /// Runs `pi-refactor --json`, which must succeed.
    #[track_caller]
    pub fn ask(&self, args: &[&str]) -> Value {
        let ran = self.run(&[&["--json"], args].concat());
        assert_eq!(
            ran.status,
            Some(0),
            "{args:?}: {}{}",
            ran.stdout,
            ran.stderr
        );
        ran.json()
    }

    /// Runs `pi-refactor --json`, which must exit with `status`, and returns its `error`.
    #[track_caller]
    pub fn ask_error(&self, status: i32, args: &[&str]) -> Value {
        let ran = self.run(&[&["--json"], args].concat());
        assert_eq!(
            ran.status,
            Some(status),
            "{args:?}: {}{}",
            ran.stdout,
            ran.stderr
        );
        ran.json()["error"].take()
    }

    /// Writes `config.toml`.
    pub fn configure(&self, text: &str) {
        std::fs::create_dir_all(&self.state).unwrap();
        std::fs::write(self.state.join("config.toml"), text).unwrap();
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let _ = self
            .command(binary())
            .current_dir(&self.top)
            .args(["daemon", "stop"])
            .output();
    }
}

/// Holds a generated file in the repository to `wanted`. With `UPDATE_DOCS=1`, rewrites it instead.
#[track_caller]
pub fn assert_generated(path: &str, wanted: &str) {
    let file = workspace().join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, wanted).unwrap();
    }
    let present = std::fs::read_to_string(&file).unwrap_or_default();
    assert!(
        present.lines().eq(wanted.lines()),
        "{path} is out of date: run `UPDATE_DOCS=1 cargo test docs::`"
    );
}

/// Panics if `condition` is still false after a minute.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Signals a process that the test started.
#[cfg(unix)]
pub fn signal(pid: u64, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(pid.try_into().unwrap()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}
