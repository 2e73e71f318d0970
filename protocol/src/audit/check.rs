//! Checks an export line by line. It does no I/O, and keeps a few hashes for each enclave.

use std::collections::HashMap;

use cloister_attestation::{Claims, Measurement};
use serde::Deserialize;

use super::{EnclaveId, Head, Link, Note, Seal, Stamped, enclave_id};
use crate::channel::{Anchor, Untrusted, Voucher};
use crate::receipt::Signed;
use crate::{Digest, PublicKey};

/// An export that is good so far.
pub struct Check<'t> {
    trusted: &'t [Anchor],
    last: Link,
    enclaves: HashMap<EnclaveId, Member>,
    found: Summary,
    exporter: Option<Claims>,
}

/// What an export holds.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// When it was made.
    pub time: String,
    /// How many events enclaves have signed.
    pub events: u64,
    /// How many enclaves it names.
    pub enclaves: usize,
    /// The manifests and the code that they ran, in the order of first appearance.
    pub releases: Vec<(Digest, Measurement)>,
    /// Where an enclave says that the keeper has lost events.
    pub losses: Vec<Loss>,
}

/// An enclave's word that the keeper has lost some of its events.
#[derive(Debug, PartialEq, Eq)]
pub struct Loss {
    /// The line that says so.
    pub line: u64,
    /// How many.
    pub events: u64,
}

/// Where an export is not good, and why.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {defect}")]
pub struct Flaw {
    /// The line of the file.
    pub line: u64,
    /// What is wrong there.
    pub defect: Defect,
}

/// What is wrong with a line.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Defect {
    #[error("it is not a line of an audit log as Cloister writes it, or it was reformatted")]
    Unreadable,
    #[error("it has the number {0}, so a line was removed, added or moved")]
    OutOfPlace(u64),
    #[error("it does not match its hash, so it was edited")]
    Edited,
    #[error("the log ends before its signed head, so its end was cut")]
    Cut,
    #[error("it comes after the signed head, so it was added")]
    AfterHead,
    #[error("no evidence for its enclave comes before it")]
    Stranger,
    #[error("it does not follow its enclave's last line, so the log was rewritten")]
    Adrift,
    #[error("the log up to line {1} is not what enclave {0} signed, so it was rewritten")]
    NotSigned(EnclaveId, u64),
    #[error("the evidence is refused: {0}")]
    Evidence(Box<Untrusted>),
}

/// An enclave that has joined.
struct Member {
    key: PublicKey,
    /// Its claims, or else why it cannot be the one that exports.
    as_exporter: Result<Claims, Untrusted>,
    /// Its last line.
    last: Link,
    /// The line that its last group of events came after.
    after: Link,
    seal: Seal,
    /// Whether a signature has covered all its events so far.
    is_signed: bool,
}

/// As much of a line as it takes to chain it.
#[derive(Deserialize)]
struct Outline<'l> {
    enclave: EnclaveId,
    after: Option<u64>,
    event: &'l str,
    events: Option<u64>,
}

impl<'t> Check<'t> {
    /// Every enclave must run code that one of `trusted` accepts. The one that exported must pass
    /// with its manifest too, which makes the other manifests those of the same keeper.
    pub fn new(trusted: &'t [Anchor]) -> Self {
        let (enclaves, found) = Default::default();
        Self { trusted, last: Link::NONE, enclaves, found, exporter: None }
    }

    /// Takes the next line, without its line break.
    pub fn line(&mut self, text: &[u8]) -> Result<(), Flaw> {
        let line = self.last.line + 1;
        self.take(text).map_err(|defect| Flaw { line, defect })
    }

    /// What the export holds and what is proven of the enclave that made it, if it is whole.
    pub fn finish(self) -> Result<(Summary, Claims), Flaw> {
        let exporter =
            self.exporter.ok_or(Flaw { line: self.last.line + 1, defect: Defect::Cut })?;
        Ok((Summary { enclaves: self.enclaves.len(), ..self.found }, exporter))
    }

    fn take(&mut self, text: &[u8]) -> Result<(), Defect> {
        if self.exporter.is_some() {
            return text.is_empty().then_some(()).ok_or(Defect::AfterHead);
        }
        let (text, before) = (str::from_utf8(text).map_err(|_| Defect::Unreadable)?, self.last);
        let body = self.last.follow(text)?;
        let Outline { enclave, after, event, events } = parse(text)?;
        // Only an event has `after`.
        let Some(after) = after else { return self.note(parse(text)?, body, before) };

        let member = self.enclaves.get_mut(&enclave).ok_or(Defect::Stranger)?;
        // It starts a group after the enclave's last line, or else goes on in the line after that.
        if after == member.last.line {
            member.after = member.last;
        } else if after != member.after.line || member.last != before {
            return Err(Defect::Adrift);
        }
        member.seal.extend(&member.after, body);
        (member.last, member.is_signed) = (self.last, false);
        self.found.events += 1;
        if let ("loss", Some(events)) = (event, events) {
            self.found.losses.push(Loss { line: self.last.line, events });
        }
        Ok(())
    }

