//! The parts of connectors that run on worker 0: each source's enumerator, and each sink's committer.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rtq_api::Fault;
use rtq_connectors::{Committable, Committer, Enumerator};

use crate::checkpoint::{CheckpointMeta, Positions};
use crate::job::Job;
use crate::off_thread::off_thread;
use crate::sinks;

type Shared<T> = Arc<Mutex<Vec<T>>>;

/// They may block, so each call is made on another thread.
#[derive(Clone)]
pub struct Connectors {
    job: Arc<Job>,
    /// In the order of the plan's sources.
    pub enumerators: Shared<Box<dyn Enumerator>>,
    /// In the order of its sinks.
    committers: Shared<Option<Box<dyn Committer>>>,
}

impl Connectors {
    pub async fn open(job: Arc<Job>) -> Result<Self, Fault> {
        off_thread(move || {
            let enumerators = (0..job.plan.sources.len()).map(|it| job.source(it).enumerator());
            let committers = job.plan.sinks.iter().enumerate().map(|(index, sink)| {
                let committer = job.endpoints.sink(&job.plan, sink).committer();
                committer.map_err(|fault| sinks::named(&job.plan, index, fault))
            });
            Ok(Self {
                enumerators: Arc::new(Mutex::new(enumerators.collect::<Result<_, _>>()?)),
                committers: Arc::new(Mutex::new(committers.collect::<Result<_, _>>()?)),
                job: job.clone(),
            })
        })
        .await
    }

    /// Lets the enumerators add and remove splits.
    pub async fn before_commit(&self, meta: &mut CheckpointMeta) -> Result<(), Fault> {
        let (this, mut positions) = (self.clone(), meta.positions());
        let positions = off_thread(move || {
            for (source, enumerator) in this
                .job
                .plan
                .sources
                .iter()
                .zip(&mut *this.enumerators.lock())
            {
                let splits = positions.entry(source.name.clone()).or_default();
                *splits = enumerator.before_commit(std::mem::take(splits))?;
            }
            Ok(positions)
        });
        for (source, positions) in positions.await? {
            meta.replace(&source, positions);
        }
        Ok(())
    }

    pub async fn after_commit(&self, positions: Positions) -> Result<(), Fault> {
        let this = self.clone();
        off_thread(move || {
            for (source, enumerator) in this
                .job
                .plan
                .sources
                .iter()
                .zip(&mut *this.enumerators.lock())
            {
                enumerator.after_commit(&positions[&source.name]);
            }
            Ok(())
        })
        .await
    }

    /// The second phase: makes the output of the checkpoint `batch_id` visible.
    pub async fn commit_output(
        &self,
        batch_id: u64,
        committables: BTreeMap<String, Vec<Committable>>,
    ) -> Result<(), Fault> {
        let this = self.clone();
        off_thread(move || {
            let (plan, mut committers) = (&this.job.plan, this.committers.lock());
            for (name, committables) in committables {
                let index = plan.sinks.iter().position(|sink| sink.name == name);
                match index.and_then(|index| Some((index, committers[index].as_mut()?))) {
                    Some((index, committer)) => (committer.commit(batch_id, &committables))
                        .map_err(|fault| sinks::named(plan, index, fault))?,
                    None => tracing::warn!(
                        "the sink `{name}` is gone; if the query crashed right after checkpoint {batch_id}, it lacks that checkpoint's rows"
                    ),
                }
            }
            Ok(())
        })
        .await
    }
}
