//! Java's native declarations, its typed calls and its report types.

mod calls;
mod layout;
mod reports;

use crate::{
    abi::Abi,
    output::{NOTICE, Output},
    reports::Reports,
    source::Result,
};

const FOLDER: &str = "bindings/java/core/src/main/java/ticklease";

/// A file imports those of these that it names.
const IMPORTS: [(&str, &str); 4] = [
    ("Duration", "java.time"),
    ("Instant", "java.time"),
    ("List", "java.util"),
    ("Optional", "java.util"),
];

pub(crate) fn write(abi: &Abi, reports: &Reports, output: &mut Output) -> Result<()> {
    let mut file = |name: &str, class: String| {
        let text = format!("// {NOTICE}\n\npackage ticklease;\n\n{}{class}", imports(&class));
        output.file(&format!("{FOLDER}/{name}.java"), &text)
    };
    file("Abi", calls::abi_class(abi))?;
    file("Requests", calls::requests_class(abi)?)?;
    for report in &reports.structs {
        file(&report.name, reports::class(report)?)?;
    }
    for words in &reports.enums {
        file(&words.name, reports::enumeration(words)?)?;
    }
    Ok(())
}

fn imports(class: &str) -> String {
    let code = class.lines().filter(|line| !line.trim_start().starts_with(['/', '*']));
    let words: Vec<_> = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric())).collect();
    let used = IMPORTS.iter().filter(|(name, _)| words.contains(name));
    let lines: String = used.map(|(name, package)| format!("import {package}.{name};\n")).collect();
    if lines.is_empty() { lines } else { lines + "\n" }
}
