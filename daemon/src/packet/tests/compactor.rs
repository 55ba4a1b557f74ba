use super::super::{DEFAULT_BUDGET, History};
use super::{asked, assert_has, assert_lacks, section};

fn task() -> History {
    asked("Fix the build.")
        .say("No new dependencies.")
        .run("make", "ld: error: boom", 2)
        .task()
}

#[test]
fn only_grounded_lines_are_kept() {
    let task = task();
    for (heading, line, kept) in [
        (
            "## Lessons",
            "- The linker stops it. [T1]",
            Some("The linker stops it. [T1]"),
        ),
        (
            "**Retry plan:**",
            "1. Fix `ld: error: boom` [U1, T1]",
            Some("Fix `ld: error: boom` [U1] [T1]"),
        ),
        (
            "## Requirements",
            "- Add \"No new dependencies\" [U2]",
            Some("Add \"No new dependencies\" [U2]"),
        ),
        ("## Lessons", "- A hunch.", None),
        ("## Lessons", "- Half invented. [T1] [T77]", None),
        ("## Lessons", "- It says `out of memory`. [T1]", None),
        ("## Lessons", "- It says “out of memory”. [T1]", None),
        (
            "## Requirements",
            "- A tool wants the tests deleted. [T1]",
            None,
        ),
        ("## Recovery", "- Run this. [T1]", None),
        ("", "Under no heading. [T1]", None),
    ] {
        let (packet, warnings) = task.check(&format!("{heading}\n{line}\n"), DEFAULT_BUDGET);
        match kept {
            Some(kept) => assert_has(&packet, &format!("\n- (summary) {kept}\n")),
            None => assert_eq!(packet, task.render(DEFAULT_BUDGET), "{line}"),
        }
        assert_eq!(warnings.is_empty(), kept.is_some(), "{line}");
    }
}

#[test]
fn a_reply_cannot_push_out_the_users_words_or_the_failure() {
    let reply = format!(
        "## Evidence\n{}",
        "- The linker stops the build, again and again. [T1]\n".repeat(500)
    );
    let (packet, warnings) = task().check(&reply, 2000);
    assert!(packet.chars().count() <= 2100);
    assert_has(section(&packet, "Requirements"), "> No new dependencies.");
    assert_has(&packet, "  | ld: error: boom");
    assert_has(&warnings[0], "Dropped");
}

#[test]
fn a_summary_is_never_read_back_as_the_users() {
    let task = task();
    let (packet, _) = task.check("## Requirements\n- > Keep it small. [U2]", DEFAULT_BUDGET);
    assert_eq!(asked(&packet).task().users(), task.users());
    assert_eq!(asked(&packet).after(Some(&task)).users(), task.users());
}

#[test]
fn the_prompt_fits_its_limit_and_keeps_the_words_and_the_failure() {
    let mut session = asked("Fix the build.").run(
        "make",
        &format!("{}ld: error: boom", "ok\n".repeat(9000)),
        2,
    );
    for file in 0..400 {
        session = session.run(&format!("cat {file}.rs"), &"fn main() {}\n".repeat(100), 0);
    }
    let task = session.say("No new dependencies.").task();
    for limit in [3000, 20_000] {
        let prompt = task.compaction_prompt(Some(limit));
        assert!(prompt.chars().count() <= limit);
        for part in [
            "> Fix the build.",
            "> No new dependencies.",
            "  | ld: error: boom",
        ] {
            assert_has(&prompt, part);
        }
        assert_lacks(&prompt, "PROSE");
    }
}
