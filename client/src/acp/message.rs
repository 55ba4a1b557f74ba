//! A message, of which only what routing takes is parsed.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub(super) struct Message<'a> {
    #[serde(skip)]
    line: &'a [u8],
    pub(super) id: Option<Value>,
    pub(super) method: Option<String>,
    #[serde(borrow, default)]
    params: Option<Params<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    #[serde(borrow)]
    session_id: Option<&'a RawValue>,
    #[serde(borrow)]
    update: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Update {
    session_update: String,
}

impl<'a> Message<'a> {
    /// `None` if it is not JSON, or not of a shape that concerns us.
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let message: Self = serde_json::from_slice(line).ok()?;
        Some(Self { line, ..message })
    }

    /// Just the id, if the rest holds what is no text, such as half a surrogate pair.
    pub(super) fn whole(&self) -> Value {
        serde_json::from_slice(self.line).unwrap_or_else(|_| json!({ "id": self.id }))
    }

    pub(super) fn session(&self) -> Option<String> {
        serde_json::from_str(self.params.as_ref()?.session_id?.get()).ok()
    }

    /// The kind of a `session/update`, and its text.
    pub(super) fn update(&self) -> Option<(String, &'a str)> {
        let text = self.params.as_ref()?.update?.get();
        let update: Update = serde_json::from_str(text).ok()?;
        Some((update.session_update, text))
    }

    /// The line with that session's id, and every other byte as it was.
    pub(super) fn in_session(&self, session: &str) -> Cow<'a, [u8]> {
        let old = self.params.as_ref().and_then(|it| it.session_id);
        let Some(old) = old.filter(|_| self.session().as_deref() != Some(session)) else {
            return self.line.into();
        };
        let start = old.get().as_ptr().addr() - self.line.as_ptr().addr();
        let (before, after) = (&self.line[..start], &self.line[start + old.get().len()..]);
        [before, json!(session).to_string().as_bytes(), after]
            .concat()
            .into()
    }
}

/// A message of ours, from its fields.
pub(super) fn line(mut fields: Value) -> Vec<u8> {
    fields["jsonrpc"] = "2.0".into();
    format!("{fields}\n").into()
}

pub(super) fn update(session: &str, update: Value) -> Vec<u8> {
    let params = json!({ "sessionId": session, "update": update });
    line(json!({ "method": "session/update", "params": params }))
}

pub(super) fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_session_changes_nothing_but_the_id() {
        let line = |id: &str| {
            format!(
                r#"{{"params": {{"a":{{"sessionId":"x"}},"n":1.10e999, "sessionId" : {id} }},"method":"m"}}"#
            )
        };
        let sent = line(r#""\u0078""#);
        let message = Message::parse(sent.as_bytes()).unwrap();
        assert_eq!(message.in_session("x"), sent.as_bytes());
        assert_eq!(message.in_session("a\"b"), line(r#""a\"b""#).as_bytes());
    }
}
