//! `pi-refactor typed HOST`: the grammar and the wording of typed commands, for adapters. One step's JSON is on stdin.
//!
//! An adapter with no dialogs needs only `run`. One with dialogs calls `read`, talks to the daemon itself, and has each
//! plan and result put into words.

use std::io;

use jiff::Timestamp;
use pi_refactor_protocol::{Action, BackupInfo, Code, Error, Host, Moved, OsText, Plan, Source};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::output::{self, plain};
use crate::typed::notices::News;
use crate::typed::{self, Caller, Landing, Medium, draft, notices, questions};
use crate::{hosts, render};

#[derive(Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
enum Step {
    Run {
        text: String,
        cwd: OsText,
        source: Source,
        #[serde(default)]
        has_dialogs: bool,
        #[serde(default)]
        is_busy: bool,
    },
    Tell(News),
    /// The host's own rewind has dropped the prompts with these markers.
    Rewound {
        cwd: OsText,
        source: Source,
        dropped: Vec<String>,
    },
    Read {
        text: String,
    },
    Backups {
        backups: Vec<BackupInfo>,
    },
    Plan {
        plan: Plan,
        action: Action,
    },
    Result {
        moved: Moved,
        action: Action,
        /// The user has answered the plan's questions.
        was_asked: bool,
    },
}

pub(crate) fn run(context: &Context, host: Host) -> Result<(), Error> {
    let step = serde_json::from_reader(io::stdin().lock()).map_err(|error| {
        Code::BadHookInput.usage(
            format!("The adapter's request cannot be read: {error}."),
            "Run `pi-refactor install` to bring the adapter up to date.",
        )
    })?;
    output::print_json(&answer(context, host, step)?)
}

fn answer(context: &Context, host: Host, step: Step) -> Result<Value, Error> {
    let name = hosts::program(host).command_name();
    let caller = |cwd, source| Caller {
        name,
        cwd,
        source,
        landing: Landing::ByAdapter,
        has_dialogs: false,
        is_busy: false,
        how_to_resume: hosts::how_to_resume,
    };
    Ok(match step {
        Step::Run {
            text,
            cwd,
            source,
            has_dialogs,
            is_busy,
        } => {
            let caller = Caller {
                has_dialogs,
                is_busy,
                ..caller(cwd, source)
            };
            json!(caller.answer(&text))
        }
        Step::Tell(news) => {
            json!({ "for_user": news.for_user(host, name), "for_model": news.for_model() })
        }
        Step::Rewound {
            cwd,
            source,
            dropped,
        } => json!({ "text": notices::own_rewind(&caller(cwd, source), &dropped) }),
        Step::Read { text } => json!(typed::parse(name, &text)?),
        Step::Backups { backups } => {
            let cells = |info| render::backup_cells(info, Timestamp::now()).map(|it| plain(&it));
            json!({ "rows": Vec::from_iter(backups.iter().map(cells)) })
        }
        Step::Plan { plan, action } => dialog(context, name, plan, &action)?,
        Step::Result {
            mut moved,
            action,
            was_asked,
        } => {
            if was_asked {
                questions::leave_out_warnings(&mut moved.changes);
            }
            let text = render::result(&moved, &action, &format!("{name} undo"));
            let session = moved.changes.session.filter(|it| it.host != Some(host));
            let elsewhere = session.filter(|_| render::brings_back_a_session(&action));
            let resume = elsewhere.as_ref().and_then(hosts::how_to_resume);
            json!({ "text": plain(&render::joined([text, resume.unwrap_or_default()])) })
        }
    })
}

/// All that a dialog shows of a plan, with the move that each choice stands for.
fn dialog(
    context: &Context,
    name: &'static str,
    mut plan: Plan,
    action: &Action,
) -> Result<Value, Error> {
    let with_commands = questions::plan_with_commands(&plan, action, Medium::Host(name))?;
    let mut asked = Vec::new();
    for question in &plan.changes.questions {
        let mut choices = Vec::new();
        for choice in &question.choices {
            let action = questions::chosen(action, choice)?;
            choices.push(json!({ "label": render::choice(choice), "action": action }));
        }
        asked.push(json!({ "text": plain(&render::question(question)), "choices": choices }));
    }
    questions::leave_out_warnings(&mut plan.changes);
    let edited = draft::edited(context, &plan)?;
    Ok(json!({
        "text": plain(&render::plan(&plan)),
        "with_commands": plain(&with_commands),
        "questions": asked,
        "edited_packet": edited.packet,
        "remark": edited.remark,
    }))
}
