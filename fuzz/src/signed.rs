//! What comes under a signature. Whatever passes the check says what the sample says.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cloister::{Receipt, Token};
use cloister_protocol::audit::{Check, Link};
use cloister_protocol::channel::{Greeting, Voucher};
use cloister_protocol::receipt::{Signable, Signed};
use cloister_protocol::token::Verifier;
use cloister_protocol::{Digest, batch};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::sample::SAMPLE;
use crate::{Target, owned};

/// A voucher is a greeting without the manifest, and with what it was bound to.
pub const GREETING: Target = Target {
    name: "greeting",
    run: |input| {
        let _ = postcard::from_bytes::<Greeting>(input);
        let voucher: Voucher = postcard::from_bytes(input).ok()?;
        SAMPLE.profile.check(&voucher, SAMPLE.time).ok()?;
        let binding = |voucher: &Voucher| postcard::to_stdvec(&voucher.binding).unwrap();
        assert_eq!(binding(&voucher), binding(&SAMPLE.voucher));
        Some(())
    },
    seeds: || vec![postcard::to_stdvec(&SAMPLE.voucher).unwrap()],
};

/// An input is a token, or the claims to put into the sample's.
pub const TOKEN: Target = Target {
    name: "token",
    run: |input| {
        let (text, genuine) = (str::from_utf8(input).ok()?, SAMPLE.profile.token().unwrap());
        let mut parts = Vec::from_iter(genuine.expose().split('.').map(String::from));
        parts[1] = BASE64_URL_SAFE_NO_PAD.encode(text);
        let with_claims = parts.join(".");
        let token = Token::from(if text.starts_with('{') { with_claims.as_str() } else { text });
        let _ = (token.claimed_name(), token.claimed_end());
        Verifier::new(SAMPLE.bundle.pins().tokens).verify(&token, SAMPLE.time).ok()?;
        assert_eq!(token.id(), genuine.id(), "it would escape its revocation");
        Some(())
    },
    seeds: || {
        let token = SAMPLE.profile.token().unwrap();
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.expose().split('.').nth(1).unwrap());
        vec![token.expose().into(), claims.unwrap()]
    },
};

pub const RECEIPT: Target = Target {
    name: "receipt",
    run: |input| {
        let of_batch: batch::Receipt = serde_json::from_slice(&SAMPLE.batch_receipt).unwrap();
        passes_for(input, &SAMPLE.receipt).or_else(|| passes_for(input, &of_batch))
    },
    seeds: || {
        let short: Receipt = SAMPLE.receipt.clone().with_voucher("");
        let json = |receipt| serde_json::to_vec(receipt).unwrap();
        vec![json(&SAMPLE.receipt), json(&short), SAMPLE.batch_receipt.clone()]
    },
};

fn passes_for<A: Signable + DeserializeOwned>(input: &[u8], genuine: &Signed<A>) -> Option<()> {
    let (receipt, key) = (serde_json::from_slice::<Signed<A>>(input).ok()?, genuine.claimed_key());
    receipt.voucher();
    assert_eq!(json!(receipt.signed_by(&key)?), json!(genuine.signed_by(&key)));
    Some(())
}

/// An input is an export, or the bodies of its lines, which are chained as a keeper that lies would.
pub const AUDIT: Target = Target {
    name: "audit",
    run: |input| {
        let (text, mut log, mut last) = (str::from_utf8(input).ok()?, String::new(), Link::NONE);
        match text.starts_with('{') {
            true => log.push_str(text),
            false => text.split('\n').for_each(|body| last.append(body, &mut log)),
        }
        let anchors = [SAMPLE.profile.anchor()];
        let mut check = Check::new(&anchors);
        log.split('\n').try_for_each(|line| check.line(line.as_bytes())).ok()?;
        check.finish().ok()?;
        let before_head =
            |log: &str| Digest::sha256(log.trim_end().rsplit_once('\n').unwrap().0.as_bytes());
        assert_eq!(before_head(&log), before_head(&SAMPLE.log));
        Some(())
    },
    seeds: || {
        let body = |line: &'static str| Some(line.split_once(',')?.1.rsplit_once(",\"hash\"")?.0);
        let bodies = Vec::from_iter(SAMPLE.log.lines().filter_map(body));
        owned(&[&SAMPLE.log, &bodies.join("\n")])
    },
};
