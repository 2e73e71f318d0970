//! `cloister init` and `cloister completions`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use cloister_tests::{MANIFEST, World, program, run};
use tokio::process::Command;

#[tokio::test]
async fn its_manifest_passes_the_check_as_it_is_and_with_every_example_on() {
    let world = World::prepare(MANIFEST).await;
    let steps = world.run(&["init", "my agent"]).await;
    assert!(steps.ok().contains("cloister up 'my agent/manifest.toml' --state 'my agent/state'"));
    let path = world.path("my agent/manifest.toml");
    let check = async || world.run(&["check", "my agent/manifest.toml"]).await;
    assert_eq!(check().await.ok(), "0 errors, 0 notes");

    let text = fs::read_to_string(&path).unwrap();
    let on = |line| str::strip_prefix(line, '#').filter(|it| !it.starts_with(' ')).unwrap_or(line);
    let text = Vec::from_iter(text.lines().map(on)).join("\n");
    assert!(text.contains("\n[tools.send_email]") && text.contains("\nrequests_per_minute"));
    fs::write(&path, text).unwrap();
    check().await.ok();
}

#[tokio::test]
async fn up_serves_its_manifest_with_its_keys() {
    let mut world = World::prepare(MANIFEST).await;
    fs::remove_file(world.path("manifest.toml")).unwrap();
    let steps = world.run(&["init"]).await;
    let token = world.token("ada", "support").await;
    assert_eq!(world.path("state/keeper").metadata().unwrap().permissions().mode() & 0o077, 0);

    // The embedded model would be a download.
    let model = format!("[model]\nurl = '{}/v1'\nname = 'm'\nca = 'ca.pem'", world.mock_url());
    let text = fs::read_to_string(world.path("manifest.toml")).unwrap();
    fs::write(world.path("manifest.toml"), text + &model).unwrap();
    world.launch(&["--listen", "127.0.0.1:0"]).await;
    assert_eq!(world.run_as(&token, &["ask", "Hello"]).await.ok(), "Hello");
    let listed = world.run(&["keeper", "list", "--state", "state"]).await;
    assert!(steps.ok().contains(listed.ok().split_whitespace().nth(1).unwrap()));
}

#[tokio::test]
async fn it_overwrites_nothing() {
    let world = World::prepare(MANIFEST).await;
    let manifest = fs::read(world.path("manifest.toml")).unwrap();
    let first = world.run(&["init"]).await;
    assert!(first.ok().contains("Kept the manifest") && first.ok().contains("Wrote the owner's"));
    assert_eq!(world.run(&["init"]).await.ok(), first.ok().replace("Wrote", "Kept"));
    assert_eq!(fs::read(world.path("manifest.toml")).unwrap(), manifest);

    fs::write(world.path("state/keeper/records.db"), "damaged").unwrap();
    world.run(&["init"]).await.assert_failed(1, "records.db");
    assert_eq!(fs::read(world.path("state/keeper/records.db")).unwrap(), b"damaged");
    world.run(&["init", "ca.pem"]).await.assert_failed(1, "cannot make ca.pem");
}

#[tokio::test]
async fn bash_completes_commands_and_flags() {
    let folder = tempfile::tempdir().unwrap();
    let script = async |shell| run(program("cloister").args(["completions", shell])).await;
    fs::write(folder.path().join("script"), script("bash").await.ok()).unwrap();
    let complete = r#". ./script; COMP_WORDS=(cloister "$@"); COMP_CWORD=$#
        _cloister cloister "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (words, expected) in [(&["mea"][..], "measure"), (&["trust", "--dr"], "--drop-old")] {
        let mut bash = Command::new("bash");
        bash.args(["-c", complete, "bash"]).args(words).current_dir(&folder);
        assert_eq!(run(&mut bash).await.ok(), expected);
    }
    for shell in ["zsh", "fish"] {
        assert!(script(shell).await.ok().contains("drop-old"));
    }
    script("sh").await.assert_failed(2, "bash");
}
