//! Deeds, installs and sources.

use serde_json::json;

use super::{asked, assert_has, assert_lacks, section};

const PUSHED: &str = "To example.com:app.git\n   1a2b3c4..5d6e7f8  fix -> fix";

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
        let deeds = section(&packet, "Requirements")
            .split_once("- No restart takes this back: ")
            .map_or("", |(_, deeds)| deeds);
        assert!(
            deeds.starts_with(wanted) && deeds.is_empty() == wanted.is_empty(),
            "{command}: {packet}"
        );
        assert_eq!(packet.contains("Do not do that twice"), !wanted.is_empty());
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
        go().read("a").tool(
            "webfetch",
            json!({ "url": "https://example.com/other" }),
            "negative mass.",
            false,
        ),
        go().run("cat docs/plan.md", "negative mass.", 0)
            .edit("docs/plan.md"),
    ] {
        assert_lacks(&session.packet(), "The agent read");
    }
}

#[test]
fn what_was_installed_is_said_to_stay() {
    let stays = |session: super::Session| {
        let packet = session.packet();
        let line = section(&packet, "Retry plan")
            .lines()
            .find(|line| line.contains("installed"));
        line.and_then(|line| Some(line.split_once(": ")?.1.to_owned()))
    };
    for (command, code, wanted) in [
        (
            "npm install left-pad | tail",
            0,
            Some("`npm install left-pad` [T1]."),
        ),
        (
            "cd ui && pnpm add -D vitest && pnpm test",
            1,
            Some("`pnpm add -D vitest` [T1]."),
        ),
        (
            "python3 -m pip install httpx",
            0,
            Some("`python3 -m pip install httpx` [T1]."),
        ),
        (
            "uv pip uninstall httpx",
            0,
            Some("`uv pip uninstall httpx` [T1]."),
        ),
        ("npm install left-pda", 1, None),
        ("npm install --dry-run left-pad", 0, None),
        ("npm install", 0, None),
        ("pip install -r requirements.txt", 0, None),
    ] {
        assert_eq!(
            stays(asked("Go.").run(command, "", code)).as_deref(),
            wanted,
            "{command}"
        );
    }
    let install = serde_json::json!({ "command": "npm install left-pad" });
    let stopped = asked("Go.").tool("bash", install, "Command aborted", true);
    assert_eq!(stays(stopped), None);
    let listed = asked("Go.")
        .edit("ui/package.json")
        .run("npm install", "", 0);
    assert_eq!(stays(listed).unwrap(), "`npm install` [T2].");
}
