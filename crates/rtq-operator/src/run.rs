//! A run of the `availableNow` trigger, and the record of those before it.

use jiff::Timestamp;
use rtq_api::{CheckpointStatus, LastError, Progress, RunOutcome, RunProgress, RunRecord};
use serde::{Deserialize, Serialize};

const MAX_RECORDS: usize = 10;

/// It is kept in an annotation of its revision, so it outlasts its pods and the query's status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Run {
    pub started: Timestamp,
    /// The query's at the time.
    pub restart_token: Option<String>,
    /// Whether the query has been suspended, and the run has yet to go on.
    pub is_suspended: bool,
    /// When it went on after a suspension. Its deadline then counts from here, as a Job's does.
    pub resumed: Option<Timestamp>,
    pub completed: Option<Timestamp>,
    /// What ended it, if it didn't complete.
    pub failure: Option<LastError>,
    /// Its last, once it has ended. So are the figures.
    pub checkpoint: Option<CheckpointStatus>,
    pub rows: Option<RunProgress>,
    pub dropped_rows: Option<u64>,
    /// The end of its log or, while it is under way, of the last run's.
    pub log: Vec<String>,
    /// Each run takes over the history, as an edit deletes the revision that held it.
    pub earlier: RunHistory,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunHistory {
    /// From the newest.
    pub records: Vec<RunRecord>,
    /// It may be older than all of the records.
    pub last_success: Option<Timestamp>,
}

impl Run {
    /// The successor of `runs`. It replaces any that is under way.
    pub fn begin<'a>(
        now: Timestamp,
        restart_token: Option<&str>,
        runs: impl Iterator<Item = &'a Run> + Clone,
    ) -> Self {
        let mut earlier = RunHistory::of(runs.clone());
        let under_way = runs.clone().filter(|it| it.ended().is_none());
        earlier.extend(under_way.map(|it| it.record(now, RunOutcome::Replaced)));
        Self {
            started: now,
            restart_token: restart_token.map(str::to_owned),
            log: last_log(runs),
            earlier,
            ..Self::default()
        }
    }

    /// What rosters call it.
    pub fn id(&self) -> u64 {
        self.started.as_millisecond().unsigned_abs()
    }

    /// When and how it ended, if it has.
    pub fn ended(&self) -> Option<(Timestamp, RunOutcome)> {
        match &self.failure {
            Some(it) if it.code == rtq_codes::RUN_DEADLINE_EXCEEDED => {
                Some((it.time, RunOutcome::DeadlineExceeded))
            }
            Some(it) => Some((it.time, RunOutcome::Failed)),
            None => Some((self.completed?, RunOutcome::Completed)),
        }
    }

    /// Whether it met an error that another run would meet again.
    pub fn has_failed(&self) -> bool {
        matches!(self.ended(), Some((_, RunOutcome::Failed)))
    }

    /// Takes the figures of its last report.
    pub fn count(&mut self, progress: &Progress) {
        self.rows = progress.run;
        let dropped = progress.dropped_rows;
        self.dropped_rows =
            Some(dropped.map_or(0, |it| it.late.saturating_add(it.null_event_time)));
    }

    fn record(&self, end_time: Timestamp, outcome: RunOutcome) -> RunRecord {
        RunRecord {
            start_time: self.started,
            end_time,
            outcome,
            error_code: self.failure.as_ref().map(|it| it.code.clone()),
            num_input_rows: self.rows.map(|it| it.num_input_rows),
            num_output_rows: self.rows.map(|it| it.num_output_rows),
            num_dropped_rows: self.dropped_rows,
        }
    }
}

impl RunHistory {
    /// Those of `runs` that have ended, and all that they remember.
    pub fn of<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> Self {
        let successes = runs
            .clone()
            .map(|it| it.completed.max(it.earlier.last_success));
        let mut history = Self {
            records: Vec::new(),
            last_success: successes.max().flatten(),
        };
        // A replaced run goes on after a rollback, so its own record comes before its successor's.
        let own =
            (runs.clone()).filter_map(|it| it.ended().map(|(time, how)| it.record(time, how)));
        history.extend(own.chain(runs.flat_map(|it| it.earlier.records.clone())));
        history
    }

    /// Of two records of one run, the first stays.
    fn extend(&mut self, records: impl Iterator<Item = RunRecord>) {
        self.records.extend(records);
        (self.records).sort_by_key(|it| std::cmp::Reverse(it.start_time));
        self.records.dedup_by_key(|it| it.start_time);
        self.records.truncate(MAX_RECORDS);
    }
}

/// The log of the last run to complete or fail.
pub fn last_log<'a>(runs: impl Iterator<Item = &'a Run>) -> Vec<String> {
    let latest = runs.max_by_key(|it| it.ended().map_or(it.started, |(time, _)| time));
    latest.map(|it| it.log.clone()).unwrap_or_default()
}
