/** The socket's requests and replies. */
export type OsText = string | number[];
export type Host = "pi" | "codex" | "opencode" | "claude";
export type Action = ({ kind: "restart" } & Restart) | { kind: "undo" } | ({ kind: "restore" } & Restore) | ({ kind: "rewind" } & Rewind);
export type Evidence = ToolEvidence | UserEvidence;
export type Subject = { plan: string } | { packet: BuildPacket };
export type Shutdown = Record<string, never>;
export type Moment = "manual" | "prompt" | "turn_end";
export type ErrorKind = "failed" | "usage" | "refused";
export type Change = "create" | "replace" | "remove";
export type Outcome = "ok" | "failed" | "interrupted" | "unknown";
export type BackupCause = "restart" | "undo" | "restore" | "rewind" | "npm_package";
export type DiffText = "patch" | "stat";
export interface Checkpoint {
  cwd: OsText;
  session?: string | null;
  host?: Host | null;
  transcript?: OsText | null;
  moment?: Moment;
  words?: string | null;
  marker?: string | null;
}
export interface Checkpointed {
  number: number;
  session: string;
  warnings: string[];
}
export interface ShowTimeline {
  cwd: OsText;
  source?: Source;
}
export interface Timeline {
  session: SessionInfo;
  turns: Turn[];
  warnings: string[];
}
export interface Turn {
  number: number;
  time: string;
  words: string | null;
  marker: string | null;
  end_marker: string | null;
  ended: boolean;
  files: string[];
  files_before: string[];
  last_check: CheckResult | null;
}
export interface CheckResult {
  id: string;
  command: string;
  outcome: Outcome;
}
export interface Hello {
  protocol: number;
  env: [OsText, OsText][];
  umask?: number | null;
}
export interface Welcome {
  protocol: number;
  version: string;
  pid: number;
}
export interface Cancel {
  id: unknown;
}
export interface Progress {
  step: string;
  done: number;
  total: number;
}
export interface Restart {
  source?: Source;
  words?: string;
  base?: string | null;
  clean?: boolean;
  from?: number | null;
  keep?: OsText[];
  keep_between_turns?: boolean;
  budget?: number | null;
  leave_packet_for?: Host | null;
}
export interface Restore {
  id: string;
  paths?: OsText[];
}
export interface Rewind {
  number: number;
  session?: string | null;
  after?: boolean;
  keep?: OsText[];
  keep_between_turns?: boolean;
}
export interface PlanMove {
  cwd: OsText;
  action: Action;
}
export interface Move {
  cwd: OsText;
  action: Action;
}
export interface Apply {
  plan: string;
  source?: Source | null;
  compaction?: string | null;
  packet?: string | null;
}
export interface Plan extends Changes {
  id: string;
  packet: string | null;
}
export interface Moved extends Changes {
  backup: Backup;
  packet: string | null;
  packet_file: string | null;
}
export interface Changes {
  worktree: string;
  from: Position;
  to: Position;
  base: string;
  new_branch: string | null;
  commits: Commit[];
  commit_count: number;
  files: FileChange[];
  index_changes: number;
  left_in_place: LeftInPlace[];
  session: SessionInfo | null;
  warnings: string[];
}
export interface Position {
  commit: string;
  branch: string | null;
}
export interface Commit {
  id: string;
  subject: string;
}
export interface FileChange {
  path: string;
  change: Change;
  between_turns: boolean;
}
export interface LeftInPlace {
  path: string;
  reason: string;
}
export interface BuildPacket {
  cwd: OsText;
  source?: Source;
  words?: string;
  budget?: number | null;
}
export interface Packet {
  markdown: string;
  users: UserMessage[];
  tools: ToolSummary[];
  warnings: string[];
}
export interface UserMessage {
  id: string;
  text: string;
}
export interface ToolSummary {
  id: string;
  name: string;
  input: string;
  outcome: Outcome;
  exit_code: number | null;
}
export interface LookUp {
  cwd: OsText;
  id: string;
  source?: Source;
}
export interface ToolEvidence extends ToolSummary {
  output: string;
  images: Image[];
}
export interface UserEvidence {
  id: string;
  text: string;
  answers_unverified: string | null;
  images: Image[];
}
export interface Image {
  media_type: string;
  base64: string;
}
export interface PromptCompaction {
  subject: Subject;
  limit?: number | null;
}
export interface CompactionPrompt {
  prompt: string;
}
export interface CheckCompaction {
  subject: Subject;
  reply: string;
}
export interface Backup {
  id: string;
  ref: string;
  head: string;
  stash: string | null;
}
export interface BackupInfo extends Backup {
  time: string;
  cause: BackupCause;
  worktree: string | null;
  host: Host | null;
  session: string | null;
  branch: string | null;
  task: string | null;
  commits: number;
  files: number;
  bytes: number;
}
export interface ListBackups {
  cwd: OsText;
  all?: boolean;
}
export interface BackupList {
  backups: BackupInfo[];
  warnings: string[];
}
export interface ShowBackup {
  cwd: OsText;
  id: string;
}
export interface BackupDetail {
  backup: BackupInfo;
  base: string | null;
  commits: Commit[];
  files: string[];
  left_in_place: LeftInPlace[];
  packet: string | null;
  git_commands: string[];
  warnings: string[];
}
export interface DiffBackups {
  cwd: OsText;
  id: string;
  other?: string | null;
  text?: DiffText | null;
}
export interface BackupDiff {
  old_tree: string;
  new_tree: string;
  text: string | null;
}
export interface BranchFromBackup {
  cwd: OsText;
  id: string;
  name: string;
}
export interface Branched {
  branch: string;
  commit: string;
  committed_work: boolean;
}
export interface PruneBackups {
  cwd: OsText;
  older_than_seconds?: number | null;
  keep?: number | null;
  ids?: string[] | null;
  all?: boolean;
  dry_run?: boolean;
}
export interface Pruned {
  backups: BackupInfo[];
  freed_bytes: number;
  warnings: string[];
}
export interface Source {
  session?: string | null;
  host?: Host | null;
  transcript?: OsText | null;
  leaf?: string | null;
  entries?: unknown[] | null;
}
export interface Start {
  cwd: OsText;
  session?: string | null;
  host?: Host | null;
  transcript?: OsText | null;
  parent?: string | null;
  restart?: string | null;
  claim_packet?: boolean;
}
export interface Started {
  session: string;
  created: boolean;
  base: string;
  branch: string | null;
  packet: string | null;
  packet_file: string | null;
  warnings: string[];
}
export interface SessionInfo {
  id: string;
  host: Host | null;
  transcript: string | null;
  attempt: number;
  started: string;
  base: Position;
}
export interface Status {
  cwd: OsText;
  session?: string | null;
}
export interface WorktreeStatus {
  worktree: string;
  head: Position | null;
  session: SessionInfo | null;
  checkpoints: number;
  backups: number;
  latest_backup: Backup | null;
  store_bytes: number;
  watching: boolean;
  warnings: string[];
}
export interface Methods {
  "hello": { params: Hello; reply: Welcome };
  "shutdown": { params: Shutdown; reply: Welcome };
  "start": { params: Start; reply: Started };
  "status": { params: Status; reply: WorktreeStatus };
  "checkpoint": { params: Checkpoint; reply: Checkpointed };
  "timeline": { params: ShowTimeline; reply: Timeline };
  "plan": { params: PlanMove; reply: Plan };
  "apply": { params: Apply; reply: Moved };
  "move": { params: Move; reply: Moved };
  "packet": { params: BuildPacket; reply: Packet };
  "evidence": { params: LookUp; reply: Evidence };
  "compaction/prompt": { params: PromptCompaction; reply: CompactionPrompt };
  "compaction/check": { params: CheckCompaction; reply: Packet };
  "recover/list": { params: ListBackups; reply: BackupList };
  "recover/show": { params: ShowBackup; reply: BackupDetail };
  "recover/diff": { params: DiffBackups; reply: BackupDiff };
  "recover/branch": { params: BranchFromBackup; reply: Branched };
  "recover/prune": { params: PruneBackups; reply: Pruned };
}
