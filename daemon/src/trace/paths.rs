//! Paths as a transcript gives them: text from another machine or time, which no disk is asked about.

/// Whether the path says where it is by itself: from the root, the home folder or a variable.
pub(crate) fn is_rooted(path: &str) -> bool {
    path.starts_with(['/', '~', '$'])
}

/// `path` as seen from `folder`, without `.` and with `..` resolved where it can be.
pub(crate) fn join(folder: &str, path: &str) -> String {
    let start = if is_rooted(path) { "" } else { folder };
    let is_absolute = path.starts_with('/') || start.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        let can_go_up = || {
            parts
                .last()
                .is_some_and(|last| *last != ".." && !is_rooted(last))
        };
        match part {
            "" | "." => {}
            ".." if can_go_up() => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if is_absolute { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// The rest of `path`, if it is `folder` or lies in it.
pub(crate) fn under<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder).filter(|_| !folder.is_empty())?;
    let is_whole = rest.is_empty() || rest.starts_with(['/', '\\']);
    is_whole.then(|| rest.trim_start_matches(['/', '\\']))
}

/// Also shortens a path beside the folder, where agents put further worktrees.
pub(crate) fn relative_to(folder: &str, path: &str) -> String {
    if let Some(rest) = under(folder, path) {
        return rest.into();
    }
    let parent = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
    match under(parent, path) {
        Some(rest) if !rest.starts_with('.') && in_temporary_folder(path).is_none() => {
            format!("../{rest}")
        }
        _ => path.strip_prefix("./").unwrap_or(path).into(),
    }
}

/// The rest of a path that lies in a folder for temporary files.
pub(crate) fn in_temporary_folder(path: &str) -> Option<&str> {
    const FOLDERS: [&str; 6] = [
        "/dev",
        "/tmp",
        "/var/tmp",
        "/var/folders",
        "$TMPDIR",
        "${TMPDIR}",
    ];
    let path = path.strip_prefix("/private").unwrap_or(path);
    FOLDERS.iter().find_map(|folder| under(folder, path))
}

/// A temporary file or a log, unless a worktree lies there.
pub(crate) fn looks_like_scratch(path: &str) -> bool {
    let is_temporary_variable = || {
        let start = path.split('/').next().unwrap_or_default();
        let name = start.to_ascii_lowercase();
        name.starts_with('$') && ["tmp", "temp", "log"].iter().any(|it| name.contains(it))
    };
    in_temporary_folder(path).is_some() || path.ends_with(".log") || is_temporary_variable()
}
