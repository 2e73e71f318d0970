//! The value that follows a secret's name: where it starts and ends, and whether it is a value at
//! all.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::folded::ESCAPED_QUOTE;
use super::scan::{
    after, before, head, is_han, is_listed, is_spaced_alphanumeric, leading, pattern, within,
};
use super::secret_name::{Class, Name, names};

/// How a name is tied to its value, from the firmest way to the loosest.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// `password=…`
    Assignment,
    /// `password: …`
    Colon,
    /// "The password is …"
    Verb,
    /// "password …"
    Adjacency,
}

/// The quotes that close as they open.
const QUOTES: [char; 4] = ['"', '\'', '`', ESCAPED_QUOTE];

/// What programs write where there is no secret.
const EMPTY_VALUES: &str = "null nil none undefined true false string str n/a";

/// What people say about a password, as opposed to saying it.
const REMARKS: &str = "a about again all already also always an and any are as at bad be because \
    been being below above blank both broken but by can case changed click compromised correct \
    default different disabled do due easy empty encrypted enter expired failed fine for forgot \
    forgotten from gone good hard hashed her here hidden his how i if important in incorrect \
    insecure invalid is it its just kept known leaked locked long longer lost mandatory minimum \
    missing more much must my necessary needed never new no not nothing now of off ok okay old on \
    one only optional or our out please private protected quite rejected required reset right \
    safe same saved secure see sent set short should shown so something somewhere still stolen \
    stored strong sufficient temporary that the their there this to too unchanged unknown updated \
    use used valid very visible was we weak what when where which why will with working written \
    wrong yes you your auto-generated case-sensitive expiring one-time";

/// The same in Chinese, where one such character makes a phrase a remark.
const HAN_REMARKS: &str = "请无不没未已忘错必至需见了吗么的";

/// A value that is turned down is searched for further names only up to this length, which keeps
/// the time linear.
const RESCAN_BYTES: usize = 64;

/// Every value that a name marks as secret.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut done = 0;
    names(text).filter_map(move |name| {
        let (range, is_secret) = (name.end > done).then(|| value(text, &name))??;
        if is_secret || range.len() > RESCAN_BYTES {
            done = range.end;
        }
        is_secret.then_some(range)
    })
}

/// Where the value of `name` would stand, and whether what stands there is a secret.
fn value(text: &str, name: &Name) -> Option<(Range<usize>, bool)> {
    let (link, written) = link(after(text, name.end))?;
    let start = name.end + written.len();
    let rest = after(text, start);
    if !written.contains('"') && closes_string(rest)
        || written.is_empty() && rest.starts_with(QUOTES)
    {
        return None;
    }
    if let Some(inner) = quoted(rest) {
        let range = start + inner.start + scheme(within(rest, inner.clone()))..start + inner.end;
        let value = within(text, range.clone());
        return Some((range, could_be(name.class, value)));
    }
    let unclosed_quote = usize::from(rest.starts_with(QUOTES));
    let start = start + unclosed_quote + scheme(after(rest, unclosed_quote));
    let run = unquoted(after(text, start), link);
    let value = without_punctuation(run);
    let end = start + value.len();
    let is_secret =
        could_be(name.class, value) && is_value(value, name.class, link, after(text, end));
    Some((start..if is_secret { end } else { start + run.len() }, is_secret))
}

/// Whether `rest` starts with the end of a JSON string, as it does after the name in
/// `{"label":"Password:","n":1}`.
fn closes_string(rest: &str) -> bool {
    rest.strip_prefix('"').is_some_and(|next| {
        let structure = leading(next, |c| c != '"' && !c.is_alphabetic());
        structure.trim_start().starts_with([',', ':', ']', '}'])
            && !after(next, structure.len()).starts_with(char::is_alphabetic)
    })
}

/// The link at the start of `rest`, and how it is written.
fn link(rest: &str) -> Option<(Link, &str)> {
    static LINKS: LazyLock<[(Link, Regex); 4]> = LazyLock::new(|| {
        let closer = r#"^(?:["'`\x01]\]?|\*\*)?"#;
        let owner = r"(?: (?:for|to|of|on)(?: [[:alnum:]@._'-]+){1,4}?| \([[:alpha:] ]+\))?";
        let verb = concat!(
            r" (?:(?i-u:is|was)(?: now| still| just| (?:actual|current|simp|real)ly| set to)?",
            r"|(?:has been )?(?:changed|reset|set) to|will be|should be)(?: ?: ?| )",
        );
        let han_verb =
            r" ?(?:[已就还也都]|现在|应该)?(?:是|为|為|(?:修改|更改|改|设置|设|重置|换)[成为]):? *";
        [
            (Link::Assignment, pattern(&format!(r"{closer}(?:[ \t]*(?:=>|:=|={{1,3}})[ \t]*|>)"))),
            (
                Link::Colon,
                pattern(&format!(r"{closer}{owner} ?:(?:\*\* )?[ \t]*(?:\r?[\r\n][ \t]*)?")),
            ),
            (Link::Verb, pattern(&format!("^['’]s |{closer}(?:{owner}{verb}|{han_verb})"))),
            (Link::Adjacency, pattern("^(?: to | - | +)?")),
        ]
    });
    LINKS.iter().find_map(|(link, pattern)| Some((*link, pattern.find(head(rest, 96))?.as_str())))
}

