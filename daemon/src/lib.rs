//! The pi-refactor daemon. It does no terminal I/O and reads no user settings.

mod caller;
mod ops;
mod settings;

pub use settings::Settings;
