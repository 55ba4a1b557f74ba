//! The socket, its framing and the daemon's life. The only async code; it knows no git and no packet.
//!
//! A hard kill leaves the socket's file behind, and the next daemon replaces it. The locks go with the process.

mod activity;
mod claim;
mod connection;
mod framing;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod request;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::tokio::{Listener, prelude::*};
use pi_refactor_protocol::{
    Address, Code, Error, Limits, PROTOCOL_VERSION, Request, Welcome, is_own_user,
};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use self::activity::{Activity, Phase};
use self::claim::Claim;
use crate::Settings;
use crate::caller::Caller;
use crate::ops::Service;

/// On shutdown, how long requests get to finish, and then how long to roll back once cancelled.
const TIME_TO_FINISH: Duration = Duration::from_secs(5);
const TIME_TO_CANCEL: Duration = Duration::from_secs(10);

type Handler = dyn Fn(Request, &Caller) -> Result<Value, Error> + Send + Sync;

/// The one daemon at an address, listening but not yet answering.
pub struct Server {
    listener: Listener,
    terminated: Terminated,
    claim: Claim,
    runtime: Runtime,
    program: Program,
    idle_timeout: Duration,
}

/// What every connection sees.
struct Shared {
    handler: Box<Handler>,
    activity: Activity,
    program: Program,
    idle_timeout: Duration,
}

impl Server {
    /// Fails with the code `already_running` if another daemon has the address.
    pub fn bind(address: &Address, idle_timeout: Duration) -> Result<Self, Error> {
        let failed = |error| {
            let message = format!("Cannot listen on {}: {error}.", address.socket.display());
            Code::CannotListen.failed(
                message,
                "Set PI_REFACTOR_HOME to a folder of your own on a local disk.",
            )
        };
        crate::system::widen_descriptor_table();
        let program = Program::running();
        let (claim, starting) = Claim::take(address)?;
        // No cap on threads, or requests that hang could use them all up.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(1 << 20)
            // A turn's hooks find it warm. One that lived on would hoard the memory that it had freed.
            .thread_keep_alive(Duration::from_secs(2))
            .thread_stack_size(8 << 20)
            .build()
            .map_err(failed)?;
        let _context = runtime.enter();
        let terminated = Terminated::listen().map_err(failed)?;
        let options = ListenerOptions::new()
            .name(address.name().map_err(failed)?)
            .try_overwrite(true);
        let listener = options.create_tokio().map_err(failed)?;
        drop(starting);
        Ok(Self {
            listener,
            terminated,
            claim,
            runtime,
            program,
            idle_timeout,
        })
    }

    /// Serves until it is idle, shut down or sent SIGTERM. `settings` is called for each request.
    ///
    /// Exit the process when this returns. Connections stay open until then, which is how clients know it is gone.
    pub fn run(self, settings: impl Fn() -> Result<Settings, Error> + Send + Sync + 'static) {
        let service = Service::default();
        self.serve(Box::new(move |request, caller| {
            service.call(request, &settings()?, caller)
        }));
    }

    fn serve(self, handler: Box<Handler>) {
        let Self {
            listener,
            terminated,
            claim,
            runtime,
            program,
            idle_timeout,
        } = self;
        let shared = Arc::new(Shared {
            handler,
            activity: Activity::default(),
            program,
            idle_timeout,
        });
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            pid = std::process::id(),
            "listening"
        );
        runtime.block_on(async {
            tokio::select! {
                () = accept(&listener, &shared) => {}
                () = live(&shared, terminated) => {}
            }
            // This removes the socket's file, which must happen while the address is still ours.
            drop(listener);
        });
        // A request that would not end may still be writing, so the address stays ours until the process is gone.
        std::mem::forget((claim, runtime));
    }
}

async fn accept(listener: &Listener, shared: &Arc<Shared>) {
    loop {
        match listener.accept().await {
            Ok(stream) if is_own_user(&stream) => {
                drop(tokio::spawn(connection::serve(stream, Arc::clone(shared))))
            }
            Ok(_) => tracing::warn!("turned away another user's connection"),
            Err(error) => {
                // Most likely out of descriptors, and trying again at once would spin.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

/// Ends when the daemon should exit.
async fn live(shared: &Shared, terminated: Terminated) {
    let activity = &shared.activity;
    let reason = tokio::select! {
        () = activity.idle_for(shared.idle_timeout) => "idle",
        () = activity.reached(Phase::Finishing) => "asked to",
        () = activity.give_back_memory() => unreachable!("it never ends"),
        () = terminated.wait() => "signalled",
    };
    tracing::info!(reason, "exiting");
    for (phase, time) in [
        (Phase::Finishing, TIME_TO_FINISH),
        (Phase::Cancelling, TIME_TO_CANCEL),
    ] {
        activity.advance(phase);
        if timeout(time, activity.drained()).await.is_ok() {
            return;
        }
    }
    tracing::warn!("a request would not end; the next command rolls it back");
}

impl Shared {
    fn welcome(&self) -> Welcome {
        Welcome {
            protocol: PROTOCOL_VERSION,
            version: env!("CARGO_PKG_VERSION").into(),
            pid: std::process::id(),
            stale: self.activity.phase() != Phase::Serving || self.program.was_replaced(),
            limits: Limits::of_this_process(),
        }
    }
}

/// The file that this process was started from. A rebuild keeps the version, so only this shows it.
struct Program {
    path: Option<std::path::PathBuf>,
    stamp: Option<(u64, SystemTime)>,
}

impl Program {
    fn running() -> Self {
        let unstamped = Self {
            path: std::env::current_exe().ok(),
            stamp: None,
        };
        Self {
            stamp: unstamped.stamp_now(),
            ..unstamped
        }
    }

    fn stamp_now(&self) -> Option<(u64, SystemTime)> {
        let metadata = self.path.as_ref()?.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    }

    fn was_replaced(&self) -> bool {
        self.stamp_now() != self.stamp
    }
}

/// The signals that ask a process to end.
#[cfg(unix)]
struct Terminated([tokio::signal::unix::Signal; 3]);

#[cfg(unix)]
impl Terminated {
    fn listen() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // Once this is caught, a write past `ulimit -f` is an error to roll back from, and not the daemon's end.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        Ok(Self([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    async fn wait(self) {
        let [mut terminate, mut interrupt, mut hangup] = self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Terminated(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Terminated {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn wait(mut self) {
        self.0.recv().await;
    }
}
