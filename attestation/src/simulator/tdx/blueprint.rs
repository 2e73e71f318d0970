//! A simulated Intel: it certifies one machine, plays its quoting enclave and rates its firmware.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1_SIGNING, ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair,
};
use serde_json::{Value, json};
use yasna::{DERWriter, construct_der};

use super::{BODY, sized};
use crate::reader::{field, put};
use crate::simulator::pki::{Key, Party, labelled};
use crate::simulator::{Chip, Terms, pkcs8};
use crate::tdx::pck::{self, arc};
use crate::tdx::quote::{self, at, qe};
use crate::tdx::{attribute, collateral};
use crate::x509::to_pem;
use crate::{Collateral, Fingerprint, Hex, IntelCollateral, NoEvidence, Part, PckCa};

const CPU_SVN: u8 = 5;
const PCE_SVN: u16 = 13;
/// Version 6 of the first generation of TDX modules.
const MODULE_SVN: [u8; 3] = [6, 1, 3];
const QE_SIGNER: Hex<32> = Hex([0xDC; 32]);
const QE_ATTRIBUTES: [u8; 1] = [0x11];
const QE_PRODUCT: u8 = 2;
const QE_SVN: u8 = 4;

/// What a machine is to be like. The default meets the default policy.
#[derive(Clone, Debug)]
pub struct Blueprint {
    /// Its id.
    pub ppid: Hex<16>,
    /// The authority that certifies it.
    pub ca: PckCa,
    /// Whether its quotes carry another certificate for that authority than the collateral does.
    pub reissued_ca: bool,
    /// Its kind.
    pub fmspc: Hex<6>,
    /// The type of its quotes' body: 2, 3 or 4.
    pub body: u8,
    /// Its quoting enclave's report, without the report data.
    pub qe_report: [u8; quote::QE_REPORT_LEN],
    /// The TCB info, without its dates. An `fmspc` in it stands.
    pub tcb_info: Value,
    /// The QE identity, without its dates.
    pub qe_identity: Value,
    /// The dates of its collateral.
    pub terms: Terms,
}

impl Default for Blueprint {
    fn default() -> Self {
        let mut qe_report = [0; quote::QE_REPORT_LEN];
        put(&mut qe_report, qe::ATTRIBUTES, &QE_ATTRIBUTES);
        put(&mut qe_report, qe::SIGNER, &QE_SIGNER.0);
        put(&mut qe_report, qe::PRODUCT, &[QE_PRODUCT]);
        put(&mut qe_report, qe::SVN, &[QE_SVN]);
        Self {
            ppid: Hex([0x51; 16]),
            ca: PckCa::Platform,
            reissued_ca: false,
            fmspc: Hex([0xC1, 0x01, 0x57, 0, 0, 0]),
            body: 3,
            qe_report,
            tcb_info: tcb_info(),
            qe_identity: qe_identity(),
            terms: Terms::default(),
        }
    }
}

