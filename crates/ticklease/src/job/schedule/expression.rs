//! Reads a cron expression as it was typed, and gives what is stored. No I/O.

use std::time::Duration;

use ticklease_core::{kit::split_at_password, parse_duration};

use super::{
    dialect::Dialect,
    field::{Field, Item, days_before_last, number},
    pattern::Pattern,
    translate::translate,
};

/// The cron text of a schedule with no ticks.
pub(super) const NEVER: &str = "-";

pub(super) struct Expression<'a> {
    /// The zone of a leading `CRON_TZ=` or `TZ=`.
    pub(super) zone: Option<&'a str>,
    /// The words after that.
    pub(super) words: Vec<&'a str>,
}

pub(super) enum Meaning {
    Never,
    Every(Duration),
    /// With its text in the default dialect.
    Cron(String, Box<Pattern>),
}

impl<'a> Expression<'a> {
    pub(super) fn split(text: &'a str) -> Self {
        let mut words = text.split_whitespace().peekable();
        let zone = words.peek().and_then(|word| {
            ["CRON_TZ=", "TZ="].into_iter().find_map(|prefix| word.strip_prefix(prefix))
        });
        Self { zone, words: words.skip(usize::from(zone.is_some())).collect() }
    }

    /// The text after `@every`.
    pub(super) fn period(&self) -> Option<String> {
        let (first, rest) = self.words.split_first()?;
        first.eq_ignore_ascii_case("@every").then(|| rest.join(" "))
    }

    /// An error is the reason for a refusal.
    pub(super) fn meaning(&self, dialect: Option<Dialect>) -> Result<Meaning, String> {
        let text = self.words.join(" ");
        if split_at_password(&text).is_some() {
            // A reason repeats one item, in which a password could not be recognised.
            return Err("it seems to hold a password; give 5 fields, as in \"0 3 * * *\"".into());
        }
        if text == NEVER {
            return Ok(Meaning::Never);
        }
        if let Some(period) = self.period() {
            let period = parse_duration(&period)
                .map_err(|error| format!("after @every, {}", error.message()))?;
            return Ok(Meaning::Every(match dialect {
                Some(Dialect::Robfig) => Duration::from_secs(period.as_secs().max(1)),
                _ => period,
            }));
        }
        let (as_typed, is_name) = (Pattern::parse(&text), text.starts_with('@'));
        let (rewritten, as_typed) = match (dialect, as_typed) {
            (_, Some(pattern)) if is_name => return Ok(Meaning::Cron(text, pattern.into())),
            (None, Some(pattern)) => return Ok(Meaning::Cron(text, pattern.into())),
            _ if is_name => {
                return Err("the names are @yearly, @monthly, @weekly, @daily, @hourly, \
                            and @every with a period"
                    .into());
            }
            (None, None) => (respell(&text.to_ascii_uppercase())?, None),
            (Some(dialect), as_typed) => {
                (translate(&text.to_ascii_uppercase(), dialect)?, as_typed)
            }
        };
        let has_empty_item = text.split_whitespace().any(|it| it.split(',').any(str::is_empty));
        let pattern = Pattern::parse(&rewritten).ok_or(if has_empty_item {
            "a list has an empty item; write it with no spaces, as in 9,17"
        } else {
            "a step is too large; use every"
        })?;
        // Text that needs no change gets none, so that naming its dialect changes nothing stored.
        let is_same = as_typed.is_some_and(|as_typed| as_typed.is_same_as(&pattern));
        Ok(Meaning::Cron(if is_same { text } else { rewritten }, pattern.into()))
    }
}

/// Rewrites the items that [`Pattern`] refuses, or names the first that is wrong.
fn respell(text: &str) -> Result<String, String> {
    let texts: Vec<_> = text.split(' ').collect();
    match texts.len() {
        5 | 6 => {}
        7 => return Err("give 5 fields or 6; with a year at the end, set dialect to quartz".into()),
        _ => return Err("give 5 fields, as in \"0 3 * * *\", or 6 with the seconds first".into()),
    }
    let mut fields = Vec::new();
    for (field, text) in Field::paired(&texts) {
        let list = text.strip_prefix('+').filter(|_| field == Field::Weekday).unwrap_or(text);
        let items = list.split(',').map(|item| {
            respell_item(field, item).ok_or_else(|| field.not_understood(item, field.bounds()))
        });
        let both = if list == text { "" } else { "+" };
        fields.push(format!("{both}{}", items.collect::<Result<Vec<_>, _>>()?.join(",")));
    }
    Ok(fields.join(" "))
}

fn respell_item(field: Field, text: &str) -> Option<String> {
    let alone = Field::ALL.map(|it| if it == field { text } else { "*" }).join(" ");
    if !text.starts_with('+') && Pattern::parse(&alone).is_some() {
        return Some(text.into());
    }
    if field == Field::Day && days_before_last(text) == Some(0) {
        return Some("L".into());
    }
    let (item, (min, max)) = (Item::split(text)?, field.bounds());
    let value = |word| number(word).filter(|it| (min..=max).contains(it)).or(field.named(word));
    let (first, last) = (value(item.first)?, value(item.last?)?);
    (last < first).then(|| field.range(first, last, item.step))
}
