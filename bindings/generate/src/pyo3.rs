//! The classes of Python's native module, and their stub.

use std::fmt::Write;

use crate::{
    methods::{Method, OBJECTS},
    output::{NOTICE, Output},
    source::Result,
};

const STUB_HEAD: &str = include_str!("../../python/stub_head.pyi");

const METHODS_HEAD: &str = "
use pyo3::prelude::*;

use crate::{
    arguments::{Any, duration, page_size, read, time},
    call::Call,
    classes::*,
    convert::Object,
    errors::raise,
};
";

/// The Python type for a Rust parameter's, and the expression that reads it. `$` is the name.
fn argument(rust: &str) -> Option<(&str, &str)> {
    const PLAIN: &str = r#"read("$", $)?"#;
    Some(match rust {
        "bool" => ("bool", PLAIN),
        "u32" | "u64" | "usize" => ("int", PLAIN),
        "Limit" => ("int | None", "page_size($)?"),
        "String" => ("str", PLAIN),
        "Option<String>" => ("str | None", PLAIN),
        "Vec<String>" => ("list[str]", r#"read("a key", $)?"#),
        "Vec<u8>" => ("bytes", PLAIN),
        "Option<Vec<u8>>" => ("bytes | None", PLAIN),
        "Vec<Vec<u8>>" => ("list[bytes]", r#"read("an id", $)?"#),
        "Duration" => ("_Setting", r#"duration("$", $)?.unwrap_or_default()"#),
        "Ttl" => ("_Setting", r#"duration("$", $)?"#),
        "Wait" => ("_Setting", r#"duration("timeout", $)?"#),
        "Option<Timestamp>" => ("_Microseconds | None", "time($)?"),
        "Options" => ("_Settings", r#"read("an option", $)?"#),
        "&Job" => ("Job", r#"&read::<Bound<'_, Job>>("$", $)?.get().0"#),
        "Option<&Lease>" => (
            "Lease | None",
            r#"read::<Option<Bound<'_, Lease>>>("$", $)?.as_ref().map(|lease| &lease.get().0)"#,
        ),
        _ => return None,
    })
}

/// The Python type for a Rust result's.
fn result(rust: &str) -> Option<&str> {
    Some(match rust {
        "()" => "None",
        "bool" => "bool",
        "u64" => "int",
        "f64" => "float",
        "String" | "Json" => "str",
        "Vec<&str>" => "list[str]",
        "Option<Vec<u8>>" => "bytes | None",
        "Option<(i64,u32)>" => "tuple[_Microseconds, int] | None",
        "Attempt<Lease>" => "Lease | Notice",
        "Admission" => "Pin | Notice",
        "Task" => "Task[Lease]",
        "Sweep" => "Task[Probe]",
        "Next" => "_T_co | Notice",
        _ => return OBJECTS.contains(&rust).then_some(rust),
    })
}

/// Where ruff's formatter wraps a signature.
const PYTHON_LINE_LENGTH: usize = 100;

pub(crate) fn write(methods: &[Method], output: &mut Output) -> Result<()> {
    let mut classes = format!("//! {NOTICE}\n\nuse pyo3::prelude::*;\n");
    let mut additions = String::new();
    let mut rust = format!("//! {NOTICE}\n{METHODS_HEAD}");
    let mut stub = format!("# {NOTICE}\n{STUB_HEAD}");
    for object in OBJECTS {
        classes += "\n#[pyclass(frozen, module = \"ticklease._native\")]\n";
        writeln!(classes, "pub(crate) struct {object}(pub(crate) ticklease_host::{object});")?;
        writeln!(additions, "    module.add_class::<{object}>()?;")?;
        write!(rust, "\n#[pymethods]\nimpl {object} {{")?;
        let base = if object == "Task" { "(Generic[_T_co])" } else { "" };
        writeln!(stub, "\n__all__ += [\"{object}\"]\n\n@final\nclass {object}{base}:")?;
        for method in methods.iter().filter(|method| method.object == object && method.takes_self) {
            write_method(method, &mut rust, &mut stub)?;
        }
        rust += "}\n";
    }
    classes += "\npub(crate) fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {\n";
    writeln!(classes, "{additions}    Ok(())\n}}")?;
    output.file("bindings/python/src/classes.rs", &classes)?;
    output.file("bindings/python/src/methods.rs", &rust)?;
    output.file("python/ticklease/_native.pyi", &stub)
}

fn write_method(method: &Method, rust: &mut String, stub: &mut String) -> Result<()> {
    let Method { name, gives, .. } = method;
    let (mut parameters, mut arguments, mut hints) = (String::new(), Vec::new(), String::new());
    for (name, rust) in &method.parameters {
        let Some((python, read)) = argument(rust) else { return method.unknown(rust, "pyo3.rs") };
        write!(parameters, ", {name}: &Any<'_>")?;
        write!(hints, ", {name}: {python}")?;
        arguments.push(read.replace('$', name));
    }
    let check = if method.is_fallible { ".map_err(raise)?" } else { "" };
    let call = format!("self.0.{name}({}){check}", arguments.join(", "));
    let Some(python) = result(gives) else { return method.unknown(gives, "pyo3.rs") };
    let (returned, body) = match gives.as_str() {
        _ if method.waits => ("Object<Call>".into(), format!("Ok({call}.into())")),
        "()" => ("()".into(), format!("{call};\n        Ok(())")),
        class if OBJECTS.contains(&class) => {
            (format!("Object<{class}>"), format!("Ok(Object({class}({call})))"))
        }
        // These are objects that the collector tracks.
        "Vec<&str>" | "Option<(i64,u32)>" => {
            (format!("Object<{gives}>"), format!("Ok(Object({call}))"))
        }
        _ => (gives.clone(), format!("let result = {call};\n        Ok(result)")),
    };
    writeln!(
        rust,
        "\n    fn {name}(&self{parameters}) -> PyResult<{returned}> {{\n        {body}\n    }}"
    )?;
    let python = if method.waits { format!("Call[{python}]") } else { python.into() };
    let line = format!("    def {name}(self{hints}) -> {python}: ...");
    if line.len() <= PYTHON_LINE_LENGTH {
        return Ok(writeln!(stub, "{line}")?);
    }
    Ok(writeln!(stub, "    def {name}(\n        self{hints}\n    ) -> {python}: ...")?)
}
