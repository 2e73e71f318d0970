//! Steps that run together on the toy model, one decode at a time. Work is counted in tokens read
//! and in decodes, which is what timing could show.

use std::num::NonZeroU32;

use cloister_protocol::api::{Finish, Sampling};
use llama_cpp_2::model::LlamaModel;
use tokio::sync::mpsc::{self, UnboundedReceiver};

use super::toy::{self, CHATML};
use super::*;
use crate::Priority::{self, Question, Row};
use crate::Reply;
use crate::embedded::engine::Engine;
use crate::embedded::job::{Event, Job};
use crate::embedded::structure::Structures;

static MODEL: LazyLock<LlamaModel> = LazyLock::new(|| toy::model(CHATML));
static NO_TOOLS: LazyLock<Manifest> = LazyLock::new(|| Manifest::parse("name = 'x'").unwrap());

const ANSWER_TOKENS: u32 = 8;

struct Rig(Engine<'static>);

struct Step(UnboundedReceiver<Event>);

impl Rig {
    fn new(context: u32, rows: usize) -> Self {
        Self(Engine::new(&MODEL, NonZeroU32::new(context), rows).unwrap())
    }

    fn roomy() -> Self {
        Self::new(4096, 16)
    }

    fn add(&mut self, prompt: &Prompt<'_>, priority: Priority, limit: u32) -> Step {
        let structure = prompt.schema().map(|it| Structures::default().of(it, priority).unwrap());
        let sampling =
            Sampling { max_completion_tokens: NonZeroU32::new(limit), ..Sampling::default() };
        let (events, step) = mpsc::unbounded_channel();
        self.0.add(Job::new(prompt, structure, sampling, priority, events).unwrap());
        Step(step)
    }

    fn ask(&mut self, text: &str, priority: Priority) -> Step {
        self.add(&plain(text, None), priority, ANSWER_TOKENS)
    }

    /// Runs until all is done, and returns how many decodes that took.
    fn finish(&mut self) -> usize {
        (0..10_000).find(|_| !self.0.work()).unwrap()
    }

    fn run_until(&mut self, step: &Step) -> usize {
        (0..10_000).find(|_| step.0.is_closed() || !self.0.work()).unwrap()
    }

    /// The tokens that are read until the step that `work` adds is done.
    fn cost(&mut self, work: impl FnOnce(&mut Self) -> Step) -> u64 {
        let (before, step) = (self.0.memory.read, work(self));
        self.run_until(&step);
        self.0.memory.read - before
    }
}

impl Step {
    fn end(mut self) -> (String, Reply) {
        let mut text = String::new();
        loop {
            match self.0.try_recv().unwrap() {
                Event::Text(part) => text += &part,
                Event::Done(reply) => return (text, reply.unwrap()),
            }
        }
    }
}

fn plain(text: &str, schema: Option<Schema>) -> Prompt<'static> {
    let question = question_of(text, Options { schema, ..Options::default() });
    let turn = Conversation::default().begin(&NO_TOOLS, &Default::default(), &question).unwrap();
    turn.prompt(&gate(&NO_TOOLS, &turn))
}

/// Rows of different lengths that start alike.
fn rows() -> Vec<String> {
    let row =
        |at: usize| format!("sort 0012: {at}{} {}", 7_u64.pow(at as u32 + 1), "x".repeat(30 + at));
    (0..8).map(row).collect()
}

/// Checks that each of the rows gets the answer to its own text.
#[track_caller]
fn check_rows(rig: &mut Rig, limit: u32, meanwhile: impl FnOnce(&mut Rig)) {
    let steps = Vec::from_iter(rows().iter().map(|row| rig.add(&plain(row, None), Row(1), limit)));
    meanwhile(rig);
    rig.finish();
    let answers = Vec::from_iter(steps.into_iter().map(|step| step.end().0));
    assert_eq!(answers, Vec::from_iter(rows().iter().map(|row| toy::answer(row, limit))));
}

#[test]
fn rows_share_their_start_and_their_decodes_but_not_their_text() {
    let mut single = Rig::roomy();
    let _step = single.ask(&rows()[7], Row(1));
    let (decodes, cells) = (single.finish(), single.0.memory.read);

    let mut rig = Rig::roomy();
    check_rows(&mut rig, ANSWER_TOKENS, |rig| assert!(rig.finish() < 2 * decodes));
    assert!(rig.0.memory.read < 3 * cells, "{} for eight, {cells} for one", rig.0.memory.read);
}

#[test]
fn rows_wait_for_a_slot_or_for_cells() {
    check_rows(&mut Rig::new(4096, 0), ANSWER_TOKENS, |_| {});
    check_rows(&mut Rig::new(350, 16), ANSWER_TOKENS, |_| {});
}

#[test]
fn rows_that_outgrow_the_context_together_are_read_again() {
    let read = [512, 4096].map(|context| {
        let mut rig = Rig::new(context, 16);
        check_rows(&mut rig, 150, |_| {});
        rig.0.memory.read
    });
    assert!(read[0] > read[1], "{read:?}");
}

#[test]
fn a_question_takes_as_many_decodes_during_a_batch_as_without() {
    // The second has no slot to spare, and the third no cells.
    for (context, slots) in [(4096, 16), (4096, 0), (512, 16)] {
        let text = "why03".repeat(40);
        let mut idle = Rig::new(context, slots);
        idle.cost(|rig| rig.ask("warm up", Question));
        let step = idle.ask(&text, Question);
        let expected = (idle.run_until(&step), toy::answer(&text, ANSWER_TOKENS));

        check_rows(&mut Rig::new(context, slots), ANSWER_TOKENS, |rig| {
            (0..9).for_each(|_| assert!(rig.0.work()));
            let step = rig.ask(&text, Question);
            assert_eq!((rig.run_until(&step), step.end().0), expected);
        });
    }
}

