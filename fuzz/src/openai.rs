//! OpenAI's API: what callers send to the proxy, and what a model answers.

use std::io::{Seek, Write};
use std::ops::ControlFlow;

use cloister::batch::Rows;
use cloister::proxy::fuzzing as proxy;
use cloister_protocol::api::Question;
use cloister_protocol::schema::Schema;

use crate::turn::{DEFAULT_DETECTOR, MANIFEST, question};
use crate::{Target, owned};

pub const ORDER: &str = r##"{"type":"object","required":["n","mood"],"additionalProperties":false,
"$defs":{"s":{"type":"string","minLength":1,"maxLength":9}},"properties":{
"n":{"type":"number","exclusiveMinimum":-0.5,"maximum":12.25},"mood":{"enum":["good",1,null]},
"lines":{"type":"array","maxItems":3,"items":{"anyOf":[{"$ref":"#/$defs/s"},{"type":["integer","null"],"minimum":3}]}}}}"##;

const CHAT: &str = r#"{"model":"a","messages":[{"role":"system","content":[{"type":"text","text":"Hi"}]},{"role":"user","content":"Call 13800138000"}],"stop":["END"],"temperature":0.5,"max_tokens":9,"n":1,"user":"u"}"#;

const WITH_TOOLS: &str = r#"{"messages":[{"role":"user","content":"Hi"}],"stream":true,"stream_options":{"include_usage":true},"tool_choice":"required","parallel_tool_calls":false,"tools":[{"type":"function","function":{"name":"find","description":"Finds.","parameters":{"type":"object","required":["q"],"properties":{"q":{"type":"string","enum":["a"]},"r":{"type":"array","items":{"type":"integer"}}}}}}]}"#;

const WITH_CALLS: &str = r#"{"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":null,"tool_calls":[{"id":"call_0123456789abcdef01234567","type":"function","function":{"name":"find","arguments":"{}"}}]},{"role":"tool","tool_call_id":"call_0123456789abcdef01234567","content":"{}"}]}"#;

/// What the proxy accepts, the enclave can read. It then hides it or refuses it.
pub const REQUEST: Target = Target {
    name: "chat-request",
    run: |input| {
        let (messages, options, tools) = proxy::chat(input)?;
        let sent = Question { messages, options, tools, ..question("") };
        let received = postcard::from_bytes(&postcard::to_stdvec(&sent).unwrap()).unwrap();
        let _ = cloister_privacy::Conversation::default().begin(
            &MANIFEST,
            &DEFAULT_DETECTOR,
            &received,
        );
        Some(())
    },
    seeds: || {
        let format =
            format!(r#"{{"type":"json_schema","json_schema":{{"name":"a","schema":{ORDER}}}}}"#);
        let with_schema = CHAT.replace(r#""n":1"#, &format!(r#""response_format":{format}"#));
        owned(&[CHAT, WITH_TOOLS, WITH_CALLS, &with_schema])
    },
};

/// A file in which the proxy finds no problem can be read to its end.
pub const BATCH_FILE: Target = Target {
    name: "batch-file",
    run: |input| {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input).and_then(|()| file.rewind()).unwrap();
        let (requests, mut rows) = (proxy::batch_file(file)?, 0);
        let mut count = |_| {
            rows += 1;
            ControlFlow::Continue(())
        };
        requests.each(&mut count).unwrap();
        assert!(rows > 0);
        Some(())
    },
    seeds: || {
        let line = |id| {
            format!(
                r#"{{"custom_id":"{id}","method":"POST","url":"/v1/chat/completions","body":{CHAT}}}"#
            )
        };
        let file = format!("\u{feff}{}\r\n\n{}", line(1), line(2));
        vec![file.encode_utf16().flat_map(u16::to_le_bytes).collect(), file.into()]
    },
};

/// A remote model's reply is read alike however it is cut.
pub const REPLY: Target = Target {
    name: "model-reply",
    run: |input| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let read = |size| {
            let read = cloister_model::fuzzing::reply(input.chunks(size), !input.starts_with(b"{"));
            runtime.block_on(read).map(|read| format!("{read:?}"))
        };
        let whole = read(usize::MAX);
        assert_eq!(read(3), whole);
        whole.map(drop)
    },
    seeds: || {
        let delta = r#"{"content":"Hé","refusal":null,"tool_calls":[{"index":0,"id":"a","function":{"name":"t","arguments":"{}"}}]}"#;
        let end = r#""finish_reason":"stop"}],"usage":{"prompt_tokens":1,"completion_tokens":2}}"#;
        owned(&[
            format!(r#"{{"choices":[{{"message":{delta},{end}"#),
            format!(
                ": hi\r\n\r\ndata: {{\"choices\":[{{\"delta\":{delta},\ndata: {end}\n\ndata: [DONE]\n\n"
            ),
        ])
    },
};

/// A schema, and the choices of an embedded model under its grammar. What that writes fits it.
pub const SCHEMA: Target = Target {
    name: "schema-grammar",
    run: |input| {
        let mut parts = input.splitn(2, |&byte| byte == 0);
        let schema = Schema::try_from(String::from_utf8(parts.next()?.into()).ok()?).ok()?;
        let sent = Schema::try_from(String::from(schema.clone())).unwrap();
        assert_eq!(sent.is_strict(), schema.is_strict());
        let written = cloister_model::fuzzing::write(&schema, parts.next().unwrap_or_default())?;
        let written = String::from_utf8(written).unwrap();
        let fit = serde_json::from_str(&written).map(|answer| schema.check(&answer));
        assert!(matches!(fit, Ok(Ok(()))), "{written}: {fit:?}");
        Some(())
    },
    seeds: || owned(&[ORDER, &format!("{ORDER}\0{}", "choices 0123456789".repeat(4))]),
};
