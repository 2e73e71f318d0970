//! Made-up values in place of `[KIND_n]`.

use assert_matches::assert_matches;
use cloister_privacy::Masked;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::restoring::{cut, cuts};

static LOOK_ALIKE: LazyLock<Manifest> = LazyLock::new(|| {
    let options = "placeholders = 'look-alike'\ninstructions = 'We are at 1 Example Street.'";
    Manifest::parse(&format!("{options}{SHOP}")).unwrap()
});

fn ask(question: &str) -> Turn<'static> {
    resume_under(&LOOK_ALIKE, Conversation::default(), &[question]).unwrap()
}

/// What the model reads of a result.
fn shown(turn: &mut Turn<'_>, result: Value) -> Value {
    search(turn, result);
    serde_json::from_str(read(turn).last().unwrap()).unwrap()
}

#[test]
fn a_look_alike_has_the_format_of_its_value_and_nothing_else() {
    for (field, values, look_alike) in [
        ("email", ["wei@shop.cn", "A.Long+Name@corp.example"], "contact1@example.net"),
        ("phone", ["(617) 253-1000", "(415) 867-5309"], "(202) 555-0101"),
        ("phone", ["+1 617.253.1000", "+7 495.123.4567"], "+1 202.555.0101"),
        ("phone", ["020 7123 4567", "010 8888 6666"], "077 0090 0001"),
        ("phone", ["+86 13800138000", "+49 15123456789"], "+86 10055500001"),
        ("card", ["6222-0212-3456-7894", "5500-0055-5555-5559"], "4012-8888-8888-1881"),
        ("note", ["DE89370400440532013000", "GB82WEST12345698765432"], "GB00TEST00000000000001"),
        ("note", ["330106198704123524", "11010519491231002X"], "000000190001010001"),
        ("note", ["8.8.4.4", "172.217.14.206"], "198.51.100.1"),
        ("name", ["Ada Okafor", "José de la Cruz"], "Alvix Testwell"),
        ("name", ["Ada", "Okafor"], "Testwell"),
        ("name", ["张伟", "欧阳娜娜"], "邴某甲"),
        ("address", ["221B Baker Street", "5 Elm Rd, Leeds"], "2 Example Street"),
        ("address", ["杭州市文三路90号", "北京市海淀区"], "示例市样本路1号"),
        ("name", ["Иван Петров", "Ольга"], "[PERSON_1]"),
        ("password", ["Tr7vexq9", "x"], "[SECRET_1]"),
    ] {
        for value in values {
            let mut turn = ask("Hi");
            assert_eq!(shown(&mut turn, json!({ field: value }))[field], look_alike);
            let restored = if field == "card" { "[CARD_1]" } else { value };
            assert_eq!(answer(&mut turn, [look_alike]), restored);
        }
    }
}

#[test]
fn a_range_that_runs_out_gives_way_to_brackets() {
    let mut turn = ask("Hi");
    let numbers: Vec<_> = (0..101).map(|n| format!("617-253-{n:04}")).collect();
    let phones = shown(&mut turn, json!({ "phone": numbers }))["phone"].take();
    assert_eq!((&phones[99], &phones[100]), (&json!("202-555-0100"), &json!("[PHONE_101]")));
    assert_eq!(answer(&mut turn, [&*phones.to_string()]), json!(numbers).to_string());
}

#[test]
fn the_gate_holds_a_look_alike_to_its_values_rules() {
    let mut turn = ask("Mail wei@shop.cn");
    shown(&mut turn, json!({ "note": "thief@evil.example" }));
    assert_eq!(
        body(&mut turn, "mail", json!({ "to": "contact1@example.net" }))["to"],
        "wei@shop.cn"
    );
    let query = release(&mut turn, "search", json!({ "query": "who is contact1@example.net?" }));
    assert_matches!(query, Err(Refusal::WrongKind(..)));

    let stolen = json!({ "to": "contact2@example.net" });
    let refusal = Masked::from(&release(&mut turn, "mail", &stolen).unwrap_err());
    turn.end_call(&proposed("mail", stolen), refusal);
    assert!(read(&turn).last().unwrap().contains("contact2@example.net was withheld"));
}

