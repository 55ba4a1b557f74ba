//! Lets a long paragraph that the user sent again stand once, and puts it back when a packet is read.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::quote;
use crate::trace::Message;
use crate::trace::patterns::regex;

const SHORTEST: usize = 100;

/// The messages that have been written so far.
#[derive(Default)]
pub(super) struct Written<'a> {
    lines: HashMap<u32, Vec<&'a str>>,
    /// Each long paragraph with its first message, and its first line there.
    paragraphs: HashMap<Vec<&'a str>, (u32, usize)>,
}

impl<'a> Written<'a> {
    /// The message's lines, marked as the user's.
    pub(super) fn quote(&mut self, message: &'a Message) -> String {
        let lines: Vec<&str> = message.text.split('\n').collect();
        let paragraphs = paragraphs(&lines);
        let (mut text, mut next) = (String::new(), 0);
        let copy = |range: Range<usize>| {
            lines[range]
                .iter()
                .map(|line| quote::user(line))
                .collect::<String>()
        };
        for (at, paragraph) in paragraphs.iter().enumerate() {
            let known = self.paragraphs.get(&lines[paragraph.clone()]);
            let Some(&(number, first)) = known.filter(|_| paragraph.start >= next) else {
                continue;
            };
            // The paragraphs after it may be the same too, however short.
            let (own, earlier) = (&lines[paragraph.start..], &self.lines[&number][first..]);
            let common = own
                .iter()
                .zip(earlier)
                .take_while(|(one, other)| one == other)
                .count();
            let ends = paragraphs[at..].iter().map(|it| it.end);
            let end = ends
                .take_while(|end| *end <= paragraph.start + common)
                .last()
                .unwrap_or(paragraph.end);
            let start = quote::inert(&quote::clip(own[0].trim(), 40));
            let last = first + end - paragraph.start;
            text += &copy(next..paragraph.start);
            text += &format!(
                "(again, lines {} to {last} of [U{number}]: “{start}”)\n",
                first + 1
            );
            next = end;
        }
        text += &copy(next..lines.len());
        for range in paragraphs {
            let paragraph = &lines[range.clone()];
            if paragraph
                .iter()
                .map(|line| line.chars().count())
                .sum::<usize>()
                >= SHORTEST
            {
                self.paragraphs
                    .entry(paragraph.into())
                    .or_insert((message.number, range.start));
            }
        }
        self.lines.insert(message.number, lines);
        text
    }
}

fn paragraphs(lines: &[&str]) -> Vec<Range<usize>> {
    let (mut paragraphs, mut start) = (Vec::new(), 0);
    for paragraph in lines.split(|line| line.trim().is_empty()) {
        paragraphs.extend((!paragraph.is_empty()).then_some(start..start + paragraph.len()));
        start += paragraph.len() + 1;
    }
    paragraphs
}

/// The text that a line of a packet stands for, with a line break after it.
pub(super) fn restore(line: &str, earlier: &[Message]) -> Option<String> {
    static AGAIN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^\(again, lines ([0-9]+) to ([0-9]+) of \[U([0-9]+)\]"));
    let [first, last, number] = AGAIN
        .captures(line)?
        .extract()
        .1
        .map(|it| it.parse::<usize>().unwrap_or(0));
    let message = earlier.iter().find(|it| it.number as usize == number)?;
    Some(
        message
            .text
            .split_inclusive('\n')
            .take(last)
            .skip(first.saturating_sub(1))
            .collect(),
    )
}
