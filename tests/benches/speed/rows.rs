//! Rows a minute through `cloister batch` on the embedded model, beside `llama-server` on the same
//! weights and threads. `docs/embedded-model.md` has the variables that it reads.

use std::fs;

use cloister_protocol::schema::Schema;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::llama::{self, GUIDANCE, Server, setting};
use crate::measure::{Processes, timed};
use crate::report::{Targets, table};

/// The slots and further options of each set-up. A unified cache only slows it down.
const SETUPS: &str = "1; 4 -no-kvu -fa off; 8 -no-kvu -fa off";
const TEXT_TOKENS: u32 = 16;

const FIELDS: &str = r#"

Give your final answer as a JSON object with these fields:
- category ("delivery" or "billing" or "defect" or "other")
- sentiment ("calm" or "annoyed" or "angry")
- wants_refund (true or false)
- priority (integer of 1 to 5)"#;

/// The schema without white space. `llama-server` lets the model indent its JSON, which costs it
/// twice the tokens, unless it is given this instead.
const COMPACT: &str = r#"root ::= "{\"category\":\"" ("delivery" | "billing" | "defect" | "other") "\",\"sentiment\":\"" ("calm" | "annoyed" | "angry") "\",\"wants_refund\":" ("true" | "false") ",\"priority\":" [1-5] "}""#;

/// With the guidance, about 400 tokens.
const PROMPT: &str = "You sort the messages that reach the support desk of an online shop for \
household goods. Read each message as a whole before you decide anything about it. A message is \
about delivery if a parcel is late, lost, left in the wrong place or handed to the wrong door. It is \
about billing if the customer was charged twice, was charged a wrong amount, has no invoice or is \
still waiting for money that we promised. It is about a defect if the goods arrived broken, lack a \
part or stopped working within the time of the warranty. Anything else, such as praise or a question \
about a product, is none of these. Judge the mood by the words that the customer uses and not by how \
bad the problem seems to you. A customer who only states the facts is calm, one who complains or has \
written before is annoyed, and one who threatens to leave or to go to court is angry. A customer \
wants a refund only if the message asks for money back; asking for a repair or for a new item does \
not count. The most urgent messages are those in which somebody could be hurt, followed by those in \
which we hold money that is not ours. A late parcel is of middling urgency unless the customer needs \
it by a certain day. Questions and praise can wait until the rest is done. Do not guess at facts that \
the message does not give, do not promise anything on behalf of the shop, and do not apologise. \
Your note is read by a colleague who has little time and who will see the message as well, so keep \
it short and plain, and leave out greetings. Say in one sentence what the customer needs.\n\n\
Message: {message}";

#[derive(Clone, Copy, PartialEq)]
enum Answers {
    Text,
    Schema,
    /// As `Schema`, by the grammar [`COMPACT`].
    Compact,
}

/// Seconds on the clock, and of the processor. The second hold up on a busy machine, as long as
/// there is one thread: several spin while they wait for each other.
type Time = [f64; 2];

pub async fn run(targets: &mut Targets) {
    let model = setting("BENCH_MODEL", "smollm2-135m-instruct");
    let messages = Vec::from_iter((0..setting("BENCH_ROWS", "256").parse().unwrap()).map(message));

    let rows = format!("{} rows on {model}", messages.len());
    table(&format!("Answers, {rows} | Program | Rows a minute | Rows a CPU minute"));
    for (name, kinds, target) in [
        ("Free text", &[Answers::Text][..], 1.0),
        ("Schema", &[Answers::Schema, Answers::Compact], 2.0),
    ] {
        let report = |program: &str, time: Time| {
            let [rate, by_cpu] = time.map(|seconds| messages.len() as f64 * 60.0 / seconds);
            println!("| {name} | {program} | {rate:.1} | {by_cpu:.1} |");
            rate
        };
        let ours = report("`cloister batch`", cloister(&model, &messages, kinds[0]).await);
        let mut best = 0.0_f64;
        for &answers in kinds {
            for setup in setting("BENCH_SETUPS", SETUPS).split(';').map(str::trim) {
                let time = llama(Server::start(&model, setup).await, &messages, answers).await;
                let how = if answers == Answers::Compact { ", compact grammar" } else { "" };
                best = best.max(report(&format!("`llama-server -np {setup}`{how}"), time));
            }
        }
        targets.add(
            &format!("Embedded rows a minute, {}", name.to_lowercase()),
            [format!("{ours:.1}, {:.2} times", ours / best), format!("`llama-server`, {best:.1}")],
            &format!("{target} times"),
            ours >= target * best,
        );
    }
}

