//! Observation: fetching what a pure function asks for, a round at a time.

use std::collections::BTreeMap;

use eksact_model::{Facts, Question, Reading};
use futures::StreamExt;
use futures::stream::SelectAll;

use crate::Engine;
use crate::context::lock;

/// For each kind of question. It is EC2's burst of calls to one describe action.
const AT_ONCE: usize = 100;

pub(crate) async fn solve<T>(engine: &Engine, function: impl Fn(&Facts) -> T) -> (T, Facts) {
    solve_from(engine, Reading::default(), function).await
}

/// What `read` answers is not asked again.
pub(crate) async fn solve_from<T>(engine: &Engine, read: Reading, function: impl Fn(&Facts) -> T) -> (T, Facts) {
    let mut facts = Facts::from(lock(&engine.ports.known).clone().with(read));
    loop {
        let questions = {
            let result = function(&facts);
            let questions = facts.take_questions();
            if questions.is_empty() {
                #[cfg(debug_assertions)]
                crate::recording::save_if_asked(&facts);
                return (result, facts);
            }
            questions
        };
        tracing::debug!(questions = ?questions.iter().map(|question| &question.id).collect::<Vec<_>>(), "reading");
        let fetch = |Question { id, fetch, is_catalogue }| async move {
            let answer = engine.retry(|| fetch(engine.ports.clone(), engine.scope.clone())).await;
            if is_catalogue && answer.is_ok() {
                lock(&engine.ports.known).add(id.clone(), answer.clone());
            }
            (id, answer)
        };
        let mut fetches: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for question in questions {
            let recorded = engine.ports.recording.as_ref().and_then(|recording| {
                let (name, arguments) = question.parts();
                recording.answer(name, &arguments)
            });
            match recorded {
                Some(outcome) => facts.load(question.id, outcome),
                None => fetches.entry(question.name().to_owned()).or_default().push(fetch(question)),
            }
        }
        let mut kinds = SelectAll::new();
        for of_one_kind in fetches.into_values() {
            kinds.push(futures::stream::iter(of_one_kind).buffer_unordered(AT_ONCE));
        }
        let answers: Vec<_> = kinds.collect().await;
        for (id, answer) in answers {
            facts.answer(id, answer);
        }
    }
}
