//! A Parquet table. Columns are found by name, and converted only where no meaning is lost.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Fields, TimestampMicrosecondType};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::{CHUNK_ROWS, Table, find_column, malformed};
use crate::calendar::Local;
use crate::types::{TIMESTAMP_NTZ, type_name};
use crate::{FormatError, Zone};

pub(super) fn read(bytes: Bytes, zone: &Zone, table: &mut Table) -> Result<(), FormatError> {
    // The library panics on some damaged pages.
    catch_unwind(AssertUnwindSafe(|| read_chunks(bytes, zone, table)))
        .unwrap_or_else(|_| Err(unreadable("it is damaged")))
}

fn unreadable(reason: impl std::fmt::Display) -> FormatError {
    malformed(format!("the file can't be read as Parquet: {reason}"))
}

fn read_chunks(bytes: Bytes, zone: &Zone, table: &mut Table) -> Result<(), FormatError> {
    // Without Arrow's own metadata, every writer's strings and lists arrive in one layout.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let file = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options)
        .map_err(unreadable)?;
    let fields = table.schema.fields().clone();
    let wanted = positions(file.schema().fields(), &fields).map_err(malformed)?;
    let mask = ProjectionMask::roots(file.parquet_schema(), wanted);
    let chunks = file
        .metadata()
        .row_groups()
        .iter()
        .flat_map(|group| group.columns().iter().enumerate());
    let sizes = chunks
        .filter(|(leaf, _)| mask.leaf_included(*leaf))
        .map(|(_, chunk)| chunk.uncompressed_size() as usize);
    table.check_size(sizes.fold(0, usize::saturating_add))?;

    // Spark and Hive write instants as INT96, which says nothing of a zone.
    let is_int96 = |column: &Arc<parquet::schema::types::ColumnDescriptor>| {
        column.physical_type() == parquet::basic::Type::INT96
    };
    let zone = if file.parquet_schema().columns().iter().any(is_int96) {
        &Zone::utc()
    } else {
        zone
    };
    for batch in file
        .with_projection(mask)
        .with_batch_size(CHUNK_ROWS)
        .build()
        .map_err(unreadable)?
    {
        let rows = StructArray::from(batch.map_err(unreadable)?);
        table.push(convert_fields(&rows, &fields, zone).map_err(malformed)?)?;
    }
    Ok(())
}

fn positions(stored: &Fields, wanted: &Fields) -> Result<Vec<usize>, String> {
    wanted
        .iter()
        .map(|field| {
            find_column(
                stored.iter().map(|field| field.name().as_str()),
                field.name(),
            )
        })
        .collect()
}

fn convert_fields(
    rows: &StructArray,
    fields: &Fields,
    zone: &Zone,
) -> Result<Vec<ArrayRef>, String> {
    let columns = positions(rows.fields(), fields)?
        .into_iter()
        .zip(fields)
        .map(|(index, field)| {
            convert(rows.column(index), field.data_type(), zone)
                .map_err(|reason| format!("in the column `{}`, {reason}", field.name()))
        });
    columns.collect()
}

fn convert(column: &ArrayRef, target: &DataType, zone: &Zone) -> Result<ArrayRef, String> {
    let nulls = column.nulls().cloned();
    let out_of_range = || format!("a value doesn't fit {}", type_name(target));
    // The library's own message would quote the value.
    let cast = |to| {
        cast_with_options(
            column,
            to,
            &CastOptions {
                safe: false,
                ..Default::default()
            },
        )
        .map_err(|_| out_of_range())
    };
    Ok(match (column.data_type(), target) {
        (DataType::Struct(_), DataType::Struct(fields)) if !fields.is_empty() => {
            Arc::new(StructArray::new(
                fields.clone(),
                convert_fields(column.as_struct(), fields, zone)?,
                nulls,
            ))
        }
        (DataType::List(_), DataType::List(element)) => {
            let list = column.as_list::<i32>();
            let elements = convert(list.values(), element.data_type(), zone)?;
            Arc::new(ListArray::new(
                element.clone(),
                list.offsets().clone(),
                elements,
                nulls,
            ))
        }
        (DataType::Map(..), DataType::Map(entry, sorted))
            if let DataType::Struct(parts) = entry.data_type() =>
        {
            let map = column.as_map();
            let columns = vec![
                convert(map.keys(), parts[0].data_type(), zone)?,
                convert(map.values(), parts[1].data_type(), zone)?,
            ];
            let entries = StructArray::try_new(parts.clone(), columns, None)
                .map_err(|_| "a map has a null key")?;
            Arc::new(MapArray::new(
                entry.clone(),
                map.offsets().clone(),
                entries,
                nulls,
                *sorted,
            ))
        }
        (DataType::Timestamp(_, None), DataType::Timestamp(_, Some(_))) => {
            let clocks = cast(&TIMESTAMP_NTZ)?;
            let instant = |micros| {
                zone.instant(Local::from_micros(micros))
                    .ok_or_else(out_of_range)
            };
            let instants = clocks
                .as_primitive::<TimestampMicrosecondType>()
                .try_unary::<_, TimestampMicrosecondType, _>(instant)?;
            Arc::new(instants.with_data_type(target.clone()))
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
