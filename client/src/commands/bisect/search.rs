//! Which stage to try next. It runs nothing.

use pi_refactor_protocol::StageKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Passed,
    Failed,
    /// The stage cannot be judged.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conclusion {
    PassesNow,
    NeverPassed,
    /// Every stage between the two was skipped.
    Broke {
        last_good: usize,
        first_bad: usize,
    },
    /// Too much was skipped.
    Undecided,
}

/// `judge` gets a stage's position. It is asked about the two ends first, and about none twice.
pub(super) fn search<E>(
    kinds: &[StageKind],
    mut judge: impl FnMut(usize) -> Result<Verdict, E>,
) -> Result<Conclusion, E> {
    let mut untried: Vec<_> = (0..kinds.len()).collect();
    let mut first_bad = loop {
        let Some(latest) = untried.pop() else {
            return Ok(Conclusion::Undecided);
        };
        match judge(latest)? {
            Verdict::Passed if latest + 1 == kinds.len() => return Ok(Conclusion::PassesNow),
            Verdict::Passed => return Ok(Conclusion::Undecided),
            Verdict::Failed => break latest,
            Verdict::Skipped => {}
        }
    };
    let mut last_good = loop {
        if untried.is_empty() {
            return Ok(Conclusion::NeverPassed);
        }
        let earliest = untried.remove(0);
        match judge(earliest)? {
            Verdict::Passed => break earliest,
            Verdict::Failed => return Ok(Conclusion::NeverPassed),
            Verdict::Skipped => {}
        }
    };
    while let Some(stage) = middle(&untried, kinds) {
        match judge(stage)? {
            Verdict::Passed => last_good = stage,
            Verdict::Failed => first_bad = stage,
            Verdict::Skipped => {}
        }
        untried.retain(|other| *other != stage && last_good < *other && *other < first_bad);
    }
    Ok(Conclusion::Broke {
        last_good,
        first_bad,
    })
}

/// Turns and steps come first, so that changes between them cost one more run at most.
fn middle(untried: &[usize], kinds: &[StageKind]) -> Option<usize> {
    let between = [StageKind::BetweenTurns, StageKind::BetweenSteps];
    let is_turn = |stage: &usize| !between.contains(&kinds[*stage]);
    let turns: Vec<_> = untried.iter().copied().filter(is_turn).collect();
    let candidates = if turns.is_empty() { untried } else { &turns };
    candidates
        .get(candidates.len().saturating_sub(1) / 2)
        .copied()
}

#[cfg(test)]
mod tests {
    use super::StageKind::{BetweenTurns, Start, Turn};
    use super::*;

    fn run(kinds: &[StageKind], first_bad: usize, skipped: &[usize]) -> (Conclusion, usize) {
        let mut runs = 0;
        let conclusion = search(kinds, |stage| {
            runs += 1;
            Ok::<_, ()>(match stage {
                _ if skipped.contains(&stage) => Verdict::Skipped,
                _ if stage < first_bad => Verdict::Passed,
                _ => Verdict::Failed,
            })
        });
        (conclusion.unwrap(), runs)
    }

    fn broke(last_good: usize, first_bad: usize) -> Conclusion {
        Conclusion::Broke {
            last_good,
            first_bad,
        }
    }

    #[test]
    fn sixteen_turns_take_six_runs_and_changes_between_them_one_more() {
        for (each, most_runs) in [(&[Turn][..], 6), (&[BetweenTurns, Turn], 7)] {
            let kinds = [vec![Start], each.repeat(16)].concat();
            for first_bad in 1..kinds.len() {
                let (conclusion, runs) = run(&kinds, first_bad, &[]);
                assert_eq!(conclusion, broke(first_bad - 1, first_bad));
                assert!(runs <= most_runs, "{runs} runs to find {first_bad}");
            }
        }
    }

    #[test]
    fn the_ends_decide_first_and_skips_widen_the_answer() {
        let kinds = [Start, Turn, Turn, Turn, Turn];
        assert_eq!(run(&kinds, 9, &[]), (Conclusion::PassesNow, 1));
        assert_eq!(run(&kinds, 0, &[]), (Conclusion::NeverPassed, 2));
        assert_eq!(run(&kinds, 3, &[0, 4]).0, broke(2, 3));
        assert_eq!(run(&kinds, 2, &[2]).0, broke(1, 3));
        assert_eq!(run(&kinds, 4, &[4]).0, Conclusion::Undecided);
        assert_eq!(run(&kinds, 1, &[0, 1, 2, 3, 4]).0, Conclusion::Undecided);
    }
}
