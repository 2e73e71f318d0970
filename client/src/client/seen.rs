//! What an enclave ran when it was last met, so that one who follows the owner hears of a change.

use std::fs;
use std::path::PathBuf;

use cloister_protocol::channel::Enclave;
use cloister_protocol::release::Code;
use cloister_protocol::{Digest, stored};

use crate::{Profile, private_file, store};

const FORMAT: u8 = 1;

pub struct Seen {
    last: (Code, Digest),
    /// Where the next process finds it. Without the file, a change is told again.
    file: Option<PathBuf>,
}

impl Seen {
    /// `None` if `profile` pins its enclave, which then cannot change.
    pub fn recall(profile: &Profile) -> Option<Self> {
        let Profile { owner, address, manifest, .. } = profile;
        let code = Code::trusted_by(&profile.trust());
        // What `cloister trust` has shown and written is no news, so it starts another file.
        let name = format!("{} {} {manifest} {address}", (*owner)?, String::from(code.clone()));
        let name = Digest::sha256(name.as_bytes()).to_string();
        let file = store::default_folder().ok().map(|folder| folder.join("seen").join(name));
        let last = file.as_ref().and_then(|it| stored::decode(FORMAT, &fs::read(it).ok()?).ok());
        Some(Self { last: last.unwrap_or((code, *manifest)), file })
    }

    /// Logs a warning if `enclave` runs something else.
    pub fn meet(&mut self, enclave: &Enclave) {
        let running = (Code::of(enclave.verified.claims()), enclave.bundle.digest());
        let changed = match (running.0 != self.last.0, running.1 != self.last.1) {
            (false, false) => return,
            (false, true) => "manifest has",
            (true, false) => "code has",
            (true, true) => "code and manifest have",
        };
        tracing::warn!(
            target: "cloister",
            "the enclave's {changed} changed since the last connection, under its owner's \
             signature; see what changed: cloister trust"
        );
        if let (Some(file), Ok(bytes)) = (&self.file, stored::encode(FORMAT, &running)) {
            let _ = private_file::write(file, &bytes);
        }
        self.last = running;
    }
}
