//! Fetches the audit log, and checks an export offline.
//!
//! ```no_run
//! use cloister::{Client, Profile, audit};
//!
//! # async fn example(profile: Profile) -> Result<(), Box<dyn std::error::Error>> {
//! let (token, trusted) = (profile.token()?, [profile.anchor()]);
//! let mut export = Client::connect(profile).await?.export_audit(&token).await?;
//! let mut log = String::new();
//! while let Some(lines) = export.next().await? {
//!     log += &lines;
//! }
//! let (summary, machine) = audit::verify(log.as_bytes(), &trusted)?;
//! # Ok(())
//! # }
//! ```

use std::io::{self, BufRead, BufReader, Read};

use cloister_attestation::Claims;
use cloister_protocol::audit::{self, Check, Part};
pub use cloister_protocol::audit::{Defect, Flaw, Loss, Summary};
use cloister_protocol::channel::Anchor;
use cloister_protocol::limits;
use encoding_rs_io::DecodeReaderBytesBuilder;
use http::Method;

use crate::connection::Frames;
use crate::{Client, Error, Token};

/// An export as it streams in.
pub struct Export(Frames);

/// Why an export has not passed.
#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    /// It is not what the enclaves signed.
    #[error(transparent)]
    Flawed(#[from] Flaw),
    /// It could not be read.
    #[error(transparent)]
    Unreadable(#[from] io::Error),
}

impl Client {
    /// Asks for the whole audit log. The token must have the role `auditor`.
    pub async fn export_audit(&self, token: &Token) -> Result<Export, Error> {
        Ok(Export(self.send((Method::GET, audit::PATH), token, axum::body::Body::empty).await?.0))
    }
}

impl Export {
    /// Some more whole lines, until the signed head has come.
    pub async fn next(&mut self) -> Result<Option<String>, Error> {
        let part: Part = self.0.next().await?;
        if !matches!(part, Ok(Some(_))) {
            self.0.close().await;
        }
        Ok(part?)
    }
}

/// Checks an export against `trusted` as [`Check`] says, also with CRLF or in UTF-16.
pub fn verify(export: impl Read, trusted: &[Anchor]) -> Result<(Summary, Claims), VerifyError> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(export);
    let mut text = BufReader::with_capacity(1 << 16, text);
    let (mut check, mut line) = (Check::new(trusted), Vec::new());
    while text.by_ref().take(limits::AUDIT_LINE.bytes as u64).read_until(b'\n', &mut line)? > 0 {
        let content = line.strip_suffix(b"\n").unwrap_or(&line);
        let content = content.strip_suffix(b"\r").unwrap_or(content);
        if memchr::memchr(b'\r', content).is_some() {
            return Err(io::Error::other("a line ends in CR alone; save it with LF or CRLF").into());
        }
        check.line(content)?;
        line.clear();
    }
    Ok(check.finish()?)
}
