//! Writes another scheduler's cron text in the default dialect. No I/O.

use super::{
    dialect::Dialect::{self, Apscheduler, Celery, Quartz, Robfig, Spring},
    field::{Field, Item, days_before_last, number},
};

/// `text` is in capitals, with its fields one space apart. An error is the reason for a refusal.
pub(super) fn translate(text: &str, dialect: Dialect) -> Result<String, String> {
    let texts = split(text, dialect)?;
    let is_once_a_day = texts.iter().rev().skip(3).all(|text| number(text).is_some());
    let mut fields = Vec::new();
    for (field, text) in Field::paired(&texts) {
        fields.push(Reader { dialect, field, is_once_a_day }.list(text)?);
    }
    // robfig takes a day that matches either field, as the default dialect does unless a field
    // starts with */. No day field is written that way here.
    if let [.., day, _, weekday] = &mut fields[..]
        && dialect != Robfig
        && day != "*"
        && weekday != "*"
    {
        weekday.insert(0, '+');
    }
    Ok(fields.join(" "))
}

/// The five or six fields.
fn split(text: &str, dialect: Dialect) -> Result<Vec<&str>, String> {
    let mut fields: Vec<_> = text.split(' ').collect();
    if dialect == Quartz && fields.len() == 7 && fields.pop() != Some("*") {
        return Err("the year field must be * or left out, because a schedule has no end; \
                    check the year in the job's work"
            .into());
    }
    let (counts, wanted) = match dialect {
        Spring | Quartz => (6..=6, "6 fields, with the seconds first"),
        Robfig => (5..=6, "5 fields, or 6 with the seconds first"),
        Apscheduler | Celery => (5..=5, "5 fields, with the minutes first"),
    };
    if counts.contains(&fields.len()) { Ok(fields) } else { Err(format!("give {wanted}")) }
}

/// One field, as one scheduler reads it.
struct Reader {
    dialect: Dialect,
    field: Field,
    is_once_a_day: bool,
}

impl Reader {
    fn list(&self, text: &str) -> Result<String, String> {
        let mut items = Vec::new();
        for item in text.split(',') {
            if let Some(why) = self.cannot_follow(item, text) {
                return Err(self.field.about(item, why));
            }
            let read = self.special_day(item).or_else(|| self.range(&Item::split(item)?));
            items.push(read.ok_or_else(|| self.field.not_understood(item, self.bounds()))?);
        }
        Ok(if items.iter().any(|item| item == "*") { "*".into() } else { items.join(",") })
    }

    /// What the scheduler accepts, but gives days that the default dialect has no text for.
    fn cannot_follow(&self, item: &str, list: &str) -> Option<&'static str> {
        let nearest = item.strip_suffix('W').and_then(number);
        let (is_offset, is_listed) = (item.starts_with("L-"), item != list);
        Some(match (self.dialect, self.field) {
            (Spring | Quartz, Field::Day) if is_offset && item.ends_with('W') => {
                "is not supported; give LW, or leave out the W"
            }
            (Spring | Quartz, Field::Day) if is_offset && days_before_last(item).is_none() => {
                "is not a day of every month; give L-1 to L-27"
            }
            (Spring, Field::Day) if matches!(nearest, Some(28..=31)) => {
                "makes Spring leave out a month that ends on that day, if it is a Sunday; \
                 give LW, or up to 27W"
            }
            (Quartz, Field::Day) if item.ends_with('W') && !self.is_once_a_day => {
                "makes Quartz leave out some times of a day; make a job for each time of day"
            }
            (Quartz, Field::Day) if is_listed && (is_offset || item.ends_with('W')) => {
                "makes Quartz leave out some days of the list; give it a job of its own"
            }
            (Quartz, Field::Weekday) if is_listed && item.contains(['L', '#']) => {
                "makes Quartz leave out some days of the list; give it a job of its own"
            }
            _ => return None,
        })
    }

    /// The last day, the nearest weekday, and the like.
    fn special_day(&self, item: &str) -> Option<String> {
        match (self.dialect, self.field, item) {
            (Apscheduler, Field::Day, "LAST") => Some("L".into()),
            (Spring | Quartz, Field::Day, "L" | "LW") => Some(item.into()),
            (Spring | Quartz, Field::Day, _) => match days_before_last(item) {
                Some(0) => Some("L".into()),
                Some(days) => Some(format!("L-{days}")),
                None => Some(format!("{}W", self.value(item.strip_suffix('W')?)?)),
            },
            (Quartz, Field::Weekday, "L") => Some("SAT".into()),
            (Spring | Quartz, Field::Weekday, _) => {
                let (day, which) = match item.split_once('#') {
                    Some((day, nth @ ("1" | "2" | "3" | "4" | "5"))) => (day, nth),
                    _ => (item.strip_suffix('L')?, "L"),
                };
                let day = self.value(day)? + self.shift();
                Some(format!("{}#{which}", self.field.range(day, day, None)))
            }
            _ => None,
        }
    }

    fn range(&self, item: &Item) -> Option<String> {
        let drops_step = self.dialect.drops_step_of(item);
        let step = item.step.filter(|_| !drops_step);
        let is_all = matches!(item.first, "*" | "?") || (item.first.is_empty() && step.is_some());
        let (start, end) = self.all();
        let (first, last) = match item.last {
            None if is_all => match step.filter(|step| *step > 1) {
                None => return Some("*".into()),
                Some(_) if matches!(self.field, Field::Day | Field::Weekday) => (start, end),
                Some(step) => return Some(format!("*/{step}")),
            },
            None if step.is_some() => (self.value(item.first)?, end),
            None => (self.value(item.first)?, self.value(item.first)?),
            // APScheduler reads `MON-4` as `MON`.
            Some(last) if drops_step && number(last).is_some() => return None,
            Some(last) => match (self.dialect, self.field, self.value(item.first)?) {
                (Spring, Field::Weekday, 7) => (0, self.value(last)?),
                (.., first) => (first, self.value(last)?),
            },
        };
        Some(self.field.range(first + self.shift(), last + self.shift(), step))
    }

    /// A number or a name, as the scheduler's number.
    fn value(&self, word: &str) -> Option<u32> {
        if let Some(number) = number(word) {
            let (min, max) = self.bounds();
            return (min..=max).contains(&number).then_some(number);
        }
        let is_long_name = self.dialect == Celery && word.chars().all(char::is_alphabetic);
        let named = self.field.named(if is_long_name { word.get(..3)? } else { word })?;
        let ((start, end), cycle) = (self.all(), self.field.cycle());
        (start..=end).find(|number| (number + self.shift()) % cycle == named % cycle)
    }

    /// The scheduler's first and last number, which `*` stands for.
    fn all(&self) -> (u32, u32) {
        match (self.field, self.dialect) {
            (Field::Weekday, Spring | Quartz) => (1, 7),
            (Field::Weekday, Robfig | Apscheduler | Celery) => (0, 6),
            _ => self.field.bounds(),
        }
    }

    /// The numbers that may be written. Spring also takes 0 for Sunday.
    fn bounds(&self) -> (u32, u32) {
        if self.dialect == Spring { self.field.bounds() } else { self.all() }
    }

    /// What makes the scheduler's number the default dialect's, modulo the field's cycle.
    fn shift(&self) -> u32 {
        match (self.field, self.dialect) {
            (Field::Weekday, Quartz) => 6,
            (Field::Weekday, Apscheduler) => 1,
            _ => 0,
        }
    }
}
