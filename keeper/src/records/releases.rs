//! The code, manifests and machines that the owner allows.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cloister_attestation::{Measurement, Policy, Verifier};
use cloister_protocol::channel::Trust;
use cloister_protocol::manifest::Bundle;
use cloister_protocol::stored::FormatError;
use cloister_protocol::{Digest, PublicKey, toml_file};
use rusqlite::Row;

use super::{Records, Result, decoded, encoded, parsed, seconds};
use crate::Secrets;

/// A release that the owner allows, or has allowed.
#[derive(Debug)]
pub struct Allowed {
    /// What the owner's commands call it.
    pub id: String,
    /// The name in its manifest.
    pub name: String,
    /// What its enclaves must prove.
    pub trust: Trust,
    /// The keeper's key that its manifest pins.
    pub keeper: PublicKey,
    /// When it was last allowed.
    pub allowed: SystemTime,
    /// When it was retired.
    pub retired: Option<SystemTime>,
    pub(crate) secrets: Secrets,
}

impl Records {
    /// Allows enclaves that run `bundle`, have `measurement` and pass `policy`, and returns the id
    /// of that release. It keeps the values of secrets that it has, unless there are new ones.
    pub fn allow(
        &self,
        bundle: &Bundle,
        measurement: Measurement,
        policy: &Policy,
        secrets: &Secrets,
    ) -> Result<String> {
        let [manifest, keeper] = [bundle.digest(), bundle.pins().keeper].map(|it| it.to_string());
        let measurement = measurement.to_string();
        let policy = toml::to_string(policy).map_err(|_| FormatError::Damaged)?;
        let hash = Digest::sha256([&*manifest, &measurement, &policy].concat().as_bytes());
        let id = hash.start::<6>().to_string();
        let (name, now) = (&bundle.manifest().name, seconds(SystemTime::now()));
        let before =
            self.row("SELECT secrets FROM releases WHERE id = ?1", [&id], |row| decoded(row, 0))?;
        let values =
            (&id, name, manifest, measurement, policy, keeper, encoded(&secrets.or(before))?, now);
        let allow = "REPLACE INTO releases VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, NULL)";
        self.change(|| self.execute(allow, values))?;
        Ok(id)
    }

    /// Retires the release with this id, or all those with this manifest digest. Returns how many
    /// there are.
    pub fn retire(&self, name: &str) -> Result<usize> {
        let retire =
            "UPDATE releases SET retired = coalesce(retired, ?2) WHERE ?1 IN (id, manifest)";
        self.change(|| self.execute(retire, (name, seconds(SystemTime::now()))))
    }

    /// Retires every release but the one with this id.
    pub fn retire_others(&self, id: &str) -> Result<()> {
        let retire = "UPDATE releases SET retired = ?2 WHERE id != ?1 AND retired IS NULL";
        self.change(|| self.execute(retire, (id, seconds(SystemTime::now()))).map(drop))
    }

    /// The retired releases and then the others, the most recently allowed last.
    pub fn releases(&self) -> Result<Vec<Allowed>> {
        let all = "SELECT id, name, manifest, measurement, policy, keeper, secrets, allowed,
                   retired FROM releases ORDER BY retired IS NULL, rowid";
        self.rows(all, (), read)
    }
}

fn read(row: &Row) -> Result<Allowed> {
    let policy = toml_file::parse(&row.get::<_, String>(4)?).map_err(|_| FormatError::Damaged)?;
    let (manifest, measurement) = (parsed(row, 2)?, parsed(row, 3)?);
    let time = |seconds: i64| UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs());
    Ok(Allowed {
        id: row.get(0)?,
        name: row.get(1)?,
        trust: Trust { verifier: Verifier::new(policy), measurement, manifest },
        keeper: parsed(row, 5)?,
        secrets: decoded(row, 6)?,
        allowed: time(row.get(7)?),
        retired: row.get::<_, Option<_>>(8)?.map(time),
    })
}
