//! Takes a shell command apart, to tell which programs it runs and what they change. It runs nothing.

mod effects;
mod grammar;
mod readers;
mod step;
mod wrappers;

pub(crate) use effects::{Effect, Written, written};
pub(crate) use grammar::{starting_folder, steps};
pub(crate) use readers::is_fully_read;
pub(crate) use step::{Link, Step};
pub(crate) use wrappers::{is_assignment, unquote};
