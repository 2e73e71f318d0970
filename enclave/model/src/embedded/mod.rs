//! A model inside the enclave, run by llama.cpp on one thread that decodes its steps together.
//!
//! A step has up to two passes over one script, each under a grammar. In the first the model writes
//! calls, if it is sure that it wants to. If it makes none, it writes an answer in the second.

mod answer;
mod calls;
mod engine;
pub(crate) mod fuzzing;
mod grammar;
mod job;
mod load;
mod memory;
mod pass;
mod placeholders;
mod sampler;
mod script;
mod snapshots;
mod structure;
mod task;
mod template;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;
use std::sync::mpsc as queue;
use std::thread;

use cloister_privacy::Prompt;
use cloister_protocol::api::{Failure, Fault, Sampling};
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use crate::{Model, Priority, Reply};
use engine::Engine;
use job::{Event, Job};
pub use load::LoadError;
use structure::Structures;
use template::Capacity;

/// llama.cpp splits text with `std::regex`, which recurses for each character of a match.
const STACK_BYTES: usize = 32 << 20;

/// A model inside the enclave. Dropping it ends its thread and frees its weights.
#[derive(Debug)]
pub struct Embedded {
    jobs: queue::Sender<Job>,
    capacity: Capacity,
    structures: Structures,
}

impl Embedded {
    /// Reads all of `gguf` into memory, so that the file may go once this returns. `context` is the
    /// most tokens that all steps hold together, and `rows` how many rows to expect at once. Blocks
    /// for some seconds.
    pub fn load(
        gguf: &Path,
        context: Option<NonZeroU32>,
        rows: NonZeroU16,
    ) -> Result<Self, LoadError> {
        let model = load::model(gguf)?;
        let (jobs, waiting) = queue::channel::<Job>();
        let (report, outcome) = queue::channel();
        let serve = move || match Engine::new(&model, context, rows.get().into()) {
            Ok(mut engine) => {
                let _ = report.send(Ok(engine.capacity()));
                engine.serve(&waiting);
            }
            Err(error) => drop(report.send(Err(error))),
        };
        let thread = thread::Builder::new().name("model".into()).stack_size(STACK_BYTES);
        thread.spawn(serve).map_err(|_| LoadError::NotStarted)?;
        let capacity = outcome.recv().map_err(|_| LoadError::NotStarted)??;
        Ok(Self { jobs, capacity, structures: Structures::default() })
    }
}

impl Model for Embedded {
    fn step<'a>(
        &'a self,
        prompt: &'a Prompt<'a>,
        sampling: Sampling,
        priority: Priority,
        text: mpsc::Sender<String>,
    ) -> BoxFuture<'a, Result<Reply, Failure>> {
        Box::pin(async move {
            let structure = prompt.schema().map(|schema| self.structures.of(schema, priority));
            let structure = structure.transpose()?;
            let fields = structure.as_ref().map_or(0, |structure| structure.fields.len());
            self.capacity.check_bytes(script::bytes(prompt) + fields)?;
            // Unbounded, so that a slow reader holds up nobody else. The context bounds it.
            let (events, mut incoming) = mpsc::unbounded_channel();
            let job = Job::new(prompt, structure, sampling, priority, events)?;
            self.jobs.send(job).map_err(|_| failed("has stopped"))?;
            loop {
                match incoming.recv().await.ok_or_else(|| failed("has stopped"))? {
                    // If nobody listens any more, this future is about to be dropped.
                    Event::Text(part) => drop(text.send(part).await),
                    Event::Done(reply) => return reply,
                }
            }
        })
    }
}

fn failed(what: &str) -> Failure {
    Failure::new(Fault::ModelFailed, format!("the embedded model {what}"))
}
