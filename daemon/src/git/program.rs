//! Finds the requester's git, and checks that it is new enough.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bstr::ByteSlice;

use super::process::Invocation;
use crate::caller::Caller;
use crate::error::{Code, Result};
use crate::system::Stamp;

const OLDEST: (u32, u32) = (2, 39);

static CHECKED: Mutex<Option<(PathBuf, Option<Stamp>)>> = Mutex::new(None);

pub(super) fn find(caller: &Caller) -> Result<PathBuf> {
    let missing = || {
        Code::GitMissing.failed(
            "There is no `git` on your PATH.",
            "Install git, or add it to PATH.",
        )
    };
    let mut found =
        which::which_in_global("git", caller.environment.get("PATH")).map_err(|_| missing())?;
    let program = found
        .find(|program| program.is_absolute())
        .ok_or_else(missing)?;
    let identity = Some((program.clone(), Stamp::at(&program)));
    if *CHECKED.lock().expect("nothing panics under this lock") != identity {
        let folder = program.parent().unwrap_or(Path::new("/"));
        check_version(
            &Invocation::new(&program, folder, caller, "version")
                .run()?
                .to_str_lossy(),
        )?;
        *CHECKED.lock().expect("nothing panics under this lock") = identity;
    }
    Ok(program)
}

fn check_version(banner: &str) -> Result<()> {
    let mut numbers = banner
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok());
    let version = numbers
        .next()
        .zip(numbers.next())
        .ok_or_else(|| super::unexpected_output("version"))?;
    if version < OLDEST {
        let (major, minor) = OLDEST;
        let message = format!(
            "pi-refactor needs git {major}.{minor} or later, and this is {}.",
            banner.trim()
        );
        return Err(Code::GitTooOld.refused(
            message,
            "Upgrade git, or put a newer one first on your PATH.",
        ));
    }
    Ok(())
}
