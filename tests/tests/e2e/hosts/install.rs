use pi_refactor_tests::{Lab, binary};
use serde_json::{Value, json};

use super::{get, lab_without_hosts, program, put};

const INSTALL_ALL: [&str; 5] = ["install", "pi", "codex", "opencode", "claude"];
const SETTINGS: &str = ".claude/settings.json";
const SKILL: &str = ".agents/skills/refactor/SKILL.md";

fn files_in_home(lab: &Lab) -> String {
    lab.sh("cd; find . -type f -exec cksum {} + | sort")
}

fn column(reply: &Value, key: &str) -> Value {
    reply["hosts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|host| host[key].clone())
        .collect()
}

#[test]
fn a_second_install_does_nothing_and_uninstall_leaves_no_file() {
    let lab = lab_without_hosts();
    let before = files_in_home(&lab);
    assert!(lab.run(&INSTALL_ALL).stdout.contains("until you approve"));

    let inodes = lab.sh("ls -RAi ~");
    assert_eq!(
        column(&lab.ask(&INSTALL_ALL), "changed"),
        json!([false, false, false, false])
    );
    assert_eq!(lab.sh("ls -RAi ~"), inodes);

    assert_eq!(
        column(&lab.ask(&["uninstall"]), "changed"),
        json!([true, true, true, true])
    );
    assert_eq!(files_in_home(&lab), before);
    assert_eq!(
        column(&lab.ask(&["uninstall"]), "changed"),
        json!([false, false, false, false])
    );
}

#[test]
fn with_no_names_it_takes_the_hosts_that_it_finds() {
    let lab = lab_without_hosts();
    assert_eq!(lab.ask_error(1, &["install"])["code"], "no_host");
    program(&lab, "opencode", "");
    put(&lab, ".codex/config.toml", "");
    assert_eq!(
        column(&lab.ask(&["install"]), "host"),
        json!(["codex", "opencode"])
    );
}

#[test]
fn each_hosts_variable_moves_its_folder() {
    let mut lab = lab_without_hosts();
    let cases = [
        ("PI_CODING_AGENT_DIR", "extensions/pi-refactor/index.ts"),
        ("CODEX_HOME", "hooks.json"),
        ("XDG_CONFIG_HOME", "opencode/commands/refactor.md"),
        (
            "CLAUDE_CONFIG_DIR",
            "skills/pi-refactor/.claude-plugin/plugin.json",
        ),
    ];
    for (variable, _) in cases {
        lab.env
            .insert(variable.into(), lab.top.join(variable).into());
    }
    lab.ask(&INSTALL_ALL);
    for (variable, file) in cases {
        assert!(lab.top.join(variable).join(file).is_file(), "{variable}");
    }
    assert_eq!(lab.sh("ls -A ~"), ".agents\n.gitconfig");
}

#[test]
fn the_users_settings_come_back_byte_for_byte() {
    let theirs = r#"{
    "z": 1.50,

    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "say d\u00f6ne"}]}
        ]
    },
    "a": [1, 2]
}
"#;
    let without_hooks = "{\n\t\"model\": \"opus\"\n}";
    for text in [
        theirs.into(),
        format!("\u{feff}{}", theirs.replace('\n', "\r\n")),
        without_hooks.to_owned(),
    ] {
        let lab = lab_without_hosts();
        put(&lab, SETTINGS, &text);
        lab.ask(&["install", "claude"]);

        let merged = get(&lab, SETTINGS);
        assert_eq!(merged.matches(" hook claude").count(), 8, "{merged}");
        let mut rest = merged.chars();
        assert!(
            text.chars().all(|theirs| rest.any(|found| found == theirs)),
            "more than insertions: {merged}"
        );
        assert!(
            !text.contains('\r') || !merged.replace("\r\n", "").contains('\n'),
            "mixed line endings"
        );

        lab.ask(&["uninstall", "claude"]);
        assert_eq!(get(&lab, SETTINGS), text);
    }
}

