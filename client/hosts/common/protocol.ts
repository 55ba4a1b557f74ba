// Generated from docs/protocol.schema.json by `npm run generate`.

export const PROTOCOL_VERSION = 1;

/**
 * The `ulimit`s that bind a process and that it cannot raise, by name. One that is absent is no hindrance.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Limits".
 */
export type Limits = Record<string, never>;
/**
 * Asks the daemon to finish what it is doing and exit.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Shutdown".
 */
export type Shutdown = Record<string, never>;
/**
 * A path or an environment value: a string if it is UTF-8, else its bytes.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "OsText".
 */
export type OsText = string | number[];
/**
 * The agent program.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Host".
 */
export type Host = "pi" | "codex" | "opencode" | "claude" | "copilot";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BackupCause".
 */
export type BackupCause = ("restart" | "undo" | "restore" | "rewind") | "npm_package";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Moment".
 */
export type Moment = "manual" | "prompt" | "turn_end" | "call_start" | "call_end" | "done";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "PromptOrigin".
 */
export type PromptOrigin = "user" | "host";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Outcome".
 */
export type Outcome = "ok" | "failed" | "interrupted" | "unknown";
/**
 * Where a move takes the worktree.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Action".
 */
export type Action =
  | (Restart & {
      kind: "restart";
    })
  | {
      kind: "undo";
    }
  | (Restore & {
      kind: "restore";
    })
  | (Rewind & {
      kind: "rewind";
    });
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Change".
 */
export type Change = "create" | "replace" | "remove";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "QuestionKind".
 */
export type QuestionKind =
  | "conflict"
  | "owner_in_doubt"
  | "first_turn"
  | "late_base"
  | "nothing_to_do"
  | "later_commits"
  | "outside_changes"
  | "other";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Evidence".
 */
export type Evidence = ToolEvidence | UserEvidence;
/**
 * The packet that a compactor works on.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Subject".
 */
export type Subject =
  | {
      plan: string;
    }
  | {
      packet: BuildPacket;
    };
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "StageKind".
 */
export type StageKind = "turn" | "start" | "checkpoint" | "between_turns";
/**
 * In order. All but the last may be left out.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "RacerStep".
 */
export type RacerStep = "seat" | "start" | "stop" | "retire";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "DiffText".
 */
export type DiffText = "patch" | "stat";
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ErrorKind".
 */
export type ErrorKind = "failed" | "usage" | "refused";

export interface Methods {
  hello: {
    params: Hello;
    reply: Welcome;
  };
  shutdown: {
    params: Shutdown;
    reply: Welcome;
  };
  start: {
    params: Start;
    reply: Started;
  };
  status: {
    params: Status;
    reply: WorktreeStatus;
  };
  brief: {
    params: Brief;
    reply: Briefing;
  };
  checkpoint: {
    params: Checkpoint;
    reply: Checkpointed;
  };
  timeline: {
    params: ShowTimeline;
    reply: Timeline;
  };
  plan: {
    params: PlanMove;
    reply: Plan;
  };
  apply: {
    params: Apply;
    reply: Moved;
  };
  move: {
    params: Move;
    reply: Moved;
  };
  packet: {
    params: BuildPacket;
    reply: Packet;
  };
  evidence: {
    params: LookUp;
    reply: Evidence;
  };
  "compaction/prompt": {
    params: PromptCompaction;
    reply: CompactionPrompt;
  };
  "compaction/check": {
    params: CheckCompaction;
    reply: Packet;
  };
  "bisect/stages": {
    params: ListStages;
    reply: Stages;
  };
  "bisect/visit": {
    params: VisitStage;
    reply: Stepped;
  };
  "bisect/return": {
    params: LeaveStage;
    reply: Stepped;
  };
  "bisect/note": {
    params: NoteCulprit;
    reply: Stepped;
  };
  "race/begin": {
    params: BeginRace;
    reply: RaceBegun;
  };
  "race/advance": {
    params: AdvanceRacer;
    reply: RacerState;
  };
  "race/adopt": {
    params: AdoptRacer;
    reply: Moved;
  };
  "race/end": {
    params: EndRace;
    reply: RaceEnded;
  };
  "recover/list": {
    params: ListBackups;
    reply: BackupList;
  };
  "recover/show": {
    params: ShowBackup;
    reply: BackupDetail;
  };
  "recover/diff": {
    params: DiffBackups;
    reply: BackupDiff;
  };
  "recover/branch": {
    params: BranchFromBackup;
    reply: Branched;
  };
  "recover/prune": {
    params: PruneBackups;
    reply: Pruned;
  };
  purge: {
    params: Purge;
    reply: Purged;
  };
}
/**
 * Opens a connection. Git runs with this environment and umask for the requests that follow.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Hello".
 */
