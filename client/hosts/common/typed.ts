/** The binary reads what follows /refactor, and words every reply. These are the steps of `pi-refactor typed HOST`. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { binaryMissing, binaryPath } from "./daemon.ts";
import { RefactorError } from "./errors.ts";
import type { Action, BackupInfo, Host, MissedMove, Moved, Plan, Source, WaitingPacket } from "./protocol.ts";
import { toJson } from "./text.ts";

/** A move as it was typed. Its action names no session yet. */
export interface Order {
  action: Action;
  yes: boolean;
  dry_run: boolean;
  edit: boolean;
  plain: boolean;
}

export type Command = ({ kind: "move" } & Order) | { kind: "help" | "timeline" | "list" | "status" | "packet" };

export interface Reply {
  text: string;
  exit_code: number;
  restart: { backup: string; packet: string; packet_file: string } | null;
  /** After an undo, the session whose work came back. */
  resume: string | null;
  cut: Cut | null;
  /** The move would go ahead: end the running turn, and ask again. */
  needs_idle: boolean;
}

/** After a rewind: the first prompt to leave out, and what to say if that is done or cannot be. */
export interface Cut {
  marker: string;
  done: string;
  failed: string;
}

export interface WordedPlan {
  /** Without its questions. */
  text: string;
  /** With them, for someone who cannot be asked. */
  with_commands: string;
  /** A choice with no action leaves things as they are. */
  questions: { text: string; choices: { label: string; action: Action | null }[] }[];
  /** The packet, if the user has edited the file that `/refactor packet` named. */
  edited_packet: string | null;
  remark: string | null;
}

/** What the daemon's replies hold for a session to hear. */
interface News {
  drift?: string | null;
  missed_move?: MissedMove | null;
  waiting_packet?: WaitingPacket | null;
}

interface Told {
  for_user: string[];
  for_model: string | null;
}

interface Place {
  cwd: string;
  source: Source;
}

interface Steps {
  run: [Place & { text: string; has_dialogs?: boolean; is_busy?: boolean }, Reply];
  tell: [News, Told];
  rewound: [Place & { dropped: string[] }, { text: string | null }];
  read: [{ text: string }, Command];
  backups: [{ backups: BackupInfo[] }, { rows: string[][] }];
  plan: [{ plan: Plan; action: Action }, WordedPlan];
  result: [{ moved: Moved; action: Action; was_asked: boolean }, { text: string }];
}

export async function typed<S extends keyof Steps>(host: Host, step: S, fields: Steps[S][0]): Promise<Steps[S][1]> {
  const running = promisify(execFile)(binaryPath(), ["--json", "typed", host], { maxBuffer: Infinity });
  // If the binary leaves early, its own answer says why.
  running.child.stdin?.on("error", () => undefined).end(toJson({ step, ...fields }));
  try {
    return JSON.parse((await running).stdout) as Steps[S][1];
  } catch (error) {
    throw explain(error as NodeJS.ErrnoException & { stdout?: string });
  }
}

/** Puts a reply's news into words. Most replies have none, and cost no call. */
export async function wordNews(host: Host, { drift, missed_move, waiting_packet }: News): Promise<Told> {
  if (!drift && !missed_move && !waiting_packet) return { for_user: [], for_model: null };
  return typed(host, "tell", { drift, missed_move, waiting_packet });
}

function explain({ code, message, stdout }: NodeJS.ErrnoException & { stdout?: string }): RefactorError {
  if (code === "ENOENT") return binaryMissing();
  if (!stdout?.startsWith('{"error":')) return new RefactorError("binary_failed", message, "Run `pi-refactor doctor`.");
  const { error } = JSON.parse(stdout) as { error: { code: string; message: string; hint: string } };
  if (error.message.startsWith("unrecognized subcommand")) {
    return new RefactorError("binary_outdated", `${binaryPath()} is older than this adapter.`, "Upgrade it.");
  }
  return new RefactorError(error.code, error.message, error.hint);
}
