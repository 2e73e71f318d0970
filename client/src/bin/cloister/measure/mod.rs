//! `cloister measure`: what the evidence of an image will say of its code.

mod boot;
mod firmware;
mod gpt;
mod image;
mod pe;
mod reference;
mod snp;

use std::fs;
use std::path::PathBuf;

use cloister_attestation::{Measurement, Registers};
use cloister_protocol::release::Code;
use serde_json::json;

use crate::describe::row;
use crate::exit::{Context, Exit};
use crate::terminal;
use boot::Event;
use image::Image;
pub use reference::Reference;
use reference::Target;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that scripts/build-image wrote.
    folder: PathBuf,
    /// Where the image will run.
    #[arg(long, value_name = "NAME", ignore_case = true)]
    platform: Target,
    /// Write the reference values here, for `trust`, `verify` and `keeper allow`.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print them as JSON, with each event of the boot.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    launch: snp::Launch,
    #[command(flatten)]
    firmware: firmware::Flags,
}

/// What is known of the code. On TDX and Azure the firmware's part may be missing.
struct Prediction {
    measurement: Option<Measurement>,
    registers: Registers,
    events: Vec<Event>,
}

pub async fn run(args: Args) -> Result<(), Exit> {
    let Args { folder, platform, out, json, launch, firmware } = args;
    let image = Image::open(folder)?;
    let Prediction { measurement, registers, events } = match platform {
        Target::Snp => {
            firmware.refuse_any()?;
            let measurement = Some(launch.digest(&image)?);
            Prediction { measurement, registers: Registers::new(), events: Vec::new() }
        }
        Target::Tdx | Target::Azure => {
            launch.refuse_any()?;
            let (mut registers, events) = boot::predict(&image, platform)?;
            let found = firmware.find(platform, &registers).await?;
            let measurement = found.as_ref().map(Code::measurement);
            let found = found.iter().flat_map(|code| code.registers().clone());
            registers.extend(found.filter(|&(register, _)| platform.is_firmwares(register)));
            Prediction { measurement, registers, events }
        }
    };
    let whole = measurement.map(|it| Reference::new(platform, it, registers.clone()));
    let whole = whole.transpose().map_err(Exit::wrong_call)?;

    if json {
        terminal::json(&json!({
            "platform": platform,
            "complete": whole.is_some(),
            "measurement": measurement,
            "registers": registers,
            "events": events,
        }))?;
    } else {
        let rows = measurement.iter().map(|measurement| row("measurement", measurement));
        let rows = rows.chain(registers.iter().map(|(register, value)| row(register, value)));
        terminal::line(Vec::from_iter(rows).join("\n"))?;
    }
    match (whole, out) {
        (Some(reference), Some(path)) => {
            let text = "# The code of one image, as `cloister measure` predicts it.\n".to_owned()
                + &toml::to_string(&reference)?;
            fs::write(&path, text).context(format_args!("cannot write {}", path.display()))?;
            terminal::notice(format_args!("wrote {}", path.display()));
        }
        (None, Some(path)) => {
            let about = format_args!("{} was not written", path.display());
            return Err(firmware::lacking(platform).about(about));
        }
        (None, None) => firmware::lacking(platform).note(),
        (Some(_), None) => {}
    }
    Ok(())
}