    fn note(&mut self, note: Stamped<Note>, body: &str, before: Link) -> Result<(), Defect> {
        // Nobody signs a note's text, so it may hold nothing that is not checked here.
        if note.body().ok().as_deref() != Some(body) {
            return Err(Defect::Unreadable);
        }
        match &note.what {
            Note::Join { manifest, measurement, evidence } => {
                self.join(&note, (*manifest, *measurement), evidence)
            }
            Note::Seal { signed } if signed.has_voucher() => Err(Defect::Unreadable),
            Note::Head { signed } if signed.has_voucher() => Err(Defect::Unreadable),
            Note::Seal { signed } => {
                let member = self.enclaves.get_mut(&note.enclave).ok_or(Defect::Stranger)?;
                let sealed = signed.signed_by(&member.key).map(|seal| seal.hash);
                member.is_signed = sealed == Some(member.seal.hash);
                member.require_signed()
            }
            Note::Head { signed } => self.head(&note, signed, before),
        }
    }

    fn join(
        &mut self,
        note: &Stamped<Note>,
        release: (Digest, Measurement),
        evidence: &str,
    ) -> Result<(), Defect> {
        let voucher = Voucher::from_text(evidence).map_err(|_| Defect::Unreadable)?;
        let time = humantime::parse_rfc3339(&note.time).map_err(|_| Defect::Unreadable)?;
        let (key, manifest) = (voucher.binding.key, voucher.binding.manifest);
        let under_its_manifest = |anchor: &Anchor| anchor.check_code(&voucher, time);
        let as_exporter = any_of(self.trusted, |anchor| anchor.check(&voucher, time));
        let measurement = match &as_exporter {
            Ok(verified) => verified.claims().measurement,
            Err(_) => any_of(self.trusted, under_its_manifest)?.claims().measurement,
        };
        let as_exporter = as_exporter.map(|verified| verified.claims().clone());
        let (last, seal) = (self.last, Seal::NONE);
        let member = Member { key, as_exporter, last, after: last, seal, is_signed: true };
        let is_new = self.enclaves.insert(note.enclave, member).is_none();
        if !is_new || note.enclave != enclave_id(&key) || release != (manifest, measurement) {
            return Err(Defect::Unreadable);
        }
        if !self.found.releases.contains(&release) {
            self.found.releases.push(release);
        }
        Ok(())
    }

    fn head(
        &mut self,
        note: &Stamped<Note>,
        head: &Signed<Head>,
        last: Link,
    ) -> Result<(), Defect> {
        self.enclaves.values().try_for_each(Member::require_signed)?;
        let exporter = self.enclaves.get_mut(&note.enclave).ok_or(Defect::Stranger)?;
        let is_whole = |head: &&Head| {
            head.last == last && head.seal.hash == exporter.seal.hash && head.time == note.time
        };
        let head = head.signed_by(&exporter.key).filter(is_whole);
        self.found.time = head.ok_or(Defect::NotSigned(note.enclave, last.line))?.time.clone();
        let claims = std::mem::replace(&mut exporter.as_exporter, Err(Untrusted::Nobody));
        self.exporter = Some(claims?);
        Ok(())
    }
}

impl Member {
    fn require_signed(&self) -> Result<(), Defect> {
        self.is_signed.then_some(()).ok_or(Defect::NotSigned(enclave_id(&self.key), self.last.line))
    }
}

/// The first success, or else the first refusal.
fn any_of<T>(
    trusted: &[Anchor],
    check: impl Fn(&Anchor) -> Result<T, Untrusted>,
) -> Result<T, Untrusted> {
    let mut verdicts = trusted.iter().map(check);
    let first = verdicts.next().ok_or(Untrusted::Nobody)?;
    first.or_else(|refusal| verdicts.find_map(Result::ok).ok_or(refusal))
}

fn parse<'l, T: Deserialize<'l>>(text: &'l str) -> Result<T, Defect> {
    serde_json::from_str(text).map_err(|_| Defect::Unreadable)
}

impl From<Untrusted> for Defect {
    fn from(untrusted: Untrusted) -> Self {
        Self::Evidence(Box::new(untrusted))
    }
}
