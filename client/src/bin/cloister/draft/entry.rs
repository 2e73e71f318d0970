//! One tool as it will be written, and its arguments and result as a schema describes them.

use std::collections::{HashSet, VecDeque};

use cloister_protocol::manifest::{Name, Type};
use indexmap::IndexMap;
use serde_json::Value;

use super::schema::Schema;

/// A result is followed to so many places, nearest first, and so many levels down.
const PLACES: usize = 200;
const LEVELS: usize = 8;

/// The most choices or keys that a description lists.
const LISTED: usize = 40;

/// Everything in it may be a stranger's text.
#[derive(Default)]
pub struct Entry {
    pub description: String,
    pub url: String,
    /// Keys with text for a value, such as `method`.
    pub keys: Vec<(&'static str, String)>,
    pub headers: Vec<(String, String)>,
    /// Whether the server asks for a secret, and in which header if not as a bearer token.
    pub secret: Option<Option<String>>,
    pub is_read: bool,
    pub args: IndexMap<String, Argument>,
    /// The path of each field of the result, with the kind that it seems to hold.
    pub fields: Vec<(String, Option<&'static str>)>,
    /// What the owner should know, such as what was left out.
    pub notes: Vec<String>,
}

pub struct Argument {
    pub description: String,
    pub json_type: Type,
    pub items: Option<Type>,
    pub optional: bool,
    /// The kind that it seems to take.
    pub kind: Option<&'static str>,
}

impl Entry {
    /// Leaves out an optional part. Without a required one there is no entry.
    pub fn leave_out(&mut self, name: &str, is_required: bool, why: &str) -> Result<(), String> {
        if is_required {
            return Err(format!("it requires `{name}`, which {why}"));
        }
        self.notes.push(format!("left out `{name}`, which {why}"));
        Ok(())
    }

    /// Makes an argument of each member of a JSON body.
    pub fn add_members(&mut self, body: &Schema<'_>, is_required: bool) -> Result<(), String> {
        if body.is_partial {
            return Err("the schema of its arguments is too large, or refers elsewhere".into());
        }
        for (&name, &member) in &body.properties {
            let (member, is_required) = (body.part(member), is_required && body.requires(name));
            match Name::try_from(name.to_owned()) {
                _ if member.keyword("readOnly") == true => {}
                Ok(_) => {
                    drop(self.args.insert(name.into(), Argument::new(name, &member, is_required)))
                }
                Err(_) => self.leave_out(name, is_required, "no argument can be called")?,
            }
        }
        Ok(())
    }

    /// Lists the fields of `result`.
    pub fn add_fields(&mut self, result: Schema<'_>) {
        let mut queue = VecDeque::from([(String::new(), "", result, Vec::<&Value>::new())]);
        let (mut places, mut is_cut) = (0, false);
        while let Some((path, key, schema, above)) = queue.pop_front() {
            let dot = if path.is_empty() { "" } else { "." };
            let members = schema.properties.iter().map(|(&key, &it)| (Some(key), it));
            let mut parts = schema.items.map(|it| (None, it)).into_iter().chain(members).peekable();
            is_cut |= schema.is_partial;
            if parts.peek().is_none() && !path.is_empty() && !schema.is_partial {
                self.fields.push((path.clone(), likely_kind(key, &schema)));
            }
            // A place is an array or an object, and not both.
            for (own, part) in parts.take(if schema.items.is_some() { 1 } else { PLACES + 1 }) {
                let is_cycle = above.iter().any(|&it| std::ptr::eq(it, part));
                let is_unnamable =
                    own.is_some_and(|it| it.is_empty() || it.contains(['.', '[', ']']));
                if is_cycle || is_unnamable || above.len() == LEVELS || places == PLACES {
                    is_cut = true;
                    continue;
                }
                places += 1;
                let path = own.map_or(format!("{path}[]"), |own| format!("{path}{dot}{own}"));
                let above = above.iter().copied().chain([part]).collect();
                queue.push_back((path, own.unwrap_or(key), schema.part(part), above));
            }
        }
        if is_cut {
            self.notes.push(
                "left out fields of its result that repeat, lie too deep, are too many, refer \
                 elsewhere or cannot be named"
                    .into(),
            );
        }
    }
}

impl Argument {
    pub fn new(name: &str, schema: &Schema<'_>, is_required: bool) -> Self {
        let json_type = schema.json_type();
        let item = schema.items.filter(|_| json_type == Type::Array).map(|it| schema.part(it));
        let items =
            (json_type == Type::Array).then(|| match item.as_ref().map(Schema::json_type) {
                None | Some(Type::Array) => Type::Any,
                Some(other) => other,
            });
        // A manifest has no place for these but the description.
        let value = item.as_ref().unwrap_or(schema);
        let choices = value.keyword("enum").as_array().into_iter().flatten().map(Value::to_string);
        let description = [
            schema.keyword("description").as_str().map(String::from),
            listed("One of", choices),
            listed("Keys", value.properties.keys().map(ToString::to_string)),
        ];
        let description = sentences(description.iter().flatten().map(String::as_str));
        Self {
            description,
            json_type,
            items,
            optional: !is_required,
            kind: likely_kind(name, value),
        }
    }

    /// Whether it can hold an object, which fits only a JSON body.
    pub fn is_nested(&self) -> bool {
        self.items.unwrap_or(self.json_type).can_be_object()
    }
}

/// `text` in the alphabet of a manifest's names, with a number if that name is `taken`.
pub fn unique_name(text: &str, taken: &mut HashSet<String>) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    stem.truncate(56);
    let mut name = if stem.is_empty() { "unnamed".into() } else { stem.clone() };
    // Past the first few, a jump to numbers that are likely free keeps many equal names quick.
    let mut numbers = [2, 3, 4].into_iter().chain(taken.len() + 5..);
    while !taken.insert(name.clone()) {
        name = format!("{stem}_{}", numbers.next().unwrap_or_default());
    }
    name
}

/// `texts` in a row, each but the last with a full stop.
pub fn sentences<'t>(texts: impl IntoIterator<Item = &'t str>) -> String {
    let texts = texts.into_iter().map(str::trim).filter(|text| !text.is_empty());
    texts.fold(String::new(), |all, text| match all.chars().last() {
        None => text.into(),
        Some(last) => format!("{all}{} {text}", if last.is_alphanumeric() { "." } else { "" }),
    })
}