#[test]
fn linked_settings_stay_linked_and_keep_their_mode() {
    let lab = lab_without_hosts();
    put(&lab, "dotfiles/claude.json", "{}\n");
    lab.sh("cd; chmod 640 dotfiles/claude.json; mkdir .claude; ln -s ../dotfiles/claude.json .claude/settings.json");
    lab.ask(&["install", "claude"]);
    assert!(lab.home.join(SETTINGS).is_symlink());
    assert!(get(&lab, "dotfiles/claude.json").contains(" hook claude"));
    assert!(
        lab.sh("ls -l ~/dotfiles/claude.json")
            .starts_with("-rw-r-----")
    );
}

#[test]
fn settings_that_cannot_be_merged_stop_only_their_host() {
    for (spoil, cause) in [
        ("echo '{\"a\": 1\n\"b\": 2}' > settings.json", "line 2"),
        ("echo '{} // mine' > settings.json", "line 1"),
        ("echo '{\"a\": 1,}' > settings.json", "trailing comma"),
        ("echo '[]' > settings.json", "holds no object"),
        (
            "echo '{\"hooks\": {\"Stop\": {}}}' > settings.json",
            "`hooks.Stop` is not a list",
        ),
        ("printf '\\xff\\xfe{\\0}' > settings.json", "not text"),
        ("mkdir settings.json", "Could not read"),
        ("ln -s gone settings.json", "does not exist"),
    ] {
        let lab = lab_without_hosts();
        lab.sh(&format!("mkdir ~/.claude; cd ~/.claude; {spoil}"));
        let claudes_files = || lab.sh("find ~/.claude -type f -exec cksum {} +");
        let before = claudes_files();
        let alone = lab.run(&["--json", "install", "claude"]).json();
        let message = alone["error"]["message"].as_str().unwrap();
        assert!(message.contains(cause), "{alone}");

        let ran = lab.run(&INSTALL_ALL);
        assert!(
            ran.status == Some(1) && ran.stdout.contains(cause),
            "{ran:?}"
        );
        assert_eq!(ran.stdout.matches(": installed in").count(), 3, "{ran:?}");
        let again = lab.run(&["--json", "install"]).json();
        let errors = json!([null, null, null, alone["error"]]);
        assert_eq!(column(&again, "error"), errors);
        assert_eq!(claudes_files(), before);

        lab.run(&["uninstall"]);
        assert_eq!(lab.sh("cd; find .pi .codex .config -type f"), "");
    }
}

#[test]
fn settings_keep_their_encoding_unless_the_host_cannot_read_it() {
    let text = "{\n  \"description\": \"caf\u{e9}\"\n}\n";
    let marked = format!("\u{feff}{text}");
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<_> = text.chars().map(|character| character as u8).collect();
    for (content, is_unicode) in [(marked.into_bytes(), true), (utf16, true), (latin1, false)] {
        let lab = lab_without_hosts();
        let bytes = |file| std::fs::read(lab.home.join(file)).unwrap();
        put(&lab, SETTINGS, &content);
        put(&lab, ".codex/hooks.json", &content);
        let installed = lab.run(&["--json", "install"]).json();
        assert_eq!(column(&installed, "changed"), json!([is_unicode, true]));
        lab.ask(&["uninstall"]);
        assert_eq!(bytes(SETTINGS), content);
        let for_codex = if is_unicode { text.into() } else { content };
        assert_eq!(bytes(".codex/hooks.json"), for_codex);
    }
}

#[test]
fn uninstall_takes_our_hooks_from_settings_that_have_gained_a_comment() {
    let lab = lab_without_hosts();
    put(&lab, SETTINGS, "{\n  \"a\": 1\n}\n");
    lab.ask(&["install", "claude"]);
    put(&lab, SETTINGS, get(&lab, SETTINGS) + "// mine\n");
    lab.ask(&["uninstall"]);
    assert_eq!(get(&lab, SETTINGS), "{\n  \"a\": 1\n}\n// mine\n");
}

