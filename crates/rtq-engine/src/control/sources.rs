//! Makes a source stage ready to run: it opens the readers, and chooses how they are read.

use rtq_api::Fault;
use rtq_connectors::{Boundedness, Decoder, DecoderSetup, Share};
use rtq_plan::{TimeMode, Trigger};

use super::log;
use super::setup::StageSetup;
use crate::checkpoint::positions;
use crate::task::{BatchLength, Input, RecordReader, SourceTask, Strategy, WatermarkGenerator};
use crate::time::micros;

impl StageSetup {
    /// For the plan's source `index`. It blocks.
    pub(super) fn source_tasks(&self, index: usize) -> Result<Vec<Input>, Fault> {
        let (job, context, meta) = (&self.job, &self.context, &self.start.meta);
        let (plan, source) = (&job.plan.sources[index], job.source(index));
        let stored = meta.splits(&plan.name);
        let boundedness = source.boundedness();
        let (length, is_file) = (
            self.batch_length(boundedness),
            boundedness != Boundedness::Unbounded,
        );
        let (mut tasks, mut splits) = (Vec::new(), Vec::new());
        for &thread in &self.hosts {
            let share = Share {
                tasks: context.placement.tasks_on(self.stage, thread),
                of: job.plan.stages[self.stage].tasks,
            };
            let fraction = share.tasks.len() as f64 / f64::from(share.of);
            let rate = (plan.max_records_per_second.filter(|_| !is_file))
                .map(|it| f64::from(it) * fraction);
            let memory =
                context.budget.sources() / (job.plan.sources.len() * self.hosts.len()) as u64;
            let waker = context.wakers[thread % job.threads].waker();

            let mut reader = source.reader(&positions(stored), share, memory)?;
            splits.extend_from_slice(reader.splits());
            reader.set_waker(waker.clone());
            let run = meta.run.as_ref().filter(|_| !is_file);
            if let Some(run) = run {
                reader.stop_at(&run.end_of(&plan.name));
            }
            let setup = DecoderSetup {
                zone: &job.plan.zone,
                secrets: &job.endpoints.secrets(),
                waker,
                is_file,
            };
            let decoder = Decoder::new(plan, source.clone(), &setup);
            // Under a simulated clock, a source that waited for another while it was scheduled would wait for ever.
            let aligns = context.clock.simulated_time().is_none();
            tasks.push(Input::Source(Box::new(SourceTask::new(
                index,
                RecordReader::new(reader, boundedness, decoder, length, rate),
                WatermarkGenerator::new(
                    plan,
                    self.strategy(is_file),
                    stored,
                    run.is_some(),
                    aligns,
                ),
                meta.old_keys.clone().unwrap_or_default(),
            ))));
        }
        if !is_file && !self.hosts.is_empty() {
            log::partitions(&plan.name, splits);
        }
        Ok(tasks)
    }

    /// None in real time.
    fn batch_length(&self, boundedness: Boundedness) -> Option<BatchLength> {
        let plan = &self.job.plan;
        (plan.trigger != Trigger::RealTime).then(|| match (boundedness, &self.start.meta.run) {
            (Boundedness::Unbounded, Some(run)) => BatchLength::Run { began: run.began },
            (Boundedness::Unbounded, None) => BatchLength::Arrived,
            (Boundedness::Pipe, None) => BatchLength::Pipe {
                interval: micros(plan.checkpoint_interval),
            },
            (Boundedness::Pipe, Some(_)) | (Boundedness::Bounded, _) => BatchLength::File,
        })
    }

    fn strategy(&self, is_file: bool) -> Strategy {
        let plan = &self.job.plan;
        // A processor can tell where the watermark stands between any two rows.
        let is_observed = plan.processors().any(|(_, it)| match it.time_mode {
            TimeMode::Event => true,
            TimeMode::Processing => self.context.clock.simulated_time().is_some(),
            TimeMode::None => false,
        });
        match plan.trigger {
            Trigger::RealTime if is_file => Strategy::PerRecord { is_observed },
            Trigger::RealTime => Strategy::Periodic,
            _ => Strategy::PerBatch,
        }
    }
}
