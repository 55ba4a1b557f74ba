//! One client: reads its messages, answers those about the daemon itself, and hands on the rest.

use std::sync::Arc;

use interprocess::local_socket::tokio::Stream;
use pi_refactor_protocol::{
    Call, Cancel, Code, Error, Hello, MAX_MESSAGE_BYTES, Method, PROTOCOL_VERSION, PlanMove,
    Response, Shutdown, Welcome, encode_line,
};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Shared;
use super::activity::{Phase, Reading};
use super::framing::{Frame, Frames};
use super::request::{self, Outgoing, Running};
use crate::caller::Environment;

/// The limit until a client has said hello: room for any environment.
const MAX_GREETING_BYTES: usize = 16 << 20;
const MAX_RUNNING_REQUESTS: usize = 256;

struct Connection {
    shared: Arc<Shared>,
    outbox: mpsc::Sender<Outgoing>,
    /// From `hello`; until then, the error that requests get.
    environment: Result<Arc<Environment>, Error>,
    running: Vec<Running>,
    reading: Option<Reading>,
}

pub(super) async fn serve(stream: Stream, shared: Arc<Shared>) {
    let stream = Arc::new(stream);
    let (outbox, queued) = mpsc::channel(32);
    tokio::spawn(write_all(Arc::clone(&stream), queued, Arc::clone(&shared)));
    let no_hello =
        Code::HelloFirst.usage("The connection has not been opened.", "Send `hello` first.");
    let mut connection = Connection {
        shared,
        outbox,
        environment: Err(no_hello),
        running: Vec::new(),
        reading: None,
    };

    let mut frames = Frames::new(&*stream);
    loop {
        let limit = if connection.environment.is_ok() {
            MAX_MESSAGE_BYTES
        } else {
            MAX_GREETING_BYTES
        };
        let frame = tokio::select! {
            frame = frames.next(limit) => frame,
            () = connection.outbox.closed() => break,
        };
        match frame {
            Ok(Some(Frame::Line(line))) if line.trim_ascii().is_empty() => {}
            Ok(Some(Frame::Line(line))) => connection.receive(line).await,
            Ok(Some(Frame::TooLong)) => connection.reply(Value::Null, Err(too_long(limit))).await,
            Ok(None) | Err(_) => break,
        }
    }
    connection.running.iter().for_each(Running::cancel);
}

async fn write_all(stream: Arc<Stream>, mut queued: mpsc::Receiver<Outgoing>, shared: Arc<Shared>) {
    while let Some(outgoing) = queued.recv().await {
        // A client that never reads must not keep the daemon alive.
        if !matches!(
            timeout(shared.idle_timeout, (&*stream).write_all(&outgoing.line)).await,
            Ok(Ok(()))
        ) {
            return;
        }
    }
}

impl Connection {
    async fn receive(&mut self, line: Vec<u8>) {
        let Call {
            id, method, params, ..
        } = match parse(&line) {
            Ok(call) => call,
            Err(error) => return self.reply(id_in(&line), Err(error)).await,
        };
        let params =
            params.unwrap_or_else(|| RawValue::from_string("{}".into()).expect("this is JSON"));
        self.running.retain(|request| !request.is_over());
        let Some(id) = id else {
            return self.notice(&method, &params);
        };
        let outcome = match method.as_str() {
            Hello::NAME => self.greet(&params),
            // Needs no hello, and reads no parameters, so that it works across all versions.
            Shutdown::NAME => {
                self.shared.activity.advance(Phase::Finishing);
                Ok(self.shared.welcome())
            }
            _ => match self.admit() {
                Ok(environment) => {
                    if method == PlanMove::NAME {
                        self.reading = Some(self.shared.activity.reading());
                    }
                    let job = request::Incoming {
                        id,
                        method,
                        params,
                        environment,
                    };
                    return self
                        .running
                        .push(request::spawn(job, &self.shared, &self.outbox));
                }
                Err(error) => Err(error),
            },
        };
        self.reply(id, outcome).await;
    }

