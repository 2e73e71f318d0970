//! Takes in a turn: its shell, and then its text if it is still open.

use cloister_privacy::review::{Redactor, used};
use cloister_protocol::Hex;
use cloister_protocol::api::CONVERSATION_LIFE;
use cloister_protocol::review::{Filling, Hit, Opening, PAUSED, Shell, Verdict};
use cloister_protocol::stored::FormatError;

use super::super::{Result, decoded, encoded};
use super::Review;

impl Review<'_> {
    pub(super) fn open(
        &self,
        Opening { conversation, name, user, turns }: &Opening,
    ) -> Result<Verdict> {
        let (records, marks) = (self.records, self.marks()?);
        let expires = self.now + self.manifest.review.keep.as_secs().cast_signed();
        let ends = expires.max(self.now + CONVERSATION_LIFE.as_secs().cast_signed());
        let enter = "INSERT INTO conversations VALUES (NULL, ?1, ?2, ?3, 0, ?4, ?5)
                     ON CONFLICT DO UPDATE SET name = coalesce(?2, name), expires = max(expires, ?4),
                     ends = max(ends, ?5) RETURNING number";
        let values = (conversation.to_string(), name.map(|it| it.to_string()), user, expires, ends);
        let conversation: i64 =
            records.row(enter, values, |row| Ok(row.get(0)?))?.ok_or(FormatError::Damaged)?;

        let mut last = 0;
        for (shell, hit) in turns {
            last = self.enter(conversation, shell, marks.hit(user, shell).max(*hit), expires)?;
            for mark in used(user, shell).filter(|mark| !marks.has(mark)) {
                let values = (conversation, <&str>::from(mark.list), mark.name);
                records.execute("INSERT OR IGNORE INTO uses VALUES (?1, ?2, ?3)", values)?;
            }
        }
        let latest = "UPDATE conversations SET latest = max(latest, ?2) WHERE number = ?1";
        records.execute(latest, [conversation, last])?;
        // The text of an earlier turn would have come by now, so one that has none is locked.
        let lost = "UPDATE turns SET hit = 1, is_swept = 1 WHERE conversation = ?1 AND number < ?2
                    AND hit = 0 AND expires > ?3 AND NOT EXISTS (SELECT 1 FROM texts WHERE turn = number)";
        records.execute(lost, [conversation, last, self.now])?;
        self.spread(conversation, &marks)?;
        Ok(Verdict { locked: self.locked(conversation, last)?, words: marks.words() })
    }

    /// Returns the turn's number. A turn that goes on from its pause, or whose shell comes twice,
    /// keeps its row. A user can go on from one pause several times, and each is a turn.
    fn enter(&self, conversation: i64, shell: &Shell, hit: Hit, expires: i64) -> Result<i64> {
        let rows = |id: Option<Hex<12>>| -> Result<Vec<(i64, Shell)>> {
            let named = "SELECT number, shell FROM turns
                         WHERE conversation = ?1 AND id = ?2 ORDER BY number DESC LIMIT 16";
            self.records.rows(named, (conversation, id.map(|id| id.to_string())), |row| {
                Ok((row.get(0)?, decoded(row, 1)?))
            })
        };
        let tools =
            |shell: &Shell| Vec::from_iter(shell.calls.iter().map(|call| call.tool.clone()));
        let is_earlier = |stored: &Shell| {
            stored == shell || stored.outcome == PAUSED && tools(shell).starts_with(&tools(stored))
        };
        let number =
            rows(Some(shell.id))?.into_iter().find(|(_, stored)| is_earlier(stored)).map(|it| it.0);
        let follows = rows(shell.follows)?.first().map(|it| it.0);
        let enter = "INSERT INTO turns VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6 > 0, ?7, ?8)
                     ON CONFLICT DO UPDATE SET time = ?4, expires = ?5, hit = max(hit, ?6), shell = ?8
                     RETURNING number";
        let (id, time) = (shell.id.to_string(), shell.time.cast_signed());
        let values = (number, conversation, id, time, expires, hit as u8, follows, encoded(shell)?);
        Ok(self.records.row(enter, values, |row| Ok(row.get(0)?))?.ok_or(FormatError::Damaged)?)
    }

    pub(super) fn fill(
        &self,
        Filling { conversation, turn, locked, mut text }: Filling,
    ) -> Result<()> {
        let find = "SELECT conversation, turns.number, turns.expires, hit FROM turns
                    JOIN conversations ON conversations.number = conversation
                    WHERE conversations.id = ?1 AND turns.id = ?2 ORDER BY turns.number DESC";
        let found =
            self.records.row(find, [conversation.to_string(), turn.to_string()], |row| {
                Ok(<(i64, i64, i64, u8)>::try_from(row)?)
            })?;
        let Some((conversation, turn, expires, 0)) = found else { return Ok(()) };
        let marks = self.marks()?;
        // A mark has come between, and the text may have a value of a turn that it locked.
        if self.locked(conversation, turn)? != locked {
            self.raise(turn, Hit::Locked)?;
            return self.spread(conversation, &marks);
        }
        Redactor::new(marks.words()).redact(&mut text);
        let values =
            (turn, expires, text.question, text.answer, encoded(&text.calls)?, text.context);
        self.records
            .execute("INSERT OR IGNORE INTO texts VALUES (?1, ?2, ?3, ?4, ?5, ?6)", values)
            .map(drop)
    }
}
