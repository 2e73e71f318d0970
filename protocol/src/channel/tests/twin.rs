//! What an enclave asks of a twin, whatever its owner's policy says.

use super::*;

#[tokio::test]
async fn the_owner_cannot_pass_off_other_code_or_a_simulator_as_a_twin() {
    // On TDX the code is in the registers, which this policy leaves open.
    let lax = Policy { registers: Default::default(), ..simulator().reference().1 };
    let (own, now) = (enclave(), SystemTime::now());
    let other_code = enclave_on(Simulator { program: Hex([2; 48]), ..simulator() });

    let trust = own.twin_trust(lax.clone(), true, now).await.unwrap();

    assert!(meet(&trust, &enclave()).await.is_ok());
    assert_matches!(meet(&trust, &other_code).await, Err(ChannelError::Untrusted(_)));
    assert_matches!(own.twin_trust(lax, false, now).await, Err(ChannelError::Untrusted(_)));
}
