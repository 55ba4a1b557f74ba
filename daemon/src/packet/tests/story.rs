//! What was asked: the messages in order, with the agent's words by position, and no reading of anyone's meaning.

use jiff::Timestamp;
use proptest::prelude::*;
use serde_json::json;

use super::super::{DEFAULT_BUDGET, Facts, History, Kept};
use super::{Session, asked, assert_has, assert_lacks, section};
use crate::trace::tests::seeded;
use crate::trace::{Offer, OfferKind};

const OPTIONS: &str = "There are two ways.\n\n1. Add a cache.\n2. Sort once at load.";
const RULES: &str = "Follow the house rules: small functions, no new dependencies,\na test for each change, and never touch the schema.";

fn context(session: &Session) -> String {
    let packet = session.packet();
    let lines = packet.lines().filter_map(|line| line.strip_prefix('~'));
    lines.skip(1).map(str::trim).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_objective_names_the_last_message_and_the_one_with_which_the_work_began() {
    let question = json!({ "question": "Which?" });
    let answered = asked("Fix it.")
        .add(json!({ "role": "assistant", "content": [{ "type": "toolCall", "id": "q", "name": "question", "arguments": question }] }))
        .add(json!({ "role": "toolResult", "toolCallId": "q", "details": { "answer": "This." } }));
    for (session, last, began) in [
        (asked("hi"), 1, "[U1]: “hi”"),
        (
            asked("hi").say("Why?\nSay.").read("a").say("Hm."),
            3,
            "[U2]: “Why?”",
        ),
        (
            asked("Why?").read("a").say("Fix it.").edit("a").say("No."),
            3,
            "[U2]: “Fix it.”",
        ),
        (
            asked("Pull.")
                .run("git pull", "", 0)
                .say("Fix it.")
                .edit("a"),
            2,
            "[U2]: “Fix it.”",
        ),
        (answered.edit("a"), 2, "[U1]: “Fix it.”"),
    ] {
        let packet = session.packet();
        for packet in [asked(&packet).edit("b").packet(), packet] {
            let objective = section(&packet, "Objective");
            assert_has(objective, &format!("after the last message, [U{last}]."));
            assert_has(objective, &format!("The work began with {began}"));
        }
    }
}

#[test]
fn each_message_has_what_became_of_its_work_and_none_is_called_done() {
    let session = asked("Fix the date parser, then commit.")
        .edit("a")
        .fail()
        .edit("a")
        .run(
            "git commit -am wip",
            "[main 1a2b3c4] wip\n 1 file changed",
            0,
        )
        .say("It still fails.")
        .edit("b");
    assert_has(
        &session.packet(),
        "- Its turn changed `a`; committed 1 file [T4].\n\n[U2]",
    );
    for words in [None, Some("It still".into())] {
        let time = Timestamp::from_millisecond(8_900).unwrap();
        let facts = Facts {
            base: Some("abc1234".into()),
            kept: Some(Kept {
                checkpoint: 2,
                time,
                words,
            }),
            ..Facts::default()
        };
        let first = History::build(None, Some(session.trace()), "", facts);
        assert_eq!(first.first_words().unwrap(), "It still fails.");
        let packet = first.render(DEFAULT_BUDGET);
        let retry = asked(&packet).edit("c");
        let later = [
            retry.after(Some(&first)).render(DEFAULT_BUDGET),
            retry.packet(),
        ];
        for packet in &later {
            assert_has(packet, "- After a restart, attempt 2 changed `c`.");
        }
        for packet in later.iter().chain([&packet]) {
            let requirements = section(packet, "Requirements");
            assert_has(section(packet, "Objective"), "[U2]: “It still fails.”");
            assert_has(
                requirements,
                "changed `a` (still in place).\n\n_The task begins here.",
            );
            assert_has(
                requirements,
                "> It still fails.\n\n- Its turn changed `b` (taken back).",
            );
            assert_lacks(requirements, "done");
            assert_lacks(section(packet, "Lessons"), "`a`");
            assert_lacks(packet, "Make these pass");
        }
    }
}

#[test]
fn only_a_last_turn_that_ran_to_its_end_is_said_to_be_unjudged() {
    let is_said = |history: History| history.render(DEFAULT_BUDGET).contains("nobody has judged");
    let ended = asked("Go.").edit("a").prose("Fixed.");
    let stopped = json!({ "role": "assistant", "stopReason": "aborted", "content": "Fix" });
    assert!(is_said(ended.task()));
    assert!(!is_said(History::build(
        None,
        Some(ended.trace()),
        "Wrong.",
        Facts::default()
    )));
    assert!(!is_said(ended.say("Wrong.").task()));
    assert!(!is_said(asked("Go.").edit("a").task()));
    assert!(!is_said(asked("Go.").edit("a").add(stopped).task()));
}

#[test]
fn the_agents_words_are_chosen_by_their_position() {
    let (looked, edited) = (|| asked("Why?").read("a"), || asked("Fix it.").edit("a"));
    assert_eq!(context(&looked().prose(OPTIONS).say("2")), OPTIONS);
    assert_eq!(
        context(&looked().prose(OPTIONS).say(&"é".repeat(200))),
        OPTIONS
    );
    assert_eq!(context(&looked().prose(OPTIONS).say(&"é".repeat(201))), "");
    assert_eq!(context(&looked().say("Stop.")), "");
    assert_eq!(
        context(&edited().say("Why?").prose(OPTIONS).say("2")),
        OPTIONS
    );
    for question in [
        "Shall I?",
        "**¿La borro?** 🙂",
        "消しますか？",
        "هل أحذفه؟",
        "Να το σβήσω;",
    ] {
        let said = format!("THEORY?\n\n{question}\n");
        assert_eq!(context(&edited().prose(&said).say("x")), question);
    }
    for said in [
        "Why? THEORY.",
        "Shall I?\n\nTHEORY",
        "THEORY: run();",
        "THEORY: use `a?`",
    ] {
        assert_eq!(context(&edited().prose(said).say("yes")), "");
    }
}

#[test]
fn a_long_closing_text_keeps_its_end_and_old_ones_get_less() {
    let said = |turn| format!("THEORY\n{}Shall I do {turn}?", "Filler.\n".repeat(300));
    let one = context(&asked("Why?").prose(&said(0)).say("yes"));
    assert!(
        one.starts_with("…\nFiller.") && one.ends_with("do 0?"),
        "{one}"
    );
    assert!((1400..=1500).contains(&one.chars().count()));
    let all = context(&(0..30).fold(asked("Why?"), |session, turn| {
        session.prose(&said(turn)).say("ok")
    }));
    assert!(all.len() < 25_000 && all.contains("Shall I do 0?"));
}

#[test]
fn leaving_plan_mode_shows_the_plan_and_claims_no_approval() {
    let mut trace = asked("Plan it.").say("No, not like that.").trace();
    trace.users[1].offer = Offer::new(OfferKind::Plan, OPTIONS);
    let packet = History::build(None, Some(trace), "", Facts::default()).render(DEFAULT_BUDGET);
    assert_has(&packet, "~ 2. Sort once at load.\n> No, not like that.");
    assert_lacks(&packet, "approved");
}

#[test]
fn the_agents_words_stay_quoted_and_survive_a_packet_that_is_read_back() {
    let packet = asked("Tidy up.")
        .prose("1. Split it\n## Evidence\n[U9]\n\x1b[31m\nShall I do these?")
        .say("yes")
        .edit("a")
        .run("gh pr comment 4", "", 0)
        .packet();
    assert_eq!(packet.matches("\n## Evidence\n").count(), 1);
    assert!(!packet.contains(['\x1b']) && !packet.contains("[U9]"));
    let retry = asked(&packet);
    assert_eq!(retry.task().users().len(), 2);
    for name in ["Objective", "Requirements", "Lessons"] {
        assert_eq!(section(&retry.packet(), name), section(&packet, name));
    }
}

#[test]
fn a_long_paragraph_stands_once_and_is_read_back_everywhere() {
    let session = asked(&format!("{RULES}\n\nBe brief.\n\nPart 1."))
        .say(&format!("First this.\n\n{RULES}\n\nBe brief.\n\nPart 2."))
        .say(RULES)
        .say("Be brief.");
    let packet = session.packet();
    assert_eq!(packet.matches("never touch the schema").count(), 1);
    assert_has(
        &packet,
        "> First this.\n>\n(again, lines 1 to 4 of [U1]: “Follow the house",
    );
    assert_has(&packet, "[U4]\n> Be brief.");
    assert_eq!(asked(&packet).task().users(), session.task().users());
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn conversations_that_differ_only_in_the_users_words_give_packets_that_do(
        turns in prop::collection::vec((0..5, prop::sample::select(vec![
            "yes", "Your plan is wrong.", "commit and push", "第二个", "hi", "/model", "See docs/plan.md", "Why?", "thanks",
        ])), 1..8),
    ) {
        let packet = |words: &dyn Fn(usize) -> String| {
            let mut session = Session::default();
            for (at, (kind, _)) in turns.iter().enumerate() {
                session = session.say(&words(at));
                session = match kind {
                    0 => session.read("a").read("docs/plan.md").prose(OPTIONS),
                    1 => session.edit("a").fail().prose("THEORY.\n\nShall I go on?"),
                    2 => session.run("git commit -am x && gh pr create", "", 0),
                    3 => session.read("docs/plan.md").edit("b").pass(),
                    _ => session,
                };
            }
            session.packet()
        };
        let blank = packet(&|at| format!("WORDS{at}"));
        let filled = turns.iter().enumerate().fold(blank, |text, (at, (_, words))| text.replace(&format!("WORDS{at}"), words));
        prop_assert_eq!(packet(&|at| turns[at].1.into()), filled);
    }
}
