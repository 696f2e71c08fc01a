//! Timely Dataflow, and all that knows of it: the worker threads, the channels between them, and
//! the progress tracking that tells a stage when an epoch has fully arrived.

mod stage;
mod wire;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rtq_api::Fault;
use timely::WorkerConfig;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::{AllocatorBuilder, ProcessBuilder};
use timely::communication::{Hooks, initialize_from};
use timely::worker::Worker;

use crate::exchange::ShuffleStream;
use crate::faults::internal;
use crate::task::{Event, Task, WorkerContext};

/// How often tasks do their housekeeping: watermarks, idleness, metrics. No row waits for it.
const TICK: Duration = Duration::from_millis(200);

/// Starts a thread for each entry of `tasks`, which holds that thread's part of each stage.
/// `streams` has a connection for every worker but this one. The threads end when the context halts.
pub fn start(
    context: &Arc<WorkerContext>,
    tasks: Vec<Vec<Option<Task>>>,
    streams: Vec<Option<ShuffleStream>>,
) -> Result<(), Fault> {
    let hooks = Hooks::default();
    let threads = tasks.len();
    let local = ProcessBuilder::new_typed_vector(threads, hooks.refill.clone(), None);
    let allocators: Vec<_> = if streams.len() > 1 {
        let (builders, guard) =
            initialize_networking_from_sockets(local, streams, context.worker, threads, hooks)
                .map_err(internal)?;
        // Dropping it would wait for the peers to finish, and an attempt ends without them.
        std::mem::forget(guard);
        builders.into_iter().map(AllocatorBuilder::Tcp).collect()
    } else {
        local.into_iter().map(AllocatorBuilder::Process).collect()
    };

    let (context, tasks) = (context.clone(), Mutex::new(tasks));
    let body = move |allocator| {
        let config = WorkerConfig::default().idle_spin(Duration::ZERO);
        let worker = Worker::new(config, allocator, Some(Instant::now()));
        let index = worker.index() % threads;
        let tasks = std::mem::take(&mut tasks.lock()[index]);
        if catch_unwind(AssertUnwindSafe(|| drive(worker, &context, index, tasks))).is_err() {
            context.send(Event::Failed(internal(
                "a worker thread panicked; see its log",
            )));
        }
    };
    // Nor does it wait for its own threads.
    std::mem::forget(initialize_from(allocators, Box::new(()), body).map_err(internal)?);
    Ok(())
}

fn drive(mut worker: Worker, context: &Arc<WorkerContext>, index: usize, tasks: Vec<Option<Task>>) {
    let waker = &context.wakers[index];
    waker.register();
    let stages = worker.dataflow(|scope| stage::build_all(scope, context, tasks));
    let mut next_tick = Instant::now();
    while !context.is_halted() {
        let now = Instant::now();
        let tick = now >= next_tick;
        if tick {
            next_tick = now + TICK;
        }
        if waker.take_notified() || tick {
            stages.iter().for_each(|stage| stage.wake(tick));
        }
        worker.step_or_park(Some(next_tick - now));
    }
}
