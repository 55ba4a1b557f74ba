//! Cuts a stream into lines, holding no more than the limit in memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Frame {
    Line(Vec<u8>),
    /// Given as soon as the limit is passed. The rest of that line is skipped.
    TooLong,
}

pub(super) struct Frames<R> {
    reader: BufReader<R>,
    skipping: bool,
}

impl<R: AsyncRead + Unpin> Frames<R> {
    pub(super) fn new(reader: R) -> Self {
        Self {
            reader: BufReader::with_capacity(64 << 10, reader),
            skipping: false,
        }
    }

    /// `None` at the end of the stream. A last line with no newline was never sent in full, and is dropped.
    pub(super) async fn next(&mut self, limit: usize) -> io::Result<Option<Frame>> {
        let mut line = Vec::new();
        loop {
            let chunk = self.reader.fill_buf().await?;
            if chunk.is_empty() {
                return Ok(None);
            }
            let newline = memchr::memchr(b'\n', chunk);
            let part = &chunk[..newline.unwrap_or(chunk.len())];
            let too_long = !self.skipping && line.len() + part.len() > limit;
            let skipped = self.skipping || too_long;
            if !skipped {
                // Plain doubling could ask for twice the limit.
                let wanted = (line.len() + part.len()).next_power_of_two().min(limit);
                line.reserve_exact(wanted - line.len());
                line.extend_from_slice(part);
            }
            let used = part.len() + usize::from(newline.is_some());
            self.reader.consume(used);
            self.skipping = skipped && newline.is_none();
            if too_long {
                return Ok(Some(Frame::TooLong));
            }
            if newline.is_some() && !skipped {
                return Ok(Some(Frame::Line(line)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn frames_are_the_whole_lines_however_the_bytes_arrive(text in "[ab\n]{0,60}", chunk in 1..9usize, limit in 0..6usize) {
            let mut frames = Frames { reader: BufReader::with_capacity(chunk, text.as_bytes()), skipping: false };
            let mut got = Vec::new();
            tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
                while let Some(frame) = frames.next(limit).await.unwrap() {
                    got.push(frame);
                }
            });
            let wanted: Vec<_> = text
                .split_inclusive('\n')
                .filter_map(|line| match line.trim_end() {
                    long if long.len() > limit => Some(Frame::TooLong),
                    short => line.ends_with('\n').then(|| Frame::Line(short.into())),
                })
                .collect();
            prop_assert_eq!(got, wanted);
        }
    }
}