/// What stands between the quote at the start of `rest` and its partner on the same line.
fn quoted(rest: &str) -> Option<Range<usize>> {
    let open = rest.chars().next()?;
    let close = match open {
        _ if QUOTES.contains(&open) => open,
        '“' => '”',
        '‘' => '’',
        '「' => '」',
        '【' => '】',
        _ => return None,
    };
    let end = open.len_utf8() + after(rest, open.len_utf8()).find([open, close, '\n'])?;
    let leaves_string = [r#"","#, r#"":"#]
        .iter()
        .any(|boundary| within(rest, open.len_utf8()..end).contains(boundary));
    (after(rest, end).starts_with(close) && !leaves_string).then_some(open.len_utf8()..end)
}

/// The length of the scheme that starts an `Authorization` header's value.
fn scheme(value: &str) -> usize {
    let first_word = head(value, 8).split_once(' ').map(|(word, _)| word);
    first_word.filter(|word| is_listed(word, "bearer basic token")).map_or(0, |word| word.len() + 1)
}

/// The text up to a space, a change of script, a closing tag, or the next parameter of a URL or
/// connection string.
fn unquoted(rest: &str, link: Link) -> &str {
    if rest.starts_with(is_han) && matches!(link, Link::Assignment | Link::Colon) {
        return leading(rest, |c| is_han(c) || c.is_ascii_alphanumeric());
    }
    let starts_parameter = |next: &str| {
        let key = leading(next, |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
        !key.is_empty()
            && (after(next, key.len()).starts_with('=')
                || after(next, key.len()).starts_with(" Id="))
    };
    let end = rest.char_indices().find(|&(at, c)| match c {
        '&' | ';' | ',' => starts_parameter(after(rest, at + 1)),
        '<' => after(rest, at + 1).starts_with('/'),
        '"' => {
            !after(rest, at + 1).starts_with(|next: char| next.is_ascii_alphanumeric())
                || before(rest, at).ends_with([',', '{', '[', '('])
        }
        _ => {
            !(c.is_ascii_graphic()
                || is_spaced_alphanumeric(c)
                || matches!(c, '£' | '€' | '§' | '¥'))
        }
    });
    before(rest, end.map_or(rest.len(), |(at, _)| at))
}

/// Drops what belongs to the sentence. A `!` stays on a value with capitals or symbols, where it is
/// likelier a part.
fn without_punctuation(run: &str) -> &str {
    let unopened = [('(', ')'), ('[', ']'), ('{', '}'), ('<', '>')]
        .map(|(open, close)| if run.contains(open) { '.' } else { close });
    let value = run.trim_end_matches(|c| {
        matches!(c, '.' | ',' | ';' | ':' | '?' | '\'' | '`' | '(') || unopened.contains(&c)
    });
    let calm = value.trim_end_matches('!');
    if calm.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        || is_listed(calm, REMARKS)
    {
        calm
    } else {
        value
    }
}

/// Whether `value` only holds the place of a secret: a blank, a row of stars or a template's
/// variable.
fn is_stand_in(value: &str) -> bool {
    value
        .chars()
        .all(|c| matches!(c, '*' | '•' | '.' | '-' | ' ' | '{' | '[' | ']' | '}' | '|' | '>'))
        || is_listed(value, EMPTY_VALUES)
        || (value.starts_with("${") || value.starts_with("{{")) && value.ends_with('}')
}

fn could_be(class: Class, value: &str) -> bool {
    match class {
        Class::Code => {
            (3..=8).contains(&value.len()) && value.bytes().all(|byte| byte.is_ascii_digit())
        }
        Class::Password | Class::Token => !is_stand_in(value),
    }
}

/// Whether an unquoted `value`, followed by `rest`, is a secret and not the sentence going on.
fn is_value(value: &str, class: Class, link: Link, rest: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_word =
        value.chars().skip(1).all(|c| c.is_lowercase() || matches!(c, '-' | '\'')) && !has_digit;
    let ends_clause =
        !rest.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_alphabetic));
    match link {
        // A call in source code.
        _ if value.ends_with("()") || rest.starts_with("(\"") => false,
        Link::Assignment => true,
        Link::Adjacency if class == Class::Token => {
            has_digit && value.len() >= 12 && value.starts_with(char::is_alphanumeric)
        }
        Link::Adjacency => {
            has_digit
                && value.len() >= 3
                && value.starts_with(char::is_alphanumeric)
                && (class == Class::Code || value.len() >= 6)
        }
        _ if value.starts_with(is_han) => has_digit || !value.contains(|c| HAN_REMARKS.contains(c)),
        _ if is_listed(value, REMARKS) || is_word && value.contains('\'') => false,
        _ if !is_word => value.len() >= 3,
        _ if class == Class::Token => value.len() >= 16 || link == Link::Colon && ends_clause,
        _ => ends_clause || !["ed", "ing", "ly"].iter().any(|ending| value.ends_with(ending)),
    }
}
