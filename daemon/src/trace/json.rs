//! Lenient access to hosts' JSON, whose shapes change from version to version.

use jiff::Timestamp;
use memchr::memmem;
use pi_refactor_protocol::Image;
use serde_json::Value;

pub(super) trait Fields {
    /// The string at `key`, or an empty one.
    fn text(&self, key: &str) -> &str;
    /// Moves out the value at `key`, so that large outputs are never copied.
    fn pull(&mut self, key: &str) -> Value;
    fn pull_text(&mut self, key: &str) -> Option<String>;
    fn pull_list(&mut self, key: &str) -> Vec<Value>;
    fn items(&self, key: &str) -> &[Value];
    fn is(&self, key: &str) -> bool;
    /// An exit code, also as `3.0` or `"3"`.
    fn code(&self, key: &str) -> Option<i32>;
    /// Takes RFC 3339, or milliseconds since 1970.
    fn time(&self, key: &str) -> Option<Timestamp>;
}

/// Records have few fields, so comparing names is faster than hashing one.
pub(super) fn field<'a>(record: &'a Value, key: &str) -> &'a Value {
    let found = record
        .as_object()
        .and_then(|fields| fields.iter().find(|(name, _)| *name == key));
    found.map_or(&Value::Null, |(_, value)| value)
}

fn field_mut<'a>(record: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    record
        .as_object_mut()?
        .iter_mut()
        .find(|(name, _)| *name == key)
        .map(|(_, value)| value)
}

impl Fields for Value {
    fn text(&self, key: &str) -> &str {
        field(self, key).as_str().unwrap_or_default()
    }

    fn pull(&mut self, key: &str) -> Value {
        field_mut(self, key).map(Value::take).unwrap_or_default()
    }

    fn pull_text(&mut self, key: &str) -> Option<String> {
        field_mut(self, key).and_then(|value| match value {
            Value::String(text) => Some(std::mem::take(text)),
            _ => None,
        })
    }

    fn pull_list(&mut self, key: &str) -> Vec<Value> {
        field_mut(self, key)
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_default()
    }

    fn items(&self, key: &str) -> &[Value] {
        field(self, key).as_array().map_or(&[], Vec::as_slice)
    }

    fn is(&self, key: &str) -> bool {
        *field(self, key) == true
    }

    fn code(&self, key: &str) -> Option<i32> {
        match field(self, key) {
            Value::String(text) => text.parse().ok(),
            other => other.as_f64().map(|code| code as i32),
        }
    }

    fn time(&self, key: &str) -> Option<Timestamp> {
        match field(self, key) {
            Value::String(text) => text.parse().ok(),
            other => Timestamp::from_millisecond(other.as_i64()?).ok(),
        }
    }
}

/// The text and images of a message or a result.
#[derive(Default)]
pub(super) struct Content {
    pub(super) text: String,
    pub(super) images: Vec<Image>,
    /// Files that the record only names.
    pub(super) attached: Vec<String>,
}

impl Content {
    /// Takes a string, or a list of any host's blocks.
    pub(super) fn of(value: Value) -> Self {
        let mut content = Self::default();
        match value {
            Value::String(text) => content.text = text,
            Value::Array(blocks) => blocks.into_iter().for_each(|block| content.add(block)),
            _ => {}
        }
        content
    }

    pub(super) fn add(&mut self, mut block: Value) {
        match block.text("type") {
            "text" | "input_text" | "output_text" => {
                self.add_text(block.pull_text("text").unwrap_or_default())
            }
            "image" | "input_image" | "file" => self.images.extend(image(block)),
            "local_image" | "localImage" => self.attached.extend(block.pull_text("path")),
            _ => {}
        }
    }

    pub(super) fn add_text(&mut self, text: String) {
        if self.text.is_empty() {
            self.text = text;
        } else if !text.is_empty() {
            self.text.push('\n');
            self.text.push_str(&text);
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

fn image(mut block: Value) -> Option<Image> {
    if let Some(url) = block["image_url"].as_str().or(block["url"].as_str()) {
        return image_in_url(url);
    }
    if block["source"].is_object() {
        block = block.pull("source");
    }
    let media_type = block
        .pull_text("mimeType")
        .or_else(|| block.pull_text("media_type"))?;
    Some(Image {
        media_type,
        base64: block.pull_text("data")?,
    })
}

pub(super) fn image_in_url(url: &str) -> Option<Image> {
    let (media_type, base64) = url.strip_prefix("data:")?.split_once(";base64,")?;
    media_type.starts_with("image/").then(|| Image {
        media_type: media_type.into(),
        base64: base64.into(),
    })
}

/// What stands between `<name>` and the last `</name>`.
pub(super) fn tagged<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let rest =
        &text[memmem::find(text.as_bytes(), format!("<{name}>").as_bytes())? + name.len() + 2..];
    Some(rest.rsplit_once(&format!("</{name}>"))?.0)
}
