//! A thread's model, mode and other options. A new session begins without them.

use serde_json::{Value, json};

/// Each is the request that sets it, less the session's id. An agent lists the model before what depends on it.
#[derive(Clone, Default)]
pub(super) struct Settings(Vec<Setting>);

#[derive(Clone, PartialEq)]
pub(super) struct Setting {
    pub(super) method: &'static str,
    pub(super) params: Value,
}

const OPTION: &str = "session/set_config_option";

/// Agents that list no options have these: a method, its parameter, and where a reply has the present value.
const OLDER: [(&str, &str, &str); 2] = [
    ("session/set_model", "modelId", "/models/currentModelId"),
    ("session/set_mode", "modeId", "/modes/currentModeId"),
];

impl Settings {
    pub(super) fn is_set_by(method: &str) -> bool {
        method == OPTION || OLDER.iter().any(|(older, ..)| *older == method)
    }

    /// Takes in what a reply or an update says of them, or a request that has succeeded.
    pub(super) fn learn(&mut self, said: &Value) {
        if let Some(options) = said["configOptions"].as_array() {
            self.0.retain(|setting| setting.method != OPTION);
            for option in options {
                let mut params =
                    json!({ "configId": option["id"], "value": option["currentValue"] });
                if option["type"] == "boolean" {
                    params["type"] = "boolean".into();
                }
                let method = OPTION;
                self.0.push(Setting { method, params });
            }
        }
        for (method, name, place) in OLDER {
            let in_update = place.rsplit('/').next().and_then(|field| said.get(field));
            if let Some(value) = said.pointer(place).or(in_update).or(said.get(name)) {
                self.0.retain(|setting| setting.method != method);
                let params = json!({ name: value });
                self.0.push(Setting { method, params });
            }
        }
    }

    /// Where an agent has options, the older methods only repeat them, and not always up to date.
    pub(super) fn to_carry(&self) -> impl Iterator<Item = &Setting> {
        let has_options = self.0.iter().any(|setting| setting.method == OPTION);
        self.0
            .iter()
            .filter(move |it| (it.method == OPTION) == has_options)
    }

    pub(super) fn has(&self, setting: &Setting) -> bool {
        self.0.contains(setting)
    }
}
