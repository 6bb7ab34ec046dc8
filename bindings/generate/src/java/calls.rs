//! `Abi`, which declares the C functions, and `Requests`, which gives them Java's types.

use heck::ToLowerCamelCase;

use super::layout::{lambda_call, line, list};
use crate::{
    abi::{Abi, Function, Parameter, Type},
    source::Result,
};

const ABI: &str = "\
/**
 * The constants and functions of ticklease.h: {@code leaseFence} is {@code ticklease_lease_fence}.
 *
 * <p>Pointers are {@code long} and {@code bool} is {@code byte}, since primitives cross the
 * boundary with no conversion. {@link CallMemory} supplies the memory behind the pointers.
 */
final class Abi {
  /** The null pointer, and the absence of a handle. */
  static final long NONE = 0;

";

const REQUESTS: &str = "\
/** The functions of {@link Abi} that can fail and have at most one output, with Java's types. */
final class Requests {
  private Requests() {}
";

pub(super) fn abi_class(abi: &Abi) -> String {
    let mut text = String::from(ABI);
    for constant in &abi.constants {
        text += &line(2, &format!("static final int {} = {};", constant.name, constant.value));
    }
    text += "\n  private Abi() {}\n";
    for function in &abi.functions {
        let declare = |parameter: &Parameter| {
            let java = if parameter.is_output { "long" } else { primitive(&parameter.kind) };
            format!("{java} {}", parameter.name.to_lower_camel_case())
        };
        let parameters: Vec<_> = function.parameters.iter().map(declare).collect();
        let returns = function.returns.as_ref().map_or("void", primitive);
        let head = format!("static native {returns} {}", function.name.to_lower_camel_case());
        text = text + "\n" + &list(2, &head, &parameters, ";");
    }
    text + "}\n"
}

fn primitive(kind: &Type) -> &'static str {
    match kind {
        Type::Bool => "byte",
        Type::Status | Type::I32 | Type::U32 => "int",
        Type::F64 => "double",
        _ => "long",
    }
}

pub(super) fn requests_class(abi: &Abi) -> Result<String> {
    let mut text = String::from(REQUESTS);
    for function in abi.functions.iter().filter(|function| is_request(function)) {
        text = text + "\n" + &request(function)?;
    }
    Ok(text + "}\n")
}

fn is_handle(parameter: &Parameter, name: &str) -> bool {
    matches!(&parameter.kind, Type::Handle(handle) if handle == name)
}

fn outputs(function: &Function) -> impl Iterator<Item = &Parameter> {
    function.parameters.iter().filter(|it| it.is_output && !is_handle(it, "error"))
}

/// Triggering a canceller is not, as a request supplies the canceller.
fn is_request(function: &Function) -> bool {
    function.parameters.last().is_some_and(|last| last.is_output && is_handle(last, "error"))
        && outputs(function).count() <= 1
        && function.name != "cancel_trigger"
}

fn request(function: &Function) -> Result<String> {
    let unknown = |parameter: &Parameter| {
        let (function, parameter) = (&function.name, &parameter.name);
        format!("{function}: add the type of `{parameter}` to bindings/generate/src/java/calls.rs")
    };
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    let mut rest = function.parameters.iter();
    while let Some(parameter) = rest.next() {
        let (java, passed) = conversion(parameter).ok_or_else(|| unknown(parameter))?;
        let name = parameter.name.to_lower_camel_case();
        parameters.extend(java.map(|java| format!("{java} {name}")));
        arguments.extend(passed.iter().map(|argument| argument.replace('$', &name)));
        // An array also supplies the lengths that follow it.
        rest.by_ref().take(passed.len() - 1).for_each(drop);
    }
    let (gives, factory) = match outputs(function).next() {
        Some(output) => result(output).ok_or_else(|| unknown(output))?,
        None => ("Void", "ofNothing"),
    };
    let name = function.name.to_lower_camel_case();
    let signature = list(2, &format!("static Request<{gives}> {name}"), &parameters, " {");
    let (head, callee) = (format!("return Request.{factory}"), format!("Abi.{name}"));
    Ok(signature + &lambda_call(4, &head, "(memory, cancel)", &callee, &arguments) + "  }\n")
}

/// The Java type that the caller gives, if any, and the C arguments for it. `$` is its name.
fn conversion(parameter: &Parameter) -> Option<(Option<&str>, &[&str])> {
    let (java, passed): (_, &[&str]) = match &parameter.kind {
        _ if is_handle(parameter, "error") => return Some((None, &["memory.error()"])),
        _ if parameter.is_output => return Some((None, &["memory.out(0)"])),
        _ if is_handle(parameter, "cancel") => return Some((None, &["cancel"])),
        Type::Handle(_) => ("Handle", &["memory.of($)"]),
        Type::Bool => ("boolean", &["(byte) ($ ? 1 : 0)"]),
        Type::I32 | Type::U32 => ("int", &["$"]),
        Type::I64 | Type::U64 | Type::Size => ("long", &["$"]),
        Type::F64 => ("double", &["$"]),
        // An exception's text may hold anything, and refusing it would lose the outcome.
        Type::Text | Type::OptionalText if parameter.name == "failure" => {
            ("String", &["memory.message($)"])
        }
        Type::Text => ("String", &["memory.text($)"]),
        Type::OptionalText => ("String", &["memory.textOrNull($)"]),
        Type::Texts => ("List<String>", &["memory.texts($)", "$.size()"]),
        Type::Bytes => ("byte[]", &["memory.bytes($)", "$.length"]),
        Type::ByteArrays => {
            ("List<byte[]>", &["memory.byteArrays($)", "memory.lengths($)", "$.size()"])
        }
        _ => return None,
    };
    Some((Some(java), passed))
}

/// The Java type of an output, and the factory of `Request` that reads it. C has one type for text,
/// JSON and bytes, so the name tells them apart.
fn result(output: &Parameter) -> Option<(&str, &str)> {
    Some(match (&output.kind, output.name.as_str()) {
        (_, "json") => ("Json", "ofJson"),
        (_, "bytes" | "checkpoint") => ("byte[]", "ofBytes"),
        _ if is_handle(output, "text") => ("String", "ofString"),
        (Type::Handle(_) | Type::I64 | Type::U64 | Type::Size, _) => ("Long", "ofLong"),
        (Type::I32 | Type::U32, _) => ("Integer", "ofInt"),
        (Type::Bool, _) => ("Boolean", "ofFlag"),
        (Type::F64, _) => ("Double", "ofDouble"),
        _ => return None,
    })
}
