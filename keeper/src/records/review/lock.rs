//! Locks stored turns, erases their text, and takes their values out of the turns after them.

use cloister_privacy::review::{self, Marks, Redactor};
use cloister_protocol::Hex;
use cloister_protocol::review::{Hit, List, Mark, Shell, Text};
use rusqlite::Row;

use super::super::{Result, decoded, encoded, parsed};
use super::Review;

impl Review<'_> {
    /// Holds a `mark` that is new against all that is stored.
    pub(super) fn apply(&self, mark: &Mark) -> Result<()> {
        let (records, marks) = (self.records, self.marks()?);
        let number = |row: &Row| Ok(row.get::<_, i64>(0)?);
        if mark.list == List::Word {
            let having = "SELECT DISTINCT conversation FROM texts JOIN turns ON number = turn
                          WHERE instr(folded(answer), ?1)";
            let conversations: Vec<_> = records.rows(having, [&mark.name], number)?;
            return conversations.into_iter().try_for_each(|it| self.sweep(it, &marks));
        }
        let using = "DELETE FROM uses WHERE list = ?1 AND name = ?2 RETURNING conversation";
        for conversation in
            records.rows::<_, Vec<_>>(using, (<&str>::from(mark.list), &mark.name), number)?
        {
            let shells = "SELECT turns.number, user, shell FROM turns
                          JOIN conversations ON conversations.number = conversation WHERE conversation = ?1";
            let hits: Vec<_> = records.rows(shells, [conversation], |row| {
                Ok((number(row)?, marks.hit(&row.get::<_, String>(1)?, &decoded::<Shell>(row, 2)?)))
            })?;
            hits.into_iter().try_for_each(|(turn, hit)| self.raise(turn, hit))?;
            self.spread(conversation, &marks)?;
        }
        Ok(())
    }

    /// Makes `hit` that of `turn`, unless it has a higher one.
    pub(super) fn raise(&self, turn: i64, hit: Hit) -> Result<()> {
        let raise = "UPDATE turns SET hit = ?2 WHERE number = ?1 AND hit < ?2";
        self.records.execute(raise, (turn, hit as u8)).map(drop)
    }

    /// Locks the turns that the conversation's hits reach, and sweeps if any lock is new.
    pub(super) fn spread(&self, conversation: i64, marks: &Marks) -> Result<()> {
        let all = "SELECT number, hit, is_swept, follows FROM turns
                   WHERE conversation = ?1 ORDER BY number";
        let turns: Vec<(i64, Hit, bool, Option<i64>)> =
            self.records.rows(all, [conversation], |row| {
                Ok((row.get(0)?, hit(row, 1)?, row.get(2)?, row.get(3)?))
            })?;
        let mut hits = Vec::from_iter(turns.iter().map(|&(_, hit, ..)| hit));
        let follows =
            |place: usize| turns.binary_search_by_key(&turns.get(place)?.3?, |it| it.0).ok();
        review::spread(&mut hits, follows, self.manifest.review.lock_after);
        let mut is_new = false;
        for ((turn, before, is_swept, _), hit) in turns.into_iter().zip(hits) {
            is_new |= hit > Hit::Open && !is_swept;
            if hit > before {
                self.raise(turn, hit)?;
            }
        }
        if is_new { self.sweep(conversation, marks) } else { Ok(()) }
    }

    /// The turns of a conversation that are not open, up to `last`.
    pub(super) fn locked(&self, conversation: i64, last: i64) -> Result<Vec<(Hex<12>, Hit)>> {
        let locked = "SELECT id, hit FROM turns
                      WHERE conversation = ?1 AND number <= ?2 AND hit > 0 ORDER BY number";
        self.records.rows(locked, [conversation, last], |row| Ok((parsed(row, 0)?, hit(row, 1)?)))
    }

    /// Erases the text of each newly locked turn, and redacts the open turns after it.
    fn sweep(&self, conversation: i64, marks: &Marks) -> Result<()> {
        let (records, mut redactor) = (self.records, Redactor::new(marks.words()));
        let unswept = "SELECT number, hit FROM turns
                       WHERE conversation = ?1 AND NOT is_swept ORDER BY number";
        let turns: Vec<(i64, _)> =
            records.rows(unswept, [conversation], |row| Ok((row.get(0)?, hit(row, 1)?)))?;
        for (turn, hit) in turns {
            let stored = "SELECT question, answer, calls, context FROM texts WHERE turn = ?1";
            match (records.row(stored, [turn], |row| text(row, 0))?.flatten(), hit) {
                (None, Hit::Open) => {}
                (Some(stored), Hit::Open) => {
                    let mut text = stored.clone();
                    redactor.redact(&mut text);
                    if text != stored {
                        self.rewrite(turn, text)?;
                    }
                }
                (text, _) => {
                    redactor.lock(text);
                    if records.execute("DELETE FROM texts WHERE turn = ?1", [turn])? > 0 {
                        records.has_erased.set(true);
                    }
                    records.execute("UPDATE turns SET is_swept = 1 WHERE number = ?1", [turn])?;
                }
            }
        }
        Ok(())
    }

    fn rewrite(&self, turn: i64, Text { context, question, answer, calls }: Text) -> Result<()> {
        let rewrite =
            "UPDATE texts SET question = ?2, answer = ?3, calls = ?4, context = ?5 WHERE turn = ?1";
        self.records.execute(rewrite, (turn, question, answer, encoded(&calls)?, context))?;
        self.records.has_erased.set(true);
        Ok(())
    }
}

/// The text in four columns from `first` on, unless they are null.
pub(super) fn text(row: &Row, first: usize) -> Result<Option<Text>> {
    let Some(question) = row.get(first)? else { return Ok(None) };
    Ok(Some(Text {
        question,
        answer: row.get(first + 1)?,
        calls: decoded(row, first + 2)?,
        context: row.get(first + 3)?,
    }))
}

/// A stored hit is the number of its variant, which is what `hit as u8` gives.
fn hit(row: &Row, column: usize) -> Result<Hit> {
    let known = [Hit::Open, Hit::Locked, Hit::Turn];
    Ok(known.get(usize::from(row.get::<_, u8>(column)?)).copied().unwrap_or(Hit::Conversation))
}
