//! A real repository for tests, with an environment of its own.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;

use crate::caller::{Caller, Environment};
use crate::git::Git;

pub(crate) struct ScratchRepository {
    pub(crate) top: TempDir,
    pub(crate) root: PathBuf,
    caller: Caller,
}

impl ScratchRepository {
    /// `script` runs in an empty folder, and begins with its own `git init`.
    pub(crate) fn new(script: &str) -> Self {
        // The watcher's tests must run even if the usual folder is on a network.
        let watched = [std::env::temp_dir(), "/dev/shm".into()]
            .into_iter()
            .find(|folder| crate::system::reports_every_change(folder));
        let top = watched.map_or_else(TempDir::new, TempDir::new_in).unwrap();
        let root = top.path().canonicalize().unwrap().join("repository");
        std::fs::create_dir(&root).unwrap();
        let config = "[user]\nname = T\nemail = t@example.com\n[gc]\nauto = 0\n";
        std::fs::write(top.path().join(".gitconfig"), config).unwrap();
        let variables = [
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("HOME", top.path().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let environment = Environment {
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
            umask: None,
        };
        let caller = Caller {
            environment: Arc::new(environment),
            cancelled: Arc::default(),
            progress: Arc::new(drop),
            chores: None,
        };
        let repository = Self { top, root, caller };
        repository.sh(script);
        repository
    }

    pub(crate) fn git(&self) -> Git {
        Git::discover(&self.root, &self.caller).unwrap()
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> Vec<u8> {
        let mut bash = Command::new("bash");
        bash.args(["-ec", script])
            .current_dir(&self.root)
            .env_clear()
            .envs(&self.caller.environment.variables);
        let output = bash.output().unwrap();
        assert!(
            output.status.success(),
            "`{script}` failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }
}
