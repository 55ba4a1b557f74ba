//! Streams `{"info": …, "messages": […]}`, one message in memory at a time.

use std::fmt;
use std::io::BufRead;
use std::sync::LazyLock;

use pi_refactor_protocol::Error;
use regex::bytes::Regex;
use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Reader;
use crate::trace::Trace;
use crate::trace::input::{not_a_transcript, unreadable, without_lone_surrogates};
use crate::trace::json::Fields;

/// Some versions print a line of their own before the JSON.
pub(in crate::trace) fn is_export(head: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*(?:Exporting session[^{]*)?\{\s*"(?:info|messages)"\s*:"#).expect("the pattern is valid")
    });
    START.is_match(head)
}

pub(in crate::trace) fn read_export(mut input: impl BufRead, name: &str) -> Result<Trace, Error> {
    input.skip_until(b'{').map_err(|error| unreadable(name, &error))?;
    let mut reader = Reader::default();
    let input = std::io::BufReader::new(std::io::Read::chain(&b"{"[..], input));
    match serde_json::Deserializer::from_reader(input).deserialize_map(Export(&mut reader)) {
        Err(error) if error.is_io() => return Err(unreadable(name, &error.into())),
        Err(error) if reader.message_ids.is_empty() => return Err(not_a_transcript(name, &error.to_string())),
        Err(error) => reader.out.warnings.push(format!(
            "The export is damaged ({error}), so its later messages are missing. Export to a file: a pipe can cut it short."
        )),
        Ok(()) if reader.out.session.is_none() => return Err(not_a_transcript(name, "it names no session")),
        Ok(()) => {}
    }
    Ok(reader.finish())
}

pub(super) fn parse(json: &str) -> Option<Value> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&without_lone_surrogates(json))).ok()
}

/// Visits the export, and then its list of messages.
struct Export<'a>(&'a mut Reader);

impl<'de> Visitor<'de> for Export<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a session's messages")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "info" => self.0.session(parse(map.next_value::<Box<RawValue>>()?.get()).unwrap_or_default()),
                "messages" => map.next_value_seed(Export(self.0))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut messages: A) -> Result<(), A::Error> {
        while let Some(raw) = messages.next_element::<Box<RawValue>>()? {
            match parse(raw.get()) {
                Some(mut message) => self.0.message(&message.pull("info"), message.pull_list("parts")),
                None => self.0.out.unknown_record("unreadable message"),
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Export<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}
