//! Decodes the keys or the values of a source's records, in whichever format they have.

use arrow::array::BooleanArray;
use arrow::compute::kernels::zip::zip;
use rtq_api::Fault;
use rtq_formats::{Decoded, Zone, avro, csv, json};
use rtq_plan::{Decoding, Format};

use crate::registry::writers::Writers;
use crate::{Secrets, Waker};

/// What decoding needs besides a source's plan.
pub struct DecoderSetup<'a> {
    pub zone: &'a Zone,
    pub secrets: &'a Secrets,
    /// Called when schemas that records were waiting for have come.
    pub waker: Waker,
    /// Whether a file stands in for the source.
    pub is_file: bool,
}

pub(crate) enum PartDecoder {
    Json(Box<json::Decoder>),
    Csv(Box<csv::Decoder>),
    Avro(Box<Avro>),
}

pub(crate) struct Avro {
    decoder: avro::Decoder,
    writers: Writers,
    /// A file's lines can't hold Avro, so there JSON stands for it.
    json: Option<json::Decoder>,
}

impl PartDecoder {
    pub fn new(plan: &Decoding, setup: &DecoderSetup) -> Self {
        let file = |is_avro| json::Decoder::for_file(&plan.fields, setup.zone, is_avro);
        match &plan.format {
            Format::Json if setup.is_file => Self::Json(Box::new(file(false))),
            Format::Json => Self::Json(Box::new(json::Decoder::new(&plan.fields, setup.zone))),
            Format::Csv(csv) => {
                Self::Csv(Box::new(csv::Decoder::new(&plan.fields, &csv.0, &csv.1)))
            }
            Format::Avro {
                registry,
                pinned,
                subject,
            } => Self::Avro(Box::new(Avro {
                decoder: avro::Decoder::new(&plan.fields, |it| plan.wanted[it], setup.zone),
                writers: Writers::new(
                    registry,
                    *pinned,
                    subject.as_deref(),
                    setup.secrets,
                    &setup.waker,
                ),
                json: setup.is_file.then(|| file(true)),
            })),
        }
    }

    /// As [`Decoder::prepare`](crate::Decoder::prepare).
    pub fn prepare<'a>(
        &mut self,
        parts: impl Iterator<Item = Option<&'a [u8]>>,
    ) -> Result<bool, Fault> {
        match self {
            Self::Avro(avro) => avro.writers.supply(&mut avro.decoder, parts),
            Self::Json(_) | Self::Csv(_) => Ok(true),
        }
    }

    pub fn degraded(&self) -> Option<Fault> {
        match self {
            Self::Avro(avro) => avro.writers.degraded(),
            Self::Json(_) | Self::Csv(_) => None,
        }
    }

    pub fn take_changes(&mut self) -> Vec<json::Change> {
        match self {
            Self::Json(decoder) => decoder.take_changes(),
            Self::Csv(_) | Self::Avro(_) => Vec::new(),
        }
    }

    pub fn decode<'a>(&mut self, parts: impl Iterator<Item = Option<&'a [u8]>> + Clone) -> Decoded {
        match self {
            Self::Json(decoder) => decoder.decode(parts),
            Self::Csv(decoder) => decoder.decode(parts),
            Self::Avro(avro) => avro.decode(parts),
        }
    }
}

impl Avro {
    fn decode<'a>(&mut self, parts: impl Iterator<Item = Option<&'a [u8]>> + Clone) -> Decoded {
        let Some(json) = &mut self.json else {
            return self.decoder.decode(parts);
        };
        let is_avro = |part: &Option<&[u8]>| part.and_then(avro::schema_id).is_some();
        let only = |avro: bool| (parts.clone()).map(move |it| it.filter(|_| is_avro(&it) == avro));
        let (mut decoded, other) = (self.decoder.decode(only(true)), json.decode(only(false)));
        let mask: BooleanArray = parts.clone().map(|part| Some(is_avro(&part))).collect();
        for (column, other) in decoded.columns.iter_mut().zip(&other.columns) {
            *column = zip(&mask, &*column, other).expect("columns of one type and length");
        }
        decoded.bad.extend(other.bad);
        decoded.bad.sort_by_key(|(row, _)| *row);
        decoded
    }
}