async fn time(process: Processes, work: impl Future<Output = ()>) -> Time {
    let before = process.cpu();
    [timed(work).await, process.cpu() - before].map(|time| time.as_secs_f64())
}

/// The time of the whole command, on an enclave that has read nothing yet.
async fn cloister(model: &str, messages: &[String], answers: Answers) -> Time {
    let mut world = llama::enclave(model).await;
    fs::write(world.path("in.csv"), format!("message\n\"{}\"\n", messages.join("\"\n\""))).unwrap();
    fs::write(world.path("schema.json"), schema().to_string()).unwrap();
    let mut command = world.cloister(&["batch", "in.csv", "--prompt", PROMPT, "--out", "out.csv"]);
    match answers {
        Answers::Text => command.args(["--max-tokens", &TEXT_TOKENS.to_string()]),
        Answers::Schema | Answers::Compact => command.args(["--schema", "schema.json"]),
    };
    let run = async {
        let output = command.output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    time(Processes(world.up().processes("cloister-enclave\0")), run).await
}

/// The time of all requests.
async fn llama(mut server: Server, messages: &[String], answers: Answers) -> Time {
    let schema = Schema::try_from(schema()).unwrap();
    let ask = async |message: &String| {
        let reply = server.caller.chat(request(message, answers).to_string()).await;
        let reply: Value = reply.json().await.unwrap();
        let text = reply["choices"][0]["message"]["content"].as_str().unwrap();
        if answers != Answers::Text {
            schema.check(&text.parse().unwrap()).unwrap();
        }
    };
    let run = stream::iter(messages).for_each_concurrent(server.slots, ask);
    let time = time(Processes::child(&server.child), run).await;
    server.child.kill().await.unwrap();
    time
}

fn request(message: &str, answers: Answers) -> Value {
    let system = [GUIDANCE, if answers == Answers::Text { "" } else { FIELDS }].concat();
    let user = PROMPT.replace("{message}", message);
    let (key, value) = match answers {
        Answers::Text => ("max_tokens", TEXT_TOKENS.into()),
        Answers::Schema => {
            ("response_format", json!({ "type": "json_object", "schema": schema() }))
        }
        Answers::Compact => ("grammar", COMPACT.into()),
    };
    json!({
        "messages": [{ "role": "system", "content": system }, { "role": "user", "content": user }],
        "temperature": 0,
        key: value,
    })
}

fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "category": { "enum": ["delivery", "billing", "defect", "other"] },
            "sentiment": { "enum": ["calm", "annoyed", "angry"] },
            "wants_refund": { "type": "boolean" },
            "priority": { "type": "integer", "minimum": 1, "maximum": 5 },
        },
        "required": ["category", "sentiment", "wants_refund", "priority"],
        "additionalProperties": false,
    })
}

/// About 25 tokens, with nothing to hide. Its number comes first, so that rows share little of it.
fn message(row: usize) -> String {
    let pick = |options: &[&'static str]| options[row % options.len()];
    let item = pick(&["kettle", "lamp", "rug", "toaster", "mirror", "kitchen scale", "fan"]);
    let trouble = pick(&[
        "has still not arrived",
        "came with a crack in it",
        "was charged to my card twice",
        "stopped working after a week",
        "looks even better than the picture",
    ]);
    let wish = pick(&["Please look into it.", "I want my money back.", "What happens now?"]);
    format!("{} days ago I ordered a {item}, and it {trouble}. {wish}", 10 + row * 37 % 89)
}
