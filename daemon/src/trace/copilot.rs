//! GitHub Copilot CLI's `events.jsonl`: one event a line, its sub-agents' among them.

use std::collections::HashMap;
use std::path::Path;

use pi_refactor_protocol::{Error, Host, Image, Outcome};
use serde_json::Value;

use super::assembly::assemble;
use super::dialect::{Dialect, Found, Input, LineReader, Lines, Selector};
use super::json::{Content, Fields};
use super::lines::Records;
use super::places;
use super::recorder::{Recorder, Standing};
use super::records::{Call, Kind, Offer, OfferKind, Trace, USER_SHELL};
use crate::caller::Environment;

pub(super) const DIALECT: Dialect = Dialect {
    host: Host::Copilot,
    lines: Some(Lines { recognises, begin }),
    find,
};

fn recognises(record: &Value) -> bool {
    record.text("type").contains('.')
        && record["data"].is_object()
        && record.get("parentId").is_some()
}

fn begin(_: &Value, input: Input) -> Result<Box<dyn LineReader>, Error> {
    Ok(Box::new(Reader {
        out: input.recorder(),
        ..Reader::default()
    }))
}

fn find(selector: Selector, environment: &Environment) -> Option<Found> {
    let home = places::folder(environment, "COPILOT_HOME", Some(".copilot"))?;
    let sessions = home.join("session-state").read_dir().ok()?.flatten();
    let files = sessions
        .map(|session| session.path().join("events.jsonl"))
        .collect();
    let identify = |path: &Path| {
        let mut start = Records::first(path)?.pull("data");
        Some((
            start.pull_text("sessionId")?,
            start.pull("context").pull_text("cwd")?,
        ))
    };
    places::newest_file(Host::Copilot, files, selector, identify)
}

#[derive(Clone, Default)]
struct Reader {
    out: Recorder,
    /// Commands that outlived their call: the call's id by the shell's.
    shells: HashMap<String, String>,
    /// Calls that fetch such a command's output: the command's call id by theirs.
    polls: HashMap<String, Option<String>>,
    /// What the agent last wrote to its plan file.
    plan: Option<String>,
}

impl LineReader for Reader {
    /// Events of other kinds are many, and none holds words or results.
    fn record(&mut self, mut event: Value) {
        self.out.time = event.time("timestamp");
        let mut data = event.pull("data");
        let is_main_agent = event["agentId"].is_null() && data["parentToolCallId"].is_null();
        match event.text("type") {
            "session.start" => {
                let mut context = data.pull("context");
                self.out.session = data.pull_text("sessionId");
                self.out.folder = context.pull_text("cwd");
                self.out.base_commit = context.pull_text("headCommit");
            }
            "user.message" if is_main_agent => self.user(data),
            "assistant.message" if is_main_agent => self
                .out
                .prose(data.pull_text("content").unwrap_or_default()),
            "skill.invoked" if data["trigger"] == "user-invoked" => self.skill(&data),
            "subagent.started" => self.out.adopt(data.text("toolCallId"), Recorder::default()),
            "tool.user_requested" => drop(self.out.call(
                data.text("toolCallId"),
                USER_SHELL,
                &data["arguments"],
            )),
            "tool.execution_start" => self.begin(&data),
            "tool.execution_complete" => self.result(data),
            "hook.end" => self.out.injected(data["output"].text("additionalContext")),
            "system.notification" => self.shell_ended(&data["kind"]),
            _ => {}
        }
    }

    fn recorder(&mut self) -> &mut Recorder {
        &mut self.out
    }

    fn finish(self: Box<Self>, _: Input) -> Result<Trace, Error> {
        Ok(assemble(self.out, Host::Copilot, |_| Standing::Live))
    }
}

impl Reader {
    fn user(&mut self, mut data: Value) {
        let mut content = Content::from(data.pull_text("content").unwrap_or_default());
        if !matches!(data.text("source"), "" | "user") || data.is("isAutopilotContinuation") {
            return self.out.injected(&content.text);
        }
        for mut attachment in data.pull_list("attachments") {
            let media_type = attachment.text("mimeType").to_owned();
            match attachment
                .pull_text("data")
                .filter(|_| media_type.starts_with("image/"))
            {
                Some(base64) => content.images.push(Image { media_type, base64 }),
                None => content.attached.extend(attachment.pull_text("path")),
            }
        }
        let mut body = None;
        if let Some((typed, text)) = as_typed(&content.text) {
            (body, content.text) = (Offer::new(OfferKind::Command, text), typed);
        }
        self.out.user_after(content, body);
    }

