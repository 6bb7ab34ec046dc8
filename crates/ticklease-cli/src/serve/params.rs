//! A request's parameters, and the addresses that carry them.

use std::collections::BTreeMap;

use axum::{
    Form, Json,
    extract::{FromRequest, Query, Request},
    http::{Method, header::CONTENT_TYPE},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::refusal::{Refusal, Served};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');

type Fields = BTreeMap<String, String>;

/// Those of the query, and those of a form or a JSON object in the body.
pub(crate) struct Params(pub(super) Fields);

impl<S: Send + Sync> FromRequest<S> for Params {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Served<Self> {
        let query = Query::<Fields>::try_from_uri(request.uri());
        let Query(mut fields) = query.map_err(|error| Refusal::invalid(error.body_text()))?;
        let kind = request.headers().get(CONTENT_TYPE);
        match kind.map(|kind| kind.as_bytes().starts_with(b"application/json")) {
            _ if request.method() != Method::POST => {}
            Some(true) => {
                let object = Json::<BTreeMap<String, Value>>::from_request(request, state).await;
                let Json(object) =
                    object.map_err(|it| Refusal::new(it.status(), it.body_text()))?;
                fields.extend(object.into_iter().filter_map(|(name, value)| match value {
                    Value::Null => None,
                    Value::String(text) => Some((name, text)),
                    other => Some((name, other.to_string())),
                }));
            }
            // A body that went unread could have named the tick, so one of no known type is refused.
            None if axum::body::HttpBody::is_end_stream(request.body()) => {}
            _ => {
                let form = Form::<Fields>::from_request(request, state).await;
                fields.extend(form.map_err(|it| Refusal::new(it.status(), it.body_text()))?.0);
            }
        }
        Ok(Self(fields))
    }
}

impl Params {
    /// A field that was left empty counts as none.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn required(&self, name: &str) -> Served<&str> {
        self.get(name).ok_or_else(|| Refusal::invalid(format!("the parameter {name:?} is missing")))
    }

    pub(super) fn parsed<T>(&self, name: &str) -> Served<Option<T>>
    where
        T: std::str::FromStr<Err: std::fmt::Display>,
    {
        let parsed = self.0.get(name).map(|value| value.trim().parse()).transpose();
        parsed.map_err(|why| Refusal::invalid(format!("{name:?} is not understood: {why}")))
    }

    /// A misspelt `at` must not turn a past tick into an extra run.
    pub(super) fn only(&self, known: &[&str]) -> Served<()> {
        self.0.keys().find(|name| !known.contains(&name.as_str())).map_or(Ok(()), |name| {
            Err(Refusal::invalid(format!(
                "{name:?} is not one of the parameters: {}",
                known.join(", ")
            )))
        })
    }
}

pub(super) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ENCODED).to_string()
}

/// A page's relative address, without the parameters that are empty.
pub(super) fn link(page: &str, params: &[(&str, &str)]) -> String {
    let given = params.iter().filter(|(_, value)| !value.is_empty());
    let query: Vec<_> = given.map(|(name, value)| format!("{name}={}", encoded(value))).collect();
    if query.is_empty() { page.into() } else { format!("{page}?{}", query.join("&")) }
}
