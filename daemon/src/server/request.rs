//! One request, on a thread of its own.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};

use pi_refactor_protocol::{
    Call, Code, Error, Progress, Request, RequestProgress, Response, encode_line,
};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc::Sender;
use tokio::sync::{oneshot, watch};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::sleep;

use super::Shared;
use super::activity::{Busy, Phase};
use crate::caller::{Caller, Chore, Environment};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);
const TIME_TO_EXIT: Duration = Duration::from_millis(1);
const TIME_TO_WRITE: Duration = Duration::from_millis(5);

pub(super) struct Incoming {
    pub(super) id: Value,
    pub(super) method: String,
    pub(super) params: Box<RawValue>,
    pub(super) environment: Arc<Environment>,
}

/// A line for the client. A reply keeps the daemon busy until it has been written.
pub(super) struct Outgoing {
    pub(super) line: Vec<u8>,
    pub(super) _busy: Option<Busy>,
    /// Its request's chores wait for this to be dropped.
    pub(super) _unwritten: Option<SyncSender<Infallible>>,
}

struct Chores {
    to_do: Receiver<Chore>,
    written: Receiver<Infallible>,
}

impl Chores {
    /// They would otherwise take the processor from the reply, and from the client's exit. A client that does not read cannot hold them up.
    fn carry_out(self) {
        let _ = self.written.recv_timeout(TIME_TO_WRITE);
        std::thread::sleep(TIME_TO_EXIT);
        self.to_do.try_iter().for_each(|chore| chore());
    }
}

pub(super) struct Running {
    pub(super) id: Value,
    cancelled: Arc<AtomicBool>,
    task: JoinHandle<()>,
}

impl Running {
    pub(super) fn is_over(&self) -> bool {
        self.task.is_finished()
    }

    pub(super) fn cancel(&self) {
        if !self.is_over() {
            self.cancelled.store(true, Ordering::Relaxed);
        }
    }
}

pub(super) fn spawn(job: Incoming, shared: &Arc<Shared>, outbox: &Sender<Outgoing>) -> Running {
    let (id, busy) = (job.id.clone(), shared.activity.busy());
    let (chores, to_do) = channel();
    let (unwritten, written) = sync_channel(0);
    let (latest, reports) = watch::channel(None);
    let caller = Caller {
        environment: Arc::clone(&job.environment),
        cancelled: Arc::default(),
        progress: Arc::new(move |progress| drop(latest.send_replace(Some(progress)))),
        chores: Some(chores),
    };
    let cancelled = Arc::clone(&caller.cancelled);
    let (shared, outbox) = (Arc::clone(shared), outbox.clone());
    let task = tokio::spawn(async move {
        let line = tokio::select! {
            never = relay_progress(job.id.clone(), reports, &outbox) => match never {},
            line = supervise(job, shared, caller, Chores { to_do, written }) => line,
        };
        let _ = outbox
            .send(Outgoing {
                line,
                _busy: Some(busy),
                _unwritten: Some(unwritten),
            })
            .await;
    });
    Running {
        id,
        cancelled,
        task,
    }
}

/// Gives the reply's line, whatever becomes of the thread.
async fn supervise(job: Incoming, shared: Arc<Shared>, caller: Caller, chores: Chores) -> Vec<u8> {
    let (id, cancelled) = (job.id.clone(), Arc::clone(&caller.cancelled));
    let (for_thread, busy) = (Arc::clone(&shared), shared.activity.busy());
    let (reply, mut replied) = oneshot::channel();
    let thread = spawn_blocking(move || {
        let _ = reply.send(answer(job, &for_thread, &caller));
        chores.carry_out();
        drop(busy);
    });
    let line = tokio::select! {
        line = &mut replied => line,
        () = shared.activity.reached(Phase::Cancelling) => {
            cancelled.store(true, Ordering::Relaxed);
            replied.await
        }
    };
    if let Ok(line) = line {
        return line;
    }
    let panic = thread.await.expect_err("only a panic leaves no reply");
    let hint = "Run `pi-refactor status`, which rolls back a half-done move, and report this bug.";
    let error = Code::Internal.failed(format!("The request crashed: {panic}."), hint);
    encode_line(&Response::<()>::new(id, Err(error)))
}

fn answer(
    Incoming {
        id, method, params, ..
    }: Incoming,
    shared: &Shared,
    caller: &Caller,
) -> Vec<u8> {
    let began = Instant::now();
    let outcome = parse(&method, &params).and_then(|request| {
        let outcome = (shared.handler)(request, caller);
        // Parameters and messages may hold the user's words, so the log gets neither.
        let code = outcome
            .as_ref()
            .map_or_else(|error| error.code.as_str(), |_| "ok");
        tracing::info!(method, outcome = code, took = ?began.elapsed());
        outcome
    });
    encode_line(&Response::new(id, outcome))
}

pub(super) fn parse(method: &str, params: &RawValue) -> Result<Request, Error> {
    let params =
        serde_json::from_str(params.get()).map_err(|error| invalid_params(method, &error))?;
    let request = Request::parse(method, params).ok_or_else(|| {
        let hint = "Check its name against docs/protocol.md, or upgrade pi-refactor.";
        Code::UnknownMethod.usage(format!("There is no method `{method:.100}`."), hint)
    })?;
    request.map_err(|error| invalid_params(method, &error))
}

pub(super) fn invalid_params(method: &str, error: &serde_json::Error) -> Error {
    let message = format!(
        "Bad parameters for `{method:.100}`: {:.200}.",
        error.to_string()
    );
    Code::InvalidParams.usage(message, "Check them against docs/protocol.schema.json.")
}

/// Sends the latest report now and then, so a quick request sends none. One that finds the client behind is dropped.
async fn relay_progress(
    id: Value,
    mut reports: watch::Receiver<Option<Progress>>,
    outbox: &Sender<Outgoing>,
) -> Infallible {
    loop {
        sleep(PROGRESS_INTERVAL).await;
        let latest = reports.borrow_and_update();
        if let Some(progress) = latest.clone().filter(|_| latest.has_changed()) {
            let id = id.clone();
            let call = Call::notification("progress", RequestProgress { id, progress });
            let line = encode_line(&call);
            let _ = outbox.try_send(Outgoing {
                line,
                _busy: None,
                _unwritten: None,
            });
        }
    }
}
