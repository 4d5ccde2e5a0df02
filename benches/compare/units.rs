//! Figures as people read them.

/// About three significant digits.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().position(|floor| value.abs() >= *floor).unwrap_or(2);
    format!("{value:.decimals$}")
}

pub fn seconds(value: f64) -> String {
    if value.abs() < 1.0 { format!("{} ms", number(value * 1e3)) } else { format!("{} s", number(value)) }
}

pub fn bytes(value: f64) -> String {
    if value < 1e6 { format!("{} kB", number(value / 1e3)) } else { format!("{} MB", number(value / 1e6)) }
}

pub fn times(ratio: f64) -> String {
    if ratio < 0.1 { format!("{ratio:.3}x") } else { format!("{}x", number(ratio)) }
}
