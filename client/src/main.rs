//! The `pi-refactor` program: reads arguments, asks the daemon, and shows the answer.

mod acp;
mod args;
mod browse;
mod calling_host;
mod commands;
mod compactor;
mod config;
mod connection;
mod consent;
mod context;
mod demo;
mod hosts;
mod interrupt;
mod output;
mod race;
mod render;
mod script;
mod session;
mod supervised;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use pi_refactor_protocol::Error;

use crate::args::{Cli, Command};
use crate::commands::{daemon, doctor, install, moves, packets, recover, reference, sessions};
use crate::context::Context;

fn main() -> ExitCode {
    if let Some(host) = args::host_of_plain_hook() {
        hosts::hook(host, false);
        return ExitCode::SUCCESS;
    }
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return output::report_usage(&error),
    };
    let json = cli.json;
    run(cli).unwrap_or_else(|error| output::report(&error, json))
}

fn run(cli: Cli) -> Result<ExitCode, Error> {
    if let Command::Hook { host, plugin } = cli.command {
        hosts::hook(host, plugin);
        return Ok(ExitCode::SUCCESS);
    }
    if let Command::Supervise { parent, command } = &cli.command {
        return Ok(supervised::supervise(*parent, command));
    }
    let context = &Context::new(cli.json, cli.directory.as_deref())?;
    match cli.command {
        Command::Start(args) => sessions::start(context, args),
        Command::Refactor(args) => moves::refactor(context, args),
        Command::Packet(args) => packets::packet(context, args),
        Command::Evidence(args) => packets::evidence(context, args),
        Command::Undo(args) => moves::undo(context, args),
        Command::Recover(args) => recover::run(context, args),
        Command::Checkpoint(args) => sessions::checkpoint(context, args),
        Command::Sessions(args) => sessions::list(context, args),
        Command::Browse(args) => browse::run(context, args),
        Command::Timeline(args) => sessions::timeline(context, args),
        Command::Diff(args) => commands::diff::of_turn(context, args),
        Command::Revert(args) => moves::revert(context, args),
        Command::Rewind(args) => moves::rewind(context, args),
        Command::Bisect(args) => commands::bisect::run(context, args),
        Command::Race(args) => return race::race(context, args),
        Command::Status(args) => sessions::status(context, args),
        Command::Acp { agent } => return acp::run(context, &agent),
        Command::Demo => demo::run(context),
        Command::Install(args) => return install::install(context, args),
        Command::Uninstall(args) => return install::uninstall(context, args),
        Command::Doctor => return doctor::doctor(context),
        Command::Hook { .. } | Command::Supervise { .. } => unreachable!("it was answered above"),
        Command::Drive { host } => return hosts::drive(host),
        Command::Completions { shell } => reference::completions(context, shell),
        Command::Man { folder } => reference::man(context, folder.as_deref()),
        Command::Daemon(command) => daemon::run(context, command),
    }?;
    Ok(ExitCode::SUCCESS)
}
