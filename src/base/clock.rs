//! The time of day, which `ONEBIT_PINS_NOW` fixes for reproducible output.

use jiff::Timestamp;

use super::{Error, Result};

pub fn now() -> Result<Timestamp> {
    match std::env::var("ONEBIT_PINS_NOW") {
        Ok(fixed) => fixed.parse().map_err(|cause| {
            Error::invalid(format!("ONEBIT_PINS_NOW is not a time: {cause}"))
                .hint("write it like 2026-01-31T12:00:00Z")
        }),
        Err(_) => Ok(Timestamp::now()),
    }
}

/// A span of seconds in its one largest unit: "3d".
pub fn rough(seconds: i64) -> String {
    const DAY: i64 = 86_400;
    match seconds.max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m", seconds / 60),
        seconds @ ..DAY => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / DAY),
    }
}
