//! `cloister init`: a manifest to start from, and the owner's keys.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::exit::{Context, Exit};
use crate::state::State;
use crate::terminal;

const MANIFEST: &str = include_str!("manifest.toml");

#[derive(clap::Args)]
pub struct Args {
    /// The folder, which is made if need be. Whatever is in it stays as it is.
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<(), Exit> {
    fs::create_dir_all(&folder).context(format_args!("cannot make {}", folder.display()))?;
    let inside = |name| folder.strip_prefix(".").unwrap_or(&folder).join(name);
    let (manifest, state) = (inside("manifest.toml"), State { folder: inside("state") });

    let had_keys = state.records_file().exists();
    let owner = state.records_or_new()?.keys()?.owner()?.public();
    create(&state.folder.join(".gitignore"), "# The owner's keys are in here.\n*\n")?;
    let verb = |is_new| if is_new { "Wrote" } else { "Kept" };
    let (wrote_manifest, wrote_keys) = (verb(create(&manifest, MANIFEST)?), verb(!had_keys));

    let [manifest, keys, profile, state] =
        [manifest, state.records_file(), state.folder.join("client.toml"), state.folder].map(word);
    Ok(terminal::line(format_args!(
        "{wrote_manifest} the manifest {manifest}
{wrote_keys} the owner's keys in {keys}; keep that file private, and back it up
The owner's public key is {owner}

Edit the manifest, then try it in the simulator, which protects nothing:
  cloister doctor
  cloister check {manifest}
  cloister up {manifest} --state {state}
  cloister --profile {profile} ask Hello    # in another terminal

For a confidential VM, build an image with scripts/build-image, and then:
  cloister measure IMAGE --platform PLATFORM … --out reference.toml
  cloister keeper allow {manifest} --state {state} --reference reference.toml --bundle bundle"
    ))?)
}

/// Whether it was written, which it is only if nothing has that name.
fn create(path: &Path, text: &str) -> Result<bool, Exit> {
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        written => written.map(|()| true).context(format_args!("cannot write {}", path.display())),
    }
}

/// The path as one word of a shell's command, and as no option.
fn word(path: PathBuf) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    match text.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
