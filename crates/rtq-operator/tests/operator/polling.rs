//! Polling pods, and which changes bring a reconcile.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use rtq_api::worker::{PreflightReport, WorkerReport, WorkerState};
use rtq_api::{CheckpointStatus, Facts, Progress};
use rtq_operator::interval::SharedInterval;
use rtq_operator::poll::contact::WorkerContact;
use rtq_operator::poll::http::Answer;
use rtq_operator::poll::{
    ChangeFilter, ContainerId, FiguresDue, Poller, Pollers, Reports, Target, Targets,
};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::scene::{ago, now};

const DEADLINE: Duration = Duration::from_secs(60);

fn id() -> ContainerId {
    ContainerId {
        pod_uid: "a-uid".into(),
        restarts: 0,
    }
}

fn report(state: WorkerState, batch_id: u64, num_input_rows: u64) -> WorkerReport {
    WorkerReport {
        state,
        checkpoint: Some(CheckpointStatus {
            batch_id,
            time: now(),
            duration_ms: 1,
            size_bytes: 1,
        }),
        progress: Some(Progress {
            num_input_rows,
            ..Progress::default()
        }),
        ..WorkerReport::default()
    }
}

fn answered(report: WorkerReport) -> WorkerContact {
    WorkerContact::default().after(Answer::Report(report), false, ago(60))
}

fn running(batch_id: u64, rows: u64) -> Reports {
    Reports {
        workers: [(id(), answered(report(WorkerState::Running, batch_id, rows)))].into(),
        ..Reports::default()
    }
}

#[test]
fn a_report_outlasts_four_seconds_of_time_outs_but_no_refusal() {
    let contact = answered(WorkerReport::default());
    let slow = contact.after(Answer::TimedOut, false, ago(4));
    assert!(slow.after(Answer::TimedOut, false, ago(1)).report.is_some());
    let silent = slow.after(Answer::TimedOut, false, now());
    assert_eq!((silent.report, silent.silent_since), (None, Some(ago(4))));

    let closed = contact.after(Answer::Refused, false, now());
    assert_eq!((closed.report, closed.has_closed), (None, true));
    assert!(!(WorkerContact::default().after(Answer::Refused, false, now())).has_closed);
}

#[test]
fn a_terminating_worker_is_polled_for_its_grace_period_only_if_it_was_alive_when_deleted() {
    let contact = answered(WorkerReport::default());
    let busy = contact.after(Answer::TimedOut, true, ago(20));
    assert!(busy.is_worth_polling(Some(ago(-10)), now()));
    assert!(!busy.is_worth_polling(Some(now()), now()));
    let dead = contact.after(Answer::TimedOut, false, ago(20));
    assert!(dead.is_worth_polling(None, now()));
    assert!(!dead.is_worth_polling(Some(ago(-10)), now()));
}

#[test]
fn new_figures_bring_one_reconcile_when_they_are_due() {
    let due = FiguresDue {
        progress: Some(now()),
        checkpoint: None,
    };
    let mut filter = ChangeFilter::default();
    assert!(!filter.passes(&running(1, 0), &running(1, 5), due, ago(1)));
    assert!(filter.passes(&running(1, 5), &running(1, 5), due, now()));
    assert!(!filter.passes(&running(1, 5), &running(2, 5), due, now()));
    let due = FiguresDue {
        checkpoint: Some(now()),
        ..due
    };
    assert!(filter.passes(&running(2, 5), &running(2, 5), due, now()));
    assert!(!filter.passes(&running(2, 5), &running(2, 5), due, now()));
}

#[test]
fn an_interval_grows_with_its_queries_up_to_five_seconds() {
    let interval = SharedInterval::at_least(Duration::from_secs(1));
    for (queries, seconds) in [(2000, 5), (600, 3), (10, 1)] {
        let _held = vec![interval.clone(); queries];
        assert_eq!(interval.current(), Duration::from_secs(seconds));
    }
}

/// A poller, and the one pod that it polls. The test answers each request itself.
struct Polled {
    poller: Poller,
    reconciles: mpsc::UnboundedReceiver<()>,
    pod: TcpListener,
}

impl Polled {
    async fn start(targets: fn(Vec<Target>) -> Targets) -> Self {
        #[expect(deprecated, reason = "the binary installs the same provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let pod = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (trigger, reconciles) = mpsc::unbounded_channel();
        let pollers = Pollers::new(Box::new(|_| async { None }.boxed())).unwrap();
        let poller = pollers.start(move || trigger.send(()).unwrap());
        let targets = Targets {
            is_fast: true,
            ..targets(target(pod.local_addr().ok()))
        };
        poller.set(targets, FiguresDue::default());
        Self {
            poller,
            reconciles,
            pod,
        }
    }

