//! Time that passes during a turn.

use cloister_tests::mock::Step;

use super::*;

#[tokio::test]
async fn a_token_that_expires_while_the_model_thinks_gets_no_call() {
    let world = deployment().await;
    let brief = ["token", "--state", "state", "--user", "ada", "--valid-for", "5s"];
    let token = world.run(&brief).await.ok().to_owned();
    let late = Step::Late(Duration::from_secs(6), call("salary", json!({})).into());
    world.mock.model.will([late]);

    world.run_as(&token, &["ask", "Salary"]).await.assert_failed(1, "expired");

    assert_eq!(world.mock.tools.count(), 0);
}
