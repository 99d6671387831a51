//! What a pure function knows of the world.
//!
//! The planner asks for what it needs. A question with no answer yet is noted; the engine then fetches all the noted ones
//! at once and runs the function again. So planning does no I/O, and takes as many round trips as its questions are deep.

use std::any::{Any, type_name};
use std::collections::{BTreeMap, HashMap};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{AnyKind, AnyLive, Fault, Ports, Query, Scope};

pub type Answer = Result<Arc<dyn Any + Send + Sync>, Fault>;
type Fetch = Box<dyn Fn(Arc<Ports>, Scope) -> Pin<Box<dyn Future<Output = Answer> + Send>> + Send + Sync>;

/// Why a question has no answer. A failed read is never "absent".
#[derive(Debug, Clone, PartialEq)]
pub enum Unanswered {
    /// Not fetched yet: this run's result will be thrown away.
    Pending,
    Unreadable(Fault),
}

/// A question for the engine to fetch.
pub struct Question {
    pub id: String,
    pub fetch: Fetch,
}

#[derive(Default)]
pub struct Facts {
    answers: HashMap<String, Answer>,
    open: Mutex<BTreeMap<String, Fetch>>,
}

impl Facts {
    pub fn ask<Q: Query>(&self, query: Q) -> Result<&Q::Reply, Unanswered> {
        self.lookup(format!("{} {query:?}", type_name::<Q>()), move |ports, scope| {
            let query = query.clone();
            async move { ports.send(&scope, &query).await }
        })
    }

    /// All of this cluster's resources of one kind.
    pub fn list(&self, kind: &'static dyn AnyKind) -> Result<&[AnyLive], Unanswered> {
        let fetch = move |ports: Arc<Ports>, scope: Scope| async move { kind.list(&ports, &scope).await };
        self.lookup(format!("list {kind:?}"), fetch).map(Vec::as_slice)
    }

    /// One resource by its ID, whoever owns it.
    pub fn get(&self, kind: &'static dyn AnyKind, id: &str) -> Result<Option<&AnyLive>, Unanswered> {
        let owned = id.to_owned();
        let fetch = move |ports: Arc<Ports>, scope: Scope| {
            let id = owned.clone();
            async move { kind.get(&ports, &scope, &id).await }
        };
        self.lookup(format!("get {kind:?} {id}"), fetch).map(Option::as_ref)
    }

    /// The questions asked since the last call that have no answer.
    pub fn take_questions(&mut self) -> Vec<Question> {
        let open = std::mem::take(self.open.get_mut().unwrap_or_else(PoisonError::into_inner));
        open.into_iter().map(|(id, fetch)| Question { id, fetch }).collect()
    }

    pub fn answer(&mut self, id: String, answer: Answer) {
        self.answers.insert(id, answer);
    }

    fn lookup<T, F>(
        &self,
        id: String,
        fetch: impl Fn(Arc<Ports>, Scope) -> F + Send + Sync + 'static,
    ) -> Result<&T, Unanswered>
    where
        T: Any + Send + Sync,
        F: Future<Output = Result<T, Fault>> + Send + 'static,
    {
        match self.answers.get(&id) {
            Some(Ok(answer)) => {
                answer.downcast_ref().ok_or_else(|| Unanswered::Unreadable(Fault::incomplete(&id, "type")))
            }
            Some(Err(fault)) => Err(Unanswered::Unreadable(fault.clone())),
            None => {
                let erased: Fetch = Box::new(move |ports, scope| {
                    let reply = fetch(ports, scope);
                    Box::pin(async move { reply.await.map(|reply| Arc::new(reply) as Arc<dyn Any + Send + Sync>) })
                });
                self.open.lock().unwrap_or_else(PoisonError::into_inner).insert(id, erased);
                Err(Unanswered::Pending)
            }
        }
    }
}
