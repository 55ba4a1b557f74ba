//! Finds out what this machine lets tests do, as Rust's harness can skip a test only when it is compiled.
//!
//! A test states its need as `#[cfg_attr(not(has_mounts), ignore = "needs a mount namespace")]`. It never returns
//! early, which would count as a pass.

use std::process::{Command, Stdio};

/// Each is a `cfg`, and a shell script that succeeds where it holds.
const PROBES: &[(&str, &str)] = &[
    ("has_root", r#"test "$(id -u)" = 0"#),
    (
        "has_mounts",
        "unshare --map-root-user --mount mount -t tmpfs tmpfs /tmp",
    ),
    (
        "has_folding_fs",
        concat!("'", env!("CARGO_MANIFEST_DIR"), "/folding-fs/run' true"),
    ),
    (
        "has_config_hooks",
        "git init -q; git -c hook.a.event=pre-commit -c hook.a.command=true hook run pre-commit",
    ),
    (
        "has_relocated_refs",
        concat!(
            "PATH='",
            env!("CARGO_MANIFEST_DIR"),
            r#"/tools/bin':$PATH; GIT_REFERENCE_BACKEND="files://$PWD" git init -q repository; test -f HEAD"#
        ),
    ),
    (
        "has_jj",
        concat!(
            "PATH='",
            env!("CARGO_MANIFEST_DIR"),
            "/tools/bin':$PATH; jj --version"
        ),
    ),
    ("has_strace", "strace -o /dev/null true"),
    (
        "has_reftable",
        "git init -q --ref-format=reftable repository",
    ),
    (
        "has_sparse_rules",
        "git sparse-checkout -h | grep -q check-rules",
    ),
    (
        "has_leases",
        r#"touch file; python3 -c 'import fcntl; fcntl.fcntl(open("file"), fcntl.F_SETLEASE, fcntl.F_RDLCK)'"#,
    ),
];

/// Installing or upgrading a program changes one of these.
const PROGRAM_FOLDERS: [&str; 4] = [
    "/usr/bin",
    "/usr/include",
    "/usr/local/bin",
    "/opt/homebrew/bin",
];

fn main() {
    let mut lacks_something = false;
    for (name, script) in PROBES {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if succeeds(script) {
            println!("cargo::rustc-cfg={name}");
        } else {
            lacks_something = true;
        }
    }
    println!("cargo::rerun-if-env-changed=USER");
    for folder in PROGRAM_FOLDERS {
        if lacks_something && std::path::Path::new(folder).exists() {
            println!("cargo::rerun-if-changed={folder}");
        }
    }
}

/// Runs it in an empty folder, where a test's would be, and with none of the user's settings.
fn succeeds(script: &str) -> bool {
    let in_scratch = r#"scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT; cd "$scratch""#;
    let needed = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR");
    Command::new("sh")
        .args(["-ec", &format!("{in_scratch}\n{script}")])
        .env_clear()
        .envs(needed)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}
