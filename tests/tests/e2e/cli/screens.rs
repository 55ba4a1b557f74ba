//! Whole outputs, as a user reads them.

use pi_refactor_tests::Lab;

use super::drifted;

/// Runs each command, and shows stderr's lines after a `!`. Packets have snapshots of their own, and are left out.
fn screen(lab: &Lab, commands: &[&str]) -> String {
    let show = |command: &&str| {
        let ran = lab.run(&command.split(' ').collect::<Vec<_>>());
        let stdout = if ran.stdout.starts_with("# Refactor packet") {
            "[the packet]\n"
        } else {
            &ran.stdout
        };
        let stderr: String = ran
            .stderr
            .lines()
            .map(|line| format!("! {line}").trim_end().to_owned() + "\n")
            .collect();
        format!(
            "$ pi-refactor {command}\n{stdout}{stderr}[exit {}]\n",
            ran.status.unwrap()
        )
    };
    commands
        .iter()
        .map(show)
        .collect::<Vec<_>>()
        .join("\n")
        .replace(lab.top.to_str().unwrap(), "[lab]")
}

macro_rules! assert_screen {
    ($lab:expr, $commands:expr) => {
        let varying = vec![
            (r"\b\d{17}\b", "[backup id      ]"),
            (r"(?m)(Stash +)[0-9a-f]{10}$", "$1[stash]"),
            (r"\b[0-9a-f]{40}\b", "[commit]"),
            (r"[\d.]+ (B|KiB)\b *", "[size] "),
            (r"SIZE +", "SIZE "),
            (r"(?m) +$", ""),
            (r"(just now|\d min ago) *", "[age] "),
            (r"AGE +", "AGE "),
            (r"[\d-]{10} [\d:]{8} UTC", "[time]"),
            (r"(?s)# Refactor packet.*?\nTo bring", "[the packet]\n\nTo bring"),
        ];
        insta::with_settings!({ filters => varying, omit_expression => true }, {
            insta::assert_snapshot!(screen(&$lab, &$commands));
        });
    };
}

#[test]
fn restart_and_undo() {
    let lab = drifted();
    assert_screen!(
        lab,
        [
            "status",
            "refactor --dry-run",
            "refactor",
            "refactor --yes again",
            "evidence T1",
            "undo --yes"
        ]
    );
}

#[test]
fn recovery() {
    let lab = drifted();
    lab.ask(&["refactor", "--yes"]);
    assert_screen!(
        lab,
        [
            "recover",
            "recover show latest",
            "recover diff latest --stat",
            "recover restore latest --dry-run -- new.txt",
            "recover prune",
            "recover prune --keep 0",
            "recover prune --keep 0 --yes",
            "recover list",
        ]
    );
}

#[test]
fn checkpoints() {
    let lab = drifted();
    assert_screen!(
        lab,
        [
            "start --session s1",
            "checkpoint",
            "timeline",
            "rewind 0 --yes",
            "rewind 1 --dry-run",
            "rewind 7"
        ]
    );
}

#[test]
fn mistakes() {
    let lab = Lab::new();
    assert_screen!(
        lab,
        [
            "refctor",
            "--json rewind x",
            "--json",
            "-C nowhere status",
            "refactor BASE=",
            "refactor BASE=main --from 1",
            "recover prune --older-than 30",
            "start --host vim",
            "status",
        ]
    );
}
