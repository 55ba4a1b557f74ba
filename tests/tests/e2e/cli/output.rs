//! Pipes, colours, odd characters, and which session is meant.

use std::process::Stdio;

use pi_refactor_tests::{Lab, Ran, Terminal, binary};
use serde_json::json;

use super::{drifted, state, write_transcript};

const STEERING: &str = "\x1b]0;title\x07\u{9b}2J\r\u{202e}";

#[test]
fn control_characters_never_reach_a_terminal_raw() {
    let mut lab = drifted();
    lab.env.insert("NO_COLOR".into(), "1".into());
    lab.env.insert("ODD".into(), STEERING.into());
    lab.sh(r#"git commit -q --allow-empty -m "odd $ODD."; touch "odd $ODD""#);
    write_transcript(
        &lab,
        format!("odd {STEERING}.").into(),
        &format!("odd {STEERING}."),
    );
    let unknown = format!("--odd{STEERING}");
    for command in [
        &["refactor", "--dry-run"][..],
        &["refactor", "--dry-run", "--json"],
        &["evidence", "U1"],
        &["refactor", "--yes"],
        &["recover", "list"],
        &["recover", "show", "latest"],
        &["recover", "show", &unknown[2..]],
        &[&unknown],
    ] {
        let (_, shown) = Terminal::run(&lab, command).finish();
        // A slow machine draws the progress bar, which erases its own line.
        let shown = shown.rsplit("\x1b[2K").next().unwrap();
        assert!(shown.contains("odd"), "{command:?}: {shown}");
        assert!(
            !shown.contains(['\x1b', '\x07', '\u{9b}', '\r', '\u{202e}']),
            "{command:?}: {shown:?}"
        );
    }
}

#[test]
fn a_piped_packet_keeps_the_users_words_unchanged() {
    let lab = drifted();
    let words = "match \x1b[31m and\ttabs";
    assert!(lab.run(&["packet", words]).stdout.contains(words));
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let mut lab = drifted();
    assert!(
        Terminal::run(&lab, &["status"])
            .finish()
            .1
            .contains("\x1b[1m")
    );
    assert!(!lab.run(&["status"]).stdout.contains('\x1b'));
    lab.env.insert("NO_COLOR".into(), "1".into());
    assert!(
        !Terminal::run(&lab, &["status"])
            .finish()
            .1
            .contains("\x1b[1m")
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let lab = drifted();
    lab.ask(&["refactor", "--yes"]);
    for command in [
        "--help",
        "completions bash",
        "man",
        "packet",
        "--json status",
        "recover diff latest",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = lab
            .command(binary())
            .args(command.split(' '))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output();
        let ran = Ran::from(output.unwrap());
        assert_eq!(
            (ran.status, ran.stderr.as_str()),
            (Some(0), ""),
            "{command}"
        );
    }
}

#[test]
fn a_piped_diff_applies_whatever_the_users_settings() {
    let lab = drifted();
    lab.sh(r"printf '\0\1\2' >binary; chmod +x new.txt; mkdir ../repo/.below");
    let attempt = lab.sh("cksum ./*; ls -l new.txt | cut -c-10");
    lab.ask(&["refactor", "--yes"]);
    lab.sh(
        "for setting in color.ui=always diff.noprefix=true diff.context=0 diff.relative=true diff.external=false; do
              git config --global ${setting%=*} ${setting#*=}
            done; mkdir -p .below",
    );
    lab.sh(&format!(
        "GIT_DIFF_OPTS=-u0 '{}' -C .below recover diff latest | git apply",
        binary().display()
    ));
    assert_eq!(lab.sh("cksum ./*; ls -l new.txt | cut -c-10"), attempt);
}

#[test]
fn a_diff_on_a_terminal_goes_through_gits_pager_in_colour() {
    let lab = drifted();
    lab.ask(&["refactor", "--yes"]);
    lab.sh("git config --global core.pager 'sed s/^/paged:/'");
    let (status, shown) = Terminal::run(&lab, &["recover", "diff", "latest"]).finish();
    assert_eq!(status, Some(0));
    assert!(shown.contains("paged:\x1b[31m-5"), "{shown:?}");
}

#[test]
fn only_a_first_word_names_the_base() {
    let lab = drifted();
    let plan = lab.ask(&["refactor", "--dry-run", "BASE=HEAD", "set", "BASE=10"]);
    assert_eq!(plan["base"], lab.sh("git rev-parse HEAD"));
    let packet = plan["packet"].as_str().unwrap();
    assert!(
        packet.contains("set BASE=10") && !packet.contains("BASE=HEAD"),
        "{packet}"
    );
}

#[test]
fn the_calling_hosts_session_wins_over_the_most_recent() {
    for variable in [
        "PI_SESSION_ID",
        "CODEX_THREAD_ID",
        "OPENCODE_SESSION_ID",
        "CLAUDE_CODE_SESSION_ID",
    ] {
        let mut lab = drifted();
        lab.ask(&["start", "--session", "newer"]);
        assert_eq!(lab.ask(&["status"])["session"]["id"], "newer");
        lab.env.insert(variable.into(), "s1".into());
        assert_eq!(lab.ask(&["status"])["session"]["id"], "s1");
        assert_eq!(
            lab.ask(&["status", "--session", "newer"])["session"]["id"],
            "newer"
        );
    }
}

#[test]
fn relative_paths_start_at_the_chosen_folder() {
    let lab = drifted();
    lab.sh(&format!(
        "cd /; '{}' -C '{}' refactor --yes --keep new.txt",
        binary().display(),
        lab.repo.display()
    ));
    assert!(state(&lab).contains("? new.txt"));
}

#[test]
fn images_are_saved_and_replace_nothing() {
    let lab = drifted();
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "cGl4ZWxz" });
    write_transcript(
        &lab,
        json!([{ "type": "text", "text": "Match this." }, image]),
        "error",
    );
    let save = ["evidence", "U1", "--save-images", "../shots"];
    for _ in 0..2 {
        assert_eq!(lab.ask(&save)["saved_images"], json!(["../shots/U1-1.png"]));
    }
    assert_eq!(
        lab.sh("cat ../shots/U1-1.png; echo mine >../shots/U1-1.png"),
        "pixels"
    );
    assert_eq!(lab.ask_error(1, &save)["code"], "image_not_saved");
    assert_eq!(lab.sh("cat ../shots/U1-1.png"), "mine");
}

#[test]
fn completions_and_man_pages_know_the_commands() {
    let lab = Lab::new();
    let complete = "COMP_WORDS=(pi-refactor recover pr) COMP_CWORD=2
                    $(complete -p pi-refactor | sed 's/.*-F \\([^ ]*\\).*/\\1/') pi-refactor pr recover; echo $COMPREPLY";
    assert_eq!(
        lab.sh(&format!(
            "{}\n{complete}",
            lab.run(&["completions", "bash"]).stdout
        )),
        "prune"
    );
    assert!(lab.run(&["man"]).stdout.contains(".TH pi-refactor 1"));
    lab.ask(&["man", "pages"]);
    assert!(
        lab.sh("cat pages/pi-refactor-recover-prune.1")
            .contains(r"older\-than")
    );
}
