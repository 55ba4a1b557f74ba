//! End to end: the real binary, socket and git. One test program, to keep linking short.

mod docs;
