//! The lease: how long the holder may write, renewed until it lapses or a higher claim appears.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::claim::Lease;
use crate::layout::{claim_path, lease_path};
use crate::objects::Objects;
use crate::{ClaimNumber, LEASE, Result, StateError, document};

const RENEW_EVERY: Duration = Duration::from_millis(2500);
const RETRY_AFTER: Duration = Duration::from_millis(200);

pub(super) struct LeaseKeeper {
    objects: Objects,
    pub number: ClaimNumber,
    /// Never extended once it has passed: others may have acted on the lapse.
    deadline: watch::Sender<std::time::Instant>,
    end: watch::Sender<Option<StateError>>,
    committed: Mutex<Option<u64>>,
    /// Why the last renewal failed, if it did.
    last_error: Mutex<Option<StateError>>,
    /// Held across a write, so that a renewal doesn't overtake the release.
    renewals: tokio::sync::Mutex<u64>,
}

impl LeaseKeeper {
    pub fn new(objects: Objects, number: ClaimNumber, claim_sent: Instant) -> Self {
        Self {
            objects,
            number,
            deadline: watch::Sender::new((claim_sent + LEASE).into_std()),
            end: watch::Sender::new(None),
            committed: Mutex::new(None),
            last_error: Mutex::new(None),
            renewals: tokio::sync::Mutex::new(0),
        }
    }

    pub fn deadline(&self) -> watch::Receiver<std::time::Instant> {
        self.deadline.subscribe()
    }

    pub fn note_commit(&self, batch_id: u64) {
        *self.committed.lock() = Some(batch_id);
    }

    /// Renews the lease until the lease ends.
    pub async fn keep(&self) {
        loop {
            sleep_until(self.expiry() - LEASE + RENEW_EVERY).await;
            if self.ensure_held().is_err() {
                return;
            }
            let sent = Instant::now();
            match timeout_at(self.expiry(), self.renew()).await {
                Ok(Ok(())) => {
                    *self.last_error.lock() = None;
                    self.deadline.send_if_modified(|deadline| {
                        let in_time = Instant::now().into_std() < *deadline;
                        if in_time {
                            *deadline = (sent + LEASE).into_std();
                        }
                        in_time
                    });
                }
                Ok(Err(error)) => {
                    *self.last_error.lock() = Some(error);
                    sleep(RETRY_AFTER.min(self.expiry() - Instant::now())).await;
                }
                Err(_) => {}
            }
        }
    }

    /// Judged by the clock and not by `keep`, which may not have run since a freeze.
    pub fn ensure_held(&self) -> Result<()> {
        if Instant::now() < self.expiry() {
            return Ok(());
        }
        let cause = match &*self.last_error.lock() {
            Some(error) => error.to_string(),
            None => "the store was too slow, or this process was paused".to_owned(),
        };
        Err(self.end(StateError::LeaseLapsed {
            location: self.objects.location(),
            cause,
        }))
    }

    /// The fence. Claims are consecutive and never deleted, so one read settles it.
    pub async fn ensure_highest(&self) -> Result<()> {
        match self.objects.get(&claim_path(self.number.next())).await? {
            None => Ok(()),
            Some(_) => Err(self.end(StateError::Fenced {
                location: self.objects.location(),
            })),
        }
    }

    /// Ends the lease, and returns the first reason that was given for that.
    pub fn end(&self, mut reason: StateError) -> StateError {
        self.end
            .send_modify(|end| reason = end.get_or_insert(reason.clone()).clone());
        self.deadline
            .send_modify(|deadline| *deadline = Instant::now().into_std().min(*deadline));
        reason
    }

    pub async fn ended(&self) -> StateError {
        let mut end = self.end.subscribe();
        let reason = end
            .wait_for(Option::is_some)
            .await
            .ok()
            .and_then(|reason| reason.clone());
        reason.expect("the sender is in `self`")
    }

    /// Runs `work` unless the lease ends first.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            reason = self.ended() => Err(reason),
            value = work => Ok(value),
        }
    }

    pub fn give_up(&self) {
        self.end(StateError::Released {
            location: self.objects.location(),
        });
    }

    pub async fn release(&self) -> Result<()> {
        self.give_up();
        self.write(true).await
    }

    /// The write shows a rival that the holder lives; the read shows the holder a successor.
    async fn renew(&self) -> Result<()> {
        self.write(false).await?;
        self.ensure_highest().await
    }

    async fn write(&self, released: bool) -> Result<()> {
        let mut renewals = self.renewals.lock().await;
        *renewals += 1;
        let lease = Lease {
            renewal: *renewals,
            released,
            committed: *self.committed.lock(),
        };
        self.objects
            .put(&lease_path(self.number), document::encode(&lease))
            .await
    }

    fn expiry(&self) -> Instant {
        Instant::from_std(*self.deadline.borrow())
    }
}
