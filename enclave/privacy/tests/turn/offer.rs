//! A manifest with its policy, as the tests of policies, skills and limits set it up.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cloister_privacy::policy::{Access, Clock, Policy};
use cloister_protocol::manifest::ManifestError;
use cloister_protocol::token::User;

use super::*;

const TOOLS: &str = r#"
    [tools.clock]
    url = "https://a.example/clock"
    effect = "read"
    [tools.orders]
    url = "https://a.example/orders"
    effect = "read"
    args.page = { type = "integer", optional = true }
    result.id = "verbatim"
    result."emails[]" = { hide = "EMAIL" }
    [tools.mail]
    url = "https://a.example/mail"
    risk = "high"
    args.to = { accepts = ["EMAIL"], from = ["orders"], optional = true }
    args.order = { from = ["orders.id"], optional = true }
    [tools.salary]
    url = "https://a.example/salary"
    effect = "read"
    roles = ["hr"]
    sensitive = true
    knowledge = "staff"
    args.page = { type = "integer", optional = true }
    result.id = "verbatim"
"#;

#[derive(Clone, Copy)]
pub struct Site {
    pub manifest: &'static Manifest,
    pub policy: &'static Policy,
}

/// The gate for a user with no role.
pub fn gate_of(manifest: &'static Manifest, turn: &Turn<'_>) -> Gate<'static> {
    static NOBODY: LazyLock<User> = LazyLock::new(|| user("bo", &[]));
    let site = Site { manifest, policy: Box::leak(Box::new(Policy::new(manifest).unwrap())) };
    Gate::among(&manifest.tools, site.access(&NOBODY, &UNIX_EPOCH), turn)
}

impl Site {
    /// The tools above under these `keys`, and under the `cedar` policy if there is one.
    pub fn try_new(keys: &str, cedar: Option<&str>) -> Result<Self, ManifestError> {
        let policy = cedar.map_or("", |_| "policy = 'p.cedar'");
        let mut manifest = Manifest::parse(&format!("name = 'a'\n{policy}\n{keys}\n{TOOLS}"))?;
        manifest.take_in(&cedar.map(|it| ("p.cedar".into(), it.into())).into_iter().collect())?;
        let policy = Box::leak(Box::new(Policy::new(&manifest)?));
        Ok(Self { manifest: Box::leak(Box::new(manifest)), policy })
    }

    pub fn new(keys: &str, cedar: Option<&str>) -> Self {
        Self::try_new(keys, cedar).unwrap()
    }

    pub fn ask(self, texts: &[&str]) -> Turn<'static> {
        let messages = texts.iter().map(|&text| (Role::User, text)).collect::<Vec<_>>();
        self.hear(Conversation::default(), &messages)
    }

    pub fn hear(self, conversation: Conversation, messages: &[(Role, &str)]) -> Turn<'static> {
        let messages =
            messages.iter().map(|&(role, text)| api::Message { role, text: text.into() });
        let question = Question {
            name: None,
            messages: messages.collect(),
            history: History::Sealed,
            secret: SecretKey::generate().unwrap(),
            options: Default::default(),
            tools: Default::default(),
        };
        conversation.begin(self.manifest, &Detector::default(), &question).unwrap()
    }

    pub fn access<'a>(self, user: &'a User, clock: &'a dyn Clock) -> Access<'a> {
        Access { manifest: self.manifest, policy: self.policy, user, clock }
    }

    /// The gate for a user who has every role.
    pub fn gate(self, turn: &Turn<'_>) -> Gate<'static> {
        static HR: LazyLock<User> = LazyLock::new(|| user("ana", &["hr"]));
        Gate::among(&self.manifest.tools, self.access(&HR, &UNIX_EPOCH), turn)
    }

    /// The names of the tools on offer to `user` at `time`.
    pub fn offer(self, user: &User, time: SystemTime) -> String {
        names(
            Gate::among(&self.manifest.tools, self.access(user, &time), &self.ask(&["Hi"])).tools(),
        )
    }
}

pub fn user(name: &str, roles: &[&str]) -> User {
    let roles = roles.iter().map(|&role| role.into()).collect();
    User { name: name.into(), roles, attrs: Default::default() }
}

/// So long after the start of Monday, 4 January 2027, in UTC.
pub fn monday(hour: u64, minute: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_799_020_800 + 3600 * hour + 60 * minute)
}

pub fn names<T>(named: &[(&cloister_protocol::manifest::Name, T)]) -> String {
    named.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ")
}

pub fn system(turn: &Turn<'_>, gate: &Gate<'_>) -> String {
    turn.prompt(gate).messages()[0].text().as_str().into()
}
