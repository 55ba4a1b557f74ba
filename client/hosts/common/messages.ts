/** What an adapter and the binary's driver say to each other. `client/src/session/{event,effect}.rs` explain each. */

export type Host = "pi" | "opencode";

export interface Source {
  session: string;
  host: Host;
  transcript?: string;
  leaf?: string;
  entries?: unknown[];
}

export interface Place {
  cwd: string;
  source: Source;
}

export interface Abilities {
  asks?: boolean;
  confirms?: boolean;
  edits?: boolean;
  compacts?: boolean;
  prompt_limit?: number;
  interrupts?: boolean;
  landing?: "by_front" | "unseen";
}

export interface Call {
  id: string;
  tool: string;
  input: unknown;
}

export type Event =
  | { kind: "start"; parent?: string; restart?: string; is_underway?: boolean; noted_base?: string }
  | { kind: "submit"; followed?: string[] }
  | { kind: "prompt"; words?: string; origin: "user" | "host"; marker: string }
  | ({ kind: "call_start" | "call_end"; denied?: boolean } & Call)
  | { kind: "turn_end"; marker?: string | null };

export type Request =
  | { kind: "command"; text: string }
  | { kind: "rewind"; number?: number; scope?: string; yes: boolean; live: string[] }
  | { kind: "rewound"; dropped: string[] }
  | { kind: "navigated"; path: string[]; is_before: boolean }
  | { kind: "evidence"; id: string };

export type Tone = "info" | "warning" | "error";

export type Evidence = { id: string; images: { base64: string; media_type: string }[] } & (
  | { name: string; outcome: string; exit_code: number | null; input: string; output: string }
  | { text: string; answers_unverified: string | null }
);

export interface Open {
  kind: "open";
  backup: string;
  packet: string;
  packet_file: string;
  report: string;
}

export interface Resume {
  kind: "resume";
  session: { id: string; transcript: string | null } | null;
  backup: string;
  restored: string | null;
  report: string;
}

export interface Cut {
  kind: "cut";
  marker: string;
  backup: string;
  report: string;
  done: string;
}

export type Effect =
  | { kind: "show"; text: string; tone: Tone }
  | { kind: "tell_model"; text: string }
  | { kind: "title"; title: string }
  | { kind: "evidence"; evidence: Evidence }
  | { kind: "claim" | "moving" }
  | { kind: "ask"; text: string; choices: string[] }
  | { kind: "confirm"; title: string; body: string; is_diff: boolean; choices: string[]; decline: string }
  | { kind: "pick"; title: string; rows: string[] }
  | { kind: "compact"; prompt: string }
  | { kind: "edit"; packet: string }
  | Open
  | Resume
  | Cut;

export type Answer =
  | { kind: "done" | "declined" }
  | { kind: "ready"; source: Source }
  | { kind: "chosen"; index: number }
  | { kind: "text"; text: string }
  | { kind: "failed"; cause: string };
