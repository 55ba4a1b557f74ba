//! Parses a record without its accounts of the model call, which are many of its fields and which no reader looks at.
//!
//! Without it, the packet benchmark takes 3 to 5% longer.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

/// The fields of a record that hold its body.
const BODIES: [&str; 2] = ["message", "payload"];

/// The fields of a body that only say which model answered, and at what cost.
const ACCOUNTS: [&str; 9] = [
    "usage",
    "info",
    "rate_limits",
    "api",
    "provider",
    "model",
    "thinkingLevel",
    "responseId",
    "durationMs",
];

/// `None` unless the line is one record, its body is an object, and no name in either has an escape.
pub(super) fn parse(line: &str) -> Option<Value> {
    let mut input = serde_json::Deserializer::from_str(line);
    let record = Object::Record.deserialize(&mut input).ok()?;
    input.end().ok().map(|()| record)
}

#[derive(Clone, Copy)]
enum Object {
    Record,
    Body,
}

impl<'de> DeserializeSeed<'de> for Object {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        // Room for most records, so that few have to grow.
        let mut fields = Map::with_capacity(7);
        while let Some(name) = input.next_key::<&str>()? {
            let value = match self {
                Self::Record if BODIES.contains(&name) => input.next_value_seed(Self::Body)?,
                Self::Body if ACCOUNTS.contains(&name) => {
                    input.next_value::<IgnoredAny>()?;
                    continue;
                }
                _ => input.next_value()?,
            };
            fields.insert(name.into(), value);
        }
        Ok(Value::Object(fields))
    }
}
