//! Work on a bare repository of our own that would take too much of the daemon's memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use super::process::Invocation;
use super::program;
use crate::caller::{Caller, Environment};
use crate::error::{Attempted, Result};

/// Each keeps git's memory to a few times the largest object.
const THRIFT: [&str; 5] = [
    "pack.threads=1",
    "pack.windowMemory=160m",
    "pack.deltaCacheSize=16m",
    "core.deltaBaseCacheLimit=64m",
    "core.packedGitLimit=64m",
];

pub(crate) struct BareRepository {
    folder: PathBuf,
    program: PathBuf,
    caller: Caller,
}

impl BareRepository {
    /// None of the user's settings applies there.
    pub(crate) fn at(folder: PathBuf, caller: &Caller) -> Result<Self> {
        let mut environment = Environment::clone(&caller.environment);
        let variables = &mut environment.variables;
        variables.retain(|name, _| !name.as_encoded_bytes().starts_with(b"GIT_"));
        variables.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
        variables.insert("GIT_CONFIG_GLOBAL".into(), "/dev/null".into());
        Ok(Self {
            folder,
            program: program::find(caller)?,
            caller: Caller {
                environment: Arc::new(environment),
                ..caller.clone()
            },
        })
    }

    /// Writes the pack and its index, and gives the hash that names it. The index's ids are computed from the pack.
    pub(crate) fn write_pack(
        &self,
        ids: impl Iterator<Item = String>,
        pack: &Path,
    ) -> Result<String> {
        self.command("pack-objects")
            .args(["--quiet", "--stdout", "--delta-base-offset"])
            .input(ids.map(|id| id + "\n").collect::<String>())
            .output_to(File::create(pack).attempted("write", pack)?)
            .run()?;
        let hash = self.command("index-pack").arg(pack).run()?;
        Ok(hash.trim().to_str_lossy().into_owned())
    }

    pub(crate) fn stream_blob<T>(
        &self,
        id: &str,
        take: impl FnOnce(&mut dyn Read) -> T,
    ) -> Result<T> {
        let reader = self.command("cat-file").args(["blob", id]);
        reader.converse(|_, content| {
            let taken = take(content);
            io::copy(content, &mut io::sink())?;
            Ok(taken)
        })
    }

    fn command(&self, name: &'static str) -> Invocation<'_> {
        let command = Invocation::new(&self.program, &self.folder, &self.caller, name)
            .repository(&self.folder, &self.folder);
        THRIFT.into_iter().fold(command, Invocation::config)
    }
}
