//! Which thread of which worker runs each task.

use rtq_state::KEY_GROUPS;

/// Tasks are assigned round robin to workers, and within a worker to its threads. So each worker
/// gets its share of the slots, and of every stage. Threads are numbered across all workers.
#[derive(Debug)]
pub struct Placement {
    threads_per_worker: usize,
    /// By stage, the thread of each task.
    stages: Vec<Vec<usize>>,
}

impl Placement {
    pub fn new(
        tasks: impl Iterator<Item = u32>,
        workers: usize,
        threads_per_worker: usize,
    ) -> Self {
        let mut threads = (0..)
            .map(|slot| slot % workers * threads_per_worker + slot / workers % threads_per_worker);
        let stages = tasks
            .map(|tasks| threads.by_ref().take(tasks as usize).collect())
            .collect();
        Self {
            threads_per_worker,
            stages,
        }
    }

    pub fn worker_of(&self, thread: usize) -> usize {
        thread / self.threads_per_worker
    }

    pub fn threads_of(&self, worker: usize) -> std::ops::Range<usize> {
        worker * self.threads_per_worker..(worker + 1) * self.threads_per_worker
    }

    /// The stage's tasks that run on `thread`.
    pub fn tasks_on(&self, stage: usize, thread: usize) -> Vec<u32> {
        (0..)
            .zip(&self.stages[stage])
            .filter_map(|(task, &host)| (host == thread).then_some(task))
            .collect()
    }

    /// The threads that run any task of the stage, in order.
    pub fn hosts(&self, stage: usize) -> Vec<usize> {
        let mut hosts = self.stages[stage].clone();
        hosts.sort_unstable();
        hosts.dedup();
        hosts
    }

    /// The thread that owns each key group. A task owns a range of them.
    pub fn owners(&self, stage: usize) -> Vec<usize> {
        let tasks = &self.stages[stage];
        let groups = usize::from(KEY_GROUPS);
        (0..groups)
            .map(|group| tasks[group * tasks.len() / groups])
            .collect()
    }
}
