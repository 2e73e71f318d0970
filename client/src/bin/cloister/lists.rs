//! `cloister lists`.

use cloister::Profile;
use cloister::review::{Action, Change, Entry, List, Lists, Mark};
use cloister_protocol::manifest::Manifest;
use cloister_protocol::toml_file::suggestion;

use crate::exit::Exit;
use crate::policy::named;
use crate::terminal::{self, date, one_line};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the marks, and the model's suggestions.
    Show {
        /// Print {"manifest", "marks", "suggestions"}.
        #[arg(long)]
        json: bool,
    },
    /// Mark something as sensitive. Stored turns that this locks are erased for good.
    Add(Target),
    /// End a mark for turns to come. Nothing is unlocked.
    Remove(Target),
    /// Have the model suggest marks. They have no effect until you add them.
    Suggest,
    /// Turn a suggestion down.
    Dismiss(Target),
}

#[derive(clap::Args)]
pub struct Target {
    #[arg(value_parser = named::<List>(), ignore_case = true)]
    list: List,
    name: String,
    /// Why. It goes into the audit log.
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub async fn run(command: Command, profile: Profile) -> Result<(), Exit> {
    let (client, token) = crate::sign_in(profile).await?;
    let review = client.review(&token);
    let (action, Target { list, name, reason }, done) = match command {
        Command::Show { json: true } => {
            return Ok(terminal::json(&review.lists().await?)?);
        }
        Command::Show { json: false } => return show(&review.lists().await?),
        Command::Suggest => return show(&review.suggest().await?),
        Command::Add(target) => (Action::Add, target, "added"),
        Command::Remove(target) => (Action::Remove, target, "removed"),
        Command::Dismiss(target) => (Action::Dismiss, target, "dismissed"),
    };
    let mark = Mark { list, name };
    review.change(Change { action, mark: mark.clone(), reason }).await?;
    if action == Action::Add {
        note_if_unknown(client.enclave().bundle.manifest(), &mark);
    }
    Ok(terminal::line(format_args!("{done} {}", spelled(&mark)))?)
}

/// It may be a client's tool or an earlier manifest's, and so is no error.
fn note_if_unknown(manifest: &Manifest, mark: &Mark) {
    let names = manifest.names(mark.list);
    if !matches!(mark.list, List::User | List::Word) && !names.contains(&mark.name.trim()) {
        let hint = suggestion(&mark.name, names.iter().copied());
        terminal::notice(format_args!("note: the manifest has no {}{hint}", spelled(mark)));
    }
}

fn show(Lists { manifest, marks, suggestions }: &Lists) -> Result<(), Exit> {
    let entry = |Entry { mark, reason, by, time }: &Entry, how| {
        format!(
            "{}: {how} {} at {}: {}",
            spelled(mark),
            one_line(by),
            date(*time),
            one_line(reason)
        )
    };
    let lines: Vec<_> =
        (manifest.iter().map(|mark| format!("{}: marked in the manifest", spelled(mark))))
            .chain(marks.iter().map(|it| entry(it, "marked by")))
            .chain(suggestions.iter().map(|it| entry(it, "not marked; the model suggested it to")))
            .collect();
    if lines.is_empty() {
        terminal::notice("Nothing is marked or suggested.");
    }
    Ok(lines.iter().try_for_each(terminal::line)?)
}

fn spelled(Mark { list, name }: &Mark) -> String {
    format!("{} {}", <&str>::from(*list), one_line(name))
}
