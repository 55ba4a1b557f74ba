//! The pi-refactor daemon. It does no terminal I/O and reads no user settings.

mod caller;
mod ops;
mod server;
mod settings;

pub use server::Server;
pub use settings::Settings;
