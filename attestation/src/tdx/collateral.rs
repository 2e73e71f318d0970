//! Intel's collateral, with every signature checked up to the root that it carries.

use aws_lc_rs::signature::ECDSA_P256_SHA256_ASN1 as ECDSA;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::check_signature;
use super::pck::{self, Machine};
use super::tcb::{QeIdentity, TcbInfo};
use crate::dates::Dates;
use crate::x509::{self, Authority, Certificate, Revoked};
use crate::{Fingerprint, Hex, IntelCollateral, Part, PckCa, Refusal};

pub(crate) const SIGNER_NAME: &str = "Intel SGX TCB Signing";

/// All that can be checked of collateral without a quote, a policy or the time.
pub(crate) struct Endorsements {
    pub root: Fingerprint,
    pub tcb_info: TcbInfo,
    pub qe_identity: QeIdentity,
    /// The older edition of the two documents.
    pub evaluation: u32,
    pub dates: Dates,
    /// Which of its own certificates are revoked.
    pub faults: Vec<Refusal>,
    anchor: Anchor,
    ca: Ca,
    revoked_machines: Revoked,
}

/// The root, and what it has revoked.
struct Anchor {
    der: Vec<u8>,
    authority: Authority,
    revoked: Revoked,
}

/// The authority that certifies machines.
struct Ca {
    der: Vec<u8>,
    kind: PckCa,
    key: Vec<u8>,
    authority: Authority,
}

/// What both documents start with.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Heading {
    id: String,
    version: usize,
    issue_date: String,
    next_update: String,
    tcb_evaluation_data_number: u32,
}

/// What has been found on the way through a chain.
#[derive(Default)]
pub(crate) struct Standing {
    pub dates: Dates,
    pub faults: Vec<Refusal>,
}

impl Endorsements {
    pub fn certified(collateral: &IntelCollateral) -> Result<Self, Refusal> {
        let mut standing = Standing::default();
        let [ca, root] = x509::chain(collateral.pck_crl_issuer_chain.as_bytes(), Part::PckCa)?;
        let anchor = Anchor::new(root, &collateral.root_ca_crl, &mut standing.dates)?;
        let ca = anchor.ca(ca, &mut standing)?;
        let revoked_machines =
            ca.authority.revoked(&collateral.pck_crl, Part::PckCrl, &mut standing.dates)?;

        let tcb_key = anchor.signer(&collateral.tcb_info_issuer_chain, &mut standing)?;
        let qe_key = match &collateral.qe_identity_issuer_chain {
            same if *same == collateral.tcb_info_issuer_chain => tcb_key.clone(),
            other => anchor.signer(other, &mut standing)?,
        };
        let Standing { mut dates, faults } = standing;
        let IntelCollateral { tcb_info, tcb_info_signature, .. } = collateral;
        check_signature(&tcb_key, tcb_info.as_bytes(), &tcb_info_signature.0, Part::TcbInfo)?;
        let IntelCollateral { qe_identity, qe_identity_signature: signature, .. } = collateral;
        check_signature(&qe_key, qe_identity.as_bytes(), &signature.0, Part::QeIdentity)?;

        let tcb_edition = heading(tcb_info, ("TDX", 3), Part::TcbInfo, &mut dates)?;
        let qe_edition = heading(qe_identity, ("TD_QE", 2), Part::QeIdentity, &mut dates)?;
        let tcb_info: TcbInfo = json(tcb_info, Part::TcbInfo)?;
        Refusal::Malformed(Part::TcbInfo, "its type is unknown").unless(tcb_info.tcb_type == 0)?;
        Ok(Self {
            root: Fingerprint::sha256(&anchor.der),
            tcb_info,
            qe_identity: json(qe_identity, Part::QeIdentity)?,
            evaluation: tcb_edition.min(qe_edition),
            dates,
            faults,
            anchor,
            ca,
            revoked_machines,
        })
    }

    /// Whether this is the collateral for that kind of machine.
    pub fn cover(&self, fmspc: Hex<6>, ca: PckCa) -> bool {
        (self.tcb_info.fmspc, self.ca.kind) == (fmspc, ca)
    }

