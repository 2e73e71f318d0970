//! A file of reference values, in the commands that read it.

use std::fs;

use cloister::Profile;
use cloister_tests::{MANIFEST, World, run};

use super::image::GOOD;
use super::measure;

#[tokio::test]
async fn no_command_takes_less_than_all_of_the_code() {
    let mut world = World::prepare(MANIFEST).await;
    world.launch(&["--listen", "127.0.0.1:0", "--platform", "tdx"]).await;
    let Profile { address, measurement, policy, .. } = world.profile();
    let (root, registers) =
        (policy.simulator.unwrap().to_string(), toml::to_string(&policy.registers));
    let good = format!("platform = 'tdx'\nmeasurement = '{measurement}'\n[registers]\n")
        + &registers.unwrap();
    world.run(&["verify", "--save", "saved"]).await.ok();

    let commands = [
        &["trust", &address, "--yes", "--profile", "new.toml"][..],
        &["verify"],
        &["verify", "--evidence", "saved"],
        &["keeper", "allow", "manifest.toml", "--state", "state", "--bundle", "new.bundle"],
    ];
    let with = async |command: &[&str], text: &str| {
        fs::write(world.path("reference.toml"), text).unwrap();
        run(world.owner(command).args(["--reference", "reference.toml", "--simulator", &root]))
            .await
    };
    for command in commands {
        for (text, cause) in [
            (good.replace("rtmr0", "#rtmr0"), "rtmr0 is missing"),
            (good.replace("measurement", "#measurement"), "missing key `measurement`"),
            (good.replace("'tdx'", "'snp'"), "rtmr0 holds no code on snp"),
            (good.replace("rtmr3 = \"00", "rtmr3 = \""), "96 hex digits"),
            (good.replace("[registers]", "[register]"), "did you mean `registers`"),
            (good.clone() + &" ".repeat(1 << 16), "limited to 64 KiB"),
        ] {
            with(command, &text).await.assert_failed(1, cause);
        }
        let beside = [command, &["--register", "rtmr3=00"]].concat();
        with(&beside, &good).await.assert_failed(2, "leave out --register rtmr3");
    }
    for command in &commands[..3] {
        let other = good.replace("rtmr3 = \"00", "rtmr3 = \"01");
        with(command, &other).await.assert_failed(3, "different code");
    }
    assert!(!world.path("new.toml").exists() && !world.path("new.bundle").exists());

    for command in commands {
        assert!(!with(command, &good).await.ok().contains("Only the enclave itself"));
    }
    assert_eq!(Profile::load(&world.path("new.toml")).unwrap().policy, policy);

    let live = ["--first-boot", &address, "--simulator", &root];
    measure(GOOD.write().path(), "tdx", &live).await.assert_failed(3, "rtmr2  predicted");
}
