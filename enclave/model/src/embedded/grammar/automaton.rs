//! A regular grammar as an automaton over bytes, and the places in it that a text can reach.
//!
//! llama.cpp's own grammars cannot say "a passage of this text" or tell what must come next, and
//! they end the process on some errors.

use std::ops::RangeInclusive;
use std::sync::Arc;

/// A node. Grammars are built from the end, so each rule is given the node that follows it.
pub(super) type Id = usize;

/// The end of the text.
pub(super) const END: Id = 0;

/// What the model may write.
pub struct Grammar {
    nodes: Vec<Node>,
    root: Id,
}

enum Node {
    End,
    Byte(RangeInclusive<u8>, Id),
    Choice(Vec<Id>),
    Quote(Arc<str>, Id),
}

/// A node that waits for a byte or is the end, and for a quote the offset in its source.
type Place = (Id, usize);

/// How far a text has come in a grammar.
#[derive(Clone)]
pub struct Cursor<'g> {
    grammar: &'g Grammar,
    places: Vec<Place>,
}

impl Grammar {
    /// The grammar whose first node `build` returns.
    pub(super) fn new(build: impl FnOnce(&mut Self) -> Id) -> Self {
        let mut grammar = Self { nodes: vec![Node::End], root: END };
        grammar.root = build(&mut grammar);
        grammar
    }

    pub fn start(&self) -> Cursor<'_> {
        let mut places = Vec::new();
        self.enter(self.root, &mut places);
        Cursor { grammar: self, places }
    }

    pub(super) fn literal(&mut self, text: &str, next: Id) -> Id {
        text.bytes().rfold(next, |next, byte| self.add(Node::Byte(byte..=byte, next)))
    }

    /// One byte from any of `ranges`.
    pub(super) fn class(&mut self, ranges: &[RangeInclusive<u8>], next: Id) -> Id {
        let options: Vec<_> =
            ranges.iter().map(|it| self.add(Node::Byte(it.clone(), next))).collect();
        self.choice(options)
    }

    pub(super) fn choice(&mut self, options: impl Into<Vec<Id>>) -> Id {
        self.add(Node::Choice(options.into()))
    }

    /// Any number of `body`, which is given the node to come back to and must take a byte.
    pub(super) fn repeat(&mut self, body: impl FnOnce(&mut Self, Id) -> Id, next: Id) -> Id {
        let again = self.choice([next]);
        let body = body(self, again);
        if let Some(Node::Choice(options)) = self.nodes.get_mut(again) {
            options.push(body);
        }
        again
    }

    /// Whole words that stand together in `source`, with no NUL among them.
    pub(super) fn quote(&mut self, source: Arc<str>, next: Id) -> Id {
        self.add(Node::Quote(source, next))
    }

    fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds the places that `id` leads to without taking a byte.
    fn enter(&self, id: Id, places: &mut Vec<Place>) {
        match self.nodes.get(id) {
            Some(Node::Choice(options)) => options.iter().for_each(|&id| self.enter(id, places)),
            Some(Node::Quote(source, _)) => {
                let starts = source
                    .char_indices()
                    .filter(|&(at, it)| !it.is_whitespace() && is_edge(source, at));
                places.extend(starts.map(|(at, _)| (id, at)));
            }
            _ => places.push((id, 0)),
        }
    }

    /// The bytes that may come at a place.
    fn expects(&self, (id, offset): Place) -> Option<RangeInclusive<u8>> {
        match self.nodes.get(id)? {
            Node::Byte(range, _) => Some(range.clone()),
            Node::Quote(source, _) => {
                source.as_bytes().get(offset).filter(|&&it| it != 0).map(|&it| it..=it)
            }
            Node::End | Node::Choice(_) => None,
        }
    }

    /// Adds the places that follow once a place has had its byte.
    fn leave(&self, (id, offset): Place, places: &mut Vec<Place>) {
        match self.nodes.get(id) {
            Some(Node::Byte(_, next)) => self.enter(*next, places),
            Some(Node::Quote(source, next)) => {
                places.push((id, offset + 1));
                if is_edge(source, offset + 1) {
                    self.enter(*next, places);
                }
            }
            _ => {}
        }
    }
}

impl Cursor<'_> {
    pub fn advance(&mut self, bytes: &[u8]) {
        for byte in bytes {
            for place in std::mem::take(&mut self.places) {
                if self.grammar.expects(place).is_some_and(|range| range.contains(byte)) {
                    self.grammar.leave(place, &mut self.places);
                }
            }
            self.places.sort_unstable();
            self.places.dedup();
        }
    }

    pub fn allows(&self, bytes: &[u8]) -> bool {
        let mut ahead = self.clone();
        ahead.advance(bytes);
        !ahead.places.is_empty()
    }

    pub fn may_end(&self) -> bool {
        self.places.contains(&(END, 0))
    }

    /// Whether nothing more may come.
    pub fn is_over(&self) -> bool {
        self.places.iter().all(|&(id, _)| id == END)
    }

    /// The bytes that may come next, in order.
    pub fn next_bytes(&self) -> Vec<u8> {
        let mut bytes: Vec<_> =
            self.places.iter().filter_map(|&it| self.grammar.expects(it)).flatten().collect();
        bytes.sort_unstable();
        bytes.dedup();
        bytes
    }

    /// The text that must come next, and whether the grammar ends with it.
    pub fn forced(&self) -> (String, bool) {
        let (mut ahead, mut text) = (self.clone(), String::new());
        while let [byte @ 0..0x80] = *ahead.next_bytes()
            && !ahead.may_end()
            && !ahead.places.iter().any(|&it| ahead.is_quoting(it))
        {
            text.push(byte.into());
            ahead.advance(&[byte]);
        }
        (text, ahead.is_over())
    }

    /// Rules out quotes. A model that wants to write a value from elsewhere must not be pushed into
    /// quoting some other word instead.
    pub fn abandon_quotes(&mut self) {
        self.places = self.places.iter().copied().filter(|&it| !self.is_quoting(it)).collect();
    }

    fn is_quoting(&self, (id, _): Place) -> bool {
        matches!(self.grammar.nodes.get(id), Some(Node::Quote(..)))
    }
}

/// Whether `at` lies between two words. Scripts without spaces have an edge at every character.
fn is_edge(text: &str, at: usize) -> bool {
    let is_word = |letter: char| letter.is_ascii_alphanumeric();
    let halves = text.split_at_checked(at);
    halves.is_some_and(|(before, after)| !(before.ends_with(is_word) && after.starts_with(is_word)))
}
