//! Gives a flow's nested event times columns of their own, for an operator that must find them by itself.

use rtq_sql::{Expr, Result, Session};

use super::flow::Flow;
use super::nested_time::{NestedTime, Temporary};

/// Temporary columns are numbered from here, past those of any relation.
const FIRST_TEMPORARY: usize = 1 << 20;
/// The numbers that each input of an operator has for them.
const TEMPORARIES_PER_INPUT: usize = 1 << 16;

impl Flow {
    /// Gives each nested event time a column after the others. `input` tells an operator's inputs apart.
    pub fn add_temporary_times(
        &mut self,
        input: usize,
        session: &Session,
    ) -> Result<Vec<Temporary>> {
        let mut projection = self.selection(self.places.keys().copied());
        let mut added = Vec::new();
        for &column in self.places.keys() {
            for NestedTime { path, .. } in &self.column(column).nested_times {
                let field = |parent: Expr, &index| parent.field_at(index, session);
                let time = path.iter().try_fold(self.reference(column), field)?;
                let number = FIRST_TEMPORARY + input * TEMPORARIES_PER_INPUT + added.len();
                projection.place(number, &time.default_name(), time);
                added.push(Temporary {
                    number,
                    field: (column, path.clone()),
                });
            }
        }
        if !added.is_empty() {
            self.project(projection)?;
        }
        Ok(added)
    }

    /// The batches keep them until the next projection.
    pub fn forget_temporary_times(&mut self) {
        self.places.split_off(&FIRST_TEMPORARY);
    }
}
