//! The owner's rules, which a client reads before it trusts them.

use cloister_privacy::policy::Policy;
use cloister_protocol::manifest::{Bundle, Manifest};
use serde_json::{Value, json};

use crate::sample::{SAMPLE, in_repository};
use crate::{Target, owned, texts, turn};

pub const TEXT: Target = Target {
    name: "manifest",
    run: |input| {
        let manifest =
            Manifest::parse(str::from_utf8(input).ok()?).map_err(|it| it.to_string()).ok()?;
        for server in manifest.servers() {
            assert!(server.url.as_str().starts_with("https://"));
        }
        let _ = Policy::new(&manifest);
        Some(())
    },
    seeds: || {
        let shop = std::fs::read_to_string(in_repository("examples/shop/manifest.toml")).unwrap();
        owned(&[shop.as_str(), SAMPLE.bundle.text(), turn::SHOP])
    },
};

pub const BUNDLE: Target = Target {
    name: "bundle",
    run: |input| {
        let bundle = Bundle::open(input.into()).map_err(|it| it.to_string()).ok()?;
        assert!(!bundle.describe_model().is_empty());
        for name in bundle.manifest().servers().filter_map(|server| server.ca) {
            assert!(!bundle.roots()[name].is_empty());
        }
        let _ = Policy::new(bundle.manifest());
        Some(())
    },
    seeds: || {
        let text = SAMPLE.bundle.text().split("[tools").next().unwrap().replace("ca = ", "# ");
        let text = format!("policy = 'policy'\n{text}");
        let policy = ("policy".into(), b"permit (principal, action, resource);".into());
        let with_policy = Bundle::assemble(text, [policy].into(), *SAMPLE.bundle.pins()).unwrap();
        owned(&[SAMPLE.bundle.bytes(), with_policy.bytes()])
    },
};

/// An address, a header and two values. No value gives the request another shape than `x` does.
pub const ROUTE: Target = Target {
    name: "route",
    run: |input| {
        let [url, header, a, b] = texts(input)?;
        let [url, header] = [url, header].map(Value::from);
        let tool = format!(
            "url = {url}\nmethod = 'GET'\nheaders.x-h = {header}\nargs.a = {{}}\nargs.b = {{}}"
        );
        let manifest = Manifest::parse(&format!("name = 'a'\n[tools.t]\n{tool}")).ok()?;
        let shape = |a: &str, b: &str| {
            let filled =
                manifest.tools[0].route()?.fill(&json!({ "a": a, "b": b }).to_string()).ok()?;
            let (path, query) = (filled.uri.path(), filled.uri.query().unwrap_or_default());
            let climbs = Vec::from_iter(path.split('/').map(|it| matches!(it, "." | "..")));
            let marks = String::from_iter(query.matches(['&', '=', ';', '#']));
            Some((filled.uri.authority().cloned(), climbs, marks, filled.headers.len()))
        };
        assert_eq!(shape(a, b)?, shape("x", "x")?);
        Some(())
    },
    seeds: || {
        owned(&[
            "https://a.example/users/{a}/orders?q={b}&n=1\0Key {b}\0ann lee\0a&b=c",
            "https://a.example:8443/v1/{a}.json\0{b}\0é?#\0x, y",
        ])
    },
};
