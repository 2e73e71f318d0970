//! A software SEV-SNP or TDX machine under a throwaway root. It protects nothing: whoever can read
//! its key can sign any report.

mod azure;
pub(crate) mod pki;
pub mod snp;
pub mod tdx;

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_lc_rs::digest::SHA384;
use aws_lc_rs::error::{KeyRejected, Unspecified};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{EcdsaKeyPair, EcdsaSigningAlgorithm};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::reader::put;
use crate::{
    Attester, Collateral, Evidence, Fingerprint, Hex, Made, Measurement, NoEvidence, Part,
    Platform, Policy, Register, ReportData, dates,
};
pub use pki::Period;

/// A simulated machine. The keys that issued its certificates are not kept.
#[derive(Clone, Serialize, Deserialize)]
pub struct Chip {
    /// The key that signs reports, in PKCS#8.
    key: Zeroizing<Vec<u8>>,
    /// The same, once read. Reading it takes longer than signing with it.
    #[serde(skip)]
    pair: OnceLock<Arc<EcdsaKeyPair>>,
    /// An unsigned report or quote, without what belongs to the VM.
    pub(crate) template: Vec<u8>,
    /// On TDX, what follows the signature in a quote.
    certification: Vec<u8>,
    collateral: Collateral,
    root: Fingerprint,
}

/// A simulated VM: a machine, and the code that was launched on it.
#[derive(Clone)]
pub struct Simulator {
    /// The machine that signs.
    pub chip: Chip,
    /// See [`measure`]. It is the measurement on SEV-SNP, and goes into RTMR2 on TDX.
    pub program: Measurement,
    /// Whether its reports say that the operator may debug the VM.
    pub debug: bool,
}

/// When the parts of a simulated vendor's word are valid, and which of them it has revoked.
#[derive(Clone, Debug)]
pub struct Terms {
    /// For every part but the next; by default the years 2025 to 2099.
    pub valid: Period,
    /// A part with dates of its own.
    pub exception: Option<(Part, Period)>,
    /// The certificates that stand on the revocation lists.
    pub revoked: Vec<Part>,
}

/// The simulator's measurement of a program: the SHA-384 of its file.
pub fn measure(program: impl Read) -> io::Result<Measurement> {
    Hex::hash(&SHA384, program)
}

impl Chip {
    /// The format version under which a chip is stored.
    pub const FORMAT: u8 = 1;

    /// Makes a new root, and a machine under it that meets the default policy. On SEV-SNP that
    /// takes about a second, for two RSA-4096 keys.
    pub fn generate(platform: Platform) -> Result<Self, NoEvidence> {
        match platform {
            Platform::Snp => snp::Blueprint::default().build(&snp::Vendor::generate()?),
            Platform::Tdx => tdx::Blueprint::default().build(),
        }
    }

    /// The same machine, when its host launches VMs with this digest of their init data.
    pub fn with_init_data(mut self, digest: &[u8; 32]) -> Self {
        let at = match self.collateral {
            Collateral::Amd(_) => snp::INIT_DATA,
            Collateral::Intel(_) => tdx::INIT_DATA,
        };
        put(&mut self.template, at, digest);
        self
    }

    /// The fingerprint that a policy must name to accept this chip.
    pub fn root(&self) -> Fingerprint {
        self.root
    }

    /// What a vendor would say about it.
    pub fn collateral(&self) -> &Collateral {
        &self.collateral
    }

    /// The signature of `bytes`: `r` then `s`, big-endian.
    fn sign(
        &self,
        algorithm: &'static EcdsaSigningAlgorithm,
        bytes: &[u8],
    ) -> Result<Vec<u8>, NoEvidence> {
        let key = match self.pair.get() {
            Some(key) => key,
            None => {
                let key = EcdsaKeyPair::from_pkcs8(algorithm, &self.key)?;
                self.pair.get_or_init(|| Arc::new(key))
            }
        };
        Ok(key.sign(&SystemRandom::new(), bytes)?.as_ref().to_vec())
    }
}

impl Simulator {
    /// The measurement and the policy that accept this VM.
    pub fn reference(&self) -> (Measurement, Policy) {
        let policy = Policy { simulator: Some(self.chip.root), ..Policy::default() };
        match self.chip.collateral {
            Collateral::Amd(_) => (self.program, policy),
            Collateral::Intel(_) => {
                let rtmrs = tdx::rtmrs(self.program).map(|rtmr| rtmr.as_slice().into());
                let registers = (0..).map(Register::Rtmr).zip(rtmrs).collect();
                (tdx::mrtd(), Policy { registers, ..policy })
            }
        }
    }

    /// Whole evidence that carries `data`.
    pub fn evidence(&self, data: &ReportData) -> Result<Evidence, NoEvidence> {
        let (report, event_log) = match self.chip.collateral {
            Collateral::Amd(_) => (snp::report(self, data)?, None),
            Collateral::Intel(_) => (tdx::quote(self, data)?, Some(tdx::event_log(self.program))),
        };
        let statement = crate::Statement { report, event_log, vtpm: None };
        Ok(Evidence { statement, collateral: self.chip.collateral.clone() })
    }
}

impl Attester for Simulator {
    fn attest(&self, data: &ReportData) -> Result<Made, NoEvidence> {
        let Evidence { statement, collateral } = self.evidence(data)?;
        let made = match &collateral {
            Collateral::Amd(amd) => Made::snp(statement.report, &[&amd.certificate], data),
            Collateral::Intel(_) => {
                Made::tdx(statement.report, statement.event_log.as_deref(), data)
            }
        };
        Ok(Made { collateral: Some(collateral), ..made? })
    }

    fn interval(&self) -> Duration {
        Duration::ZERO
    }
}

impl Terms {
    fn of(&self, part: Part) -> &Period {
        match &self.exception {
            Some((excepted, period)) if *excepted == part => period,
            _ => &self.valid,
        }
    }

    /// Those of `parties` that are revoked.
    fn revoked_among<T>(&self, parties: impl IntoIterator<Item = (Part, T)>) -> Vec<T> {
        let revoked = parties.into_iter().filter(|(part, _)| self.revoked.contains(part));
        revoked.map(|(_, party)| party).collect()
    }
}

impl Default for Terms {
    fn default() -> Self {
        let valid = dates::at(1_735_689_600)..=dates::at(4_102_444_799);
        Self { valid, exception: None, revoked: Vec::new() }
    }
}

fn pkcs8(key: &EcdsaKeyPair) -> Result<Zeroizing<Vec<u8>>, Unspecified> {
    Ok(Zeroizing::new(key.to_pkcs8v1()?.as_ref().to_vec()))
}

impl From<Unspecified> for NoEvidence {
    fn from(_: Unspecified) -> Self {
        Self("a key could not be made or used".into())
    }
}

impl From<KeyRejected> for NoEvidence {
    fn from(_: KeyRejected) -> Self {
        Self("the simulated chip's key is damaged".into())
    }
}