#[test]
fn a_hook_is_quiet_where_the_binary_is_missing_or_too_old() {
    let lab = lab_without_hosts();
    let link = lab.top.join("bin/pi-refactor");
    std::os::unix::fs::symlink(binary(), &link).unwrap();
    lab.ask(&["install", "claude", "copilot"]);
    let hooks = |file| serde_json::from_str::<Value>(&get(&lab, file)).unwrap()["hooks"].take();
    let (claude, copilot) = (hooks(SETTINGS), hooks(".copilot/hooks/pi-refactor.json"));
    let of_claude = claude.as_object().unwrap().values();
    let of_copilot = copilot.as_object().unwrap().values();
    let commands: Vec<_> = of_claude
        .map(|groups| &groups[0]["hooks"][0]["command"])
        .chain(of_copilot.map(|handlers| &handlers[0]["bash"]))
        .collect();
    let assert_quiet = || {
        for command in &commands {
            put(&lab, "hook", command.as_str().unwrap());
            let more_than_a_pipe_holds = "set -o pipefail; printf %200000s '' | sh ~/hook 2>&1";
            assert_eq!(lab.sh(more_than_a_pipe_holds), "");
        }
    };
    program(&lab, "pi-refactor", "echo unknown command >&2; exit 2");
    assert_quiet();
    std::fs::remove_file(link).unwrap();
    assert_quiet();
}

#[test]
fn a_file_that_is_not_ours_needs_force_and_is_kept() {
    let lab = lab_without_hosts();
    put(&lab, SKILL, "mine");
    lab.ask(&["uninstall", "codex", "--force"]);
    assert_eq!(
        lab.ask_error(3, &["install", "codex"])["code"],
        "file_not_ours"
    );
    assert_eq!(get(&lab, SKILL), "mine");

    lab.ask(&["install", "codex", "--force"]);
    let edited = get(&lab, SKILL) + "My addition.\n";
    put(&lab, SKILL, &edited);
    assert_eq!(
        lab.ask_error(3, &["install", "codex"])["code"],
        "file_not_ours"
    );
    assert_eq!(
        column(&lab.ask(&["uninstall", "codex"]), "left_in_place"),
        json!([[lab.home.join(SKILL)]])
    );

    lab.ask(&["uninstall", "codex", "--force"]);
    assert_eq!(get(&lab, SKILL), "mine");
    assert_eq!(get(&lab, &format!("{SKILL}.saved-2")), edited);
}

#[test]
fn a_binary_that_moved_takes_over_the_hooks_in_place() {
    let lab = lab_without_hosts();
    lab.ask(&INSTALL_ALL);
    let moved = lab.top.join("it's $HOME/pi-refactor");
    std::fs::create_dir(moved.parent().unwrap()).unwrap();
    assert!(
        lab.command("cp")
            .args([&binary(), &moved])
            .status()
            .unwrap()
            .success()
    );
    assert!(
        lab.command(&moved)
            .args(INSTALL_ALL)
            .output()
            .unwrap()
            .status
            .success()
    );

    let hooks: Value = serde_json::from_str(&get(&lab, ".codex/hooks.json")).unwrap();
    let [group] = &hooks["hooks"]["SessionStart"].as_array().unwrap()[..] else {
        panic!("{hooks}")
    };
    let command = group["hooks"][0]["command"].as_str().unwrap();
    assert_eq!(
        lab.sh(&format!("printf '%s\\n' {command}")),
        format!("{}\nhook\ncodex", moved.display())
    );
    assert!(
        get(&lab, ".config/opencode/pi-refactor/common/binary.ts")
            .contains(&json!(moved).to_string())
    );
}

