//! The messages between client, enclave, host and keeper.

use std::time::UNIX_EPOCH;

use cloister_protocol::api::{Event, Question};
use cloister_protocol::limits::REQUEST;
use cloister_protocol::receipt::Signed;
use cloister_protocol::release::Release;
use cloister_protocol::{
    Digest, SecretKey, SigningKey, approval, batch, frame, host, keeper, review,
};
use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Target, turn};

type Reader = fn(&[u8]) -> Option<()>;

/// The first byte of an input chooses among these.
const TYPES: [Reader; 11] = [
    read::<Question>,
    read::<Event>,
    read::<host::Request>,
    read::<keeper::Request>,
    read::<keeper::Response>,
    read::<batch::Command>,
    read::<Vec<batch::Row>>,
    read::<batch::Report>,
    read::<approval::Command>,
    read::<review::Command>,
    read::<review::Reply>,
];

const RESPONSE: u8 = 4;

/// What is read can be sent on, and is read again as the same.
pub const FRAMES: Target = Target {
    name: "frames",
    run: |input| {
        let (sort, body) = input.split_first()?;
        let read = TYPES[usize::from(*sort) % TYPES.len()];
        // Once as it is, and once under the right length, which a fuzzer rarely keeps.
        read(body);
        read(&[&(body.len() as u32).to_be_bytes()[..], body].concat())
    },
    seeds: || {
        let mut question = turn::question("Hello");
        question.options.schema = Some(crate::openai::ORDER.to_owned().try_into().unwrap());
        // Zeros are the first variant and the empty list. They make no response of the keeper's.
        let sorts = (0..TYPES.len() as u8).filter(|&sort| sort != RESPONSE);
        let zeros = sorts.map(|sort| [&[sort][..], &[0; 400]].concat());
        let response = postcard::to_extend(&response(), vec![RESPONSE]);
        zeros.chain(postcard::to_extend(&question, vec![0])).chain(response).collect()
    },
};

fn response() -> keeper::Response {
    let key = SigningKey::from_seed(&SecretKey::generate().unwrap()).unwrap();
    let code = format!("{0} rtmr1={0}", "a".repeat(96)).try_into().unwrap();
    let release = Release { code, manifest: Digest::sha256(b""), expires: 1 };
    let (conversation_secrets, secrets, revocations, policy) = Default::default();
    let release = Signed::sign(release, &key).unwrap();
    let grant = keeper::Grant { conversation_secrets, secrets, revocations, release, policy };
    Ok(keeper::Reply { now: UNIX_EPOCH, grant: Some(grant.into()), answer: keeper::Answer::Time })
}

fn read<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<()> {
    let read = |mut bytes: &[u8]| frame::read::<T>(&mut bytes, REQUEST).now_or_never().unwrap();
    let sent = frame::encode(&read(bytes).ok()?, REQUEST).unwrap();
    // The order of a hash map is not kept.
    let sorted = |mut bytes: Vec<u8>| {
        bytes.sort_unstable();
        bytes
    };
    assert!(sorted(frame::encode(&read(&sent).unwrap(), REQUEST).unwrap()) == sorted(sent));
    Some(())
}
