//! The intervals that the present rests on. An undo or a rewind takes away all that came after the state that it goes to.

use std::collections::HashSet;
use std::ops::Range;

use jiff::Timestamp;

use crate::tasks::steps::{HeadOwner, Interval};

/// `began` is the time of the state before the first.
pub(crate) fn standing(intervals: &[Interval], began: Timestamp) -> Vec<&Interval> {
    passing_over(intervals, began, |_| true)
}

pub(super) fn standing_times(
    intervals: &[Interval],
    began: Timestamp,
) -> HashSet<Range<Timestamp>> {
    let standing = standing(intervals, began).into_iter();
    standing.map(|it| it.times.clone()).collect()
}

/// For ignored files and refs, of which a rewind leaves the new ones.
pub(super) fn standing_despite_rewinds(intervals: &[Interval], began: Timestamp) -> Vec<&Interval> {
    passing_over(intervals, began, |it| it.takes_back.is_none())
}

fn passing_over(
    intervals: &[Interval],
    began: Timestamp,
    counts: fn(&Interval) -> bool,
) -> Vec<&Interval> {
    let (mut standing, mut before) = (Vec::new(), Timestamp::MAX);
    for interval in intervals.iter().rev() {
        let is_outside_rewind =
            interval.takes_back.is_some() && interval.head == HeadOwner::Outside;
        match interval.returns_to {
            _ if interval.times.start >= before => {}
            Some(time) if time >= began && counts(interval) => before = time,
            // No other interval tells of the state that it went to.
            Some(time) if time < began && is_outside_rewind => {
                before = time;
                standing.push(interval);
            }
            _ => standing.push(interval),
        }
    }
    standing.reverse();
    standing
}
