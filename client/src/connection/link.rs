//! JSON-RPC over one connected socket.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use interprocess::local_socket::{Stream, prelude::*};
use pi_refactor_protocol::{
    Address, Call, Cancel, Code, Error, Hello, Method, PROTOCOL_VERSION, Progress, RequestProgress,
    Response, Shutdown, Welcome, encode_line,
};
use serde::de::DeserializeOwned;

/// Longer than a daemon takes to finish or cancel its requests and exit.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Link {
    reader: BufReader<SharedStream>,
    next_id: u64,
    /// No reply is awaited past it. Hanging up then cancels the request.
    pub(super) deadline: Option<Instant>,
}

/// How a connection broke.
pub(super) enum Lost {
    /// The daemon never got the whole request.
    Unsent,
    Unanswered,
}

/// Ctrl-C writes to the stream while the main thread reads it.
struct SharedStream(Arc<Stream>);

impl Read for SharedStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Link {
    /// Says hello to the daemon, if one is there. Starts none.
    pub(crate) fn greet(address: &Address) -> Result<Option<(Self, Welcome)>, Error> {
        Self::greet_until(address, None)
    }

    pub(super) fn greet_until(
        address: &Address,
        deadline: Option<Instant>,
    ) -> Result<Option<(Self, Welcome)>, Error> {
        let Some(stream) = address.connect()? else {
            return Ok(None);
        };
        let mut link = Self {
            reader: BufReader::new(SharedStream(Arc::new(stream))),
            next_id: 1,
            deadline,
        };
        let env = std::env::vars_os()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        link.set_timeout(Some(PATIENCE));
        let outcome = link.request(
            &Hello {
                protocol: PROTOCOL_VERSION,
                env,
                umask: umask(),
            },
            |_| {},
        );
        link.set_timeout(None);
        match outcome {
            Ok(welcome) => Ok(Some((link, welcome?))),
            Err(_) => Ok(None),
        }
    }

    /// Returns once the daemon is gone: it holds the connection open until then.
    pub(crate) fn shut_down(mut self) -> Result<(), Error> {
        self.set_timeout(Some(PATIENCE));
        if let Ok(reply) = self.request(&Shutdown {}, |_| {}) {
            reply?;
        }
        match io::copy(&mut self.reader, &mut io::sink()) {
            Err(error) if timed_out(&error) => Err(stuck()),
            _ => Ok(()),
        }
    }

    pub(super) fn request<M: Method>(
        &mut self,
        request: &M,
        on_progress: impl Fn(Progress),
    ) -> Result<Result<M::Reply, Error>, Lost> {
        let call = encode_line(&Call::request(self.next_id.into(), M::NAME, request));
        self.next_id += 1;
        (&**self.stream())
            .write_all(&call)
            .map_err(|_| Lost::Unsent)?;
        loop {
            if let Some(deadline) = self.deadline {
                let left = deadline.saturating_duration_since(Instant::now());
                if left.is_zero() {
                    return Ok(Err(stuck()));
                }
                self.set_timeout(Some(left));
            }
            let mut line = Vec::new();
            match self.reader.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {}
                Err(error) if timed_out(&error) => return Ok(Err(stuck())),
                _ => return Err(Lost::Unanswered),
            }
            // A notification has no id, so it does not read as a response.
            if let Ok(response) = serde_json::from_slice(&line) {
                return Ok(reply_in(response));
            }
            match serde_json::from_slice::<Call<serde_json::Value>>(&line) {
                Ok(Call {
                    method,
                    params: Some(params),
                    ..
                }) if method == "progress" => {
                    if let Ok(RequestProgress { progress, .. }) = serde_json::from_value(params) {
                        on_progress(progress);
                    }
                }
                Ok(_) => {}
                Err(error) => return Ok(Err(unreadable(&error))),
            }
        }
    }

    /// Cancels the next request that is sent, from any thread.
    pub(super) fn canceller(&self) -> impl FnOnce() + Send + use<> {
        let stream = Arc::clone(self.stream());
        let line = encode_line(&Call::notification(
            "cancel",
            Cancel {
                id: self.next_id.into(),
            },
        ));
        move || drop((&*stream).write_all(&line))
    }

    fn stream(&self) -> &Arc<Stream> {
        &self.reader.get_ref().0
    }

    /// Named pipes have no timeouts; there we wait as long as it takes.
    fn set_timeout(&self, timeout: Option<Duration>) {
        let _ = self.stream().set_recv_timeout(timeout);
    }
}

fn reply_in<R: DeserializeOwned>(response: Response) -> Result<R, Error> {
    if let Some(error) = response.error {
        return Err(error.data);
    }
    serde_json::from_str(
        response
            .result
            .as_ref()
            .map_or("null", |result| result.get()),
    )
    .map_err(|error| unreadable(&error))
}

fn timed_out(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut
    )
}

fn stuck() -> Error {
    let hint = "It may be suspended. Its process id is in daemon.lock, in the socket's folder; ending it loses nothing.";
    Code::DaemonStuck.failed(
        format!("The daemon has not answered in {PATIENCE:?}."),
        hint,
    )
}

fn unreadable(error: &serde_json::Error) -> Error {
    let hint =
        "Run `pi-refactor daemon stop`, then `pi-refactor status` to see where things stand.";
    Code::BadReply.failed(format!("Cannot read the daemon's reply: {error}."), hint)
}

/// The only portable way to read it is to set it.
#[cfg(unix)]
fn umask() -> Option<u32> {
    use rustix::{fs::Mode, process};
    let mask = process::umask(Mode::RWXG | Mode::RWXO);
    process::umask(mask);
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    Some(mask.bits().into())
}

#[cfg(not(unix))]
fn umask() -> Option<u32> {
    None
}
