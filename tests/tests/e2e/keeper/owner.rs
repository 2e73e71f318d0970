//! What the owner allows, retires, rotates and revokes while the keeper runs.

use cloister::{Ask, Client};
use cloister_tests::MODEL_KEY;
use cloister_tests::mock::Step;

use super::*;
use crate::eventually;

/// Allows `manifest.toml` with the simulator's code, and returns the release's id and manifest.
pub async fn allow(world: &World, state: &str, flags: &[&str]) -> [String; 2] {
    let Profile { measurement, policy, .. } = world.profile();
    let mut command = world.owner(&["keeper", "allow", "manifest.toml", "--bundle", "new.bundle"]);
    command.args(["--state", state, "--measurement", &measurement.to_string()]).args(flags);
    command.args(["--simulator", &policy.simulator.unwrap().to_string()]);
    let allowed = run(command.env("NEW_KEY", "new-key-5e21")).await;
    [1, 3].map(|word| allowed.ok().split_whitespace().nth(word).unwrap().into())
}

/// A machine with the bundle that was last allowed, and the flags of a command for it.
async fn deploy(world: &World, keeper: &Service, manifest: &str) -> [Service; 2] {
    let (profile, machine) = world.machine(&keeper.address, "new.bundle", &[], SIMULATOR).await;
    world.save(&Profile { manifest: manifest.parse().unwrap(), ..profile });
    machine
}

async fn ask_new(world: &World) -> Ran {
    world.run(&["ask", "Case 1", "--profile", "other.toml"]).await
}

#[tokio::test]
async fn a_release_is_allowed_and_another_retired_while_the_keeper_runs() {
    let (world, keeper, _old) = apart().await;
    let text = fs::read_to_string(world.path("manifest.toml")).unwrap();
    fs::write(world.path("manifest.toml"), text.replace("MODEL_KEY", "NEW_KEY")).unwrap();
    let [id, manifest] = allow(&world, "state", &["--keep-secrets"]).await;
    let _new = deploy(&world, &keeper, &manifest).await;
    ask_new(&world).await.ok();
    world.run(&["ask", "Hello"]).await.ok();
    let keys = world.mock.model.requests().into_iter().flat_map(|it| it.authorization);
    assert!(
        keys.eq(["new-key-5e21", "new-key-5e21", MODEL_KEY].map(|key| format!("Bearer {key}")))
    );

    world.mock.model.will([Step::Hang]);
    let retire = async {
        eventually(|| world.mock.model.count() == 1).await;
        manage(&world, &["retire", &world.profile().manifest.to_string()]).await.ok();
    };
    let (under_way, ()) = tokio::join!(world.run(&["ask", "Hello"]), retire);
    under_way.assert_failed(1, "retired");
    world.run(&["ask", "Hello"]).await.assert_failed(1, "retired");
    ask_new(&world).await.ok();
    let listed = manage(&world, &["list"]).await;
    assert!(listed.ok().contains(&format!("{id} \"support\", allowed")), "{listed:?}");
    manage(&world, &["retire", "0123"]).await.assert_failed(1, "no such release");
}

#[tokio::test]
async fn an_enclave_that_the_keeper_does_not_know_gets_nothing() {
    let (world, keeper, _machine) = apart().await;
    manage(&world, &["backup", "copy/keeper/records.db"]).await.ok();
    edit_manifest(&world);
    let [_, manifest] = allow(&world, "copy", &[]).await;
    let _unknown = deploy(&world, &keeper, &manifest).await;

    ask_new(&world).await.assert_failed(1, "no secrets and no time");
    assert_eq!([world.mock.model.count(), world.mock.tools.count()], [0, 0]);
    assert_eq!(with(&verified_log(&world).await, "manifest", &manifest).len(), 0);

    allow(&world, "state", &[]).await;
    soon(0, async || ask_new(&world).await).await;
}

#[tokio::test]
async fn a_new_folder_serves_once_a_release_is_allowed() {
    let world = deployment().await;
    let serve = ["keeper", "--state", "new", "--listen", "127.0.0.1:0"];
    world.run(&serve).await.assert_failed(1, "cloister keeper init");
    world.run(&["keeper", "init", "--state", "new"]).await.ok();
    world.run(&["keeper", "init", "--state", "new"]).await.assert_failed(1, "there already");
    let keeper = world.keeper("new", "127.0.0.1:0").await;
    let [_, manifest] = allow(&world, "new", &[]).await;
    let _machine = deploy(&world, &keeper, &manifest).await;

    ask_new(&world).await.assert_failed(1, "is not one");
    let token = world.run(&["token", "--state", "new", "--user", "ada"]).await;
    world.run_as(token.ok(), &["ask", "Case 1", "--profile", "other.toml"]).await.ok();
    world.run(&serve).await.assert_failed(1, "names the secret");
}

