//! Converts a Parquet file's columns to the schema's types, where no meaning is lost.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::compute::{CastOptions, cast_with_options, min};
use arrow::datatypes::{DataType, Date32Type, Field, Int64Type, TimestampMicrosecondType};

use crate::builder::Builder;
use crate::calendar::{Local, MICROS_PER_DAY};
use crate::column_names::find_column;
use crate::types::{TIMESTAMP_NTZ, type_name};
use crate::{TimeReader, Zone};

/// Marks what was stored as INT96, which says nothing of a zone. Spark and Hive write instants so.
pub(super) const INT96_ZONE: &str = "-00:00";
/// 1582-10-15, before which Spark's legacy calendar is the Julian one.
const FIRST_GREGORIAN_DAY: i32 = -141_427;
/// 1900-01-01, before which that calendar's zones have other offsets too.
const FIRST_COMMON_INSTANT: i64 = -25_567 * MICROS_PER_DAY;

pub(super) struct Conversion<'a> {
    /// Of the timestamps that have none.
    pub zone: &'a Zone,
    /// Whether the writer used Spark's legacy calendar, for all but INT96 and for that.
    pub is_julian: bool,
    pub is_int96_julian: bool,
}

impl Conversion<'_> {
    pub fn field(&self, rows: &StructArray, field: &Field) -> Result<ArrayRef, String> {
        let names = rows.fields().iter().map(|it| it.name().as_str());
        let column = rows.column(find_column(names, field.name())?);
        self.column(column, field.data_type())
            .map_err(|reason| format!("in the column `{}`, {reason}", field.name()))
    }

    fn column(&self, column: &ArrayRef, target: &DataType) -> Result<ArrayRef, String> {
        let nulls = column.nulls().cloned();
        Ok(match (column.data_type(), target) {
            (DataType::Struct(_), DataType::Struct(fields)) if !fields.is_empty() => {
                let columns = fields.iter().map(|it| self.field(column.as_struct(), it));
                let columns = columns.collect::<Result<_, _>>()?;
                Arc::new(StructArray::new(fields.clone(), columns, nulls))
            }
            (DataType::List(_), DataType::List(element)) => {
                let list = column.as_list::<i32>();
                let elements = self.column(list.values(), element.data_type())?;
                let offsets = list.offsets().clone();
                Arc::new(ListArray::new(element.clone(), offsets, elements, nulls))
            }
            (DataType::Map(..), DataType::Map(entry, sorted))
                if let DataType::Struct(parts) = entry.data_type() =>
            {
                let map = column.as_map();
                let columns = vec![
                    self.column(map.keys(), parts[0].data_type())?,
                    self.column(map.values(), parts[1].data_type())?,
                ];
                let entries = StructArray::try_new(parts.clone(), columns, None)
                    .map_err(|_| "a map has a null key")?;
                let (entry, offsets) = (entry.clone(), map.offsets().clone());
                Arc::new(MapArray::new(entry, offsets, entries, nulls, *sorted))
            }
            _ => {
                let converted = self.scalars(column, target)?;
                self.check_calendar(column.data_type(), &converted)?;
                converted
            }
        })
    }

    fn scalars(&self, column: &ArrayRef, target: &DataType) -> Result<ArrayRef, String> {
        let out_of_range = || format!("a value doesn't fit {}", type_name(target));
        let strictly = CastOptions {
            safe: false,
            ..Default::default()
        };
        // The library's own message would quote the value.
        let cast = |to| cast_with_options(column, to, &strictly).map_err(|_| out_of_range());
        Ok(match (column.data_type(), target) {
            (stored, DataType::Timestamp(..)) if is_int96(stored) => {
                let micros = column.as_primitive::<TimestampMicrosecondType>();
                Arc::new(micros.clone().with_data_type(target.clone()))
            }
            (DataType::Timestamp(_, None), DataType::Timestamp(_, Some(_))) => {
                let clocks = cast(&TIMESTAMP_NTZ)?;
                let instant = |micros| {
                    (self.zone.instant(Local::from_micros(micros))).ok_or_else(out_of_range)
                };
                let instants = clocks
                    .as_primitive::<TimestampMicrosecondType>()
                    .try_unary::<_, TimestampMicrosecondType, _>(instant)?;
                Arc::new(instants.with_data_type(target.clone()))
            }
            // By its digits, as `CAST` does it. The library multiplies, which makes up others.
            (stored, DataType::Decimal128(..)) if stored.is_floating() => {
                let (mut decimals, times) = (Builder::new(target), TimeReader::default());
                for digits in cast(&DataType::Utf8)?.as_string::<i32>() {
                    let Some(digits) = digits else {
                        decimals.push_null();
                        continue;
                    };
                    decimals
                        .push_text(digits, &times)
                        .ok_or_else(out_of_range)?;
                    decimals.commit();
                }
                decimals.finish()
            }
            (stored, _) if keeps_meaning(stored, target) => cast(target)?,
            (stored, _) => {
                return Err(format!(
                    "the file has {} where the schema has {}",
                    type_name(stored),
                    type_name(target)
                ));
            }
        })
    }

    /// Such a value, as the usual 0001-01-01, would be off by days.
    fn check_calendar(&self, stored: &DataType, column: &ArrayRef) -> Result<(), String> {
        let is_julian = match is_int96(stored) {
            true => self.is_int96_julian,
            false => self.is_julian,
        };
        let is_shifted = match stored {
            DataType::Date32 if is_julian => {
                min(column.as_primitive::<Date32Type>()).is_some_and(|it| it < FIRST_GREGORIAN_DAY)
            }
            DataType::Timestamp(_, Some(_)) if is_julian => {
                let micros = column.as_primitive::<TimestampMicrosecondType>();
                min(&micros.reinterpret_cast::<Int64Type>())
                    .is_some_and(|it| it < FIRST_COMMON_INSTANT)
            }
            _ => false,
        };
        match is_shifted {
            true => Err(
                "a date before 1582-10-15 or a timestamp before 1900 is in Spark's legacy calendar; \
                 write the file with Spark 3.1 or later, with `datetimeRebaseModeInWrite` and \
                 `int96RebaseModeInWrite` set to CORRECTED"
                    .to_owned(),
            ),
            false => Ok(()),
        }
    }
}

fn is_int96(stored: &DataType) -> bool {
    matches!(stored, DataType::Timestamp(_, Some(zone)) if **zone == *INT96_ZONE)
}

fn keeps_meaning(stored: &DataType, target: &DataType) -> bool {
    match (stored, target) {
        (DataType::Null, _)
        | (DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_), DataType::Binary) => {
            true
        }
        (DataType::Binary, DataType::Utf8) => true,
        (DataType::Timestamp(_, stored), DataType::Timestamp(_, target)) => {
            stored.is_some() == target.is_some()
        }
        _ if target.is_integer() => stored.is_integer(),
        _ => stored == target || stored.is_numeric() && target.is_numeric(),
    }
}
