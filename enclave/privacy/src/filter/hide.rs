//! Takes a tool's result into a turn.

use std::borrow::Cow;
use std::collections::VecDeque;

use cloister_protocol::Plaintext;
use cloister_protocol::manifest::{Name, Origin, Rule, Shape};
use indexmap::IndexMap;

use super::repeats::Repeats;
use super::traces::hiding;
use super::values::Value;
use super::{InvalidResult, Reduced, Reducer};
use crate::boundary::BREAK;
use crate::vault::{Noted, Survey};
use crate::{Conversation, Masked, Turn};

/// What the model may see of a result.
pub struct Filtered {
    /// The tool's message.
    pub masked: Masked,
    /// For the user: each way in which privacy has made it less exact, such as "`average` has
    /// noise of about ±2000". It quotes only the manifest.
    pub blurred: Vec<String>,
}

impl Turn<'_> {
    /// As [`Self::hide_reduced`], for a `body` that is there in full.
    pub fn hide_result(
        &mut self,
        tool: &Name,
        shape: &Shape,
        body: &[u8],
        credential: Option<&Plaintext>,
    ) -> Result<Masked, InvalidResult> {
        let detector = self.detector.clone();
        let reduced = Reducer::new(shape, &detector).whole(body)?;
        Ok(self.hide_reduced(tool, &reduced, credential)?.masked)
    }

    /// Hides what is kept of the result with which a tool answered the call that was released last.
    /// If it repeats the `credential` that it was sent, neither model nor user sees that.
    pub fn hide_reduced(
        &mut self,
        tool: &Name,
        reduced: &Reduced<'_>,
        credential: Option<&Plaintext>,
    ) -> Result<Filtered, InvalidResult> {
        if matches!(reduced.shape, Shape::Dropped) {
            return Ok(Filtered { masked: Masked("{}".into()), blurred: Vec::new() });
        }
        let Conversation { vault, ledger, .. } = &mut self.conversation;

        let mut survey = Survey::new(vault, &self.detector);
        // Both passes meet the same values in the same order, so a note is known by its number.
        let (mut notes, mut numbers) = (VecDeque::new(), 0_usize..);
        reduced.write(credential, |Value { text, rule, field, .. }| {
            let noted = if hiding(&field.rule).is_some() {
                survey.note(text, rule)
            } else {
                let noted = survey.note_guess(text, rule);
                reduced.traces.find(text, |value, rule| drop(survey.note(value, rule)));
                noted
            };
            notes.extend(numbers.next().zip(Some(noted).filter(Noted::is_news)));
            None
        })?;

        if reduced.traces.is_overrun() {
            return Err(InvalidResult::TooMuchKept);
        }

        let origin = |path: &str| Origin::Tool { tool: tool.to_string(), field: Some(path.into()) };
        let mut supplied: IndexMap<_, _> = reduced
            .shape
            .fields()
            .into_iter()
            .map(|field| (&*field.path, (origin(&field.path), String::new())))
            .collect();
        ledger.calls.iter_mut().for_each(|call| call.compare(&reduced.json));
        let mut repeats = Repeats::new(reduced, &ledger.calls);
        let mut hider = survey.finish(&ledger.calls)?;
        let mut numbers = 0_usize..;
        let masked = reduced.write(credential, |Value { text, rule, field, is_shown }| {
            let number = numbers.next();
            let noted = notes.pop_front_if(|(of, _)| Some(*of) == number);
            let noted = noted.map_or_else(|| Noted::by_rule(text, rule), |(_, noted)| noted);
            let (origin, texts) = supplied.get_mut(&*field.path).filter(|_| is_shown)?;
            let mut masked = hider.hide(text, noted, Some(origin));
            if !matches!(field.rule, Rule::Hide { .. }) {
                masked = repeats.withhold(&masked, &field.rule).map_or(masked, Cow::Owned);
            }
            texts.push_str(&masked);
            texts.push(BREAK);
            matches!(masked, Cow::Owned(_)).then(|| masked.into_owned())
        })?;
        drop(hider);
        supplied.into_values().for_each(|(origin, texts)| ledger.record(origin, &texts));

        let mut blurred = reduced.blurred();
        let withheld =
            "numbers in its text are withheld, since they could give away an exact figure";
        blurred.extend(repeats.has_withheld.then(|| withheld.into()));
        Ok(Filtered { masked: Masked(masked), blurred })
    }
}
