//! What `/refactor help` shows. It fits 80 columns under a host's own indent.

use super::options;

const COMMANDS: [(&str, &str); 10] = [
    (
        "[options] [words]",
        "Restart the task; words add requirements",
    ),
    ("undo", "Bring back what the last move took"),
    ("done", "Close the task, so that its work stays"),
    ("timeline [--steps]", "List this session's turns"),
    ("diff N[.M]", "Show what turn N, or its step M, changed"),
    ("rewind N[.M]", "Go back to before that turn or step"),
    ("revert N[.M]", "Take it out, and keep all that came after"),
    ("packet", "Show the packet, in a file that you can edit"),
    ("list", "List the backups"),
    ("status", "Show the base, and any waiting packet"),
];

/// Only a host that shows the plan can act on these.
const DIALOG_OPTIONS: [&str; 2] = ["edit", "plain"];

const NAME_WIDTH: usize = 29;
const WIDTH: usize = 74;

pub(crate) fn text(name: &str, has_dialogs: bool) -> String {
    let mut lines = Vec::new();
    for (command, meaning) in COMMANDS {
        lines.extend(entry(format!("{name} {command}"), meaning));
    }
    lines.push("\nOptions come before the words:".into());
    for option in options::all() {
        if has_dialogs || !DIALOG_OPTIONS.contains(&option.get_id().as_str()) {
            let short = option.get_short().map(|letter| format!("-{letter}, "));
            let (short, long) = (short.unwrap_or_default(), options::long_name(&option));
            let value = options::value_name(&option).unwrap_or_default();
            let meaning = option
                .get_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            lines.extend(entry(format!("  {short}{long} {value}"), &meaning));
        }
    }
    lines.extend(entry("  BASE=<rev>".into(), "Go to that commit instead"));
    lines.extend(entry(
        "  --".into(),
        "End the options: all the rest is words",
    ));
    lines.join("\n")
}

fn entry(name: String, meaning: &str) -> Vec<String> {
    let margin = NAME_WIDTH - 1;
    let (mut lines, mut line) = (Vec::new(), format!("{name:<margin$}"));
    for word in meaning.split(' ') {
        if line.len() + 1 + word.len() > WIDTH {
            lines.push(std::mem::replace(&mut line, " ".repeat(margin)));
        }
        line = format!("{line} {word}");
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_explains_each_option_in_narrow_lines() {
        let help = text("/refactor", true);
        assert!(
            help.contains("\n  --keep PATH                Leave this file"),
            "{help}"
        );
        assert!(options::all().iter().all(|it| it.get_help().is_some()));
        assert!(help.lines().all(|line| line.len() <= WIDTH), "{help}");
        assert!(!text("/refactor", false).contains("--edit"));
    }
}
