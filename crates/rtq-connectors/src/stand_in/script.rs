//! A file of `--records`: whole records as JSON Lines, between lines that move a simulated clock.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rtq_api::{Fault, parse_duration};
use rtq_formats::Zone;
use rtq_formats::text::parse_timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::file::{open_text, unreadable};
use super::fingerprint::Fingerprint;
use crate::{Record, Records};

/// It is read whole, since a watermark must know of every partition before the first record.
const MAX_BYTES: usize = 256 << 20;
const MAX_PARTITIONS: usize = 1024;
/// The first instant of the year 10000, in Unix microseconds.
const END_OF_TIME: i64 = 253_402_300_800_000_000;

#[derive(Default)]
pub struct Script {
    pub(crate) label: String,
    /// A record's offset is its line number, and its partition an index into `partitions`.
    pub(crate) records: Records,
    pub(crate) partitions: Vec<i32>,
    /// For each record, the lines up to and with its own.
    pub(crate) fingerprints: Vec<Fingerprint>,
    advances: Vec<Advance>,
}

struct Advance {
    line: i64,
    records_before: usize,
    time: Time,
}

/// In microseconds.
#[derive(Clone, Copy)]
enum Time {
    By(i64),
    To(i64),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Line<'a> {
    #[serde(borrow)]
    key: Option<&'a RawValue>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    #[serde(borrow)]
    headers: Option<&'a RawValue>,
    partition: Option<i32>,
    timestamp: Option<Value>,
    advance_time: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header<'a> {
    key: String,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Binary {
    base64: String,
}

impl Script {
    /// Reads `path`, or standard input for `-`. Times without an offset are in `zone`.
    pub fn read(path: &Path, zone: &Zone) -> Result<Self, Fault> {
        let (label, input) = open_text(path)?;
        let mut text = Vec::new();
        (input.take(MAX_BYTES as u64 + 1).read_to_end(&mut text))
            .map_err(|error| unreadable(&label, &error))?;
        if text.len() > MAX_BYTES {
            let message = format!(
                "{label} is larger than the limit of {} MiB for --records; --input has no limit",
                MAX_BYTES >> 20
            );
            return Err(Fault::terminal(rtq_codes::INPUT_TOO_LARGE, message));
        }
        let mut script = Self {
            label,
            ..Self::default()
        };
        let mut seen = Fingerprint::default();
        for (number, line) in (1..).zip(text.split(|&byte| byte == b'\n')) {
            seen = seen.then(line);
            if !line.trim_ascii().is_empty() {
                (script.add(number, line.trim_ascii(), zone))
                    .map_err(|cause| script.invalid(number, &cause))?;
                script.fingerprints.resize(script.records.len(), seen);
            }
        }
        if script.partitions.is_empty() {
            script.partitions.push(0);
        }
        Ok(script)
    }

    /// The instant that its first line sets the clock to, if it does.
    pub fn start(&self) -> Option<i64> {
        match self.advances.first()? {
            Advance {
                records_before: 0,
                time: Time::To(time),
                ..
            } => Some(*time),
            _ => None,
        }
    }

    /// For each line that moves the clock, the number of records before it and the time after it.
    pub(crate) fn stops(&self, mut now: i64) -> Result<Vec<(usize, i64)>, Fault> {
        let stop = |advance: &Advance| {
            let time = match advance.time {
                Time::By(micros) => now.saturating_add(micros),
                Time::To(time) => time,
            };
            if !(now..END_OF_TIME).contains(&time) {
                let cause = "the clock can't go back, before 1970 or past the year 9999";
                return Err(self.invalid(advance.line, cause));
            }
            now = time;
            Ok((advance.records_before, time))
        };
        self.advances.iter().map(stop).collect()
    }

    fn invalid(&self, line: i64, cause: &str) -> Fault {
        let message = format!("line {line} of {}: {cause}", self.label);
        Fault::terminal(rtq_codes::INVALID_RECORDS_FILE, message)
    }