    fn skill(&mut self, data: &Value) {
        let command = format!("/{}", data.text("name"));
        if self
            .out
            .last_message()
            .is_some_and(|it| it.text.starts_with(&command))
        {
            self.out.command_body(data.text("content"));
        }
    }

    fn begin(&mut self, data: &Value) {
        let (id, name, arguments) = (
            data.text("toolCallId"),
            data.text("toolName"),
            &data["arguments"],
        );
        let path = arguments.text("path");
        if self.out.find(id).is_some_and(|call| call.is_the_users()) {
            return;
        }
        if matches!(name, "read_bash" | "write_bash" | "stop_bash") {
            let command = self.shells.get(arguments.text("shellId")).cloned();
            self.polls.insert(id.into(), command);
        } else if path.contains("/session-state/") && path.ends_with("/plan.md") {
            self.write_plan(arguments);
        } else {
            let name = if name == "str_replace_editor" {
                arguments.text("command")
            } else {
                name
            };
            self.out.call(id, name, arguments);
        }
    }

    fn write_plan(&mut self, arguments: &Value) {
        if let Some(text) = arguments["file_text"].as_str() {
            self.plan = Some(text.into());
        } else if let Some((plan, old)) = self.plan.as_mut().zip(arguments["old_str"].as_str()) {
            *plan = plan.replacen(old, arguments.text("new_str"), 1);
        }
    }

    fn result(&mut self, mut data: Value) {
        let said = data.pull("result").pull_text("content");
        let text = said.unwrap_or_else(|| data["error"].text("message").into());
        let own_id = data.text("toolCallId");
        let Some(id) = self
            .polls
            .remove(own_id)
            .unwrap_or_else(|| Some(own_id.into()))
        else {
            return;
        };
        if matches!(data["error"].text("code"), "denied" | "rejected")
            || text.starts_with("Plan not approved")
        {
            let reason = text
                .split_once("User feedback:")
                .map_or("", |(_, reason)| reason);
            return self.out.reject(&id, reason);
        }
        if text.starts_with("Plan approved") {
            self.out.approve(&id, self.plan.as_deref());
        }
        if let Some(answer) = text
            .strip_prefix("User selected: ")
            .or(text.strip_prefix("User responded: "))
        {
            self.out.answer(&id, &answer.into());
        }
        let Some(call) = self.out.answered(&id) else {
            return;
        };
        if call.kind == Kind::Command && !data.is("success") && call.output.is_empty() {
            return self.out.withdraw(&id);
        }
        if let Some(shell) = close(call, &data, text) {
            self.shells.insert(shell, id);
        }
    }

    fn shell_ended(&mut self, notice: &Value) {
        let call = self
            .shells
            .get(notice.text("shellId"))
            .and_then(|id| self.out.answered(id));
        if let Some((call, code)) = call.zip(notice.code("exitCode")) {
            call.exited(code);
        }
    }
}

/// A failing command is a success too. Returns the shell's id if the command is still running.
fn close(call: &mut Call, data: &Value, text: String) -> Option<String> {
    let last_line = text.trim_end().rsplit('\n').next().unwrap_or_default();
    let status = last_line
        .strip_prefix('<')
        .and_then(|it| it.strip_suffix('>'))
        .unwrap_or_default();
    let in_words = || status.split_once("with exit code ")?.1.parse().ok();
    let mut running = None;
    match data["shellExecution"].code("exitCode").or_else(in_words) {
        _ if call.kind != Kind::Command && data.is("success") => call.outcome = Outcome::Ok,
        _ if call.kind != Kind::Command => call.outcome = Outcome::Failed,
        Some(code) => call.exited(code),
        None if status.ends_with(" stopped") => call.outcome = Outcome::Interrupted,
        None => {
            running = status
                .split_once("shellId: ")
                .and_then(|(_, rest)| rest.split(' ').next())
                .map(String::from)
        }
    }
    call.is_cut |= text.starts_with("Output too large to read at once");
    if !call.output.is_empty() {
        call.output.push('\n');
    }
    call.output += &text;
    running
}

/// A skill's command and body, if the prompt is stored expanded.
fn as_typed(text: &str) -> Option<(String, &str)> {
    let (before, rest) = text.split_once("<skill-context name=\"")?;
    if !before.is_empty() && !before.starts_with("The user explicitly invoked") {
        return None;
    }
    let (name, rest) = rest.split_once("\">")?;
    let (inside, after) = rest.rsplit_once("</skill-context>")?;
    let (body, words) = inside
        .rsplit_once("\nARGUMENTS: ")
        .unwrap_or((inside, after));
    let words = words.trim().trim_start_matches("ARGUMENTS: ");
    Some((format!("/{name} {words}").trim_end().into(), body))
}
