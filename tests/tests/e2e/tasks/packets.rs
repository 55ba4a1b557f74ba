//! What the daemon adds to a packet and to a turn's end: the settings, `--from`, and ids that stay put.

use serde_json::{Value, json};

use super::{Session, project, section};

const FAILING_TEST: &str =
    "echo 'echo test dates ... FAILED' >test.sh; git add -A; git commit -qm test";

#[test]
fn drift_is_told_once_also_across_daemons_unless_it_is_turned_off() {
    for (setting, wanted) in [
        (
            true,
            vec![json!("dates has kept failing through 3 edits in 4 turns.")],
        ),
        (false, vec![]),
    ] {
        let lab = project(FAILING_TEST);
        lab.configure(&format!("[notices]\ndrift = {setting}\n"));
        let mut session = Session::start(&lab, "s");
        let mut notices = Vec::new();
        for turn in 1..=6 {
            session.prompt("Make it pass.");
            session.edit("a", &turn.to_string());
            session.shell("sh test.sh | cat");
            notices
                .push(session.call("checkpoint", json!({ "moment": "turn_end" }))["drift"].take());
            lab.ask(&["daemon", "stop"]);
            session.reconnect();
        }
        notices.retain(|notice| !notice.is_null());
        assert_eq!(notices, wanted);
    }
}

#[test]
fn accepted_words_can_be_left_out_of_a_packet_and_a_restart() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Why is it slow?");
    session.write("assistant", json!("Shall I sort once at load?"));
    session.stop();
    session.turn("yes", "echo x >>a");
    let packet = || session.ask(&["packet"], &[])["markdown"].to_string();
    assert!(packet().contains("~ Shall I sort once at load?"));
    lab.configure("[packet]\naccepted = false\n");
    assert!(!packet().contains("sort once"));
    assert!(!section(&session.restart(&[]), "Requirements").contains("sort once"));
}

#[test]
fn a_packet_from_a_later_turn_has_that_objective() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Mend a.", "echo x >>a");
    session.turn("Mend b.", "echo x >>b");
    let packet = json!({ "packet": session.ask(&["packet"], &["--from", "2"])["markdown"] });
    assert!(section(&packet, "Objective").contains("Mend b."));
    assert!(
        section(&packet, "Requirements")
            .contains("> Mend a.\n\n- Its turn changed `a` (still in place).")
    );
    assert!(!section(&packet, "Evidence").contains("`a`"));
}

#[test]
fn an_id_keeps_its_meaning_when_the_transcript_reads_differently() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Go.", "echo x >>a; echo first");
    session.restart(&[]);
    let mut rewritten = Session::unrecorded(&lab, "s");
    rewritten.shell("echo other");
    rewritten.shell("echo later");
    let output = |id| -> Value { session.ask(&["evidence", id], &[])["output"].take() };
    assert_eq!([output("T1"), output("T2")], ["first", "later"]);
}

#[test]
fn a_second_restart_of_one_session_still_tells_what_the_first_took_back() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Mend a.", "echo x >>a; git commit -qam wrong");
    session.restart(&[]);
    session.turn("And b.", "echo x >>b");
    let again = session.restart(&[]);
    let evidence = section(&again, "Evidence");
    assert!(
        evidence.contains("left 2 files changed, by git's account, and made 1 commit"),
        "{evidence}"
    );
}

#[test]
fn the_patch_for_the_next_agent_is_masked_and_the_users_own_diff_is_exact() {
    let lab = project(
        "(echo '-----BEGIN PRIVATE' 'KEY-----'; seq -f 'AAAABBBBCCCCDDDD%g' 20) >pem; git add pem; git commit -qm pem",
    );
    let mut session = Session::start(&lab, "s");
    let edits = "echo DB_PASSWORD=letmein >>a; echo AAAABBBBCCCCDDDD21 >>pem; echo plain >>pem";
    session.turn("Fix a.", edits);
    session.restart(&[]);
    let patch = lab.sh("cat .git/pi-refactor/packets/*.patch");
    assert!(patch.contains("+DB_PASSWORD=[masked]") && patch.contains("+plain"));
    assert_eq!(
        lab.sh("grep -rlE 'letmein|AAAABBBB' .git/pi-refactor/packets || true"),
        ""
    );
    let exact = lab.ask(&["recover", "diff"]).to_string();
    assert!(
        exact.contains("letmein") && exact.contains("DDDD21"),
        "{exact}"
    );
}
