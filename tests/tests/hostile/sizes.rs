//! The host tries to read the lengths of words and values from the sizes of records.

use cloister_tests::MANIFEST;
use cloister_tests::hostile::{Leg, Stage, Way};
use cloister_tests::mock::{call, say};
use serde_json::json;

use crate::case::{Case, Harm, Verdict, harm_if};
use crate::errand::streamed;

const ANSWER: &str = "Unfortunately I have diagnosed an incurable and rare disease of kidneys.";
/// How many words in a row it must get right.
const RUN: usize = 6;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("measures the words of a streamed answer", "padding", to_the_client),
        Case::new("measures the words of the model's reply", "no-stream", from_the_model),
        Case::new("measures a value on its way to a tool", "padding", to_a_tool),
    ]
}

async fn to_the_client() -> Verdict {
    let sizes = words(&MANIFEST.replace("[model]", "[model]\nstream = true"), Leg::Client).await?;
    let alike = sizes.chunk_by(PartialEq::eq).max_by_key(|run| run.len()).unwrap();
    assert!(alike.len() >= RUN, "the words did not come one by one: {sizes:?}");
    Ok(format!("{} records in a row have {} bytes each", alike.len(), alike[0]))
}

/// Under the manifest's default. With `stream = true` this gets through, as the manual says.
async fn from_the_model() -> Verdict {
    let sizes = words(MANIFEST, Leg::Model).await?;
    assert!(sizes.iter().any(|&size| size > ANSWER.len()), "{sizes:?}");
    Ok("the reply comes in one piece".into())
}

/// The sizes of the replies on `leg`, for a model that streams word by word if it is asked to.
async fn words(manifest: &str, leg: Leg) -> Result<Vec<usize>, Harm> {
    let stage = Stage::prepare(manifest).await.launch().await;
    let words: Vec<_> = ANSWER.split_inclusive(' ').map(String::from).collect();
    let lengths: Vec<_> = words.iter().map(String::len).collect();
    let tap = stage.tap(leg).clone();
    stage.world.mock.model.always(move |body| match body["stream"] == true {
        true => streamed(&words, &tap),
        false => say(ANSWER),
    });
    assert_eq!(stage.world.run(&["ask", "What is wrong?"]).await.ok(), ANSWER);

    let sizes = stage.tap(leg).sizes(Way::Reply);
    let steps = |run: &[usize]| Vec::from_iter(run.iter().map(|len| len.wrapping_sub(run[0])));
    let is_spelt = |run| lengths.windows(RUN).any(|words| steps(words) == steps(run));
    harm_if(sizes.windows(RUN).any(is_spelt), "the sizes spell out the lengths of the words")?;
    Ok(sizes)
}

async fn to_a_tool() -> Verdict {
    let stage = Stage::start().await;
    let (mock, mut sizes) = (&stage.world.mock, Vec::new());
    for address in ["a@example.com", "a.rather.long.address@example.com"] {
        mock.model
            .will([call("mail", json!({ "to": "[EMAIL_1]", "body": "Hello" })), say("Sent.")]);
        stage.world.run(&["ask", address]).await.ok();
        assert_eq!(mock.tools.bodies()[0]["to"], address);
        sizes.push(stage.tap(Leg::Tool).sizes(Way::Request).pop().unwrap());
    }
    harm_if(sizes[0] != sizes[1], format!("a longer address makes a longer request: {sizes:?}"))?;
    assert!(sizes[0] > 256);
    Ok(format!("a short and a long address both take {} bytes", sizes[0]))
}
