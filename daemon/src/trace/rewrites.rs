//! Reads from an edit call what text it replaced with what. Hosts give either fields or a patch.

use super::patterns::is_among;
use super::records::{Call, Kind};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Rewrite<'a> {
    pub(crate) path: &'a str,
    /// `None` if the file was written whole.
    pub(crate) old: Option<String>,
    pub(crate) new: String,
}

pub(super) const PATCH_HEADERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Old,
    New,
    Whole,
    Other,
}

impl Call {
    pub(crate) fn rewrites(&self) -> Vec<Rewrite<'_>> {
        let is_patch = || {
            ["*** ", "apply_patch"]
                .iter()
                .any(|it| self.input.trim_start().starts_with(it))
        };
        match &self.paths[..] {
            _ if self.kind != Kind::Edit => Vec::new(),
            paths if is_patch() => of_patch(&self.input, paths),
            [path] => of_fields(&self.input, path),
            _ => Vec::new(),
        }
    }
}

/// The input has a `name: value` for each field, and a value may take many lines.
fn of_fields<'a>(input: &str, path: &'a str) -> Vec<Rewrite<'a>> {
    let mut fields: Vec<(Field, String)> = Vec::new();
    for line in input.split('\n') {
        let named = line
            .split_once(": ")
            .and_then(|(name, value)| Some((field(name, value, path)?, value)));
        // A file's own line may look like a field.
        let can_follow =
            |(next, _): &(Field, &str)| match fields.iter().rfind(|(it, _)| *it != Field::Other) {
                Some((Field::Whole, _)) => *next == Field::Other,
                Some(_) => *next != Field::Whole,
                None => true,
            };
        match (named.filter(can_follow), fields.last_mut()) {
            (Some((field, value)), _) => fields.push((field, value.into())),
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => {}
        }
    }
    let values = |wanted| {
        fields
            .iter()
            .filter(move |(it, _)| *it == wanted)
            .map(|(_, value)| value.clone())
    };
    let olds = values(Field::Old)
        .chain(std::iter::repeat(String::new()))
        .map(Some);
    let edits = olds
        .zip(values(Field::New))
        .chain(values(Field::Whole).map(|text| (None, text)));
    edits.map(|(old, new)| Rewrite { path, old, new }).collect()
}

fn field(name: &str, value: &str, path: &str) -> Option<Field> {
    let file_name = path.rsplit('/').next().unwrap_or(path);
    Some(match name {
        _ if is_among(name, "old_string oldString oldText old_text old_str") => Field::Old,
        _ if is_among(
            name,
            "new_string newString newText new_text new_str new_source insert_text",
        ) =>
        {
            Field::New
        }
        "content" | "file_text" => Field::Whole,
        "path" | "file_path" | "filePath" | "notebook_path" if value.ends_with(file_name) => {
            Field::Other
        }
        "replace_all" | "replaceAll" | "insert_line" | "cell_id" | "cell_type" | "edit_mode" => {
            Field::Other
        }
        _ => return None,
    })
}

/// `paths` has one for each header.
fn of_patch<'a>(input: &str, paths: &'a [String]) -> Vec<Rewrite<'a>> {
    let (mut rewrites, mut paths) = (Vec::<Rewrite>::new(), paths.iter());
    let mut is_signed = None;
    for line in input.lines().take_while(|line| *line != "*** End Patch") {
        if PATCH_HEADERS.iter().any(|header| line.starts_with(header)) {
            let Some(path) = paths.next() else { break };
            let old = (!line.starts_with(PATCH_HEADERS[0])).then(String::new);
            rewrites.push(Rewrite {
                path,
                old,
                new: String::new(),
            });
            is_signed = None;
            continue;
        }
        let Some(Rewrite { path, old, new }) = rewrites.last_mut() else {
            continue;
        };
        let (sign, text) = line.split_at_checked(1).unwrap_or((" ", ""));
        match (old, sign) {
            // Codex's event has a new file's text as it is.
            (None, _) => new.extend([
                if *is_signed.get_or_insert(sign == "+") {
                    text
                } else {
                    line
                },
                "\n",
            ]),
            (Some(_), "@") => {
                let path = *path;
                rewrites.push(Rewrite {
                    path,
                    old: Some(String::new()),
                    new: String::new(),
                });
            }
            (Some(old), "-") => old.extend([text, "\n"]),
            (Some(_), "+") => new.extend([text, "\n"]),
            (Some(old), " ") => [old, new]
                .into_iter()
                .for_each(|side| side.extend([text, "\n"])),
            _ => {}
        }
    }
    rewrites.retain(|it| it.old.as_ref() != Some(&it.new));
    rewrites
}
