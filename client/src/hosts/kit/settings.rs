//! Our entries among the hooks of a host's JSON settings. The rest keeps its order and spelling.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstObjectProp, CstRootNode};
use pi_refactor_protocol::{Code, Error, Host};
use serde_json::{Value, json};

use super::adapter::QUIETLY;
use super::disk;
use super::encoding::Encoding;

const ONLY_JSON: &str = "The host ignores a file with a comment or a trailing comma";

pub(crate) struct Hooks {
    pub host: Host,
    pub file: PathBuf,
    /// Each event, with our handler for it.
    pub handlers: Vec<(&'static str, Value)>,
    /// The host remembers an approval by a hook's position. An empty group then holds the place of ours when it goes.
    pub positions_matter: bool,
    /// The host ignores a file in any other encoding, or with a byte order mark.
    pub needs_plain_utf8: bool,
}

/// A settings file as parsed, which can be edited in place.
pub(crate) struct Settings {
    path: PathBuf,
    /// `None` if there is no such file.
    original: Option<Vec<u8>>,
    encoding: Encoding,
    root: CstRootNode,
}

/// The values in a file that we do not edit.
pub(super) fn peek(path: &Path) -> Result<Value, Error> {
    Ok(Settings::read_with_comments(path)?.value())
}

impl Settings {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let settings = Self::read_with_comments(path)?;
        // The editor takes comments and more, but the hosts would then ignore the whole file.
        let text = settings.root.to_string();
        if !text.trim().is_empty() {
            serde_json::from_str::<Value>(&text)
                .map_err(|error| unusable(path, &format!("{error}. {ONLY_JSON}")))?;
        }
        Ok(settings)
    }

    pub(super) fn read_with_comments(path: &Path) -> Result<Self, Error> {
        let original = disk::read(path)?;
        let (encoding, text) = Encoding::decode(original.as_deref().unwrap_or_default())
            .ok_or_else(|| unusable(path, "it is not text"))?;
        let root = CstRootNode::parse(&text, &ParseOptions::default())
            .map_err(|error| unusable(path, &error.to_string()))?;
        Ok(Self {
            path: path.to_owned(),
            original,
            encoding,
            root,
        })
    }

    pub(crate) fn exists(&self) -> bool {
        self.original.is_some()
    }

    pub(crate) fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The new content, if an edit changed it.
    pub(crate) fn edited(&self) -> Option<Vec<u8>> {
        let content = self.encoding.encode(&self.root.to_string());
        (content != self.original.as_deref().unwrap_or_default()).then_some(content)
    }

    /// Ours go last, and later keep their place.
    pub(crate) fn add(&mut self, hooks: &Hooks) -> Result<(), Error> {
        if hooks.needs_plain_utf8 {
            if self.encoding == Encoding::Mixed {
                return Err(unusable(&self.path, "it is not UTF-8"));
            }
            self.encoding = Encoding::Utf8;
        }
        let top = self
            .root
            .object_value_or_create()
            .ok_or_else(|| unusable(&self.path, "it holds no object"))?;
        let events = member(&top, "hooks")
            .unwrap_or_else(|| top.append("hooks", input(&json!({}))))
            .object_value();
        let events = events.ok_or_else(|| unusable(&self.path, "`hooks` is not an object"))?;
        for (event, wanted) in &hooks.handlers {
            let groups = member(&events, event)
                .unwrap_or_else(|| events.append(event, input(&json!([]))))
                .array_value();
            let groups = groups
                .ok_or_else(|| unusable(&self.path, &format!("`hooks.{event}` is not a list")))?;
            let group = json!({ "hooks": [wanted] });
            if let Some(ours) = objects(&groups)
                .flat_map(|group| hooks.ours_in(&group))
                .next()
            {
                update(&ours, wanted);
            } else if let Some(vacant) =
                objects(&groups).find(|group| hooks.positions_matter && is_vacant(group))
            {
                vacant.replace_with(input(&group));
            } else {
                groups.append(input(&group));
            }
        }
        Ok(())
    }

