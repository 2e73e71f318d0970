//! What the grammars let the model write.

use super::*;
use crate::embedded::grammar::{self, Sources};
use crate::embedded::placeholders;

fn calls(turn: &Turn<'_>) -> Arc<Grammar> {
    let prompt = prompt(turn);
    grammar::calls(prompt.tools(), &Sources::of(&prompt)).unwrap()
}

fn accepts(grammar: &Arc<Grammar>, text: impl AsRef<[u8]>) -> bool {
    let mut cursor = start(grammar);
    cursor.advance(text.as_ref());
    cursor.may_end()
}

/// Checks the values that may stand for the `@` in `arguments`, and those that may not.
#[track_caller]
fn check(turn: &Turn<'_>, tool: &str, arguments: &str, allowed: &[&str], refused: &[&str]) {
    let grammar = calls(turn);
    let fits = |value: &&str| accepts(&grammar, list(&[(tool, &arguments.replace('@', value))]));
    let fitting: Vec<_> = allowed.iter().chain(refused).copied().filter(fits).collect();
    assert_eq!(fitting, allowed);
}

#[test]
fn only_tools_on_offer_can_be_named() {
    let grammar = calls(&asked(QUESTION));
    assert!(accepts(&grammar, list(&[("orders", LOOKUP), ("refund", r#"{"count": 1}"#)])));
    assert!(!accepts(&grammar, list(&[("order", LOOKUP)])));
    assert!(!accepts(&grammar, list(&[])));
}

#[test]
fn a_look_alike_can_be_written_where_its_value_would_be_released() {
    let manifest = Manifest::parse(&format!("placeholders = 'look-alike'{SHOP}")).unwrap();
    let question = question_of(QUESTION, Options::default());
    let turn = Conversation::default().begin(&manifest, &Default::default(), &question).unwrap();
    check(&turn, "orders", r#"{"phone": "@"}"#, &["10055500001"], &["10055500002", "1005550"]);
}

#[test]
fn only_a_placeholder_that_the_gate_would_release_can_be_named() {
    let refused = ["[PHONE_2]", "[PHONE_3]", "[EMAIL_1]", "PHONE_1", "[PHONE_1] ", "[", ""];
    check(&looked_up(), "orders", r#"{"phone": "@"}"#, &["[PHONE_1]"], &refused);
}

#[test]
fn a_literal_is_whole_words_from_an_allowed_origin() {
    let turn = asked("Orders of extension 42-17, or 查一下水壶的");
    let allowed = ["42-17", "extension 42-17", "水壶"];
    check(&turn, "orders", r#"{"phone": "@"}"#, &allowed, &["42-1", "tension", "43", " 42"]);

    check(&looked_up(), "orders", r#"{"phone": "@"}"#, &["order"], &["A-1001"]);
    check(&looked_up(), "mail", r#"{"to": "@", "body": ""}"#, &["A-1001"], &["order", "note"]);
}

#[test]
fn free_text_holds_only_placeholders_that_its_argument_takes() {
    let allowed = ["Dear [PERSON_1],\\n\\\"你好\\\" [1] [TODO]", ""];
    let refused = ["[PERSON_2]", "[PHONE_1]", "[[EMAIL_1]", "\\u005bPHONE_1]", "a\"b", "a\nb"];
    check(&looked_up(), "mail", r#"{"to": "[EMAIL_1]", "body": "@"}"#, &allowed, &refused);
}

#[test]
fn arguments_have_their_types_and_only_optional_ones_may_be_left_out() {
    let allowed =
        [r#""count": 0"#, r#""rush": true, "count": -12"#, r#""count": 3, "amount": 0.50"#];
    let refused = [
        r#""rush": true"#,
        r#", "count": 1"#,
        r#""count": 1.5"#,
        r#""count": 01"#,
        r#""count": "1""#,
        r#""count": 1, "amount": 2."#,
        r#""count": 1, "extra": 2"#,
    ];
    check(&asked(QUESTION), "refund", "{@}", &allowed, &refused);
}

#[test]
fn text_that_leaves_no_choice_is_known_ahead() {
    let grammar = calls(&asked(QUESTION));
    let mut cursor = start(&grammar);
    cursor.advance(b"<");
    assert_eq!(cursor.forced(), (r#"tool_call>[{"name": ""#.into(), false));
    cursor.advance(br#"tool_call>[{"name": "o"#);
    assert_eq!(cursor.forced(), (r#"rders", "arguments": {"phone": ""#.into(), false));
    cursor.advance(br#"rders", "arguments": {"phone": "[PHONE_1]"}}]"#);
    assert_eq!(cursor.forced(), ("</tool_call>".into(), true));
}

#[test]
fn a_model_that_wants_another_value_is_not_pushed_into_a_quote() {
    for (question, left) in [(QUESTION, &b"["[..]), ("What did they order?", b"")] {
        let grammar = calls(&asked(question));
        let mut cursor = start(&grammar);
        cursor.advance(br#"<tool_call>[{"name": "orders", "arguments": {"phone": ""#);
        assert!(cursor.allows(b"What"));
        cursor.abandon_quotes();
        assert_eq!(cursor.next_bytes(), left);
    }
}

#[test]
fn an_answer_is_utf8_and_invents_no_placeholder() {
    let shown = placeholders::shown_in(&prompt(&looked_up()));
    assert_eq!(Vec::from_iter(&shown), ["EMAIL_1", "PERSON_1", "PHONE_1", "PHONE_2"]);
    let grammar = grammar::answer(&shown, true);
    assert!(accepts(&grammar, "[PERSON_1] 订了 🎹:\n- [a link](x), \"[[PHONE_2]]\" <b>"));
    let refused: [&[u8]; 6] =
        [b"a [PHONE_3]", b"a [CARD_1]", b"a \xE4\xBD", b"a \xED\xA0\x80", b"<tool_call>", b""];
    assert_eq!(refused.map(|text| accepts(&grammar, text)), [false; 6]);
    assert!(accepts(&grammar::answer(&shown, false), "<html>"));
}

#[test]
fn an_array_has_items_under_its_rules_and_an_object_any_json() {
    let tool = "name = 'a'\n[tools.t]\nurl = 'https://a.example'\n\
                args.to = { type = 'array', accepts = ['PHONE'] }\nargs.more.type = 'object'";
    let (manifest, turn) = (Manifest::parse(tool).unwrap(), asked(QUESTION));
    let prompt = turn.prompt(&gate(Box::leak(manifest.into()), &turn));
    let grammar = grammar::calls(prompt.tools(), &Sources::of(&prompt)).unwrap();
    let fits =
        |to, more| accepts(&grammar, list(&[("t", &format!(r#"{{"to": {to}, "more": {more}}}"#))]));

    assert!(fits("[]", "{}"));
    assert!(fits(r#"["[PHONE_1]", "[PHONE_1]"]"#, r#"{"a": [1.5, null], "b": {"c": "d"}}"#));
    for to in [r#""[PHONE_1]""#, r#"["[PHONE_2]"]"#, r#"["[PHONE_1]", ]"#, "[1]"] {
        assert!(!fits(to, "{}"), "{to}");
    }
    assert!(!fits("[]", "[]") && !fits("[]", r#"{"a"}"#));
}
