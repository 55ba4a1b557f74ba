//! Writes the Lessons: orders of events, never causes.

use std::collections::HashSet;

use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{cite_all, clip, code, listed, whole_code};
use super::wording::{cite_run, cite_runs, name, whole_name};
use crate::analysis::facts::{Facts, Finding};
use crate::analysis::failures::Failure;
use crate::analysis::lessons::{self, Story, Turnabout};
use crate::analysis::runs::{Change, Run, Runs};

pub(super) fn write(sheet: &mut Sheet, runs: &Runs, failures: &[Failure], facts: &[&Facts]) {
    let mut add =
        |rank, lesson: String| sheet.add(Item::new(Section::Lessons, rank, format!("- {lesson}")));
    for lesson in facts
        .iter()
        .rev()
        .flat_map(|it| &it.findings)
        .filter_map(bisect)
    {
        add(Rank::Urgent, lesson);
    }
    for missing in lessons::missing(runs) {
        let sequel = missing.rerun.map_or_else(String::new, |run| {
            format!(" The same command ran later {}.", cite_run(run))
        });
        add(
            Rank::Important,
            format!(
                "{}: command not found here {}.{sequel}",
                code(missing.program),
                cite_runs(&missing.runs)
            ),
        );
    }
    for story in lessons::stories(runs, failures) {
        add(Rank::Important, tell(&story));
    }
}

fn bisect(finding: &Finding) -> Option<String> {
    let Finding::Bisect {
        command,
        first_bad,
        words,
        files,
    } = finding
    else {
        return None;
    };
    let request = words.as_deref().map_or_else(String::new, |words| {
        format!(" ({})", code(&clip(words, 80)))
    });
    let changed = match files.is_empty() {
        true => String::new(),
        false => format!(
            ", which changed {}",
            listed(files.iter().map(|path| code(path)), 6)
        ),
    };
    let cause = match first_bad {
        Some(turn) => format!("before turn {turn}{request} and failed after that turn"),
        None => "until an edit outside the recorded turns".into(),
    };
    Some(format!(
        "By a bisect, {} passed {cause}{changed}.",
        whole_code(command)
    ))
}

fn tell(story: &Story) -> String {
    let last = story.last;
    // A variable or a wrapper may be all that made the difference.
    let other_name = |run: &Run| (run.text != last.text).then(|| whole_name(run));
    let mut sentences = Vec::new();
    if let Some(broke) = &story.broke {
        let subject = other_name(broke.from).unwrap_or("It".into());
        sentences.push(format!(
            "{subject} passed {}, then failed {} {}.",
            cite_run(broke.from),
            cite_run(broke.to),
            between(broke)
        ));
    }
    if let Some(outlasted) = &story.outlasted {
        let (runs, edits) = (cite_runs(&outlasted.runs), edits(outlasted.edits));
        sentences.push(match outlasted.is_the_same {
            true => format!("The same failure {runs} survived {edits}."),
            false => format!("It kept failing {runs} through {edits}."),
        });
    }
    if let Some(run) = story.earlier_attempt {
        let (one, other) = (run.attempt, last.attempt);
        sentences.push(format!(
            "The changes of attempts {one} {} and {other} {} both left this failure.",
            cite_run(run),
            cite_run(last)
        ));
    }
    if let Some(mended) = &story.mended {
        let subject = other_name(mended.to).map_or_else(String::new, |name| name + " ");
        sentences.push(format!(
            "It failed {}, then {subject}passed {} {}.",
            cite_run(last),
            cite_run(mended.to),
            between(mended)
        ));
    }
    let is_named = |test: &&str| name(last).contains(test);
    let tests = match last.tests.iter().all(is_named) {
        true => String::new(),
        false => format!(" ({})", listed(last.tests.iter().map(|test| code(test)), 2)),
    };
    format!("{}{tests}: {}", name(last), sentences.join(" "))
}

fn between(turnabout: &Turnabout) -> String {
    match turnabout.is_undisturbed {
        true if turnabout.from.text == turnabout.to.text => {
            "with no edit recorded in between".into()
        }
        true => "on the same files".into(),
        false => format!("after {}", edits(turnabout.edits)),
    }
}

/// `2 edits to a, b [T3] [T4]`.
fn edits(all: &[Change]) -> String {
    const UNSEEN: &str = "work that the transcript does not show";
    let seen: Vec<&Change> = all
        .iter()
        .filter(|it| it.call.is_some() || !it.paths.is_empty())
        .collect();
    let mut named = HashSet::new();
    let paths: Vec<&String> = seen
        .iter()
        .flat_map(|it| &it.paths)
        .filter(|path| named.insert(*path))
        .collect();
    let files = listed(paths.into_iter().map(|path| code(path)), 3);
    let place = match () {
        _ if files.is_empty() => "from the shell".into(),
        _ if seen.iter().any(|it| it.has_unnamed) => format!("to {files} or from the shell"),
        _ => format!("to {files}"),
    };
    let noun = match seen.len() {
        0 => return UNSEEN.into(),
        1 => "an edit".into(),
        many => format!("{many} edits"),
    };
    let calls: Vec<u32> = seen.iter().filter_map(|it| Some(it.call?.number)).collect();
    let edits = format!("{noun} {place} {}", cite_all(&calls));
    let rest = if seen.len() < all.len() {
        format!(", and {UNSEEN}")
    } else {
        String::new()
    };
    format!("{}{rest}", edits.trim_end())
}
