//! One request, on a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pi_refactor_protocol::{
    Call, Code, Error, Progress, Request, RequestProgress, Response, encode_line,
};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc::{Sender, WeakSender};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking};

use super::Shared;
use super::activity::{Busy, Phase};
use crate::caller::{Caller, Chore, Environment};

/// The least time between two reports of one step.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Job {
    pub(super) id: Value,
    pub(super) method: String,
    pub(super) params: Box<RawValue>,
    pub(super) environment: Arc<Environment>,
}

/// A line for the client. A reply keeps the daemon busy until it has been written.
pub(super) struct Outgoing {
    pub(super) line: Vec<u8>,
    pub(super) _busy: Option<Busy>,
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

pub(super) fn spawn(job: Job, shared: &Arc<Shared>, outbox: &Sender<Outgoing>) -> Running {
    let (id, busy) = (job.id.clone(), shared.activity.busy());
    let (chores, chores_to_do) = std::sync::mpsc::channel();
    let caller = Caller {
        environment: Arc::clone(&job.environment),
        cancelled: Arc::default(),
        progress: Arc::new(reporter(id.clone(), outbox.downgrade())),
        chores: Some(chores),
    };
    let cancelled = Arc::clone(&caller.cancelled);
    let (shared, outbox) = (Arc::clone(shared), outbox.clone());
    let task = tokio::spawn(async move {
        let line = supervise(job, shared, caller, chores_to_do).await;
        let _ = outbox
            .send(Outgoing {
                line,
                _busy: Some(busy),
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
async fn supervise(
    job: Job,
    shared: Arc<Shared>,
    caller: Caller,
    chores: Receiver<Chore>,
) -> Vec<u8> {
    let (id, cancelled) = (job.id.clone(), Arc::clone(&caller.cancelled));
    let (for_thread, busy) = (Arc::clone(&shared), shared.activity.busy());
    let (reply, mut replied) = oneshot::channel();
    let thread = spawn_blocking(move || {
        let _ = reply.send(answer(job, &for_thread, &caller));
        chores.try_iter().for_each(|chore| chore());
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
    Job {
        id, method, params, ..
    }: Job,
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

/// Never blocks the work: a report that comes too soon, or finds the client behind, is dropped.
fn reporter(id: Value, outbox: WeakSender<Outgoing>) -> impl Fn(Progress) + Send + Sync {
    let last = Mutex::new((String::new(), Instant::now()));
    move |progress| {
        let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.0 == progress.step && last.1.elapsed() < PROGRESS_INTERVAL {
            return;
        }
        *last = (progress.step.clone(), Instant::now());
        if let Some(outbox) = outbox.upgrade() {
            let line = encode_line(&Call::notification(
                "progress",
                RequestProgress {
                    id: id.clone(),
                    progress,
                },
            ));
            let _ = outbox.try_send(Outgoing { line, _busy: None });
        }
    }
}