#[test]
fn a_link_on_the_path_is_named_rather_than_its_target() {
    let lab = lab_without_hosts();
    let link = lab.top.join("bin/pi-refactor");
    assert!(
        lab.command("ln")
            .arg("-s")
            .args([&binary(), &link])
            .status()
            .unwrap()
            .success()
    );
    lab.ask(&["install", "claude"]);
    assert!(get(&lab, SETTINGS).contains(link.to_str().unwrap()));
}

#[test]
fn a_binary_in_a_package_cache_is_copied_to_where_it_lasts() {
    let lab = lab_without_hosts();
    let (cache, copy) = ("~/_npx/node_modules", lab.state.join("bin/pi-refactor"));
    lab.sh(&format!(
        "mkdir -p {cache}/.bin; cp '{}' {cache}; ln -s ../pi-refactor {cache}/.bin",
        binary().display()
    ));
    let npx = |args: &str| {
        lab.sh(&format!(
            "PATH={cache}/.bin:$PATH; pi-refactor {args} || true"
        ))
    };
    assert!(npx("install claude codex").contains("run a copy"));
    assert!(get(&lab, SETTINGS).contains(copy.to_str().unwrap()));
    assert!(!npx("install claude").contains("run a copy"));

    lab.sh("rm -f ../state/bin/pi-refactor; echo older >../state/bin/pi-refactor");
    assert!(npx("doctor").contains("out of date"));
    npx("install claude");
    lab.sh("rm -r ~/_npx; ../state/bin/pi-refactor uninstall codex");
    assert!(
        lab.sh("../state/bin/pi-refactor doctor")
            .contains("Installed and current")
    );
    lab.sh("../state/bin/pi-refactor uninstall");
    assert!(!lab.state.join("bin").exists());
}

#[test]
fn a_timeout_and_a_prefix_that_the_user_gave_our_hooks_stay() {
    let lab = lab_without_hosts();
    lab.ask(&["install", "claude"]);
    let tuned = get(&lab, SETTINGS)
        .replace(": 600", ": 1800")
        .replace("\"command\": \"", "\"command\": \"TZ=UTC ");
    assert!(tuned.contains("1800") && tuned.contains("TZ=UTC"));
    put(&lab, SETTINGS, &tuned);
    lab.ask(&["install", "claude"]);
    assert_eq!(get(&lab, SETTINGS), tuned);

    let as_released = tuned.replace(" 2>/dev/null || cat >/dev/null || true", "");
    assert_ne!(as_released, tuned);
    put(&lab, SETTINGS, &as_released);
    lab.ask(&["install", "claude"]);
    assert_eq!(get(&lab, SETTINGS), tuned);
    lab.ask(&["uninstall", "claude"]);
    assert!(!lab.home.join(SETTINGS).exists());
}

#[test]
fn uninstall_leaves_an_empty_home_folder() {
    let mut lab = lab_without_hosts();
    lab.env
        .insert("CODEX_HOME".into(), lab.top.join("codex").into());
    lab.sh("rm ~/.gitconfig");
    lab.ask(&["install", "codex"]);
    lab.ask(&["uninstall", "codex"]);
    assert_eq!(lab.home.read_dir().unwrap().count(), 0);
}

#[test]
fn read_only_settings_stop_no_other_host_and_the_printed_hooks_serve() {
    let lab = lab_without_hosts();
    put(&lab, "managed.json", "{}\n");
    lab.sh(
        "cd; chmod 444 managed.json; mkdir .claude; ln -s ../managed.json .claude/settings.json",
    );
    let ran = lab.run(&["install", "claude", "codex"]);
    assert_eq!(ran.status, Some(1));
    assert!(get(&lab, ".codex/hooks.json").contains(" hook codex"));
    assert_eq!(get(&lab, SETTINGS), "{}\n");
    assert!(lab.run(&["doctor"]).stdout.contains("lacks our hooks"));

    let (_, printed) = ran.stdout.split_once("by hand:\n").unwrap();
    lab.sh("rm -f ~/managed.json");
    put(&lab, "managed.json", printed);
    lab.sh("chmod 444 ~/managed.json");
    assert_eq!(
        column(&lab.ask(&["install", "claude"]), "changed"),
        json!([false])
    );

    let ran = lab.run(&["uninstall"]);
    assert!(
        ran.status == Some(1) && ran.stdout.contains("Remove these by hand"),
        "{ran:?}"
    );
    assert_eq!(lab.sh("cd; find .claude .codex ! -type d"), SETTINGS);
}

