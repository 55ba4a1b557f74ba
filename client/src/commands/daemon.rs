//! `daemon`: run, start, status and stop.

use std::io::{self, Write};

use pi_refactor_daemon::Server;
use pi_refactor_protocol::{Error, Folders, Limits, Welcome, create_private_folder, encode_line};
use serde_json::{Value, json};
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use crate::args::DaemonCommand;
use crate::config::Config;
use crate::connection::{Link, Spinner};
use crate::context::Context;
use crate::output::escape;

const DAYS_OF_LOGS: usize = 7;

pub(crate) fn run(context: &Context, command: DaemonCommand) -> Result<(), Error> {
    let address = context.folders.address();
    match command {
        DaemonCommand::Run { detached } => serve(&context.folders, detached),
        DaemonCommand::Start => describe(context, Some(context.connect()?.welcome)),
        DaemonCommand::Status => {
            describe(context, Link::greet(&address)?.map(|(_, welcome)| welcome))
        }
        DaemonCommand::Stop => {
            let has_stopped = stop(context)?;
            let mut state = state(context, None);
            state["stopped"] = has_stopped.into();
            context.print(&state, || match has_stopped {
                true => "The daemon has stopped.".into(),
                false => "The daemon was not running.".into(),
            })
        }
    }
}

/// Says whether one was running.
pub(crate) fn stop(context: &Context) -> Result<bool, Error> {
    let Some((link, _)) = Link::greet(&context.folders.address())? else {
        return Ok(false);
    };
    let _spinner = Spinner::start("Waiting for the daemon's requests to end");
    link.shut_down()?;
    Ok(true)
}

fn state(context: &Context, daemon: Option<&Welcome>) -> Value {
    json!({
        "running": daemon.is_some(),
        "pid": daemon.map(|daemon| daemon.pid),
        "socket": context.folders.address().socket.display().to_string(),
        "version": daemon.map(|daemon| &daemon.version),
        "log_folder": context.folders.state.display().to_string(),
    })
}

fn describe(context: &Context, daemon: Option<Welcome>) -> Result<(), Error> {
    context.print(&state(context, daemon.as_ref()), || match &daemon {
        Some(Welcome { version, pid, .. }) => format!(
            "The daemon is running: version {}, process {pid}.\nSocket  {}\nLogs    {}",
            escape(version),
            escape(&context.folders.address().socket.to_string_lossy()),
            escape(&context.folders.state.to_string_lossy())
        ),
        None => "The daemon is not running.".into(),
    })
}

fn serve(folders: &Folders, detached: bool) -> Result<(), Error> {
    // Out of the terminal's reach, so that Ctrl-C on the client that started it does not end it.
    #[cfg(unix)]
    if detached {
        let _ = rustix::process::setsid();
    }
    Limits::relax();
    // A process that stands in a folder keeps it from being unmounted.
    let _ = std::env::set_current_dir(std::path::MAIN_SEPARATOR_STR);

    let bound = Config::load(folders)
        .and_then(|config| Server::bind(&folders.address(), config.idle_timeout()));
    if detached {
        // The client may have gone; the next one will want a daemon all the same.
        let _ = io::stdout().write_all(&encode_line(&bound.as_ref().map(|_| ())));
    }
    let server = bound?;
    if detached {
        log_to_file(folders);
    } else {
        tracing_subscriber::fmt()
            .with_ansi(false)
            .with_writer(io::stderr)
            .init();
    }
    let folders = folders.clone();
    server.run(move || {
        let mut settings = Config::load(&folders)?.settings();
        settings.plain_folders = Some(folders.state.join("folders"));
        Ok(settings)
    });
    Ok(())
}

/// A daemon that cannot log, as on a full disk, must still be able to undo.
fn log_to_file(folders: &Folders) {
    let _ = create_private_folder(&folders.state);
    let files = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .max_log_files(DAYS_OF_LOGS)
        .filename_prefix("daemon")
        .filename_suffix("log");
    if let Ok(file) = files.build(&folders.state) {
        tracing_subscriber::fmt()
            .with_ansi(false)
            .with_writer(file)
            .init();
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    }
}
