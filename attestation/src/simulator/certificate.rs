//! Writes certificates shaped like AMD's. The usual certificate crates cannot sign with RSA-PSS.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeyPair as RsaKeyPair;
use aws_lc_rs::signature::{EcdsaKeyPair, KeyPair, RSA_PSS_SHA384};
use yasna::models::ObjectIdentifier;
use yasna::tags::{TAG_GENERALIZEDTIME, TAG_UTCTIME};
use yasna::{DERWriter, Tag, construct_der};

use crate::snp::product::{EXTENSIONS, HARDWARE_ID, PRODUCT_NAME, Product};

const ARK: &str = "ARK-Milan";
const ASK: &str = "SEV-Milan";
const VCEK: &str = "SEV-VCEK";

const COMMON_NAME: &[u64] = &[2, 5, 4, 3];
const ORGANIZATION: &[u64] = &[2, 5, 4, 10];
const BASIC_CONSTRAINTS: &[u64] = &[2, 5, 29, 19];
const RSA_PSS: &[u64] = &[1, 2, 840, 113_549, 1, 1, 10];
const MGF1: &[u64] = &[1, 2, 840, 113_549, 1, 1, 8];
const SHA384: &[u64] = &[2, 16, 840, 1, 101, 3, 4, 2, 2];

/// An object identifier and the bytes that it labels.
type Extension = (Vec<u64>, Vec<u8>);

pub(super) fn ark(ark: &RsaKeyPair) -> Result<Vec<u8>, Unspecified> {
    issue((ARK, ark), (ARK, ark.public_key().as_der()?.as_ref()), &[authority()])
}

pub(super) fn ask(ark: &RsaKeyPair, ask: &RsaKeyPair) -> Result<Vec<u8>, Unspecified> {
    issue((ARK, ark), (ASK, ask.public_key().as_der()?.as_ref()), &[authority()])
}

pub(super) fn vcek(
    ask: &RsaKeyPair,
    vcek: &EcdsaKeyPair,
    chip_id: &[u8],
    tcb: [u8; 8],
) -> Result<Vec<u8>, Unspecified> {
    let amd = |suffix: &[u64], value| ([&EXTENSIONS, suffix].concat(), value);
    let mut extensions = vec![
        amd(PRODUCT_NAME, construct_der(|der| der.write_ia5_string("Milan-B0"))),
        amd(HARDWARE_ID, chip_id.to_vec()),
    ];
    extensions.extend(Product::SIMULATED.components().iter().map(|component| {
        amd(component.extension, construct_der(|der| der.write_u8(component.level(tcb))))
    }));
    issue((ASK, ask), (VCEK, vcek.public_key().as_der()?.as_ref()), &extensions)
}

fn authority() -> Extension {
    let is_ca = construct_der(|der| der.write_sequence(|fields| fields.next().write_bool(true)));
    (BASIC_CONSTRAINTS.to_vec(), is_ca)
}

fn issue(
    (issuer, issuer_key): (&str, &RsaKeyPair),
    (subject, subject_key): (&str, &[u8]),
    extensions: &[Extension],
) -> Result<Vec<u8>, Unspecified> {
    let body = construct_der(|der| {
        der.write_sequence(|fields| {
            fields.next().write_tagged(Tag::context(0), |version| version.write_u8(2));
            fields.next().write_u8(0); // serial number
            algorithm(fields.next());
            name(fields.next(), issuer);
            validity(fields.next());
            name(fields.next(), subject);
            fields.next().write_der(subject_key);
            fields.next().write_tagged(Tag::context(3), |der| list(der, extensions));
        });
    });
    let mut signature = vec![0; issuer_key.public_modulus_len()];
    issuer_key.sign(&RSA_PSS_SHA384, &SystemRandom::new(), &body, &mut signature)?;
    Ok(construct_der(|der| {
        der.write_sequence(|fields| {
            fields.next().write_der(&body);
            algorithm(fields.next());
            fields.next().write_bitvec_bytes(&signature, 8 * signature.len());
        });
    }))
}

/// RSA-PSS with SHA-384, MGF1-SHA-384 and 48 bytes of salt.
fn algorithm(der: DERWriter<'_>) {
    let sha384 = |der: DERWriter<'_>| labelled(der, SHA384, |der| der.write_null());
    labelled(der, RSA_PSS, |der| {
        der.write_sequence(|parameters| {
            parameters.next().write_tagged(Tag::context(0), sha384);
            parameters.next().write_tagged(Tag::context(1), |der| labelled(der, MGF1, sha384));
            parameters.next().write_tagged(Tag::context(2), |der| der.write_u8(48));
        });
    });
}

fn name(der: DERWriter<'_>, common_name: &str) {
    der.write_sequence(|parts| {
        for (oid, text) in [(ORGANIZATION, "Cloister simulator"), (COMMON_NAME, common_name)] {
            parts
                .next()
                .write_set(|set| labelled(set.next(), oid, |der| der.write_utf8_string(text)));
        }
    });
}

fn validity(der: DERWriter<'_>) {
    der.write_sequence(|ends| {
        for (tag, time) in
            [(TAG_UTCTIME, "250101000000Z"), (TAG_GENERALIZEDTIME, "21000101000000Z")]
        {
            ends.next().write_tagged_implicit(tag, |der| der.write_bytes(time.as_bytes()));
        }
    });
}

fn list(der: DERWriter<'_>, extensions: &[Extension]) {
    der.write_sequence(|list| {
        for (oid, value) in extensions {
            labelled(list.next(), oid, |der| der.write_bytes(value));
        }
    });
}

/// A sequence of an object identifier and one value.
fn labelled(der: DERWriter<'_>, oid: &[u64], value: impl FnOnce(DERWriter<'_>)) {
    der.write_sequence(|fields| {
        fields.next().write_oid(&ObjectIdentifier::from_slice(oid));
        value(fields.next());
    });
}
