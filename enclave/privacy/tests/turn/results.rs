use cloister_privacy::InvalidResult;

use super::*;

#[test]
fn keeps_only_listed_fields_of_the_listed_form() {
    let result =
        json!({ "secret": 1, "orders": [{ "id": 1, "card": 2 }, "stray", null, {}], "note": null });
    assert_eq!(search(&mut ask("Hi"), result), r#"{"orders":[{"id":1},null,{}],"note":null}"#);
    assert_eq!(search(&mut ask("Hi"), json!({ "orders": "a@example.com" })), "{}");
}

#[test]
fn numbers_keep_their_spelling() {
    let result = r#"{"id":[123456789012345678901234567890,1.10,-1e400,true],"note":0.50}"#;
    assert_eq!(search(&mut ask("Hi"), result), result);
}

#[test]
fn verbatim_is_spared_the_detector_but_not_the_vault() {
    let result = json!({ "id": "x13800138000 13900139000 zhang wei", "name": " Zhang Wei " });
    assert_eq!(
        search(&mut ask("13800138000"), result),
        r#"{"id":"x[PHONE_1] 13900139000 [PERSON_1]","name":" [PERSON_2] "}"#
    );
}

#[test]
fn scan_reaches_keys_numbers_escapes_and_secrets_by_their_key() {
    let result = r#"{"note": {"a@example.com": [13800138000, "b\u0040example.com"], "password": "open sesame", "n": 1}}"#;
    assert_eq!(
        search(&mut ask("Hi"), result),
        r#"{"note":{"[EMAIL_1]":["[PHONE_1]","[EMAIL_2]"],"password":"[SECRET_1]","n":1}}"#
    );
}

#[test]
fn hide_takes_an_object_whole_and_knows_its_parts() {
    let result =
        r#"{"note":"ask Okafor","name":[ {"Maria": {"last": "Okafor"}} , "", null, true]}"#;
    let mut turn = ask("Hi");
    assert_eq!(
        search(&mut turn, result),
        r#"{"note":"ask [PERSON_1]","name":["[PERSON_2]","",null,"[PERSON_3]"]}"#
    );
    assert_eq!(answer(&mut turn, ["[PERSON_2]"]), r#"{"Maria": {"last": "Okafor"}}"#);
}

#[test]
fn a_declared_kind_wins_over_a_detected_one() {
    let masked = search(&mut ask("Hi"), json!({ "note": "13800138000", "account": "13800138000" }));
    assert_eq!(masked, r#"{"note":"[ACCOUNT_1]","account":"[ACCOUNT_1]"}"#);
}

#[test]
fn an_echo_does_not_tell_a_right_guess_from_a_wrong_one() {
    for guess in ["13800138000", "13900139000"] {
        let mut turn = ask("My number is 13800138000");
        let result =
            json!({ "id": guess, "note": format!("no {guess} here"), "phone": guess }).to_string();
        assert_eq!(search_for(&mut turn, json!({ "query": guess }), &result), result);

        let mut turn = ask("My number is 13800138000");
        search_for(&mut turn, json!({ "query": format!("save {guess} for later") }), "{}");
        let result = json!({ "note": guess }).to_string();
        assert_eq!(search(&mut turn, &result), result);
    }
}

#[test]
fn a_list_of_guesses_does_not_open_a_hidden_field() {
    let mut turn = ask("Hi");
    search_for(&mut turn, json!({ "query": "Okafor" }), "{}");
    let masked = search_for(
        &mut turn,
        json!({ "query": "Smith Okafor Rossi" }),
        json!({ "name": "Okafor" }),
    );
    assert_eq!(masked, r#"{"name":"[PERSON_1]"}"#);
}

#[test]
fn refuses_a_result_that_it_cannot_filter() {
    let mut turn = ask("Hi");
    let call = release(&mut turn, "search", "").unwrap();
    let deep = format!(r#"{{"unlisted":{}{}}}"#, "[".repeat(128), "]".repeat(128));
    assert!(matches!(
        turn.hide_result(&call, deep.as_bytes(), None),
        Err(InvalidResult::TooDeep(_))
    ));
    assert!(matches!(turn.hide_result(&call, b"[]", None), Err(InvalidResult::WrongShape)));
    for broken in ["", "{\"id\":1", "{} {}", r#"{"id":"\ud800"}"#] {
        assert!(
            matches!(turn.hide_result(&call, broken.as_bytes(), None), Err(InvalidResult::NotJson)),
            "{broken}"
        );
    }
    assert_eq!(
        turn.hide_result(&call, "\u{feff} {\"id\":1}\r\n".as_bytes(), None).unwrap().as_str(),
        r#"{"id":1}"#
    );
}