    /// JSON-RPC allows no answer to a notification, so one that makes no sense is dropped.
    fn notice(&self, method: &str, params: &RawValue) {
        if method == "cancel"
            && let Ok(Cancel { id }) = serde_json::from_str(params.get())
        {
            self.running
                .iter()
                .filter(|request| request.id == id)
                .for_each(Running::cancel);
        }
    }

    /// A client of any version is told ours, so that it can tell which of the two is out of date.
    fn greet(&mut self, params: &RawValue) -> Result<Welcome, Error> {
        #[derive(Deserialize)]
        struct AnyHello {
            protocol: u32,
        }
        let invalid = |error| request::invalid_params(Hello::NAME, &error);
        let AnyHello { protocol } = serde_json::from_str(params.get()).map_err(invalid)?;
        self.environment = if protocol == PROTOCOL_VERSION {
            let Hello { env, umask, .. } = serde_json::from_str(params.get()).map_err(invalid)?;
            let variables = env
                .iter()
                .map(|(name, value)| (name.to_os_string(), value.to_os_string()))
                .collect();
            Ok(Arc::new(Environment { variables, umask }))
        } else {
            let message =
                format!("This daemon speaks protocol {PROTOCOL_VERSION}, not {protocol}.");
            Err(Code::ProtocolMismatch.usage(
                message,
                "Upgrade the older side, then run `pi-refactor daemon stop`.",
            ))
        };
        Ok(self.shared.welcome())
    }

    fn admit(&self) -> Result<Arc<Environment>, Error> {
        if self.shared.activity.phase() != Phase::Serving {
            let message = "The daemon is exiting, and did not begin this request.";
            return Err(Code::ShuttingDown.refused(message, "Send it again on a new connection."));
        }
        if self.running.len() >= MAX_RUNNING_REQUESTS {
            let message = format!("This connection has {MAX_RUNNING_REQUESTS} requests running.");
            return Err(Code::TooManyRequests.refused(message, "Wait for some replies."));
        }
        self.environment.clone()
    }

    async fn reply(&self, id: Value, outcome: Result<Welcome, Error>) {
        let line = encode_line(&Response::new(id, outcome));
        let _ = self
            .outbox
            .send(Outgoing {
                line,
                _busy: Some(self.shared.activity.busy()),
                _unwritten: None,
            })
            .await;
    }
}

pub(super) fn parse(line: &[u8]) -> Result<Call<Box<RawValue>>, Error> {
    let hint = r#"Send one object a line, such as {"jsonrpc":"2.0","id":1,"method":"hello","params":{…}}."#;
    let cause = match serde_json::from_slice(line) {
        _ if !is_object(line) => "it is not an object".into(),
        Ok(call) => return Ok(call),
        Err(error) => error.to_string(),
    };
    Err(match serde_json::from_slice::<&RawValue>(line) {
        Ok(_) => Code::InvalidRequest.usage(
            format!("This is not a JSON-RPC 2.0 request: {cause:.200}."),
            hint,
        ),
        Err(error) => Code::ParseError.usage(format!("This is not JSON: {error}."), hint),
    })
}

/// The id to answer to, when a line is no valid request.
pub(super) fn id_in(line: &[u8]) -> Value {
    #[derive(Deserialize)]
    struct AnyCall {
        id: Value,
    }
    serde_json::from_slice(line)
        .ok()
        .filter(|_| is_object(line))
        .map_or(Value::Null, |AnyCall { id }| id)
}

/// serde would also read a struct from an array.
fn is_object(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
}

fn too_long(limit: usize) -> Error {
    let message = format!("The message is over {} MiB.", limit >> 20);
    Code::MessageTooLong.usage(
        message,
        "Say `hello` first, and name a transcript's file instead of sending it.",
    )
}
