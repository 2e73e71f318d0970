//! Turns the result of `tools/call` into the JSON that the manifest's result rules describe.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::McpFault;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Called<'j> {
    result_type: Option<String>,
    is_error: Option<bool>,
    #[serde(borrow)]
    structured_content: Option<&'j RawValue>,
    #[serde(borrow)]
    content: Option<&'j RawValue>,
}

/// Text, or a resource that is text. Images, sounds and links have neither.
#[derive(Deserialize)]
struct Block {
    /// Demanding it keeps the blocks of a reply from taking far more memory than their text.
    #[serde(rename = "type")]
    _type: serde::de::IgnoredAny,
    text: Option<String>,
    resource: Option<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    text: Option<String>,
}

/// The structured content; else the texts that are JSON; else all text, as `{"text": …}`; else
/// none.
pub fn json(result: &Bytes, is_list: bool) -> Result<Option<Bytes>, McpFault> {
    let called: Called = serde_json::from_slice(result).map_err(|_| McpFault::Garbled)?;
    if called.result_type.is_some_and(|it| it != "complete") {
        return Err(McpFault::WantsMore);
    }
    if called.is_error == Some(true) {
        return Err(McpFault::Failed);
    }
    match called.structured_content.map(RawValue::get) {
        Some(json) if json.starts_with(['{', '[']) => {
            return Ok(Some(result.slice_ref(json.as_bytes())));
        }
        // No result rule could name a value that stands alone.
        Some(json) => return Ok(Some(format!(r#"{{"result":{json}}}"#).into())),
        None => {}
    }

    let blocks = called.content.map_or("[]", RawValue::get);
    let blocks: Vec<Block> = serde_json::from_str(blocks).map_err(|_| McpFault::Garbled)?;
    let texts = blocks.into_iter().filter_map(|block| block.text.or_else(|| block.resource?.text));
    // JSON never passes as text, where the fields that no rule lists would not be dropped.
    let (mut data, prose): (Vec<_>, Vec<_>) = texts.partition(|text| is_structure(text));
    Ok(Some(match &mut data[..] {
        [] if prose.is_empty() => return Ok(None),
        [] => json!({ "text": prose.join("\n") }).to_string().into(),
        // A server may send a list as one block for each item, and so a list of one as this.
        [one] if !is_list || one.trim_start().starts_with('[') => std::mem::take(one).into(),
        items => format!("[{}]", items.join(",")).into(),
    }))
}

fn is_structure(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok_and(|json| json.get().starts_with(['{', '[']))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn read(result: &Value, is_list: bool) -> Value {
        let json = json(&result.to_string().into(), is_list).unwrap();
        json.map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap())
    }

    fn of_texts(texts: &[&str], is_list: bool) -> Value {
        let blocks: Value = texts.iter().map(|it| json!({ "type": "text", "text": it })).collect();
        read(&json!({ "content": blocks }), is_list)
    }

    #[test]
    fn json_in_text_meets_the_rules_as_json() {
        assert_eq!(of_texts(&["Found:", r#" {"a": 1}"#], false), json!({ "a": 1 }));
        assert_eq!(of_texts(&["13800138000", "{a"], false), json!({ "text": "13800138000\n{a" }));
    }

    #[test]
    fn a_list_is_a_list_at_any_length() {
        assert_eq!(of_texts(&[], true), Value::Null);
        assert_eq!(of_texts(&["{}"], true), json!([{}]));
        assert_eq!(of_texts(&["{}", "{}"], true), json!([{}, {}]));
        assert_eq!(of_texts(&["[{}]"], true), json!([{}]));
    }

    #[test]
    fn only_text_is_taken_from_other_blocks() {
        let content = json!([
            { "type": "image", "data": "AAAA", "mimeType": "image/png" },
            { "type": "resource", "resource": { "uri": "file:///a", "text": "Hello" } },
        ]);
        assert_eq!(read(&json!({ "content": content }), false), json!({ "text": "Hello" }));
    }

    #[test]
    fn a_value_that_stands_alone_gets_a_name() {
        assert_eq!(read(&json!({ "structuredContent": 7 }), false), json!({ "result": 7 }));
    }
}
