//! The layout of an SEV-SNP attestation report, read in place so that what is checked is what
//! was signed.

use std::ops::Range;

use crate::{Hex, Measurement, Refusal, ReportData};

pub(crate) const LEN: usize = 1184;

/// Offsets of the fields. Integers are little-endian.
pub(crate) mod at {
    pub const VERSION: usize = 0x00;
    pub const GUEST_POLICY: usize = 0x08;
    pub const VMPL: usize = 0x30;
    pub const ALGORITHM: usize = 0x34;
    pub const CURRENT_TCB: usize = 0x38;
    pub const KEY_INFO: usize = 0x48;
    pub const DATA: usize = 0x50;
    pub const MEASUREMENT: usize = 0x90;
    pub const REPORTED_TCB: usize = 0x180;
    pub const CPUID: usize = 0x188;
    pub const CHIP_ID: usize = 0x1A0;
    pub const COMMITTED_TCB: usize = 0x1E0;
    pub const LAUNCH_TCB: usize = 0x1F0;
    pub const SIGNATURE_R: usize = 0x2A0;
    pub const SIGNATURE_S: usize = 0x2E8;
}

pub(crate) const ECDSA_P384_SHA384: u32 = 1;
pub(crate) const SCALAR_LEN: usize = 48;
pub(crate) const POLICY_ALWAYS_SET: u64 = 1 << 17;
pub(crate) const POLICY_MIGRATION_AGENT: u64 = 1 << 18;
pub(crate) const POLICY_DEBUG: u64 = 1 << 19;
const POLICY_DEFINED_BITS: u32 = 26;

/// A report with a known version and nothing in its reserved bytes. Its signature is unchecked.
pub(crate) struct Report<'a>(&'a [u8; LEN]);

impl<'a> Report<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let report =
            Self(bytes.try_into().map_err(|_| Refusal::Malformed("a report has 1184 bytes"))?);
        if !(2..=5).contains(&report.version()) {
            return Err(Refusal::UnknownVersion(report.version()));
        }
        if report.word(at::ALGORITHM) != ECDSA_P384_SHA384 {
            return Err(Refusal::Malformed("the signature algorithm is unknown"));
        }
        // Bits 4:2 name the signing key, and those above are reserved.
        if report.word(at::KEY_INFO) >> 2 != 0 {
            return Err(Refusal::UnknownSigner);
        }
        let policy = report.guest_policy();
        if policy & POLICY_ALWAYS_SET == 0 || policy >> POLICY_DEFINED_BITS != 0 {
            return Err(Refusal::Malformed("the guest policy has unknown bits"));
        }
        if report.reserved().into_iter().flatten().any(|index| bytes.get(index) != Some(&0)) {
            return Err(Refusal::Malformed("reserved bytes of the report are not zero"));
        }
        Ok(report)
    }

    pub fn guest_policy(&self) -> u64 {
        u64::from_le_bytes(self.field(at::GUEST_POLICY))
    }

    pub fn vmpl(&self) -> u32 {
        self.word(at::VMPL)
    }

    pub fn data(&self) -> ReportData {
        Hex(self.field(at::DATA))
    }

    pub fn measurement(&self) -> Measurement {
        Hex(self.field(at::MEASUREMENT))
    }

    pub fn chip_id(&self) -> [u8; 64] {
        self.field(at::CHIP_ID)
    }

    /// One of the four firmware versions, whose bytes each product lays out in its own way.
    pub fn tcb(&self, offset: usize) -> [u8; 8] {
        self.field(offset)
    }

    /// The processor's family and model, which version 2 does not carry.
    pub fn cpuid(&self) -> Option<[u8; 2]> {
        (self.version() > 2).then(|| self.field(at::CPUID))
    }

    pub fn signed_bytes(&self) -> &[u8] {
        self.0.split_at(at::SIGNATURE_R).0
    }

    /// `r` then `s`, big-endian.
    pub fn signature(&self) -> Vec<u8> {
        [at::SIGNATURE_R, at::SIGNATURE_S]
            .into_iter()
            .flat_map(|offset| self.field::<SCALAR_LEN>(offset).into_iter().rev())
            .collect()
    }

    fn version(&self) -> u32 {
        self.word(at::VERSION)
    }

    /// The last two ranges lie outside the signature, so this is their only check.
    fn reserved(&self) -> [Range<usize>; 7] {
        [
            0x4C..at::DATA,
            if self.version() == 2 { at::CPUID } else { 0x18B }..at::CHIP_ID,
            0x1EB..0x1EC,
            0x1EF..at::LAUNCH_TCB,
            if self.version() < 5 { 0x1F8 } else { 0x208 }..at::SIGNATURE_R,
            at::SIGNATURE_R + SCALAR_LEN..at::SIGNATURE_S,
            at::SIGNATURE_S + SCALAR_LEN..LEN,
        ]
    }

    fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.field(offset))
    }

    #[expect(clippy::indexing_slicing, reason = "offsets are constants within the fixed length")]
    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.0[offset + index])
    }
}
