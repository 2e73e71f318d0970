//! Email and IP addresses, and the spellings that must not hide a value from the detector.

use cloister_protocol::Kind;

use super::{assert_finds, assert_visible};

#[test]
fn an_email_is_found_without_what_surrounds_it() {
    assert_finds(
        Kind::EMAIL,
        &[
            "Write to <⟦ana.o'neil+shop@mail.example.co.uk⟧>.",
            "🎁请发给⟦li_na@example.cn⟧好吗",
            "'⟦josé@münchen.example⟧', mailto:⟦a@example.org⟧?subject=hi",
            "⟦13800138000@example.com⟧,⟦李娜@example.com⟧",
            "/find?who=⟦ana%40example.org⟧&page=2",
        ],
    );
}

#[test]
fn other_uses_of_the_at_sign_stay_visible() {
    assert_visible(&["@ana see react@18.2.0, logo@2x.png, root@localhost and 3 @ 4.50"]);
}

#[test]
fn an_ip_address_is_found_whole() {
    assert_finds(
        Kind::IP,
        &[
            "From ⟦203.0.113.7⟧:8080, ⟦10.0.0.1⟧-⟦10.0.0.9⟧ and ⟦192.168.001.020⟧.",
            "curl -v ⟦203.0.113.7⟧ or ip.addr==⟦203.0.113.8⟧",
            "来自⟦203.0.113.7⟧的请求",
            "[⟦2001:db8::8a2e:370:7334⟧]:443, source:⟦fe80::1⟧%eth0, ⟦::1⟧.",
            "⟦::ffff:203.0.113.7⟧:51234 and ⟦2001:db8::⟧/32",
        ],
    );
}

#[test]
fn versions_times_and_code_stay_visible() {
    assert_visible(&[
        "v1.2.3.4, version 10.0.1.2, 1.2.3, 1.3.6.1.4.1, 300.1.1.1, Chrome/120.0.0.0",
        "12:30:45, std::fmt::Debug, Face::add, items[1::2], a :: b",
    ]);
}

#[test]
fn spelling_does_not_hide_a_number() {
    assert_finds(
        Kind::PHONE,
        &[
            "打⟦＋８６　１３８００１３８０００⟧，谢谢",
            "⟦212\u{2011}555\u{2013}0187⟧ or ⟦138\u{a0}0013\u{202f}8000⟧",
            "\u{200b}⟦138\u{200d}0013\u{feff}8000⟧\u{200b}",
            r#""one\n⟦212-555-0187⟧\t\u7535\u8bdd⟦6234567\u0038⟧""#,
        ],
    );
}

#[test]
fn an_escape_beside_a_value_stays_whole() {
    assert_finds(
        Kind::EMAIL,
        &[
            r#""to:\n⟦ana@example.org⟧\n\u003c⟦bo\u0040example.org⟧\u003e \"⟦cy@example.org⟧\" \u0022⟦di@example.org⟧\u0022""#,
            r#""\ud83c\udf81⟦ana@example.org⟧ C:\\⟦nina@example.org⟧""#,
        ],
    );
}

#[test]
fn colour_codes_neither_join_a_value_nor_split_it() {
    assert_finds(
        Kind::CARD,
        &["\x1b[1;32m⟦4111111111111111⟧\x1b[0m", r"\u001b[1m⟦4111111111111111⟧"],
    );
    assert_finds(Kind::EMAIL, &["\x1b[1m⟦ana@\x1b[31m\x1b[Kexample\x1b[m.org⟧"]);
}
