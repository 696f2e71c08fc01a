//! Event time in real time, tick by tick on a given clock: idleness, waiting, and rows from the future.

use std::time::{Duration, Instant};

use rtq_engine::watermark::{
    EventTimeMetrics, NONE, QueryTimes, Rules, Silence, SplitClocks, SplitStatus, Watermark,
};

const SECOND: i64 = 1_000_000;
const HOUR: i64 = 3600;
/// The wall clock at the start, in seconds.
const START: i64 = 1_800_000_000;
const YEAR_2099: i64 = 4_070_908_800;

/// Sources with no delay and one task each, and what the coordinator does between them.
struct Query {
    rules: Vec<Rules>,
    tasks: Vec<SplitClocks>,
    /// By source and partition.
    behind: Vec<Vec<bool>>,
    waiting: Vec<Vec<bool>>,
    silence: Silence,
    began: Instant,
    now: i64,
}

impl Query {
    /// Each source has so many partitions, and may or may not have an `idleTimeout` of its own.
    fn new(sources: &[(usize, bool)]) -> Self {
        let rules = Vec::from_iter(sources.iter().map(|&(_, may_be_idle)| Rules {
            delays: vec![0],
            idle_timeout: Duration::from_secs(60),
            may_be_idle,
            max_future_skew: 60 * SECOND,
        }));
        let task = |(rules, &(partitions, _)): (&Rules, &(usize, bool))| {
            let mut task = SplitClocks::new(rules.clone(), false);
            (0..partitions).for_each(|_| task.add(&[], START * SECOND));
            task
        };
        let flags = Vec::from_iter(sources.iter().map(|it| vec![false; it.0]));
        Self {
            tasks: rules.iter().zip(sources).map(task).collect(),
            rules,
            behind: flags.clone(),
            waiting: flags,
            silence: Silence::default(),
            began: Instant::now(),
            now: START,
        }
    }

    fn of_one_partition() -> Self {
        Self::new(&[(1, false)])
    }

    fn record(&mut self, (source, partition): (usize, usize), time: Option<i64>, written: i64) {
        let time = time.map(|time| time * SECOND);
        self.tasks[source].observe(partition, 0, time, written * SECOND, self.now * SECOND);
    }

    /// A row that is written now, and dated `offset` seconds later.
    fn row(&mut self, place: (usize, usize), offset: i64) {
        self.record(place, Some(self.now + offset), self.now);
    }

    fn mark(&self, source: usize) -> Watermark {
        self.tasks[source].watermark(self.now * SECOND, false)
    }

    /// In seconds after the wall clock.
    fn watermark(&self) -> Option<i64> {
        match Watermark::earliest((0..self.tasks.len()).map(|source| self.mark(source))) {
            Watermark::At(NONE) | Watermark::Idle => None,
            Watermark::At(time) => Some(time / SECOND - self.now),
        }
    }

    /// Lets so many seconds pass, with `rows` and then a tick in each.
    fn pass(&mut self, seconds: i64, mut rows: impl FnMut(&mut Self)) {
        for _ in 0..seconds {
            self.now += 1;
            rows(self);
            let metrics = |source: usize| self.tasks[source].metrics(self.mark(source)).unwrap();
            let metrics: Vec<EventTimeMetrics> = (0..self.tasks.len()).map(metrics).collect();
            let metrics = Vec::from_iter(metrics.iter().enumerate());
            let elapsed = Duration::from_secs((self.now - START) as u64);
            self.silence.update(&metrics, self.began + elapsed);
            for (source, task) in self.tasks.iter_mut().enumerate() {
                let statuses =
                    Vec::from_iter(self.behind[source].iter().map(|&behind| SplitStatus {
                        readable: true,
                        drained: !behind,
                        behind,
                        finished: false,
                    }));
                let times = QueryTimes::of(source, &self.rules, &metrics);
                task.tick(Duration::from_secs(1), &statuses, times);
                task.align(self.now * SECOND, |it, waits| {
                    self.waiting[source][it] = waits
                });
            }
        }
    }

    /// Reads a day-old backlog in the first partition while it isn't waiting, and gives the
    /// seconds in which it did wait.
    fn backlog(&mut self, seconds: i64, mut others: impl FnMut(&mut Self)) -> i64 {
        self.behind[0][0] = true;
        let (mut time, mut waited) = (START - 24 * HOUR, 0);
        self.pass(seconds, |query| {
            others(query);
            if query.waiting[0][0] {
                waited += 1;
            } else {
                time += 100;
                (0..10_000).for_each(|_| query.record((0, 0), Some(time), START));
            }
        });
        waited
    }
}

#[test]
fn a_silent_source_holds_the_watermark_and_is_named() {
    let mut query = Query::new(&[(1, false), (2, false)]);
    query.row((1, 0), 0);
    query.row((1, 1), 0);
    query.pass(50, |it| it.row((0, 0), 0));
    assert!(query.silence.sources(&query.rules).is_empty());
    query.pass(550, |it| it.row((0, 0), 0));
    assert_eq!(query.watermark(), Some(-600));
    assert_eq!(query.silence.sources(&query.rules), [1].into());

    query.pass(3, |it| {
        (0..2).for_each(|partition| it.row((1, partition), 0))
    });
    assert!(query.silence.sources(&query.rules).is_empty());
}

