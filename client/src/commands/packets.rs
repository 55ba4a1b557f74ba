//! `packet` and `evidence`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use pi_refactor_protocol::{
    BuildPacket, CheckCompaction, Code, Error, Evidence, Image, LookUp, Subject,
};
use serde::Serialize;

use crate::args::{EvidenceArgs, PacketArgs};
use crate::compactor::Compactor;
use crate::context::Context;
use crate::output::{self, escape};
use crate::render;
use crate::terminal::Terminal;

pub(crate) fn packet(context: &Context, args: PacketArgs) -> Result<(), Error> {
    let compactor = Compactor::choose(context, args.packet.compactor)?;
    let request = BuildPacket {
        cwd: context.cwd()?,
        source: args.source.or_calling_host(),
        words: args.words.join(" "),
        budget: args.packet.budget,
        from: args.from,
    };
    let mut daemon = context.connect()?;
    let mut warnings = Vec::new();
    let reply = match compactor {
        Some(compactor) => Terminal::new(context, Some(compactor))
            .mover(&mut daemon)
            .compact(Subject::Packet(request.clone()), &mut warnings)?,
        None => None,
    };
    let mut packet = match reply {
        Some(reply) => daemon.call(&CheckCompaction {
            subject: Subject::Packet(request),
            reply,
        })?,
        None => daemon.call(&request)?,
    };
    packet.warnings.append(&mut warnings);
    context.warn(&packet.warnings);
    if context.json {
        output::print_json(&packet)
    } else {
        output::print_verbatim(&packet.markdown)
    }
}

#[derive(Serialize)]
struct Found<'a> {
    #[serde(flatten)]
    evidence: &'a Evidence,
    saved_images: &'a [String],
}

pub(crate) fn evidence(context: &Context, args: EvidenceArgs) -> Result<(), Error> {
    let evidence = context.call(&LookUp {
        cwd: context.cwd()?,
        id: args.id,
        source: args.source.or_calling_host(),
    })?;
    let (id, images) = match &evidence {
        Evidence::Tool(tool) => (&tool.call.id, &tool.images),
        Evidence::User(user) => (&user.id, &user.images),
    };
    let saved_images = match &args.save_images {
        Some(folder) => save_images(folder, id, images)?,
        None => Vec::new(),
    };
    if context.json {
        return output::print_json(&Found {
            evidence: &evidence,
            saved_images: &saved_images,
        });
    }
    output::print_verbatim(&render::evidence(&evidence))?;
    saved_images
        .iter()
        .for_each(|path| output::note(&format!("Saved {}", escape(path))));
    if saved_images.len() < images.len() {
        output::note(&format!(
            "It has {}. --save-images DIR writes them out.",
            render::count(images.len(), "image")
        ));
    }
    Ok(())
}

fn save_images(folder: &Path, id: &str, images: &[Image]) -> Result<Vec<String>, Error> {
    let save = |(index, image): (usize, &Image)| {
        let path = folder.join(format!(
            "{id}-{}.{}",
            index + 1,
            extension(&image.media_type)
        ));
        save_image(path.clone(), image).map_err(|error| {
            let message = format!("Cannot save {}: {error}.", path.display());
            Code::ImageNotSaved.failed(
                message,
                "Give --save-images a new folder that you can write to.",
            )
        })
    };
    images.iter().enumerate().map(save).collect()
}

/// Never replaces a file.
fn save_image(path: PathBuf, image: &Image) -> io::Result<String> {
    let bytes = BASE64_STANDARD
        .decode(&image.base64)
        .map_err(io::Error::other)?;
    if !fs::read(&path).is_ok_and(|present| present == bytes) {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::File::create_new(&path)?.write_all(&bytes)?;
    }
    Ok(path.display().to_string())
}

/// The media type comes from a transcript, so only a plain word of it goes into a file's name.
fn extension(media_type: &str) -> &str {
    let subtype = media_type
        .strip_prefix("image/")
        .and_then(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next());
    subtype
        .filter(|subtype| !subtype.is_empty())
        .unwrap_or("bin")
}
