//! `completions` and `man`.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use pi_refactor_protocol::{Code, Error};
use serde_json::json;

use crate::args::Cli;
use crate::context::Context;
use crate::output;

pub(crate) fn completions(context: &Context, shell: Shell) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pi-refactor", &mut script);
    // For bash, clap_complete spells the hyphen in our name two ways, and then no subcommand completes.
    print(
        context,
        &String::from_utf8_lossy(&script).replace("pi__subcmd__refactor", "pi__refactor"),
    )
}

pub(crate) fn man(context: &Context, folder: Option<&Path>) -> Result<(), Error> {
    let Some(folder) = folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command())
            .render(&mut page)
            .expect("a Vec takes any write");
        return print(context, &String::from_utf8_lossy(&page));
    };
    let name = folder.display().to_string();
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .map_err(|error| {
            Code::Output.failed(
                format!("Cannot write into {name}: {error}."),
                "Name a folder that you can write to.",
            )
        })?;
    context.print(&json!({ "folder": name }), || {
        format!("Wrote the man pages into {}.", output::escape(&name))
    })
}

fn print(context: &Context, text: &str) -> Result<(), Error> {
    if context.json {
        output::print_json(&json!({ "text": text }))
    } else {
        output::print_verbatim(text)
    }
}
