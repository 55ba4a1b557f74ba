//! What crosses pi-refactor's socket: requests, replies and errors. The other crates speak only this.
//!
//! The JSON is the stable interface. Requests and replies may gain fields, so build a request with
//! `..Default::default()` and ignore what you do not know in a reply.

mod address;
mod bisect;
mod briefing;
mod checkpoints;
mod code;
mod error;
mod lifecycle;
mod limits;
mod methods;
mod moves;
mod packets;
mod questions;
mod race;
mod recovery;
mod rpc;
mod sessions;
mod steps;
mod text;

pub use address::*;
pub use bisect::*;
pub use briefing::*;
pub use checkpoints::*;
pub use code::*;
pub use error::*;
pub use lifecycle::*;
pub use limits::*;
pub use methods::*;
pub use moves::*;
pub use packets::*;
pub use questions::*;
pub use race::*;
pub use recovery::*;
pub use rpc::*;
pub use sessions::*;
pub use steps::*;
pub use text::*;