#[test]
fn a_host_with_a_read_only_folder_gets_no_half_of_an_adapter() {
    let lab = lab_without_hosts();
    lab.sh("mkdir -p ~/.claude/skills; chmod 555 ~/.claude/skills");
    let ran = lab.run(&["--json", "install", "codex", "claude"]);
    assert_eq!(ran.status, Some(1));
    let read_only = json!([null, lab.home.join(".claude/skills")]);
    assert_eq!(column(&ran.json(), "read_only"), read_only);
    assert_eq!(column(&ran.json(), "changed"), json!([true, false]));
    assert_eq!(lab.sh("find ~/.claude -type f"), "");
}

#[test]
fn uninstall_stops_the_daemon_and_puts_back_the_users_own_files() {
    let lab = lab_without_hosts();
    put(&lab, SKILL, "mine");
    lab.sh("mkdir -p ~/.claude/commands; ln -s elsewhere ~/.claude/commands/refactor.md");
    let before = files_in_home(&lab);
    lab.ask(&["install", "codex", "claude", "--force"]);
    let edited = get(&lab, SKILL) + "My addition.\n";
    put(&lab, SKILL, &edited);
    lab.ask(&["install", "codex", "--force"]);
    lab.ask(&["daemon", "start"]);

    assert_eq!(lab.ask(&["uninstall"])["daemon_stopped"], true);
    assert_eq!(lab.ask(&["daemon", "status"])["running"], false);
    assert!(lab.home.join(".claude/commands/refactor.md").is_symlink());
    assert_eq!(get(&lab, &format!("{SKILL}.saved-2")), edited);
    lab.sh(&format!("rm ~/{SKILL}.saved-2"));
    assert_eq!(files_in_home(&lab), before);
}

#[test]
fn a_purge_shows_what_goes_and_changes_nothing_without_consent() {
    let lab = lab_without_hosts();
    lab.sh(
        "git init -q; echo base > a; git add a; git commit -qm base; echo mine > a; git stash -q",
    );
    lab.ask(&["install", "claude"]);
    lab.ask(&["start"]);
    lab.sh("echo drift > a");
    let backup = lab.ask(&["refactor", "--yes"])["backup"]["id"].take();
    let (home, refs) = (files_in_home(&lab), lab.sh("git for-each-ref"));

    let dry_run = lab.ask(&["uninstall", "--purge", "--dry-run"]);
    assert_eq!(dry_run["purged"]["backups"][0]["id"], backup);
    let unasked = lab.run(&["uninstall", "--purge"]);
    assert!(
        unasked.status == Some(3) && unasked.stderr.contains(".git/pi-refactor"),
        "{unasked:?}"
    );
    assert_eq!(
        (files_in_home(&lab), lab.sh("git for-each-ref")),
        (home, refs)
    );

    lab.ask(&["uninstall", "--purge", "--yes"]);
    assert!(!lab.home.join(SETTINGS).exists() && !lab.repo.join(".git/pi-refactor").exists());
    assert_eq!(
        lab.sh("git for-each-ref --format='%(refname)'"),
        "refs/heads/main\nrefs/stash"
    );
    assert_eq!(lab.sh("git stash pop -q; cat a; git stash list"), "mine");
    assert_eq!(lab.ask(&["daemon", "status"])["running"], false);
}
