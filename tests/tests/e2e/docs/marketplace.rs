//! The manifests that make this repository a plugin marketplace. Their hooks are those that `install` writes.

use pi_refactor_tests::{Lab, assert_generated};
use serde_json::{Value, json};

const NAME: &str = "pi-refactor";
const DESCRIPTION: &str = "Restart a drifting task from its evidence. Needs pi-refactor on PATH";

/// The plugin is the adapters' own folder, so nothing is copied. Each host finds its own manifest there.
const PLUGIN: &str = "./client/hosts";

#[test]
fn the_marketplace_lists_the_plugin() {
    let plugin = json!({ "name": NAME, "description": DESCRIPTION, "source": PLUGIN });
    let marketplace = json!({
        "name": NAME,
        "owner": { "name": NAME },
        "metadata": { "description": DESCRIPTION },
        "plugins": [plugin],
    });
    let text = format!("{marketplace:#}\n");
    assert_generated(".claude-plugin/marketplace.json", &text);
}

#[test]
fn the_plugin_has_the_hooks_that_install_writes() {
    let lab = Lab::new();
    let hooks = |host: &str, file: &str| {
        lab.ask(&["install", host]);
        let text = std::fs::read_to_string(lab.home.join(file)).unwrap();
        let mut hooks = serde_json::from_str::<Value>(&text).unwrap()["hooks"].take();
        run_the_script(&mut hooks, host);
        hooks
    };
    let with_mod = json!([
        "./claude/plugin/hooks/hooks.json",
        hooks("claude", ".claude/settings.json")
    ]);
    assert_manifest(
        ".claude-plugin",
        ("commands", "./claude/commands"),
        with_mod,
    );
    let codex = json!({ "hooks": hooks("codex", ".codex/hooks.json") });
    assert_manifest(".codex-plugin", ("skills", "./codex/skill"), codex);
    let copilot = hooks("copilot", ".copilot/hooks/pi-refactor.json");
    assert_manifest(".github/plugin", ("skills", "./copilot/skill"), copilot);
}

/// In place of the binary. An upgrade may take the script from under a session, which must not deny a call.
fn run_the_script(value: &mut Value, host: &str) {
    match value {
        Value::String(text) if text.contains(&format!(" hook {host}")) => {
            *text = format!("sh \"${{CLAUDE_PLUGIN_ROOT}}/plugin-hook.sh\" {host} || true");
        }
        Value::Array(items) => items.iter_mut().for_each(|it| run_the_script(it, host)),
        Value::Object(fields) => fields.values_mut().for_each(|it| run_the_script(it, host)),
        _ => {}
    }
}

fn assert_manifest(folder: &str, (kind, command): (&str, &str), hooks: Value) {
    let manifest = json!({
        "name": NAME,
        "version": env!("CARGO_PKG_VERSION"),
        "description": DESCRIPTION,
        "author": { "name": NAME },
        "license": env!("CARGO_PKG_LICENSE"),
        kind: command,
        "hooks": hooks,
    });
    let file = format!("{PLUGIN}/{folder}/plugin.json");
    assert_generated(&file, &format!("{manifest:#}\n"));
}
