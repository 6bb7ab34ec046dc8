//! Finds cron text that is valid, but seldom means what its writer thinks. No I/O.

use super::{
    dialect::Dialect,
    expression::Expression,
    field::{Field, Item, number},
    zone::Zone,
};

/// How each doubtful part of a valid expression was read. `tz` is the job's option.
pub(crate) fn warnings(
    expression: &str,
    dialect: Option<Dialect>,
    tz: Option<&str>,
) -> Vec<String> {
    let expression = Expression::split(expression);
    let zone_of = |name: Option<&str>| Some(Zone::parse(name?).ok()?.name);
    let (inner, outer) = (zone_of(expression.zone), zone_of(tz));
    let mut found = Vec::new();
    if expression.period().is_some() {
        let unused = inner.or(outer).filter(|zone| zone != "UTC");
        found.extend(unused.map(|zone| {
            format!("@every counts from the Unix epoch, so the zone {zone} has no effect")
        }));
        return found;
    }
    found.extend(inner.as_ref().or(outer.as_ref()).and_then(|zone| of_zone(zone)));
    if let (Some(inner), Some(outer)) = (inner, outer)
        && inner != outer
    {
        found.push(format!("the schedule is in {inner}, which its text names, and not in {outer}"));
    }
    if expression.words.len() >= 5 {
        let fields = Field::paired(&expression.words);
        found.extend(of_six_fields(&fields, dialect));
        for (field, list) in fields {
            // One is enough to make the point, however long the list.
            found.extend(list.split(',').find_map(|item| of_step(field, item, dialect)));
        }
    }
    found
}

/// People say these all year round for places whose clocks change.
fn of_zone(zone: &str) -> Option<String> {
    let place = match zone {
        "EST" => "America/New_York",
        "MST" => "America/Denver",
        _ => return None,
    };
    Some(format!("the zone {zone} has no summer time; to follow the clocks, use {place}"))
}

/// A stray space makes six fields of five, and so does a `*` that was meant for the minutes.
fn of_six_fields(fields: &[(Field, &str)], dialect: Option<Dialect>) -> Option<String> {
    let [(Field::Second, seconds), (_, minutes), ..] = fields else {
        return None;
    };
    let lone_step = fields[1..].iter().find(|(_, text)| dialect.is_none() && text.starts_with('/'));
    let each_second = *seconds == "*" && *minutes != "*";
    let mut reading = String::from("there are 6 fields, so the first is the seconds");
    if each_second {
        reading += ": the job ticks each second of a minute that matches";
    }
    match lone_step {
        Some((field, text)) => Some(format!(
            "{reading}; {}",
            field.about(text, "stands alone, so take out the space before it if that is a slip")
        )),
        None => each_second.then(|| format!("{reading}; for one tick, start with 0")),
    }
}

fn of_step(field: Field, text: &str, dialect: Option<Dialect>) -> Option<String> {
    let item = Item::split(text)?;
    let step = item.step.filter(|step| *step > 1)?;
    if let Some(dialect) = dialect.filter(|it| it.drops_step_of(&item)) {
        let reading = format!("is read without its step, as {dialect} reads it; use numbers");
        return Some(field.about(text, &reading));
    }
    let ((min, max), cycle) = (field.bounds(), field.cycle());
    let first = number(item.first).unwrap_or(min);
    let matches = match item.last.map(number) {
        _ if step == cycle => return None,
        // Each dialect has its own numbers for weekdays.
        _ if field == Field::Weekday || item.starts_with_name() => {
            (step > cycle).then(|| "its first value".to_owned())?
        }
        Some(Some(last)) if first < last && last - first < step => first.to_string(),
        None if first + step > max => first.to_string(),
        None if 2 * step > cycle => format!("{first} and {}", first + step),
        _ => return None,
    };
    let reading = format!(
        "matches only {matches}, because a step does not carry on past the end of its range; \
         for a fixed period, use every"
    );
    Some(field.about(text, &reading))
}
