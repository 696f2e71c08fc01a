//! The parts of connectors that run on worker 0: each source's enumerator, and each sink's committer.

use std::sync::Arc;

use parking_lot::Mutex;
use rtq_api::Fault;
use rtq_connectors::{Committable, Committer, Enumerator};
use rtq_state::Manifest;

use crate::checkpoint::{CheckpointMeta, Committables, Positions};
use crate::ids::Epoch;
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
    pub async fn before_store(&self, meta: &mut CheckpointMeta) -> Result<(), Fault> {
        let positions = self.each_enumerator(meta.positions(), |enumerator, source, positions| {
            let splits = positions.entry(source.to_owned()).or_default();
            *splits = enumerator.before_store(std::mem::take(splits))?;
            Ok(())
        });
        for (source, positions) in positions.await? {
            meta.replace(&source, positions);
        }
        Ok(())
    }

    pub async fn after_store(&self, positions: Positions) -> Result<(), Fault> {
        self.each_enumerator(positions, |enumerator, source, positions| {
            enumerator.after_store(&positions[source]);
            Ok(())
        })
        .await
        .map(drop)
    }

    /// `call` gets each enumerator with its source's name.
    async fn each_enumerator(
        &self,
        mut positions: Positions,
        call: fn(&mut dyn Enumerator, &str, &mut Positions) -> Result<(), Fault>,
    ) -> Result<Positions, Fault> {
        let (job, enumerators) = (self.job.clone(), self.enumerators.clone());
        off_thread(move || {
            for (source, enumerator) in job.plan.sources.iter().zip(&mut *enumerators.lock()) {
                call(&mut **enumerator, &source.name, &mut positions)?;
            }
            Ok(positions)
        })
        .await
    }

    /// The second phase: makes the output of `epoch` visible.
    pub async fn commit_output(
        &self,
        epoch: Epoch,
        mut committables: Committables,
    ) -> Result<(), Fault> {
        self.commit_each(epoch, move |sink| {
            committables.remove(sink).unwrap_or_default()
        })
        .await
    }

    /// The attempt that stored `checkpoint` may have ended before it committed the output. An edit may
    /// since have renamed the sinks, so each is offered all of it.
    pub async fn recover_output(&self, checkpoint: &Manifest) -> Result<(), Fault> {
        let committables = CheckpointMeta::of(checkpoint)?.committables;
        let all: Vec<_> = committables.into_values().flatten().collect();
        self.commit_each(checkpoint.batch_id, move |_| all.clone())
            .await
    }

    async fn commit_each(
        &self,
        epoch: Epoch,
        mut of_sink: impl FnMut(&str) -> Vec<Committable> + Send + 'static,
    ) -> Result<(), Fault> {
        let this = self.clone();
        off_thread(move || {
            let plan = &this.job.plan;
            for (index, committer) in this.committers.lock().iter_mut().enumerate() {
                let committables = of_sink(&plan.sinks[index].name);
                if let Some(committer) = committer.as_mut().filter(|_| !committables.is_empty()) {
                    (committer.commit(epoch, &committables))
                        .map_err(|it| sinks::named(plan, index, it))?;
                }
            }
            Ok(())
        })
        .await
    }
}
