//! What `from_json` and `from_csv` do with text that doesn't fit: Spark's `mode`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StructArray};
use arrow::datatypes::DataType;

use crate::FormatError;

#[derive(Debug, Clone, Copy)]
pub enum OnMalformed {
    /// Keep what fits. The struct's field at `corrupt_field`, a STRING, gets the malformed text.
    Permissive { corrupt_field: Option<usize> },
    /// That field is then always null.
    FailFast { corrupt_field: Option<usize> },
}

impl OnMalformed {
    fn corrupt_field(self) -> Option<usize> {
        let (Self::Permissive { corrupt_field } | Self::FailFast { corrupt_field }) = self;
        corrupt_field
    }

    /// The part of a result's type that is read from the text.
    pub(crate) fn data_part(self, result: &DataType) -> DataType {
        let (DataType::Struct(fields), Some(index)) = (result, self.corrupt_field()) else {
            return result.clone();
        };
        DataType::Struct(
            fields[..index]
                .iter()
                .chain(&fields[index + 1..])
                .cloned()
                .collect(),
        )
    }

    /// `is_array` marks a JSON array in a struct's place, for which Spark has its own condition.
    pub(crate) fn tolerate(self, problem: &str, is_array: bool) -> Result<(), FormatError> {
        match self {
            Self::Permissive { .. } => Ok(()),
            Self::FailFast { .. } => Err(FormatError::new(
                if is_array {
                    rtq_codes::MALFORMED_RECORD_IN_PARSING_CANNOT_PARSE_JSON_ARRAYS_AS_STRUCTS
                } else {
                    rtq_codes::MALFORMED_RECORD_IN_PARSING_WITHOUT_SUGGESTION
                },
                format!("malformed text in FAILFAST mode: {problem}"),
            )),
        }
    }

    /// The result, from its data part and the text of each row that was malformed.
    pub(crate) fn complete(
        self,
        data: ArrayRef,
        result: &DataType,
        malformed: Vec<Option<&str>>,
    ) -> ArrayRef {
        let (DataType::Struct(fields), Some(index)) = (result, self.corrupt_field()) else {
            return data;
        };
        let mut columns = data.as_struct().columns().to_vec();
        columns.insert(index, Arc::new(StringArray::from(malformed)));
        Arc::new(StructArray::new(
            fields.clone(),
            columns,
            data.nulls().cloned(),
        ))
    }
}
