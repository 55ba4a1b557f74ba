//! The pages that are generated from the code, and the examples in those that are not.

use pi_refactor_protocol::{Cancel, PROTOCOL_VERSION, RequestProgress, RpcError, method_schemas};
use pi_refactor_tests::assert_generated;
use schemars::generate::SchemaSettings;
use serde_json::{Map, json};

#[test]
fn the_schema_is_that_of_the_types() {
    // What a client sends may leave out fields that have defaults; what it receives has them all.
    let generator = |settings: SchemaSettings, path: &'static str| {
        settings.with(|settings| settings.definitions_path = path.into()).into_generator()
    };
    let mut requests = generator(SchemaSettings::draft2020_12().for_deserialize(), "/$defs/requests/$defs");
    let mut replies = generator(SchemaSettings::draft2020_12().for_serialize(), "/$defs/replies/$defs");
    let methods: Map<_, _> = method_schemas(&mut requests, &mut replies)
        .into_iter()
        .map(|method| (method.name.into(), json!({ "params": method.params, "result": method.reply })))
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
