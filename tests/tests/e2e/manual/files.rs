//! The manual's manifests, profiles and policies. Most are a part of a file, and are laid over the
//! example shop's.

use std::fs;

use cloister::Profile;
use cloister_protocol::manifest::Manifest;
use toml::{Table, Value};

use super::{Page, root};
use crate::policy::offline;

/// Tools that the pages speak of beside the shop's.
const MORE_TOOLS: &str = "
[tools.average_salary]
url = 'https://hr.example/average'
roles = ['hr', 'a', 'b']
sensitive = true
effect = 'read'
";

fn shop() -> String {
    let shop = fs::read_to_string(root().join("examples/shop/manifest.toml")).unwrap();
    shop.replace("ca = \"ca.pem\"\n", "") + MORE_TOOLS
}

/// Lays `part` over `whole`, and writes out each value that it has cut short.
fn lay_over(whole: &mut Table, part: Table) {
    for (key, mut value) in part {
        if let Value::Table(part) = value {
            let below = whole.entry(key).or_insert(Table::new().into());
            lay_over(below.as_table_mut().unwrap(), part);
        } else {
            write_out(&key, &mut value);
            whole.insert(key, value);
        }
    }
}

fn write_out(key: &str, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| write_out(key, item)),
        Value::Table(table) => table.iter_mut().for_each(|(key, value)| write_out(key, value)),
        Value::String(text) if text.ends_with('…') => {
            let is_sha384 = ["measurement", "rtmr"].iter().any(|it| key.starts_with(it));
            *text = "a".repeat(if is_sha384 { 96 } else { 64 });
        }
        _ => {}
    }
}

fn laid_over(whole: &str, part: &str) -> String {
    let mut table = Table::new();
    [whole, part].iter().for_each(|text| lay_over(&mut table, text.parse().unwrap()));
    table.to_string()
}

#[test]
fn every_piece_of_toml_is_of_a_manifest_or_a_profile() {
    let (profile, mut wrong) = ("address = 'a:1'\nmeasurement = '…'\nmanifest = '…'", Vec::new());
    for page in Page::all() {
        // Examples and reference values have their own tests, and init data is Kata's format.
        let others = ["[[example]]", "platform =", "version ="];
        let is_other = |part: &&str| others.iter().any(|start| part.starts_with(start));
        for part in page.blocks("toml").into_iter().filter(|it| !is_other(it)) {
            // One line alone is of the table that the page has shown before.
            let table = "[tools.average_salary]\nbudget = 4\n[tools.average_salary.result]\n";
            let table = if part.starts_with("staff =") { table } else { "" };
            let part = format!("{table}{part}");
            let as_manifest = Manifest::parse(&laid_over(&shop(), &part));
            let as_profile = toml::from_str::<Profile>(&laid_over(profile, &part));
            if let (Err(manifest), Err(profile)) = (as_manifest, as_profile) {
                wrong.push(format!("{}: {manifest}; {}", page.path.display(), profile.message()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn the_example_of_a_check_holds_for_the_shop() {
    let (shop, examples) = (shop(), Page::read("docs/check.md").blocks("toml").concat());
    let files = [("m.toml", shop.as_bytes()), ("e.toml", examples.as_bytes())];
    let ran = offline(&files, &["check", "m.toml", "--examples", "e.toml"]).await;
    assert!(ran.ok().contains("1 of 1 example as expected"), "{ran:?}");
}

#[tokio::test]
async fn the_cedar_policies_load() {
    let manifest = format!("policy = 'p.cedar'\n{}", shop());
    let policies = Page::read("docs/policy.md").blocks("cedar").concat();
    let policies = policies.replace("NAME", "average_salary");
    let files = [("m.toml", manifest.as_bytes()), ("p.cedar", policies.as_bytes())];
    offline(&files, &["check", "m.toml"]).await.ok();
}

#[tokio::test]
async fn the_reference_values_are_read() {
    let values = laid_over("", &Page::read("docs/measure.md").blocks("toml").concat());
    let files = [("r.toml", values.as_bytes()), ("p.toml", b"address = 'a:1'")];
    let ran =
        offline(&files, &["trust", "--profile", "p.toml", "--drop-old", "--reference", "r.toml"])
            .await;
    ran.assert_failed(2, "takes no code");
}
