//! Random numbers, strings and orders, from Spark's generator.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::coerce::decimal_shape;
use crate::function::prelude::*;
use crate::hashing::murmur3;

pub const FUNCTIONS: &[Function] = &[
    function(
        &["rand", "random"],
        "[seed]",
        "A uniform random number from 0, inclusive, to 1.",
        |c| {
            let generator = Generator::of(c.arity(0..=1)?, 0)?;
            c.rows(DOUBLE, move |_| Ok(generator.double().into()))
        },
    ),
    function(
        &["randn"],
        "[seed]",
        "A random number from the standard normal distribution.",
        |c| {
            let generator = Generator::of(c.arity(0..=1)?, 0)?;
            c.rows(DOUBLE, move |_| Ok(generator.gaussian().into()))
        },
    ),
    function(
        &["uniform"],
        "min, max[, seed]",
        "A uniform random number between two constants; whole if both are.",
        uniform,
    ),
    function(
        &["randstr"],
        "len[, seed]",
        "A random string of digits and ASCII letters.",
        randstr,
    ),
    function(&["uuid"], "", "A random UUID.", |c| {
        c.expect(&[])?
            .volatile()
            .rows(STRING, |_| Ok(uuid::Uuid::new_v4().to_string().into()))
    }),
    function(
        &["shuffle"],
        "array",
        "The elements in a random order.",
        |c| {
            let returns = c.expect(&[ARRAY])?.data_type(0).clone();
            c.volatile().strict(returns, |a| {
                let mut elements: Vec<_> = a[0].list().iter().map(Value::borrowed).collect();
                rand::seq::SliceRandom::shuffle(&mut elements[..], &mut rand::rng());
                Ok(elements.into())
            })
        },
    ),
];

static IGNORES_SEEDS: AtomicBool = AtomicBool::new(false);

/// Has the calls that this process binds from now on draw their own seeds, as Spark's do in a stream.
/// With the written one, every worker would repeat the others' numbers, and its own after a restart.
pub fn ignore_seeds() {
    IGNORES_SEEDS.store(true, Ordering::Relaxed);
}

/// An xorshift generator, which the threads of a process share.
struct Generator(AtomicU64);

impl Generator {
    /// Seeded by this argument, if it is there.
    fn of(c: &mut Call, index: usize) -> Result<Self> {
        let seed = match c.volatile().args.get(index).map(Expr::data_type) {
            None => None,
            Some(DataType::Int32 | DataType::Int64 | DataType::Null) => {
                let seed = c.constant(index).map(Value::int);
                Some(seed.ok_or_else(|| {
                    SqlError::new(
                        rtq_codes::SEED_EXPRESSION_IS_UNFOLDABLE,
                        format!("The seed of `{}` must be a constant.", c.name),
                    )
                })?)
            }
            Some(_) => return Err(c.wrong_type(index, "INT or BIGINT")),
        };
        let seed = seed.filter(|_| !IGNORES_SEEDS.load(Ordering::Relaxed));
        let seed: i64 = seed.unwrap_or_else(rand::random);
        let low = murmur3(&seed.to_be_bytes(), 0x3c07_4a61);
        Ok(Self(AtomicU64::new(
            murmur3(&seed.to_be_bytes(), low) << 32 | low,
        )))
    }

    fn bits(&self, count: u32) -> u64 {
        let step = |state: u64| {
            let state = state ^ state << 21;
            let state = state ^ state >> 35;
            state ^ state << 4
        };
        step(self.0.update(Ordering::Relaxed, Ordering::Relaxed, step)) & ((1 << count) - 1)
    }

    fn double(&self) -> f64 {
        (self.bits(26) << 27 | self.bits(27)) as f64 / (1_u64 << 53) as f64
    }

    /// By Marsaglia's polar method.
    fn gaussian(&self) -> f64 {
        loop {
            let (x, y) = (2.0 * self.double() - 1.0, 2.0 * self.double() - 1.0);
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                return x * (-2.0 * square.ln() / square).sqrt();
            }
        }
    }
}

fn uniform(c: &mut Call) -> Result<Expr> {
    c.expect_optional(&[NUMERIC, NUMERIC], &[ANY])?;
    (0..2).try_for_each(|index| c.require_constant(index).map(drop))?;
    // The result has one of the two types, even where that is too narrow for the other.
    let breadth = |bound: &&DataType| {
        (
            bound.is_floating(),
            bound.primitive_width(),
            decimal_shape(bound),
        )
    };
    let returns = std::cmp::max_by_key(c.data_type(0), c.data_type(1), breadth).clone();
    let generator = Generator::of(c, 2)?;
    c.coerce(0, DOUBLE)?.coerce(1, DOUBLE)?.args.truncate(2);
    let drawn = c.strict(DOUBLE, move |a| {
        Ok((a[0].float() + (a[1].float() - a[0].float()) * generator.double()).into())
    })?;
    c.rewrite(drawn.cast_to(&returns, c.session)?)
}

fn randstr(c: &mut Call) -> Result<Expr> {
    const ALPHABET: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let length = c
        .expect_optional(&[INT], &[ANY])?
        .require_constant(0)?
        .int();
    let length = usize::try_from(length).map_err(|_| {
        c.mismatch(
            rtq_codes::DATATYPE_MISMATCH_VALUE_OUT_OF_RANGE,
            "the length cannot be negative",
        )
    })?;
    check_bytes(length)?;
    let generator = Generator::of(c, 1)?;
    c.rows(STRING, move |_| {
        let letter =
            |_| char::from(ALPHABET[(generator.bits(32) as i32 % 62).unsigned_abs() as usize]);
        Ok((0..length).map(letter).collect::<String>().into())
    })
}
