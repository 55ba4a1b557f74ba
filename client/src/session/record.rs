//! Events to checkpoints. The host waits meanwhile, so each has little time, and no failure here stops the agent.

use std::time::{Duration, Instant};

use pi_refactor_protocol::{
    Brief, Checkpoint, Code, Error, Folders, Moment, Source, Start, ToolCall,
};

use super::turn_files::{Gap, ProxiedSessions};
use super::{Effect, Event, Front, HostSession, Opening, Tone, explain, landing, notices};
use crate::connection::Connection;
use crate::output::warning_line;

/// How long a prompt or a tool call waits for us.
const PATIENCE: Duration = Duration::from_secs(5);

/// A session's start may be the daemon's first look at a large worktree, and all else rests on it.
const PATIENCE_AT_START: Duration = Duration::from_secs(12);

/// Where there is nothing to record, as is usual in some folders.
const EXPECTED: [Code; 2] = [Code::NotARepository, Code::HomeFolder];

/// In any host, lowercase and without `_`. A tool that only starts or awaits a sub-agent is among them, as the
/// sub-agent's own calls are reported. Any other tool may write.
const NEVER_WRITE: [&str; 3] = [
    "read readfile view viewimage ls listdir find glob grep rg webfetch websearch toolsearch refactorevidence",
    "todowrite todoread updateplan reportintent question askuser askuserquestion requestuserinput enterplanmode exitplanmode",
    "agent task spawnagent waitagent readagent",
];

pub(super) fn record(
    session: &HostSession,
    mut events: Vec<Event>,
    front: &mut dyn Front,
) -> Result<(), Error> {
    events.retain(|event| call_in(event).is_none_or(may_write));
    // A new thread joins the task by its first message, where no /clear could open it.
    let named = events.iter().find_map(|event| match event {
        Event::Prompt { words, .. } => landing::restart_named_in(words.as_deref()?),
        _ => None,
    });
    if named.is_some() {
        let opening = Opening {
            restart: named,
            ..Opening::default()
        };
        events.insert(0, Event::Start(opening));
    }
    let is_only_calls = events.iter().all(|event| call_in(event).is_some());
    let outcome = Folders::from_env().and_then(|folders| send(session, &folders, events, front));
    // A turn has many calls, and its prompt has told what is wrong.
    let is_worth_telling = |error: &&Error| {
        error.is(Code::Timeout) || !(is_only_calls || EXPECTED.iter().any(|code| error.is(*code)))
    };
    if let Some(error) = outcome.as_ref().err().filter(is_worth_telling) {
        let text = format!("pi-refactor recorded nothing. {}", explain(error));
        front.show(text, Tone::Warning);
    }
    outcome
}

fn call_in(event: &Event) -> Option<&ToolCall> {
    match event {
        Event::CallStart(call) | Event::CallEnd(call) => Some(call),
        _ => None,
    }
}

fn may_write(call: &ToolCall) -> bool {
    let name = call.tool.to_lowercase().replace('_', "");
    let mut known = NEVER_WRITE.iter().flat_map(|names| names.split(' '));
    !known.any(|it| it == name)
}

fn send(
    session: &HostSession,
    folders: &Folders,
    mut events: Vec<Event>,
    front: &mut dyn Front,
) -> Result<(), Error> {
    let session = &mut session.clone();
    if let Some(holder) = ProxiedSessions::above().and_then(|it| it.holder(session)) {
        leave_turn_to(holder, &mut session.source, &mut events);
    }
    let gap = Gap::of(session, folders);
    let patience = match events.first() {
        None => return Ok(()),
        Some(Event::Start(_)) if !gap.is_open() => PATIENCE_AT_START,
        Some(Event::Start(_) | Event::Submit { .. } | Event::Prompt { .. }) => PATIENCE,
        Some(_) if gap.is_open() => return Ok(()),
        Some(_) => PATIENCE,
    };
    let has_prompt = events.iter().any(|it| matches!(it, Event::Prompt { .. }));
    let deadline = Some(Instant::now() + patience);
    let outcome = Connection::open_until(folders, deadline).and_then(|daemon| {
        let mut recorder = Recorder {
            session,
            daemon,
            front,
        };
        events.into_iter().try_for_each(|it| recorder.record(it))
    });
    match outcome {
        Err(error) if error.is(Code::DaemonStuck) => {
            gap.open();
            Err(Code::Timeout.failed(
                format!("Git or the daemon took over {patience:?}, so this turn goes on without checkpoints."),
                "A restart will leave what it changes. `pi-refactor doctor` looks for the cause.",
            ))
        }
        _ => {
            if has_prompt {
                gap.close();
            }
            outcome
        }
    }
}

