//! The names that mark a value as secret, in prose and as the end of a key such as `db_password`.

use std::sync::LazyLock;

use regex::Regex;

use super::scan::{after, before, is_listed, is_word_break, pattern, tail, trailing};

/// How much a name says about the value that follows it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// The name has no other meaning, so even a dictionary word is taken for its value.
    Password,
    /// The name is also an everyday word, as in "the secret is patience".
    Token,
    /// The value is a few digits.
    Code,
}

/// A name in the text.
pub(super) struct Name {
    pub(super) class: Class,
    pub(super) end: usize,
}

/// What makes a key a secret one, unlike a primary key or a key of a map.
const SECRET_KEYS: &str = "api access secret private app auth account client master signing encryption license ssh subscription";

/// What makes a token a harmless one.
const HARMLESS_TOKENS: &str = "page next continuation pagination per eos bos pad unk unexpected";

/// Whether a key such as `password`, `db_password`, `apiKey` or `密码` marks its value as a secret.
pub(crate) fn names_a_secret(key: &str) -> bool {
    let key = key.trim_end();
    names(key).any(|name| name.end == key.len())
}

/// Every name in `text`, in order.
pub(super) fn names(text: &str) -> impl Iterator<Item = Name> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i-u:pass(?:words?|wort|wd|phrase|code)?|pwd?|secret|token|key|credentials?|authorization|pin|cv[vc])",
            r"|密[码碼钥鑰]|口令|[秘私]钥|令牌",
        ))
    });
    WORD.find_iter(text).filter_map(|word| {
        let end = word.end() + suffix(after(text, word.end()));
        let class =
            is_word_break(text, end).then(|| classify(text, word.start(), word.as_str()))??;
        Some(Name { class, end })
    })
}

fn classify(text: &str, start: usize, word: &str) -> Option<Class> {
    let is = |list| is_listed(word, list);
    if is("key") {
        is_listed(qualifier(before(text, start)), SECRET_KEYS).then_some(Class::Token)
    } else if is("token") {
        (!is_listed(qualifier(before(text, start)), HARMLESS_TOKENS)).then_some(Class::Token)
    } else if is("pin cvv cvc") {
        is_word_break(text, start).then_some(Class::Code)
    } else if is("pass pw") {
        is_word_break(text, start).then_some(Class::Token)
    } else if is("secret credential credentials authorization passwords") {
        Some(Class::Token)
    } else {
        Some(Class::Password)
    }
}

/// The last word of `text`, however the words of a name are joined.
fn qualifier(text: &str) -> &str {
    let letters =
        trailing(tail(text.strip_suffix([' ', '_', '-', '.']).unwrap_or(text), 16), |c| {
            c.is_ascii_alphabetic()
        });
    after(letters, (0..letters.len()).rfind(|&at| is_word_break(letters, at)).unwrap_or(0))
}

/// The length of an ending that leaves a name's meaning as it is, as in `password_confirmation` or `password2`.
fn suffix(rest: &str) -> usize {
    if let [b'0'..=b'9'] | [b'0'..=b'9', b'"' | b'=' | b':', ..] = rest.as_bytes() {
        return 1;
    }
    let joint = usize::from(rest.starts_with(['_', '-']));
    let is_next = |word: &&str| {
        rest.get(joint..joint + word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word))
    };
    ["confirmation", "confirm", "hash", "value", "base", "code"]
        .into_iter()
        .find(is_next)
        .map_or(0, |word| joint + word.len())
}