    /// Answers each request alike until the reports show `holds`, so a poll may time out meanwhile.
    async fn answer_until(
        &self,
        status: u16,
        body: &str,
        holds: impl Fn(&Reports) -> bool,
    ) -> Arc<Reports> {
        let length = body.len();
        let response = format!("HTTP/1.1 {status} \r\ncontent-length: {length}\r\n\r\n{body}");
        let serve = async {
            while !holds(&self.poller.reports()) {
                let accepted = timeout(Duration::from_millis(5), self.pod.accept()).await;
                if let Ok(connection) = accepted {
                    let (_, mut stream) = read_request(connection.unwrap().0).await;
                    let _ = stream.write_all(response.as_bytes()).await;
                }
            }
        };
        timeout(DEADLINE, serve).await.unwrap();
        self.poller.reports()
    }

    async fn report(&self, report: WorkerReport) {
        let is_stored =
            |it: &Reports| it.workers.get(&id()).and_then(|it| it.report.as_ref()) == Some(&report);
        self.answer_until(200, &json!(report).to_string(), is_stored)
            .await;
    }

    fn take_reconciles(&mut self) -> usize {
        std::iter::from_fn(|| self.reconciles.try_recv().ok()).count()
    }
}

/// Returns the request's first line.
async fn read_request(stream: TcpStream) -> (String, TcpStream) {
    let mut lines = BufReader::new(stream).lines();
    let first = lines.next_line().await.unwrap().unwrap();
    while !lines.next_line().await.unwrap().unwrap().is_empty() {}
    (first, lines.into_inner().into_inner())
}

fn target(address: Option<SocketAddr>) -> Vec<Target> {
    vec![Target {
        id: id(),
        address,
        deleted_by: None,
    }]
}

fn of_workers(workers: Vec<Target>) -> Targets {
    Targets {
        workers,
        ..Targets::default()
    }
}

fn of_preflights(preflights: Vec<Target>) -> Targets {
    Targets {
        preflights,
        ..Targets::default()
    }
}

#[tokio::test]
async fn a_change_of_state_brings_a_reconcile_and_a_checkpoint_does_not() {
    let mut polled = Polled::start(of_workers).await;
    polled.report(report(WorkerState::Running, 1, 0)).await;
    assert!(polled.take_reconciles() > 0);
    polled.report(report(WorkerState::Running, 2, 5)).await;
    assert_eq!(polled.take_reconciles(), 0);
    polled.report(report(WorkerState::Failed, 2, 5)).await;
    assert!(polled.take_reconciles() > 0);

    let is_silent = |it: &Reports| it.workers[&id()].report.is_none();
    let reports = polled.answer_until(503, "", is_silent).await;
    assert!(reports.workers[&id()].silent_since.is_some());
    assert!(polled.take_reconciles() > 0);
}

#[tokio::test]
async fn dropping_a_poller_ends_its_task() {
    let Polled {
        poller,
        mut reconciles,
        ..
    } = Polled::start(of_workers).await;
    drop(poller);
    let closed = async { while reconciles.recv().await.is_some() {} };
    timeout(DEADLINE, closed).await.unwrap();
}

#[tokio::test]
async fn a_preflight_report_is_asked_for_by_the_pods_uid_and_kept_after_the_pod_has_exited() {
    let polled = Polled::start(of_preflights).await;
    let (stream, _) = timeout(DEADLINE, polled.pod.accept())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(read_request(stream).await.0, "GET /report/a-uid HTTP/1.1");
    let is_checking = |it: &Reports| it.preflights.get(&id()) == Some(&Default::default());
    polled.answer_until(204, "", is_checking).await;

    let facts = Facts {
        partitions: [("payments".to_owned(), 8)].into(),
        ..Facts::default()
    };
    let report = PreflightReport::new(facts, Vec::new());
    let has_report = |it: &Reports| it.preflights[&id()].report.is_some();
    let first = polled
        .answer_until(200, &json!(report).to_string(), has_report)
        .await;
    (polled.poller).set(of_preflights(target(None)), FiguresDue::default());
    let later = polled
        .answer_until(500, "", |it| !std::ptr::eq(it, &*first))
        .await;
    assert_eq!(later.preflights[&id()].report, Some(report));
}

#[tokio::test]
async fn an_answer_that_is_no_preflight_report_or_is_too_long_is_an_error() {
    let padded = json!(PreflightReport::default()).to_string() + &" ".repeat(1 << 20);
    for body in ["<html>", &padded] {
        let polled = Polled::start(of_preflights).await;
        let report = |it: &Reports| it.preflights.get(&id())?.report.clone();
        let reports = polled
            .answer_until(200, body, |it| report(it).is_some())
            .await;
        assert_eq!(report(&reports).unwrap().errors[0].code, "PREFLIGHT_FAILED");
    }
}
