//! `cloister transcripts`.

use cloister::Profile;
use cloister::review::{Call, Conversation, Review, Summary, Turn};
use cloister_protocol::manifest::Transcripts;

use crate::exit::Exit;
use crate::terminal::{self, date, one_line};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List conversations, the latest first.
    List {
        /// Only those whose user, or a readable question or answer, has this text.
        #[arg(long, value_name = "TEXT", default_value = "")]
        search: String,
        /// How many at most.
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Print an array of {"id", "user", "time", "turns", "has_locked_turns", "opening"}.
        #[arg(long)]
        json: bool,
    },
    /// Show one conversation.
    Show {
        /// Its id, or the name that its user gave it.
        conversation: String,
        /// Print {"id", "user", "has_locked_turns", "turns": [{"locked", "question", "answer", …}]}.
        #[arg(long)]
        json: bool,
    },
    /// Print every conversation as a line of JSON, the latest first.
    Export {
        /// Only those whose user, or a readable question or answer, has this text.
        #[arg(long, value_name = "TEXT", default_value = "")]
        search: String,
    },
}

pub async fn run(command: Command, profile: Profile) -> Result<(), Exit> {
    let (client, token) = crate::sign_in(profile).await?;
    if client.enclave().bundle.manifest().transcripts == Transcripts::None {
        terminal::notice(
            "note: this manifest keeps no transcripts; `transcripts = \"masked\"` would",
        );
    }
    let review = client.review(&token);
    match command {
        Command::List { search, limit, json } => {
            let mut found = Vec::new();
            each(review, &search, limit, async |summary| {
                found.push(summary);
                Ok(())
            })
            .await?;
            match json {
                true => terminal::json(&found)?,
                false => found.iter().map(summary).try_for_each(terminal::line)?,
            }
            Ok(())
        }
        Command::Show { conversation, json } => {
            print(&review.conversation(&conversation).await?, json)
        }
        Command::Export { search } => {
            let export =
                async |it: Summary| print(&review.conversation(&it.id.to_string()).await?, true);
            each(review, &search, usize::MAX, export).await
        }
    }
}

async fn each(
    review: Review<'_>,
    search: &str,
    mut left: usize,
    mut take: impl AsyncFnMut(Summary) -> Result<(), Exit>,
) -> Result<(), Exit> {
    let mut before = None;
    loop {
        let page = review.conversations(before, search).await?;
        for summary in page.items.into_iter().take(left) {
            left -= 1;
            take(summary).await?;
        }
        before = page.next;
        if before.is_none() || left == 0 {
            return Ok(());
        }
    }
}

fn summary(Summary { id, user, time, turns, has_locked_turns, opening }: &Summary) -> String {
    let locked = if *has_locked_turns { ", some locked" } else { "" };
    one_line(&format!("{id}  {}  {user}  turns: {turns}{locked}  {opening}", date(*time)))
}

fn print(conversation: &Conversation, json: bool) -> Result<(), Exit> {
    if json {
        return Ok(terminal::json(conversation)?);
    }
    let Conversation { id, user, has_locked_turns, turns } = conversation;
    terminal::line(format_args!("Conversation {id} of {}", one_line(user)))?;
    if *has_locked_turns {
        terminal::line("It has locked turns, at which later ones may hint.")?;
    }
    let lines = (1..).zip(turns).flat_map(|(number, it)| turn(number, it));
    Ok(lines.map(|line| one_line(&line)).try_for_each(terminal::line)?)
}

fn turn(number: usize, turn: &Turn) -> Vec<String> {
    let Turn { time, locked, question, answer, environment, outcome, skills, calls, .. } = turn;
    let locked = if *locked { ", locked" } else { "" };
    let mut lines = vec![
        String::new(),
        format!("Turn {number}, {}, {environment}: {outcome}{locked}", date(*time)),
    ];
    for skill in skills {
        let facts = [&skill.version, &skill.publisher].into_iter().flatten();
        lines.push(
            facts.fold(format!("  skill:    {}", skill.name), |line, fact| {
                format!("{line}, {fact}")
            }),
        );
    }
    lines.extend((!turn.context.is_empty()).then(|| format!("  context:  {}", turn.context)));
    lines.push(format!("  question: {question}"));
    for Call { tool, outcome, arguments, result, .. } in calls {
        let tool = tool.as_deref().unwrap_or("(no such tool)");
        lines.extend([
            format!("  call:     {tool} {arguments}"),
            format!("            {outcome}: {result}"),
        ]);
    }
    lines.push(format!("  answer:   {answer}"));
    lines
}
