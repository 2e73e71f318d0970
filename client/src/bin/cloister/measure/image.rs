//! The folder that `scripts/build-image` writes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::exit::{Context, Exit};

pub const KERNEL: &str = "vmlinuz";
pub const INITRAMFS: &str = "initramfs";
pub const COMMAND_LINE: &str = "cmdline";
pub const UKI: &str = "uki.efi";
pub const DISK: &str = "disk.raw";

/// For each file that is held in memory. A real one has a few dozen.
const LIMIT_MIB: u64 = 1024;
/// Linux on x86 cuts a longer one.
const COMMAND_LINE_BYTES: usize = 2047;

pub struct Image(PathBuf);

impl Image {
    pub fn open(folder: PathBuf) -> Result<Self, Exit> {
        let missing = format!("{} has no {KERNEL}", folder.display());
        match folder.join(KERNEL).exists() {
            true => Ok(Self(folder)),
            false => {
                Err(Exit::failed(missing).with_hint("make an image: scripts/build-image FOLDER"))
            }
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, Exit> {
        let (path, mut bytes) = (self.path(name), Vec::new());
        open(&path, LIMIT_MIB)?.read_to_end(&mut bytes).context(path.display())?;
        Ok(bytes)
    }

    /// The path of a file that another reader may take in whole.
    pub fn checked(&self, name: &str) -> Result<PathBuf, Exit> {
        open(&self.path(name), LIMIT_MIB).map(|_| self.path(name))
    }

    pub fn command_line(&self) -> Result<String, Exit> {
        let bytes = self.read(COMMAND_LINE)?;
        command_line(&bytes).map(String::from).context(self.path(COMMAND_LINE).display())
    }
}

/// The text as the kernel gets it. Each way to boot treats other characters in its own way.
pub fn command_line(bytes: &[u8]) -> Result<&str, String> {
    let text = str::from_utf8(bytes.strip_suffix(b"\n").unwrap_or(bytes)).unwrap_or_default();
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    match is_plain && (1..=COMMAND_LINE_BYTES).contains(&text.len()) {
        true => Ok(text),
        false => Err(format!(
            "a command line is one line of 1 to {COMMAND_LINE_BYTES} ASCII characters, with no \
             space at its ends, no CR and no byte-order mark"
        )),
    }
}

/// An ordinary file of at most `limit` MiB.
pub fn open(path: &Path, limit: u64) -> Result<File, Exit> {
    let cannot = format!("cannot read {}", path.display());
    match path.metadata().context(&cannot)? {
        found if !found.is_file() => Err("it is not an ordinary file").context(cannot),
        found if found.len().div_ceil(1 << 20) > limit => {
            Err(format!("it is limited to {limit} MiB")).context(cannot)
        }
        _ => File::open(path).context(cannot),
    }
}
