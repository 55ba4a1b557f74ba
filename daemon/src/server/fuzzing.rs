//! Takes any bytes as far as a parsed request, and holds the framing to a plain split at newlines.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::framing::{Frame, Frames};
use super::{connection, request};

pub fn check_frames(stream: &[u8], chunk: usize, limit: usize) {
    let mut frames = Frames::new(in_pieces(stream, chunk));
    let mut next = || match pin!(frames.next(limit)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(frame) => frame.expect("memory does not fail"),
        Poll::Pending => unreachable!("memory does not wait"),
    };
    for line in stream.split_inclusive(|byte| *byte == b'\n') {
        let text = line.strip_suffix(b"\n");
        let is_too_long = text.unwrap_or(line).len() > limit;
        assert_eq!(
            next(),
            if is_too_long {
                Some(Frame::TooLong)
            } else {
                text.map(|text| Frame::Line(text.into()))
            }
        );
        match connection::parse(line) {
            Ok(call) => drop(
                call.params
                    .map(|params| request::parse(&call.method, &params)),
            ),
            Err(_) => drop(connection::id_in(line)),
        }
    }
    assert_eq!(next(), None);
}

fn in_pieces(stream: &[u8], chunk: usize) -> Box<dyn AsyncRead + Unpin + '_> {
    if stream.len() <= chunk {
        return Box::new(stream);
    }
    let (first, second) = stream.split_at(stream.len().div_ceil(chunk) / 2 * chunk);
    Box::new(in_pieces(first, chunk).chain(in_pieces(second, chunk)))
}
