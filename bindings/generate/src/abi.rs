//! The C library's functions and constants, for the languages that call it.

use syn::{Item, ItemConst, ItemFn, Visibility};

use crate::source::{self, Result, compact, inside};

pub(crate) struct Abi {
    pub(crate) constants: Vec<Constant>,
    /// Those that a binding can use: not the ones that call back, and not the `_async` ones, which
    /// `cancel_new_async` replaces.
    pub(crate) functions: Vec<Function>,
}

pub(crate) struct Constant {
    /// Without `TICKLEASE_`.
    pub(crate) name: String,
    pub(crate) value: i32,
    /// Whether it is a `ticklease_status`, and not a verdict or a log level.
    pub(crate) is_status: bool,
}

pub(crate) struct Function {
    /// Without `ticklease_`.
    pub(crate) name: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) returns: Option<Type>,
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) kind: Type,
    /// Whether it points to a place for a `kind`.
    pub(crate) is_output: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Type {
    Status,
    /// With the end of its C name, such as `lease`, `text`, `cancel` or `error`.
    Handle(String),
    Bool,
    I32,
    U32,
    I64,
    U64,
    F64,
    /// A `size_t`. After an array, it is that array's length.
    Size,
    Text,
    /// Text, or NULL.
    OptionalText,
    /// Text that the library keeps.
    BorrowedText,
    /// An array of texts.
    Texts,
    /// An array of bytes.
    Bytes,
    /// An array of arrays of bytes. Their `Sizes` follow it.
    ByteArrays,
    Sizes,
}

pub(crate) fn read() -> Result<Abi> {
    let mut abi = Abi { constants: Vec::new(), functions: Vec::new() };
    for item in source::items("bindings/c/src")? {
        match item {
            Item::Const(item @ ItemConst { vis: Visibility::Public(_), .. }) => {
                abi.constants.push(Constant {
                    name: item.ident.to_string().replacen("TICKLEASE_", "", 1),
                    value: compact(&item.expr).parse()?,
                    is_status: compact(&item.ty) == "ticklease_status",
                });
            }
            Item::Fn(item @ ItemFn { vis: Visibility::Public(_), .. }) => {
                abi.functions.extend(function(&item)?);
            }
            _ => {}
        }
    }
    abi.functions.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(abi)
}

fn function(item: &ItemFn) -> Result<Option<Function>> {
    let (name, parameters) = (item.sig.ident.to_string(), source::parameters(&item.sig));
    let takes = |wanted: &str| parameters.iter().any(|(_, rust)| rust == wanted);
    if takes("ticklease_work") || (name.ends_with("_async") && takes("ticklease_cancel")) {
        return Ok(None);
    }
    let known = |rust: &str| {
        kind(rust)
            .ok_or_else(|| format!("{name}: add the type `{rust}` to bindings/generate/src/abi.rs"))
    };
    let body = compact(&item.block);
    let parameter = |(name, rust): &(String, String)| {
        let output = inside("Option", rust).and_then(|rust| inside("&mutMaybeUninit", rust));
        let kind = match known(output.unwrap_or(rust))? {
            Type::Text if body.contains(&format!("{name}.optional(")) => Type::OptionalText,
            kind => kind,
        };
        Ok(Parameter { name: name.clone(), kind, is_output: output.is_some() })
    };
    let returns = Some(source::result(&item.sig)).filter(|rust| rust != "()");
    Ok(Some(Function {
        name: name.replacen("ticklease_", "", 1),
        parameters: parameters.iter().map(parameter).collect::<Result<_>>()?,
        returns: returns.as_deref().map(known).transpose()?,
    }))
}

fn kind(rust: &str) -> Option<Type> {
    Some(match rust {
        "bool" => Type::Bool,
        "i32" => Type::I32,
        "u32" => Type::U32,
        "i64" => Type::I64,
        "u64" => Type::U64,
        "f64" => Type::F64,
        "usize" => Type::Size,
        "ticklease_status" => Type::Status,
        "ticklease_string" => Type::Text,
        "*constc_char" | "*conststd::ffi::c_char" => Type::BorrowedText,
        "*constticklease_string" => Type::Texts,
        "*constc_void" => Type::Bytes,
        "*const*constc_void" => Type::ByteArrays,
        "*constusize" => Type::Sizes,
        _ => Type::Handle(rust.strip_prefix("ticklease_")?.into()),
    })
}