#[test]
fn a_step_may_fill_the_whole_context_beside_others() {
    check_rows(&mut Rig::new(512, 16), ANSWER_TOKENS, |rig| {
        let step = rig.add(&plain(&"why?".repeat(50), None), Row(2), 1000);
        rig.finish();
        let Reply { finish, usage, .. } = step.end().1;
        assert_eq!((finish, usage.prompt_tokens + usage.completion_tokens), (Finish::Length, 512));
    });
}

#[test]
fn a_dropped_step_frees_its_slot_at_the_next_decode() {
    let mut rig = Rig::new(4096, 0);
    for _ in 0..10 {
        let step = rig.add(&plain("go on", None), Row(1), 500);
        assert!(rig.0.work() && rig.0.work());
        drop(step);
        assert!(!rig.0.work());
    }
    check_rows(&mut rig, ANSWER_TOKENS, |_| {});
}

#[test]
fn guessing_the_text_of_another_owner_saves_no_work() {
    let [secret, wrong] = ["the merger is off", "our budget is cut"].map(|it| it.repeat(4));
    let guess = |victim, guesser, is_running: bool| {
        [&secret, &wrong].map(|guess| {
            let mut rig = Rig::roomy();
            let step = rig.add(&plain(&secret, None), victim, 200);
            match is_running {
                true => while step.0.is_empty() && rig.0.work() {},
                false => drop(rig.finish()),
            }
            rig.cost(|rig| rig.ask(guess, guesser))
        })
    };
    for is_running in [true, false] {
        for (victim, guesser) in
            [(Row(1), Row(2)), (Row(1), Question), (Question, Row(1)), (Question, Question)]
        {
            let [right, wrong] = guess(victim, guesser, is_running);
            assert_eq!(right, wrong, "{victim:?} by {guesser:?}");
        }
        let [right, wrong] = guess(Row(1), Row(1), is_running);
        assert!(right + 60 < wrong);
    }
}

#[test]
fn everyone_shares_the_cells_of_the_tools_and_the_answer_those_of_the_call() {
    let mut rig = Rig::roomy();
    let first = rig.add(&prompt(&asked(QUESTION)), Question, 1);
    let second = rig.add(&prompt(&asked("And who are you?")), Question, 1);
    rig.finish();
    let read = [first, second].map(|step| u64::from(step.end().1.usage.prompt_tokens));
    assert!(rig.0.memory.read < read[0] + read[1] / 3, "{} of {read:?}", rig.0.memory.read);
}

#[test]
fn a_conversation_with_a_call_or_a_batch_does_not_read_its_messages_again() {
    let run = |rig: &mut Rig, priority| {
        let step = rig.add(&prompt(&looked_up()), priority, 1);
        rig.finish();
        step.end()
    };
    for priority in [Question, Row(1)] {
        let mut rig = Rig::roomy();
        let (first, _) = run(&mut rig, priority);
        let before = rig.0.memory.read;
        assert_eq!(run(&mut rig, priority).0, first);
        let again = rig.0.memory.read - before;
        assert!(again < 300, "{again} of {before} tokens for {priority:?}");
    }
}

#[test]
fn forced_text_takes_no_decode_and_the_last_of_it_is_not_read() {
    let run = |name: &str| {
        let schema =
            schema_of(json!({ name: { "const": 1 }, "b": { "enum": ["north", "south"] } }));
        let mut rig = Rig::roomy();
        let step = rig.add(&plain("go", Some(schema)), Row(1), 0);
        let decodes = rig.finish();
        let (text, Reply { usage, .. }) = step.end();
        let unread = u64::from(usage.prompt_tokens + usage.completion_tokens) - rig.0.memory.read;
        assert!(text.starts_with(&format!(r#"{{"{name}":1,"b":""#)), "{text}");
        assert_eq!(unread, r#"north"}"#.len() as u64);
        // The first decode ends with the manifest's text, for its snapshot.
        assert!(decodes as u64 <= 1 + rig.0.memory.read.div_ceil(64));
    };
    run("a_field_with_a_long_name_that_is_all_forced");
    run("名字");
}

#[test]
fn an_answer_without_a_choice_needs_no_decode() {
    let mut rig = Rig::roomy();
    let step = rig.add(&plain("go", Some(schema_of(json!({ "a": { "const": "b" } })))), Row(1), 0);
    assert_eq!((rig.finish(), step.end().0.as_str()), (0, r#"{"a":"b"}"#));
}

#[test]
fn unbounded_strings_and_lists_close_before_the_limit() {
    let schema = schema_of(json!({
        "text": { "type": "string" },
        "lists": { "type": "array", "items": { "type": "array", "items": { "type": "string" } } },
        "last": { "type": "string", "minLength": 3 },
    }));
    // A cut for lack of tokens is reported. One that ends a loop loses nothing.
    for (limit, finish) in [(40, Finish::Length), (70, Finish::Length), (0, Finish::Stop)] {
        let mut rig = Rig::roomy();
        let step = rig.add(&plain("go", Some(schema.clone())), Row(1), limit);
        rig.finish();
        let (text, reply) = step.end();
        schema.check(&serde_json::from_str(&text).expect(&text)).unwrap();
        assert_eq!(reply.finish, finish, "{text}");
        assert!(text.len() < 400, "{text}");
    }
}
