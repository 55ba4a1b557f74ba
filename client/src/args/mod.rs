//! The command line. Help, the man pages, completions and docs/cli.md all come from these definitions.

mod entries;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use pi_refactor_protocol::{Host, TurnOrStep};

pub(crate) use self::entries::{Entries, Entry};

/// Restart a drifting coding agent from its evidence, and undo it in one command
#[derive(Parser)]
#[command(
    name = "pi-refactor",
    bin_name = "pi-refactor",
    version,
    after_help = "\
Examples:
  pi-refactor demo                     See a restart and its undo in a scratch repository
  pi-refactor install                  Add /refactor to the agents on this machine
  pi-refactor refactor keep the API    Back up the attempt, go back to the base, print the packet
  pi-refactor undo                     Bring the attempt back

Exit status: 0 done, 1 failed, 2 bad usage, 3 refused with nothing changed."
)]
pub(crate) struct Cli {
    /// Print the result, or the error, as JSON
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
    /// Run as if started in DIR
    #[arg(short = 'C', global = true, value_name = "DIR", display_order = 100)]
    pub(crate) directory: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Record where a task begins. The hosts' adapters do this for you
    #[command(after_help = "Example:\n  pi-refactor start --session fix-dates")]
    Start(StartArgs),
    /// Back up the attempt, put the worktree back to the base, and print the packet for the next attempt
    #[command(after_help = "\
Examples:
  pi-refactor refactor --dry-run                  Show the plan and change nothing
  pi-refactor refactor keep the public API        Add a requirement to the packet
  pi-refactor refactor BASE=main --keep notes.md  Go back to main, and leave one file as it is
  pi-refactor refactor --yes | codex exec -       Hand the packet to a new session")]
    Refactor(RefactorArgs),
    /// Print the packet that a restart would give. Changes nothing, and needs no repository
    #[command(after_help = "Example:\n  pi-refactor packet --transcript session.jsonl > packet.md")]
    Packet(PacketArgs),
    /// Show the tool call or user message that a packet cites
    #[command(
        after_help = "Examples:\n  pi-refactor evidence T12\n  pi-refactor evidence U3 --save-images shots"
    )]
    Evidence(EvidenceArgs),
    /// Go to this worktree's newest backup. Later work is backed up first, so a second undo is a redo
    Undo(ConsentArgs),
    /// List, compare, restore and prune backups
    #[command(after_help = "\
An ID is a row of the list such as @3, a backup's id, a unique prefix of one, or `latest`.

Examples:
  pi-refactor recover                                  List this worktree's backups
  pi-refactor recover diff --stat                      See what the last attempt changed
  pi-refactor recover restore @3 -- src/parse.rs       Take one file back
  pi-refactor recover restore latest --branch try-1    Turn the attempt into a branch
  pi-refactor recover prune --older-than 30d --keep 5  Delete old backups")]
    Recover(RecoverArgs),
    /// Take a snapshot that `rewind` can go back to
    Checkpoint(SessionArg),
    /// List this repository's sessions, or find one by your words or by a file that it changed
    #[command(after_help = "\
Examples:
  pi-refactor sessions                 All of them, newest first
  pi-refactor sessions leap year       Those in which you wrote both words
  pi-refactor sessions -- src/date.rs  Those whose steps changed that file")]
    Sessions(SessionsArgs),
    /// See what each turn did, and take back turns, steps or hunks, in a terminal interface
    Browse(SessionArg),
    /// List a session's turns and checkpoints
    Timeline(TimelineArgs),
    /// Show what a turn or a step changed, as a patch that `git apply` takes
    #[command(after_help = "Examples:\n  pi-refactor diff 7 --stat\n  pi-refactor diff 7.3 -- src")]
    Diff(TurnDiffArgs),
    /// Put the worktree back to a checkpoint. `undo` reverses it
    #[command(after_help = "\
