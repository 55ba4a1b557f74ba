//! End to end: the real binary, socket and git. One test program, to keep linking short.

mod bisect;
mod cli;
mod config;
mod docs;
mod expiry;
mod faults;
mod folding;
mod hosts;
mod lifecycle;
mod model;
mod moves;
mod packets;
mod race;
mod recover;
mod socket;
mod stored;
mod tasks;
