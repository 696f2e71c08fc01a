//! Workers that meet over mutual TLS on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rtq_api::worker::{Member, Roster, TLS_NAME, WorkerState};
use rtq_engine::{Deployment, Identity, Peers};
use serde_json::json;

use crate::harness::{Running, World, source, spec, wait_until};

fn identity() -> Identity {
    let made = rcgen::generate_simple_self_signed([TLS_NAME.to_owned()]).unwrap();
    Identity::from_pem(
        made.cert.pem().as_bytes(),
        made.signing_key.serialize_pem().as_bytes(),
    )
    .unwrap()
}

fn deployment(workers: usize) -> Vec<Peers> {
    // Each worker has a loopback address of its own, where no outgoing connection takes its port.
    static HOSTS: AtomicUsize = AtomicUsize::new(1);
    let member = |index: usize| {
        let host = format!("127.0.77.{}:0", HOSTS.fetch_add(1, Ordering::Relaxed));
        let listener = TcpListener::bind(host).or_else(|_| TcpListener::bind("127.0.0.1:0"));
        Member {
            id: index.to_string(),
            address: listener.unwrap().local_addr().unwrap(),
        }
    };
    let roster = Roster {
        generation: 1,
        members: (0..workers).map(member).collect(),
        ..Roster::default()
    };
    let identity = identity();
    (0..workers)
        .map(|index| Peers {
            roster: roster.clone(),
            index,
            identity: identity.clone(),
            build: "test".into(),
        })
        .collect()
}

fn start(world: &World, peers: Peers, checkpoints: Option<&std::path::Path>) -> Running {
    Running::start(world.job(checkpoints), Deployment::Cluster(Box::new(peers)))
}

