//! What was tried, as the steps show it: in a packet, and for the model after a rewind or a revert.

use serde_json::{Value, json};

use super::{Session, project, section};

fn drift(session: &mut Session) {
    for (words, line) in [
        ("It hangs.", "timeout"),
        ("Still.", "retries"),
        ("Same.", "keepalive"),
    ] {
        session.turn(words, &format!("sh -c 'echo {line} >a'"));
    }
}

/// What the model would be told with its next prompt.
fn told(session: &mut Session) -> String {
    let lessons = &session.call("brief", json!({}))["lessons"];
    lessons.as_str().unwrap_or_default().into()
}

fn added(text: &str) -> Vec<&str> {
    text.lines()
        .filter_map(|line| line.strip_prefix("  | +"))
        .collect()
}

fn tried(moved: &Value) -> String {
    added(section(moved, "Lessons")).join(" ")
}

#[test]
fn a_scripts_edit_is_a_try_and_the_users_is_not() {
    let lab = project("printf 'echo pool=50 >>poem; echo DB_PASSWORD=letmein >>poem' >../fix.sh");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix it.");
    session.shell("sh ../fix.sh");
    lab.sh("sed -i 1imine poem; echo mine >>b");
    session.shell("echo second >>poem");
    session.edit("private.log", "ignored");
    session.stop();
    let moved = session.restart(&[]);
    assert_eq!(tried(&moved), "pool=50 DB_PASSWORD=[masked] second");
    assert!(!section(&moved, "Lessons").contains("`b`"), "{moved}");
}

#[test]
fn work_that_is_committed_or_kept_is_said_to_stay() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Fix it.", "for f in a b c; do echo in-$f >>$f; done");
    lab.sh("git commit -qm half a");
    let moved = session.restart(&["--keep", "c"]);
    let facts = "changed `b` (taken back); changed `a`, `c` (still in place).";
    assert!(section(&moved, "Requirements").contains(facts), "{moved}");
    assert_eq!(tried(&moved), "in-b");
}

#[test]
fn tries_outlive_a_second_restart_of_the_session_and_can_be_only_named() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    drift(&mut session);
    session.restart(&[]);
    session.turn("Once more.", "echo chunk >a");
    assert_eq!(tried(&session.plan(&[])), "timeout retries keepalive chunk");
    lab.configure("[packet]\ntried = false\n");
    let plain = session.plan(&[]);
    assert_eq!(tried(&plain), "");
    assert_eq!(section(&plain, "Lessons").matches("`a`").count(), 4);
}

#[test]
fn a_rewind_tells_the_model_once_unless_it_is_undone_or_to_forget() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    drift(&mut session);
    session.ask(&["rewind", "2"], &["--yes", "--forget"]);
    assert_eq!(told(&mut session), "");
    lab.ask(&["undo", "--yes"]);
    session.ask(&["rewind", "2"], &["--yes"]);
    lab.ask(&["undo", "--yes"]);
    assert_eq!(told(&mut session), "");

    session.ask(&["rewind", "2"], &["--yes"]);
    let lessons = told(&mut session);
    assert_eq!(added(&lessons), ["retries", "keepalive"]);
    assert!(
        lessons.contains("Turn 3\n> Same.\n- The agent changed `a` (taken back)."),
        "{lessons}"
    );
    session.turn("Otherwise.", "echo chunk >a");
    assert_eq!(told(&mut session), "");

    // The conversation loses the first lessons along with that prompt.
    session.ask(&["rewind", "4"], &["--yes"]);
    assert_eq!(
        added(&told(&mut session)),
        ["retries", "keepalive", "chunk"]
    );
    session.ask(&["rewind", "1"], &["--yes"]);
    assert_eq!(
        added(&told(&mut session)),
        ["retries", "keepalive", "chunk", "timeout"]
    );
}

#[test]
fn a_rewind_that_keeps_the_files_changes_none_and_says_so_to_the_model() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    drift(&mut session);
    let moved = session.ask(&["rewind", "2"], &["--yes", "--keep-files"]);
    assert_eq!(
        (&moved["keeps_files"], lab.sh("cat a")),
        (&json!(true), "keepalive".into())
    );
    assert!(told(&mut session).contains("`a` (still in place, and unverified)"));
    let both = lab.run(&["rewind", "2", "--yes", "--keep-files", "--files-only"]);
    assert_eq!(both.status, Some(2));
    session.restarts_to("cat a", "a");
}

#[test]
fn what_a_revert_or_a_rewind_took_back_counts_as_gone() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix it.");
    session.shell("echo first >>a");
    session.shell("echo second >>b");
    session.stop();
    session.turn("More.", "echo third >>c");
    session.ask(&["rewind", "2"], &["--yes", "--forget"]);
    session.ask(&["revert", "1.1"], &["--yes"]);
    assert_eq!(added(&told(&mut session)), ["first"]);
    let moved = session.restart(&["--keep-files"]);
    for facts in [
        "`a` (taken back)",
        "`b` (still in place)",
        "`c` (taken back)",
    ] {
        assert!(
            section(&moved, "Requirements").contains(facts),
            "{facts}: {moved}"
        );
    }
}

#[test]
fn lessons_fit_what_a_hook_may_tell() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    for turn in 1..=12 {
        session.turn(
            &"もう一度。".repeat(150),
            &format!("seq -f '行 {turn} %g' 500 >a"),
        );
    }
    session.ask(&["rewind", "1"], &["--yes"]);
    let lessons = told(&mut session);
    assert!(
        lessons.len() < 8000
            && lessons.contains("+行 12 1")
            && lessons.contains("earlier turns left out"),
        "{lessons}"
    );
}

#[test]
fn the_reply_names_the_packages_that_stay() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Pad it.");
    session.tool(
        "Bash",
        json!({ "command": "npm install left-pad" }),
        "echo left-pad >>a",
    );
    session.stop();
    let reply = lab.run(&["refactor", "--dry-run", "--session", "s"]).stdout;
    assert!(
        reply.contains("Packages stay as these commands left them\n  npm install left-pad"),
        "{reply}"
    );
    assert_eq!(
        session.restart(&[])["installs"],
        json!(["npm install left-pad"])
    );
}
