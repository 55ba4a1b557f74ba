//! Starts a daemon in the background.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};

use pi_refactor_protocol::{Code, Error, Folders, HOME_VARIABLE};

pub(super) const SEE_WHY: &str = "Run `pi-refactor daemon run` to see why.";

/// Returns on the daemon's word that it listens, or that another one does.
pub(super) fn daemon(folders: &Folders) -> Result<(), Error> {
    let failed = |cause| {
        Code::DaemonUnavailable.failed(format!("Cannot start the daemon: {cause}."), SEE_WHY)
    };
    let word = spawn(folders).map_err(|error| failed(error.to_string()))?;
    match serde_json::from_str::<Result<(), Error>>(&word) {
        Ok(Err(error)) if error.is(Code::AlreadyRunning) => Ok(()),
        Ok(outcome) => outcome,
        Err(_) => Err(failed("it exited without a word".into())),
    }
}

fn spawn(folders: &Folders) -> io::Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["daemon", "run", "--detached"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    if let Some(home) = &folders.home {
        command.env(HOME_VARIABLE, home);
    }
    // A pipe or a lock that we inherited would stay open for the daemon's whole life.
    #[cfg(unix)]
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        &mut command,
        /* DETACHED_PROCESS */ 0x8,
    );

    let mut child = command.spawn()?;
    let mut word = String::new();
    BufReader::new(child.stdout.take().expect("stdout is piped")).read_line(&mut word)?;
    Ok(word)
}
