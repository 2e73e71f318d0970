//! The manual's commands. Those that need a cloud or another server are only checked for their
//! names, and so is a line with a word in capitals, which the reader is to fill in.

use std::collections::HashMap;
use std::fs;
use std::process::Stdio;

use cloister_tests::{MANIFEST, Proxy, Service, World, program, run, target_folder};
use serde_json::json;
use tokio::process::Command;

use super::{Page, root};
use crate::chat;

const PROGRAMS: [&str; 3] = ["cloister", "cloister-host", "cloister-enclave"];
const SERVICES: [&str; 4] =
    ["cloister up ", "cloister proxy", "cloister console", "cloister keeper --"];

/// The `--help` of each command that has been asked for.
#[derive(Default)]
struct Helps(HashMap<Vec<String>, String>);

impl Helps {
    async fn of(&mut self, command: &[String]) -> &str {
        if !self.0.contains_key(command) {
            let ran = run(program(&command[0]).args(&command[1..]).arg("--help")).await;
            self.0.insert(command.into(), ran.ok().into());
        }
        &self.0[command]
    }

    /// The first subcommand or option in `line` that its program does not have.
    async fn unknown<'l>(&mut self, line: &'l str) -> Option<&'l str> {
        let own = line.split(" | ").next()?.split(" && ").next()?;
        let mut words = own.split([' ', '[', ']']).filter(|word| !word.is_empty());
        let mut command = vec![words.next().filter(|it| PROGRAMS.contains(it))?.to_owned()];
        let mut may_descend = true;
        for word in words.filter_map(|word| word.split(['|', '=']).next()) {
            let help = self.of(&command).await;
            let is_word = word.chars().all(|c| c.is_ascii_lowercase());
            may_descend &= is_word && help.contains("\nCommands:");
            let is_known = match may_descend {
                true => help.contains(&format!("\n  {word} ")),
                false => {
                    !word.starts_with("--") || help.split([' ', '\n', '[']).any(|it| it == word)
                }
            };
            if !is_known {
                return Some(word);
            }
            command.extend(may_descend.then(|| word.to_owned()));
        }
        None
    }
}

#[tokio::test]
async fn every_command_and_option_that_it_names_is_there() {
    let (mut helps, mut unknown) = (Helps::default(), Vec::new());
    assert_eq!(helps.unknown("cloister audit verify FILE [--nonesuch]").await, Some("--nonesuch"));
    assert_eq!(helps.unknown("cloister audit nonesuch").await, Some("nonesuch"));
    for page in Page::all() {
        for line in page.shell_lines().iter().chain(&page.inline_code) {
            let word = helps.unknown(line).await;
            unknown.extend(word.map(|word| format!("{}: {word} in {line}", page.path.display())));
        }
    }
    assert!(unknown.is_empty(), "{unknown:#?}");
}

/// A reader who types the lines of a page into a shell, in the folder of `world`.
struct Reader<'w> {
    world: &'w World,
    exports: String,
    services: Vec<Service>,
    /// What each line printed.
    printed: Vec<String>,
}

impl<'w> Reader<'w> {
    fn new(world: &'w World) -> Self {
        std::os::unix::fs::symlink(root().join("examples"), world.path("examples")).unwrap();
        fs::copy(root().join("examples/shop/tickets.csv"), world.path("tickets.csv")).unwrap();
        Self { world, exports: String::new(), services: Vec::new(), printed: Vec::new() }
    }

    /// Types each line that is whole, without what is optional. A service gets a free port.
    async fn type_in(&mut self, line: &str) {
        let line: String = line.split(['[', ']']).step_by(2).collect();
        let is_blank = |word: &str| word.len() > 1 && word.chars().all(|c| c.is_ascii_uppercase());
        if line.starts_with("export ") {
            self.exports += &format!("{line}\n");
        } else if SERVICES.iter().any(|service| line.starts_with(service)) {
            let line = line.split(" --listen").next().unwrap();
            let mut shell = self.shell(&format!("{line} --listen 127.0.0.1:0"));
            self.services.push(self.world.service(&mut shell).await);
        } else if line.starts_with("cloister ") && !line.split(' ').any(is_blank) {
            self.printed.push(run(&mut self.shell(&line)).await.ok().into());
        }
    }

