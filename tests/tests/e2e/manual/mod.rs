//! The manual against the product: its links lead somewhere, and its examples work.

mod commands;
mod files;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// What the tests need of a Markdown file.
#[derive(Default)]
struct Page {
    path: PathBuf,
    /// Each fenced block, with its language.
    blocks: Vec<(String, String)>,
    inline_code: Vec<String>,
    links: Vec<String>,
    headings: Vec<String>,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

impl Page {
    fn all() -> Vec<Self> {
        let files = [root(), &root().join("docs")].map(|folder| fs::read_dir(folder).unwrap());
        let paths = files.into_iter().flatten().map(|file| file.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(Self::read).collect()
    }

    fn read(path: impl AsRef<Path>) -> Self {
        let mut page = Self { path: root().join(path), ..Self::default() };
        let (markdown, mut text) = (fs::read_to_string(&page.path).unwrap(), String::new());
        let mut language = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.to_string(), String::new());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Text(part) => text += &part,
                Event::Code(part) => {
                    text += &part;
                    page.inline_code.push(part.to_string());
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                _ => {}
            }
        }
        page
    }

    fn blocks(&self, language: &str) -> Vec<&str> {
        self.blocks.iter().filter(|(it, _)| it == language).map(|(_, text)| &**text).collect()
    }

    /// The lines of its shell examples, without comments.
    fn shell_lines(&self) -> Vec<String> {
        let joined = self.blocks("sh").concat().replace("\\\n", " ");
        let lines = joined.lines().map(|line| line.split(" # ").next().unwrap().trim());
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
    }

    /// Whether a heading has this name in a link, as GitHub spells it.
    fn has_anchor(&self, anchor: &str) -> bool {
        self.headings.iter().any(|heading| {
            let kept = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
            kept.to_lowercase().replace(' ', "-") == anchor
        })
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !path.exists() || !(anchor.is_empty() || Page::read(path).has_anchor(anchor)) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let links = Page::read("README.md").links;
    for Page { path, .. } in Page::all().iter().filter(|page| !page.path.ends_with("README.md")) {
        assert!(links.iter().any(|link| root().join(link) == *path), "{}", path.display());
    }
}
