//! Measures the gate with 100 tools on one core: with roles alone, with a Cedar policy, and with
//! skills too. Fails if a target is missed. An argument sets the number of rounds.

mod verdicts;

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant, SystemTime};

use cloister_privacy::policy::{Access, Policy};
use cloister_privacy::{Conversation, Detector, Gate, ProposedCall};
use cloister_protocol::SecretKey;
use cloister_protocol::api::{History, Message, Question, Role};
use cloister_protocol::manifest::Manifest;
use cloister_protocol::token::User;

use verdicts::Verdicts;

const TARGET: Duration = Duration::from_micros(50);
const TOOLS: usize = 100;

const QUESTION: &str = "Tell Ana Ruiz at ana@example.com about topic9, please.";
const ARGUMENTS: &str = r#"{"to": "[EMAIL_1]", "body": "Dear [PERSON_1], it is on its way."}"#;

const CEDAR: &str = r#"
permit (principal in Role::"support", action == Action::"read", resource);
permit (principal in Role::"support", action == Action::"write", resource)
    when { principal.hasTag("team") && principal.getTag("team") == "shop" };
permit (principal in Role::"admin", action, resource);
forbid (principal, action, resource) when { resource.sensitive } unless { principal in Role::"hr" };
forbid (principal, action == Action::"write", resource)
    when { resource.risk == Risk::"high" && (context.hour < 8 || context.weekday == Day::"sunday") };
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let rounds = std::env::args().skip(1).find_map(|it| it.parse().ok()).unwrap_or(2000);
    println!(
        "| Rules | A call | A turn's offer | A user's first offer | {TARGET:?} for the first two |"
    );
    println!("|---|---|---|---|---|");
    let mut verdicts = Verdicts::default();
    for (name, has_policy, has_skills) in
        [("roles", false, false), ("Cedar", true, false), ("Cedar, 10 skills", true, true)]
    {
        let [call, offer, first] = measure(&manifest(has_policy, has_skills)?, rounds)?;
        let verdict = verdicts.judge(call.max(offer) <= TARGET);
        println!("| {name} | {call:.1?} | {offer:.1?} | {first:.1?} | {verdict} |");
    }
    verdicts.finish()
}

fn manifest(has_policy: bool, has_skills: bool) -> Result<Manifest, Box<dyn Error>> {
    let mut text = format!("name = 'bench'\n{}\n", if has_policy { "policy = 'p'" } else { "" });
    for n in 0..TOOLS {
        text += &format!(
            "[tools.tool{n}]\nurl = 'https://tools.example/{n}'\nroles = ['admin', 'support']\n\
             args.to = {{ accepts = ['EMAIL'] }}\nargs.body = {{ accepts = ['PERSON'], text = true }}\n"
        );
    }
    for skill in (0..10).filter(|_| has_skills) {
        let tools: Vec<_> =
            (0..TOOLS).filter(|n| n % 10 == skill).map(|n| format!("tool{n}")).collect();
        text += &format!("[skills.skill{skill}]\ntools = {tools:?}\nwords = ['topic{skill}']\n");
    }
    let mut manifest = Manifest::parse(&text)?;
    manifest.take_in(&[("p".into(), CEDAR.into())].into())?;
    Ok(manifest)
}

/// The time to decide a call to the last tool, to choose a turn's tools, and to choose them for a
/// user of whom nothing is remembered.
fn measure(manifest: &Manifest, rounds: usize) -> Result<[Duration; 3], Box<dyn Error>> {
    let (policy, detector) = (&Policy::new(manifest)?, Detector::default());
    let question = Question {
        name: None,
        messages: vec![Message { role: Role::User, text: QUESTION.into() }],
        history: History::InMessages,
        secret: SecretKey::generate()?,
        options: Default::default(),
        tools: Default::default(),
    };
    let tool = format!("tool{}", TOOLS - 1);
    let call = ProposedCall { id: "1".into(), tool, arguments: ARGUMENTS.into() };
    let (mut calls, mut offers, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..rounds {
        let attrs = [("team".into(), "shop".into())].into();
        let user = User { name: format!("user{round}"), roles: vec!["support".into()], attrs };
        let access = Access { manifest, policy, user: &user, clock: &SystemTime::now() };
        let mut turn = Conversation::default().begin(manifest, &detector, &question)?;
        timed(&mut firsts, || Gate::among(&manifest.tools, access, &turn));
        let gate = timed(&mut offers, || Gate::among(&manifest.tools, access, &turn));
        turn.begin_call(&call);
        timed(&mut calls, || gate.release(&call, &mut turn))?;
    }
    Ok([calls, offers, firsts].map(|mut times| {
        times.sort();
        times.get(rounds / 2).copied().unwrap_or_default()
    }))
}

fn timed<T>(times: &mut Vec<Duration>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = black_box(work());
    times.push(start.elapsed());
    result
}