    fn shell(&self, line: &str) -> Command {
        let (owner, mut shell) = (self.world.owner(&[]), Command::new("bash"));
        let set = owner.as_std().get_envs().filter_map(|(name, value)| Some((name, value?)));
        let path = format!("PATH='{}':$PATH", target_folder().display());
        shell.arg("-c").arg(format!("{path}\n{}exec {line}", self.exports));
        shell.envs(set).env_remove("CLOISTER_TOKEN").current_dir(self.world.path(""));
        shell.stdin(Stdio::null()).kill_on_drop(true);
        shell
    }
}

#[tokio::test]
async fn the_readme_takes_a_newcomer_from_an_empty_folder_to_answers() {
    let world = World::prepare(MANIFEST).await;
    let mut reader = Reader::new(&world);
    fs::remove_file(world.path("manifest.toml")).unwrap();
    for line in Page::read("README.md").shell_lines() {
        reader.type_in(&line).await;
        if line.starts_with("cloister init") {
            // The mock, which repeats what it reads, stands in for the large default model.
            let model =
                format!("[model]\nurl = '{}/v1'\nname = 'm'\nca = 'ca.pem'", world.mock_url());
            let written = fs::read_to_string(world.path("manifest.toml")).unwrap();
            fs::write(world.path("manifest.toml"), format!("{written}\n{model}")).unwrap();
        }
    }

    assert!(reader.printed.contains(&"Write a short note to ana@example.org".into()));
    assert!(fs::read_to_string(world.path("replies.csv")).unwrap().contains("Reply to Zhang Wei"));
    let read = json!(world.mock.model.bodies()).to_string();
    assert!(read.contains("[EMAIL_1]") && !read.contains("ana@") && !read.contains("Zhang"));
}

#[tokio::test]
async fn the_examples_of_the_pages_run() {
    let world = World::with(&format!("transcripts = 'masked'\n{MANIFEST}")).await;
    let mut reader = Reader::new(&world);
    let measurement = world.profile().measurement.to_string();
    for page in ["audit", "batches", "calls", "console", "keeper", "review"] {
        let before = reader.printed.len() + reader.services.len();
        for line in Page::read(format!("docs/{page}.md")).shell_lines() {
            // That one needs a model that judges.
            if !line.starts_with("cloister lists suggest") {
                reader.type_in(&line.replace("HEX", &measurement)).await;
            }
        }
        assert!(reader.printed.len() + reader.services.len() > before, "{page} has no example");
    }
}

#[tokio::test]
async fn the_proxys_python_examples_run() {
    let world = World::start().await;
    let proxy = Proxy::start(&world).await;
    let (url, body) = ("/v1/chat/completions", chat(&["Call 13800138000"]));
    let request = json!({ "custom_id": "a", "method": "POST", "url": url, "body": body });
    fs::write(world.path("requests.jsonl"), request.to_string()).unwrap();
    let examples = Page::read("docs/proxy.md").blocks("python").concat();
    let examples = examples.replace("http://127.0.0.1:8080/v1", &proxy.service.address);
    let start = "import openai, os, sys, time\ntoken = sys.argv[2]\nos.chdir(sys.argv[3])";
    let (script, folder) = (world.path("examples.py"), world.path(""));
    fs::write(&script, format!("{start}\n{examples}")).unwrap();

    proxy.python(script.to_str().unwrap(), &[folder.to_str().unwrap()]).await;

    assert!(fs::read_to_string(world.path("answers.jsonl")).unwrap().contains("Call 13800138000"));
}
