//! Time zones as people and other languages write them.

use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use ticklease_core::{Error, Result, kit::quoted};

use super::field::number;

pub(super) struct Zone {
    /// What is stored: an IANA name wherever there is one, since the first release reads no other.
    pub(super) name: String,
    pub(super) rules: TimeZone,
}

impl Zone {
    /// An IANA name, or an offset east of UTC such as `+02:00` or `GMT+8`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let zone = Self::named(text.trim()).or_else(|| Self::fixed(seconds_east(text.trim())?));
        zone.ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a time zone; use an IANA name such as Europe/Paris, UTC, \
                 or an offset such as +02:00",
                quoted(text)
            ))
        })
    }

    fn named(name: &str) -> Option<Self> {
        let rules = TimeZoneDatabase::bundled().get(name).ok().filter(|it| !it.is_unknown())?;
        Some(Self { name: rules.iana_name().unwrap_or("UTC").into(), rules })
    }

    fn fixed(seconds: i32) -> Option<Self> {
        let offset = Offset::from_seconds(seconds).ok()?;
        let named = match (seconds / 3600, seconds % 3600) {
            (0, 0) => Self::named("UTC"),
            // These names count west, as POSIX does.
            (hours, 0) => Self::named(&format!("Etc/GMT{:+}", -hours)),
            _ => None,
        };
        named.or_else(|| Some(Self { name: offset.to_string(), rules: TimeZone::fixed(offset) }))
    }
}

fn seconds_east(text: &str) -> Option<i32> {
    let text = text.to_ascii_uppercase();
    if matches!(&*text, "Z" | "UT") {
        return Some(0);
    }
    let signed = ["GMT", "UTC", "UT", ""].into_iter().find_map(|it| text.strip_prefix(it))?;
    let digits = signed.strip_prefix(['+', '-']).filter(|digits| digits.is_ascii())?;
    let parts: Vec<_> = match digits.split(':').collect::<Vec<_>>()[..] {
        [packed] if packed.len() == 4 => vec![&packed[..2], &packed[2..]],
        ref parts if parts.len() <= 3 => parts.to_vec(),
        _ => return None,
    };
    let mut seconds = 0;
    for (part, unit) in parts.into_iter().zip([3600, 60, 1]) {
        let is_whole = part.len() == 2 || (part.len() == 1 && unit == 3600);
        seconds += unit * number(part).filter(|count| is_whole && *count < 60)?;
    }
    let seconds = i32::try_from(seconds).ok().filter(|seconds| *seconds <= 18 * 3600)?;
    Some(if signed.starts_with('-') { -seconds } else { seconds })
}
