//! What a hook has to say, and to whom.

use serde_json::{Map, Value, json};

use crate::output::{plain, warning_line};

#[derive(Default)]
pub(super) struct Answer {
    /// Lines that the model never sees.
    pub for_user: Vec<String>,
    pub for_model: Option<String>,
}

impl Answer {
    pub(super) fn warning(warnings: &[String]) -> Self {
        let line = |warning: &String| format!("pi-refactor {}", plain(&warning_line(warning)));
        Self {
            for_user: warnings.iter().map(line).collect(),
            ..Self::default()
        }
    }

    /// `None` if there is nothing to say.
    pub(super) fn into_json(self, event: &str) -> Option<Value> {
        let mut fields = Map::new();
        if !self.for_user.is_empty() {
            fields.insert("systemMessage".into(), self.for_user.join("\n").into());
        }
        if let Some(context) = self.for_model {
            let output = json!({ "hookEventName": event, "additionalContext": context });
            fields.insert("hookSpecificOutput".into(), output);
        }
        (!fields.is_empty()).then(|| fields.into())
    }
}
