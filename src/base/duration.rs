//! Lengths of time, as people write them.

use std::time::Duration;

use super::error::{Error, Result};
use super::text;

const DAY: u64 = 86_400;

/// A month is a twelfth of a year, near enough, and a year is 365.25 days.
const UNITS: [(&[&str], Duration); 10] = [
    (&["ns", "nsec", "nanos"], Duration::from_nanos(1)),
    (&["us", "µs", "usec"], Duration::from_micros(1)),
    (&["ms", "msec", "millis"], Duration::from_millis(1)),
    (&["s", "sec", "secs", "second", "seconds"], Duration::from_secs(1)),
    (&["m", "min", "mins", "minute", "minutes"], Duration::from_secs(60)),
    (&["h", "hr", "hrs", "hour", "hours"], Duration::from_secs(3600)),
    (&["d", "day", "days"], Duration::from_secs(DAY)),
    (&["w", "wk", "wks", "week", "weeks"], Duration::from_secs(7 * DAY)),
    (&["M", "month", "months"], Duration::from_secs(2_630_016)),
    (&["y", "yr", "yrs", "year", "years"], Duration::from_secs(31_557_600)),
];

/// Reads `0`, or a sum such as `3d`, `1.5 weeks` or `1h 30m`.
///
/// jiff's parser would refuse `1M`, `1.5d` and units out of order, which manifests may hold.
pub fn parse(written: &str) -> Result<Duration> {
    sum(written.trim()).ok_or_else(|| {
        Error::input(format!("`{}` is not a duration such as \"12h\", \"3d\" or \"2w\"", text::line(written)))
    })
}

fn sum(written: &str) -> Option<Duration> {
    let (mut rest, mut total) = (written, Duration::ZERO);
    while !rest.is_empty() && written != "0" {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let after = after.trim_start();
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let (_, length) = UNITS.iter().find(|(names, _)| names.contains(&unit))?;
        let seconds = number.parse::<f64>().ok()? * length.as_secs_f64();
        total = total.checked_add(Duration::try_from_secs_f64(seconds).ok()?)?;
        rest = after.trim_start();
    }
    (!written.is_empty()).then_some(total)
}

/// A length of time in days and smaller units, as [`parse`] reads it.
pub fn format(length: Duration) -> String {
    let rest = jiff::SignedDuration::new((length.as_secs() % DAY).cast_signed(), length.subsec_nanos().cast_signed());
    match length.as_secs() / DAY {
        0 => format!("{rest:#}"),
        days if rest.is_zero() => format!("{days}d"),
        days => format!("{days}d {rest:#}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_length_and_is_written_back() {
        for (written, millis) in [
            ("0", 0),
            ("500ms", 500),
            ("2m", 120_000),
            ("12h", 43_200_000),
            (" 3d ", 259_200_000),
            ("2 weeks", 1_209_600_000),
            ("1.5d", 129_600_000),
            ("30min1h", 5_400_000),
            ("1M", 2_630_016_000),
            ("1y", 31_557_600_000),
        ] {
            let length = Duration::from_millis(millis);
            assert_eq!((parse(written).unwrap(), parse(&format(length)).unwrap()), (length, length), "{written}");
        }
        for slip in ["", "3", "d", "-3d", "3d 4", "3 dais", "1e3s", "99999999999999999999y"] {
            assert!(parse(slip).is_err(), "{slip}");
        }
    }
}
