//! The C library's functions for the methods that have an alias, and then the header.

use std::fmt::Write;

use crate::{
    methods::Method,
    output::{NOTICE, Output},
    source::Result,
};

const IMPORTS: &str = "
use std::{ffi::c_void, mem::MaybeUninit};

use ticklease_host::{Client, Election, Job, Lease, Ledger, Loan, Pin, Pool, Probe, Semaphore, Task};

use crate::{boundary::*, handles::*, options::settings, status::*, steps::*, waiter::*};
";

/// What `enter!` in `steps.rs` can pass on.
const MOST_CANCELLABLE_PARAMETERS: usize = 7;

pub(crate) fn write(methods: &[Method], output: &mut Output) -> Result<()> {
    let mut text = format!("//! {NOTICE}\n{IMPORTS}");
    for method in methods {
        for alias in &method.aliases {
            text += &function(method, alias)?;
        }
    }
    output.file("bindings/c/src/operations.rs", &text)?;

    let config = cbindgen::Config::from_file("bindings/c/cbindgen.toml")?;
    let builder = cbindgen::Builder::new().with_config(config).with_src("bindings/c/src/lib.rs");
    let mut header = Vec::new();
    builder.generate()?.write(&mut header);
    output.file("include/ticklease.h", &String::from_utf8(header)?)
}

