//! AMD's certificate chain: the root (ARK) signs the product's key (ASK), which signs a chip's
//! (VCEK).

use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::signature::{RSA_PSS_2048_8192_SHA384, UnparsedPublicKey};
use x509_parser::prelude::{FromDer, X509Certificate};

use super::product::{EXTENSIONS, HARDWARE_ID, PRODUCT_NAME, Product};
use super::report::{Report, at};
use crate::Refusal;

/// A chip's certificate, which chains to the root it was checked against.
pub(super) struct Chip<'a> {
    vcek: X509Certificate<'a>,
    product: Product,
}

impl<'a> Chip<'a> {
    /// Checks the chain under `ark`, which the caller has already matched against a pin.
    pub fn certified(
        vcek: &'a [u8],
        ask: &[u8],
        ark: &[u8],
        product: Product,
        now: SystemTime,
    ) -> Result<Self, Refusal> {
        let (vcek, ask, ark) = (parse(vcek)?, parse(ask)?, parse(ark)?);
        if !(ask.is_ca() && issued(&ark, &ask, &format!("SEV-{}", product.name()))) {
            return Err(Refusal::BrokenChain("ASK"));
        }
        if !issued(&ask, &vcek, "SEV-VCEK") {
            return Err(Refusal::BrokenChain("VCEK"));
        }
        for (name, certificate) in [("ARK", &ark), ("ASK", &ask), ("VCEK", &vcek)] {
            if !valid_at(certificate, now) {
                return Err(Refusal::OutOfDate(name));
            }
        }
        Ok(Self { vcek, product })
    }

    pub fn public_key(&self) -> &[u8] {
        &self.vcek.public_key().subject_public_key.data
    }

    /// Checks that the certificate was issued for the chip and firmware that the report names.
    pub fn check_describes(&self, report: &Report<'_>) -> Result<(), Refusal> {
        let named = self
            .extension(PRODUCT_NAME)
            .and_then(|der| yasna::parse_der(der, |name| name.read_ia5_string()).ok())
            .is_some_and(|name| name.split('-').next() == Some(self.product.name()));
        if !named || report.cpuid().is_some_and(|id| Product::of_cpuid(id) != Some(self.product)) {
            return Err(Refusal::CertificateMismatch("processor"));
        }

        let chip_id = report.chip_id();
        let (used, unused) = chip_id.split_at(self.product.chip_id_len());
        if self.extension(HARDWARE_ID) != Some(used) || unused.iter().any(|&byte| byte != 0) {
            return Err(Refusal::CertificateMismatch("chip id"));
        }

        for component in self.product.components() {
            let certified = self
                .extension(component.extension)
                .and_then(|der| yasna::parse_der(der, |level| level.read_u8()).ok());
            if certified != Some(component.level(report.tcb(at::REPORTED_TCB))) {
                return Err(Refusal::CertificateMismatch("firmware version"));
            }
        }
        Ok(())
    }

    /// The value of one of AMD's extensions, if it is present exactly once.
    fn extension(&self, suffix: &[u64]) -> Option<&'a [u8]> {
        let oid = x509_parser::der_parser::Oid::from(&[&EXTENSIONS, suffix].concat()).ok()?;
        Some(self.vcek.get_extension_unique(&oid).ok()??.value)
    }
}

fn parse(der: &[u8]) -> Result<X509Certificate<'_>, Refusal> {
    match X509Certificate::from_der(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(Refusal::Malformed("a certificate is not valid DER")),
    }
}

/// The algorithm is fixed here, not read from the certificate.
fn issued(issuer: &X509Certificate<'_>, subject: &X509Certificate<'_>, name: &str) -> bool {
    let key = &issuer.public_key().subject_public_key.data;
    subject.issuer() == issuer.subject()
        && subject.subject().iter_common_name().map(|common| common.as_str().ok()).eq([Some(name)])
        && subject.signature_algorithm == subject.signature
        && UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA384, key)
            .verify(subject.tbs_certificate.as_ref(), &subject.signature_value.data)
            .is_ok()
}

fn valid_at(certificate: &X509Certificate<'_>, now: SystemTime) -> bool {
    let validity = certificate.validity();
    let period = validity.not_before.timestamp()..=validity.not_after.timestamp();
    now.duration_since(UNIX_EPOCH)
        .ok()
        .and_then(|since| i64::try_from(since.as_secs()).ok())
        .is_some_and(|now| period.contains(&now))
}
