//! Makes a `transformWithState` stage ready to run: its children, with their state or their share
//! of the initial state.

use arrow::array::RecordBatch;
use rtq_api::Fault;
use rtq_formats::row;
use rtq_plan::{InitialState, ProcessorPlan, StateId};
use rtq_state::key_group;

use super::setup::StageSetup;
use crate::ids::TaskId;
use crate::off_thread::off_thread;
use crate::operators::{columns, take_rows, transform};
use crate::processor::{Opened, Restore};
use crate::python::Functions;
use crate::task::{Input, ProcessorTask};
use crate::time::now;

impl StageSetup {
    pub(super) async fn processors(
        self,
        id: &StateId,
        plan: &ProcessorPlan,
    ) -> Result<Vec<Input>, Fault> {
        // The variables enter a checkpoint together with all that the initial state did.
        let is_new = !self.start.meta.variables.contains_key(&id.name);
        let initial = match &plan.initial_state {
            Some(initial) if is_new && !self.hosts.is_empty() => Some((
                initial.clone(),
                self.context.tables.rows(initial.table).await,
            )),
            _ => None,
        };
        let id = id.clone();
        off_thread(move || {
            let mut shares = match initial {
                Some((initial, table)) => self.share_out(&initial, &table)?,
                None => Vec::new(),
            }
            .into_iter();
            let mut restores = self.open(&id)?;
            let (context, mut charged) = (&self.context, vec![0; restores.len()]);
            let watermark = self.read_state(&id, |host, entry| {
                restores[host].add(entry)?;
                (context.budget).charge(&id.name, &mut charged[host], restores[host].size().bytes)
            })?;
            let input = |((&thread, restore), charged): ((&usize, Restore), u64)| {
                let running = restore.finish(context.wakers[thread % self.job.threads].waker())?;
                let task_id = TaskId {
                    stage: self.stage,
                    thread,
                };
                let (processor, initial) = ((running, charged), shares.next());
                let task =
                    ProcessorTask::new(context, task_id, &id.name, processor, watermark, initial);
                Ok(Input::Processor(Box::new(task)))
            };
            (self.hosts.iter().zip(restores).zip(charged).map(input)).collect()
        })
        .await
    }

    /// A child for each host. They start together, as imports can take seconds.
    fn open(&self, id: &StateId) -> Result<Vec<Restore>, Fault> {
        let open = || {
            let opened = Opened::start(self.context.python()?, &self.job.plan.stages[self.stage])?;
            match opened
                .incompatibilities(id, &self.start.meta)
                .into_iter()
                .next()
            {
                Some(incompatibility) => Err(Fault::terminal(
                    incompatibility.code,
                    incompatibility.message,
                )),
                None => Ok(Restore::new(opened)),
            }
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = self.hosts.iter().map(|_| scope.spawn(open)).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            (joined.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))).collect()
        })
    }

    /// By host, the rows whose keys are its own.
    fn share_out(
        &self,
        initial: &InitialState,
        table: &RecordBatch,
    ) -> Result<Vec<RecordBatch>, Fault> {
        let rows = Functions::new(self.job.plan.clone(), self.context.python.clone(), || true)
            .serve(|| transform(table.clone(), &initial.prepare, &[], now(), true))??;
        let keys = row::Writer::keys(&columns(&rows, &initial.keys));
        let (owners, mut key) = (self.owners(), Vec::new());
        let mut shares = vec![Vec::new(); self.hosts.len()];
        for row in 0..rows.num_rows() {
            key.clear();
            keys.write(row, &mut key);
            if let Some(host) = owners[usize::from(key_group(&key))] {
                shares[host].push(row as u32);
            }
        }
        shares.iter().map(|share| take_rows(&rows, share)).collect()
    }
}
