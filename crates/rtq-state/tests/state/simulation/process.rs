//! A simulated worker 0, and its unreliable connection to the store.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use rtq_state::{Changes, CheckpointWriter, Claimant, Result, StateError, Store};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::World;
use super::checker::Model;
use crate::intercept::{Fate, Intercepted, Request, Verb};
use crate::query::{STATE, commit_of, put, restore, upload};

const KEYS: u64 = 12;

struct Switches {
    thaws_at: Mutex<Instant>,
    /// A freeze of this length is about to begin.
    impending_freeze: Mutex<Option<Duration>>,
    stop: AtomicBool,
}

pub struct Process {
    world: Arc<World>,
    claimant: Claimant,
    switches: Arc<Switches>,
    /// Its incarnations. Only the last may be alive.
    tasks: Vec<JoinHandle<()>>,
}

impl Process {
    pub fn start(world: Arc<World>, claimant: Claimant) -> Self {
        let switches = Switches {
            thaws_at: Mutex::new(Instant::now()),
            impending_freeze: Mutex::new(None),
            stop: AtomicBool::new(false),
        };
        let mut process = Self {
            world,
            claimant,
            switches: Arc::new(switches),
            tasks: Vec::new(),
        };
        process.restart();
        process
    }

    pub fn kill(&self) {
        self.tasks.iter().for_each(JoinHandle::abort);
    }

    pub fn restart(&mut self) {
        self.kill();
        let (world, switches) = (self.world.clone(), self.switches.clone());
        let link = Intercepted::new(world.objects.clone(), move |request| {
            fate(&world, &switches, &request)
        });
        // Wall clocks disagree, which must not matter.
        let (clock, skew) = (self.world.clock.clone(), self.world.up_to(5000));
        let store = Store::over(
            Arc::new(link),
            "simulated",
            Arc::new(move || clock() + skew),
        );
        let worker = Worker {
            world: self.world.clone(),
            store,
            switches: self.switches.clone(),
        };
        self.tasks.push(tokio::spawn(freezable(
            self.switches.clone(),
            worker.run(self.claimant.clone()),
        )));
    }

    /// Freezes it just as it sends one of its next requests, which is where a freeze hurts.
    pub fn freeze_at_a_request(&self, length: Duration) {
        *self.switches.impending_freeze.lock() = Some(length);
    }

    pub fn stop(&self) {
        self.switches.stop.store(true, Relaxed);
    }

    /// Passes on any failed assertion.
    pub async fn finish(self) {
        self.kill();
        for task in self.tasks {
            assert!(!task.await.is_err_and(|error| error.is_panic()));
        }
    }
}

/// Doesn't poll `work` during a freeze. The writer's own tasks are held at their requests instead.
async fn freezable(switches: Arc<Switches>, work: impl Future<Output = ()>) {
    let (mut work, mut thaw) = (pin!(work), pin!(sleep(Duration::ZERO)));
    std::future::poll_fn(|context| {
        let thaws_at = *switches.thaws_at.lock();
        if Instant::now() < thaws_at {
            thaw.as_mut().reset(thaws_at);
            if thaw.as_mut().poll(context).is_pending() {
                return Poll::Pending;
            }
        }
        work.as_mut().poll(context)
    })
    .await;
}

fn fate(world: &World, switches: &Switches, request: &Request) -> Fate {
    let is_delicate = request.is(Verb::Put, "checkpoints/") || request.verb == Verb::Delete;
    if (is_delicate || world.below(8) == 0)
        && let Some(length) = switches.impending_freeze.lock().take()
    {
        *switches.thaws_at.lock() = Instant::now() + length;
    }
    let delay = || match world.is_unlucky() {
        true => world.up_to([2000, 6000, 40_000][world.below(3) as usize]),
        false => world.up_to(30),
    };
    let arrives = Instant::now().max(*switches.thaws_at.lock()) + delay();
    Fate {
        outward: Some(sleep_until(arrives).boxed()),
        homeward: Some(sleep_until(arrives + delay()).boxed()),
        lost: world.is_unlucky(),
        unanswered: world.is_unlucky(),
        repeated_after: world
            .is_unlucky()
            .then(|| arrives - Instant::now() + world.up_to(30_000)),
        unconditional: false,
    }
}

struct Worker {
    world: Arc<World>,
    store: Store,
    switches: Arc<Switches>,
}

impl Worker {
    async fn run(self, claimant: Claimant) {
        while !self.switches.stop.load(Relaxed) {
            match self.attempt(claimant.clone()).await {
                Err(error) if error.is_outage() => sleep(self.world.up_to(3000)).await,
                Ok(())
                | Err(
                    StateError::Fenced { .. }
                    | StateError::StaleRoster { .. }
                    | StateError::Superseded { .. },
                ) => return,
                Err(error) => panic!("{error}"),
            }
        }
    }

    async fn attempt(&self, claimant: Claimant) -> Result<()> {
        let writer = self.store.claim(claimant, self.world.settings).await?;
        self.world.checker.lock().claimed(&writer);
        let (mut model, mut watermark) = match self.recover(&writer).await {
            Err(StateError::Missing { .. })
                if self.world.checker.lock().is_replaced(writer.number()) =>
            {
                return Ok(());
            }
            recovered => recovered?,
        };
        while !self.switches.stop.load(Relaxed) {
            let mut files = Vec::new();
            for worker in 0..2 {
                let mut changes = Changes::default();
                for _ in 0..self.world.below(3) {
                    let (key, value) = (self.world.below(KEYS), self.world.below(u64::MAX));
                    let expires_at =
                        [i64::MAX, watermark + 1 + self.world.below(8) as i64][key as usize % 2];
                    put(&mut changes, key, expires_at, value);
                    model.insert(key, (expires_at, value));
                }
                files.push(upload(&self.store, &writer, worker, changes).await?);
            }
            watermark += 1;
            model.retain(|_, (expires_at, _)| *expires_at > watermark);
            self.world.checker.lock().attempting(&writer, &model);
            let answer = writer.commit(commit_of(files, watermark)).await;
            self.world.checker.lock().answered(&answer);
            answer?;
            sleep(self.world.up_to(3000)).await;
        }
        writer.release().await
    }

    /// Restores the base, now and then after a rewind.
    async fn recover(&self, writer: &CheckpointWriter) -> Result<(Model, i64)> {
        if self.world.below(8) == 0
            && let Some(oldest) = self.store.list().await?.into_iter().next()
        {
            // A replaced holder may be offered a checkpoint that it doesn't know, and refuses it.
            let _ = writer.rewind(oldest).await;
        }
        let Some(base) = writer.base() else {
            return Ok((Model::new(), 0));
        };
        let values = restore(&self.store, &base).await?;
        Ok((
            self.world.checker.lock().check_restored(&base, &values),
            base.states[STATE].watermark,
        ))
    }
}
