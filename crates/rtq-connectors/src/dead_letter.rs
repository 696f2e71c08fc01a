//! A record that could not be processed, as it is written to the dead-letter topic.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use rtq_api::{Fault, RecordId};

use crate::Header;
use crate::headers::headers_column;

#[derive(Clone, Debug)]
pub struct DeadLetter {
    pub fault: Fault,
    /// The source record, where the row can still be traced to one.
    pub origin: Option<RecordId>,
    /// Where in the query it failed.
    pub step: String,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<Header>,
}

impl DeadLetter {
    /// The cause and the origin. They follow the record's own headers, so that where a name repeats,
    /// the last one is ours.
    fn explanation(&self) -> Vec<(&'static str, String)> {
        let mut headers = vec![
            ("rtq.error.code", self.fault.code.clone()),
            ("rtq.error.message", self.fault.message.clone()),
            ("rtq.step", self.step.clone()),
        ];
        let detail = self.fault.detail.as_deref();
        headers.extend(detail.map(|detail| ("rtq.error.detail", detail.to_owned())));
        if let Some(origin) = &self.origin {
            headers.extend([
                ("rtq.topic", origin.topic.clone()),
                ("rtq.partition", origin.partition.to_string()),
                ("rtq.offset", origin.offset.to_string()),
            ]);
            let number = origin.sequence_number.clone();
            headers.extend(number.map(|number| ("rtq.sequenceNumber", number)));
        }
        headers
    }
}

/// The rows for [`open_dead_letters`](crate::kafka::open_dead_letters): `key`, `value` and `headers`.
pub fn dead_letter_batch(letters: &[DeadLetter]) -> RecordBatch {
    let keys = BinaryArray::from_iter(letters.iter().map(|letter| letter.key.as_deref()));
    let values = BinaryArray::from_iter(letters.iter().map(|letter| letter.value.as_deref()));
    let explanations: Vec<_> = letters.iter().map(DeadLetter::explanation).collect();
    let headers = letters
        .iter()
        .zip(&explanations)
        .map(|(letter, explanation)| {
            let own = letter
                .headers
                .iter()
                .map(|header| (header.key.as_bytes(), header.value.as_deref()));
            let ours = explanation
                .iter()
                .map(|(key, value)| (key.as_bytes(), Some(value.as_bytes())));
            own.chain(ours)
        });
    let columns: [(&str, ArrayRef); 3] = [
        ("key", Arc::new(keys)),
        ("value", Arc::new(values)),
        ("headers", headers_column(headers)),
    ];
    RecordBatch::try_from_iter(columns).expect("columns of one length")
}
