//! The classes and enums of the reports.

use heck::{ToLowerCamelCase, ToShoutySnakeCase};

use super::layout::{javadoc, line};
use crate::{
    reports::{Enum, Field, Struct, Type},
    source::Result,
};

/// A Java enum never gains a constant, as that would break a `switch` that covers them all. So each
/// has the words that it was released with, in their order, and a stand-in for any later word: a
/// constant, or the method of `NearestConstants` that chooses one.
const ENUMS: [(&str, &str, &str); 5] = [
    ("JobState", "running paused overdue idle", "stateOf"),
    ("Outcome", "running success failure abandoned lost unknown", "UNKNOWN"),
    ("Severity", "ok warning error", "WARNING"),
    ("SkipReason", "paused busy already_ran not_due", "BUSY"),
    ("SweepOutcome", "alive gone unreachable unknown out_of_budget superseded failed", "UNKNOWN"),
];

/// The reports that are not part of Java's API.
const PACKAGE_PRIVATE: [&str; 1] = ["ClientInfo"];

/// The reports that come in an error object, with a sentence.
const EXPLAINED: [&str; 1] = ["Skip"];

/// The counts that are a `long` and not an `int`.
const LONG_COUNTS: [(&str, &str); 1] = [("SweepReport", "deleted")];

/// An enum's words and its stand-in.
fn released(name: &str) -> Result<(&'static str, &'static str)> {
    let found = ENUMS.iter().find(|(released, ..)| *released == name);
    let missing = || format!("add the enum {name} to bindings/generate/src/java/reports.rs").into();
    found.map(|&(_, words, stand_in)| (words, stand_in)).ok_or_else(missing)
}

pub(super) fn enumeration(words: &Enum) -> Result<String> {
    let name = &words.name;
    let constant = |word: &str| {
        let variant = words.variants.iter().find(|variant| variant.word == word);
        let variant = variant.ok_or_else(|| format!("{name} has lost the variant `{word}`"))?;
        Ok(format!("{}  {}", doc(2, &variant.doc), word.to_shouty_snake_case()))
    };
    let constants: Vec<_> = released(name)?.0.split(' ').map(constant).collect::<Result<_>>()?;
    Ok(format!("{}public enum {name} {{\n{}\n}}\n", doc(0, &words.doc), constants.join(",\n")))
}

pub(super) fn class(report: &Struct) -> Result<String> {
    let name = report.name.as_str();
    let access = if PACKAGE_PRIVATE.contains(&name) { "" } else { "public " };
    let (parent, parameters, arguments) = if EXPLAINED.contains(&name) {
        ("ExplainedReport", "String message, String details", "message, details")
    } else {
        ("Report", "Json json", "json")
    };
    let mut text = doc(0, &report.doc);
    text += &line(0, &format!("{access}final class {name} extends {parent} {{"));
    text += &format!("  {name}({parameters}) {{\n    super({arguments});\n  }}\n");
    for field in &report.fields {
        text += &match &field.kind {
            Type::Enum(words) => enum_accessors(report, field, words)?,
            _ => plain_accessor(report, field),
        };
    }
    Ok(text + "}\n")
}

fn plain_accessor(report: &Struct, field: &Field) -> String {
    let mut name = field.name.clone();
    let is_long = LONG_COUNTS.contains(&(&report.name, &field.name));
    let (java, boxed, read) = match field.kind.item() {
        Type::Text | Type::Enum(_) | Type::List(_) => ("String", "String", "text"),
        Type::Flag => {
            name = format!("is_{}", name.trim_start_matches("is_"));
            ("boolean", "Boolean", "flag")
        }
        Type::Count if !is_long => ("int", "Integer", "intValue"),
        Type::Count | Type::U64 => ("long", "Long", "longValue"),
        Type::F64 if name.ends_with("_seconds") => {
            name = name.trim_end_matches("_seconds").into();
            ("Duration", "Duration", "seconds")
        }
        Type::F64 => ("double", "Double", "doubleValue"),
        Type::Time => ("Instant", "Instant", "time"),
        Type::Struct(inner) => (inner.as_str(), inner.as_str(), "new"),
    };
    let json = format!("field(\"{}\")", field.name);
    let wrapper = match field.kind {
        Type::List(_) => Some(("List", "list")),
        _ => field.is_optional.then_some(("Optional", "optional")),
    };
    let value = match (read, wrapper) {
        ("new", Some((_, each))) => format!("{json}.{each}({java}::new)"),
        ("new", None) => format!("new {java}({json})"),
        (_, Some((_, each))) => format!("{json}.{each}(Json::{read})"),
        (_, None) => format!("{json}.{read}()"),
    };
    let java = wrapper.map_or(java.into(), |(class, _)| format!("{class}<{boxed}>"));
    accessor(&field.doc, &java, &name, &value)
}

/// One for the nearest constant, and one for the exact word unless that is a field of its own.
fn enum_accessors(report: &Struct, field: &Field, words: &str) -> Result<String> {
    let (name, stand_in) = (&field.name, released(words)?.1);
    let (otherwise, explained) = if stand_in.starts_with(char::is_lowercase) {
        (format!("NearestConstants.{stand_in}(this)"), "the first one that applies".into())
    } else {
        (format!("{words}.{stand_in}"), format!("`{stand_in}`"))
    };
    let about = format!("{} A word with no constant gives {explained}.", field.doc);
    let (json, word_name) = (format!("field(\"{name}\")"), format!("{name}_name"));
    let (java, constant, word_java, word) = if field.is_optional {
        let constant = format!("optional(word -> word.constant({otherwise}))");
        (format!("Optional<{words}>"), constant, "Optional<String>", "optional(Json::text)")
    } else {
        (words.into(), format!("constant({otherwise})"), "String", "text()")
    };
    let mut text = accessor(&about, &java, name, &format!("{json}.{constant}"));
    if report.fields.iter().all(|other| other.name != word_name) {
        let about = format!("The exact word for the {name}. Later releases may add words.");
        text += &accessor(&about, word_java, &word_name, &format!("{json}.{word}"));
    }
    Ok(text)
}

fn accessor(about: &str, java: &str, name: &str, value: &str) -> String {
    let name = name.to_lower_camel_case();
    format!("\n{}  public {java} {name}() {{\n    return {value};\n  }}\n", doc(2, about))
}

/// A Rust doc comment as Javadoc.
fn doc(indent: usize, rust: &str) -> String {
    let code = |code: &str| match code.split_once("::") {
        Some((class, member)) => format!("{{@code {class}.{}}}", member.to_lower_camel_case()),
        None => format!("{{@code {code}}}"),
    };
    let prose = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let rust = rust.replace(". `None`", ". Empty").replace("`None`", "empty");
    let parts = rust.split('`').enumerate();
    let text: String =
        parts.map(|(index, part)| if index % 2 == 0 { prose(part) } else { code(part) }).collect();
    javadoc(indent, &text)
}
