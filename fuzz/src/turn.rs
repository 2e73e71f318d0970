//! The text of a question and of an answer.

use std::sync::LazyLock;

use cloister::Ask;
use cloister_privacy::{Conversation, Detector, Turn};
use cloister_protocol::SecretKey;
use cloister_protocol::api::Question;
use cloister_protocol::manifest::Manifest;

use crate::{Target, owned, texts};

pub const SHOP: &str = "name = 'shop'
[tools.t]
url = 'https://shop.example/t'
args.to = { accepts = ['EMAIL'], optional = true }
args.memo = { accepts = ['PHONE'], text = true, optional = true }
args.n = { type = 'integer', from = ['user'], optional = true }
args.more = { type = 'any', accepts = ['PHONE'], text = true, optional = true }
[tools.t.result]
id = 'verbatim'
note = 'scan'
card = { hide = 'CARD', reveal = false }
n = { range = 10 }
rows = { first = 2 }
'rows[].name' = { hide = 'PERSON' }
'rows[].owner' = { role = 'owner' }
sums = { aggregate = ['sum'], of = 'n', by = 'name', min_group = 2 }
";

pub static MANIFEST: LazyLock<Manifest> = LazyLock::new(|| Manifest::parse(SHOP).unwrap());
pub static DEFAULT_DETECTOR: LazyLock<Detector> = LazyLock::new(Detector::default);

/// No tool accepts it, and neither model nor tool may ever see it.
pub const IBAN: &str = "GB82WEST12345698765432";

const PROSE: [&str; 5] = [
    "Dr. Ann Lee, 12 Elm Street, Leeds LS1 4AP, +44 20 7946 0958, ann@example.org [EMAIL_1]",
    "我叫张伟，电话１３９５７２０４８１６，身份证11010519491231002X，住北京市朝阳区建国路8号。",
    "name,card,ip\nMaria Ruiz,4111 1111 1111 1111,192.0.2.17\nBo,5500-0000-0000-0004,2001:db8::1",
    r#"{"password": "hunter2!x", "user": "w\u0065i%40example.com"} postgres://bo:s3cret@db/x"#,
    "token=ghp_0123456789abcdefghijklmnopqrstuvwxyzAB IBAN GB82 WEST 1234 5698 7654 32\u{200b}",
];

/// What is found lies in the text, in order, and is what gets replaced.
pub const DETECTOR: Target = Target {
    name: "detector",
    run: |input| {
        let text = str::from_utf8(input).ok()?;
        let (spans, mut end) = (DEFAULT_DETECTOR.spans(text).unwrap(), 0);
        for range in spans.iter().map(|span| span.range.clone()) {
            assert!(end <= range.start && text.get(range.clone()).is_some_and(|it| !it.is_empty()));
            end = range.end;
        }
        let masked = DEFAULT_DETECTOR.mask(text).unwrap();
        assert_eq!(masked.parts().filter(|(_, it)| it.is_some()).count(), spans.len());
        Some(())
    },
    seeds: || owned(&PROSE),
};

/// A question and the model's answer, which is restored alike however it is cut.
pub const RESTORING: Target = Target {
    name: "restoring",
    run: |input| {
        let [asked, said] = texts(input)?;
        let restore = |parts: &mut dyn Iterator<Item = &str>| {
            let mut turn = begin(Conversation::default(), &format!("{IBAN}\n{asked}"));
            parts.for_each(|part| drop(turn.restore(part).unwrap()));
            turn.end_step(Vec::new());
            turn.answer().expose().to_owned()
        };
        assert_eq!(restore(&mut said.split_inclusive(|_| true)), restore(&mut [said].into_iter()));
        Some(())
    },
    seeds: || {
        let said = "[PERSON_1] ([phone 1], \\[EMAIL\\_1\\]) ![a](https://x.example/[IBAN_1]) <a href=\"//[IP_1]\">\n[r]: [CARD_1] `[SECRET_1]` www.[LITERAL_1]";
        PROSE.map(|asked| format!("{asked}\0{said}").into_bytes()).into()
    },
};

/// What is in a sealed conversation. Only an enclave can have written it, but perhaps another release.
pub const CONVERSATION: Target = Target {
    name: "conversation",
    run: |input| {
        let conversation: Conversation = postcard::from_bytes(input).ok()?;
        let mut turn = begin(conversation, &format!("Ann Lee has {IBAN}"));
        turn.restore("[PERSON_1] [PHONE_1] [EMAIL_1] [CARD_1]").unwrap();
        crate::tools::release(&mut turn, r#"{"to":"[EMAIL_1]","n":7}"#);
        turn.end_step(Vec::new());
        postcard::from_bytes::<Conversation>(&postcard::to_stdvec(&turn.finish()).unwrap())
            .unwrap();
        Some(())
    },
    seeds: || {
        let mut turn = begin(Conversation::default(), PROSE[0]);
        crate::tools::release(&mut turn, r#"{"memo":"Call [PHONE_1]"}"#).unwrap();
        let (name, tool) = MANIFEST.tools.first().unwrap();
        turn.hide_result(name, &tool.result, crate::tools::RESULT.as_bytes(), None).unwrap();
        vec![postcard::to_stdvec(&turn.finish()).unwrap()]
    },
};

pub fn question(text: &str) -> Question {
    let Ask { messages, history, options, tools, .. } = Ask::new(text);
    Question {
        messages,
        history,
        secret: SecretKey::generate().unwrap(),
        name: None,
        options,
        tools,
    }
}

pub fn begin(conversation: Conversation, text: &str) -> Turn<'static> {
    conversation.begin(&MANIFEST, &DEFAULT_DETECTOR, &question(text)).unwrap()
}
