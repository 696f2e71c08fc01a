//! Drives the real claim, commit, compaction and clean-up code through random faults, on a paused
//! clock. `RTQ_SIMULATION_SEEDS=10000` runs more seeds, and `RTQ_SIMULATION_SEEDS=77..78` one.

mod checker;
mod process;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use object_store::memory::InMemory;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rtq_state::{Claimant, Clock, Settings, Store};
use tokio::time::sleep;

use self::checker::{Checker, Counts};
use self::process::Process;
use crate::backends::simulated_clock;
use crate::query::{claimant, eventually, restore};

const DEFAULT_SEEDS: u64 = 200;
const FAULTS_PER_SEED: u32 = 10;

struct World {
    objects: Arc<InMemory>,
    clock: Clock,
    settings: Settings,
    rng: Mutex<StdRng>,
    checker: Mutex<Checker>,
    /// How likely a request is to meet each kind of fault.
    fault_rate: f64,
    calm: AtomicBool,
}

impl World {
    fn below(&self, limit: u64) -> u64 {
        self.rng.lock().random_range(0..limit)
    }

    fn up_to(&self, millis: u64) -> Duration {
        Duration::from_millis(self.below(millis))
    }

    fn is_unlucky(&self) -> bool {
        !self.calm.load(Relaxed) && self.rng.lock().random_bool(self.fault_rate)
    }

    /// Restores every retained checkpoint from a snapshot of the store.
    async fn audit(&self) {
        let store = Store::over(
            Arc::new(self.objects.fork()),
            "snapshot",
            self.clock.clone(),
        );
        let history = self.checker.lock().history.clone();
        let manifests = store.list().await.unwrap();
        history.check_listing(&manifests);
        for manifest in manifests {
            let values = restore(&store, &manifest).await.unwrap();
            self.checker.lock().check_restored(&manifest, &values);
        }
    }
}

/// The operator: what it last asked for, and every process that it ever started.
struct Cluster {
    world: Arc<World>,
    current: Claimant,
    processes: Vec<Process>,
}

impl Cluster {
    fn start(&mut self) {
        self.processes
            .push(Process::start(self.world.clone(), self.current.clone()));
    }

    /// A new pod, with no regard for whether the old one still runs.
    fn replace(&mut self) {
        self.current.roster_generation += 1;
        self.current.members = vec![format!("pod-{}", self.processes.len())];
        self.start();
    }

    fn disturb(&mut self) {
        let any = self.world.below(self.processes.len() as u64) as usize;
        let newest = self.processes.len() - 1;
        match self.world.below(16) {
            0..=2 => self.processes[newest].restart(),
            3 => self.processes[any].restart(),
            4 => self.processes[any].kill(),
            5..=7 => {
                self.processes[newest].freeze_at_a_request(self.world.up_to(30_000));
                self.replace();
            }
            8..=9 => self.processes[any].freeze_at_a_request(self.world.up_to(15_000)),
            10..=11 => self.replace(),
            12..=13 => {
                self.processes[newest].stop();
                self.replace();
            }
            14 => {
                self.current.owner.uid = format!("uid-{}", self.processes.len());
                self.replace();
            }
            _ => {
                // A copy that passes for a restart gets no wait. Only the fence stands in its way.
                self.world.checker.lock().leases_may_overlap = true;
                self.start();
            }
        }
    }
}

async fn simulate(seed: u64) -> Counts {
    let mut rng = StdRng::seed_from_u64(seed);
    let world = Arc::new(World {
        objects: Arc::new(InMemory::new()),
        clock: simulated_clock(),
        settings: Settings {
            retain: Duration::from_secs([0, 2, 8, 20][rng.random_range(0..4)]),
        },
        fault_rate: [0.0, 0.003, 0.01, 0.03][rng.random_range(0..4)],
        rng: Mutex::new(rng),
        checker: Mutex::default(),
        calm: AtomicBool::new(false),
    });
    let mut cluster = Cluster {
        world: world.clone(),
        current: claimant("uid-0", 0, &[]),
        processes: Vec::new(),
    };
    cluster.replace();
    for _ in 0..FAULTS_PER_SEED {
        sleep(world.up_to(16_000)).await;
        cluster.disturb();
        world.audit().await;
    }

    // Once the faults are over and every late request has landed, a new run must get going.
    world.calm.store(true, Relaxed);
    cluster.processes.iter().for_each(Process::stop);
    sleep(Duration::from_secs(60)).await;
    world.audit().await;
    let commits = world.checker.lock().counts.commits;
    cluster.current.owner.uid = "uid-last".into();
    cluster.replace();
    eventually("commits to resume", async || {
        sleep(Duration::from_secs(1)).await;
        world.checker.lock().counts.commits > commits + 1
    })
    .await;
    world.audit().await;
    for process in cluster.processes {
        process.finish().await;
    }
    world.checker.lock().counts
}

fn seeds() -> Range<u64> {
    let setting =
        std::env::var("RTQ_SIMULATION_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.to_string());
    let (first, end) = setting.split_once("..").unwrap_or(("0", &setting));
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn there_is_one_committer_and_every_retained_checkpoint_restores() {
    let mut total = Counts::default();
    for seed in seeds() {
        let outcome = std::panic::catch_unwind(|| {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_time()
                .start_paused(true)
                .build();
            runtime.unwrap().block_on(simulate(seed))
        });
        total.add(outcome.unwrap_or_else(|_| panic!("seed {seed} failed")));
    }
    println!("{total:?}");
    if seeds().count() >= DEFAULT_SEEDS as usize {
        assert!(
            total.fenced_commits > 0 && total.adopted_commits > 0,
            "the faults missed the hard cases"
        );
    }
}