export interface Hello {
  protocol: number;
  /**
   * Name and value pairs. Never logged or stored.
   */
  env: [unknown, unknown][];
  umask?: number | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Welcome".
 */
export interface Welcome {
  protocol: number;
  version: string;
  pid: number;
  /**
   * It is exiting, or its program has been replaced on disk. Send `shutdown`, and start another.
   */
  stale: boolean;
  limits: Limits;
}
/**
 * Records a session's base. Again for the same session, it leaves the base as it is.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Start".
 */
export interface Start {
  cwd: OsText;
  /**
   * Without one, an id is made up.
   */
  session?: string | null;
  host?: Host | null;
  /**
   * Where the transcript is or will be.
   */
  transcript?: OsText | null;
  /**
   * The session that this one was forked from. It inherits that one's base and checkpoints.
   */
  parent?: string | null;
  /**
   * The backup of the restart that opened this session. It inherits that task.
   */
  restart?: string | null;
  /**
   * Takes the packet that a restart left for `host` in this worktree, if any, and with it that task.
   */
  claim_packet?: boolean;
  /**
   * Takes it only if that restart has just launched `host`.
   */
  claim_if_launched?: boolean;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Started".
 */
export interface Started {
  session: string;
  /**
   * False if the session had a base already.
   */
  created: boolean;
  /**
   * The base's commit.
   */
  base: string;
  branch: string | null;
  /**
   * The claimed packet. Each is handed out once.
   */
  packet: string | null;
  packet_file: string | null;
  /**
   * A packet that this session, which begins a task of its own, did not claim.
   */
  waiting_packet: WaitingPacket | null;
  warnings: string[];
}
/**
 * A packet that a restart left for a new session to claim.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "WaitingPacket".
 */
export interface WaitingPacket {
  host: Host;
  /**
   * The task's first words.
   */
  task: string | null;
  packet_file: string;
}
/**
 * Describes a worktree, after rolling back a move that was killed there.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Status".
 */
export interface Status {
  cwd: OsText;
  session?: string | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "WorktreeStatus".
 */
export interface WorktreeStatus {
  worktree: string;
  /**
   * Null before the first commit.
   */
  head: Position | null;
  session: SessionInfo | null;
  /**
   * As a restart would find it now. Null with no session, or if it cannot be told, as during a merge.
   */
  base: Position | null;
  checkpoints: number;
  backups: number;
  /**
   * What `undo` would go to.
   */
  latest_backup: Backup | null;
  waiting_packet: WaitingPacket | null;
  store_bytes: number;
  watching: boolean;
  warnings: string[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Position".
 */
export interface Position {
  commit: string;
  /**
   * Null on a detached HEAD.
   */
  branch: string | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "SessionInfo".
 */
export interface SessionInfo {
  id: string;
  /**
   * Null, too, for one that this release does not know.
   */
  host: Host | null;
  transcript: string | null;
  /**
   * Counts from 1; each restart adds one.
   */
  attempt: number;
  started: string;
  base: Position;
}
/**
 * The names under which plain git finds a backup.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Backup".
 */
export interface Backup {
  id: string;
  ref: string;
  head: string;
  /**
   * Null if there was no uncommitted work, or the stash was dropped.
   */
  stash: string | null;
}
/**
 * Says what a session should know as its next prompt is sent. Ask before that prompt's checkpoint. Changes nothing.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Brief".
 */
export interface Brief {
  cwd: OsText;
  session: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Briefing".
 */
export interface Briefing {
  missed_move: MissedMove | null;
  /**
   * The packet of this session's own restart, if no new session has taken it.
   */
  waiting_packet: WaitingPacket | null;
  /**
   * A name for a session that a restart opened, until its first prompt.
   */
  title: string | null;
}
/**
 * A move since the session's last prompt, after which the files are not as its conversation says.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "MissedMove".
 */
export interface MissedMove {
  backup: string;
  cause: BackupCause;
  to: Position;
  /**
   * The first of the paths that changed.
   */
  files: string[];
  file_count: number;
}
/**
 * Takes a snapshot. For a session with no base yet, it records the base too.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Checkpoint".
 */
export interface Checkpoint {
  cwd: OsText;
  session?: string | null;
  host?: Host | null;
  transcript?: OsText | null;
  moment?: Moment;
  /**
   * The prompt that opens the turn.
   */
  words?: string | null;
  origin?: PromptOrigin;
  /**
   * The tool call that starts or ends.
   */
  call?: ToolCall | null;
  /**
   * The host's own name for this point in the conversation. `timeline` gives it back.
   */
  marker?: string | null;
}
/**
 * A tool call as its host reports it.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ToolCall".
 */
export interface ToolCall {
  /**
   * Without one, a call's two ends are paired by `tool` and `input`.
   */
  id?: string | null;
  tool?: string;
  input?: {
    [k: string]: unknown;
  };
  /**
   * At its end: it was refused, and never ran.
   */
  denied?: boolean;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Checkpointed".
 */
export interface Checkpointed {
  /**
   * As `rewind` takes it. 0 is the base.
   */
  number: number;
  session: string;
  warnings: string[];
  /**
   * At a turn's end, once per finding: a sentence on a failure that will not go away. It is for the user alone.
   */
  drift?: string | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ShowTimeline".
 */
export interface ShowTimeline {
  cwd: OsText;
  source?: Source;
  /**
   * Lists each turn's steps too.
   */
  steps?: boolean;
}
/**
 * Which conversation a request is about. With no field set, this worktree's most recent.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Source".
 */
export interface Source {
  session?: string | null;
  host?: Host | null;
  /**
   * A transcript file or OpenCode's database. A relative path starts at `cwd`.
   */
  transcript?: OsText | null;
  /**
   * pi's live entry, if it may not be the transcript's last.
   */
  leaf?: string | null;
  /**
   * pi's header and entries, for a session that has no file.
   */
  entries?: unknown[] | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Timeline".
 */
export interface Timeline {
  session: SessionInfo;
  /**
   * Oldest first. The base is not among them.
   */
  turns: Turn[];
  warnings: string[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Turn".
 */
export interface Turn {
  number: number;
  time: string;
  /**
   * Null for a checkpoint that was taken by hand.
   */
  words: string | null;
  marker: string | null;
  /**
   * Set once the turn's end has been recorded with a marker.
   */
  end_marker: string | null;
  ended: boolean;
  /**
   * What changed during the turn; for a checkpoint taken by hand, since the one before.
   */
  files: string[];
  /**
   * What changed between the turn before and this one.
   */
  files_before: string[];
  last_check: CheckResult | null;
  /**
   * Empty unless they were asked for.
   */
  steps: TurnStep[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "CheckResult".
 */
export interface CheckResult {
  /**
   * The tool call, as `evidence` takes it.
   */
  id: string;
  command: string;
  outcome: Outcome;
}
/**
 * A tool call that changed something, or several that overlapped.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "TurnStep".
 */
export interface TurnStep {
  /**
   * The 3 of `7.3`.
   */
  number: number;
  time: string;
  /**
   * The start of the command, or the tool's name. Null where the host reported no calls.
   */
  call: string | null;
  files: string[];
}
/**
 * Works out a move and changes nothing.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "PlanMove".
 */
export interface PlanMove {
  cwd: OsText;
  action: Action;
  /**
   * The session in which the command was typed. Its turn is interrupted, and any other that is running is a question.
   */
  typed_in?: string | null;
}
/**
 * To the task's base, with a packet for the next attempt.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Restart".
 */
export interface Restart {
  source?: Source;
  /**
   * More requirements, as typed.
   */
  words?: string;
  /**
   * A revision to go to instead of the recorded base.
   */
  base?: string | null;
  /**
   * Leaves out the uncommitted work that the base holds.
   */
  clean?: boolean;
  /**
   * The turn with which the task begins, for its later attempts too.
   */
  from?: number | null;
  /**
   * Paths that stay as they are. A relative one starts at `cwd`.
   */
  keep?: OsText[];
  /**
   * Paths whose changes go although they may not be the task's. A relative one starts at `cwd`.
   */
  take?: OsText[];
  /**
   * Where an outside change conflicts with the task's, its side stays.
   */
  keep_between_turns?: boolean;
  /**
   * Takes back outside changes too: the user's edits and commits, pulls, and other sessions' work.
   */
  all?: boolean;
  /**
   * Changes no file. The next attempt gets the packet, and the work as it is.
   */
  keep_files?: boolean;
  budget?: number | null;
  /**
   * Leaves the packet for that host's next session in this worktree to claim.
   */
  leave_packet_for?: Host | null;
  /**
   * The client is about to start that host, whose first session then needs only `claim_if_launched`.
   */
  launches?: boolean;
}
/**
 * To a backup.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Restore".
 */
export interface Restore {
  /**
   * An id, a unique prefix of one, or `latest`.
   */
  id: string;
  /**
   * Takes back only these, and leaves HEAD and the index alone. A relative one starts at `cwd`.
   */
  paths?: OsText[];
}
/**
 * To a checkpoint.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Rewind".
 */
export interface Rewind {
  number: number;
  /**
   * That step of the turn, from 1.
   */
  step?: number | null;
  session?: string | null;
  /**
   * Goes to the end of that turn or step instead of its start.
   */
  after?: boolean;
  keep?: OsText[];
  keep_between_turns?: boolean;
}
/**
 * What a move would do, or did.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Plan".
 */
export interface Plan {
  /**
   * Valid until the daemon exits.
   */
  id: string;
  worktree: string;
  from: Position;
  to: Position;
  /**
   * The same as `to.commit`.
   */
  base: string;
  /**
   * Why `to.branch` is a new branch, if it is.
   */
  new_branch: string | null;
  /**
   * The newest of the commits that leave the branch.
   */
  commits: Commit[];
  commit_count: number;
  files: FileChange[];
  /**
   * How many paths change in the index.
   */
  index_changes: number;
  left_in_place: LeftInPlace[];
  /**
   * The session that is restarted or rewound; for an undo or a restore, the one whose work comes back.
   */
  session: SessionInfo | null;
  /**
   * What to ask before going ahead. In a result, what the defaults answered.
   */
  questions: Question[];
  /**
   * The turn with which the restarted task begins, if earlier turns' work stays.
   */
  first_turn: TurnLabel | null;
  /**
   * The turns whose work goes, oldest first.
   */
  turns: TurnLabel[];
  spared: Spared;
  /**
   * The attempt's edits that no move takes back: in ignored files, in other repositories, or outside the worktree.
   */
  remaining_edits: LeftInPlace[];
  /**
   * The restart changes no file, as it was asked.
   */
  keeps_files: boolean;
  warnings: string[];
  /**
   * A restart's packet, as yet without its Recovery section.
   */
  packet: string | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Commit".
 */
export interface Commit {
  id: string;
  subject: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "FileChange".
 */
export interface FileChange {
  path: string;
  change: Change;
  /**
   * It changed while no turn was running, so probably by the user's own hand.
   */
  between_turns: boolean;
}
/**
 * A path that the move does not touch and `git status` shows. A folder may stand for its contents.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "LeftInPlace".
 */
export interface LeftInPlace {
  path: string;
  reason: string;
}
/**
 * What a plan cannot tell. The plan itself takes the default, and so does a client that applies it.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Question".
 */
export interface Question {
  kind: QuestionKind;
  text: string;
  /**
   * The paths that it is about.
   */
  paths: string[];
  choices: Choice[];
  /**
   * The entry of `warnings` that stands for it. A client that asks the question can leave that out.
   */
  warning: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Choice".
 */
export interface Choice {
  label: string;
  /**
   * The options that choose it, to add to the same command, such as `["--from", "2"]`.
   * The default may have none: `--yes` chooses it.
   */
  arguments: string[];
  is_default: boolean;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "TurnLabel".
 */
export interface TurnLabel {
  number: number;
  /**
   * The start of its prompt.
   */
  words: string;
}
/**
 * Changes made by anyone but the task: the user, a pull, another session.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Spared".
 */
export interface Spared {
  /**
   * Those that are not committed.
   */
  files: string[];
  /**
   * The newest of the commits.
   */
  commits: Commit[];
  commit_count: number;
}
/**
 * Carries out a plan. Applying one twice returns the first result.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Apply".
 */
export interface Apply {
  plan: string;
  /**
   * The conversation as it is now, to see whether the user spoke again. By default, the plan's.
   */
  source?: Source | null;
  /**
   * A compactor's reply. It is checked again here.
   */
  compaction?: string | null;
  /**
   * The packet as the user edited it. Wins over `compaction`.
   */
  packet?: string | null;
}
/**
 * What a move would do, or did.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Moved".
 */
export interface Moved {
  backup: Backup;
  worktree: string;
  from: Position;
  to: Position;
  /**
   * The same as `to.commit`.
   */
  base: string;
  /**
   * Why `to.branch` is a new branch, if it is.
   */
  new_branch: string | null;
  /**
   * The newest of the commits that leave the branch.
   */
  commits: Commit[];
  commit_count: number;
  files: FileChange[];
  /**
   * How many paths change in the index.
   */
  index_changes: number;
  left_in_place: LeftInPlace[];
  /**
   * The session that is restarted or rewound; for an undo or a restore, the one whose work comes back.
   */
  session: SessionInfo | null;
  /**
   * What to ask before going ahead. In a result, what the defaults answered.
   */
  questions: Question[];
  /**
   * The turn with which the restarted task begins, if earlier turns' work stays.
   */
  first_turn: TurnLabel | null;
  /**
   * The turns whose work goes, oldest first.
   */
  turns: TurnLabel[];
  spared: Spared;
  /**
   * The attempt's edits that no move takes back: in ignored files, in other repositories, or outside the worktree.
   */
  remaining_edits: LeftInPlace[];
  /**
   * The restart changes no file, as it was asked.
   */
  keeps_files: boolean;
  warnings: string[];
  /**
   * A restart's packet.
   */
  packet: string | null;
  /**
   * A private file that holds the packet.
   */
  packet_file: string | null;
}
/**
 * Plans and applies in one step.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Move".
 */
export interface Move {
  cwd: OsText;
  action: Action;
  /**
   * The session in which the command was typed. Its turn is interrupted, and any other that is running is a question.
   */
  typed_in?: string | null;
}
/**
 * Builds a packet. Changes nothing, and needs no repository.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BuildPacket".
 */
export interface BuildPacket {
  cwd: OsText;
  source?: Source;
  words?: string;
  /**
   * Characters beside the user's own text.
   */
  budget?: number | null;
  /**
   * The turn with which the task begins.
   */
  from?: number | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Packet".
 */
export interface Packet {
  markdown: string;
  users: UserMessage[];
  tools: ToolSummary[];
  warnings: string[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "UserMessage".
 */
export interface UserMessage {
  id: string;
  text: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ToolSummary".
 */
export interface ToolSummary {
  id: string;
  name: string;
  input: string;
  outcome: Outcome;
  exit_code: number | null;
}
/**
 * Looks up an id that a packet cites, such as `T12` or `U3`.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "LookUp".
 */
export interface LookUp {
  cwd: OsText;
  id: string;
  source?: Source;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ToolEvidence".
 */
export interface ToolEvidence {
  id: string;
  name: string;
  input: string;
  outcome: Outcome;
  exit_code: number | null;
  output: string;
  images: Image[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Image".
 */
export interface Image {
  media_type: string;
  base64: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "UserEvidence".
 */
export interface UserEvidence {
  id: string;
  text: string;
  /**
   * The assistant's message that this one answered. Nothing has verified it.
   */
  answers_unverified: string | null;
  images: Image[];
}
/**
 * Gives the text to send to a compactor.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "PromptCompaction".
 */
export interface PromptCompaction {
  subject: Subject;
  /**
   * The most characters that the compactor's model can take.
   */
  limit?: number | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "CompactionPrompt".
 */
export interface CompactionPrompt {
  prompt: string;
}
/**
 * Keeps the grounded lines of a compactor's reply. A useless reply gives the plain packet and a warning.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "CheckCompaction".
 */
export interface CheckCompaction {
  subject: Subject;
  reply: string;
}
/**
 * Lists the states that a bisect can try. It changes nothing, and is refused while a turn is running.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ListStages".
 */
export interface ListStages {
  cwd: OsText;
  session?: string | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Stages".
 */
export interface Stages {
  session: string;
  /**
   * Oldest first, each unlike the one before. The last is the worktree as it is.
   */
  stages: Stage[];
  /**
   * The check that failed last in the session's transcript. It is run from `worktree`.
   */
  last_failed: CheckResult | null;
  worktree: OsText;
  lock: OsText;
  warnings: string[];
}
/**
 * A state of the worktree, and the change that led to it.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Stage".
 */
export interface Stage {
  kind: StageKind;
  session: string;
  /**
   * The turn or checkpoint that it ends or comes before, as `timeline` numbers them. Null after the last.
   */
  number: number | null;
  /**
   * The last turn or checkpoint that it includes. 0 for none.
   */
  through: number;
  /**
   * Where it is kept. Null for the worktree as it is.
   */
  place: Place | null;
  words: string | null;
  files: string[];
}
/**
 * A checkpoint, as `rewind` names it. 0 is the worktree as the session began.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Place".
 */
export interface Place {
  session: string;
  number: number;
  after: boolean;
}
/**
 * Moves the worktree to a stage, on a detached HEAD. `bisect/return` must follow.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "VisitStage".
 */
export interface VisitStage {
  cwd: OsText;
  /**
   * With none, it only makes the backup to return to.
   */
  place?: Place | null;
  /**
   * Paths that stay as they are. A relative one starts at `cwd`.
   */
  keep?: OsText[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Stepped".
 */
export interface Stepped {
  /**
   * After a return: the backup of what changed during the visit, if anything did.
   */
  backup: string | null;
  warnings: string[];
}
/**
 * Takes the worktree back to where the visit began.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "LeaveStage".
 */
export interface LeaveStage {
  cwd: OsText;
}
/**
 * Keeps what a bisect found, for the session's next packet.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "NoteCulprit".
 */
export interface NoteCulprit {
  cwd: OsText;
  session: string;
  command: string;
  /**
   * Null if the change was not part of a turn.
   */
  turn?: number | null;
  words?: string | null;
  files?: string[];
}
/**
 * Works out where a restart would go, and changes no file. The client runs the racers.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BeginRace".
 */
export interface BeginRace {
  cwd: OsText;
  restart: Restart;
  folder: OsText;
  /**
   * One name for each worktree.
   */
  racers: string[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "RaceBegun".
 */
export interface RaceBegun {
  race: string;
  worktree: OsText;
  /**
   * With no Recovery section, since nothing has been set aside.
   */
  packet: string;
  /**
   * Ignored paths that `.worktreeinclude` names. A racer needs copies of them.
   */
  included: OsText[];
  /**
   * The other files and folders that a new worktree lacks. With a `.worktreeinclude`, no ignored one is among them.
   */
  lacking: OsText[];
  warnings: string[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "AdvanceRacer".
 */
export interface AdvanceRacer {
  cwd: OsText;
  race: string;
  /**
   * Counts from 0.
   */
  racer: number;
  step: RacerStep;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "RacerState".
 */
export interface RacerState {
  worktree: OsText;
  /**
   * What it changed, once it has stopped.
   */
  files: string[];
  /**
   * Those of them that were there before, and that are tests by their paths.
   */
  changed_tests: string[];
  backup: Backup | null;
  warnings: string[];
}
/**
 * Moves the worktree to a racer's work, with all that has changed there since the race began.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "AdoptRacer".
 */
export interface AdoptRacer {
  cwd: OsText;
  race: string;
  racer: number;
  /**
   * Its conversation, which becomes the task's next attempt.
   */
  session?: string | null;
  host?: Host | null;
}
/**
 * Retires every racer, and forgets the race.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "EndRace".
 */
export interface EndRace {
  cwd: OsText;
  race: string;
  /**
   * These join the task's evidence.
   */
  failures?: RacerFailure[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "RacerFailure".
 */
export interface RacerFailure {
  name: string;
  outcome: string;
  /**
   * The check, if it is what failed.
   */
  check?: string | null;
  output: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "RaceEnded".
 */
export interface RaceEnded {
  warnings: string[];
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ListBackups".
 */
export interface ListBackups {
  cwd: OsText;
  /**
   * Those of the repository's other worktrees too.
   */
  all?: boolean;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BackupList".
 */
export interface BackupList {
  /**
   * Newest first.
   */
  backups: BackupInfo[];
  warnings: string[];
}
/**
 * The names under which plain git finds a backup.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BackupInfo".
 */
export interface BackupInfo {
  id: string;
  ref: string;
  head: string;
  /**
   * Null if there was no uncommitted work, or the stash was dropped.
   */
  stash: string | null;
  /**
   * Such as `@3`, which stands for its id until a prune. The repository's oldest is `@1`.
   */
  row: string;
  time: string;
  cause: BackupCause;
  /**
   * The move was a step of a bisect.
   */
  bisect: boolean;
  /**
   * The linked worktree's name. Null for the main worktree.
   */
  worktree: string | null;
  host: Host | null;
  session: string | null;
  branch: string | null;
  /**
   * The task's first words.
   */
  task: string | null;
  /**
   * Which attempt at the task it holds, from 1.
   */
  attempt: number | null;
  /**
   * The last test, build or lint that the agent ran on that work.
   */
  last_check: CheckResult | null;
  /**
   * The commits that the move took off the branch.
   */
  commits: number;
  files: number;
  bytes: number;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "ShowBackup".
 */
export interface ShowBackup {
  cwd: OsText;
  /**
   * An id, a unique prefix of one, a row such as `@3`, or `latest`.
   */
  id: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BackupDetail".
 */
export interface BackupDetail {
  backup: BackupInfo;
  /**
   * The commit that the attempt began from.
   */
  base: string | null;
  commits: Commit[];
  files: string[];
  /**
   * What the backup does not hold, as the move did not touch it.
   */
  left_in_place: LeftInPlace[];
  packet: string | null;
  /**
   * Plain git commands that recover the attempt.
   */
  git_commands: string[];
  warnings: string[];
}
/**
 * Compares an attempt with its base, or with another attempt.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "DiffBackups".
 */
export interface DiffBackups {
  cwd: OsText;
  id: string;
  /**
   * With this, the diff goes from `id` to `other`.
   */
  other?: string | null;
  /**
   * Asks for the diff as text too.
   */
  text?: DiffText | null;
  /**
   * Only these files or folders. A relative one starts at `cwd`.
   */
  paths?: OsText[];
  /**
   * An empty folder to take the new objects, so that the repository gets none. Give it to git as
   * `GIT_OBJECT_DIRECTORY`.
   */
  objects?: OsText | null;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BackupDiff".
 */
export interface BackupDiff {
  /**
   * Trees in the repository or in `objects`, for `git diff`. No ref holds them.
   */
  old_tree: string;
  new_tree: string;
  /**
   * For reading: bytes that are not UTF-8 are replaced.
   */
  text: string | null;
}
/**
 * Turns an attempt into a branch, without touching the worktree.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "BranchFromBackup".
 */
export interface BranchFromBackup {
  cwd: OsText;
  id: string;
  name: string;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Branched".
 */
export interface Branched {
  branch: string;
  commit: string;
  /**
   * Whether the attempt's uncommitted work became one more commit.
   */
  committed_work: boolean;
}
/**
 * Deletes this worktree's backups that match every condition given.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "PruneBackups".
 */
export interface PruneBackups {
  cwd: OsText;
  older_than_seconds?: number | null;
  /**
   * Spares each worktree's newest few.
   */
  keep?: number | null;
  /**
   * Only these: the ids that a dry run showed.
   */
  ids?: string[] | null;
  /**
   * Those of the repository's other worktrees too.
   */
  all?: boolean;
  /**
   * Also deletes every worktree's checkpoints and sessions, but for the base and the newest checkpoint of its most
   * recent session. With no other condition, no backup goes.
   */
  checkpoints?: boolean;
  dry_run?: boolean;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Pruned".
 */
export interface Pruned {
  /**
   * What went, or in a dry run what would.
   */
  backups: BackupInfo[];
  checkpoints: number;
  sessions: number;
  freed_bytes: number;
  warnings: string[];
}
/**
 * Removes the repository's store, pins and backups, with their stash entries.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Purge".
 */
export interface Purge {
  cwd: OsText;
  /**
   * The ids of the backups that the user was shown. If there is any other, nothing is removed.
   */
  backups?: string[] | null;
  dry_run?: boolean;
}
/**
 * What went, or in a dry run what would.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Purged".
 */
export interface Purged {
  /**
   * The store's folder, if there was one.
   */
  store: string | null;
  bytes: number;
  backups: BackupInfo[];
  sessions: number;
  pins: number;
  stash_entries: number;
  warnings: string[];
}
/**
 * A notification that cancels one of this connection's requests. That request still gets its reply.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Cancel".
 */
export interface Cancel {
  id: unknown;
}
/**
 * The parameters of the `progress` notification.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "RequestProgress".
 */
export interface RequestProgress {
  /**
   * The request's id.
   */
  id: {
    [k: string]: unknown;
  };
  step: string;
  done: number;
  /**
   * Zero if it is not known.
   */
  total: number;
}
/**
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "RpcError".
 */
export interface RpcError {
  /**
   * JSON-RPC's own number where it has one; else the exit status of the error's kind.
   */
  code: number;
  message: string;
  data: Error;
}
/**
 * Why a request did not succeed, and the way out.
 *
 * This interface was referenced by `Methods`'s JSON-Schema
 * via the `definition` "Error".
 */
export interface Error {
  kind: ErrorKind;
  /**
   * A stable name for the cause, such as `operation_in_progress`.
   */
  code: string;
  message: string;
  hint: string;
}