impl Blueprint {
    /// A machine with new keys, under a new root.
    pub fn build(&self) -> Result<Chip, NoEvidence> {
        let terms = &self.terms;
        let [root_key, ca_key] =
            [(); 2].map(|()| EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING));
        let [signer_key, machine_key, attestation_key] =
            [(); 3].map(|()| EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING));
        let (root_key, ca_key, signer_key) = (root_key?, ca_key?, signer_key?);
        let (machine_key, attestation_key) = (machine_key?, attestation_key?);
        let party = |name, serial, key| Party { name, serial, key: Key::Ecdsa(key) };
        let root = party("Intel SGX Root CA", 1, &root_key);
        let ca = party(self.ca.name(), 2, &ca_key);
        let signer = party(collateral::SIGNER_NAME, 3, &signer_key);
        let machine = party(pck::NAME, 4, &machine_key);

        let root_der = root.appoint(root, terms.of(Part::Root))?;
        let ca_der = root.appoint(ca, terms.of(Part::PckCa))?;
        let signer_der = root.certify(signer, terms.of(Part::TcbSigner), &[])?;
        let extension = (pck::EXTENSION.to_vec(), construct_der(|der| self.describe(der)));
        let machine_der = ca.certify(machine, terms.of(Part::Pck), &[extension])?;

        let revoked = terms.revoked_among([(Part::PckCa, ca), (Part::TcbSigner, signer)]);
        let revoked_machines = terms.revoked_among([(Part::Pck, machine)]);
        let tcb_info = self.dated(&self.tcb_info, Part::TcbInfo);
        let qe_identity = self.dated(&self.qe_identity, Part::QeIdentity);
        let collateral = IntelCollateral {
            pck_crl_issuer_chain: to_pem(&[&ca_der, &root_der]),
            root_ca_crl: root.revoke(&revoked, terms.of(Part::RootCrl))?,
            pck_crl: ca.revoke(&revoked_machines, terms.of(Part::PckCrl))?,
            tcb_info_issuer_chain: to_pem(&[&signer_der, &root_der]),
            tcb_info_signature: sign(&signer_key, tcb_info.as_bytes())?,
            tcb_info,
            qe_identity_issuer_chain: to_pem(&[&signer_der, &root_der]),
            qe_identity_signature: sign(&signer_key, qe_identity.as_bytes())?,
            qe_identity,
        };
        let ca_der = if self.reissued_ca { root.appoint(ca, &terms.valid)? } else { ca_der };
        let chain = to_pem(&[&machine_der, &ca_der, &root_der]);
        Ok(Chip {
            key: pkcs8(&attestation_key)?,
            pair: Default::default(),
            template: self.template()?,
            certification: self.certification(&attestation_key, &machine_key, &chain)?,
            collateral: Collateral::Intel(collateral),
            root: Fingerprint::sha256(&root_der),
        })
    }

    /// The extension of a PCK certificate.
    fn describe(&self, der: DERWriter<'_>) {
        let oid = |arcs: &[u64]| [&pck::EXTENSION, arcs].concat();
        let bytes = |der: DERWriter<'_>, arcs: &[u64], bytes: &[u8]| {
            labelled(der, &oid(arcs), |der| der.write_bytes(bytes));
        };
        let tcb = |der: DERWriter<'_>| {
            der.write_sequence(|tcb| {
                let levels = (1..=16).map(|arc| (arc, CPU_SVN.into()));
                for (arc, level) in levels.chain([(arc::PCE_SVN, PCE_SVN)]) {
                    labelled(tcb.next(), &oid(&[arc::TCB, arc]), |der| der.write_u16(level));
                }
                bytes(tcb.next(), &[arc::TCB, 18], &[CPU_SVN; 16]);
            });
        };
        der.write_sequence(|fields| {
            bytes(fields.next(), &[arc::PPID], &self.ppid.0);
            labelled(fields.next(), &oid(&[arc::TCB]), tcb);
            bytes(fields.next(), &[arc::PCE_ID], &[0, 0]);
            bytes(fields.next(), &[arc::FMSPC], &self.fmspc.0);
            labelled(fields.next(), &oid(&[5]), |sgx_type| sgx_type.write_enum(1));
        });
    }

    fn dated(&self, document: &Value, part: Part) -> String {
        let (mut document, valid) = (document.clone(), self.terms.of(part));
        if let Some(fields) = document.as_object_mut() {
            for (key, time) in [("issueDate", valid.start()), ("nextUpdate", valid.end())] {
                fields.insert(
                    key.into(),
                    humantime::format_rfc3339_seconds(*time).to_string().into(),
                );
            }
            if part == Part::TcbInfo {
                fields.entry("fmspc").or_insert(self.fmspc.to_string().to_uppercase().into());
            }
        }
        document.to_string()
    }

    fn template(&self) -> Result<Vec<u8>, NoEvidence> {
        let len = quote::body_len(self.body.into()).ok_or(NoEvidence("no such body".into()))?;
        let (version, kind) = ([5, 0], [self.body, 0]);
        let start = [&version[..], &quote::KEY_TYPE, &quote::TEE_TYPE, &[0; 4], quote::INTEL_QE];
        let mut quote = [&start.concat()[..], &[0; 20], &kind, &sized(&[&vec![0; len]])].concat();
        put(&mut quote, BODY + at::LAUNCH_SVN, &MODULE_SVN);
        put(&mut quote, BODY + at::CURRENT_SVN, &MODULE_SVN);
        put(&mut quote, BODY + at::ATTRIBUTES, &attribute::SEPT_VE_DISABLE.to_le_bytes());
        Ok(quote)
    }

    /// The attestation key, and the quoting enclave's word for it.
    fn certification(
        &self,
        attestation_key: &EcdsaKeyPair,
        machine_key: &EcdsaKeyPair,
        chain: &str,
    ) -> Result<Vec<u8>, NoEvidence> {
        let (key, authentication) =
            (field::<64>(attestation_key.public_key().as_ref(), 1), [0; 32]);
        let mut report = self.qe_report;
        put(&mut report, qe::DATA, &Hex::sha256(&[&key[..], &authentication].concat()).0);
        let (signature, chain) = (sign(machine_key, &report)?, sized(&[chain.as_bytes()]));
        let word =
            sized(&[&report, &signature.0, &[32, 0], &authentication, &quote::PCK_CHAIN, &chain]);
        Ok([&key[..], &quote::QE_CERTIFICATION, &word].concat())
    }
}

fn sign(key: &EcdsaKeyPair, bytes: &[u8]) -> Result<Hex<64>, NoEvidence> {
    Ok(Hex(field(key.sign(&SystemRandom::new(), bytes)?.as_ref(), 0)))
}

fn tcb_info() -> Value {
    let components = |svns: [u8; 16]| svns.map(|svn| json!({ "svn": svn }));
    let [module_svn, _, microcode] = MODULE_SVN;
    let platform = json!({
        "sgxtcbcomponents": components([CPU_SVN; 16]),
        "pcesvn": PCE_SVN,
        "tdxtcbcomponents": components(field(&[module_svn, 0, microcode], 0)),
    });
    let (signer, attributes, mask) = (Hex([0; 48]), Hex([0; 8]), Hex([0xFF; 8]));
    json!({
        "id": "TDX", "version": 3, "pceId": "0000", "tcbType": 0, "tcbEvaluationDataNumber": 20,
        "tdxModule": { "mrsigner": signer, "attributes": attributes, "attributesMask": mask },
        "tdxModuleIdentities": [{
            "id": "TDX_01", "mrsigner": signer, "attributes": attributes, "attributesMask": mask,
            "tcbLevels": up_to_date(json!({ "isvsvn": module_svn })),
        }],
        "tcbLevels": up_to_date(platform),
    })
}

fn qe_identity() -> Value {
    json!({
        "id": "TD_QE", "version": 2, "tcbEvaluationDataNumber": 20,
        "miscselect": "00000000", "miscselectMask": "FFFFFFFF",
        "attributes": Hex::<16>(field(&QE_ATTRIBUTES, 0)),
        "attributesMask": "FBFFFFFFFFFFFFFF0000000000000000",
        "mrsigner": QE_SIGNER, "isvprodid": QE_PRODUCT,
        "tcbLevels": up_to_date(json!({ "isvsvn": QE_SVN })),
    })
}

fn up_to_date(tcb: Value) -> Value {
    json!([{ "tcb": tcb, "tcbDate": "2025-01-01T00:00:00Z", "tcbStatus": "UpToDate" }])
}