#[test]
fn so_does_one_that_has_no_partition_yet() {
    let mut query = Query::new(&[(1, false), (0, false)]);
    query.pass(100, |it| it.row((0, 0), 0));
    assert_eq!(query.watermark(), None);
}

#[test]
fn a_source_with_an_idle_timeout_is_passed_over() {
    let mut query = Query::new(&[(1, false), (2, true)]);
    query.pass(70, |it| it.row((0, 0), 0));
    assert_eq!(query.watermark(), Some(0));
    assert!(query.silence.sources(&query.rules).is_empty());
}

#[test]
fn a_partition_is_passed_over_if_it_is_silent_or_has_only_rows_without_a_time() {
    for (time, is_often_behind) in [
        (None, false),
        (Some(None), true),
        (Some(Some(YEAR_2099)), true),
    ] {
        let mut query = Query::new(&[(2, false)]);
        query.pass(70, |query| {
            query.row((0, 0), 0);
            query.behind[0][1] = is_often_behind && query.now % 3 != 1;
            time.into_iter()
                .for_each(|time| query.record((0, 1), time, query.now));
        });
        assert_eq!(query.watermark(), Some(0), "{time:?}");
    }
}

#[test]
fn a_backlog_of_null_times_holds_the_watermark_for_the_rows_behind_it_but_not_for_ever_the_others()
{
    let mut query = Query::new(&[(2, false)]);
    query.behind[0][1] = true;
    let waited = query.backlog(200, |it| it.record((0, 1), None, START));
    assert!((1..120).contains(&waited) && !query.waiting[0][0]);
    assert_eq!(query.watermark(), None);
}

#[test]
fn a_backlog_waits_for_no_silent_source_and_no_partition_that_keeps_up() {
    assert_eq!(Query::new(&[(1, false), (1, false)]).backlog(40, |_| ()), 0);
    for time in [None, Some(START + 300), Some(YEAR_2099)] {
        let mut query = Query::new(&[(2, false)]);
        assert_eq!(query.backlog(40, |it| it.record((0, 1), time, it.now)), 0);
    }
}

#[test]
fn a_backlog_waits_for_an_empty_partition_of_its_own_source_until_that_is_idle() {
    let mut query = Query::new(&[(2, false)]);
    assert!((1..60).contains(&query.backlog(100, |_| ())));
    assert!(!query.waiting[0][0] && query.watermark().is_some());
}

#[test]
fn an_offset_that_all_rows_share_moves_the_watermark_with_them() {
    for offset in [300, 14 * HOUR] {
        let mut query = Query::of_one_partition();
        query.pass(20, |it| it.row((0, 0), offset));
        assert_eq!(query.watermark(), Some(offset));
        // Even among those, one that is further ahead moves nothing.
        query.row((0, 0), offset + HOUR);
        query.record((0, 0), Some(YEAR_2099), query.now);
        assert_eq!(query.watermark(), Some(offset));
    }
}

#[test]
fn so_do_times_whose_records_have_no_useful_timestamp() {
    let mut query = Query::of_one_partition();
    for day in [9, 8, 7, 2] {
        query.record((0, 0), Some(START - day * 24 * HOUR), 1);
    }
    assert_eq!(query.watermark(), Some(-48 * HOUR));
}

#[test]
fn an_offset_of_weeks_holds_the_watermark_a_day_ahead_of_the_clock_and_moving() {
    let mut query = Query::of_one_partition();
    for _ in 0..2 {
        query.pass(20, |it| it.row((0, 0), 30 * 24 * HOUR));
        assert_eq!(query.watermark(), Some(26 * HOUR));
    }
}

#[test]
fn a_device_that_is_stuck_in_2099_moves_nothing_even_if_it_is_the_only_one() {
    let mut query = Query::of_one_partition();
    query.row((0, 0), 0);
    query.pass(600, |it| it.record((0, 0), Some(YEAR_2099), it.now));
    assert_eq!(query.watermark(), Some(-600));
}

#[test]
fn a_fast_clock_makes_no_row_of_a_correct_one_late() {
    // Whether it writes most of the rows, writes alone for a while, or has a partition to itself.
    let mut query = Query::of_one_partition();
    query.pass(100, |query| {
        query.row((0, 0), 0);
        (0..50).for_each(|_| query.row((0, 0), HOUR));
        assert_eq!(query.watermark(), Some(0));
    });

    for partition in [0, 1] {
        let mut query = Query::new(&[(2, false)]);
        query.pass(300, |it| it.row((0, 0), 0));
        query.pass(300, |it| it.row((0, partition), HOUR));
        assert_eq!(query.watermark(), Some(0));
    }
}
