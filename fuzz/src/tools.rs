//! What the model sends to a tool, and what comes back.

#[path = "../../enclave/runtime/src/tools/mcp/read/mod.rs"]
#[expect(dead_code, reason = "one fault is found by the session, and not by the reader")]
mod mcp;

use std::time::UNIX_EPOCH;

use bytes::Bytes;
use cloister::User;
use cloister_privacy::filter::Reducer;
use cloister_privacy::policy::{Access, Policy};
use cloister_privacy::{Conversation, Gate, InvalidResult, ProposedCall, Turn};
use serde_json::value::RawValue;

use crate::turn::{DEFAULT_DETECTOR, IBAN, MANIFEST, begin};
use crate::{Target, owned};

pub const RESULT: &str = r#"{"id":"A-1","note":"Ask wei\u0040example.com","card":4111111111111111,"n":-12.5e+1,
"rows":[{"name":"Zhang Wei","owner":"Bo Ek"},{"name":{"a":["Ann"]}},null],"other":[true,{"phone":"x"}],
"sums":[{"name":"a","n":1},{"name":"a","n":"2"}]}"#;

/// A call's arguments. What is released is JSON, and has no value of a kind that is not accepted.
pub const GATE: Target = Target {
    name: "gate",
    run: |input| {
        let arguments = str::from_utf8(input).ok()?;
        let body = release(&mut turn(), arguments)?;
        assert!(is_json(body.as_bytes()));
        assert!(!body.contains(IBAN) || decoded(arguments).contains(IBAN));
        Some(())
    },
    seeds: || {
        owned(&[
            r#"{"to":"[EMAIL_1]","memo":"Call \u005bPHONE_1] or [IBAN]","n":7}"#,
            r#"{"more":{"a":["[PHONE_1]",1.5,null,{"b":true}]}}"#,
        ])
    },
};

/// A result. It is taken for JSON as `serde_json` takes it, is filtered alike however it is cut, and
/// never shows the model a value that is in the vault.
pub const FILTER: Target = Target {
    name: "filter",
    run: |input| {
        let whole = filter([input].into_iter());
        let said = |outcome: &Result<String, InvalidResult>| outcome.as_ref().ok().cloned();
        assert_eq!(said(&filter(input.chunks(3))), said(&whole));
        let json = input.strip_prefix("\u{feff}".as_bytes()).unwrap_or(input);
        let masked = whole.ok()?;
        assert!(is_json(json) && is_json(masked.as_bytes()) && !masked.contains(IBAN), "{masked}");
        Some(())
    },
    seeds: || {
        owned(&[
            RESULT,
            &format!(
                r#"{{"id":"{IBAN}","note":["x{IBAN}"],"sums":[{{"name":"{IBAN}","n":1}},{{"name":"{IBAN}","n":2}}]}}"#
            ),
        ])
    },
};

/// A message of an MCP server. What is made of its result is JSON.
pub const MCP: Target = Target {
    name: "mcp",
    run: |input| {
        match mcp::message(&Bytes::copy_from_slice(input), 1).ok()? {
            mcp::Said::Request(id, _method) => assert!(!id.is_array() && !id.is_object()),
            mcp::Said::Notification => {}
            mcp::Said::Result(result) => {
                for is_list in [false, true] {
                    assert!(
                        mcp::content::json(&result, is_list).ok()?.is_none_or(|it| is_json(&it))
                    );
                }
            }
        }
        Some(())
    },
    seeds: || {
        owned(&[
            r#"{"jsonrpc":"2.0","id":"a","method":"ping","error":null}"#,
            r#"{"id":1,"result":{"resultType":"complete","isError":false,"structuredContent":7}}"#,
            r#"{"id":1,"result":{"content":[{"type":"text","text":" {\"a\":1}"},{"type":"resource","resource":{"text":"[1]"}},{"type":"text","text":"Hi"}]}}"#,
        ])
    },
};

fn turn() -> Turn<'static> {
    begin(Conversation::default(), &format!("Pay 7 to {IBAN}, wei@example.com, 13800138000"))
}

/// The body that the tool would be sent.
pub fn release(turn: &mut Turn<'_>, arguments: &str) -> Option<String> {
    let call = ProposedCall { id: "1".into(), tool: "t".into(), arguments: arguments.into() };
    let user = User { name: "ada".into(), roles: Vec::new(), attrs: Default::default() };
    let access = Access {
        manifest: &MANIFEST,
        policy: &Policy::new(&MANIFEST).unwrap(),
        user: &user,
        clock: &UNIX_EPOCH,
    };
    Some(
        Gate::among(&MANIFEST.tools, access, turn)
            .release(&call, turn)
            .ok()?
            .body()
            .expose()
            .into(),
    )
}

fn filter<'c>(mut chunks: impl Iterator<Item = &'c [u8]>) -> Result<String, InvalidResult> {
    let (name, tool) = MANIFEST.tools.first().unwrap();
    let mut reducer = Reducer::new(&tool.result, &DEFAULT_DETECTOR);
    chunks.try_for_each(|chunk| reducer.push(chunk))?;
    let reduced = reducer.finish()?;
    Ok(turn().hide_reduced(name, &reduced, None)?.masked.as_str().into())
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<&RawValue>(bytes).is_ok()
}

/// `json` without its needless escapes.
fn decoded(json: &str) -> String {
    serde_json::from_str::<serde_json::Value>(json)
        .map_or_else(|_| json.into(), |it| it.to_string())
}
