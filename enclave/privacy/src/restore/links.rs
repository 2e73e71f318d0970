//! Knows whether streamed text is inside the address of a link or image. A value restored there
//! would go to whichever server the model chose, on a click or without one.
//!
//! Renderers differ, so each way to write an address is followed on its own, and any one suffices.

#[derive(Default)]
pub(super) struct Links {
    word: Word,
    inline: Option<Inline>,
    /// Set from `[` on, while nothing has come that could keep `[text](address)` from being a link.
    /// It holds whether the word was an address before the bracket.
    plain_link: Option<bool>,
    definition: Definition,
    tag: Tag,
    /// The last few characters, in lower case, the latest last.
    recent: [char; 7],
    /// Whether the next character is escaped by a backslash.
    escaped: bool,
}

/// A bare address, which ends with its word: `https://…`, `www.…`, `mailto:…`, `host.tld/…`.
#[derive(Default)]
struct Word {
    is_address: bool,
    is_email: bool,
    /// The letters since a dot inside the word.
    suffix: Option<usize>,
}

/// The parentheses of `[text](address "title")`, or of CSS's `url(address)`.
#[derive(Default)]
struct Inline {
    nested: usize,
    /// What ends the `<…>` or quotation that is open.
    closer: Option<char>,
    line_is_blank: bool,
}

/// Markdown's `[label]: address`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Definition {
    /// No letter yet on this line, so a label may start.
    #[default]
    LineStart,
    Prose,
    Label,
    AfterLabel,
    BeforeAddress,
    Address,
}

/// An HTML tag or an autolink, between `<` and `>`.
#[derive(Clone, Copy, Default, PartialEq)]
enum Tag {
    #[default]
    Outside,
    Opened,
    Name,
    Attributes,
    /// From a scheme's colon or the first `=` on, with the quote that is open.
    Values(Option<char>),
}

impl Links {
    pub fn in_address(&self) -> bool {
        self.word.is_address
            || self.inline.is_some()
            || matches!(self.definition, Definition::BeforeAddress | Definition::Address)
            || matches!(self.tag, Tag::Values(_))
    }

    pub fn push(&mut self, c: char) {
        let [.., previous] = self.recent;
        self.recent.rotate_left(1);
        let [.., latest] = &mut self.recent;
        *latest = c.to_ascii_lowercase();
        let escaped = self.escaped && c.is_ascii_punctuation();
        self.escaped = c == '\\' && !escaped;
        // In Markdown an escaped mark is an ordinary character.
        let markdown = if escaped { '_' } else { c };

        self.word.push(previous, c);
        let schemes = ["//", "\\\\", "www.", "http:", "https:", "mailto:", "data:"];
        self.word.is_address |= schemes.iter().any(|start| self.ends_with(start));
        self.follow_inline(previous, markdown);
        self.definition = self.definition.push(markdown);
        self.tag = self.tag.push(previous, c);
    }

    fn follow_inline(&mut self, previous: char, c: char) {
        let spoils = matches!(c, '`' | '<' | '\\' | '\n' | '\r')
            || (previous == ']') != (c == '(')
            || (self.inline.is_some() && (c.is_whitespace() || c == '['));
        self.plain_link = match c {
            _ if spoils => None,
            '[' => Some(self.word.is_address),
            _ => self.plain_link,
        };
        let Some(inline) = self.inline.take() else {
            self.inline = (self.ends_with("](") || self.ends_with("url(")).then(Inline::default);
            return;
        };
        self.inline = inline.push(previous, c);
        // The address ends with a link that is certain, even where no space follows, as in Chinese.
        if let Some(is_address) = self.plain_link.take_if(|_| self.inline.is_none()) {
            self.word = Word { is_address, ..Word::default() };
        }
    }

    fn ends_with(&self, text: &str) -> bool {
        text.chars().rev().zip(self.recent.iter().rev()).all(|(wanted, &found)| wanted == found)
    }
}

impl Word {
    fn push(&mut self, previous: char, c: char) {
        if c.is_ascii_whitespace() {
            *self = Self::default();
            return;
        }
        self.is_email |= c == '@';
        let after_host = self.suffix.is_some_and(|letters| letters >= 2) && !self.is_email;
        self.is_address |= after_host && matches!(c, '/' | '?' | '#');
        self.suffix = match c {
            '.' if previous.is_alphanumeric() => Some(0),
            _ if c.is_ascii_alphabetic() => self.suffix.map(|letters| letters + 1),
            ':' | '0'..='9' => self.suffix, // a port
            _ => None,
        };
    }
}

impl Inline {
    fn push(mut self, previous: char, c: char) -> Option<Self> {
        match (self.closer, c) {
            (_, '\n') if self.line_is_blank => return None,
            (Some(closer), _) if c == closer => self.closer = None,
            (Some(_), _) => {}
            (None, '<') => self.closer = Some('>'),
            (None, '"' | '\'') if previous == '(' || previous.is_whitespace() => {
                self.closer = Some(c)
            }
            (None, '(') => self.nested += 1,
            (None, ')') => self.nested = self.nested.checked_sub(1)?,
            (None, _) => {}
        }
        self.line_is_blank = c == '\n' || (self.line_is_blank && matches!(c, ' ' | '\t' | '\r'));
        Some(self)
    }
}

impl Definition {
    fn push(self, c: char) -> Self {
        match (self, c) {
            (Self::Label, ']') => Self::AfterLabel,
            (Self::Label, _) | (Self::LineStart, '[') => Self::Label,
            (Self::AfterLabel, ':') => Self::BeforeAddress,
            // The address may be on the next line, inside a block quote.
            (Self::BeforeAddress, _) if c.is_whitespace() || c == '>' => Self::BeforeAddress,
            (_, '\n' | '\r') => Self::LineStart,
            (Self::BeforeAddress | Self::Address, _) => Self::Address,
            (Self::LineStart, _) if !c.is_alphabetic() => Self::LineStart,
            _ => Self::Prose,
        }
    }
}

impl Tag {
    fn push(self, previous: char, c: char) -> Self {
        match (self, c) {
            (Self::Values(Some(quote)), _) if c == quote => Self::Values(None),
            (Self::Values(Some(_)), _) => self,
            (_, '>') => Self::Outside,
            (Self::Values(None), '"' | '\'') if previous == '=' || previous.is_whitespace() => {
                Self::Values(Some(c))
            }
            (Self::Values(None), _) => self,
            (Self::Outside | Self::Opened, '<') => Self::Opened,
            (Self::Opened, _) if c.is_ascii_alphabetic() => Self::Name,
            (Self::Outside | Self::Opened, _) => Self::Outside,
            (Self::Name, ':') | (_, '=') => Self::Values(None),
            (Self::Name, _) if !c.is_whitespace() => Self::Name,
            (Self::Name | Self::Attributes, _) => Self::Attributes,
        }
    }
}