fn listed(label: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let items: Vec<_> = items.take(LISTED + 1).collect();
    (1..=LISTED).contains(&items.len()).then(|| format!("{label}: {}.", items.join(", ")))
}

/// A guess from the name and the format, which goes only into a comment.
fn likely_kind(name: &str, schema: &Schema<'_>) -> Option<&'static str> {
    const SIGNS: [(&str, &str); 9] = [
        ("EMAIL", "email emails mail"),
        ("PHONE", "phone phones telephone mobile tel"),
        ("IP", "ip ipv4 ipv6"),
        ("IBAN", "iban"),
        ("CARD", "card card_number pan"),
        ("NATIONAL_ID", "ssn passport national_id"),
        ("SECRET", "password secret api_key"),
        ("ADDRESS", "address street"),
        ("PERSON", "first_name last_name full_name given_name family_name surname customer_name"),
    ];
    let format = schema.keyword("format").as_str().unwrap_or_default();
    let words = format!("_{}_{format}_", heck::AsSnakeCase(name));
    let is_shown = |signs: &str| signs.split(' ').any(|sign| words.contains(&format!("_{sign}_")));
    let kind = SIGNS.into_iter().find(|(_, signs)| is_shown(signs)).map(|(kind, _)| kind);
    kind.filter(|_| schema.json_type() == Type::String)
}
