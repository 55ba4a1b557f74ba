//! The section that a restart appends to its packet.

use pi_refactor_protocol::LeftInPlace;

use super::quote::{code, listed, whole_code};

pub(super) const HEADING: &str = "## Recovery";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Recovery<'a> {
    pub(crate) backup: &'a str,
    /// `refs/pi-refactor/backups/<id>`. A later reading of the packet finds the backup by it.
    pub(crate) reference: &'a str,
    pub(crate) stash: Option<&'a str>,
    pub(crate) left_in_place: &'a [LeftInPlace],
    /// The session that was restarted.
    pub(crate) session: Option<&'a str>,
    /// The file that holds the abandoned patch.
    pub(crate) patch: Option<&'a str>,
}

/// Begins with a blank line, so it can be appended to a packet as it is.
pub(crate) fn recovery_section(recovery: Recovery) -> String {
    let Recovery {
        backup,
        reference,
        stash,
        left_in_place,
        session,
        patch,
    } = recovery;
    let stash = stash.map_or_else(String::new, |stash| format!(" and stash {}", code(stash)));
    let mut lines = vec![format!(
        "- The abandoned work is backup {backup}: ref {}{stash}. It is there for the user, who can bring it back with `pi-refactor undo`.",
        code(reference)
    )];
    if let Some(patch) = patch {
        lines.push(format!(
            "- The abandoned patch is {}. It is unverified: consult it if you need to, but do not apply it whole.",
            whole_code(patch)
        ));
    }
    if !left_in_place.is_empty() {
        let paths = left_in_place.iter().map(|left| {
            format!(
                "{} ({})",
                code(&left.path),
                super::quote::inert(&left.reason)
            )
        });
        lines.push(format!("- Left in place: {}.", listed(paths, 8)));
    }
    // A session's id comes from outside, and this line is meant to be run.
    let is_plain = |id: &&str| {
        id.starts_with(char::is_alphanumeric)
            && id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    let session = session
        .filter(is_plain)
        .map_or_else(String::new, |id| format!(" --session {id}"));
    lines.push(format!(
        "- To see a cited call or message whole, run `pi-refactor evidence ID{session}`."
    ));
    format!("\n{HEADING}\n\n{}\n", lines.join("\n"))
}
