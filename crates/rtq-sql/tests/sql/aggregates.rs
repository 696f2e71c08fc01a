//! What the engine relies on in aggregate state. Spark's answers are in the query cases.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::util::display::array_value_to_string;
use rtq_sql::aggregate::{AggregateCall, AggregateFunction, Aggregates, Group, bind_aggregate};
use rtq_sql::{Expr, Session, SqlError, bind, parse_expression};

use crate::evaluation::Columns;

/// Binds a call such as `sum(DISTINCT n; 2)`, over one BIGINT column `n`.
fn function(call: &str) -> Result<(AggregateFunction, Vec<Expr>), SqlError> {
    let (name, args) = call.strip_suffix(')').unwrap().split_once('(').unwrap();
    let (fields, session) = (
        vec![Field::new("n", DataType::Int64, true)].into(),
        Session::default(),
    );
    let bind = |text| {
        bind(
            &parse_expression(text).unwrap(),
            &mut Columns(&fields),
            &session,
        )
        .unwrap()
    };
    let bound = args
        .trim_start_matches("DISTINCT")
        .split_terminator(';')
        .map(bind)
        .collect();
    bind_aggregate(name, bound, args.starts_with("DISTINCT"), false, &session)
}

/// One key of an operator with one call.
struct Key {
    aggregates: Aggregates,
    inputs: Vec<Expr>,
    group: Group,
}

impl Key {
    fn new(call: &str) -> Self {
        let (function, inputs) = function(call).unwrap();
        let aggregates = Aggregates::new(vec![AggregateCall {
            function,
            inputs: (0..inputs.len()).collect(),
            filter: None,
        }]);
        Self {
            group: aggregates.new_group(),
            aggregates,
            inputs,
        }
    }

    fn add(&mut self, values: impl IntoIterator<Item = i64>) -> Result<(), SqlError> {
        let column: ArrayRef = Arc::new(Int64Array::from_iter_values(values));
        let rows = RecordBatch::try_from_iter([("n", column)]).unwrap();
        let columns: Vec<_> = self
            .inputs
            .iter()
            .map(|input| input.compile().unwrap().evaluate(&rows, 0).unwrap())
            .collect();
        let schema = Schema::new(
            columns
                .iter()
                .map(|column| Field::new("", column.data_type().clone(), true))
                .collect::<Vec<_>>(),
        );
        let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
        let input = self
            .aggregates
            .input(&RecordBatch::try_new_with_options(schema.into(), columns, &options).unwrap());
        for row in 0..rows.num_rows() {
            self.aggregates.check(&self.group, &input, row)?;
            self.aggregates.update(&mut self.group, &input, row);
        }
        Ok(())
    }

    fn result(&self) -> String {
        array_value_to_string(
            &self.aggregates.evaluate([&self.group].into_iter()).unwrap()[0],
            0,
        )
        .unwrap()
    }

    /// Takes in the keys that have each of `parts`, which count as later rows.
    fn merge(&mut self, call: &str, parts: &[&[i64]]) -> Result<(), SqlError> {
        let mut groups = vec![self.group.clone()];
        for part in parts {
            let mut key = Self::new(call);
            if !part.is_empty() {
                key.add(part.iter().copied()).unwrap();
            }
            groups.push(key.group);
        }
        self.aggregates.check_merge(&Vec::from_iter(&groups))?;
        self.group = self.aggregates.merge(groups)?;
        Ok(())
    }

    fn stored(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.aggregates.encode(&self.group, &mut bytes);
        bytes
    }
}

/// One call for each layout of state.
const CALLS: [&str; 27] = [
    "count()",
    "count(DISTINCT n)",
    "count_if(n > 0)",
    "sum(n)",
    "try_sum(n * 1000000000000000)",
    "sum(n * 100000000000000000000.5)",
    "sum(make_ym_interval(0, n))",
    "avg(n)",
    "avg(CAST(n AS DECIMAL(10,2)))",
    "min(n)",
    "max(n / 2)",
    "max(string(n))",
    "bit_xor(n)",
    "bool_and(n > 0)",
    "first(n)",
    "last(array(n))",
    "max_by(string(n); n)",
    "variance(n)",
    "skewness(n)",
    "kurtosis(n)",
    "covar_pop(n; n * n)",
    "corr(n; n * n)",
    "collect_list(n)",
    "collect_set(n)",
    "approx_count_distinct(n)",
    "approx_count_distinct(n + 1; 0.3)",
    "percentile_approx(n; 0.5)",
];

/// Checkpoints hold these bytes and signatures, so a change here breaks every running query.
#[test]
fn stored_state_keeps_its_format() {
    let describe = |call: &str| {
        let mut key = Key::new(call);
        key.add([3, -1, 3, 300, 8, 21]).unwrap();
        format!(
            "{call} = {}\n  {}\n  {}\n",
            key.result(),
            function(call).unwrap().0.signature(),
            hex::encode(key.stored())
        )
    };
    insta::assert_snapshot!(CALLS.map(describe).concat());
}

