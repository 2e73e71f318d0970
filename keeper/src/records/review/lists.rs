//! The supervisors' marks, and the model's suggestions.

use std::time::SystemTime;

use cloister_privacy::review::Marks;
use cloister_protocol::manifest::Bundle;
use cloister_protocol::review::{Action, Change, Entry, List, Lists, Mark};
use rusqlite::Row;

use super::super::{Records, Result, parsed, seconds, unsigned};
use super::Review;

impl Records {
    /// What a new manifest marks is locked in the turns that earlier ones have stored, too.
    pub(crate) fn take_marks_of(&self, bundle: &Bundle, now: SystemTime) -> Result<()> {
        let review = Review { records: self, manifest: bundle.manifest(), now: seconds(now) };
        for mark in bundle.manifest().marks() {
            let values = (bundle.digest().to_string(), <&str>::from(mark.list), &mark.name);
            let is_new = self
                .execute("INSERT OR IGNORE INTO manifest_marks VALUES (?1, ?2, ?3)", values)?
                > 0;
            // To apply a word is to search all answers, so that is done only once.
            if is_new || mark.list != List::Word {
                review.apply(&mark)?;
            }
        }
        Ok(())
    }
}

impl Review<'_> {
    /// All that is in effect.
    pub(super) fn marks(&self) -> Result<Marks> {
        let confirmed = "SELECT list, name FROM marks WHERE NOT is_suggestion UNION ALL
                         SELECT list, name FROM manifest_marks
                         WHERE manifest IN (SELECT manifest FROM releases WHERE retired IS NULL)";
        let confirmed: Vec<_> = self.records.rows(confirmed, (), mark)?;
        Ok(confirmed.into_iter().chain(self.manifest.marks()).collect())
    }

    pub(super) fn lists(&self) -> Result<Lists> {
        let entries = |is_suggestion: bool| {
            let all = "SELECT list, name, reason, by, time FROM marks WHERE is_suggestion = ?1";
            self.records.rows(all, [is_suggestion], |row| {
                Ok(Entry {
                    mark: mark(row)?,
                    reason: row.get(2)?,
                    by: row.get(3)?,
                    time: unsigned(row, 4)?,
                })
            })
        };
        Ok(Lists {
            manifest: self.manifest.marks(),
            marks: entries(false)?,
            suggestions: entries(true)?,
        })
    }

    pub(super) fn change(
        &self,
        by: &str,
        Change { action, mark, reason }: &Change,
    ) -> Result<Lists> {
        let (list, name) = (<&str>::from(mark.list), &mark.name);
        if *action == Action::Add {
            let add = "INSERT OR REPLACE INTO marks VALUES (?1, ?2, 0, ?3, ?4, ?5)";
            self.records.execute(add, (list, name, reason, by, self.now))?;
            self.apply(mark)?;
        } else {
            let remove = "DELETE FROM marks WHERE list = ?1 AND name = ?2 AND is_suggestion = ?3";
            self.records.execute(remove, (list, name, *action == Action::Dismiss))?;
        }
        self.lists()
    }

    /// Replaces the earlier suggestions.
    pub(super) fn suggest(&self, by: &str, suggested: &[(Mark, String)]) -> Result<Lists> {
        self.records.execute("DELETE FROM marks WHERE is_suggestion", ())?;
        for (Mark { list, name }, reason) in suggested {
            let values = (<&str>::from(*list), name, reason, by, self.now);
            self.records
                .execute("INSERT OR IGNORE INTO marks VALUES (?1, ?2, 1, ?3, ?4, ?5)", values)?;
        }
        self.lists()
    }
}

fn mark(row: &Row) -> Result<Mark> {
    Ok(Mark { list: parsed(row, 0)?, name: row.get(1)? })
}
