//! What `ticklease doctor` finds.

use axum::extract::State;
use maud::html;

use super::{
    layout::Page,
    parts::{badge, table},
};
use crate::{
    echo,
    output::printable,
    serve::{app::Shared, refusal::Served},
};

/// It does not refresh itself, because each examination takes a real lease.
pub(crate) async fn doctor(State(app): Shared) -> Served {
    let findings = app.source.findings().await?;
    let rows = findings.iter().map(|finding| {
        let found = html! {
            (printable(&echo::hide(&finding.message)))
            @if let Some(cure) = &finding.cure { small { "Cure: " (printable(cure)) } }
        };
        [html! { b { (finding.check) } }, badge(finding.severity.as_str()), found]
    });
    let content = html! {
        div.heading { h1 { "Doctor" } a.button href="doctor" { "Check again" } }
        (table("findings", ["Check", "Result", "Finding"], rows))
    };
    Ok(Page::still(&app, "Doctor", "Doctor").show(content))
}
