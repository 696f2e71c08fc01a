//! Evaluates rows in slices where all of them at once would take too much memory.

use arrow::array::ArrayRef;
use arrow::compute::concat;

use crate::Result;
use crate::limits::check_batch;
use crate::repeated::{bytes, expand, is_repeated};

/// `evaluate` is given the first of some rows, and their number. If it takes all `rows` at once, its
/// result is passed on as it is. Otherwise `check_total` is given the bytes of the results so far.
pub(crate) fn in_slices(
    rows: usize,
    check_total: impl Fn(usize) -> Result<()>,
    evaluate: impl Fn(usize, usize) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let (mut slices, mut total) = (Vec::new(), 0);
    let (mut done, mut step) = (0, rows);
    while done < rows {
        let count = step.min(rows - done);
        let slice = match evaluate(done, count) {
            Ok(all) if count == rows => return Ok(all),
            slice => slice.and_then(expanded),
        };
        match slice {
            Ok(slice) => {
                total += bytes(&slice, 0..count);
                check_total(total)?;
                slices.push(slice);
                // One large row must not leave the rest to go one by one.
                (done, step) = (done + count, step + step.div_ceil(8));
            }
            Err(error) if error.code == rtq_codes::BATCH_TOO_LARGE && count > 1 => step = count / 2,
            Err(error) => return Err(error),
        }
    }
    Ok(concat(&Vec::from_iter(slices.iter().map(AsRef::as_ref)))?)
}

/// An ordinary column, unless that would be too large for a slice.
pub(crate) fn expanded(column: ArrayRef) -> Result<ArrayRef> {
    if !is_repeated(&column) {
        return Ok(column);
    }
    check_batch(bytes(&column, 0..column.len()), column.len())?;
    expand(&column)
}