#[tokio::test]
async fn rotation_loses_no_token_conversation_or_batch_until_the_old_keys_are_forgotten() {
    let world = deployment().await;
    let old = world.token("ada", "support").await;
    let go_on = async |name| world.run(&["ask", "Hello", "--conversation", name]).await;
    for name in ["kept", "left"] {
        go_on(name).await.ok();
    }
    fs::write(world.path("in.csv"), "id\n1\n").unwrap();
    let batch = ["batch", "in.csv", "--prompt", "Row {id}", "--out", "out.csv", "--detach"];
    let batch = world.run(&batch).await;

    for key in ["conversations", "tokens"] {
        manage(&world, &["rotate", key]).await.ok();
    }
    world.run(&["batch", "fetch", batch.ok(), "--wait"]).await.ok();
    go_on("kept").await.ok();
    for token in [&old, &world.token("ada", "support").await] {
        world.run_as(token, &["ask", "Hello"]).await.ok();
    }

    manage(&world, &["rotate", "conversations", "--forget-old"]).await.ok();
    export(&world).await;
    go_on("left").await.assert_failed(1, "cannot be continued");
    manage(&world, &["rotate", "tokens", "--forget-old"]).await.ok();
    // An enclave hears of a new key at once when it is shown a token under it.
    world.run_as(&world.token("ada", "support").await, &["ask", "Hello"]).await.ok();
    world.run_as(&old, &["ask", "Hello"]).await.assert_failed(1, "revoked");
}

#[tokio::test]
async fn after_its_key_is_rotated_the_keeper_serves_old_releases_and_new() {
    let (world, keeper, _first) = apart().await;
    world.run(&["ask", "Hello", "--conversation", "c"]).await.ok();
    manage(&world, &["rotate", "keeper"]).await.ok();
    let [_, manifest] = allow(&world, "state", &[]).await;
    assert_ne!(manifest, world.profile().manifest.to_string());
    let _new = deploy(&world, &keeper, &manifest).await;
    world.run(&["--profile", "other.toml", "ask", "Again", "--conversation", "c"]).await.ok();
    assert_eq!(world.mock.model.last_read(), ["Hello", "Hello", "Again"]);
    ask_new(&world).await.ok();
    let (profile, _old) = world.machine(&keeper.address, BUNDLE, &[], SIMULATOR).await;
    adopt(&world, &profile);
    world.run(&["ask", "Case 1"]).await.ok();

    manage(&world, &["rotate", "keeper", "--forget-old"]).await.ok();
    world.run(&["ask", "Case 2"]).await.assert_failed(1, "keeper");
    assert_eq!(world.mock.tools.count(), 2);
}

#[tokio::test]
async fn a_revoked_token_or_user_is_refused_and_nobody_else() {
    let world = deployment().await;
    let [lost, other] = [world.token("ada", "support").await, world.token("ada", "support").await];
    let hello = async |token: &str| world.run_as(token, &["ask", "Hello"]).await;
    hello(&lost).await.ok();

    manage(&world, &["revoke", "--token", &lost]).await.ok();
    soon(1, async || hello(&lost).await).await.assert_failed(1, "revoked");
    hello(&other).await.ok();

    let client = Client::connect(world.profile()).await.unwrap();
    manage(&world, &["revoke", "--user", "ada"]).await.ok();
    let token = other.as_str().into();
    let at_once = async { client.ask(&token, Ask::new("Case 1")).await?.finish().await };
    assert!(at_once.await.unwrap_err().to_string().contains("revoked"));
    assert_eq!(world.mock.tools.count(), 0);
    hello(&world.token("ada", "support").await).await.ok();
    world.run(&["ask", "Hello"]).await.ok();
    for pasted in ["rubbish", &format!("Bearer {lost}")] {
        manage(&world, &["revoke", "--token", pasted]).await.assert_failed(1, "not a token");
    }
}
