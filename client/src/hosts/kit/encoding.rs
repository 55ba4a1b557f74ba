//! The ways in which editors and shells save a settings file. An edit keeps every byte that it does not change.

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// While a file is edited, a byte that is not UTF-8 stands this far into a private plane of Unicode.
const STRAY_BYTES: u32 = 0x10_ff00;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Utf8,
    Utf8WithMark,
    /// What PowerShell's `>` writes.
    Utf16,
    /// UTF-8 but for some bytes, as from a Windows code page.
    Mixed,
}

impl Encoding {
    /// `None` if the text would not give these bytes back.
    pub(super) fn decode(bytes: &[u8]) -> Option<(Self, String)> {
        let (encoding, text) = if let Some(rest) = bytes.strip_prefix(b"\xff\xfe") {
            let units = rest.as_chunks().0.iter().copied().map(u16::from_le_bytes);
            let text: Result<_, _> = char::decode_utf16(units).collect();
            (Self::Utf16, text.ok()?)
        } else if let Ok(text) = str::from_utf8(bytes) {
            match text.strip_prefix(BYTE_ORDER_MARK) {
                Some(rest) => (Self::Utf8WithMark, rest.to_owned()),
                None => (Self::Utf8, text.to_owned()),
            }
        } else {
            (Self::Mixed, with_stand_ins(bytes))
        };
        (encoding.encode(&text) == bytes).then_some((encoding, text))
    }

    pub(super) fn encode(self, text: &str) -> Vec<u8> {
        let marked = format!("{BYTE_ORDER_MARK}{text}");
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithMark => marked.into(),
            Self::Utf16 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Mixed => text.chars().flat_map(bytes_of).collect(),
        }
    }
}

fn with_stand_ins(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        let stand_in = |byte: &u8| char::from_u32(STRAY_BYTES + u32::from(*byte));
        text += chunk.valid();
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

fn bytes_of(character: char) -> Vec<u8> {
    match u32::from(character).checked_sub(STRAY_BYTES) {
        Some(byte) => vec![byte as u8],
        None => character.to_string().into(),
    }
}
