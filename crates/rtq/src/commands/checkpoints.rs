//! `rtq checkpoints`: a location's retained checkpoints, with their offsets and state sizes.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use jiff::Timestamp;
use rtq_api::Fault;
use rtq_engine::{CheckpointMeta, from_state};
use rtq_state::{Manifest, Store};
use serde::Serialize;

use super::output::{Output, size};
use crate::lifecycle;

#[derive(clap::Args)]
pub struct Args {
    /// An s3://, gs:// or abfss:// URL, or a folder. Credentials come from the environment
    location: String,
    /// A setting for the object store, as in checkpoint.options
    #[arg(long = "option", value_name = "NAME=VALUE", value_parser = parse_option)]
    options: Vec<(String, String)>,
    /// Show this checkpoint alone, with each partition and state
    #[arg(long, value_name = "N")]
    id: Option<u64>,
    /// Read the state files too, and leave out the checkpoints that can't be restored
    #[arg(long)]
    verify: bool,
    /// How to print the result.
    #[arg(short, long, default_value = "text", value_name = "FORMAT")]
    output: Output,
}

fn parse_option(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("write a name and a value, such as aws_region=eu-west-1")?;
    Ok((name.to_owned(), value.to_owned()))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Checkpoint {
    batch_id: u64,
    time: Timestamp,
    size_bytes: u64,
    /// The next offset to read, by source, topic and partition.
    offsets: BTreeMap<String, BTreeMap<String, BTreeMap<i32, i64>>>,
    states: BTreeMap<String, State>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct State {
    size_bytes: u64,
    files: usize,
    watermark: Option<Timestamp>,
}

impl Checkpoint {
    fn of(manifest: &Manifest) -> Result<Self, Fault> {
        let mut offsets = BTreeMap::new();
        for (source, partitions) in CheckpointMeta::of(manifest)?.sources {
            let topics: &mut BTreeMap<_, BTreeMap<_, _>> = offsets.entry(source).or_default();
            for position in partitions.into_iter().map(|partition| partition.position) {
                topics
                    .entry(position.topic)
                    .or_default()
                    .insert(position.partition, position.next_offset);
            }
        }
        let states = manifest.states.iter().map(|(name, state)| {
            let watermark = Timestamp::from_microsecond(state.watermark).ok();
            (
                name.clone(),
                State {
                    size_bytes: state.size_bytes(),
                    files: state.files.len(),
                    watermark,
                },
            )
        });
        Ok(Self {
            batch_id: manifest.batch_id,
            time: manifest.time,
            size_bytes: manifest.size_bytes(),
            offsets,
            states: states.collect(),
        })
    }

    fn summary(&self) -> Vec<String> {
        let totals = self.offsets.iter().map(|(source, topics)| {
            format!(
                "{source}={}",
                topics.values().flat_map(BTreeMap::values).sum::<i64>()
            )
        });
        let totals: Vec<_> = totals.collect();
        vec![
            self.batch_id.to_string(),
            format!("{:.0}", self.time),
            size(self.size_bytes),
            totals.join(" "),
        ]
    }

    fn details(&self) -> String {
        let mut partitions = Vec::new();
        for (source, topics) in &self.offsets {
            for (topic, offsets) in topics {
                let row = |(partition, offset): (&i32, &i64)| {
                    vec![
                        source.clone(),
                        topic.clone(),
                        partition.to_string(),
                        offset.to_string(),
                    ]
                };
                partitions.extend(offsets.iter().map(row));
            }
        }
        let mut text = format!(
            "\n{}",
            table(&["SOURCE", "TOPIC", "PARTITION", "NEXT OFFSET"], partitions)
        );
        if !self.states.is_empty() {
            let states = self.states.iter().map(|(name, state)| {
                let watermark = state
                    .watermark
                    .map_or("none".to_owned(), |time| time.to_string());
                vec![
                    name.clone(),
                    size(state.size_bytes),
                    state.files.to_string(),
                    watermark,
                ]
            });
            text += &format!(
                "\n{}",
                table(&["STATE", "SIZE", "FILES", "WATERMARK"], states)
            );
        }
        text
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.location.starts_with("pvc://") {
        anyhow::bail!(crate::usage(
            "pvc:// exists only in a query's pods. Mount the claim, and give the folder."
        ));
    }
    let store =
        Store::open(&args.location, &args.options.into_iter().collect()).map_err(from_state)?;
    let manifests = lifecycle::block_on(async {
        let manifests = match args.id {
            Some(batch_id) => store
                .manifest(batch_id)
                .await
                .map(|manifest| vec![manifest]),
            None => store.list().await,
        };
        let manifests = manifests.map_err(from_state)?;
        match args.verify {
            true => Ok(store.verify(manifests).await.map_err(from_state)?),
            false => Ok(manifests),
        }
    })?;
    if manifests.is_empty() {
        let kind = if args.verify {
            "sound checkpoint"
        } else {
            "checkpoint"
        };
        anyhow::bail!(Fault::terminal(
            rtq_codes::CHECKPOINT_NOT_FOUND,
            format!("There is no {kind} at {}.", args.location)
        ));
    }
    let checkpoints = manifests
        .iter()
        .map(Checkpoint::of)
        .collect::<Result<Vec<_>, _>>()?;
    let text = match args.output {
        Output::Json => serde_json::to_string_pretty(&checkpoints)? + "\n",
        Output::Text => {
            let summary = table(
                &["CHECKPOINT", "TIME", "STATE", "OFFSETS"],
                checkpoints.iter().map(Checkpoint::summary),
            );
            summary
                + &args
                    .id
                    .map(|_| checkpoints[0].details())
                    .unwrap_or_default()
        }
    };
    std::io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = std::iter::once(header.iter().map(ToString::to_string).collect())
        .chain(rows)
        .collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let lines = rows.iter().map(|row| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        format!("{}\n", cells.join("  ").trim_end())
    });
    lines.collect()
}
