//! The pages that are generated from the code, and the examples in those that are not.

mod marketplace;

use pi_refactor_protocol::{
    Cancel, Code, PROTOCOL_VERSION, RequestProgress, RpcError, method_schemas,
};
use pi_refactor_tests::{Lab, assert_generated, binary, workspace};
use schemars::generate::SchemaSettings;
use serde_json::{Map, json};

#[test]
fn the_schema_is_that_of_the_types() {
    // What a client sends may leave out fields that have defaults; what it receives has them all.
    let generator = |settings: SchemaSettings, path: &'static str| {
        settings
            .with(|settings| settings.definitions_path = path.into())
            .into_generator()
    };
    let mut requests = generator(
        SchemaSettings::draft2020_12().for_deserialize(),
        "/$defs/requests/$defs",
    );
    let mut replies = generator(
        SchemaSettings::draft2020_12().for_serialize(),
        "/$defs/replies/$defs",
    );
    let methods: Map<_, _> = method_schemas(&mut requests, &mut replies)
        .into_iter()
        .map(|method| {
            (
                method.name.into(),
                json!({ "params": method.params, "result": method.reply }),
            )
        })
        .collect();
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "The pi-refactor socket",
        "protocol": PROTOCOL_VERSION,
        "methods": methods,
        "notifications": {
            "cancel": { "params": requests.subschema_for::<Cancel>() },
            "progress": { "params": replies.subschema_for::<RequestProgress>() },
        },
        "error": replies.subschema_for::<RpcError>(),
        "$defs": {
            "requests": { "$defs": requests.take_definitions(true) },
            "replies": { "$defs": replies.take_definitions(true) },
        },
    });
    assert_generated("docs/protocol.schema.json", &format!("{schema:#}\n"));
}

#[test]
fn the_error_page_lists_every_code() {
    let mut page = "# Error codes\n\n\
        <!-- Generated from protocol/src/code.rs by `UPDATE_DOCS=1 cargo test docs::`. -->\n\n\
        An error's `code` is stable, in `--json` and on [the socket](protocol.md#errors). \
        Its `hint` gives the way out.\n\n\
        | Code | Cause |\n|---|---|\n"
        .to_owned();
    for code in Code::ALL {
        page += &format!("| `{}` | {} |\n", code.name(), code.meaning());
    }
    assert_generated("docs/errors.md", &page);
}

#[test]
fn the_protocol_page_lists_every_method() {
    let page = std::fs::read_to_string(workspace().join("docs/protocol.md")).unwrap();
    for method in method_schemas(&mut Default::default(), &mut Default::default()) {
        assert!(
            page.contains(&format!("| `{}` |", method.name)),
            "{} is missing",
            method.name
        );
    }
}

#[test]
fn the_command_reference_is_the_help() {
    fn describe(lab: &Lab, command: &[&str], page: &mut String) {
        let help = lab.run(&[command, &["--help"]].concat()).stdout;
        let lines: Vec<_> = help.lines().map(str::trim_end).collect();
        let title = [&["pi-refactor"], command].concat().join(" ");
        *page += &format!("\n## {title}\n\n```text\n{}\n```\n", lines.join("\n"));
        let listed = lines
            .iter()
            .skip_while(|line| **line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        for name in listed
            .filter_map(|line| line.split_whitespace().next())
            .filter(|name| *name != "help")
        {
            describe(lab, &[command, &[name]].concat(), page);
        }
    }
    let mut page = "# Commands\n\n<!-- Generated from --help by `UPDATE_DOCS=1 cargo test docs::`. -->\n\n\
        Results go to stdout, and all else to stderr. With `--json`, stdout holds one object: the [socket's](protocol.md) \
        reply\n(with `--dry-run`, the plan), or `{\"error\": {\"kind\", \"code\", \"message\", \"hint\"}}`.\n\n\
        A move shows its plan and asks; with no terminal it needs `--yes`. Ctrl-C cancels it and waits for the rollback.\n"
        .to_owned();
    describe(&Lab::new(), &[], &mut page);
    assert_generated("docs/cli.md", &page);
}

#[test]
fn the_example_client_restarts_a_task() {
    let lab = Lab::new();
    lab.sh("git init -q; git commit -q --allow-empty -m base");
    lab.ask(&["start"]);
    let example = format!(
        "PATH='{}':$PATH python3 '{}' keep the API",
        binary().parent().unwrap().display(),
        workspace().join("docs/examples/client.py").display()
    );
    assert_eq!(
        lab.sh(&format!("echo x >litter; echo n | {example}; ls")),
        "litter"
    );
    assert!(
        lab.sh(&format!("echo y | {example}"))
            .contains("keep the API")
    );
    assert_eq!(lab.sh("ls"), "");
}
