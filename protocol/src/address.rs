//! Where the socket is, and the checks that keep it to one user.

use std::fs::DirBuilder;
use std::io;
use std::path::{Path, PathBuf};

use directories::ProjectDirs;
use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::{GenericFilePath, Name, Stream, prelude::*};
use sha2::{Digest, Sha256};

use crate::{Code, Error};

/// Puts the socket, the settings and the log in one folder.
pub const HOME_VARIABLE: &str = "PI_REFACTOR_HOME";

/// The user's folders for pi-refactor. All are absolute; none need exist yet.
#[derive(Clone, Debug)]
pub struct Folders {
    /// The value of `PI_REFACTOR_HOME`, if it is set.
    pub home: Option<PathBuf>,
    pub runtime: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
}

impl Folders {
    pub fn from_env() -> Result<Self, Error> {
        let hint = format!("Set {HOME_VARIABLE} to the absolute path of a folder of your own.");
        if let Some(home) = std::env::var_os(HOME_VARIABLE).filter(|home| !home.is_empty()) {
            let home = std::path::absolute(home).map_err(|error| {
                Code::NoHome.failed(format!("Cannot resolve {HOME_VARIABLE}: {error}."), hint)
            })?;
            return Ok(Self::under(home));
        }
        let project = ProjectDirs::from("", "", "pi-refactor")
            .ok_or_else(|| Code::NoHome.failed("Cannot find your home folder.", hint))?;
        let state = project
            .state_dir()
            .unwrap_or(project.data_local_dir())
            .to_owned();
        let runtime = project
            .runtime_dir()
            .map_or_else(|| state.join("run"), Path::to_owned);
        Ok(Self {
            home: None,
            runtime,
            config: project.config_dir().to_owned(),
            state,
        })
    }

    /// The socket gets a folder of its own, so that `home` need not be private.
    pub fn under(home: PathBuf) -> Self {
        Self {
            runtime: home.join("run"),
            config: home.clone(),
            state: home.clone(),
            home: Some(home),
        }
    }

    pub fn address(&self) -> Address {
        Address {
            socket: socket_path(&self.runtime),
            runtime: self.runtime.clone(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Address {
    pub socket: PathBuf,
    /// Holds the daemon's locks and, unless its path is too long, the socket.
    pub runtime: PathBuf,
}

impl Address {
    pub fn name(&self) -> io::Result<Name<'_>> {
        self.socket.as_path().to_fs_name::<GenericFilePath>()
    }

    /// `None` if no daemon listens there.
    pub fn connect(&self) -> Result<Option<Stream>, Error> {
        self.private_folders().try_for_each(check_private)?;
        match self.name().and_then(Stream::connect) {
            Ok(stream) if is_own_user(&stream) => Ok(Some(stream)),
            Ok(_) => Err(Code::ForeignDaemon.refused(format!(
                    "Another user's process listens on {}.",
                    self.socket.display()
                ),
                format!("Remove that socket, or set {HOME_VARIABLE} to a folder of your own."),
            )),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
                ) =>
            {
                Ok(None)
            }
            Err(error) => Err(Code::SocketUnreachable.failed(format!("Cannot connect to {}: {error}.", self.socket.display()),
                "If this is an agent's sandbox, which may forbid sockets, run the command in your own terminal.",
            )),
        }
    }

    pub fn create_folders(&self) -> Result<(), Error> {
        self.private_folders().try_for_each(|folder| {
            let created = create_private_folder(folder);
            check_private(folder)?;
            created.map_err(|error| unusable(folder, &error))
        })
    }

    fn private_folders(&self) -> impl Iterator<Item = &Path> {
        let elsewhere = self
            .socket
            .parent()
            .filter(|parent| cfg!(unix) && *parent != self.runtime);
        std::iter::once(self.runtime.as_path()).chain(elsewhere)
    }
}

/// Creates a folder and its missing parents, for their owner alone.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn unusable(folder: &Path, error: &io::Error) -> Error {
    Code::SocketFolder.failed(
        format!("Cannot use {} for the socket: {error}.", folder.display()),
        format!("Set {HOME_VARIABLE} to a folder that you can write to."),
    )
}

fn short_name(runtime: &Path) -> String {
    hex::encode(&Sha256::digest(runtime.as_os_str().as_encoded_bytes())[..8])
}

#[cfg(unix)]
fn socket_path(runtime: &Path) -> PathBuf {
    // `sun_path` holds 104 bytes on the BSDs, and 108 on Linux.
    const LONGEST: usize = 103;
    let socket = runtime.join("daemon.sock");
    if socket.as_os_str().len() <= LONGEST {
        return socket;
    }
    // Not $TMPDIR: it may be long too, and every client has to arrive at the same path.
    format!(
        "/tmp/pi-refactor-{}/{}.sock",
        rustix::process::geteuid().as_raw(),
        short_name(runtime)
    )
    .into()
}

#[cfg(windows)]
fn socket_path(runtime: &Path) -> PathBuf {
    format!(r"\\.\pipe\pi-refactor-{}", short_name(runtime)).into()
}

#[cfg(unix)]
fn check_private(folder: &Path) -> Result<(), Error> {
    use std::os::unix::fs::MetadataExt;

    let metadata = match folder.symlink_metadata() {
        Ok(metadata) => metadata,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(unusable(folder, &error)),
    };
    let elsewhere = format!("Remove it, or set {HOME_VARIABLE} to a folder of your own.");
    let (fault, hint) = if !metadata.is_dir() {
        ("is a link or a file", elsewhere)
    } else if metadata.uid() != rustix::process::geteuid().as_raw() {
        ("belongs to another user", elsewhere)
    } else if metadata.mode() & 0o077 != 0 {
        ("is open to other users", "Run `chmod 700` on it.".into())
    } else {
        return Ok(());
    };
    Err(Code::SocketFolderNotPrivate.refused(
        format!("The socket's folder {} {fault}.", folder.display()),
        hint,
    ))
}

/// A user's profile folders are private already.
#[cfg(windows)]
fn check_private(_: &Path) -> Result<(), Error> {
    Ok(())
}

/// Whether the other end of a connection runs as this process's user.
#[cfg(unix)]
pub fn is_own_user(stream: &impl StreamCommon) -> bool {
    stream
        .peer_creds()
        .is_ok_and(|peer| peer.euid() == Some(rustix::process::geteuid().as_raw()))
}

/// By default only its creator and administrators may write to a named pipe.
#[cfg(windows)]
pub fn is_own_user(_: &impl StreamCommon) -> bool {
    true
}
