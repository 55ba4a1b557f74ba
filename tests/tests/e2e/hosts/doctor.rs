use pi_refactor_tests::Lab;

use super::{lab_without_hosts, program, put};

/// What is not in order, as `status subject: message fix`.
fn findings(lab: &Lab) -> Vec<String> {
    let ran = lab.run(&["doctor", "--json"]);
    let report = ran.json();
    let found: Vec<_> = (report["checks"].as_array().unwrap().iter())
        .filter(|check| check["status"] != "ok")
        .map(|check| {
            ["status", "subject", "message", "fix"].map(|key| check[key].as_str().unwrap())
        })
        .map(|[status, subject, message, fix]| format!("{status} {subject}: {message} {fix}"))
        .collect();
    assert_eq!(
        ran.status,
        Some(found.iter().any(|line| line.starts_with("problem")).into())
    );
    found
}

#[track_caller]
fn assert_finds(lab: &Lab, wanted: &[(&str, &str)]) {
    let found = findings(lab);
    assert_eq!(found.len(), wanted.len(), "{found:#?}");
    for (line, (start, part)) in found.iter().zip(wanted) {
        assert!(line.starts_with(start) && line.contains(part), "{line}");
    }
}

#[test]
fn follows_an_adapter_from_missing_to_current_to_damaged() {
    let lab = lab_without_hosts();
    assert_finds(&lab, &[]);
    program(&lab, "opencode", "");
    assert_finds(
        &lab,
        &[("warning opencode", "`pi-refactor install opencode`")],
    );
    lab.ask(&["install"]);
    assert_finds(&lab, &[]);
    lab.sh("rm ~/.config/opencode/plugins/pi-refactor.ts");
    assert_finds(&lab, &[("problem opencode", "out of date or incomplete")]);
    put(
        &lab,
        ".config/opencode/commands/refactor.md",
        "The old package's prose.",
    );
    assert_finds(&lab, &[("problem opencode", "install opencode --force")]);
}

#[test]
fn names_an_old_git_and_a_daemon_that_cannot_start() {
    let lab = lab_without_hosts();
    program(&lab, "git", "echo 'git version 2.39.0.windows.1'");
    assert_finds(&lab, &[]);
    program(&lab, "git", "echo 'git version 2.9.5'");
    lab.configure("not toml");
    assert_finds(
        &lab,
        &[
            ("problem git", "2.39 or later"),
            ("problem daemon", "config.toml"),
        ],
    );
}

#[test]
fn names_the_pi_packages_that_are_in_the_way() {
    let lab = lab_without_hosts();
    lab.ask(&["install", "pi"]);
    put(
        &lab,
        ".pi/agent/git/example.com/me/fork/client/hosts/pi/index.ts",
        "",
    );
    let packages = r#"{"packages": ["npm:pi-refactor@0.1.0", "npm:pi-refactoring", {"source": "npm:@inobit/pi-retry"},
                                    "git:example.com/me/fork@v1"]}"#;
    put(&lab, ".pi/agent/settings.json", packages);
    lab.sh(r#"mkdir .pi; echo '{"packages": ["git:example.com/a/pi-invisible-continue.git"]}' > .pi/settings.json"#);
    assert_finds(
        &lab,
        &[
            ("problem pi", "npm:pi-refactor@0.1.0"),
            ("problem pi", "npm:@inobit/pi-retry"),
            (
                "problem pi",
                "also installed from git:example.com/me/fork@v1",
            ),
            (
                "problem pi",
                "pi remove -l git:example.com/a/pi-invisible-continue.git",
            ),
        ],
    );
}

#[test]
fn names_what_keeps_codex_and_claude_code_from_answering() {
    let lab = lab_without_hosts();
    lab.ask(&["install", "codex", "claude"]);
    program(&lab, "codex", "exit 1");
    program(&lab, "claude", "echo '2.1.100 (Claude Code)'");
    put(
        &lab,
        ".codex/prompts/refactor.md",
        "The old package's prompt.",
    );
    put(&lab, ".claude/skills/refactor/SKILL.md", "Tidy the code.");
    let mut wanted = [
        ("warning codex", "approved is not known"),
        ("warning codex", "/prompts:refactor"),
        ("problem claude", "takes the name /refactor"),
        ("warning claude", "has no mods"),
    ];
    assert_finds(&lab, &wanted);
    lab.sh(r#"mkdir .claude; echo '{"disableAllHooks": true}' > .claude/settings.local.json"#);
    wanted[3] = ("problem claude", "turns all hooks off");
    assert_finds(&lab, &wanted);
}