    fn add(&mut self, number: i64, text: &[u8], zone: &Zone) -> Result<(), String> {
        let advice = "Each line is {key, value, headers, partition, timestamp} or {advanceTime}; \
                      a file of bare values goes to --input";
        if !text.starts_with(b"{") {
            return Err(format!("it is not a JSON object. {advice}"));
        }
        // The parser sees one line at a time, and so takes each for the first.
        let explain =
            |error| format!("{error}. {advice}").replace(" at line 1 column", " at column");
        let line: Line = serde_json::from_slice(text).map_err(explain)?;
        let Some(time) = &line.advance_time else {
            return self.add_record(number, &line, zone);
        };
        if line.key.or(line.value).or(line.headers).is_some()
            || line.partition.is_some()
            || line.timestamp.is_some()
        {
            return Err("advanceTime needs a line of its own".to_owned());
        }
        // A bare number would read as a year.
        let instant = parse_timestamp(time, zone).filter(|_| time.contains('-'));
        let time = match (parse_duration(time), instant) {
            (Ok(duration), _) => Time::By(duration.as_micros().try_into().unwrap_or(i64::MAX)),
            (_, Some(instant)) => Time::To(instant),
            _ => {
                return Err(format!(
                    "`{time}` is neither a duration, such as 30s, nor an instant, such as 2030-01-01T00:00:00Z"
                ));
            }
        };
        self.advances.push(Advance {
            line: number,
            records_before: self.records.len(),
            time,
        });
        Ok(())
    }

    fn add_record(&mut self, number: i64, line: &Line, zone: &Zone) -> Result<(), String> {
        let millis = |time: &Value| {
            let parsed = || Some(parse_timestamp(time.as_str()?, zone)?.div_euclid(1000));
            (time.as_i64().or_else(parsed)).ok_or(
                "a timestamp is a whole number of milliseconds, or text such as 2030-01-01T00:00:00Z",
            )
        };
        let (key, value) = (contents(line.key)?, contents(line.value)?);
        let record = Record {
            split: self.partition_index(line.partition.unwrap_or(0))?,
            offset: number,
            timestamp_ms: line.timestamp.as_ref().map(millis).transpose()?,
            key: key.as_deref(),
            value: value.as_deref(),
            ..Record::default()
        };
        let headers = (line.headers.map_or(Ok(Vec::new()), headers)?.into_iter())
            .map(|header| Ok((header.key, contents(header.value)?)))
            .collect::<Result<Vec<_>, String>>()?;
        let headers = (headers.iter()).map(|(key, value)| (key.as_bytes(), value.as_deref()));
        self.records.push_with_headers(record, headers);
        Ok(())
    }

    fn partition_index(&mut self, partition: i32) -> Result<usize, String> {
        if let Some(index) = self.partitions.iter().position(|&it| it == partition) {
            return Ok(index);
        }
        if partition < 0 || self.partitions.len() == MAX_PARTITIONS {
            return Err(format!(
                "a partition isn't negative, and a file has {MAX_PARTITIONS} of them at most"
            ));
        }
        self.partitions.push(partition);
        Ok(self.partitions.len() - 1)
    }
}

/// Text stands for its bytes, `{base64}` for any bytes, and other JSON for itself as it is written.
fn contents(json: Option<&RawValue>) -> Result<Option<Vec<u8>>, String> {
    let Some(json) = json.map(RawValue::get) else {
        return Ok(None);
    };
    let bytes = match (json.as_bytes()[0], serde_json::from_str(json)) {
        (b'"', _) => serde_json::from_str::<String>(json)
            .map_err(|error| error.to_string())?
            .into_bytes(),
        (b'{', Ok(Binary { base64 })) => BASE64_STANDARD
            .decode(base64)
            .map_err(|error| format!("its base64 is invalid: {error}"))?,
        _ => json.into(),
    };
    Ok(Some(bytes))
}

fn headers(json: &RawValue) -> Result<Vec<Header<'_>>, String> {
    let by_name = |named: BTreeMap<_, _>| {
        let named = named.into_iter();
        named.map(|(key, value)| Header { key, value }).collect()
    };
    serde_json::from_str(json.get())
        .or_else(|_| serde_json::from_str(json.get()).map(by_name))
        .map_err(|_| "headers are a list of {key, value}, or an object of values by key".to_owned())
}
