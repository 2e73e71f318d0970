//! Knows whether streamed text is inside the address of a link or image. A value restored there
//! would go to whichever server the model chose, on a click or without one.
//!
//! This is no parser, since renderers differ and a false opening would mislead one. Whatever could
//! open an address counts, wherever it stands, and only the end of that very address ends it.

/// What makes the rest of a word an address.
const BARE: [&str; 6] = ["//", "\\\\", "www.", "http:", "https:", "mailto:"];

/// The ends of the names of HTML attributes that can hold an address.
const ATTRIBUTES: [&str; 11] = [
    "src=",
    "href=",
    "srcset=",
    "srcdoc=",
    "action=",
    "poster=",
    "background=",
    "data=",
    "ping=",
    "style=",
    "content=",
];

#[derive(Default)]
pub(super) struct Links {
    word: Word,
    /// An address is to come, after any spaces.
    opening: Option<Opening>,
    /// What ends each address that is in `<…>` or in quotes, and so may have spaces.
    closers: Vec<char>,
    plain: Plain,
    has_html: bool,
    /// The last characters that were not spaces, in lower case.
    recent: String,
    /// Whether the next character is escaped by a backslash.
    escaped: bool,
}

/// The text since the last space.
#[derive(Default)]
struct Word {
    started: bool,
    is_address: bool,
    /// Whether a host's name here would be that of an email address.
    after_at: bool,
    /// Whether a colon here would end the scheme of an autolink.
    after_angle: bool,
    /// The letters since a dot inside the word.
    suffix: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Opening {
    /// `[text](`
    Inline,
    /// `[label]:`, which is as often plain text.
    Definition,
    /// `src=` or CSS's `url(`.
    Quotable,
}

/// Progress through a `[text](address)` so plain that its end is certain, even where no space
/// follows, as in Chinese. It holds whether the word was an address before the bracket.
#[derive(Clone, Copy, Default)]
enum Plain {
    #[default]
    No,
    Text(bool),
    Closed(bool),
    Address(bool),
}

impl Links {
    pub fn in_address(&self) -> bool {
        self.word.is_address
            || !self.closers.is_empty()
            || self.opening.is_some_and(|opening| opening != Opening::Definition)
    }

    pub fn push(&mut self, c: char) {
        // Some renderers let a backslash carry an address over a tab or a line break, CRLF too.
        let escaped = self.escaped && (c.is_ascii_punctuation() || c.is_ascii_control());
        self.escaped = if escaped { c == '\r' } else { c == '\\' };
        self.closers.retain(|&closer| escaped || !(c == closer || (closer, c) == ('>', '\n')));

        if c.is_ascii_whitespace() && !escaped {
            self.word = Word::default();
        } else {
            self.start_address(c);
            self.remember(c);
            self.notice_opening();
        }
        self.follow_plain_link(if escaped { '\\' } else { c });
    }

    fn start_address(&mut self, c: char) {
        let closer = match (self.opening, c) {
            (None, _) => return,
            // The address may be on the next line of a block quote.
            (Some(Opening::Inline | Opening::Definition), '>') => return,
            (Some(Opening::Inline | Opening::Definition), '<') => Some('>'),
            (Some(Opening::Quotable), '"' | '\'') => Some(c),
            _ => None,
        };
        self.closers.extend(closer.filter(|closer| !self.closers.contains(closer)));
        (self.opening, self.word.is_address) = (None, true);
    }

    fn remember(&mut self, c: char) {
        // HTML allows spaces before an attribute's `=`.
        if !self.word.started && c != '=' {
            self.recent.clear();
        }
        let previous = self.recent.chars().next_back();
        self.has_html |= previous == Some('<') && c.is_ascii_alphabetic();
        self.word.push(previous, c);
        if self.recent.len() > 64 {
            self.recent.drain(..self.recent.floor_char_boundary(48));
        }
        self.recent.push(c.to_ascii_lowercase());
    }

    fn notice_opening(&mut self) {
        if !self.recent.ends_with(['/', '\\', '.', ':', '(', '=']) {
            return;
        }
        let ends = |marks: &[&str]| marks.iter().any(|mark| self.recent.ends_with(mark));
        self.word.is_address |= ends(&BARE);
        if ends(&["]("]) {
            self.opening = Some(Opening::Inline);
        } else if ends(&["]:"]) {
            self.opening = Some(Opening::Definition);
        } else if ends(&["url("]) || (self.has_html && ends(&ATTRIBUTES)) {
            self.opening = Some(Opening::Quotable);
        }
    }

    fn follow_plain_link(&mut self, c: char) {
        self.plain = match (self.plain, c) {
            (_, '`' | '<' | '\\' | '\n' | '\r') | (Plain::Address(_), '[' | '(') => Plain::No,
            (_, '[') => Plain::Text(self.word.is_address),
            (Plain::Text(was), ']') => Plain::Closed(was),
            (Plain::Closed(was), '(') => Plain::Address(was),
            (Plain::Address(is_address), ')') => {
                self.word = Word { is_address, started: true, ..Word::default() };
                Plain::No
            }
            (Plain::Text(_), _) => self.plain,
            (Plain::Address(_), _) if !c.is_whitespace() => self.plain,
            _ => Plain::No,
        };
    }
}

impl Word {
    /// Notices `host.tld/` and `<scheme:`.
    fn push(&mut self, previous: Option<char>, c: char) {
        let after_host = self.suffix.is_some_and(|letters| letters >= 2) && !self.after_at;
        self.is_address |=
            (after_host && matches!(c, '/' | '?' | '#')) || (self.after_angle && c == ':');
        let in_name = c.is_ascii_alphanumeric() || matches!(c, '.' | '-');
        self.after_at = c == '@' || (self.after_at && in_name);
        self.after_angle = c == '<' || (self.after_angle && (in_name || c == '+'));
        self.suffix = match c {
            '.' if previous.is_some_and(char::is_alphanumeric) => Some(0),
            _ if c.is_ascii_alphabetic() => self.suffix.map(|letters| letters + 1),
            ':' | '0'..='9' => self.suffix, // a port
            _ => None,
        };
        self.started = true;
    }
}
