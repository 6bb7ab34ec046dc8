//! The public methods of `ticklease-host`'s objects, from which both native layers are written.

use syn::{ImplItem, ImplItemFn, Item, LitStr, Visibility};

use crate::source::{self, Result, compact, inside};

pub(crate) const OBJECTS: [&str; 11] = [
    "Client",
    "Election",
    "Job",
    "Lease",
    "Ledger",
    "Loan",
    "Pin",
    "Pool",
    "Probe",
    "Semaphore",
    "Task",
];

pub(crate) struct Method {
    pub(crate) object: String,
    pub(crate) name: String,
    pub(crate) doc: Vec<String>,
    /// The C functions that it becomes: each a name, perhaps with `-> output`.
    pub(crate) aliases: Vec<String>,
    pub(crate) takes_self: bool,
    /// Names and Rust types.
    pub(crate) parameters: Vec<(String, String)>,
    /// Whether it returns a `Result`.
    pub(crate) is_fallible: bool,
    /// Whether it returns a `Call`.
    pub(crate) waits: bool,
    /// The Rust type inside those two.
    pub(crate) gives: String,
}

impl Method {
    /// The error for a type that `table` has no row for.
    pub(crate) fn unknown<T>(&self, rust: &str, table: &str) -> Result<T> {
        let Self { object, name, .. } = self;
        Err(format!("{object}::{name}: add the type `{rust}` to bindings/generate/src/{table}")
            .into())
    }
}

pub(crate) fn read() -> Result<Vec<Method>> {
    let mut methods = Vec::new();
    for item in source::items("crates/ticklease-host/src")? {
        let Item::Impl(block) = item else { continue };
        let object = compact(&block.self_ty);
        for item in block.items.iter().filter(|_| OBJECTS.contains(&object.as_str())) {
            if let ImplItem::Fn(function @ ImplItemFn { vis: Visibility::Public(_), .. }) = item {
                methods.push(method(&object, function)?);
            }
        }
    }
    methods.sort_by(|a, b| a.object.cmp(&b.object));
    Ok(methods)
}

fn method(object: &str, function: &ImplItemFn) -> Result<Method> {
    let result = source::result(&function.sig);
    let success = inside("Result", &result);
    let awaited = inside("Call", success.unwrap_or(&result));
    Ok(Method {
        object: object.into(),
        name: function.sig.ident.to_string(),
        doc: source::doc_lines(&function.attrs),
        aliases: aliases(function)?,
        takes_self: function.sig.receiver().is_some(),
        parameters: source::parameters(&function.sig),
        is_fallible: success.is_some(),
        waits: awaited.is_some(),
        gives: awaited.or(success).unwrap_or(&result).into(),
    })
}

fn aliases(function: &ImplItemFn) -> Result<Vec<String>> {
    let mut aliases = Vec::new();
    let lists = function.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    for list in lists.filter(|list| list.path.is_ident("doc")) {
        list.parse_nested_meta(|alias| {
            aliases.push(alias.value()?.parse::<LitStr>()?.value());
            Ok(())
        })?;
    }
    Ok(aliases)
}