/// The C parameters for a Rust type, and the expression that converts them. `$` is the name.
fn argument(rust: &str) -> Option<(&str, &str)> {
    Some(match rust {
        "bool" => ("$: bool", "$"),
        "u32" => ("$: u32", "$"),
        "u64" => ("$: u64", "$"),
        "usize" => ("$: usize", "$"),
        "Limit" => ("$: usize", "if $ == 0 { usize::MAX } else { $ }"),
        "String" => ("$: ticklease_string", r#"$.required("$")?"#),
        "Option<String>" => ("$: ticklease_string", r#"$.optional("$")?"#),
        "Vec<String>" => {
            ("$: *const ticklease_string, key_count: usize", "unsafe { keys_of($, key_count) }?")
        }
        "Vec<u8>" => (
            "$: *const c_void, $_length: usize",
            r#"unsafe { array("$", $.cast::<u8>(), $_length) }?"#,
        ),
        "Option<Vec<u8>>" => (
            "$: *const c_void, $_length: usize",
            r#"Some(unsafe { array("$", $.cast::<u8>(), $_length) }?)"#,
        ),
        "Duration" => ("$: f64", r#"span("$", $)?"#),
        "Ttl" => ("$: f64", r#"seconds("$", $, $ == 0.0)?"#),
        "Wait" => ("$: f64", r#"seconds("$", $, $ < 0.0)?"#),
        "Option<Timestamp>" => ("$: i64", "time($)?"),
        "Options" => ("$: ticklease_options", "settings($)?"),
        "&Job" => ("$: ticklease_job", "&*get::<Job>($)?"),
        "Option<&Lease>" => ("$: ticklease_lease", "optional::<Lease>($)?.as_deref()"),
        _ => return None,
    })
}

/// The usual name and the C type of the output for a Rust type.
fn result(rust: &str) -> Option<(&str, &str)> {
    Some(match rust {
        "bool" => ("answer", "bool"),
        "u64" => ("number", "u64"),
        "f64" => ("number", "f64"),
        "String" => ("text", "ticklease_text"),
        "Json" => ("json", "ticklease_text"),
        "Client" => ("client", "ticklease_client"),
        "Election" => ("election", "ticklease_election"),
        "Job" => ("job", "ticklease_job"),
        "Ledger" => ("ledger", "ticklease_ledger"),
        "Loan" => ("loan", "ticklease_loan"),
        "Pool" => ("pool", "ticklease_pool"),
        "Semaphore" => ("semaphore", "ticklease_semaphore"),
        "Lease" | "Attempt<Lease>" => ("lease", "ticklease_lease"),
        "Task" | "Sweep" => ("task", "ticklease_task"),
        "Admission" => ("pin", "ticklease_pin"),
        "Next" => ("work", "ticklease_handle"),
        _ => return None,
    })
}

/// The C parameters for the method's own, and the expression that calls it.
fn invocation(method: &Method, takes_queue: bool) -> Result<(Vec<String>, String)> {
    let Method { object, name, .. } = method;
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    let mut callee = format!("{object}::{name}");
    if method.takes_self {
        let handle = object.to_lowercase();
        parameters.push(format!("{handle}: ticklease_{handle}"));
        callee = format!("get::<{object}>({handle})?.{name}");
    }
    for (name, rust) in &method.parameters {
        if takes_queue && rust == "Wait" {
            arguments.push("None".into());
            continue;
        }
        let Some((declared, converted)) = argument(rust) else {
            return method.unknown(rust, "c.rs");
        };
        parameters.extend(declared.replace('$', name).split(", ").map(String::from));
        arguments.push(converted.replace('$', name));
    }
    let check = if method.is_fallible { "?" } else { "" };
    Ok((parameters, format!("{callee}({}){check}", arguments.join(", "))))
}

fn function(method: &Method, alias: &str) -> Result<String> {
    let (name, output_name) = alias.split_once(" -> ").map_or((alias, None), |(a, b)| (a, Some(b)));
    let blocking_name = name.strip_suffix("_async");
    let (mut parameters, call) = invocation(method, blocking_name.is_some())?;
    let output = match result(&method.gives) {
        _ if method.gives == "()" || blocking_name.is_some() => None,
        Some((usual_name, c)) => Some((output_name.unwrap_or(usual_name), c)),
        None => return method.unknown(&method.gives, "c.rs"),
    };
    parameters.extend(method.waits.then(|| "cancel: ticklease_cancel".into()));
    if blocking_name.is_some() {
        parameters.extend(["queue: ticklease_queue".into(), "tag: u64".into()]);
    }
    let outputs = output.into_iter().chain([("error", "ticklease_error")]);
    parameters.extend(outputs.map(|(name, c)| format!("{name}: Option<&mut MaybeUninit<{c}>>")));

    let doc = blocking_name.map_or_else(|| method.doc.clone(), |name| queued_doc(method, name));
    let is_cancellable = doc.iter().any(|line| line == "A cancellation point.");
    let is_unsafe = call.contains("unsafe {");
    let safety = if is_unsafe {
        "// SAFETY: the caller passes as many items as it says.\n        "
    } else {
        ""
    };
    let body = if blocking_name.is_some() {
        format!(
            "guard(error, || {{\n        let waiter = Waiter::on_queue(cancel, queue, tag)?;\n        \
             {safety}waiter.finish({call}, Output::Nothing).map(drop)\n    }})"
        )
    } else if method.waits {
        let output = match output {
            None => "Output::Nothing".into(),
            Some((name, "bool")) => format!("Output::Flag({name})"),
            Some((name, _)) => format!("Output::Handle({name})"),
        };
        let (open, finish) = if is_cancellable {
            ("steps(error, async move", format!("finish_cancellably(call, {output}).await"))
        } else {
            ("guard_status(error, ||", format!("finish(call, {output})"))
        };
        // The call is made in a statement of its own, so that a wait does not keep a freed object.
        format!(
            "{open} {{\n        let waiter = Waiter::new(cancel)?;\n        \
             {safety}let call = {call};\n        waiter.{finish}\n    }})"
        )
    } else {
        let statements = match output {
            None => format!("{call};\n        Ok(())"),
            Some((name, "bool" | "u64" | "f64")) => format!("write({name}, {call})"),
            Some((name, "ticklease_text")) => {
                format!("give({name}, || Ok(insert(Text::new({call}))))")
            }
            Some((name, _)) => format!("give({name}, || Ok(insert({call})))"),
        };
        format!("guard(error, || {{\n        {safety}{statements}\n    }})")
    };

    let mut text = String::from("\n");
    for line in doc {
        writeln!(text, "{}", format!("/// {line}").trim_end())?;
    }
    let kind = if is_unsafe { r#"unsafe extern "C" fn"# } else { r#"extern "C" fn"# };
    let list: String = parameters.iter().map(|parameter| format!("    {parameter},\n")).collect();
    let signature = format!("pub {kind} {name}(\n{list}) -> ticklease_status");
    if !is_cancellable {
        return Ok(format!("{text}#[unsafe(no_mangle)]\n{signature} {{\n    {body}\n}}\n"));
    }
    if parameters.len() > MOST_CANCELLABLE_PARAMETERS {
        return Err(format!("{name} has too many parameters to be a cancellation point").into());
    }
    let names: Vec<_> =
        parameters.iter().filter_map(|parameter| parameter.split(':').next()).collect();
    let (names, list) = (names.join(", "), list.replace("&mut", "&'a mut"));
    Ok(format!(
        "{text}#[unsafe(no_mangle)]\n#[cfg_attr(has_entry, unsafe(naked))]\n\
         {signature} {{\n    enter!(begin_{name}({names}))\n}}\n\n\
         {kind} begin_{name}<'a>(\n{list}) -> Box<Steps<'a>> {{\n    {body}\n}}\n"
    ))
}

/// The doc comment of a function that takes a queue and a tag.
fn queued_doc(method: &Method, blocking_name: &str) -> Vec<String> {
    let has_limit = method.parameters.iter().any(|(_, rust)| rust == "Wait");
    let limit = if has_limit { " with no time limit" } else { "" };
    vec![
        format!("Starts {blocking_name}{limit}, and returns TICKLEASE_OK."),
        "Its result becomes an event with `tag`, as with ticklease_cancel_new_async.".into(),
    ]
}
