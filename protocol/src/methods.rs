use schemars::{Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::*;

/// The parameters of one socket method.
pub trait Method: Serialize {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned;
}

/// One method's name, with the schemas of its parameters and its reply.
pub struct MethodSchema {
    pub name: &'static str,
    pub params: Schema,
    pub reply: Schema,
}

macro_rules! methods {
    ($($name:literal: $params:ident => $reply:ty,)*) => {
        $(impl Method for $params {
            const NAME: &'static str = $name;
            type Reply = $reply;
        })*

        pub enum Request {
            $($params(Box<$params>),)*
        }

        impl Request {
            /// `None` if there is no such method.
            pub fn parse(method: &str, params: Value) -> Option<serde_json::Result<Self>> {
                match method {
                    $($name => Some(serde_json::from_value(params).map(Self::$params)),)*
                    _ => None,
                }
            }
        }

        pub fn method_schemas(requests: &mut SchemaGenerator, replies: &mut SchemaGenerator) -> Vec<MethodSchema> {
            vec![$(MethodSchema {
                name: $name,
                params: requests.subschema_for::<$params>(),
                reply: replies.subschema_for::<$reply>(),
            },)*]
        }
    };
}

methods! {
    "hello": Hello => Welcome,
    "shutdown": Shutdown => Welcome,
    "start": Start => Started,
    "status": Status => WorktreeStatus,
    "brief": Brief => Briefing,
    "checkpoint": Checkpoint => Checkpointed,
    "sessions": ListSessions => SessionList,
    "timeline": ShowTimeline => Timeline,
    "diff": DiffTurn => BackupDiff,
    "plan": PlanMove => Plan,
    "versions": ShowVersions => Versions,
    "apply": Apply => Moved,
    "move": Move => Moved,
    "packet": BuildPacket => Packet,
    "evidence": LookUp => Evidence,
    "compaction/prompt": PromptCompaction => CompactionPrompt,
    "compaction/check": CheckCompaction => Packet,
    "bisect/stages": ListStages => Stages,
    "bisect/visit": VisitStage => Stepped,
    "bisect/return": LeaveStage => Stepped,
    "bisect/note": NoteCulprit => Stepped,
    "race/begin": BeginRace => RaceBegun,
    "race/advance": AdvanceRacer => RacerState,
    "race/adopt": AdoptRacer => Moved,
    "race/end": EndRace => RaceEnded,
    "recover/list": ListBackups => BackupList,
    "recover/show": ShowBackup => BackupDetail,
    "recover/diff": DiffBackups => BackupDiff,
    "recover/branch": BranchFromBackup => Branched,
    "recover/prune": PruneBackups => Pruned,
    "purge": Purge => Purged,
}