#[test]
fn a_stored_percentile_summary_keeps_its_format() {
    let mut key = Key::new("percentile_approx(n; 0.5; 2)");
    key.add(0..10_001).unwrap();
    insta::assert_snapshot!(hex::encode(key.stored()));
}

#[test]
fn reading_and_restoring_between_batches_changes_no_result() {
    let values: Vec<i64> = (0..600).map(|n| n * 7919 % 401 - 100).collect();
    for call in CALLS {
        let (mut whole, mut pieces) = (Key::new(call), Key::new(call));
        whole.add(values.clone()).unwrap();
        for batch in values.chunks(97) {
            pieces.result();
            pieces.group = pieces.aggregates.decode(&pieces.stored()).unwrap();
            pieces.add(batch.to_vec()).unwrap();
        }
        assert_eq!(
            (pieces.result(), pieces.stored()),
            (whole.result(), whole.stored()),
            "{call}"
        );
    }
}

#[test]
fn a_set_or_list_that_was_stored_whole_goes_on_in_pages() {
    for call in [
        "sum(DISTINCT n)",
        "collect_set(n)",
        "collect_list(n)",
        "collect_list(DISTINCT n)",
    ] {
        let (mut whole, mut paged) = (Key::new(call), Key::new(call));
        whole.add(0..9000).unwrap();
        paged.group = paged.aggregates.decode(&whole.stored()).unwrap();
        let mut pages = std::collections::BTreeMap::new();
        for values in [8990..9010, 9005..9020, 9000..9200, 9200..9201] {
            whole.add(values.clone()).unwrap();
            paged.add(values).unwrap();
            (paged.group).take_pages(|id, page| assert!(pages.insert(id, page.to_vec()).is_none()));
            assert!(paged.stored().len() < 1000, "{call}");
            paged.group = paged.aggregates.decode(&paged.stored()).unwrap();
            let (last, page) = pages.last_key_value().unwrap();
            let skipping = paged.group.clone().restore_page(*last, page);
            assert_eq!(skipping.unwrap_err().code, "STATE_CORRUPT");
            for (id, page) in &pages {
                paged.group.restore_page(*id, page).unwrap();
            }
            assert_eq!(paged.result(), whole.result(), "{call}");
        }
    }
}

#[test]
fn merged_groups_give_the_result_of_all_their_rows() {
    let values: Vec<i64> = (0..600).map(|n| n * n * 7919 % 401 - 100).collect();
    let more = [
        "sum(DISTINCT n)",
        "avg(DISTINCT n / 4)",
        "stddev(DISTINCT n)",
        "count(DISTINCT n; string(n % 3))",
        "min_by(n; n % 2)",
        "try_sum(abs(n) * 1000000000000000)",
    ];
    for call in CALLS.into_iter().chain(more) {
        let mut whole = Key::new(call);
        whole.add(values.clone()).unwrap();
        for cuts in [[0, 1, 500], [3, 3, 40], [400, 450, 599]] {
            let mut merged = Key::new(call);
            merged.merge(call, &[&values[..cuts[0]]]).unwrap();
            let parts = [&values[cuts[0]..cuts[1]], &values[cuts[1]..cuts[2]]];
            merged.merge(call, &parts).unwrap();
            merged.group = merged.aggregates.decode(&merged.stored()).unwrap();
            merged.add(values[cuts[2]..].to_vec()).unwrap();
            let (got, wanted) = (merged.result(), whole.result());
            let is_near = match (got.parse::<f64>(), wanted.parse::<f64>()) {
                (Ok(got), Ok(wanted)) => (got - wanted).abs() <= 1e-11 * wanted.abs(),
                _ => got == wanted,
            };
            assert!(is_near, "{call} cut at {cuts:?}: {got} and not {wanted}");
        }
    }
}

#[test]
fn merged_percentiles_keep_their_accuracy_and_their_size() {
    const COUNT: i64 = 90_000;
    let values: Vec<i64> = (0..COUNT).map(|n| n * 7919 % COUNT).collect();
    for percent in [3, 50, 90] {
        let call = format!("percentile_approx(n; {percent} / 100; 200)");
        let mut key = Key::new(&call);
        let (apart, mixed): (Vec<_>, Vec<_>) = values.iter().partition(|&&n| n < COUNT / 6);
        let parts: Vec<_> = mixed.chunks(10_500).chain([&apart[..]]).collect();
        key.merge(&call, &parts).unwrap();
        let error = key.result().parse::<i64>().unwrap() - COUNT * percent / 100;
        assert!(error.abs() <= COUNT / 200, "{call} is off by {error}");
        assert!(key.group.heap_bytes() < 200_000, "{call}");
    }
}

#[test]
fn a_merge_that_would_overflow_is_refused() {
    for (call, other, fits) in [
        ("sum(n)", i64::MAX, false),
        ("sum(DISTINCT n)", 1, false),
        ("sum(DISTINCT n)", i64::MAX, true),
    ] {
        let mut key = Key::new(call);
        key.add([i64::MAX]).unwrap();
        let error = key.merge(call, &[&[other]]).err();
        let wanted = (!fits).then(|| "ARITHMETIC_OVERFLOW".to_owned());
        assert_eq!(error.map(|error| error.code), wanted, "{call}");
        assert_eq!(key.result(), i64::MAX.to_string());
    }
}