    /// The machine that a quote's chain certifies, and its key.
    pub fn machine(
        &self,
        chain: &[u8],
        standing: &mut Standing,
    ) -> Result<(Machine, Vec<u8>), Refusal> {
        let [certificate, ca, root] = x509::chain(chain, Part::Pck)?;
        Refusal::UnknownRoot(Fingerprint::sha256(&root)).unless(root == self.anchor.der)?;
        if ca != self.ca.der {
            // Intel can issue a new certificate for the same key. Another key has another list.
            let ca = self.anchor.ca(ca, standing)?;
            Refusal::OtherCollateral.unless((ca.kind, &ca.key) == (self.ca.kind, &self.ca.key))?;
        }
        let certificate = Certificate::parse(&certificate, Part::Pck)?;
        self.ca.authority.vouch(&certificate, pck::NAME, &mut standing.dates)?;
        standing.faults.extend(self.revoked_machines.fault(&certificate));

        let machine = Machine::of(&certificate)?;
        Refusal::Mismatch(Part::Pck, Part::TcbInfo, "the kind of machine (FMSPC)").unless(
            (machine.fmspc, machine.pce_id) == (self.tcb_info.fmspc, self.tcb_info.pce_id),
        )?;
        Ok((machine, certificate.key().to_vec()))
    }
}

impl Anchor {
    fn new(der: Vec<u8>, crl: &[u8], dates: &mut Dates) -> Result<Self, Refusal> {
        let authority = Authority::root(&der, &ECDSA, dates)?;
        let revoked = authority.revoked(crl, Part::RootCrl, dates)?;
        Ok(Self { der, authority, revoked })
    }

    fn ca(&self, der: Vec<u8>, standing: &mut Standing) -> Result<Ca, Refusal> {
        let certificate = Certificate::parse(&der, Part::PckCa)?;
        let kind = PckCa::of(&certificate)?;
        self.vouch(&certificate, kind.name(), standing)?;
        let (key, authority) = (certificate.key().to_vec(), certificate.authority(&ECDSA)?);
        Ok(Ca { der, kind, key, authority })
    }

    /// The key that signs documents. The root must have issued it directly, or a machine's own key
    /// could rate that machine.
    fn signer(&self, chain: &str, standing: &mut Standing) -> Result<Vec<u8>, Refusal> {
        let [signer, root] = x509::chain(chain.as_bytes(), Part::TcbSigner)?;
        Refusal::UnknownRoot(Fingerprint::sha256(&root)).unless(root == self.der)?;
        let signer = Certificate::parse(&signer, Part::TcbSigner)?;
        self.vouch(&signer, SIGNER_NAME, standing)?;
        Ok(signer.key().to_vec())
    }

    fn vouch(
        &self,
        certificate: &Certificate<'_>,
        name: &str,
        standing: &mut Standing,
    ) -> Result<(), Refusal> {
        standing.faults.extend(self.revoked.fault(certificate));
        self.authority.vouch(certificate, name, &mut standing.dates)
    }
}

/// Checks that a document is of the expected kind, notes its dates, and returns its edition.
fn heading(
    document: &str,
    (id, version): (&str, usize),
    part: Part,
    dates: &mut Dates,
) -> Result<u32, Refusal> {
    let heading: Heading = json(document, part)?;
    Refusal::Malformed(part, "it is not about TDX").unless(heading.id == id)?;
    // Version 3 of the QE identity has the fields of version 2.
    Refusal::UnknownVersion(part, heading.version)
        .unless((version..=3).contains(&heading.version))?;
    let date = |text| {
        humantime::parse_rfc3339(text).map_err(|_| Refusal::Malformed(part, "a date is unreadable"))
    };
    dates.add(part, date(&heading.issue_date)?..=date(&heading.next_update)?);
    Ok(heading.tcb_evaluation_data_number)
}

fn json<T: DeserializeOwned>(document: &str, part: Part) -> Result<T, Refusal> {
    serde_json::from_str(document).map_err(|_| Refusal::Malformed(part, "a field is unreadable"))
}
