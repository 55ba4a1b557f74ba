//! The marketplace's plugin beside `install`'s hooks, and without a binary.

use pi_refactor_tests::{Lab, binary, workspace};
use serde_json::json;

use super::hook::BEGIN;
use super::{get, lab_without_hosts, program, put};

/// What the plugin's hook prints for a typed command.
fn typed(lab: &Lab, prompt: &str) -> String {
    let input = json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": lab.repo, "prompt": prompt });
    let script = workspace().join("client/hosts/plugin-hook.sh");
    lab.sh(&format!(
        "echo '{input}' | CLAUDE_PLUGIN_DATA=~/data sh '{}' claude",
        script.display()
    ))
}

fn lab_with_binary() -> Lab {
    let lab = lab_without_hosts();
    lab.sh(BEGIN);
    let script = format!("exec '{}' \"$@\"", binary().display());
    program(&lab, "pi-refactor", &script);
    lab
}

#[test]
fn it_stands_back_only_for_a_hook_of_ours_that_can_run() {
    let lab = lab_with_binary();
    lab.ask(&["install", "claude"]);
    assert_eq!(typed(&lab, "/refactor help"), "");

    let installed = get(&lab, ".claude/settings.json");
    let ours = binary().display().to_string();
    for (from, to, answers) in [
        (&*ours, "~/bin/pi-refactor", false),
        (&*ours, "/on/another/machine/pi-refactor", true),
        (&*ours, "another-tool", true),
        ("UserPromptSubmit", "Notification", true),
    ] {
        put(&lab, ".claude/settings.json", installed.replace(from, to));
        let printed = typed(&lab, "/refactor help");
        assert_eq!(printed.contains("/refactor undo"), answers, "{to}");
    }
}

#[test]
fn its_full_name_is_ours_where_the_short_one_is_taken() {
    let lab = lab_with_binary();
    put(&lab, ".claude/skills/refactor/SKILL.md", "Tidy the code.");
    assert!(!typed(&lab, "/refactor help").contains("block"));
    assert!(typed(&lab, "/pi-refactor:refactor help").contains("block"));
}

#[test]
fn it_says_once_that_the_binary_is_too_old_and_doctor_that_it_is_not_on_path() {
    let lab = lab_without_hosts();
    let settings = json!({ "enabledPlugins": { "pi-refactor@pi-refactor": true } });
    put(&lab, ".claude/settings.json", settings.to_string());
    let doctor = lab.run(&["doctor"]);
    assert_eq!(doctor.status, Some(1));
    assert!(doctor.stdout.contains("finds no `pi-refactor` on PATH"));

    // An older one refuses `--plugin`, with the status that would block the prompt.
    program(&lab, "pi-refactor", "exit 2");
    assert!(typed(&lab, "Hello").contains("cargo install"));
    assert_eq!(typed(&lab, "Hello again"), "");
}