    pub(crate) fn remove(&self, hooks: &Hooks) {
        let Some(section) = self
            .root
            .object_value()
            .and_then(|top| member(&top, "hooks"))
        else {
            return;
        };
        let Some(events) = section.object_value() else {
            return;
        };
        let mut emptied_an_event = false;
        for event in events.properties() {
            let Some(groups) = event
                .array_value()
                .filter(|groups| !groups.elements().is_empty())
            else {
                continue;
            };
            for group in objects(&groups).rev() {
                let ours = hooks.ours_in(&group);
                let had_ours = !ours.is_empty();
                ours.into_iter().for_each(CstObject::remove);
                let is_last = groups
                    .elements()
                    .last()
                    .is_some_and(|last| last.child_index() == group.child_index());
                if had_ours && is_vacant(&group) && (is_last || !hooks.positions_matter) {
                    group.remove();
                }
            }
            if groups.elements().is_empty() {
                event.remove();
                emptied_an_event = true;
            }
        }
        if emptied_an_event && events.properties().is_empty() {
            section.remove();
        }
    }
}

impl Hooks {
    /// A settings file that has only these.
    pub(crate) fn as_settings(&self) -> Value {
        let mut settings = json!({});
        for (event, handler) in &self.handlers {
            settings["hooks"][event] = json!([{ "hooks": [handler] }]);
        }
        settings
    }

    /// Also true of a hook that names the binary where it was before, or that the user gave a prefix.
    pub(crate) fn is_our_command(&self, command: &str) -> bool {
        let command = bare(command);
        self.handlers
            .iter()
            .any(|(_, handler)| handler["command"].as_str().map(bare) == Some(command))
            || binary_in_hook(command, self.host).is_some()
    }

    fn ours_in(&self, group: &CstObject) -> Vec<CstObject> {
        let is_ours = |handler: &CstObject| {
            let handler = handler.to_serde_value().unwrap_or_default();
            handler["command"]
                .as_str()
                .is_some_and(|command| self.is_our_command(command))
        };
        group
            .array_value("hooks")
            .iter()
            .flat_map(objects)
            .filter(is_ours)
            .collect()
    }
}

/// The binary that a hook's command runs, if that is `pi-refactor hook HOST`.
pub(super) fn binary_in_hook(command: &str, host: Host) -> Option<PathBuf> {
    let words = shlex::split(bare(command))?;
    let [binary, hook, name] = words.last_chunk()?;
    let binary = PathBuf::from(binary);
    let is_ours = binary.file_name()?.to_str()?.starts_with("pi-refactor");
    (is_ours && hook == "hook" && name == host.name()).then_some(binary)
}

fn is_vacant(group: &CstObject) -> bool {
    group.to_serde_value() == Some(json!({ "hooks": [] }))
}

/// Sets our fields, and leaves any that the user added, their timeout, and what they put before our command.
fn update(handler: &CstObject, wanted: &Value) {
    for (name, value) in wanted.as_object().expect("a handler is an object") {
        let Some(field) = member(handler, name) else {
            handler.append(name, input(value));
            continue;
        };
        let present = field.to_serde_value().unwrap_or_default();
        let updated = updated(name, &present, value);
        if updated != present {
            field.set_value(input(&updated));
        }
    }
}

fn updated(field: &str, present: &Value, wanted: &Value) -> Value {
    match (field, present, wanted) {
        ("timeout", Value::Number(_), _) => present.clone(),
        ("command", Value::String(present), Value::String(ours)) => {
            let prefix = bare(present).strip_suffix(bare(ours));
            let prefix = prefix.filter(|prefix| prefix.ends_with(' '));
            format!("{}{ours}", prefix.unwrap_or_default()).into()
        }
        _ => wanted.clone(),
    }
}

fn bare(command: &str) -> &str {
    command.strip_suffix(QUIETLY).unwrap_or(command)
}

/// Of two members with one name, the last counts.
fn member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object
        .properties()
        .into_iter()
        .rfind(|property| property.decoded_name().as_deref() == Some(name))
}

fn objects(list: &CstArray) -> impl DoubleEndedIterator<Item = CstObject> + use<> {
    list.elements()
        .into_iter()
        .filter_map(|element| element.as_object())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}

fn unusable(path: &Path, cause: &str) -> Error {
    Code::UnusableSettings.refused(
        format!("{} cannot be read as settings: {cause}.", path.display()),
        "Correct the file, then run the command again. Nothing was changed for this host.",
    )
}
