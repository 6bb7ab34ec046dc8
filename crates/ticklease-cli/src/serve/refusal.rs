//! Why a request was not served.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;
use ticklease::{Error, ErrorKind};

use crate::echo;

pub(super) type Served<T = Response> = Result<T, Refusal>;

#[derive(Clone)]
pub(crate) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) message: String,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl AsRef<str>) -> Self {
        Self { status, message: echo::hide(message.as_ref()) }
    }

    pub(super) fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn forbidden(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(super) fn unknown_job(name: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("this namespace has no job called {name:?}"))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidArgument => StatusCode::BAD_REQUEST,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.message())
    }
}

/// As JSON. The gate finds the refusal in the response, and makes a page of it for a browser.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({ "error": self.message }))).into_response();
        response.extensions_mut().insert(self);
        response
    }
}