/// Keeps what a host's adapter still has to report of a turn that the proxy records in the session `holder`.
fn leave_turn_to(holder: String, source: &mut Source, events: &mut Vec<Event>) {
    let is_same_session = source.session.as_ref() == Some(&holder);
    for event in events.iter_mut() {
        // A start tells the host and the transcript, and opens no turn.
        if is_same_session && matches!(event, Event::Prompt { .. }) {
            *event = Event::Start(Opening::default());
        }
    }
    events.retain(|event| matches!(event, Event::Start(_)) || call_in(event).is_some());
    if !is_same_session && events.iter().all(|event| call_in(event).is_some()) {
        *source = Source {
            session: Some(holder),
            ..Source::default()
        };
    }
}

struct Recorder<'a> {
    session: &'a HostSession,
    daemon: Connection,
    front: &'a mut dyn Front,
}

impl Recorder<'_> {
    fn record(&mut self, event: Event) -> Result<(), Error> {
        let HostSession { cwd, source, .. } = self.session;
        let at = |moment| Checkpoint {
            cwd: cwd.clone(),
            session: source.session.clone(),
            host: source.host,
            transcript: source.transcript.clone(),
            moment,
            ..Checkpoint::default()
        };
        let of_call = |moment, call| Checkpoint {
            call: Some(call),
            ..at(moment)
        };
        let checkpoint = match event {
            Event::Start(opening) => return self.start(opening),
            Event::Submit { followed } => return self.brief(&followed),
            Event::Prompt {
                words,
                origin,
                marker,
            } => Checkpoint {
                // Only the timeline shows them.
                words: words.or(Some("(not typed by you)".into())),
                origin,
                marker,
                ..at(Moment::Prompt)
            },
            Event::CallStart(call) => of_call(Moment::CallStart, call),
            Event::CallEnd(call) => of_call(Moment::CallEnd, call),
            Event::TurnEnd { marker } => Checkpoint {
                marker,
                ..at(Moment::TurnEnd)
            },
        };
        let taken = self.daemon.call(&checkpoint)?;
        if checkpoint.call.is_none() {
            let drift = taken.drift.map(|it| notices::drift(self.session, &it));
            self.tell(drift, &taken.warnings);
        }
        Ok(())
    }

    fn start(&mut self, opening: Opening) -> Result<(), Error> {
        let HostSession { cwd, source, .. } = self.session;
        let is_spoken_for = opening.restart.is_some() || opening.parent.is_some();
        let started = self.daemon.call(&Start {
            cwd: cwd.clone(),
            session: source.session.clone(),
            host: source.host,
            transcript: source.transcript.clone(),
            parent: opening.parent,
            restart: opening.restart,
            // Any other new session may be about something else.
            claim_packet: !is_spoken_for && opening.is_cleared,
            claim_if_launched: !is_spoken_for && opening.is_launched,
            keeps_transcript: opening.keeps_transcript,
        })?;
        if opening.keeps_transcript {
            let (host, transcript) = (started.host, started.transcript);
            self.front.perform(Effect::Recorded { host, transcript });
        }
        let mut lines = Vec::new();
        if let Some(packet) = &started.waiting_packet {
            lines.push(notices::waiting_packet(self.session, packet));
        }
        if started.created && opening.is_underway && !is_spoken_for {
            let noted = opening.noted_base.as_deref();
            lines.push(notices::late_base(self.session, &started.base, noted));
        }
        if let Some((packet, packet_file)) = started.packet.zip(started.packet_file) {
            lines.push("pi-refactor gave this session the packet of the restarted task.".into());
            self.front.perform(Effect::HandOver {
                packet,
                packet_file,
            });
        }
        self.tell(lines, &started.warnings);
        Ok(())
    }

    fn brief(&mut self, followed: &[String]) -> Result<(), Error> {
        let briefing = self.daemon.call(&Brief {
            cwd: self.session.cwd.clone(),
            session: self.session.source.session.clone().unwrap_or_default(),
        });
        let briefing = match briefing {
            Err(error) if error.is(Code::DaemonStuck) => return Err(error),
            // The checkpoint matters more, and reports what is wrong.
            briefing => briefing.unwrap_or_default(),
        };
        let (mut lines, mut for_model) = (Vec::new(), Vec::new());
        let missed = briefing.missed_move;
        if let Some(missed) = missed.filter(|it| !followed.contains(&it.backup)) {
            lines.push(notices::missed_move(self.session, &missed));
            for_model.push(notices::missed_move_for_model(&missed));
        }
        for_model.extend(briefing.lessons);
        if !for_model.is_empty() {
            let text = for_model.join("\n\n");
            self.front.perform(Effect::TellModel { text });
        }
        if let Some(packet) = &briefing.waiting_packet {
            lines.push(notices::waiting_packet(self.session, packet));
        }
        if let Some(title) = briefing.title {
            self.front.perform(Effect::Title { title });
        }
        self.tell(lines, &[]);
        Ok(())
    }

    fn tell(&mut self, notices: impl IntoIterator<Item = String>, warnings: &[String]) {
        let warnings = warnings.iter();
        let warnings = warnings.map(|it| format!("pi-refactor {}", warning_line(it)));
        for line in notices.into_iter().chain(warnings) {
            self.front.show(line, Tone::Warning);
        }
    }
}
