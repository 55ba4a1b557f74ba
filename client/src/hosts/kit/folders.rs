//! Where settings are kept.

use std::env;
use std::path::{self, PathBuf};

use directories::BaseDirs;
use pi_refactor_protocol::{Code, Error};

pub(crate) fn home() -> Result<PathBuf, Error> {
    BaseDirs::new()
        .map(|folders| folders.home_dir().to_owned())
        .ok_or_else(|| Code::NoHome.failed("The home folder is not known.", "Set HOME."))
}

/// The folder that an environment variable names, else the usual one in the home folder.
pub(crate) fn named_by(variable: &str, in_home: &str) -> Result<PathBuf, Error> {
    let Some(named) = env::var_os(variable).filter(|value| !value.is_empty()) else {
        return Ok(home()?.join(in_home));
    };
    let named = PathBuf::from(named);
    match named.strip_prefix("~") {
        Ok(rest) => Ok(home()?.join(rest)),
        Err(_) => Ok(path::absolute(&named).unwrap_or(named)),
    }
}