/// Relays connections to an address, and keeps what each caller sent.
struct Tap {
    address: SocketAddr,
    sent: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl Tap {
    fn before(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let tap = Self {
            address: listener.local_addr().unwrap(),
            sent: Arc::default(),
        };
        let sent = tap.sent.clone();
        std::thread::spawn(move || {
            for mut caller in listener.incoming().flatten() {
                let Ok(mut callee) = TcpStream::connect(target) else {
                    continue;
                };
                caller.set_nodelay(true).unwrap();
                callee.set_nodelay(true).unwrap();
                let (mut from, mut to, sent) = (
                    callee.try_clone().unwrap(),
                    caller.try_clone().unwrap(),
                    sent.clone(),
                );
                let number = sent.lock().len();
                sent.lock().push(Vec::new());
                std::thread::spawn(move || {
                    (
                        std::io::copy(&mut from, &mut to),
                        to.shutdown(std::net::Shutdown::Both),
                    )
                });
                std::thread::spawn(move || {
                    let mut buffer = [0; 4096];
                    while let Ok(length @ 1..) = caller.read(&mut buffer) {
                        sent.lock()[number].extend(&buffer[..length]);
                        let _ = callee.write_all(&buffer[..length]);
                    }
                    callee.shutdown(std::net::Shutdown::Both)
                });
            }
        });
        tap
    }

    fn divert(peers: &mut Peers) -> Self {
        let leader = &mut peers.roster.members[0].address;
        let tap = Self::before(*leader);
        *leader = tap.address;
        tap
    }
}

#[test]
fn counts_stay_exact_and_in_order_while_the_number_of_workers_changes() {
    let checkpoints = tempfile::tempdir().unwrap();
    let world = World::live(
        spec("k INT", "SELECT k, count(*) AS n FROM s GROUP BY k"),
        4,
    );
    for (round, workers) in [3, 2, 4].into_iter().enumerate() {
        let peers = deployment(workers).into_iter().map(|peers| Peers {
            roster: Roster {
                generation: round as u64,
                ..peers.roster
            },
            ..peers
        });
        let mut running: Vec<_> = peers
            .map(|peers| start(&world, peers, Some(checkpoints.path())))
            .collect();
        for partition in 0..4 {
            world.feeds["s"].push(partition, (0..2_000).map(|n| json!({ "k": n % 100 })));
            wait_until("the records to be read", || world.feeds["s"].unread() == 0);
        }
        // A stop of any one worker is a stop of all.
        running.pop().unwrap().stop().unwrap();
        running
            .into_iter()
            .for_each(|running| drop(running.finish().unwrap()));
    }
    let mut latest = [0; 100];
    for row in world.output.rows() {
        let (key, count) = (
            row["k"].as_u64().unwrap() as usize,
            row["n"].as_u64().unwrap(),
        );
        assert!(
            count > latest[key],
            "key {key} went from {} to {count}",
            latest[key]
        );
        latest[key] = count;
    }
    assert_eq!(latest, [240; 100]);
}

#[test]
fn a_worker_with_another_certificate_build_or_roster_is_never_let_in() {
    let world = World::live(spec("k INT", "SELECT k FROM s"), 2);
    let [leader, follower] = <[_; 2]>::try_from(deployment(2)).ok().unwrap();
    let leader = start(&world, leader, None);
    let strangers = [
        Peers {
            identity: identity(),
            ..follower.clone()
        },
        Peers {
            build: "other".into(),
            ..follower.clone()
        },
        Peers {
            roster: Roster {
                generation: 2,
                ..follower.roster.clone()
            },
            ..follower.clone()
        },
    ];
    for mut stranger in strangers {
        let tap = Tap::divert(&mut stranger);
        let stranger = start(&world, stranger, None);
        wait_until("it to be turned away a few times", || {
            tap.sent.lock().len() > 3
        });
        assert_eq!(leader.report.borrow().state, WorkerState::Connecting);
        stranger.stop().unwrap();
    }
    let follower = start(&world, follower, None);
    wait_until("the true peer to be let in", || {
        leader.report.borrow().state == WorkerState::Running
    });
    follower.stop().unwrap();
    leader.finish().unwrap();
}

/// Guards the way that stages hold their capabilities against a change in Timely.
#[test]
fn taking_a_row_causes_no_message_back_to_its_sender() {
    const ROWS: usize = 300;
    let spec = json!({ "sources": [source("s", "n INT")], "steps": [{ "name": "moved", "repartition": { "partitions": 1 } }] });
    let world = World {
        ends: false,
        threads: 1,
        ..World::new(spec)
    };
    let [leader, mut follower] = <[_; 2]>::try_from(deployment(2)).ok().unwrap();
    let tap = Tap::divert(&mut follower);
    let (leader, follower) = (start(&world, leader, None), start(&world, follower, None));
    for n in 0..ROWS {
        world.push([json!({ "n": n })]);
        wait_until("the row to cross", || world.output.count() > n);
    }
    let sent_back = tap.sent.lock().last().unwrap().len();
    assert!(
        sent_back < ROWS * 20,
        "{sent_back} bytes went back on the shuffle's connection"
    );
    leader.stop().unwrap();
    follower.finish().unwrap();
}

#[test]
fn a_worker_says_why_it_cannot_join_until_it_has() {
    let world = World::live(spec("k INT", "SELECT k FROM s"), 2);
    let [leader, follower] = <[_; 2]>::try_from(deployment(2)).ok().unwrap();
    let [late_leader, waiting] = <[_; 2]>::try_from(deployment(2)).ok().unwrap();
    let other_build = Peers {
        build: "other".into(),
        ..follower
    };
    let [leader, refused, waiting] =
        [leader, other_build, waiting].map(|it| start(&world, it, None));
    for (worker, cause) in [(&refused, "it runs rtq test"), (&waiting, "blocks port")] {
        wait_until("the worker to be degraded", || {
            !worker.report.borrow().degraded.is_empty()
        });
        let fault = worker.report.borrow().degraded[0].clone();
        assert_eq!(fault.code, "WORKERS_CANNOT_CONNECT");
        assert!(fault.message.contains(cause), "{fault}");
    }
    let late_leader = start(&world, late_leader, None);
    wait_until("it to join", || waiting.report.borrow().degraded.is_empty());
    // To the leader, a worker that stops before the query has started is a lost one.
    late_leader.await_progress("the query to start", |_| true);
    for worker in [leader, refused, waiting] {
        worker.stop().unwrap();
    }
    late_leader.finish().unwrap();
}
