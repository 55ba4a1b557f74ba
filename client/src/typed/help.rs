//! What `/refactor help` shows. It fits 80 columns under a host's own indent.

const COMMANDS: [(&str, &str); 7] = [
    (
        "[options] [words]",
        "Restart the task; words add requirements",
    ),
    ("undo", "Bring back what the last move took"),
    ("timeline", "List this session's turns"),
    ("rewind N", "Go back to before turn N"),
    ("packet", "Show the packet, in a file that you can edit"),
    ("list", "List the backups"),
    ("status", "Show the base, and any waiting packet"),
];

const OPTIONS: [(&str, &str); 10] = [
    ("-n, --dry-run", "Show the plan and change nothing"),
    ("-y, --yes", "Answer each question with its default"),
    ("--from N", "The task begins with turn N"),
    ("BASE=<rev>", "Go to that commit instead"),
    ("--keep PATH", "Leave this path as it is"),
    ("--keep-files", "Change no file: only a fresh session"),
    (
        "--keep-between-turns",
        "Where your edits conflict, keep both",
    ),
    ("--all", "Also take back your edits, commits and pulls"),
    ("--clean", "Also set aside the work that it began with"),
    ("--", "End the options: all the rest is words"),
];

const DIALOG_OPTIONS: [(&str, &str); 2] = [
    ("--edit", "Read and edit the packet first"),
    ("--plain", "Make no model call to sharpen the packet"),
];

pub(super) fn text(name: &str, has_dialogs: bool) -> String {
    let line = |left: String, meaning: &str| format!("{left:<29}{meaning}");
    let mut lines = Vec::new();
    for (command, meaning) in COMMANDS {
        lines.push(line(format!("{name} {command}"), meaning));
    }
    lines.push("\nOptions come before the words:".into());
    let more: &[_] = if has_dialogs { &DIALOG_OPTIONS } else { &[] };
    for (option, meaning) in OPTIONS.iter().chain(more) {
        lines.push(line(format!("  {option}"), meaning));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::super::options;
    use super::*;

    #[test]
    fn it_names_every_option_of_a_restart_in_narrow_lines() {
        let help = text("/refactor", true);
        for name in options::all().iter().map(options::long_name) {
            let is_rewinds = name == "--after";
            assert!(is_rewinds || help.contains(&format!(" {name} ")), "{name}");
        }
        assert!(help.lines().all(|line| line.len() <= 74), "{help}");
    }
}
