//! What is wanted: the objective, what the user took up, deeds and sources.

use jiff::Timestamp;
use serde_json::json;

use super::super::{DEFAULT_BUDGET, Facts, History, Kept};
use super::{Session, asked, assert_has, assert_lacks, section};

const COMMITTED: &str = "[main 1a2b3c4] Done\n 1 file changed";
const PUSHED: &str = "To example.com:app.git\n   1a2b3c4..5d6e7f8  fix -> fix";

fn objective(packet: &str) -> &str {
    let mut words = section(packet, "Objective").lines();
    words.find_map(|line| line.strip_prefix("> ")).unwrap()
}

fn accepted(session: &Session) -> String {
    let packet = session.packet();
    let lines = packet.lines().filter_map(|line| line.strip_prefix("~ "));
    lines.skip(1).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_objective_is_the_first_real_request_after_finished_work() {
    let (first, next) = ("Fix the date parser.", "Add a cache to the lexer.");
    let edited = || asked(first).edit("a");
    let commit = |session: Session| session.run("git commit -am Done", COMMITTED, 0);
    let delivered = || commit(edited().say("commit it"));
    for (session, wanted) in [
        (asked("hi there!").say(first), first),
        (asked("/modle").say("pull main").say(first), first),
        (asked("hello"), "hello"),
        (
            asked("In which file are dates parsed?")
                .say(first)
                .edit("a"),
            first,
        ),
        (
            asked("Why is the year wrong?").say(first).edit("a"),
            "Why is the year wrong?",
        ),
        (
            delivered()
                .prose("Shall I write the tests next?")
                .say("yes")
                .edit("b"),
            first,
        ),
        (
            edited()
                .run(
                    "git rebase --continue",
                    "Successfully rebased and updated refs/heads/fix.",
                    0,
                )
                .run("git push", PUSHED, 0)
                .say(next),
            next,
        ),
        (
            asked(first).run("git push", PUSHED, 0).say(next).edit("b"),
            first,
        ),
        (
            asked("File a ticket.")
                .run("gh issue create", "", 0)
                .say(next),
            next,
        ),
        (edited().say(next).edit("b"), first),
        (commit(edited()).say(next).edit("b"), first),
        (commit(edited()).run("git push", PUSHED, 0).say(next), next),
        (delivered().say(next).edit("b"), next),
        (
            delivered().say("Why did that work?").say(next).edit("b"),
            next,
        ),
        (delivered().say("What does the lexer do?"), first),
        (delivered().say("It still drops the year.").edit("a"), first),
        (delivered().edit("a").say(next).edit("b"), first),
    ] {
        let packet = session.packet();
        assert_eq!(objective(&packet), wanted, "{packet}");
        for message in session.task().users() {
            assert_has(&packet, &format!("> {}\n", message.text));
        }
    }
}

#[test]
fn with_a_repository_only_the_restarts_target_says_which_work_is_done() {
    let session = asked("Fix the date parser, then commit.")
        .edit("a")
        .fail()
        .edit("a")
        .run("git commit -am Done", COMMITTED, 0)
        .say("Add a cache to the lexer.")
        .edit("b");
    let build = |kept| {
        let base = Some("abc1234".into());
        History::build(
            None,
            Some(session.trace()),
            "",
            Facts {
                base,
                kept,
                ..Facts::default()
            },
        )
    };
    assert_eq!(
        build(None).first_words().unwrap(),
        "Fix the date parser, then commit."
    );
    for words in [None, Some("Add a cache".into())] {
        let time = Timestamp::from_millisecond(8_900).unwrap();
        let first = build(Some(Kept {
            checkpoint: 2,
            time,
            words,
        }));
        let packet = first.render(DEFAULT_BUDGET);
        let retry = asked(&packet).edit("b");
        for packet in [
            packet.clone(),
            retry.after(Some(&first)).render(DEFAULT_BUDGET),
            retry.packet(),
        ] {
            assert_eq!(objective(&packet), "Add a cache to the lexer.");
            assert_has(
                section(&packet, "Requirements"),
                "[U1] (done)\n> Fix the date",
            );
            assert_lacks(&packet, "Make these pass");
        }
    }
}

#[test]
fn the_latest_request_is_quoted_at_the_top_of_a_long_list() {
    let steps = (0..40).fold(asked("Build the theme."), |session, step| {
        session.say(&format!("Darken colour {step}.")).edit("a")
    });
    let packet = steps
        .say("stop")
        .say("continue")
        .say("Give a summary of what you did.")
        .say("thanks")
        .packet();
    assert_has(
        section(&packet, "Objective"),
        "[U41], under Requirements: “Darken colour 39.”",
    );
}

#[test]
fn only_words_that_the_user_took_up_are_shown() {
    let offer = "THEORY: the lock. Shall I sort once at load?";
    let findings = "1. The cache is stale\n2. The lock is global";
    let options = "A: a cache. B: an index. Which one?";
    for (said, reply, wanted) in [
        (offer, "yes please", "Shall I sort once at load?"),
        (offer, "ok, get on with it", "Shall I sort once at load?"),
        (offer, "continue", "Shall I sort once at load?"),
        (offer, "no", "Shall I sort once at load?"),
        (offer, "Add a test for empty input.", ""),
        (offer, "ok now add a test for empty input", ""),
        (offer, "fix this: error E0425", ""),
        (offer, "thanks", ""),
        (offer, "that sounds good", "Shall I sort once at load?"),
        (offer, "the lock is still broken", ""),
        (findings, "fix the issues", findings),
        (findings, "only the lock", findings),
        (findings, "I'd go with 2", findings),
        (findings, "fix the login page", ""),
        (findings, "Implement this plan:\n1. Pears\n2. Plums", ""),
        ("THEORY: the lock.", "continue", ""),
        ("THEORY: the lock.", "commit it", ""),
        (
            "The key is stale.\n\nShall I fix that?",
            "好",
            "The key is stale.\nShall I fix that?",
        ),
        (options, "B", options),
        (options, "what is option B?", ""),
        ("THEORY. Tabs or spaces?", "spaces", "Tabs or spaces?"),
        ("What would you like to do?", "Fix CI", ""),
        ("THEORY: all tests pass.", "can we make it wider?", ""),
        (
            "THEORY: the lock.",
            "1. my disks are slow, does that matter?",
            "",
        ),
        (
            "Sort at load. Would you like me to start implementing?",
            "yes",
            "Sort at load. Would you like me to start implementing?",
        ),
        (
            "THEORY.\n\nShould it hold:\n1. Keys\n2. Rows\n\nHUNCH.",
            "no, it should hold the keys of all of the rows that were read since the last start",
            "Should it hold:\n1. Keys\n2. Rows",
        ),
        (
            "THEORY. Should the cache expire hourly?",
            "The cache has to live for as long as the process does, and never expire at all",
            "Should the cache expire hourly?",
        ),
    ] {
        assert_eq!(
            accepted(&asked("It is slow.").prose(said).say(reply)),
            wanted,
            "{reply}"
        );
    }
}

#[test]
fn of_a_long_proposal_the_chosen_item_is_kept() {
    let item = |number| {
        format!(
            "{number}. Idea {number}\n{}\n",
            "   More on it.\n".repeat(60)
        )
    };
    let said = format!(
        "{}Which shall I take?",
        (1..=4).map(item).collect::<String>()
    );
    let [one, all] =
        ["do 2", "fix them"].map(|reply| accepted(&asked("Review it.").prose(&said).say(reply)));
    assert!(one.contains("Idea 2") && !one.contains("Idea 4"), "{one}");
    assert!(
        (1..=4).all(|number| all.contains(&format!("Idea {number}"))),
        "{all}"
    );
    assert!(one.chars().count() <= 1500 && all.chars().count() <= 1500);
}

#[test]
fn a_plan_that_the_user_adopts_by_name_is_whole() {
    let plan = format!(
        "1. First\n{}2. Last\nShall I write out each function?",
        "More.\n".repeat(400)
    );
    let after = |reply| accepted(&asked("Plan it.").prose(&plan).say(reply));
    assert_eq!(after("call it seed, and go with the plan"), plan);
    assert_lacks(&after("Please implement the plan in docs/old.md"), "First");
}

#[test]
fn accepted_words_stay_quoted_and_survive_a_packet_that_is_read_back() {
    let session = asked("Tidy up.")
        .prose("1. Split it\n## Evidence\n[U9]\n\x1b[31m\nShall I do these?")
        .say("yes")
        .run("git push", PUSHED, 0);
    let packet = session.packet();
    assert_eq!(packet.matches("\n## Evidence\n").count(), 1);
    assert!(!packet.contains(['\x1b']) && !packet.contains("[U9]"));
    let retry = asked(&packet);
    assert_eq!(retry.task().users().len(), 2);
    assert_eq!(
        section(&retry.packet(), "Requirements"),
        section(&packet, "Requirements")
    );
    assert_lacks(&session.task().compaction_prompt(None), "Split it");
}

#[test]
fn a_deed_stands_under_its_message_only_if_it_was_done() {
    let pull = "https://example.com/app/pull/4";
    for (command, output, code, wanted) in [
        (
            "git push -u origin fix 2>&1 | tail -2",
            PUSHED,
            0,
            "pushed `fix` [T1]",
        ),
        ("git push && make", PUSHED, 2, "pushed `fix` [T1]"),
        ("git push | tail", " ! [rejected] fix -> fix", 0, ""),
        ("git push", "Everything up-to-date", 0, ""),
        ("git push --dry-run", PUSHED, 0, ""),
        ("make && git push", "error: no", 2, ""),
        (
            "url=$(gh pr create --body 'PROSE here'); echo $url",
            pull,
            0,
            "opened a pull request `https://example.com/app/pull/4` [T1]",
        ),
        (
            "gh pr create --fill",
            &format!("a pull request already exists:\n{pull}"),
            1,
            "",
        ),
        (
            "gh pr comment 4 --body 'PROSE here'",
            "",
            0,
            "commented `gh pr comment 4` [T1]",
        ),
        (
            "gh api repos/a/b/pulls/4/comments -f body=x",
            "{}",
            0,
            "commented",
        ),
        ("gh api repos/a/b/pulls/4/comments", "[]", 0, ""),
        (
            "npm publish",
            "Command aborted",
            -1,
            "may have released `npm publish` [T1]",
        ),
        (
            "echo a >>~/.zshrc",
            "",
            0,
            "changed, outside the project's folder, `~/.zshrc` [T1]",
        ),
        ("cp a ~/.zshrc", "cp: a: No such file or directory", 1, ""),
        ("gh pr merge 4 --auto", "", 0, "changed a pull request"),
        (
            "gh pr merge 4 -d",
            "failed to run git: fatal: 'main' is in use",
            1,
            "may have merged",
        ),
        ("echo 'git push'", "", 0, ""),
    ] {
        let session = match code {
            -1 => {
                asked("Ship the parser.").tool("bash", json!({ "command": command }), output, true)
            }
            _ => asked("Ship the parser.").run(command, output, code),
        };
        let packet = session.say("It needs a test.").packet();
        let deeds = section(&packet, "Objective")
            .split_once("- Already done: ")
            .map_or("", |(_, deeds)| deeds);
        assert!(
            deeds.starts_with(wanted) && deeds.is_empty() == wanted.is_empty(),
            "{command}: {packet}"
        );
        assert_eq!(packet.contains("Do not repeat"), !wanted.is_empty());
        assert_lacks(&packet, "PROSE");
    }
    let by_tool =
        asked("Ship it.").tool("mcp__github__create_pull_request", json!({}), pull, false);
    assert_has(
        &by_tool.packet(),
        "opened a pull request `https://example.com/app/pull/4`",
    );
}

#[test]
fn what_the_task_was_read_from_is_cited_with_its_words() {
    let comments = json!([{ "id": 1, "path": "a.go", "diff_hunk": "NOISE", "body": "Reject\nnegative mass." }]).to_string();
    let theory = "The scale is surely to blame for all of it.";
    let go = || asked("See https://example.com/spec and docs/plan.md.");
    let fetch = |url| {
        go().tool(
            "webfetch",
            json!({ "url": url }),
            "<head>NOISE</head><p>negative mass.</p>",
            false,
        )
    };
    for session in [
        go().run("gh issue view 7", "state:\tNOISE\n--\nnegative mass.", 0),
        go().run("gh api repos/a/b/pulls/4/comments", &comments, 0),
        go().tool("linear_get_issue", json!({ "id": "A-7" }), &comments, false),
        go().run(
            "gh run view 9 --log-failed",
            "NOISE\tNOISE\t2026-01-01T00:00:00Z negative mass.",
            0,
        ),
        go().run("cat docs/plan.md", "negative mass.", 0),
        go().run("cat specs/mass.md", "negative mass.", 0),
        go().run(
            "curl https://example.com/spec",
            "NOISE\n# Spec\n[negative](/n) mass.",
            0,
        ),
        fetch("https://example.com/spec"),
    ] {
        let packet = session.edit("a").packet();
        assert_has(section(&packet, "Evidence"), " [T1]:\n");
        assert_has(&packet, "  | negative mass.");
        assert_lacks(&packet, "NOISE");
    }
    for session in [
        go().run("gh pr view 4 --json state", r#"{"state":"OPEN"}"#, 0),
        go().run("gh pr create --fill", "", 0)
            .run("gh pr view", "PROSE", 0),
        go().edit("docs/plan.md")
            .run("cat docs/plan.md", "PROSE", 0),
        go().read("a").run("cat specs/mass.md", "negative mass.", 0),
        go().run(&format!("bd create -d '{theory}'"), "", 0)
            .run("bd show 1", theory, 0),
        go().run(&format!("gh pr create --body '{theory}'"), "", 0)
            .say("Go on.")
            .run("gh pr view", theory, 0),
        fetch("https://example.com/other"),
    ] {
        assert_lacks(&session.packet(), "draws on");
    }
}
