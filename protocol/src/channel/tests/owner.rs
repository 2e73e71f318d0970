//! Following the owner's signature.

use super::*;
use crate::receipt::Signed;
use crate::release::Release;
use crate::token::seconds;

const LIFE: Duration = Duration::from_secs(600);

fn release(now: SystemTime) -> Release {
    Release::new(&trust(), seconds(now + LIFE))
}

fn following(owner: &SigningKey) -> Anchor {
    Anchor::Owner { verifier: trust().verifier, key: owner.public() }
}

async fn voucher(anchor: &Anchor, enclave: &Identity) -> Result<Voucher, Untrusted> {
    let (near, far) = duplex(1 << 20);
    match tokio::join!(anchor.connect(near, SystemTime::now()), enclave.accept(far)).0 {
        Ok(attested) => Ok(attested.into_parts().1.voucher),
        Err(ChannelError::Untrusted(untrusted)) => Err(untrusted),
        Err(other) => panic!("{other}"),
    }
}

#[tokio::test]
async fn accepts_only_what_the_owner_has_signed_and_only_in_time() {
    let (owner, enclave, now) = (key(), enclave(), SystemTime::now());
    let anchor = following(&owner);
    let unsigned = voucher(&anchor, &enclave).await;
    assert_matches!(unsigned, Err(Untrusted::Unsigned(Unsigned::Missing)));

    for (release, signer, cause) in [
        (release(now), &key(), "not signed by the owner's key"),
        (Release { expires: seconds(now), ..release(now) }, &owner, "has expired"),
        (
            Release::new(&Trust { measurement: Hex([7; 48]), ..trust() }, u64::MAX),
            &owner,
            "different code",
        ),
        (Release { manifest: Hex([7; 32]), ..release(now) }, &owner, "different manifest"),
    ] {
        enclave.show(Signed::sign(release, signer).unwrap());
        let refusal = voucher(&anchor, &enclave).await.unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
    enclave.show(Signed::sign(release(now), &owner).unwrap());
    assert_matches!(voucher(&anchor, &enclave).await, Ok(_));
}

#[tokio::test]
async fn a_signature_excuses_nothing_in_the_policy() {
    let owner = key();
    for (simulator, cause) in [
        (Simulator { debug: true, ..simulator() }, "debug mode"),
        (Simulator { program: Hex([2; 48]), ..simulator() }, "different code"),
    ] {
        let release = release(SystemTime::now());
        let enclave = enclave_on(simulator);
        enclave.show(Signed::sign(release, &owner).unwrap());
        let refusal = voucher(&following(&owner), &enclave).await.unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_saved_voucher_holds_as_of_a_time_within_its_signature() {
    let (owner, enclave, now) = (key(), enclave(), SystemTime::now());
    let anchor = following(&owner);
    enclave.show(Signed::sign(release(now), &owner).unwrap());
    let text = voucher(&anchor, &enclave).await.unwrap().to_text().unwrap();
    let saved = Voucher::from_text(&text).unwrap();

    assert_eq!(anchor.lasts(&saved, now), Some(LIFE));
    assert_matches!(anchor.check(&saved, now + LIFE - Duration::from_secs(1)), Ok(_));
    assert_matches!(anchor.check(&saved, now + LIFE), Err(Untrusted::Unsigned(Unsigned::Expired)));
    assert_matches!(Anchor::Pinned(trust()).check(&saved, now + LIFE), Ok(_));
}
