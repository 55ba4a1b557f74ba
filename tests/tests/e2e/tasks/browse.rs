//! `browse`, in a real terminal.

use pi_refactor_tests::{Lab, Tmux, signal};
use rustix::process::Signal;
use serde_json::json;

use super::project;
use super::session::Session;

const SMALL: (u16, u16) = (80, 24);

/// Its second turn changes three places in `poem`, in two steps.
fn three_turns() -> Lab {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Begin the poem, and say so in a.",
        "sed -i 1s/$/-begun/ poem; echo begun >a",
    );
    session.prompt(
        "日本語で三つの行を直してください。 Then check that the poem still scans, and tell me.",
    );
    session.shell("sed -i '8s/$/-eight/; 16s/$/-sixteen/' poem");
    session.shell("sed -i 24s/$/-twenty-four/ poem");
    session.shell("pytest() { echo '1 failed in 0.1s'; }; pytest | tail");
    session.stop();
    session.turn(
        "Add a note to the poem.",
        "echo note >notes; echo noted >>a",
    );
    lab
}

fn browse(lab: &Lab) -> Tmux<'_> {
    let tmux = Tmux::run(lab, SMALL, &["browse"]);
    tmux.sees("q quit");
    tmux
}

/// Without what differs from run to run. A box's edge is drawn again where that changes a line's length.
#[track_caller]
fn assert_screens(name: &str, screens: &[String]) {
    let filters = vec![
        (r"lab-\w{6}", "lab-XXXXXX"),
        (r"\b[0-9a-f]{10}\b", "0123456789"),
        (r"\b\d{17}\b", "20000101000000000"),
        (r"\d min ago ", "just now ─"),
        (r"(?m)^(║ Worktree +)\S+/lab-.*$", "${1}ROOT"),
    ];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(name, screens.join("\n")) });
}

#[test]
fn turns_steps_sessions_and_help_at_80_by_24() {
    let lab = three_turns();
    let tmux = browse(&lab);
    assert_screens(
        "lists",
        &[
            tmux.sees("+noted"),
            tmux.press("k Enter j").sees("+8-eight"),
            tmux.press("Space").sees("+16-sixteen"),
            tmux.press("?").sees("Keys"),
            tmux.press("q 1").sees("3  Add a note"),
            tmux.press("/")
                .write("sonnet")
                .press("Enter")
                .sees("No session has that"),
        ],
    );
    tmux.press("q");
    assert_eq!(tmux.ends_with(0).trim(), "[exit 0]");
    let wide = Tmux::run(&lab, (160, 12), &["browse"]);
    assert_screens("wide", &[wide.sees("+noted")]);
}

#[test]
fn two_of_three_hunks_stay_through_a_restart_and_undo_is_exact() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn(
        "Mark three lines.",
        "sed -i '2s/$/a/; 15s/$/b/; 28s/$/c/' poem; git commit -qam marks",
    );
    let before = lab.state();
    let tmux = browse(&lab);
    tmux.sees("+2a");
    let asking = tmux.press("r").write("Leave line 15.").sees("line 15.");
    let plan = tmux.press("Enter").sees("Back up and restart?");
    tmux.press("p").sees("space check");
    let picking = tmux
        .press("j Space PageDown PageDown Space")
        .sees("[●] + 28c");
    tmux.press("c").sees("Back up and restart?");
    assert_eq!(lab.state(), before);
    tmux.press("y").sees("Now type /clear");
    assert_screens("picking", &[asking, plan, picking]);

    assert_eq!(
        lab.sh("git log --format=%s; git status --short; grep '[a-z]' poem"),
        "base\n M poem\n2a\n28c"
    );
    let mut next = Session::unrecorded(&lab, "next");
    let packet = next.call("start", json!({ "claim_packet": true }))["packet"].take();
    let packet = packet.as_str().unwrap();
    assert!(
        packet.contains("> Leave line 15.") && packet.contains("`poem`"),
        "{packet}"
    );

    tmux.press("Enter u").sees("Back up and undo?");
    tmux.press("y").sees("Done.");
    assert_eq!(lab.state(), before);
    tmux.press("Enter q");
    assert!(tmux.ends_with(0).contains("pi-refactor undo"));
}

#[test]
fn a_step_is_reverted_a_turn_rewound_and_one_hunk_taken_back_from_the_backup() {
    let lab = three_turns();
    let marks = || lab.sh("grep -ho '[a-z].*' poem a | xargs");
    let tmux = browse(&lab);
    let agree = |title: &str| {
        tmux.sees(title);
        tmux.press("y").sees("Done.");
        tmux.press("Enter").sees("q quit");
    };
    tmux.press("k Enter j x");
    agree("Back up and revert?");
    assert_eq!(marks(), "begun twenty-four begun noted");

    tmux.press("g w");
    agree("Back up and rewind?");
    assert_eq!(marks(), "a");

    tmux.press("3 j Enter").sees("Back up and restore?");
    tmux.press("p").sees("space check");
    tmux.press("PageDown PageDown j PageDown Space")
        .sees("[●] + 8-eight");
    tmux.press("c");
    agree("Back up and restore?");
    assert_eq!(marks(), "eight a");
    assert!(!lab.repo.join("notes").exists());
}

