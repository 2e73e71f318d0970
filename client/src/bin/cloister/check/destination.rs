//! Guesses which arguments say where a call's data go. A manifest does not say, so their names and
//! kinds have to.

use cloister_protocol::Kind;
use cloister_protocol::manifest::{Argument, Effect, Name, Tool, Type};
use heck::ToSnakeCase;

/// Even a call that only reads sends its arguments to such a place.
const SERVERS: &str = "callback domain endpoint host hostname href link uri url webhook website";

/// In a call that only reads, these say what to look up.
const RECIPIENTS: &str = "account addr address addressee attendee bcc beneficiary cc channel chat \
    dest destination email guest iban invitee mail member mobile participant payee phone receiver \
    recipient room to wallet";

/// Endings that leave a name's meaning as it is, as in `account_id`.
const FORMS: &str = "id list name no number";

const ADDRESSES: [Kind; 5] = [Kind::EMAIL, Kind::PHONE, Kind::ADDRESS, Kind::IBAN, Kind::IP];

pub fn is_destination(tool: &Tool, name: &Name, rules: &Argument) -> bool {
    let name = name.as_str().to_snake_case();
    // The last word says what it is: `email_body` is a body, and `to_date` a date.
    let noun = name.rsplit('_').find(|word| !is_among(word, FORMS)).unwrap_or_default();
    let takes_address = !rules.text && rules.accepts.iter().any(|kind| ADDRESSES.contains(kind));
    let is_recipient = is_among(noun, RECIPIENTS) || takes_address;
    rules.value_type() != Type::Boolean
        && (is_among(noun, SERVERS) || (tool.effect() == Effect::Write && is_recipient))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| matches!(word.strip_prefix(it), Some("" | "s" | "es")))
}