Examples:
  pi-refactor rewind 4          As it was when turn 4 began
  pi-refactor rewind 4 --after  As it was when turn 4 ended
  pi-refactor rewind 4.2        As it was before the second step of turn 4")]
    Rewind(RewindArgs),
    /// Take out some turns or steps, and keep all that came after. `undo` reverses it
    #[command(after_help = "\
Examples:
  pi-refactor revert 4 7.3          Take out turn 4, and the third step of turn 7
  pi-refactor revert 4 -- src/cli   Take out only what turn 4 did there")]
    Revert(RevertArgs),
    /// Find the turn and the step that broke a command, by running it at earlier ones. Ends where it began
    #[command(after_help = "\
The command's exit status decides: 0 passes, 125 skips that turn, and any other fails.

Examples:
  pi-refactor bisect -- cargo test parses_dates
  pi-refactor bisect --keep tests/dates.rs -- cargo test  With a test that was written later
  pi-refactor bisect                                      Offers the check that failed last")]
    Bisect(BisectArgs),
    /// Retry the task in several agents at once, and keep the one that passes the check
    #[command(after_help = "\
Examples:
  pi-refactor race --with claude --with codex --check 'cargo test'
  pi-refactor race --with pi:MODEL --run './my-agent' --check 'make check' keep the API

Exits with 1 if there is no winner, or if the check fails once the winner is in your worktree.")]
    Race(RaceArgs),
    /// Show this worktree's session, backups and disk use. Rolls back a move that was killed
    Status(SessionArg),
    /// Stand between an editor and its agent, so that /refactor works there
    #[command(after_help = "\
Give this to your editor as the agent's command. Both must speak the Agent Client Protocol, version 1.

Examples:
  pi-refactor acp -- opencode acp
  pi-refactor acp -- qwen --acp")]
    Acp {
        /// The agent's program and its arguments
        #[arg(last = true, required = true)]
        agent: Vec<std::ffi::OsString>,
    },
    /// Watch a real restart and its undo, in a scratch repository
    Demo,
    /// Add /refactor to the hosts named, or to those on this machine
    #[command(after_help = "Examples:\n  pi-refactor install\n  pi-refactor install codex claude")]
    Install(InstallArgs),
    /// Take out what `install` added, and stop the daemon. Backups stay, unless you add --purge
    Uninstall(UninstallArgs),
    /// Check git, the daemon and each host, and say how to fix what is wrong
    Doctor,
    /// Answer a host's hook, whose JSON is on stdin
    #[command(hide = true)]
    Hook {
        #[arg(value_parser = host_parser())]
        host: Host,
        /// The hook is the plugin's, and does nothing where `install` has written one too
        #[arg(long)]
        plugin: bool,
    },
    /// Take an adapter's event, and tell it what to do. An outdated one says `typed`, and is told to upgrade
    #[command(hide = true, alias = "typed")]
    Drive {
        #[arg(value_parser = host_parser())]
        host: Host,
    },
    /// Run a command, and end all of it when it exits, or its parent does
    #[command(hide = true)]
    Supervise {
        parent: u32,
        #[arg(last = true, required = true)]
        command: Vec<std::ffi::OsString>,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  pi-refactor completions fish > ~/.config/fish/completions/pi-refactor.fish"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command into a folder
    #[command(after_help = "Example:\n  pi-refactor man ~/.local/share/man/man1")]
    Man { folder: Option<PathBuf> },
    /// Control the daemon. Any command starts it, and it exits when idle
    #[command(subcommand)]
    Daemon(DaemonCommand),
}

#[derive(Args)]
pub(crate) struct SessionArg {
    /// The session [default: the calling host's, else this worktree's most recent]
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) session: Option<String>,
}

