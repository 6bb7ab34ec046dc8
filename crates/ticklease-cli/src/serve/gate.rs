//! What every request and every response passes through.

use axum::{
    extract::{Request, State},
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{app::Shared, pages, refusal::Refusal};

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; \
         img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) async fn guard(State(app): Shared, request: Request, next: Next) -> Response {
    let mut response = answer(State(app), request, next).await;
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

async fn answer(State(app): Shared, request: Request, next: Next) -> Response {
    let (access, headers, uri) = (&app.access, request.headers(), request.uri());
    let is_reading = request.method().is_safe();
    let checked = access.check_host(headers);
    if let Err(refusal) =
        checked.and_then(|()| if is_reading { Ok(()) } else { access.check_origin(headers) })
    {
        return refusal.into_response();
    }
    let path = uri.path().strip_prefix(&app.prefix).and_then(|path| path.strip_prefix('/'));
    // Its links would lead astray from any other folder.
    let page = path.filter(|path| !path.contains('/') && !matches!(*path, "metrics" | "healthz"));
    let is_open = path == Some("healthz")
        || (path == Some("sign-in") && !is_reading)
        || uri.path() == app.prefix;
    if !is_open && !access.admits(headers) {
        let Some(page) = page else {
            let message = "give the server's token in the header `Authorization: Bearer TOKEN`";
            return Refusal::new(StatusCode::UNAUTHORIZED, message).into_response();
        };
        let wanted = if is_reading {
            format!("{page}?{}", uri.query().unwrap_or_default())
        } else {
            String::new()
        };
        return pages::sign_in_form(wanted.trim_end_matches('?'), false);
    }
    let (is_page, is_admitted) = (page.is_some(), access.admits(headers));
    let response = next.run(request).await;
    match response.extensions().get::<Refusal>() {
        Some(refusal) if is_page && is_admitted => pages::refused(&app, refusal),
        _ => response,
    }
}
