//! What the model may see of a tool's result, in plain words.

use cloister_protocol::manifest::{Shape, Tool};

pub fn sentences(tool: &Tool) -> Vec<String> {
    let mut sentences: Vec<_> = rules("Its result", tool.result_rules()).collect();
    if let Some(budget) = tool.budget {
        let cost = tool.result.epsilon();
        let then = match tool.exhausted {
            Some(_) => "After that, its result is filtered without noise, which no budget covers",
            None => "After that, their calls are refused",
        };
        sentences.push(format!(
            "A call spends an epsilon of {cost}, and each user has {budget}. {then}."
        ));
    }
    let spent = "With the budget spent, its result";
    sentences.extend(tool.exhausted.iter().flat_map(|shape| rules(spent, shape)));
    sentences
}

fn rules<'a>(subject: &'a str, shape: &'a Shape) -> impl Iterator<Item = String> + 'a {
    let firsts = shape.firsts().into_iter().map(|first| (&first.path, first.to_string()));
    let fields = shape.fields().into_iter().map(|field| (&field.path, field.rule.to_string()));
    firsts.chain(fields).map(move |(path, rule)| match path.as_str() {
        "." => format!("{subject} {rule}."),
        path => format!("{subject} {path} {rule}."),
    })
}
