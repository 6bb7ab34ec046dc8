//! Python's report classes.

use std::fmt::Write;

use heck::ToPascalCase;

use crate::{
    output::{NOTICE, Output},
    reports::{Enum, Field, Reports, Struct, Type, Variant},
    source::Result,
};

/// The imports, and the results that have no struct in Rust.
const HEAD: &str = include_str!("../../python/reports_head.py");

/// So that `if lease := client.try_acquire(key):` tells a skip from a grant.
const FALSY: &str = "\n    def __bool__(self) -> Literal[False]:\n        return False\n";

pub(crate) fn write(reports: &Reports, output: &mut Output) -> Result<()> {
    let mut text = format!("# {NOTICE}\n{HEAD}\n");
    for report in &reports.enums {
        write_words(report, &mut text)?;
    }
    let mut structs: Vec<_> = reports.structs.iter().collect();
    // A class must come after those that its fields name.
    structs.sort_by_key(|report| depth(report, reports));
    for report in structs {
        write_class(report, reports, &mut text)?;
    }
    output.file("python/ticklease/_reports.py", &text)
}

/// How many levels of reports there are inside this one.
fn depth(report: &Struct, reports: &Reports) -> usize {
    let is_inside = |inner: &&Struct| {
        let inner = Type::Struct(inner.name.clone());
        report.fields.iter().any(|field| *field.kind.item() == inner)
    };
    let inside = reports.structs.iter().filter(is_inside);
    inside.map(|inner| depth(inner, reports) + 1).max().unwrap_or(0)
}

fn write_words(report: &Enum, text: &mut String) -> Result<()> {
    writeln!(text, "\n_{}: TypeAlias = Literal[", report.name)?;
    for variant in &report.variants {
        writeln!(text, "    \"{}\",", variant.word)?;
    }
    Ok(writeln!(text, "]")?)
}

fn write_class(report: &Struct, reports: &Reports, text: &mut String) -> Result<()> {
    let (note, methods) = if report.name == "Skip" { (" It is falsy.", FALSY) } else { ("", "") };
    writeln!(text, "\n\n@dataclass(frozen=True, kw_only=True)\nclass {}:", report.name)?;
    writeln!(text, "    \"\"\"{}{note}\"\"\"\n", report.doc)?;
    for field in &report.fields {
        writeln!(text, "    {}: {}", field.name, annotation(field, reports))?;
        writeln!(text, "    \"\"\"{}\"\"\"", field_doc(field, reports))?;
    }
    Ok(write!(text, "{methods}")?)
}

/// A field has a default wherever its type has an empty value, so that adding one does not break a
/// program that makes a report itself.
fn annotation(field: &Field, reports: &Reports) -> String {
    let (hint, default) = hint_and_default(&field.kind);
    let is_its_type = |report: &&Struct| field.kind == Type::Struct(report.name.clone());
    let has_default =
        |field: &Field| field.is_optional || !hint_and_default(&field.kind).1.is_empty();
    match reports.structs.iter().find(is_its_type) {
        _ if field.is_optional => hint + " | None = None",
        // The classes are frozen, so that one empty report can be shared.
        Some(report) if report.fields.iter().all(has_default) => format!("{hint} = {hint}()"),
        _ => hint + default,
    }
}

fn hint_and_default(kind: &Type) -> (String, &'static str) {
    match kind {
        Type::Text => ("str".into(), " = \"\""),
        Type::Flag => ("bool".into(), " = False"),
        Type::Count | Type::U64 => ("int".into(), " = 0"),
        Type::F64 => ("float".into(), " = 0.0"),
        Type::Time => ("datetime".into(), ""),
        Type::Struct(name) => (name.clone(), ""),
        Type::Enum(name) => (format!("_{name}"), ""),
        Type::List(item) => (format!("list[{}]", hint_and_default(item).0), ""),
    }
}

/// Rust's sentence, with each variant that it names as Python's word.
fn field_doc(field: &Field, reports: &Reports) -> String {
    let is_its_type = |report: &&Enum| field.kind == Type::Enum(report.name.clone());
    let variants = reports.enums.iter().filter(is_its_type).flat_map(|report| &report.variants);
    variants.fold(field.doc.clone(), |doc, Variant { word, .. }| {
        doc.replace(&format!("`{}`", word.to_pascal_case()), &format!("`{word}`"))
    })
}