#[test]
fn truncated_or_overlong_state_is_refused() {
    for call in CALLS {
        let mut key = Key::new(call);
        key.add([3, 300]).unwrap();
        let stored = key.stored();
        let damaged = (0..stored.len())
            .map(|length| stored[..length].to_vec())
            .chain([[&stored[..], &[0]].concat()]);
        for bytes in damaged {
            assert_eq!(
                key.aggregates.decode(&bytes).unwrap_err().code,
                "STATE_CORRUPT",
                "{call}"
            );
        }
    }
}

#[test]
fn a_row_that_would_overflow_fails_alone() {
    for (call, code) in [
        ("sum(n)", "ARITHMETIC_OVERFLOW"),
        ("sum(n * 10000000000000000000)", "ARITHMETIC_OVERFLOW"),
        (
            "sum(make_ym_interval(0, n div 4294967296))",
            "INTERVAL_ARITHMETIC_OVERFLOW",
        ),
    ] {
        let mut key = Key::new(call);
        key.add([i64::MAX]).unwrap();
        let before = key.result();
        let error = key.add([i64::MAX]).unwrap_err();
        assert!(
            error.code.starts_with(code) && !error.message.contains("922"),
            "{call}: {error}"
        );
        key.add([0]).unwrap();
        assert_eq!(key.result(), before, "{call}");
    }
}

#[test]
fn a_repeated_value_cannot_overflow_a_distinct_sum() {
    let mut key = Key::new("sum(DISTINCT n)");
    key.add([i64::MAX, i64::MAX]).unwrap();
    assert_eq!(key.result(), i64::MAX.to_string());
}

#[test]
fn state_grows_with_the_rows_only_where_the_function_says_so() {
    for call in CALLS.map(|call| call.replace("; 0.5)", "; 0.5; 100)")) {
        let mut key = Key::new(&call);
        key.add((0..30_000).map(|n| if call.contains("sum") { n % 2 } else { n }))
            .unwrap();
        let grows = function(&call).unwrap().0.grows_without_bound();
        assert_eq!(key.group.heap_bytes() > 200_000, grows, "{call}");
    }
}

#[test]
fn a_count_and_a_sum_take_a_few_words() {
    assert_eq!(
        [Key::new("count()"), Key::new("sum(n)")].map(|key| key.group.heap_bytes()),
        [8, 16]
    );
}

#[test]
fn percentiles_of_many_values_are_within_the_accuracy() {
    let mut key = Key::new("percentile_approx(n; array(0, 0.01, 0.5, 0.99, 1); 1000)");
    key.add((0..100_003).map(|n| n * 7919 % 100_003)).unwrap();
    let results: Vec<i64> = serde_json::from_str(&key.result()).unwrap();
    for (result, (exact, error)) in results.iter().zip([
        (0, 0),
        (1000, 100),
        (50_001, 100),
        (99_002, 100),
        (100_002, 0),
    ]) {
        assert!((result - exact).abs() <= error, "{results:?}");
    }
}

/// A query computes equal calls once, so calls that differ in any setting must not be equal.
#[test]
fn two_functions_are_equal_only_if_all_their_settings_are() {
    let calls = [
        "sum(n)",
        "try_sum(n)",
        "sum(DISTINCT n)",
        "sum(double(n))",
        "first(n)",
        "first(n; true)",
        "min(n)",
        "min(string(n))",
        "approx_count_distinct(n)",
        "approx_count_distinct(n; 0.01)",
        "percentile_approx(n; 0.5)",
        "percentile_approx(n; 0.9)",
        "percentile_approx(n; 0.5; 100)",
        "percentile_approx(n; array(0.5))",
        "collect_set(n)",
    ];
    let bound = |call| function(call).unwrap().0;
    for a in calls {
        for b in calls {
            assert_eq!(bound(a) == bound(b), a == b, "{a} and {b}");
        }
    }
    let set = bound("collect_set(n)");
    assert_ne!(set.for_size().unwrap(), set);
}

#[test]
fn arguments_that_spark_refuses_are_refused() {
    for (call, code) in [
        ("sum(n > 0)", "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"),
        ("sum(n; n)", "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"),
        (
            "sum(rand())",
            "AGGREGATE_FUNCTION_WITH_NONDETERMINISTIC_EXPRESSION",
        ),
        ("min(map(n, n))", "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE"),
        (
            "collect_set(map(n, n))",
            "DATATYPE_MISMATCH.UNSUPPORTED_INPUT_TYPE",
        ),
        ("first(n; n > 0)", "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT"),
        (
            "percentile_approx(n; 1.5)",
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
        ),
        (
            "percentile_approx(n; 0.5; 0)",
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
        ),
        (
            "approx_count_distinct(n; 0.5)",
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
        ),
        (
            "approx_count_distinct(n; 0)",
            "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
        ),
    ] {
        assert_eq!(function(call).unwrap_err().code, code, "{call}");
    }
}
