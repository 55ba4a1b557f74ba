use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteVec;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path or an environment value: a string if it is UTF-8, else its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum OsText {
    Text(String),
    Bytes(Vec<u8>),
}

impl OsText {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }

    pub fn to_os_string(&self) -> OsString {
        self.as_bytes().to_vec().into_os_string_lossy()
    }

    pub fn to_path(&self) -> PathBuf {
        self.to_os_string().into()
    }
}

impl Default for OsText {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl From<Vec<u8>> for OsText {
    fn from(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

impl From<OsString> for OsText {
    fn from(text: OsString) -> Self {
        text.into_encoded_bytes().into()
    }
}

impl From<PathBuf> for OsText {
    fn from(path: PathBuf) -> Self {
        path.into_os_string().into()
    }
}

impl From<&Path> for OsText {
    fn from(path: &Path) -> Self {
        path.to_owned().into()
    }
}
