//! Roots, powers, logarithms, trigonometry, and numbers in other bases.

use std::f64::consts::{E, LN_2, PI};

use crate::function::prelude::*;

pub const FUNCTIONS: &[Function] = &[
    function(&["pi"], "", "The number π.", |c| {
        c.expect(&[])?.strict(DOUBLE, |_| Ok(PI.into()))
    }),
    function(&["e"], "", "Euler's number.", |c| {
        c.expect(&[])?.strict(DOUBLE, |_| Ok(E.into()))
    }),
    function(&["sqrt"], "x", "The square root.", |c| unary(c, f64::sqrt)),
    function(&["cbrt"], "x", "The cube root.", |c| unary(c, f64::cbrt)),
    function(&["exp"], "x", "e to the power `x`.", |c| unary(c, f64::exp)),
    function(&["expm1"], "x", "`exp(x) - 1`.", |c| unary(c, f64::exp_m1)),
    function(&["pow", "power"], "x, y", "`x` to the power `y`.", |c| {
        // Where C gives 1, Java gives NaN.
        binary(c, |x, y| {
            if x.abs() == 1.0 && !y.is_finite() {
                f64::NAN
            } else {
                x.powf(y)
            }
        })
    }),
    function(&["hypot"], "x, y", "`sqrt(x * x + y * y)`.", |c| {
        binary(c, f64::hypot)
    }),
    function(
        &["ln"],
        "x",
        "The natural logarithm, or null unless `x` is positive.",
        |c| logarithm(c, 0.0, f64::ln),
    ),
    function(
        &["log"],
        "[base, ]x",
        "The logarithm, natural by default, or null unless the arguments are positive.",
        |c| {
            c.expect_optional(&[DOUBLE], &[DOUBLE])?
                .strict(DOUBLE, |a| {
                    Ok(match a {
                        _ if a.iter().any(|arg| arg.float() <= 0.0) => Value::Null,
                        [base, x] => (x.float().ln() / base.float().ln()).into(),
                        _ => a[0].float().ln().into(),
                    })
                })
        },
    ),
    function(&["log2"], "x", "The logarithm to base 2.", |c| {
        logarithm(c, 0.0, |x| x.ln() / LN_2)
    }),
    function(&["log10"], "x", "The logarithm to base 10.", |c| {
        logarithm(c, 0.0, f64::log10)
    }),
    function(&["log1p"], "x", "`ln(1 + x)`.", |c| {
        logarithm(c, -1.0, f64::ln_1p)
    }),
    function(&["sin"], "x", "The sine.", |c| unary(c, f64::sin)),
    function(&["cos"], "x", "The cosine.", |c| unary(c, f64::cos)),
    function(&["tan"], "x", "The tangent.", |c| unary(c, f64::tan)),
    function(&["cot"], "x", "The cotangent.", |c| {
        unary(c, |x| x.tan().recip())
    }),
    function(&["sec"], "x", "The secant.", |c| {
        unary(c, |x| x.cos().recip())
    }),
    function(&["csc"], "x", "The cosecant.", |c| {
        unary(c, |x| x.sin().recip())
    }),
    function(&["asin"], "x", "The inverse sine.", |c| unary(c, f64::asin)),
    function(&["acos"], "x", "The inverse cosine.", |c| {
        unary(c, f64::acos)
    }),
    function(&["atan"], "x", "The inverse tangent.", |c| {
        unary(c, f64::atan)
    }),
    function(
        &["atan2"],
        "y, x",
        "The angle of a point from the x axis.",
        |c| binary(c, |y, x| (y + 0.0).atan2(x + 0.0)),
    ),
    function(&["sinh"], "x", "The hyperbolic sine.", |c| {
        unary(c, f64::sinh)
    }),
    function(&["cosh"], "x", "The hyperbolic cosine.", |c| {
        unary(c, f64::cosh)
    }),
    function(&["tanh"], "x", "The hyperbolic tangent.", |c| {
        unary(c, f64::tanh)
    }),
    function(&["asinh"], "x", "The inverse hyperbolic sine.", |c| {
        unary(c, f64::asinh)
    }),
    function(&["acosh"], "x", "The inverse hyperbolic cosine.", |c| {
        unary(c, f64::acosh)
    }),
    function(&["atanh"], "x", "The inverse hyperbolic tangent.", |c| {
        unary(c, |x| 0.5 * (x.ln_1p() - (-x).ln_1p()))
    }),
    function(&["degrees"], "x", "Radians in degrees.", |c| {
        unary(c, f64::to_degrees)
    }),
    function(&["radians"], "x", "Degrees in radians.", |c| {
        unary(c, f64::to_radians)
    }),
    function(
        &["rint"],
        "x",
        "The nearest whole number, or the even one of two.",
        |c| unary(c, f64::round_ties_even),
    ),
    function(
        &["sign", "signum"],
        "x",
        "-1.0, 0.0 or 1.0, by the sign of a number or interval.",
        |c| {
            c.expect(&[MAGNITUDE])?.strict(DOUBLE, |a| {
                Ok(Some(magnitude(&a[0]))
                    .map(|x| if x == 0.0 { x } else { x.signum() })
                    .into())
            })
        },
    ),
    function(
        &["factorial"],
        "n",
        "The factorial, or null unless `n` is from 0 to 20.",
        |c| {
            c.expect(&[INT])?.strict(LONG, |a| {
                Ok((0..=20)
                    .contains(&a[0].int())
                    .then(|| (1..=a[0].int()).product::<i64>())
                    .into())
            })
        },
    ),
    function(
        &["width_bucket"],
        "x, min, max, buckets",
        "Which of some equal buckets holds `x`, from 1; 0 below them, and `buckets + 1` above.",
        |c| {
            c.expect(&[MAGNITUDE, MAGNITUDE, MAGNITUDE, LONG])?;
            if (1..3).any(|index| c.data_type(index) != c.data_type(0)) {
                return Err(c.differing_types(&[0, 1, 2]));
            }
            c.strict(LONG, |a| {
                Ok(width_bucket(
                    magnitude(&a[0]),
                    magnitude(&a[1]),
                    magnitude(&a[2]),
                    a[3].int(),
                )
                .into())
            })
        },
    ),
    function(&["bin"], "n", "A BIGINT in base 2.", |c| {
        c.expect(&[LONG])?
            .strict(STRING, |a| Ok(format!("{:b}", a[0].int()).into()))
    }),
    function(
        &["conv"],
        "str, fromBase, toBase",
        "A 64-bit number in another base, signed if `toBase` is negative.",
        |c| {
            c.expect(&[STRING, INT, INT])?.strict(STRING, |a| {
                Ok(convert_base(a[0].str().trim_matches(' '), a[1].int(), a[2].int())?.into())
            })
        },
    ),
];

