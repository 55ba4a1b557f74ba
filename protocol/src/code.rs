//! Every cause of an error. `docs/errors.md` is generated from this list.

use crate::{Error, ErrorKind};

macro_rules! codes {
    ($($variant:ident = $name:literal: $meaning:literal,)*) => {
        /// The cause of an [`Error`]. On the socket it is its name, so that a client can read one that it does not know.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }
    };
}

impl Code {
    pub fn failed(self, message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error::new(ErrorKind::Failed, self.name(), message, hint)
    }

    pub fn usage(self, message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error::new(ErrorKind::Usage, self.name(), message, hint)
    }

    pub fn refused(self, message: impl Into<String>, hint: impl Into<String>) -> Error {
        Error::new(ErrorKind::Refused, self.name(), message, hint)
    }
}

codes! {
    AdapterMissing = "adapter_missing": "The host needs our adapter, which is not installed",
    AgentFailed = "agent_failed": "The agent that `acp` is to stand in front of cannot be run",
    AlreadyRunning = "already_running": "Another daemon holds the socket",
    AmbiguousBackup = "ambiguous_backup": "More than one backup's id starts that way",
    AmbiguousSession = "ambiguous_session": "More than one session's id starts that way",
    BadBranchName = "bad_branch_name": "Git would not take that name for a branch",
    BadConfig = "bad_config": "`config.toml` cannot be read",
    BadDirectory = "bad_directory": "The folder to work in does not exist",
    BadDraft = "bad_draft": "The file that `/refactor packet` named cannot be read or written",
    BadHookInput = "bad_hook_input": "A host's hook sent something that cannot be read",
    BadReply = "bad_reply": "The daemon's reply cannot be read",
    BadSessionId = "bad_session_id": "A session's id is empty or too long",
    BinaryPath = "binary_path": "The program's own path cannot be given to a host",
    BisectInProgress = "bisect_in_progress": "A bisect is running in the worktree, or was interrupted there",
    BranchExists = "branch_exists": "A branch has that name already",
    Cancelled = "cancelled": "The request was cancelled",
    CannotListen = "cannot_listen": "The daemon cannot open its socket",
    ChangedMeanwhile = "changed_meanwhile": "Another program changed a file or a ref during the move",
    CommitMissing = "commit_missing": "The target's commit is not in the repository",
    ConsentNeeded = "consent_needed": "There is no terminal to ask in, and no `--yes`",
    DaemonDied = "daemon_died": "The daemon stopped before it answered",
    DaemonStuck = "daemon_stuck": "The daemon has not answered in time",
    DaemonUnavailable = "daemon_unavailable": "The daemon cannot be started",
    DaemonUnreachable = "daemon_unreachable": "A daemon is running, but its socket is gone",
    Declined = "declined": "You answered no",
    DemoFailed = "demo_failed": "The demo cannot go on",
    DiskFull = "disk_full": "The disk or the quota is full",
    FileNotOurs = "file_not_ours": "`install` would replace a file that it did not write",
    FileUnstable = "file_unstable": "A file keeps changing while it is read",
    FolderTooLarge = "folder_too_large": "A folder with no git is past the limits. Later requests there get `not_a_repository`",
    ForeignDaemon = "foreign_daemon": "Another user's process holds the socket",
    GitFailed = "git_failed": "A git command failed",
    GitMissing = "git_missing": "There is no `git` on `PATH`",
    GitOutput = "git_output": "Git printed something unexpected",
    GitStillRunning = "git_still_running": "A killed move's git command has not ended",
    GitTooOld = "git_too_old": "Git is older than the oldest supported",
    HelloFirst = "hello_first": "A request came before `hello`",
    HomeFolder = "home_folder": "The worktree is the home folder",
    HostFailed = "host_failed": "The host was not ready for a move, or could not open the next session",
    HostNotFound = "host_not_found": "The host to launch is not on `PATH`",
    ImageNotSaved = "image_not_saved": "An image cannot be written",
    InTheWay = "in_the_way": "Something that must stay is where the target has a file",
    IndexBusy = "index_busy": "Another git command keeps changing the index",
    IndexLocked = "index_locked": "Another program holds git's lock on the index",
    IndexUnreadable = "index_unreadable": "Git's index cannot be read",
    Internal = "internal": "The request crashed",
    InvalidParams = "invalid_params": "A request's parameters do not fit its method",
    InvalidRequest = "invalid_request": "A message is not a JSON-RPC 2.0 request",
    Io = "io": "A file cannot be read or written",
    LaunchFailed = "launch_failed": "The host that was launched failed",
    MessageTooLong = "message_too_long": "A message is over the limit",
    NamesCollide = "names_collide": "The target has a file and a folder that this file system takes for one name",
    NoBackup = "no_backup": "The worktree has no backup",
    NoBase = "no_base": "It is not known where the task began",
    NoCommit = "no_commit": "The branch has no commit yet",
    NoCondition = "no_condition": "Nothing says what to prune",
    NoHome = "no_home": "The home folder is not known",
    NoHost = "no_host": "No host was found to install into",
    NoLanding = "no_landing": "In an editor, the host cannot show the conversation that would follow a move",
    NoPacket = "no_packet": "The plan is not a restart's",
    NoTerminal = "no_terminal": "`browse` was run with no terminal, or with `--json`",
    NoSession = "no_session": "No such session is recorded",
    NoSuchFolder = "no_such_folder": "A request's `cwd` does not exist",
    NoSuchPath = "no_such_path": "A path to keep does not exist, or one to take back was not changed",
    NoTranscript = "no_transcript": "No transcript was found",
    NoVisit = "no_visit": "Another move came between a bisect's step and its return",
    NotARepository = "not_a_repository": "The folder is in no git worktree, and is not recorded as a plain folder",
    NotATranscript = "not_a_transcript": "The file is no host's transcript",
    NotInBackup = "not_in_backup": "The backup has no such path",
    NothingToRevert = "nothing_to_revert": "The agent changed nothing in that turn",
    OperationInProgress = "operation_in_progress": "A merge, rebase or the like is in progress",
    OtherFileSystem = "other_file_system": "Something is mounted at a path that the move would change",
    Output = "output": "The output cannot be written",
    OutsideWorktree = "outside_worktree": "A path is not in the worktree",
    ParseError = "parse_error": "A message is not JSON",
    PermissionDenied = "permission_denied": "A path may not be read or written",
    PlanOutdated = "plan_outdated": "Something has changed since the plan was shown",
    ProtocolMismatch = "protocol_mismatch": "The client and the daemon speak different protocols",
    RepositoryGone = "repository_gone": "The repository was moved or deleted during the move",
    RepositoryUnusable = "repository_unusable": "Git refuses to work in the repository",
    RollbackFailed = "rollback_failed": "A move failed, and so did its rollback",
    SettingsIo = "settings_io": "A host's settings cannot be read or written",
    SettingsNotWritable = "settings_not_writable": "A host's settings are read-only",
    SetupFailed = "setup_failed": "The `[race] setup` command failed",
    ShuttingDown = "shutting_down": "The daemon is exiting",
    SocketFolder = "socket_folder": "The socket's folder cannot be used",
    SocketFolderNotPrivate = "socket_folder_not_private": "Other users can reach the socket's folder",
    SocketUnreachable = "socket_unreachable": "The socket cannot be connected to",
    StoreBusy = "store_busy": "Another command keeps using the store",
    StoreDamaged = "store_damaged": "The store is damaged",
    StoreTooNew = "store_too_new": "A later release wrote the store",
    Timeout = "timeout": "The daemon did not answer a hook in time",
    TooManyRequests = "too_many_requests": "Too many requests are running on one connection",
    TranscriptMissing = "transcript_missing": "The transcript does not exist",
    TranscriptTooLarge = "transcript_too_large": "The transcript is over the limit",
    TranscriptUnreadable = "transcript_unreadable": "The transcript cannot be read",
    TurnRunning = "turn_running": "An agent is at work in the worktree",
    UnknownBackup = "unknown_backup": "No backup has that id",
    UnknownBase = "unknown_base": "`BASE=` names no commit",
    UnknownCheckpoint = "unknown_checkpoint": "The session has no checkpoint or step with that number",
    UnknownId = "unknown_id": "The task has no message or tool call with that id",
    UnknownLeaf = "unknown_leaf": "pi's session has no such entry",
    UnknownMethod = "unknown_method": "There is no such method",
    UnknownPlan = "unknown_plan": "The plan is unknown, or has expired",
    UnknownRace = "unknown_race": "The worktree has no such race or racer",
    UnmergedPaths = "unmerged_paths": "The index has unmerged paths",
    UnsafePath = "unsafe_path": "The target has a path that would leave the worktree",
    UnusableSettings = "unusable_settings": "A host's settings are not valid",
    Usage = "usage": "The arguments make no sense",
}