#[test]
fn nothing_moves_without_a_yes_or_after_an_edit_during_the_picking() {
    let lab = three_turns();
    let before = lab.state();
    let tmux = browse(&lab);
    for leaving in ["Enter", "n", "Escape"] {
        tmux.press("x").sees("Back up and revert?");
        tmux.press(leaving).sees("q quit");
    }
    tmux.press("u").sees("Not done");
    tmux.press("Enter x").sees("Back up and revert?");
    tmux.press("p").sees("space check");
    tmux.press("q").sees("Back up and revert?");
    assert_eq!(lab.state(), before);

    tmux.press("p").sees("space check");
    lab.sh("sed -i '1i mine' a");
    let edited = lab.state();
    tmux.press("Space c").sees("changed while you were picking");
    assert_eq!(lab.state(), edited);
}

#[test]
fn a_paste_presses_no_key() {
    let lab = three_turns();
    let before = lab.state();
    let tmux = browse(&lab);
    tmux.write("\x1b[200~xy\x1b[201~")
        .press("r")
        .sees("Restart the task");
    tmux.write("\x1b[200~Why\ryes\x1b[201~").sees(r": Why\nyes");
    assert_eq!(lab.state(), before);
}

#[test]
fn the_terminal_is_given_back_on_every_way_out() {
    let lab = three_turns();
    for (keys, shown) in [
        ("k", "Turn 2"),
        ("x", "Back up and"),
        ("x p", "space check"),
    ] {
        for (sent, status) in [(Signal::TERM, 143), (Signal::HUP, 129), (Signal::INT, 130)] {
            let tmux = browse(&lab);
            tmux.press(keys).sees(shown);
            signal(tmux.pid(), sent);
            tmux.ends_with(status);
        }
        let tmux = browse(&lab);
        tmux.press(keys).sees(shown);
        tmux.press("C-c");
        tmux.ends_with(0);
    }
}

#[test]
fn no_text_steers_the_terminal_and_colour_can_be_turned_off() {
    let mut lab = project("");
    lab.env.insert("NO_COLOR".into(), "1".into());
    let steering = r"\033]2;owned\007\033[31m\302\233 31m";
    let command = format!(r#"printf '{steering}\n' >"$(printf 'n\033[2J')""#);
    Session::start(&lab, "s").turn("Words \u{1b}]2;owned\u{7}\u{1b}[31m\u{202e}", &command);
    let tmux = browse(&lab);
    let assert_tame = |shown: &str| {
        let screen = tmux.sees(shown);
        assert!(screen.contains(r"\u{1b}]2;owned"), "{screen}");
        assert!(
            !tmux
                .call(&["display-message", "-p", "#{pane_title}"])
                .contains("owned")
        );
        let styled = tmux
            .call(&["capture-pane", "-p", "-e"])
            .replace("\x1b[39m", "");
        assert!(!styled.contains("\x1b[3"), "{styled:?}");
    };
    assert_tame("new file");
    tmux.press("x p");
    assert_tame("space check");
}

#[test]
fn a_long_diff_scrolls_to_its_end_and_a_tiny_terminal_does_no_harm() {
    let lab = project("");
    Session::start(&lab, "s").turn("Count.", "seq 50000 >long; printf '%0200d END\\n' 0 >>long");
    let tmux = browse(&lab);
    tmux.sees("+1 ");
    tmux.press("End").sees("+50000");
    tmux.press("l l l l l l l l").sees("0 END");
    tmux.press("r").sees("Restart the task");
    for (columns, rows) in [("1", "1"), ("6", "3"), ("80", "24")] {
        tmux.call(&["resize-window", "-x", columns, "-y", rows]);
        tmux.press("Down").sees("");
    }
    tmux.sees("Restart the task");
    tmux.press("Escape").sees("q quit");
    tmux.call(&["resize-window", "-x", "3", "-y", "2"]);
    tmux.press("j").sees("");
    tmux.call(&["resize-window", "-x", "80", "-y", "24"]);
    tmux.press("Home").sees("+1 ");
}

#[test]
fn with_no_terminal_it_names_timeline() {
    let ran = three_turns().run(&["browse"]);
    assert!(
        ran.status == Some(3) && ran.stderr.contains("pi-refactor timeline"),
        "{ran:?}"
    );
}
