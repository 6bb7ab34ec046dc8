//! The types that cross to the bindings as JSON: the public ones that derive `Serialize`.

use heck::ToSnakeCase;
use syn::{Attribute, Item, ItemEnum, ItemStruct, Visibility};

use crate::source::{self, Result, compact, inside};

const FOLDERS: [&str; 3] =
    ["crates/ticklease-core/src", "crates/ticklease/src", "crates/ticklease-host/src"];

/// Each list is in order of name. A generic type, such as `Page`, is each language's own.
pub(crate) struct Reports {
    pub(crate) structs: Vec<Struct>,
    pub(crate) enums: Vec<Enum>,
}

pub(crate) struct Struct {
    pub(crate) name: String,
    pub(crate) doc: String,
    pub(crate) fields: Vec<Field>,
}

pub(crate) struct Field {
    /// As in Rust and in the JSON.
    pub(crate) name: String,
    pub(crate) doc: String,
    pub(crate) kind: Type,
    pub(crate) is_optional: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Type {
    Text,
    Flag,
    /// A count that a language's usual integer can hold.
    Count,
    U64,
    F64,
    /// RFC 3339 text.
    Time,
    Struct(String),
    Enum(String),
    List(Box<Type>),
}

impl Type {
    /// The type of a list's items, and otherwise the type itself.
    pub(crate) fn item(&self) -> &Self {
        if let Self::List(item) = self { item } else { self }
    }
}

pub(crate) struct Enum {
    pub(crate) name: String,
    pub(crate) doc: String,
    pub(crate) variants: Vec<Variant>,
}

pub(crate) struct Variant {
    /// As in the JSON, such as `already_ran`.
    pub(crate) word: String,
    pub(crate) doc: String,
}

pub(crate) fn read() -> Result<Reports> {
    let (mut structs, mut enums) = (Vec::new(), Vec::new());
    for item in FOLDERS.iter().map(source::items).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        match item {
            Item::Struct(item)
                if is_report(&item.vis, &item.attrs) && item.generics.params.is_empty() =>
            {
                structs.push(item)
            }
            Item::Enum(item) if is_report(&item.vis, &item.attrs) => enums.push(item),
            _ => {}
        }
    }
    structs.sort_by_key(|item| item.ident.to_string());
    enums.sort_by_key(|item| item.ident.to_string());
    let named = |name: &str| {
        let is_enum = enums.iter().any(|item| item.ident == name);
        let is_struct = structs.iter().any(|item| item.ident == name);
        is_enum.then(|| Type::Enum(name.into())).or(is_struct.then(|| Type::Struct(name.into())))
    };
    Ok(Reports {
        structs: structs.iter().map(|item| read_struct(item, named)).collect::<Result<_>>()?,
        enums: enums.iter().map(read_enum).collect::<Result<_>>()?,
    })
}

fn is_report(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    let derives = |attribute: &Attribute| {
        attribute.path().is_ident("derive") && compact(attribute).contains("Serialize")
    };
    matches!(visibility, Visibility::Public(_)) && attributes.iter().any(derives)
}

/// A doc comment's first paragraph, on one line and without links.
fn summary(attributes: &[Attribute]) -> String {
    let lines: Vec<_> =
        source::doc_lines(attributes).into_iter().take_while(|line| !line.is_empty()).collect();
    let mut text = lines.join(" ");
    while let Some((label, rest)) = text.split_once("`](") {
        text = format!("{label}`{}", rest.split_once(')').map_or(rest, |(_, after)| after));
    }
    text.replace("[`", "`").replace("`]", "`")
}

/// Any other would make the JSON differ from what is generated.
fn expect_serde(name: &str, attributes: &[Attribute], expected: &str) -> Result<()> {
    let serde = attributes.iter().filter(|attribute| attribute.path().is_ident("serde"));
    let found: String = serde.map(compact).collect();
    if found == expected {
        return Ok(());
    }
    Err(format!("{name} has the serde attributes `{found}`; a report needs `{expected}`").into())
}

fn read_struct(item: &ItemStruct, named: impl Fn(&str) -> Option<Type>) -> Result<Struct> {
    let field = |field: &syn::Field| {
        let (name, rust) = (compact(&field.ident), compact(&field.ty));
        expect_serde(&name, &field.attrs, "")?;
        let present = inside("Option", &rust);
        let plain = present.unwrap_or(&rust);
        let item_of_list = inside("Vec", plain);
        let kind = match item_of_list.or(inside("Box", plain)).unwrap_or(plain) {
            "String" | "&'staticstr" | "LeaseId" => Type::Text,
            "bool" => Type::Flag,
            "u32" | "usize" => Type::Count,
            "u64" | "Fence" => Type::U64,
            "f64" => Type::F64,
            "Timestamp" => Type::Time,
            other => named(other).ok_or_else(|| {
                format!(
                    "{}.{name}: add the type `{other}` to bindings/generate/src/reports.rs",
                    item.ident
                )
            })?,
        };
        let kind = if item_of_list.is_some() { Type::List(kind.into()) } else { kind };
        Ok(Field { name, doc: summary(&field.attrs), kind, is_optional: present.is_some() })
    };
    let name = item.ident.to_string();
    expect_serde(&name, &item.attrs, "")?;
    let fields = item.fields.iter().map(field).collect::<Result<_>>()?;
    Ok(Struct { name, doc: summary(&item.attrs), fields })
}

fn read_enum(item: &ItemEnum) -> Result<Enum> {
    let variant = |variant: &syn::Variant| {
        let word = variant.ident.to_string().to_snake_case();
        expect_serde(&word, &variant.attrs, "")?;
        Ok(Variant { word, doc: summary(&variant.attrs) })
    };
    let name = item.ident.to_string();
    expect_serde(&name, &item.attrs, r#"#[serde(rename_all="snake_case")]"#)?;
    let variants = item.variants.iter().map(variant).collect::<Result<_>>()?;
    Ok(Enum { name, doc: summary(&item.attrs), variants })
}