#[derive(Args)]
pub(crate) struct SessionsArgs {
    /// Words of your messages, in any case and order
    pub(crate) words: Vec<String>,
    /// Files or folders, of which it changed any
    #[arg(last = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct SourceArgs {
    #[command(flatten)]
    pub(crate) session: SessionArg,
    /// The transcript of a session, in any host
    #[arg(long, value_name = "FILE")]
    pub(crate) transcript: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ConsentArgs {
    /// Go ahead without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Show what would happen, and change nothing
    #[arg(long, short = 'n')]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
pub(crate) struct KeepArgs {
    /// Leave this file or folder as it is. May be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) keep: Vec<PathBuf>,
    /// Let what changed between turns stay, even where it rests on the agent's work
    #[arg(long)]
    pub(crate) keep_between_turns: bool,
}

#[derive(Args)]
pub(crate) struct PacketOptions {
    /// The most characters in the packet, beside your own text [default: 24000]
    #[arg(long, value_name = "CHARS")]
    pub(crate) budget: Option<usize>,
    /// A shell command that sharpens the packet: prompt on stdin, reply on stdout. '' turns off the configured one
    #[arg(long, value_name = "CMD")]
    pub(crate) compactor: Option<String>,
}

#[derive(Args)]
pub(crate) struct StartArgs {
    /// The session. Again for the same one changes nothing [default: the calling host's, else a new id]
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub(crate) session: Option<String>,
    /// The agent program
    #[arg(long, value_parser = host_parser())]
    pub(crate) host: Option<Host>,
    /// Where the session's transcript is or will be
    #[arg(long, value_name = "FILE")]
    pub(crate) transcript: Option<PathBuf>,
}

// How much a restart takes back. `/refactor` in a host takes the same options.
#[derive(Args)]
pub(crate) struct ScopeArgs {
    /// Go to the base's commit alone, without the uncommitted work that was there
    #[arg(long)]
    pub(crate) clean: bool,
    /// The task begins with this turn, as `timeline` numbers them. Earlier turns' work stays
    #[arg(long, value_name = "N")]
    pub(crate) from: Option<u32>,
    /// Also take back what is not the task's: your edits and commits, pulls, and other sessions' work
    #[arg(long)]
    pub(crate) all: bool,
    /// Take back the changes to this file or folder, though they may not be the agent's. May be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) take: Vec<PathBuf>,
    /// Change no file: only the conversation starts afresh
    #[arg(long, conflicts_with_all = ["all", "clean"])]
    pub(crate) keep_files: bool,
    /// End a merge, a rebase or the like that is in progress. Undo returns into the middle of it
    #[arg(long, conflicts_with = "keep_files")]
    pub(crate) abort: bool,
    #[command(flatten)]
    pub(crate) keep: KeepArgs,
}

#[derive(Args)]
pub(crate) struct RefactorArgs {
    /// More requirements. A first word BASE=<rev> goes to that commit instead of the recorded base
    pub(crate) words: Vec<String>,
    /// More requirements, even if they look like a command or an option
    #[arg(last = true, value_name = "WORDS")]
    pub(crate) verbatim: Vec<String>,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
    #[command(flatten)]
    pub(crate) consent: ConsentArgs,
    #[command(flatten)]
    pub(crate) scope: ScopeArgs,
    #[command(flatten)]
    pub(crate) packet: PacketOptions,
    /// Then open this agent program on the packet
    #[arg(long, value_name = "HOST", value_parser = host_parser())]
    pub(crate) launch: Option<Host>,
}

#[derive(Args)]
pub(crate) struct RaceArgs {
    /// More requirements. A first word BASE=<rev> starts from that commit instead of the recorded base
    pub(crate) words: Vec<String>,
    #[command(flatten)]
    pub(crate) racers: Entries,
    /// The shell command that decides the race. Exit status 0 is a pass [default: the check that failed last, once you agree]
    #[arg(long, value_name = "COMMAND")]
    pub(crate) check: Option<String>,
    /// The time that each racer gets, and each run of the check
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = crate::config::parse_positive_duration)]
    pub(crate) timeout: Duration,
    /// How many racers run at once [default: all]
    #[arg(long, value_name = "N")]
    pub(crate) jobs: Option<std::num::NonZero<usize>>,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
    /// Start without asking, and adopt the winner
    #[arg(long, short)]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) scope: ScopeArgs,
}

