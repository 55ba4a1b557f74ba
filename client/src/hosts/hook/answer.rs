//! What a hook has to say, and to whom.

use pi_refactor_protocol::Host;
use serde_json::{Map, Value};

use crate::hosts::program;
use crate::output::{plain, warning_line};
use crate::typed::notices::News;

#[derive(Default)]
pub(super) struct Answer {
    /// Lines that the model never sees.
    pub for_user: Vec<String>,
    pub for_model: Option<String>,
    /// Fields of the answer that only this host knows.
    pub for_host: Map<String, Value>,
}

impl Answer {
    pub(super) fn new(host: Host, news: &News, warnings: &[String]) -> Self {
        let line = |warning: &String| format!("pi-refactor {}", plain(&warning_line(warning)));
        let mut for_user = news.for_user(host, program(host).command_name());
        for_user.extend(warnings.iter().map(line));
        Self {
            for_user,
            for_model: news.for_model(),
            for_host: Map::new(),
        }
    }

    /// `None` if there is nothing to say.
    pub(super) fn into_json(self, event: &str) -> Option<Value> {
        let (mut fields, mut specific) = (Map::new(), self.for_host);
        if !self.for_user.is_empty() {
            fields.insert("systemMessage".into(), self.for_user.join("\n").into());
        }
        if let Some(context) = self.for_model {
            specific.insert("additionalContext".into(), context.into());
        }
        if !specific.is_empty() {
            specific.insert("hookEventName".into(), event.into());
            fields.insert("hookSpecificOutput".into(), specific.into());
        }
        (!fields.is_empty()).then(|| fields.into())
    }
}
