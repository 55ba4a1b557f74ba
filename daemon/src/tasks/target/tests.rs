use std::collections::{BTreeMap, BTreeSet};

use super::carry;
use super::commit::{HeadMove, Landing};
use super::file::{self, Author, Edit, History, Merges};
use super::first_turn::{self, TurnFacts};
use crate::error::Result;
use crate::git::{Ancestor, Ancestry, Arrival, Head, ObjectId, RefName, RepoPath};
use crate::store::{Side, merge_lines};
use crate::tasks::steps::HeadOwner;
use crate::worktree::{Merged, PathChange};

/// Each letter of a version is a line, far from the others. The first commit has dots alone.
struct Letters;

impl Merges for Letters {
    type Version = String;

    fn is_like(one: &String, other: &String) -> bool {
        one == other
    }

    fn merge(
        &mut self,
        ours: &String,
        [before, after]: [&String; 2],
        winner: Side,
    ) -> Result<Merged<String>> {
        let [before, ours, after] = [before, ours, after].map(|letters| {
            let lines = letters
                .char_indices()
                .map(|(at, letter)| format!("{letter}{at}\nkeep\napart {at}\nkeep\nkeep\n"));
            lines.collect::<String>().into_bytes()
        });
        let merged = merge_lines(&before, &ours, &after, winner).unwrap();
        let text = String::from_utf8(merged.bytes).unwrap();
        Ok(Merged {
            version: text.lines().step_by(5).map(|line| &line[..1]).collect(),
            has_conflict: merged.has_conflict,
        })
    }

    fn may_have_lines_of(&mut self, version: &String, [start, end]: &[String; 2]) -> Result<bool> {
        let mut lines = itertools::izip!(version.chars(), start.chars(), end.chars());
        Ok(lines.any(|(line, start, end)| line == end && line != start))
    }
}

/// `day` is the file's versions in turn, each after its author's mark: `s` for a step, `u` for the user, `f` for a
/// formatter, `S` for the user's staging of it, and `c` for a commit of theirs, which leaves the disk alone.
fn subtracted(day: &str, winner: Side) -> (String, String, Option<Author>) {
    let (mut disk, mut index, mut commit) =
        (day[..3].to_owned(), "...".to_owned(), "...".to_owned());
    let mut edits = Vec::new();
    for (mark, version) in day
        .split(' ')
        .skip(1)
        .map(|event| event.split_once(':').unwrap())
    {
        let before = (disk.clone(), index.clone(), commit.clone());
        match mark {
            "c" => (index, commit) = (version.into(), version.into()),
            "S" => index = version.into(),
            _ => disk = version.into(),
        }
        edits.push(Edit {
            author: match mark {
                "s" => Author::Step,
                "f" => Author::Aftermath,
                _ => Author::Other,
            },
            change: PathChange {
                disk: [before.0, disk.clone()],
                index: [before.1, index.clone()],
                stages: mark == "S",
            },
            ancestors: [before.2, commit.clone()].map(carry::Ancestor::exactly),
            made_staying_commit: false,
            is_taken_back: false,
        });
    }
    let history = History {
        edits,
        on_disk: disk,
        in_index: index,
        ancestor: carry::Ancestor::exactly(commit.clone()),
        stays: commit,
    };
    let outcome = file::subtract(&mut Letters, &history, winner).unwrap();
    (outcome.on_disk, outcome.in_index, outcome.conflict)
}

