use super::*;

/// A turn in which a `hide` rule found a name, and the answer showed it.
fn first_turn() -> Conversation {
    let mut turn = ask("Who has 13800138000?");
    search(&mut turn, json!({ "name": "Zhang Wei", "note": "or x@example.net" }));
    assert_eq!(answer(&mut turn, ["[PERSON_1], or [EMAIL_1]"]), "Zhang Wei, or x@example.net");
    turn.finish()
}

const HISTORY: [&str; 3] = ["Who has 13800138000?", "Zhang Wei, or x@example.net", "Thanks"];

#[test]
fn a_known_answer_comes_back_masked_with_its_steps() {
    assert_eq!(
        read(&resume(first_turn(), &HISTORY).unwrap()),
        [
            "Who has [PHONE_1]?",
            r#"{"name":"[PERSON_1]","note":"or [EMAIL_1]"}"#,
            "[PERSON_1], or [EMAIL_1]",
            "Thanks"
        ]
    );
}

#[test]
fn being_restored_in_an_answer_gives_no_origin() {
    let mut turn = resume(first_turn(), &HISTORY).unwrap();
    assert!(matches!(
        release(&mut turn, "mail", json!({ "to": "[EMAIL_1]" })),
        Err(Refusal::WrongOrigin(..))
    ));
    let mut turn = resume(first_turn(), &["Mail x@example.net"]).unwrap();
    assert!(release(&mut turn, "mail", json!({ "to": "[EMAIL_1]" })).is_ok());
}

#[test]
fn a_value_stays_hidden_after_its_turn_was_dropped() {
    assert_eq!(read(&resume(first_turn(), &["And Zhang Wei?"]).unwrap()), ["And [PERSON_1]?"]);
}

#[test]
fn refuses_an_unknown_answer_where_there_are_hide_rules() {
    let altered = [HISTORY[0], "It is Zhang Wei", "Thanks"];
    assert_eq!(resume(first_turn(), &altered).err(), Some(QuestionError::ForeignAnswer(2)));
}

#[test]
fn equal_answers_keep_their_own_steps() {
    let mut conversation = Conversation::default();
    for question in ["one", "two", "three"] {
        let mut turn = resume(conversation, &[question]).unwrap();
        search(&mut turn, json!({ "id": question }));
        answer(&mut turn, ["OK"]);
        conversation = turn.finish();
    }
    let turn = resume(conversation, &["one", "OK", "three", "OK", "next"]).unwrap();
    assert_eq!(
        read(&turn),
        ["one", r#"{"id":"one"}"#, "OK", "three", r#"{"id":"three"}"#, "OK", "next"]
    );
}
