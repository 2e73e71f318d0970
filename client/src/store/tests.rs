use std::os::unix::fs::PermissionsExt;

use cloister_protocol::api::{Message, Role, Sealed};
use cloister_protocol::{Hex, SecretKey};
use tempfile::TempDir;

use super::*;

struct Fixture {
    store: Store,
    folder: TempDir,
}

fn scope(user: &str) -> Scope {
    Scope::new(Hex([0; 32]), user, "")
}

/// Words in lower case are the user's messages, those in capitals are answers, and those with a
/// `#` are system messages.
fn messages(words: &str) -> Vec<Message> {
    let role = |word: &str| match word {
        _ if word.starts_with('#') => Role::System,
        _ if word == word.to_uppercase() => Role::Assistant,
        _ => Role::User,
    };
    words.split(' ').map(|word| Message { role: role(word), text: word.into() }).collect()
}

fn labelled(label: &str) -> Conversation {
    Conversation {
        secret: SecretKey::generate().unwrap(),
        sealed: Sealed(label.into()),
        is_plain: label.ends_with("HELLO"),
    }
}

fn label(conversation: Option<Conversation>) -> Option<String> {
    conversation.map(|conversation| String::from_utf8(conversation.sealed.0).unwrap())
}

impl Fixture {
    /// Has Ada go through each of `turns`: a request, and its answer as the last word.
    fn after(turns: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut store = Store::open(folder.path()).unwrap();
        for turn in turns {
            let mut request = messages(turn);
            let answer = request.pop().unwrap();
            let (_, mut lineage) = store.find(scope("ada"), &request).unwrap();
            lineage.push(&answer);
            store.save_turn(&lineage, &labelled(turn)).unwrap();
        }
        Self { store, folder }
    }

    fn found(&self, request: &str) -> Option<String> {
        label(self.store.find(scope("ada"), &messages(request)).unwrap().0)
    }
}

#[test]
fn finds_the_turn_that_a_history_ends_in() {
    let fixture = Fixture::after(&["a A", "a A b B"]);
    assert_eq!(fixture.found("a A b B c").unwrap(), "a A b B");
    assert_eq!(fixture.found("a A edited").unwrap(), "a A");
    assert_eq!(fixture.found("a A b ALTERED c").unwrap(), "a A");
    assert_eq!(fixture.found("a"), None);
}

#[test]
fn finds_a_conversation_whose_old_turns_were_dropped() {
    let fixture = Fixture::after(&["a A", "a A b B", "b B c C", "c C d D"]);
    for request in ["d D e", "D e", "a A d D e"] {
        assert_eq!(fixture.found(request).unwrap(), "c C d D");
    }
}

#[test]
fn never_mixes_up_conversations_that_share_an_answer() {
    let fixture = Fixture::after(&["a OK", "b OK", "a OK thanks WELCOME", "b OK thanks WELCOME"]);
    assert_eq!(fixture.found("a OK next").unwrap(), "a OK");
    assert_eq!(fixture.found("a OK thanks WELCOME next").unwrap(), "a OK thanks WELCOME");
    for unclear in ["OK next", "thanks WELCOME next", "other OK next"] {
        assert_eq!(fixture.found(unclear), None);
    }
}

#[test]
fn system_messages_tell_conversations_apart_but_may_change() {
    let fixture = Fixture::after(&["#ann a OK", "#bob a OK", "#noon b OK"]);
    assert_eq!(fixture.found("#ann a OK next").unwrap(), "#ann a OK");
    assert_eq!(fixture.found("#ann OK next").unwrap(), "#ann a OK");
    assert_eq!(fixture.found("#eve a OK next"), None);
    assert_eq!(fixture.found("#later b OK next").unwrap(), "#noon b OK");
}

#[test]
fn any_of_the_conversations_that_hide_nothing_will_do() {
    let fixture = Fixture::after(&["#noon hi HELLO", "#night hi HELLO"]);
    assert!(fixture.found("#later hi HELLO next").is_some());
}

#[test]
fn follows_a_conversation_that_repeats_itself() {
    let fixture = Fixture::after(&["a A", "a A go OK", "go OK go OK"]);
    assert_eq!(fixture.found("go OK next").unwrap(), "go OK go OK");
}

#[test]
fn keeps_users_apart() {
    let fixture = Fixture::after(&["a A"]);
    fixture.store.save_named(scope("ada"), "work", &labelled("ada's")).unwrap();
    assert_eq!(label(fixture.store.named(scope("ada"), "work").unwrap()).unwrap(), "ada's");
    for other in
        [scope("bob"), Scope::new(Hex([0; 32]), "ad", "a"), Scope::new(Hex([1; 32]), "ada", "")]
    {
        assert!(fixture.store.named(other, "work").unwrap().is_none());
        assert!(fixture.store.find(other, &messages("a A b")).unwrap().0.is_none());
    }
}

#[test]
fn forgets_what_has_expired_and_only_unnamed_turns_for_space() {
    let fixture = Fixture::after(&["a A"]);
    fixture.store.save_named(scope("ada"), "work", &labelled("work")).unwrap();
    let kept = || {
        (
            fixture.found("a A b").is_some(),
            fixture.store.named(scope("ada"), "work").unwrap().is_some(),
        )
    };

    fixture.store.prune(SystemTime::now(), MAX_BYTES).unwrap();
    assert_eq!(kept(), (true, true));
    fixture.store.prune(SystemTime::now(), 0).unwrap();
    assert_eq!(kept(), (false, true));
    fixture.store.prune(SystemTime::now() + CONVERSATION_LIFE, MAX_BYTES).unwrap();
    assert_eq!(kept(), (false, false));
}

#[test]
fn is_private_and_refuses_a_later_format() {
    let Fixture { store, folder } = Fixture::after(&["a A"]);
    for file in folder.path().read_dir().unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    store.database.pragma_update(None, "user_version", 2).unwrap();
    assert!(matches!(Store::open(folder.path()), Err(StoreError::Format(_))));
}
