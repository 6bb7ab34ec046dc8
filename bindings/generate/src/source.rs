//! Reading Rust source.

use std::{fs, path::Path};

use quote::ToTokens;
use syn::{Attribute, Expr, ExprLit, FnArg, Item, Lit, Signature};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The top-level items of every file under `folder`, in the order of their paths.
pub(crate) fn items(folder: impl AsRef<Path>) -> Result<Vec<Item>> {
    let folder = folder.as_ref();
    let entries = fs::read_dir(folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut all = Vec::new();
    for path in paths {
        if path.is_dir() {
            all.extend(items(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let file = syn::parse_file(&fs::read_to_string(&path)?);
            all.extend(file.map_err(|cause| format!("{}: {cause}", path.display()))?.items);
        }
    }
    Ok(all)
}

/// A piece of source with no spaces, such as `Option<Vec<u8>>`.
pub(crate) fn compact(source: &impl ToTokens) -> String {
    source.to_token_stream().to_string().replace(' ', "")
}

/// The `T` of `wrapper<T>`.
pub(crate) fn inside<'a>(wrapper: &str, text: &'a str) -> Option<&'a str> {
    text.strip_prefix(wrapper)?.strip_prefix('<')?.strip_suffix('>')
}

/// The lines of a doc comment.
pub(crate) fn doc_lines(attributes: &[Attribute]) -> Vec<String> {
    let line = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value().trim().to_owned()),
        _ => None,
    };
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"))
        .filter_map(line)
        .collect()
}

/// The name and the [`compact`] type of each parameter but `self`.
pub(crate) fn parameters(signature: &Signature) -> Vec<(String, String)> {
    let parameter = |input: &FnArg| match input {
        FnArg::Typed(syn::PatType { pat, ty, .. }) => match &**pat {
            syn::Pat::Ident(name) => Some((name.ident.to_string(), compact(ty))),
            other => Some((compact(other), compact(ty))),
        },
        FnArg::Receiver(_) => None,
    };
    signature.inputs.iter().filter_map(parameter).collect()
}

/// The [`compact`] type that a function returns.
pub(crate) fn result(signature: &Signature) -> String {
    compact(&signature.output).strip_prefix("->").unwrap_or("()").into()
}