#[test]
fn a_file_loses_the_steps_and_keeps_the_rest() {
    for (day, on_disk, in_index, conflict) in [
        ("... s:a.. s:ab.", "...", "...", None),
        ("... s:a.. u:au. s:aub", ".u.", "...", None),
        // The agent wipes the user's edit, and the user pulls.
        ("u.. s:... c:..t u:..t", "u.t", "..t", None),
        // Stash, pull and pop.
        ("... s:a.. u:... c:..t u:..t u:a.t", "..t", "..t", None),
        // All of it is committed, half of it, or an earlier form of it.
        ("... s:a.. s:b.. c:b..", "b..", "b..", None),
        ("... s:ab. c:a..", "a..", "a..", None),
        ("... s:a.. c:a.. s:b..", "a..", "a..", None),
        ("... s:a.. u:au. S:au. s:aub", ".u.", ".u.", None),
        // A step that takes another back leaves nothing to conflict with.
        ("... s:a.. s:... u:u..", "u..", "...", None),
        ("... s:a.. u:a.u s:..u u:u.u", "u.u", "...", None),
        ("... s:a.. u:... s:.b. u:ab.", "...", "...", None),
        // The agent stashes its work, and the user pops it.
        ("... s:a.. s:... u:a.u", "..u", "...", None),
        // The user undoes steps by hand, and later writes there.
        ("... s:a.. s:ab. u:... u:u..", "u..", "...", None),
        ("... s:a.. s:ab. u:a.. u:au. s:aub", ".u.", "...", None),
        (
            "... s:a.. u:... u:a.. u:u..",
            "...",
            "...",
            Some(Author::Other),
        ),
        ("... s:a.. u:u.u", "..u", "...", Some(Author::Other)),
        ("... s:a.. f:A..", "...", "...", Some(Author::Aftermath)),
        (
            "... s:a.. f:A.. u:A.u",
            "..u",
            "...",
            Some(Author::Aftermath),
        ),
        ("... s:a.. f:A.. u:u..", "...", "...", Some(Author::Other)),
    ] {
        let expected = (on_disk.into(), in_index.into(), conflict);
        assert_eq!(subtracted(day, Side::Theirs), expected, "{day}");
    }
    assert_eq!(subtracted("... s:ab. u:ub.", Side::Ours).0, "u..");
    assert_eq!(subtracted("... s:ab. f:Ab.", Side::Ours).0, "...");
}

#[test]
fn the_ancestor_has_just_the_hunks_that_the_staying_commit_holds() {
    for (story, later, stays, expected) in [
        ("a rebase", "m..", "m.t", "m.."),
        ("an amend that drops a hunk", "m.d", "m..", "m.."),
        ("or rewords one", "m..", "M..", "m.."),
        ("a reset", "m..", "...", "..."),
        ("the agent's commit on top", "m.. ma.", "m.t", "m.."),
        ("at the same line", "m.. a..", "m.t", "m.."),
        ("and squashed into it", "m.. ma.", "mat", "ma."),
        ("with the one beneath dropped", "m.. ma.", ".at", ".a."),
    ] {
        let later: Vec<_> = later.split(' ').map(String::from).collect();
        let found =
            carry::Ancestor::find(&mut Letters, &"...".into(), &later, &stays.into(), false);
        assert_eq!(found.unwrap().version, expected, "{story}");
    }
}

fn id(name: &str) -> ObjectId {
    ObjectId::parse(format!("{:0>40}", hex::encode(name)).as_bytes()).unwrap()
}

/// A commit is `name<parent+parent`. One whose name begins with `t` is a teammate's, one with `o` is older than the task,
/// and `x'` is a rebase's copy of `x`. A move is `mark:commit` or `mark:commit@branch`: `s` for a step's, else the user's.
fn stays(commits: &str, moves: &str) -> Head {
    let commit = |text: &str| {
        let (name, parents) = text.split_once('<').unwrap();
        Ancestor {
            id: id(name),
            parents: parents.split('+').map(id).collect(),
            committed: if name.starts_with('o') && !name.ends_with('\'') {
                0
            } else {
                100
            },
            identity: name.trim_end_matches('\'').into(),
            is_published: name.starts_with(['t', 'p']),
            arrival: Some(match name {
                _ if name.starts_with('t') => Arrival::Visited,
                _ if name.ends_with('\'') => Arrival::Rebased,
                _ => Arrival::Made,
            }),
        }
    };
    let ancestry = Ancestry::new(
        commits.split(' ').rev().map(commit).collect(),
        Some(id("0")),
    );
    let events: Vec<_> = moves
        .split(' ')
        .map(|event| event.split_once(':').unwrap())
        .collect();
    let heads: Vec<_> = events.iter().map(|(_, place)| head(place)).collect();
    let moves: Vec<_> = (1..heads.len())
        .map(|at| HeadMove {
            from: &heads[at - 1],
            to: &heads[at],
            owner: if events[at].0 == "s" {
                HeadOwner::Step
            } else {
                HeadOwner::Outside
            },
            is_in_doubt: false,
            seconds: 50..=150,
        })
        .collect();
    Landing::find(&heads[0], &moves, &BTreeMap::new(), &ancestry).head
}

