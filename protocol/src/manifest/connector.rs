//! The manifest's `[connectors.*]` tables: the ways into the owner's network.

use serde::{Deserialize, Deserializer, de};

use super::{Manifest, ManifestError, Name, Server};
use crate::PublicKey;
use crate::host::Destination;
use crate::toml_file::suggestion;

/// A connector.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connector {
    /// Where the host finds it.
    #[serde(deserialize_with = "host_and_port")]
    pub address: Destination,
    /// The key that it must hold.
    pub key: PublicKey,
}

impl Manifest {
    /// The servers behind `connector`, or with `None` those that the host dials itself.
    pub fn behind<'a>(&'a self, connector: Option<&'a Name>) -> impl Iterator<Item = Server<'a>> {
        self.servers().filter(move |server| server.connector == connector)
    }
}

pub(super) fn check(manifest: &Manifest) -> Result<(), ManifestError> {
    let Manifest { connectors, .. } = manifest;
    let mut used = manifest.servers().filter_map(|server| server.connector);
    if let Some(name) = used.find(|&name| !connectors.contains_key(name)) {
        let hint = suggestion(name.as_str(), connectors.keys().map(Name::as_str));
        let message = format!("there is no table [connectors.{name}]{hint}");
        return Err(ManifestError::at(format!("connector = \"{name}\""), message));
    }
    // An unused connector means that a server lacks its `connector`, and the host would dial it.
    match connectors.keys().find(|&name| manifest.behind(Some(name)).next().is_none()) {
        Some(name) => Err(ManifestError::at(
            format!("connectors.{name}"),
            format!(
                "nothing uses it; give a tool, the model or the issuer `connector = \"{name}\"`"
            ),
        )),
        None => Ok(()),
    }
}

fn host_and_port<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Destination, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(address: &str, used: &str) -> Result<Manifest, String> {
        let key = "0".repeat(64);
        Manifest::parse(&format!(
            "name = 'a'\nmodel = {{ url = 'https://model.lan', name = 'm', {used} }}\n\
             connectors.office = {{ address = '{address}', key = '{key}' }}"
        ))
        .map_err(|error| error.to_string())
    }

    #[test]
    fn an_address_is_one_host_and_its_port() {
        let address = |text| {
            let manifest = parse(text, "connector = 'office'")?;
            Ok::<_, String>(manifest.connectors["office"].address.to_string())
        };
        assert_eq!(address("Gate.Example:443").unwrap(), "gate.example:443");
        assert_eq!(address("[::1]:7444").unwrap(), "[::1]:7444");
        for wrong in ["gate", "gate:", ":1", "https://gate:1", "gate:1/a:1", "*.lan:1", "a:65536"] {
            assert!(address(wrong).unwrap_err().contains("one host and its port"), "{wrong}");
        }
    }

    #[test]
    fn a_slip_never_sends_a_server_past_its_connector() {
        let error = |used| parse("gate:1", used).unwrap_err();
        assert!(error("connector = 'ofice'").contains("did you mean `office`?"));
        assert!(error("stream = false").contains("nothing uses it"));
    }
}
