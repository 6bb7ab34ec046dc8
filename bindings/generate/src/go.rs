//! Go's calls of the C library, and its report types. The text is as gofmt would leave it.

use std::fmt::Write;

use heck::{ToLowerCamelCase, ToUpperCamelCase};

use crate::{
    abi::{Abi, Function, Parameter, Type},
    output::{NOTICE, Output},
    reports::{self, Field, Reports},
    source::Result,
};

/// The builds that link the library. The others load it when they first need it.
const LINKS: &str = "cgo && unix && !ticklease_purego";

/// How Go reaches the library.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    Cgo,
    Purego,
}

pub(crate) fn write(abi: &Abi, reports: &Reports, output: &mut Output) -> Result<()> {
    output.file("bindings/go/internal/native/constants.go", &constants(abi)?)?;
    output.file("bindings/go/internal/native/functions_cgo.go", &linked(abi)?)?;
    output.file("bindings/go/internal/native/functions_purego.go", &loaded(abi)?)?;
    output.file("bindings/go/reports.go", &report_types(reports)?)
}

/// Go's name for one in snake case, such as `LeaseID`.
fn exported(name: &str) -> String {
    let word = |word: &str| match word {
        "fd" | "id" | "ok" | "ttl" | "url" => word.to_uppercase(),
        _ => word.to_upper_camel_case(),
    };
    name.to_lowercase().split('_').map(word).collect()
}

fn constants(abi: &Abi) -> Result<String> {
    let mut text = format!("// {NOTICE}\n\npackage native\n\n");
    for constant in &abi.constants {
        let (prefix, kind) = if constant.is_status { ("Status", " Status") } else { ("", "") };
        writeln!(text, "const {prefix}{}{kind} = {}", exported(&constant.name), constant.value)?;
    }
    Ok(text)
}

fn linked(abi: &Abi) -> Result<String> {
    let mut text = format!("// {NOTICE}\n\n//go:build {LINKS}\n\npackage native\n\n");
    text += "/*\n#include <ticklease.h>\n\n";
    // The library keeps no pointer and never calls Go, so the outputs can stay on the stack.
    for Function { name, .. } in &abi.functions {
        writeln!(text, "#cgo noescape ticklease_{name}\n#cgo nocallback ticklease_{name}")?;
    }
    text += "*/\nimport \"C\"\n\nimport \"unsafe\"\n";
    Ok(text + &functions(abi, Route::Cgo)?)
}

/// Each C function is a variable, which the loader sets from the list of symbols.
fn loaded(abi: &Abi) -> Result<String> {
    let mut text = format!("// {NOTICE}\n\n//go:build !({LINKS})\n\npackage native\n\n");
    text += "import \"unsafe\"\n\nvar symbols = []symbol{\n";
    for Function { name, .. } in &abi.functions {
        writeln!(text, "\t{{\"ticklease_{name}\", &ticklease{}}},", exported(name))?;
    }
    text += "}\n\n";
    for Function { name, parameters, returns } in &abi.functions {
        let parameter = |Parameter { kind, is_output, .. }: &Parameter| {
            format!("{}{}", if *is_output { "*" } else { "" }, types(kind, Route::Purego).1)
        };
        let parameters: Vec<_> = parameters.iter().map(parameter).collect();
        let result = match returns {
            None => String::new(),
            // purego copies it.
            Some(Type::BorrowedText) if name != "text_data" => " string".into(),
            Some(kind) => format!(" {}", types(kind, Route::Purego).1),
        };
        writeln!(text, "var ticklease{} func({}){result}", exported(name), parameters.join(", "))?;
    }
    Ok(text + &functions(abi, Route::Purego)?)
}

fn functions(abi: &Abi, route: Route) -> Result<String> {
    let mut text = String::new();
    for function in &abi.functions {
        let takes_canceller = function.parameters.iter().skip(1).any(|it| is_handle(it, "cancel"));
        text += &if takes_canceller { call(function, route)? } else { immediate(function, route) };
    }
    Ok(text)
}