const MAGNITUDE: Param = Param::OneOf(&[DOUBLE, Param::YearMonth, Param::DayTime]);

fn magnitude(value: &Value) -> f64 {
    if let Value::Int(units) = value {
        *units as f64
    } else {
        value.float()
    }
}

fn unary(c: &mut Call, apply: fn(f64) -> f64) -> Result<Expr> {
    c.expect(&[DOUBLE])?
        .strict(DOUBLE, move |a| Ok(apply(a[0].float()).into()))
}

fn binary(c: &mut Call, apply: fn(f64, f64) -> f64) -> Result<Expr> {
    c.expect(&[DOUBLE, DOUBLE])?.strict(DOUBLE, move |a| {
        Ok(apply(a[0].float(), a[1].float()).into())
    })
}

fn logarithm(c: &mut Call, asymptote: f64, apply: fn(f64) -> f64) -> Result<Expr> {
    c.expect(&[DOUBLE])?.strict(DOUBLE, move |a| {
        Ok(if a[0].float() <= asymptote {
            Value::Null
        } else {
            apply(a[0].float()).into()
        })
    })
}

fn width_bucket(value: f64, from: f64, to: f64, buckets: i64) -> Option<i64> {
    if !(1..i64::MAX).contains(&buckets)
        || value.is_nan()
        || from == to
        || !from.is_finite()
        || !to.is_finite()
    {
        return None;
    }
    let (value, from, to) = if from < to {
        (value, from, to)
    } else {
        (-value, -from, -to)
    };
    Some(match value {
        _ if value < from => 0,
        _ if value >= to => buckets + 1,
        _ => ((buckets as f64 * (value - from) / (to - from)) as i64).wrapping_add(1),
    })
}

fn convert_base(text: &str, from: i64, to: i64) -> Result<Option<String>> {
    if text.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) {
        return Ok(None);
    }
    let mut digits = text
        .strip_prefix('-')
        .unwrap_or(text)
        .chars()
        .map_while(|digit| digit.to_digit(from as u32));
    let value = digits.try_fold(0_u64, |value, digit| {
        value.checked_mul(from as u64)?.checked_add(digit.into())
    });
    let value = value.ok_or_else(|| {
        SqlError::new(
            rtq_codes::ARITHMETIC_OVERFLOW,
            "The number in `conv` does not fit 64 bits.",
        )
    })?;
    let (minus, top_bit) = (text.starts_with('-'), (value as i64) < 0);
    let (sign, mut rest) = match (to < 0, minus, top_bit) {
        (true, _, true) => ("-", value.wrapping_neg()),
        (true, true, false) => ("-", value),
        (false, true, true) => ("", u64::MAX),
        (false, true, false) => ("", value.wrapping_neg()),
        _ => ("", value),
    };
    let mut digits = Vec::new();
    while rest > 0 || digits.is_empty() {
        digits.extend(char::from_digit((rest % to.unsigned_abs()) as u32, 36));
        rest /= to.unsigned_abs();
    }
    Ok(Some(
        sign.chars()
            .chain(digits.iter().rev().map(char::to_ascii_uppercase))
            .collect(),
    ))
}
