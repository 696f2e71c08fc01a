//! A source's thread for the questions that would block it: which partitions there are, and where
//! each begins and ends. Its answers also say whether the cluster can be reached.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::Offset;
use rtq_api::Fault;

use super::cluster::Cluster;
use super::subscription::{Ownership, Subscription};
use crate::SplitId;
use crate::threads;
use crate::waker::WakerSlot;

const INTERVAL: Duration = Duration::from_secs(3);
/// Errors ask for a survey at once, and in an outage they come without a break.
const LEAST_INTERVAL: Duration = Duration::from_millis(100);
/// Matching a pattern takes the metadata of the whole cluster, so it is done less often.
const LISTING_INTERVAL: Duration = Duration::from_secs(10);

/// What the cluster said of one thread's partitions.
pub(super) struct Survey {
    /// All of it was asked after this.
    pub began: Instant,
    /// A partition with no leader has no extent.
    pub partitions: BTreeMap<SplitId, Option<Extent>>,
}

#[derive(Clone, Debug)]
pub(super) struct Extent {
    pub topic_id: Option<String>,
    pub beginning: i64,
    pub end: i64,
}

/// The thread ends when this is dropped.
pub(super) struct Watcher {
    latest: Arc<Mutex<Option<Result<Survey, Fault>>>>,
    requests: SyncSender<()>,
}

impl Watcher {
    pub fn start(
        cluster: Cluster,
        subscription: Subscription,
        ownership: Ownership,
        waker: Arc<WakerSlot>,
    ) -> Result<Self, Fault> {
        let latest = Arc::new(Mutex::new(None));
        let (requests, received) = sync_channel(1);
        let mut surveyor = Surveyor {
            cluster,
            subscription,
            ownership,
            names: Vec::new(),
            listed: None,
        };
        let slot = latest.clone();
        threads::spawn("kafka-watcher", move || {
            loop {
                let survey = surveyor.survey();
                *slot.lock() = Some(survey);
                waker.wake();
                if !wait(&received) {
                    return;
                }
            }
        })?;
        Ok(Self { latest, requests })
    }

    /// The newest survey, once.
    pub fn take(&self) -> Option<Result<Survey, Fault>> {
        self.latest.lock().take()
    }

    /// Asks for a survey that begins after this call.
    pub fn hurry(&self) {
        // A request that is already waiting serves as well.
        let _ = self.requests.try_send(());
    }
}

/// Waits until the next survey is due. Returns false if the source is gone.
fn wait(requests: &Receiver<()>) -> bool {
    std::thread::sleep(LEAST_INTERVAL);
    requests.recv_timeout(INTERVAL - LEAST_INTERVAL) != Err(RecvTimeoutError::Disconnected)
}

struct Surveyor {
    cluster: Cluster,
    subscription: Subscription,
    ownership: Ownership,
    names: Vec<String>,
    listed: Option<Instant>,
}

impl Surveyor {
    fn survey(&mut self) -> Result<Survey, Fault> {
        let began = Instant::now();
        if self
            .listed
            .is_none_or(|listed| listed.elapsed() >= LISTING_INTERVAL)
        {
            self.names = self.subscription.names(&self.cluster)?;
            self.listed = Some(began);
        }
        let topics = self.cluster.describe(&self.names)?;
        let ours = self
            .subscription
            .places(&topics)
            .into_iter()
            .filter(|place| self.ownership.is_ours(place));
        let (led, leaderless): (Vec<_>, Vec<_>) =
            ours.partition(|(topic, number)| topics[topic].partitions[number]);
        let beginnings = self.cluster.bounds(&led, Offset::Beginning)?;
        let ends = self.cluster.bounds(&led, Offset::End)?;

        let mut partitions: BTreeMap<_, _> =
            leaderless.into_iter().map(|place| (place, None)).collect();
        for ((place, beginning), end) in led.into_iter().zip(beginnings).zip(ends) {
            let topic_id = topics[&place.0].id.clone();
            partitions.insert(
                place,
                Some(Extent {
                    topic_id,
                    beginning,
                    end,
                }),
            );
        }
        Ok(Survey { began, partitions })
    }
}