#[derive(Args)]
pub(crate) struct InstallArgs {
    /// The agent programs [default: those found]
    #[arg(value_parser = host_parser())]
    pub(crate) hosts: Vec<Host>,
    /// Rename a file that is in the way, or that you edited, to NAME.saved-N
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Args)]
pub(crate) struct UninstallArgs {
    #[command(flatten)]
    pub(crate) install: InstallArgs,
    /// Also delete this repository's backups and checkpoints, and all else that we stored in it
    #[arg(long)]
    pub(crate) purge: bool,
    /// Purge without asking
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Show what a purge would delete, and change nothing
    #[arg(long, short = 'n', requires = "purge")]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
pub(crate) struct PacketArgs {
    /// More requirements
    pub(crate) words: Vec<String>,
    /// The task begins with this turn, as `timeline` numbers them
    #[arg(long, value_name = "N")]
    pub(crate) from: Option<u32>,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
    #[command(flatten)]
    pub(crate) packet: PacketOptions,
}

#[derive(Args)]
pub(crate) struct EvidenceArgs {
    /// As the packet cites it, such as T12 or U3
    pub(crate) id: String,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
    /// Write its images into this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) save_images: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct RewindArgs {
    /// The turn, step or checkpoint, as `timeline` numbers them. 0 is the base
    #[arg(value_name = "N[.M]")]
    pub(crate) place: TurnOrStep,
    /// Go to the end of that turn or step instead of its start
    #[arg(long)]
    pub(crate) after: bool,
    #[command(flatten)]
    pub(crate) session: SessionArg,
    #[command(flatten)]
    pub(crate) consent: ConsentArgs,
    #[command(flatten)]
    pub(crate) keep: KeepArgs,
    #[command(flatten)]
    pub(crate) scope: RewindScopeArgs,
}

#[derive(Args)]
pub(crate) struct RewindScopeArgs {
    /// Do not tell the model what the rewound turns asked and tried
    #[arg(long)]
    pub(crate) forget: bool,
    /// Change no file: only the conversation goes back
    #[arg(long, conflicts_with_all = ["files_only", "keep", "keep_between_turns"])]
    pub(crate) keep_files: bool,
    /// Rewind the files, and leave the conversation as it is
    #[arg(long)]
    pub(crate) files_only: bool,
}

#[derive(Args)]
pub(crate) struct TimelineArgs {
    /// List each turn's steps too: the tool calls that changed something
    #[arg(long)]
    pub(crate) steps: bool,
    #[command(flatten)]
    pub(crate) source: SourceArgs,
}

#[derive(Args)]
pub(crate) struct TurnDiffArgs {
    /// The turn, step or checkpoint, as `timeline` numbers them
    #[arg(value_name = "N[.M]")]
    pub(crate) place: TurnOrStep,
    #[command(flatten)]
    pub(crate) session: SessionArg,
    #[command(flatten)]
    pub(crate) form: DiffForm,
}

#[derive(Args)]
pub(crate) struct RevertArgs {
    /// The turns or steps, as `timeline` numbers them
    #[arg(value_name = "N[.M]", required = true)]
    pub(crate) steps: Vec<TurnOrStep>,
    #[command(flatten)]
    pub(crate) session: SessionArg,
    #[command(flatten)]
    pub(crate) options: RevertOptions,
    /// Take them out only of these files or folders
    #[arg(last = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct RevertOptions {
    #[command(flatten)]
    pub(crate) consent: ConsentArgs,
    /// Where later work rests on what is taken out, let both stay
    #[arg(long)]
    pub(crate) keep_between_turns: bool,
}

#[derive(Args)]
pub(crate) struct BisectArgs {
    #[command(flatten)]
    pub(crate) session: SessionArg,
    /// Hold this file or folder as it is now, at every turn. May be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) keep: Vec<PathBuf>,
    /// The program and its arguments
    #[arg(last = true)]
    pub(crate) command: Vec<std::ffi::OsString>,
}

#[derive(Args)]
pub(crate) struct RecoverArgs {
    #[command(subcommand)]
    pub(crate) command: Option<RecoverCommand>,
    /// List or prune the backups of the repository's other worktrees too
    #[arg(long)]
    pub(crate) all: bool,
}

#[derive(Subcommand)]
pub(crate) enum RecoverCommand {
    /// List this worktree's backups, newest first
    List {
        /// Those of the repository's other worktrees too
        #[arg(long)]
        all: bool,
    },
    /// Show an attempt, its packet, and the plain git commands that recover it
    Show { id: String },
    /// Show a whole attempt against its base, or against another attempt, as a patch that `git apply` takes
    Diff(DiffArgs),
    /// Bring back an attempt, or some of its files. What is there now is backed up first
    Restore(RestoreArgs),
    /// Delete backups or checkpoints for good, and free their space
    Prune(PruneArgs),
}

#[derive(Args)]
pub(crate) struct DiffArgs {
    #[arg(default_value = "latest")]
    pub(crate) id: String,
    /// The diff goes from the first attempt to this one
    #[arg(value_name = "OTHER")]
    pub(crate) other: Option<String>,
    #[command(flatten)]
    pub(crate) form: DiffForm,
}

#[derive(Args)]
pub(crate) struct DiffForm {
    /// Show only how much each file changed
    #[arg(long)]
    pub(crate) stat: bool,
    /// Show only these files or folders
    #[arg(last = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct RestoreArgs {
    pub(crate) id: String,
    #[command(flatten)]
    pub(crate) consent: ConsentArgs,
    /// Make a branch of the attempt instead, without touching the worktree
    #[arg(long, value_name = "NAME", conflicts_with_all = ["paths", "dry_run"])]
    pub(crate) branch: Option<String>,
    /// Take back only these files or folders
    #[arg(last = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct PruneArgs {
    /// Only backups older than this, such as 12h, 30d or 2w [default: 30d, unless --keep or --checkpoints is given]
    #[arg(long, value_name = "AGE", value_parser = crate::config::parse_duration)]
    pub(crate) older_than: Option<Duration>,
    /// Spare each worktree's newest N
    #[arg(long, value_name = "N")]
    pub(crate) keep: Option<usize>,
    /// Delete the repository's checkpoints and sessions, but for each worktree's latest base and checkpoint
    #[arg(long)]
    pub(crate) checkpoints: bool,
    /// Those of the repository's other worktrees too
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) consent: ConsentArgs,
}

#[derive(Subcommand)]
pub(crate) enum DaemonCommand {
    /// Run it in the foreground, logging to stderr
    Run {
        /// Started by a client, which waits for one line on stdout
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Start it in the background unless it is running, and say where it listens
    Start,
    /// Say whether it is running. Starts none
    Status,
    /// Stop it, and wait until it is gone
    Stop,
}

pub(crate) fn host_parser() -> impl TypedValueParser<Value = Host> {
    PossibleValuesParser::new(Host::ALL.map(Host::name))
        .map(|name| host_named(&name).expect("the values are the hosts' names"))
}

fn host_named(name: &str) -> Option<Host> {
    Host::ALL.into_iter().find(|host| host.name() == name)
}

/// `hook HOST` runs twice for each tool call, and to set up the whole parser is a tenth of its time.
pub(crate) fn host_of_plain_hook() -> Option<Host> {
    match &std::env::args_os().collect::<Vec<_>>()[..] {
        [_, command, host] if command == "hook" => host_named(host.to_str()?),
        _ => None,
    }
}
