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

#[test]
fn compound_commands_are_taken_apart() {
    for (command, wanted) in [
        ("if [ -f a ]; then make; else ninja; fi", "[ make ninja"),
        ("case $a in b) make;; esac", "make"),
        ("cat <<END | tee a && make\nrm b\nEND", "cat tee make"),
        ("a | b | c\nd 2>&1 && e >f", "a b c d e"),
        ("timeout -k 5 60 sh -ec 'make; cd ui'", "make cd"),
        ("pnpm --filter ui exec vitest\r\nmake\r\n", "vitest make"),
        ("echo {1..\u{10fffd}} 行; make", "echo make"),
    ] {
        let programs: Vec<&str> = steps(command).iter().map(|step| step.program()).collect();
        assert_eq!(programs.join(" "), wanted, "{command}");
    }
    assert!(
        steps(&format!(
            "{}make{}",
            "( ".repeat(20_000),
            " )".repeat(20_000)
        ))
        .len()
            <= 1
    );
}

proptest::proptest! {
    #![proptest_config(super::seeded(500))]

    #[test]
    fn a_plain_pipeline_reads_as_the_grammar_reads_it(command in r"(A=1 )?[x-z]{1,3}( [a-c0-9./:,-][a-c0-9./:=,-]{0,3}){0,3}( \| [x-z]{2}( -[a-c])?){0,2}") {
        let [plain, parsed] = [command.clone(), format!("{command}\n")].map(|text| format!("{:?}", steps(&text)));
        proptest::prop_assert_eq!(plain, parsed);
    }

    #[test]
    fn any_text_gives_steps_made_of_its_own_words(command in r#"(bash -c |cd |for |do |done|[ \n;&|<>(){}$`'"\\=a行é]|<<a|\$\(){0,30}"#) {
        for step in steps(&command) {
            proptest::prop_assert!(step.words.iter().all(|word| command.contains(word)));
        }
        changes_files(&command);
    }
}