fn is_handle(parameter: &Parameter, wanted: &str) -> bool {
    matches!(&parameter.kind, Type::Handle(name) if name == wanted)
}

/// The Go type, and the type that C is given.
fn types(kind: &Type, route: Route) -> (&'static str, String) {
    let (go, c) = cgo_types(kind);
    let is_pointer = go.ends_with("string") || go.starts_with("[]");
    match route {
        Route::Cgo => (go, c),
        Route::Purego if is_pointer => (go, "unsafe.Pointer".into()),
        Route::Purego => (go, go.into()),
    }
}

fn cgo_types(kind: &Type) -> (&'static str, String) {
    let (go, c) = match kind {
        Type::Handle(name) => return ("Handle", format!("C.ticklease_{name}")),
        Type::Status => ("Status", "C.ticklease_status"),
        Type::Bool => ("bool", "C.bool"),
        Type::I32 => ("int32", "C.int32_t"),
        Type::U32 => ("uint32", "C.uint32_t"),
        Type::I64 => ("int64", "C.int64_t"),
        Type::U64 => ("uint64", "C.uint64_t"),
        Type::F64 => ("float64", "C.double"),
        Type::Size => ("int", "C.size_t"),
        Type::Text | Type::BorrowedText => ("string", "C.ticklease_string"),
        Type::OptionalText => ("*string", "C.ticklease_string"),
        Type::Texts => ("[]string", "(*C.ticklease_string)"),
        Type::Bytes => ("[]byte", "unsafe.Pointer"),
        Type::ByteArrays => ("[][]byte", "(*unsafe.Pointer)"),
        Type::Sizes => ("[]int", "(*C.size_t)"),
    };
    (go, c.into())
}

/// The parts of a Go function that follow from the C function's parameters.
#[derive(Default)]
struct Arguments {
    /// Go's own parameters.
    declared: Vec<String>,
    /// For each text, its name and the condition that C cannot take it.
    nul_checks: Vec<(String, String)>,
    /// The variables that C writes to, as statements.
    variables: Vec<String>,
    /// What C is given.
    passed: Vec<String>,
}

impl Arguments {
    /// `supplied` names the variable for a parameter that is not one of Go's own.
    fn of(
        function: &Function,
        route: Route,
        supplied: impl Fn(usize, &Parameter) -> Option<&str>,
    ) -> Self {
        let (mut all, mut array) = (Self::default(), None);
        for (index, parameter) in function.parameters.iter().enumerate() {
            let (name, (go, c)) =
                (parameter.name.to_lower_camel_case(), types(&parameter.kind, route));
            if parameter.is_output {
                all.variables.push(format!("var {name}Out {c}"));
                all.passed.push(format!("&{name}Out"));
                continue;
            }
            let value = match (&parameter.kind, &array, supplied(index, parameter)) {
                (_, _, Some(variable)) => variable.into(),
                (Type::Sizes, Some(array), _) => format!("cLengths({array})"),
                (Type::Size, Some(array), _) => format!("len({array})"),
                (kind, ..) => all.declare(&name, go, kind),
            };
            array = match parameter.kind {
                Type::Texts | Type::Bytes | Type::ByteArrays => Some(name),
                Type::Sizes => array,
                _ => None,
            };
            all.passed.push(format!("{c}({value})"));
        }
        all
    }

    /// Returns the expression that converts the new parameter.
    fn declare(&mut self, name: &str, go: &str, kind: &Type) -> String {
        let (converted, has_nul) = match kind {
            Type::Text => ("cString($)", Some("hasNUL($)")),
            Type::OptionalText => ("cStringOrNULL($)", Some("$ != nil && hasNUL(*$)")),
            Type::Texts => ("cArray($)", Some("hasNUL($...)")),
            Type::Bytes => ("cBytes($)", None),
            Type::ByteArrays => ("cArray($)", None),
            _ => ("$", None),
        };
        self.declared.push(format!("{name} {go}"));
        self.nul_checks.extend(has_nul.map(|check| (name.into(), check.replace('$', name))));
        converted.replace('$', name)
    }

