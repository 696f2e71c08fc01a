//! Limits on how far a batch may grow when its rows are repeated.

use arrow::array::ArrayRef;
use rtq_api::Fault;
use rtq_formats::row;

use super::Setback;

#[derive(Clone, Copy)]
pub struct Growth {
    pub rows: usize,
    pub bytes: usize,
}

impl Growth {
    /// A batch is cut near this size, so that backpressure can act in between.
    pub const BATCH: Self = Self {
        rows: 16_384,
        bytes: 4 << 20,
    };
    /// A single row can't be cut, so past this it fails.
    pub const ONE_ROW: Self = Self {
        rows: 1_000_000,
        bytes: 32 << 20,
    };

    pub fn is_reached(self, rows: usize, bytes: usize) -> bool {
        rows >= self.rows || bytes >= self.bytes
    }

    /// Checks, before it is done, a copy of each row of `columns` for each time that `rows` names it.
    /// `rows` is in order, and `beside` more bytes come with the copies.
    pub fn admit(self, columns: &[ArrayRef], rows: &[u32], beside: usize) -> Result<(), Setback> {
        let runs = || rows.chunk_by(|a, b| a == b);
        let repeats = runs()
            .map(<[u32]>::len)
            .max()
            .unwrap_or(0)
            .saturating_sub(1);
        let held: usize = columns
            .iter()
            .map(|column| column.get_buffer_memory_size())
            .sum();
        let mut added = held.saturating_mul(repeats);
        // That bound is cheap, and rows are measured only when it isn't enough.
        if added > 0 && added.saturating_add(beside) > self.bytes {
            let mut size = sizes(columns);
            added = runs()
                .map(|run| size(run[0] as usize) * (run.len() - 1))
                .sum();
        }
        if added + beside > self.bytes {
            return Err(Setback::TooLarge);
        }
        Ok(())
    }
}

/// About how many bytes a row takes.
pub fn sizes(columns: &[ArrayRef]) -> impl FnMut(usize) -> usize {
    let (writer, mut encoded) = (row::Writer::values(columns), Vec::new());
    move |row| {
        encoded.clear();
        writer.write(row, &mut encoded);
        encoded.len()
    }
}

pub fn too_large() -> Fault {
    let Growth { rows, bytes } = Growth::ONE_ROW;
    let message = format!(
        "One row would become more than {rows} rows or {} MiB, through explode or joins to tables.",
        bytes >> 20
    );
    Fault::terminal("TOO_MANY_ROWS_FROM_ONE", message)
}
