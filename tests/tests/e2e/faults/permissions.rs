//! As a user whom permissions do bind. Root runs these as `nobody`.

use std::os::unix::process::CommandExt;
use std::process::Command;

use super::*;

const NOBODY: u32 = 65534;

struct User(Lab);

impl User {
    fn new(base: &str) -> Self {
        let lab = Lab::new();
        // The build folder may be closed to that user.
        lab.sh(&format!(
            "cp '{}' ../pi-refactor; git config --global safe.directory '*'",
            binary().display()
        ));
        if is_root() {
            lab.sh(&format!("chown -R {NOBODY}:{NOBODY} .."));
        }
        let user = Self(lab);
        user.sh(&format!("{BASE}; {base}; ../pi-refactor start --session s"));
        user
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.0.command(program);
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    #[track_caller]
    fn sh(&self, script: &str) {
        let ran = Ran::from(
            self.command("/bin/bash")
                .args(["-ec", script])
                .output()
                .unwrap(),
        );
        assert_eq!(ran.status, Some(0), "{script}: {ran:?}");
    }

    fn run(&self, fault: &str, args: &[&str]) -> Ran {
        let mut command = self.command(self.0.top.join("pi-refactor").to_str().unwrap());
        command
            .env("PI_REFACTOR_FAIL", fault)
            .args(args)
            .output()
            .unwrap()
            .into()
    }

    /// Runs the command while `lock` holds, and compares the states on either side of that.
    #[track_caller]
    fn assert_stopped(&self, lock: &str, unlock: &str, fault: &str, code: &str) -> Ran {
        let before = self.0.state();
        self.sh(lock);
        let ran = self.run(fault, RESTART);
        assert_eq!(code_of(&ran), code, "{ran:?}");
        self.sh(unlock);
        assert_eq!(self.0.state(), before);
        assert_tidy(&self.0, lock);
        ran
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.run("", &["daemon", "stop"]);
        let _ = self.0.command("chmod").args(["-R", "u+rwX", "."]).status();
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[test]
fn what_may_not_be_read_or_written_is_named_and_nothing_changes() {
    let user = User::new("true");
    user.sh(ATTEMPT);
    for (path, bits, usual) in [
        ("swapped", 555, 750),
        (".", 555, 755),
        (".git", 555, 755),
        ("edited", 200, 644),
    ] {
        let [lock, unlock] = [bits, usual].map(|bits| format!("chmod {bits} {path}"));
        let ran = user.assert_stopped(&lock, &unlock, "", "permission_denied");
        assert!(ran.stdout.contains(path), "{ran:?}");
    }
    user.assert_stopped(
        "chmod 555 .git/refs/heads",
        "chmod 755 .git/refs/heads",
        "",
        "git_failed",
    );
    assert_eq!(user.run("", RESTART).status, Some(0));
}

#[test]
fn an_unreadable_new_file_stays_and_is_reported() {
    let user = User::new("true");
    user.sh("echo x >edited; echo private >closed; chmod 0 closed");
    assert_eq!(
        user.run("", RESTART).json()["left_in_place"][0]["path"],
        "closed"
    );
    user.sh("chmod 600 closed; grep -qx private closed; grep -qx base edited");
}

#[test]
fn a_rollback_empties_the_read_only_folder_that_the_move_made() {
    let user = User::new("mkdir sealed; echo x >sealed/file; chmod 555 sealed");
    user.sh("chmod 755 sealed; rm -r sealed");
    user.assert_stopped("true", "test ! -e sealed", "commit:1:error", "io");
}

#[test]
fn an_undo_empties_the_read_only_folder_that_the_restart_made() {
    let user = User::new(
        "mkdir -p sealed/deep; echo x | tee sealed/file >sealed/deep/file; chmod 555 sealed/deep sealed",
    );
    let base = user.0.state();
    user.sh("chmod -R u+w sealed; rm -r sealed");
    assert_eq!(user.run("", RESTART).status, Some(0));
    let assert_sealed = || {
        assert_eq!(user.0.state(), base);
        user.sh("test ! -w sealed; test ! -w sealed/deep");
    };
    for fault in ["set-aside:2:error", "commit:1:error"] {
        assert_eq!(code_of(&user.run(fault, UNDO)), "io");
        assert_sealed();
    }
    assert_eq!(user.run("", UNDO).status, Some(0));
    user.sh("test ! -e sealed");
    assert_eq!(user.run("", UNDO).status, Some(0));
    assert_sealed();
}

#[test]
fn a_folder_that_may_be_written_but_not_listed_is_no_hindrance() {
    let user = User::new("true");
    user.sh("echo x >folder/inner; chmod 300 folder");
    let ran = user.run("", RESTART);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    user.sh("grep -qx base folder/inner");
}

#[test]
#[cfg_attr(not(has_root), ignore = "needs root")]
fn another_users_repository_needs_safe_directory() {
    let (lab, attempt, base) = drifted();
    lab.sh(&format!("chown -R {NOBODY} ."));
    let ran = lab.run(RESTART);
    assert!(
        code_of(&ran) == "repository_unusable" && ran.stdout.contains("safe.directory"),
        "{ran:?}"
    );
    lab.sh("git config --global safe.directory \"$PWD\"");
    assert_restart_and_undo_work(&lab, &attempt, &base);
}

#[test]
#[cfg_attr(not(has_root), ignore = "needs root")]
fn the_daemon_hangs_up_on_another_user() {
    use std::io::{Read, Write};

    let user = User::new("true");
    let socket = user.run("", &["--json", "daemon", "status"]).json()["socket"].take();
    let mut link = std::os::unix::net::UnixStream::connect(socket.as_str().unwrap()).unwrap();
    // It may have hung up already.
    let _ = link.write_all(b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"shutdown\"}\n");
    assert_eq!(link.read(&mut [0]).unwrap_or(0), 0);
    assert_eq!(
        user.run("", &["--json", "daemon", "status"]).json()["running"],
        true
    );
}
