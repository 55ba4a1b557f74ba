//! `install`, `doctor` and the hooks, with no host present. `tests/hosts` runs them in the real ones.

mod doctor;
mod hook;
mod install;
mod plugin;
mod typed;

use pi_refactor_tests::Lab;

/// A lab whose PATH holds a few tools, and none of this machine's hosts.
fn lab_without_hosts() -> Lab {
    let mut lab = Lab::new();
    lab.sh(
        "mkdir ../bin; for tool in bash sh git cat cp chmod find ln mkdir mv rm sort cksum ls; do
                ln -s \"$(command -v $tool)\" ../bin/
            done",
    );
    lab.env.insert("PATH".into(), lab.top.join("bin").into());
    lab
}

fn put(lab: &Lab, in_home: &str, content: impl AsRef<[u8]>) {
    let path = lab.home.join(in_home);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

fn get(lab: &Lab, in_home: &str) -> String {
    std::fs::read_to_string(lab.home.join(in_home)).unwrap()
}

/// Puts a shell script on the lab's PATH.
fn program(lab: &Lab, name: &str, script: &str) {
    lab.sh(&format!(
        "rm -f ../bin/{name}; cat > ../bin/{name} <<'END'\n#!/bin/sh\n{script}\nEND\nchmod +x ../bin/{name}"
    ));
}
