//! The manifest's `[oidc]` table: an OpenID Connect issuer whose tokens are accepted.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{HttpsUrl, Manifest, ManifestError, Name, Seconds, Server};

/// Standard claims that say what a person is called, and that many people share.
const SHARED_NAMES: [&str; 5] = ["name", "given_name", "middle_name", "family_name", "nickname"];

/// An OpenID Connect issuer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    /// What its tokens have in `iss`.
    pub issuer: Issuer,
    /// What they must have in `aud`.
    pub audience: String,
    /// The applications to which they may have been given. `None` is the audience itself.
    pub clients: Option<Vec<String>>,
    jwks: Option<HttpsUrl>,
    ca: Option<String>,
    connector: Option<Name>,
    max_key_age: Option<Seconds>,
    /// Where a token says who its holder is.
    #[serde(default)]
    pub claims: Claims,
    /// The roles that each group gives.
    #[serde(default)]
    pub groups: BTreeMap<String, Vec<String>>,
}

/// An issuer's name, which is compared letter by letter, and is also its address.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Issuer {
    name: String,
    discovery: HttpsUrl,
}

/// The claims that describe a user.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Claims {
    /// The one that tells users apart.
    pub name: Claim,
    /// The one whose values are roles, except the built-in ones.
    pub roles: Option<Claim>,
    /// The one whose values are looked up in [`Oidc::groups`].
    pub groups: Claim,
    /// The one for each attribute.
    pub attrs: BTreeMap<String, Claim>,
}

/// The way to a claim, through the objects around it.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Spelling")]
pub struct Claim(Vec<String>);

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a claim, such as \"realm_access.roles\", or a list of its parts"
)]
enum Spelling {
    Dotted(String),
    Parts(Vec<String>),
}

impl Oidc {
    /// Where its keys are listed, if the manifest says so.
    pub fn jwks(&self) -> Option<&HttpsUrl> {
        self.jwks.as_ref()
    }

    /// What the enclave asks first: the list of keys, or else the document that says where it is.
    pub fn server(&self) -> Server<'_> {
        let url = self.jwks.as_ref().unwrap_or(&self.issuer.discovery);
        Server { url, ca: self.ca.as_deref(), secret: None, connector: self.connector.as_ref() }
    }

    /// How long a key is believed after the issuer last listed it.
    pub fn max_key_age(&self) -> Duration {
        self.max_key_age.map_or(Duration::from_secs(600), |age| age.0)
    }
}

impl Issuer {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.name
    }

    /// What its user `name` is called here. An issuer has no `#`, so no two issuers share a user.
    pub fn user(&self, name: &str) -> String {
        format!("{}#{name}", self.name)
    }
}

impl Claim {
    /// Its value among a token's `claims`.
    pub fn find<'a>(&self, claims: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(claims, |value, part| value.get(part)).filter(|it| !it.is_null())
    }

    /// Whether it is the top-level claim `name`.
    pub fn is(&self, name: &str) -> bool {
        self.0 == [name]
    }
}

pub(super) fn check(manifest: &Manifest) -> Result<(), ManifestError> {
    let Some(Oidc { audience, clients, claims, .. }) = &manifest.oidc else { return Ok(()) };
    let named = [&claims.name, &claims.groups].into_iter().chain(&claims.roles);
    let is_empty = |claim: &Claim| claim.0.is_empty() || claim.0.iter().any(String::is_empty);
    let (key, message) = if audience.trim().is_empty() {
        ("audience", "it is empty; give the name that the issuer has for this service")
    } else if clients.as_ref().is_some_and(Vec::is_empty) {
        ("clients", "it is empty, so no token would pass")
    } else if named.chain(claims.attrs.values()).any(is_empty) {
        ("claims", "a claim, or a part of one, has no name")
    } else if SHARED_NAMES.iter().any(|name| claims.name.is(name)) {
        ("claims.name", "two people can share that claim; leave the key out to use `sub`")
    } else {
        return Ok(());
    };
    Err(ManifestError::at(format!("oidc.{key}"), message))
}

impl Default for Claims {
    fn default() -> Self {
        let [name, groups] = ["sub", "groups"].map(|claim| Claim(vec![claim.into()]));
        Self { name, roles: None, groups, attrs: BTreeMap::new() }
    }
}

impl TryFrom<String> for Issuer {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = name.starts_with("https://") && !name.contains(['?', '#', ' ']);
        let url = HttpsUrl::try_from(name.clone()).ok().filter(|_| is_plain).ok_or(
            "`issuer` is the https:// address that its tokens have in `iss`, with no query, \
             fragment or password",
        )?;
        Ok(Self { name, discovery: url.join(".well-known/openid-configuration") })
    }
}

impl From<Spelling> for Claim {
    fn from(spelling: Spelling) -> Self {
        Self(match spelling {
            // Some issuers name their own claims by addresses, whose dots lead nowhere.
            Spelling::Dotted(name) if name.contains("://") => vec![name],
            Spelling::Dotted(path) => path.split('.').map(String::from).collect(),
            Spelling::Parts(parts) => parts,
        })
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const GOOD: &str = "name = 'a'\n[oidc]\nissuer = 'https://id.example/'\naudience = 'b'\n";

    #[test]
    fn finds_a_claim_however_it_is_spelt() {
        let claims = json!({ "a": { "b": 1, "c.d": 2 }, "https://x.example/roles": 3 });
        for (spelling, value) in
            [("'a.b'", 1), ("['a', 'c.d']", 2), ("'https://x.example/roles'", 3)]
        {
            let oidc = Manifest::parse(&format!("{GOOD}claims.roles = {spelling}")).unwrap().oidc;
            assert_eq!(oidc.unwrap().claims.roles.unwrap().find(&claims), Some(&json!(value)));
        }
    }

    #[test]
    fn refuses_a_table_that_could_mix_people_up_or_admit_nobody() {
        for (text, cause) in [
            (GOOD.replace("https", "http"), "https:// address"),
            (GOOD.replace("example/", "example/#a"), "no query, fragment"),
            (GOOD.replace("'b'", "''"), "oidc.audience"),
            (format!("{GOOD}clients = []"), "oidc.clients"),
            (format!("{GOOD}claims.name = 'nickname'"), "two people can share"),
            (format!("{GOOD}claims.roles = 'a..b'"), "has no name"),
            (format!("{GOOD}claims.roles = 1"), "expected a claim"),
        ] {
            let error = Manifest::parse(&text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
