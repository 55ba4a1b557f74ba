//! The order of syncs and renames, as the kernel sees it. It is what a power cut would find.

use std::path::Path;

use super::*;

/// A system call that has returned, with the paths that it names.
#[derive(Debug)]
enum Call {
    Sync(String),
    /// Of the whole file system.
    SyncAll,
    /// A rename, or a hard link.
    Name {
        from: String,
        to: String,
    },
    Delete(String),
}

fn parse(trace: &str) -> Vec<Call> {
    let call = |line: &str| {
        let quoted: Vec<_> = line
            .split('"')
            .skip(1)
            .step_by(2)
            .map(String::from)
            .collect();
        let open_file = line.split(['<', '>']).nth(1).map(String::from);
        match line.split_whitespace().nth(1)?.split('(').next()? {
            "fsync" | "fdatasync" => open_file.map(Call::Sync),
            "syncfs" => Some(Call::SyncAll),
            "unlink" | "unlinkat" => Some(Call::Delete(format!(
                "{}/{}",
                open_file.unwrap_or_default(),
                quoted[0]
            ))),
            _ => Some(Call::Name {
                from: quoted.first()?.clone(),
                to: quoted.get(1)?.clone(),
            }),
        }
    };
    trace.lines().filter_map(call).collect()
}

fn is_synced(calls: &[Call], path: &str) -> bool {
    calls
        .iter()
        .any(|call| matches!(call, Call::SyncAll) || matches!(call, Call::Sync(it) if it == path))
}

/// Whether the file was synced, under this name or the one before, and then the folder that names it.
fn is_durable(calls: &[Call], file: &str) -> bool {
    let named = calls
        .iter()
        .rposition(|call| matches!(call, Call::Name { to, .. } if to == file));
    let Some((at, Call::Name { from, .. })) = named.map(|at| (at, &calls[at])) else {
        return false;
    };
    let folder = Path::new(file).parent().unwrap().to_str().unwrap();
    let was_synced_before = calls[..at]
        .iter()
        .any(|call| matches!(call, Call::Sync(it) if it == from));
    (was_synced_before || is_synced(&calls[at..], file)) && is_synced(&calls[at..], folder)
}

#[test]
#[cfg_attr(not(has_strace), ignore = "needs strace")]
fn the_backup_is_synced_before_the_first_rename_and_the_move_before_the_displaced_files_go() {
    let (lab, ..) = drifted();
    lab.ask(&["daemon", "stop"]);
    let stored = || lab.sh(r#"find "$PWD"/.git/pi-refactor/store/{objects,refs} -type f"#);
    let stored_before = stored();
    let mut strace = lab.command("strace");
    strace.args([
        "-fyzqq",
        "-s",
        "4096",
        "-e",
        "signal=none",
        "-e",
        "trace=/^(f(data)?sync|syncfs|rename|link|unlink)",
        "-o",
    ]);
    strace.stderr(Stdio::null());
    let mut strace = strace
        .arg(lab.top.join("trace"))
        .arg(binary())
        .args(["daemon", "run"])
        .spawn()
        .unwrap();
    wait_until("the daemon listens", || {
        lab.ask(&["daemon", "status"])["running"] == true
    });
    succeed(&lab, RESTART);
    lab.ask(&["daemon", "stop"]);
    strace.wait().unwrap();

    let calls = parse(&std::fs::read_to_string(lab.top.join("trace")).unwrap());
    let root = lab.repo.to_str().unwrap();
    let find = |test: &dyn Fn(&Call) -> bool| calls.iter().position(test).unwrap();
    let is_users =
        |path: &str| path.starts_with(root) && !path.starts_with(&format!("{root}/.git/"));
    let is_swap =
        |call: &Call| matches!(call, Call::Name { from, to } if is_users(from) || is_users(to));
    let (first_swap, last_swap) = (find(&is_swap), calls.iter().rposition(is_swap).unwrap());

    let record =
        find(&|call| matches!(call, Call::Name { to, .. } if to.contains("/store/refs/backups/")));
    let stored_now = stored();
    let added: Vec<_> = stored_now
        .lines()
        .filter(|file| !stored_before.contains(file))
        .collect();
    assert!(added.len() > 3 && record < first_swap, "{added:?}");
    for file in added {
        let deadline = if file.contains("/objects/") {
            record
        } else {
            first_swap
        };
        assert!(is_durable(&calls[..deadline], file), "{file}");
    }
    assert!(is_durable(
        &calls[..record],
        &format!("{root}/.git/pi-refactor/move/journal")
    ));

    for name in ["edited", "deleted", "swapped", "mine", "folder/inner"] {
        let staged = format!("{root}/.git/pi-refactor/move/new/{name}");
        assert!(is_synced(&calls[..first_swap], &staged), "{name}");
    }
    let index = format!("{root}/.git/index");
    let commit = find(&|call| matches!(call, Call::Name { to, .. } if *to == index));
    for folder in [root, &format!("{root}/folder")] {
        assert!(is_synced(&calls[last_swap..commit], folder), "{folder}");
    }
    let first_deletion =
        find(&|call| matches!(call, Call::Delete(path) if path.contains("/move/old/")));
    assert!(is_durable(&calls[..first_deletion], &index));
}