    /// The statements up to the call of C. `refusal` is what to return for a NUL in the text `$`.
    fn statements(&self, function: &Function, route: Route, refusal: &str) -> Vec<String> {
        let check = |(name, condition): &(String, String)| {
            [
                format!("if {condition} {{"),
                format!("\treturn {}", refusal.replace('$', name)),
                "}".into(),
            ]
        };
        let assignment = if function.returns.is_some() { "returned := " } else { "" };
        let callee = match route {
            Route::Cgo => format!("C.ticklease_{}", function.name),
            Route::Purego => format!("ticklease{}", exported(&function.name)),
        };
        let call = format!("{assignment}{callee}({})", self.passed.join(", "));
        self.nul_checks.iter().flat_map(check).chain(self.variables.clone()).chain([call]).collect()
    }
}

fn indented(statements: &[String], depth: usize) -> String {
    statements.iter().flat_map(|line| ["\t".repeat(depth), line.clone(), "\n".into()]).collect()
}

/// A function that returns a `Call`, which is given the object and the canceller later.
fn call(function: &Function, route: Route) -> Result<String> {
    let arguments = Arguments::of(function, route, |index, parameter| match parameter.kind {
        Type::Handle(_) if index == 0 => Some("self"),
        _ => is_handle(parameter, "cancel").then_some("cancel"),
    });
    let mut fields = String::from("status: Status(returned)");
    for output in function.parameters.iter().filter(|parameter| parameter.is_output) {
        let field = match output.kind {
            _ if is_handle(output, "error") => "error",
            Type::Handle(_) => "handle",
            Type::Bool => "flag",
            _ => {
                return Err(
                    format!("{}: an event cannot carry {}", function.name, output.name).into()
                );
            }
        };
        let (go, name) = (types(&output.kind, route).0, output.name.to_lower_camel_case());
        write!(fields, ", {field}: {go}({name}Out)")?;
    }
    let mut statements = arguments.statements(function, route, r#"outputs{withNUL: "$"}"#);
    statements.push(format!("return outputs{{{fields}}}"));
    Ok(format!(
        "\nfunc {}({}) Call {{\n\treturn func(self, cancel Handle) outputs {{\n{}\t}}\n}}\n",
        exported(&function.name),
        arguments.declared.join(", "),
        indented(&statements, 2),
    ))
}

/// A function that calls C at once. It returns the outputs, and then what C returned.
fn immediate(function: &Function, route: Route) -> String {
    let (mut results, mut values, mut refusal) = (Vec::new(), Vec::new(), String::new());
    let mut error = "0";
    for output in function.parameters.iter().filter(|parameter| parameter.is_output) {
        if is_handle(output, "error") {
            error = "Handle(errorOut)";
            continue;
        }
        let (go, name) = (types(&output.kind, route).0, output.name.to_lower_camel_case());
        let (go, value) = if is_handle(output, "text") {
            ("[]byte", format!("TakeText(Handle({name}Out))"))
        } else {
            (go, format!("{go}({name}Out)"))
        };
        results.push(format!("{name} {go}"));
        values.push(value);
        refusal = format!("{refusal}{name}, ");
    }
    let returned = function.returns.as_ref().map(|kind| match kind {
        Type::Status => ("Answer", format!("takeAnswer(Status(returned), {error})")),
        // A text object may have a NUL in it.
        _ if function.name == "text_data" => ("*byte", "(*byte)(unsafe.Pointer(returned))".into()),
        Type::BorrowedText if route == Route::Cgo => ("string", "C.GoString(returned)".into()),
        _ => (types(kind, route).0, format!("{}(returned)", types(kind, route).0)),
    });
    let results = match &returned {
        None => String::new(),
        Some((go, _)) if results.is_empty() => format!(" {go}"),
        Some((go, _)) => format!(" ({}, _ {go})", results.join(", ")),
    };
    let arguments = Arguments::of(function, route, |_, _| None);
    let mut statements =
        arguments.statements(function, route, &format!(r#"{refusal}refuseNUL("$")"#));
    if let Some((_, value)) = returned {
        values.push(value);
        statements.push(format!("return {}", values.join(", ")));
    }
    let (name, declared) = (exported(&function.name), arguments.declared.join(", "));
    format!("\nfunc {name}({declared}){results} {{\n{}}}\n", indented(&statements, 1))
}

/// The fields and the constants stand apart, so that gofmt has no columns to align.
fn report_types(reports: &Reports) -> Result<String> {
    let mut text = format!("// {NOTICE}\n\npackage ticklease\n\nimport \"time\"\n");
    for reports::Struct { name, doc, fields } in &reports.structs {
        let mut fields: Vec<_> = fields.iter().map(|it| field(name, it)).collect();
        if name == "Skip" {
            fields.push("\tmessage string\n".into());
        }
        write!(
            text,
            "\n{}\ntype {name} struct {{\n{}}}\n",
            type_comment(name, doc),
            fields.join("\n")
        )?;
    }
    for reports::Enum { name, doc, variants } in &reports.enums {
        let prefix = match name.as_str() {
            "JobState" => "State",
            "SkipReason" => "Skip",
            "SweepOutcome" => "Sweep",
            name => name,
        };
        let constant = |reports::Variant { word, doc }: &reports::Variant| {
            format!("\t// {}\n\t{prefix}{} {name} = \"{word}\"\n", plain(doc), exported(word))
        };
        let constants: Vec<_> = variants.iter().map(constant).collect();
        write!(text, "\n{}\ntype {name} string\n", type_comment(name, doc))?;
        writeln!(text, "\n// The values of [{name}]. Later releases may add more.")?;
        writeln!(text, "const (\n{})", constants.join("\n"))?;
    }
    Ok(text)
}

fn field_type(kind: &reports::Type) -> String {
    use reports::Type::{Count, Enum, F64, Flag, List, Struct, Text, Time, U64};
    match kind {
        Text => "string".into(),
        Flag => "bool".into(),
        Count => "int".into(),
        U64 => "uint64".into(),
        F64 => "float64".into(),
        Time => "time.Time".into(),
        Struct(name) | Enum(name) => name.clone(),
        List(item) => format!("[]{}", field_type(item)),
    }
}

fn field(owner: &str, field: &Field) -> String {
    use reports::Type::{Enum, Text, Time};
    // These are words in Rust's reports. The package has a string type for each, with constants.
    let go = match (owner, field.name.as_str()) {
        ("HistoryEntry" | "Run", "cause") => "Cause".into(),
        ("HistoryEntry", "outcome") => "HistoryOutcome".into(),
        _ => field_type(&field.kind),
    };
    let (pointer, omit, absent) = match field.kind {
        _ if !field.is_optional => ("", "", ""),
        Text | Enum(_) => ("", "", "Empty"),
        Time => ("", ",omitzero", "Zero"),
        _ => ("*", "", "Nil"),
    };
    let doc = match field.doc.replace("`None`", absent) {
        doc if doc.contains(absent) => doc,
        doc => format!("{doc} {absent} if there is none."),
    };
    let Field { name, .. } = field;
    format!("\t// {}\n\t{} {pointer}{go} `json:\"{name}{omit}\"`\n", plain(&doc), exported(name))
}

/// Rust's comment on a type is a noun phrase. Go's is a sentence that starts with the name.
fn type_comment(name: &str, doc: &str) -> String {
    let (first, rest) = doc.split_once(' ').unwrap_or((doc, ""));
    format!("// {name} is {} {}", first.to_lowercase(), plain(rest))
}

fn plain(doc: &str) -> String {
    doc.replace('`', "").replace("Verdict::", "")
}
