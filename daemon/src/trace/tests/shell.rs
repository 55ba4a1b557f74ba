use super::super::shell::steps;
use super::super::{Call, Kind};

fn changes_files(command: &str) -> bool {
    Call {
        kind: Kind::Command,
        input: command.into(),
        ..Call::default()
    }
    .changes_files()
}

#[test]
fn programs_are_found_past_quotes_wrappers_and_here_documents() {
    for (command, wanted) in [
        (
            "cd app && CI=1 timeout 60 npx jest 2>&1 | tail -5",
            "cd jest tail",
        ),
        ("echo 'a; rm b' \"$(date; id)\" # && rm c", "echo"),
        (
            "cat >a <<'END'\nrm -r /\nEND\n./gradlew test",
            "cat gradlew",
        ),
        ("(uv run pytest \\\n -x) || true", "pytest true"),
        ("echo 'never closed; rm a", "echo"),
    ] {
        assert_eq!(
            steps(command)
                .iter()
                .map(|step| step.program())
                .collect::<Vec<_>>()
                .join(" "),
            wanted
        );
    }
}

#[test]
fn edits_from_the_shell_are_told_from_looking() {
    let edits = [
        "sed -i s/a/b/ x.rs",
        "perl -pi -e s/a/b/ x",
        "echo a >>notes.md",
        "git checkout -- src",
        "git stash",
        "cargo fmt",
        "eslint --fix .",
        "npm install left-pad",
        "python3 - <<E\nPath('a').write_text('b')\nE",
    ];
    let looks = [
        "sed -n 1,9p x.rs",
        "grep -i a x",
        "make >/tmp/out 2>&1",
        "make | tee build.log",
        "git checkout -b try",
        "git stash list",
        "git commit -m 'rm a'",
        "cargo fmt --check",
        "npm install",
        "cp a /tmp/a",
    ];
    edits
        .into_iter()
        .for_each(|command| assert!(changes_files(command), "{command}"));
    looks
        .into_iter()
        .for_each(|command| assert!(!changes_files(command), "{command}"));
}
