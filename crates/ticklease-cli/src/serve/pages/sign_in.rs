//! Lets a browser give the token once.

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header::SET_COOKIE},
    response::{IntoResponse, Redirect, Response},
};
use maud::html;

use super::layout::document;
use crate::serve::{access::cookie, app::Shared, params::Params};

/// It says nothing of the store. `next` is the page that was asked for.
pub(crate) fn sign_in_form(next: &str, was_wrong: bool) -> Response {
    let body = html! {
        main {
            form.card.narrow.sign-in method="post" action="sign-in" {
                h1 { "Sign in to ticklease" }
                @if was_wrong { p.banner.bad role="alert" { "That is not the token." } }
                input type="hidden" name="next" value=(next);
                label {
                    "Token"
                    input type="password" name="token" autocomplete="current-password" required autofocus;
                }
                p.muted { "It is the server's " code { "TICKLEASE_SERVE_TOKEN" } "." }
                button.primary { "Sign in" }
            }
        }
    };
    (StatusCode::UNAUTHORIZED, document("Sign in", body)).into_response()
}

fn is_own_page(address: &str) -> bool {
    let page = address.split('?').next().unwrap_or_default();
    page.bytes().all(|byte| byte.is_ascii_lowercase())
        && address.bytes().all(|byte| byte.is_ascii_graphic())
}

pub(crate) async fn sign_in(State(app): Shared, headers: HeaderMap, params: Params) -> Response {
    let next = params.get("next").filter(|next| is_own_page(next)).unwrap_or_default();
    let token = params.get("token").unwrap_or_default().trim();
    if !app.access.is_token(token.as_bytes()) {
        return sign_in_form(next, true);
    }
    ([(SET_COOKIE, cookie(&headers, Some(token)))], Redirect::to(&format!("./{next}")))
        .into_response()
}

pub(crate) async fn sign_out(headers: HeaderMap) -> Response {
    ([(SET_COOKIE, cookie(&headers, None))], Redirect::to("./")).into_response()
}
