//! The state folder of a deployment on this machine.
//!
//! ```text
//! client.toml      a profile, with a token for a local user
//! keeper/keys      the owner's keys
//! keeper/allowed   the code and the manifest that the keeper trusts
//! simulator/chip   the simulated chip
//! host/            all that the host has
//! ```

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use cloister::Profile;
use cloister_attestation::Policy;
use cloister_attestation::simulator::Chip;
use cloister_keeper::OwnerKeys;
use cloister_protocol::manifest::Bundle;
use cloister_protocol::stored;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::exit::{Context, Exit};

const KEYS: &str = "keeper/keys";
const ALLOWED: &str = "keeper/allowed";
const KEEPER_FORMAT: u8 = 1;

#[derive(clap::Args)]
pub struct State {
    /// The folder that holds a deployment's keys and profile.
    #[arg(long = "state", value_name = "DIR")]
    pub folder: PathBuf,
}

impl State {
    /// Makes the folder, and keeps every other `up` out of it while the result lives.
    pub fn lock(&self) -> Result<File, Exit> {
        let folder = self.folder.display();
        let lock = private_folder(&self.folder).and_then(|()| File::open(&self.folder));
        let lock = lock.context(format_args!("cannot make the state folder {folder}"))?;
        lock.try_lock().context(format_args!("another `cloister up` may be using {folder}"))?;
        Ok(lock)
    }

    pub fn keys(&self) -> Result<OwnerKeys, Exit> {
        load(&self.folder.join(KEYS), KEEPER_FORMAT)
    }

    pub fn keys_or_new(&self) -> Result<OwnerKeys, Exit> {
        load_or_make(&self.folder.join(KEYS), KEEPER_FORMAT, || Ok(OwnerKeys::generate()?))
    }

    pub fn chip_or_new(&self) -> Result<Chip, Exit> {
        load_or_make(&self.chip_file(), Chip::FORMAT, || Ok(Chip::generate()?))
    }

    /// What the keeper trusts.
    pub fn allowed(&self) -> Result<(Policy, Bundle), Exit> {
        let (measurement, simulator, bundle) = load(&self.folder.join(ALLOWED), KEEPER_FORMAT)?;
        Ok((Policy { measurement, simulator }, Bundle::open(bundle)?))
    }

    /// Tells the keeper what to trust, and gives the host its own copy of the manifest.
    pub fn allow(&self, policy: &Policy, bundle: &Bundle) -> Result<(), Exit> {
        let allowed = (policy.measurement, policy.simulator, bundle.bytes());
        write(&self.folder.join(ALLOWED), &stored::encode(KEEPER_FORMAT, &allowed)?)?;
        write(&self.host_manifest(), bundle.bytes())
    }

    pub fn write_profile(&self, profile: &Profile) -> Result<PathBuf, Exit> {
        let path = self.folder.join("client.toml");
        let text = format!(
            "# `cloister up` writes this file each time it starts.\n{}",
            toml::to_string(profile)?
        );
        write(&path, text.as_bytes()).map(|()| path)
    }

    pub fn chip_file(&self) -> PathBuf {
        self.folder.join("simulator/chip")
    }

    pub fn host_manifest(&self) -> PathBuf {
        self.folder.join("host/manifest")
    }

    pub fn host_record(&self) -> PathBuf {
        self.folder.join("host/record")
    }
}

fn load<T: DeserializeOwned>(path: &Path, format: u8) -> Result<T, Exit> {
    let shown = path.display();
    let bytes =
        fs::read(path).context(format_args!("cannot read {shown}, which `cloister up` makes"))?;
    stored::decode(format, &bytes).context(format_args!("cannot use {shown}"))
}

/// A file that is there but damaged is an error: new keys would end every token and conversation.
fn load_or_make<T: Serialize + DeserializeOwned>(
    path: &Path,
    format: u8,
    make: impl FnOnce() -> Result<T, Exit>,
) -> Result<T, Exit> {
    if !path.try_exists()? {
        write(path, &stored::encode(format, &make()?)?)?;
    }
    load(path, format)
}

/// Replaces a file whole or not at all, readable by its owner alone.
fn write(path: &Path, bytes: &[u8]) -> Result<(), Exit> {
    let replace = |folder: &Path| -> io::Result<()> {
        private_folder(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    replace(path.parent().unwrap_or(path)).context(format_args!("cannot write {}", path.display()))
}

fn private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