fn head(place: &str) -> Head {
    let (commit, branch) = place.split_once('@').unwrap_or((place, "main"));
    Head {
        commit: id(commit),
        branch: Some(RefName::branch(branch)),
    }
}

#[test]
fn the_commit_that_stays_has_everyones_commits_but_the_tasks() {
    for (story, commits, moves, expected) in [
        ("the agent commits", "a<0", ":0 s:a", "0"),
        ("and pushes", "p<0", ":0 s:p", "0"),
        (
            "the user commits on top",
            "a<0 u<a b<u",
            ":0 s:a u:u s:b",
            "u",
        ),
        (
            "the user switches to a new branch",
            "a<0",
            ":0 s:a u:a@new",
            "0@new",
        ),
        ("and away and back", "a<0 o<0", ":0 s:a u:o@old u:a", "0"),
        ("the agent pulls", "t<0 a<t", ":0 s:t s:a", "t"),
        ("with a merge", "a<0 t<0 m<a+t", ":0 s:a s:m", "t"),
        (
            "with a merge of the user's commit",
            "o<0 t<0 m<o+t",
            ":o s:m",
            "m",
        ),
        (
            "with a rebase of it",
            "o<0 a<o t<0 o'<t a'<o'",
            ":o s:a s:a'",
            "o'",
        ),
        (
            "the user pulls with a rebase",
            "a<0 t<0 a'<t",
            ":0 s:a u:a'",
            "t",
        ),
        (
            "the agent looks at a teammate's branch",
            "t<0",
            ":0 s:t@theirs",
            "0",
        ),
        (
            "or resets to it, over the user's commit",
            "o<0 t<0",
            ":o s:t",
            "o",
        ),
        ("or merges a branch of the user's", "o<0", ":0 s:o", "0"),
        ("or rebases on one", "o1<0 o2<0 o1'<o2", ":o1 s:o1'", "o1"),
        (
            "or merges a teammate's into the user's",
            "o<0 a<o t<0 m<a+t",
            ":o s:a s:m",
            "o",
        ),
        (
            "or drops the user's commit",
            "o<0",
            ":o s:0 u:0@new",
            "o@new",
        ),
        (
            "the user comes to a branch that the agent saw",
            "o<0",
            ":0 s:o@old s:0 u:o@old",
            "o@old",
        ),
    ] {
        assert_eq!(stays(commits, moves), head(expected), "{story}");
    }
}

/// Each turn is the letters of its files. After `!` all work so far is committed by the user, after `=` it is taken back,
/// and before `^` the agent has just committed it.
fn turns(day: &str) -> Vec<TurnFacts> {
    let turn = |text: &str| TurnFacts {
        files: text
            .matches(char::is_alphabetic)
            .map(RepoPath::new)
            .collect(),
        is_committed: text.contains('!'),
        is_clear_so_far: text.contains(['!', '=']),
        follows_own_commit: text.starts_with('^'),
    };
    day.split(' ').map(turn).collect()
}

#[test]
fn a_task_begins_after_settled_work_and_may_begin_after_work_that_stands_apart() {
    for (day, first) in [
        ("a a", None),
        ("a! b", Some(1)),
        ("a! b! = c", Some(2)),
        ("a! b!", Some(1)),
        ("a= a", None),
        ("a! b= b", Some(1)),
    ] {
        assert_eq!(first_turn::after_settled_work(&turns(day)), first, "{day}");
    }
    for (day, likely) in [
        ("- a ab bc -", &[][..]),
        ("a b b", &[1]),
        ("a - b c", &[2, 3]),
        ("a ^a a", &[1]),
        ("a ^ b", &[1]),
        ("a b ab", &[1]),
    ] {
        assert_eq!(
            first_turn::likely_starts(&turns(day), &BTreeSet::new()),
            likely,
            "{day}"
        );
    }
}