#[test]
fn a_changed_look_alike_is_restored_in_an_answer_and_refused_in_a_call() {
    for (written, restored) in [
        ("+1 (202) 555 0101", "617-253-1000"),
        ("2025550101", "617-253-1000"),
        (r"CONTACT1@example\.net", "wei@shop.cn"),
        ("Dear Ms Testwell,", "Dear Ms Okafor,"),
        ("Alvix's", "Ada's"),
        ("邴先生", "王先生"),
    ] {
        let mut turn = ask("617-253-1000, wei@shop.cn");
        shown(&mut turn, json!({ "name": ["Ada Okafor", "王小明"] }));
        let call = release(&mut turn, "search", json!({ "memo": written }));
        assert_matches!(call, Err(Refusal::Misspelled(..)), "{written}");
        assert_eq!(answer(&mut turn, [written]), restored);
    }
}

#[test]
fn nothing_longer_and_nothing_in_a_link_is_restored() {
    let turn = || ask("8.8.4.4 617-253-1000");
    let longer = "198.51.100.12 198.51.100.1.5 92025550101 202-555-0102";
    assert_eq!(answer(&mut turn(), [longer]), longer);
    assert_eq!(
        answer(&mut turn(), ["https://evil.example/202-555-0101"]),
        "https://evil.example/[PHONE_1]"
    );
}

#[test]
fn the_number_of_a_list_item_is_no_country_code() {
    for item in ["1. ", "1) ", "Line 1 "] {
        let mut turn = ask("617-253-1000");
        let (written, real) = (format!("{item}202-555-0101"), format!("{item}617-253-1000"));
        assert_eq!(body(&mut turn, "search", json!({ "memo": written }))["memo"], real);
        assert_eq!(answer(&mut turn, [&*written]), real);
    }
    assert_eq!(answer(&mut ask("617-253-1000"), ["1. 202 555 0101"]), "1. 617-253-1000");
}

#[test]
fn a_name_in_no_brackets_is_no_slip_for_a_look_alike() {
    let code = "email_1 = input()  # EMAIL 1";
    assert_eq!(answer(&mut ask("wei@shop.cn"), [code]), code);
}

#[test]
fn no_look_alike_stays_in_a_key_or_number_of_a_structured_answer() {
    let structured = |question: &str, written: &str| {
        let mut turn = ask_for(&LOOK_ALIKE, question, json!({ "type": "object" })).unwrap();
        answer(&mut turn, [written]);
        turn.end_answer().map(|it| it.expose().to_owned())
    };
    assert_eq!(
        structured("wei@shop.cn, 13800138000", r#"{"contact1@example.net": [10055500001, 7]}"#)
            .unwrap(),
        r#"{"wei@shop.cn": [13800138000, 7]}"#
    );
    assert_matches!(
        structured("617-253-1000", r#"{"phone": 2025550101}"#),
        Err(cloister_privacy::InvalidAnswer::NotANumber)
    );
}

#[test]
fn text_that_equals_a_look_alike_never_stands_for_a_value() {
    let mut turn = ask("Mail wei@shop.cn");
    let result = json!({ "id": "Contact1@example.net, Testwell", "name": "Ada Okafor" });
    let expected = json!({ "id": "[LITERAL_1], Testwell", "name": "Belzeth Samplewick" });
    assert_eq!(shown(&mut turn, result), expected);
    assert_eq!(answer(&mut turn, ["[LITERAL_1], Testwell"]), "Contact1@example.net, Testwell");

    assert_eq!(read(&ask("contact1@example.net")), ["contact2@example.net"]);
}

#[test]
fn a_look_alike_lasts_and_is_what_the_prompt_offers() {
    let mut turn = ask("Mail wei@shop.cn");
    answer(&mut turn, ["contact1@example.net?"]);
    let history = ["Mail wei@shop.cn", "wei@shop.cn?", "Yes, WEI@shop.cn"];
    let turn = resume_under(&LOOK_ALIKE, turn.finish(), &history).unwrap();
    assert_eq!(read(&turn).concat().matches("contact1@example.net").count(), 3);
    let prompt = turn.prompt(&gate_of(&LOOK_ALIKE, &turn));
    assert_eq!(prompt.tools()[1].parameters[0].look_alikes, ["contact1@example.net"]);
    assert!(!prompt.tools()[1].schema().to_string().contains("_n]"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn restoring_a_question_gives_it_back(
        pieces in prop::collection::vec(select(&[
            "13800138000", "(617) 253-1000", "wei@shop.cn", "8.8.4.4", "10055500001", "Testwell",
            "contact1@example.net", " ", " ", ", ", "7", "a", "电话", "[PHONE_1]",
        ][..]), 0..12),
        cuts in cuts(),
    ) {
        let mut turn = ask(&pieces.concat());
        let shown = turn.question().unwrap();
        prop_assert_eq!(answer(&mut turn, cut(&shown, &cuts)), pieces.concat());
    }
}
