//! The JSON-RPC 2.0 envelope. Each message is one line.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Code, Error, ErrorKind, Progress};

/// The longest line that the daemon reads. pi may send a whole session in one.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub enum JsonRpc {
    #[default]
    #[serde(rename = "2.0")]
    V2,
}

/// A request or, without an id, a notification.
#[derive(Serialize, Deserialize)]
pub struct Call<P> {
    pub jsonrpc: JsonRpc,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    pub method: String,
    pub params: Option<P>,
}

impl<P> Call<P> {
    pub fn request(id: Value, method: &str, params: P) -> Self {
        Self {
            id: Some(id),
            ..Self::notification(method, params)
        }
    }

    pub fn notification(method: &str, params: P) -> Self {
        Self {
            jsonrpc: JsonRpc::V2,
            id: None,
            method: method.into(),
            params: Some(params),
        }
    }
}

/// The answer to a request: a result or an error.
#[derive(Serialize, Deserialize)]
pub struct Response<R = Box<RawValue>> {
    pub jsonrpc: JsonRpc,
    pub id: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RpcError>,
}

impl<R> Response<R> {
    pub fn new(id: Value, outcome: Result<R, Error>) -> Self {
        let (result, error) = match outcome {
            Ok(result) => (Some(result), None),
            Err(error) => (None, Some(error.into())),
        };
        Self {
            jsonrpc: JsonRpc::V2,
            id,
            result,
            error,
        }
    }
}

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub struct RpcError {
    /// JSON-RPC's own number where it has one; else the exit status of the error's kind.
    pub code: i32,
    pub message: String,
    pub data: Error,
}

impl From<Error> for RpcError {
    fn from(error: Error) -> Self {
        const STANDARD: [(Code, i32); 6] = [
            (Code::ParseError, -32700),
            (Code::InvalidRequest, -32600),
            (Code::MessageTooLong, -32600),
            (Code::UnknownMethod, -32601),
            (Code::InvalidParams, -32602),
            (Code::Internal, -32603),
        ];
        let standard = STANDARD.into_iter().find(|(code, _)| error.is(*code));
        let code = standard.map_or(error.kind.exit_status().into(), |(_, number)| number);
        Self {
            code,
            message: error.message.clone(),
            data: error,
        }
    }
}

impl ErrorKind {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Refused => 3,
        }
    }
}

/// The parameters of the `progress` notification.
#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub struct RequestProgress {
    /// The request's id.
    pub id: Value,
    #[serde(flatten)]
    pub progress: Progress,
}

/// A message as it goes on the socket, newline included.
pub fn encode_line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("the protocol's types have only string keys");
    line.push(b'\n');
    line
}
