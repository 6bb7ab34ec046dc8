//! Keeps what was typed from coming back in a message, if it is huge or holds a password.
//!
//! A password may hold any character, so a message alone does not show where one ends. The
//! arguments do, and messages are searched for them.

use std::{ffi::OsString, sync::OnceLock};

use ticklease_core::kit::split_at_password;

/// The longest argument that is repeated whole, in bytes: any valid name is.
const WHOLE_BYTES: usize = 512;
/// How much is shown of a longer one, in bytes.
const START_BYTES: usize = 60;

static HIDDEN: OnceLock<[Vec<Hidden>; 2]> = OnceLock::new();

/// Wherever `start` is followed by `rest`, or by a beginning of it, `mark` is shown for the latter.
struct Hidden {
    start: String,
    rest: String,
    mark: &'static str,
}

/// Takes note of the command line, and of the variables that stand in for flags.
pub(crate) fn remember(args: &[OsString]) {
    // The library guards the store's own URL, and names the store by the harmless part of it.
    let misplaced = args.windows(2).filter(|pair| pair[0] != "--url").map(|pair| pair[1].clone());
    let variables = ["TICKLEASE_NAMESPACE", "TICKLEASE_OWNER", "TICKLEASE_USER"]
        .into_iter()
        .flat_map(std::env::var_os);
    let (mut passwords, mut huge) = (Vec::new(), Vec::new());
    for typed in misplaced.chain(variables) {
        let typed = typed.to_string_lossy();
        let value = match typed.split_once('=') {
            Some(("--url", _)) => continue,
            Some((flag, value)) if is_flag(flag) => value,
            _ => &typed,
        };
        for text in spellings(value) {
            let hidden = |(start, rest): (&str, &str), mark| Hidden {
                start: start.into(),
                rest: rest.into(),
                mark,
            };
            passwords.extend(split_at_password(&text).map(|parts| hidden(parts, "***")));
            if value.len() > WHOLE_BYTES {
                huge.push(hidden(text.split_at(text.floor_char_boundary(START_BYTES)), "…"));
            }
        }
    }
    let _ = HIDDEN.set([passwords, huge]);
}

fn is_flag(text: &str) -> bool {
    text.strip_prefix("--")
        .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'))
}

/// The ways in which messages write a text.
fn spellings(text: &str) -> Vec<String> {
    let quoted = format!("{text:?}");
    let mut all =
        vec![text.into(), quoted[1..quoted.len() - 1].into(), text.escape_debug().to_string()];
    all.dedup();
    all
}

/// The text without the passwords that were typed, and with huge arguments cut.
pub(crate) fn hide(text: &str) -> String {
    // Passwords go first: cutting an argument could leave the beginning of one behind.
    HIDDEN.get().into_iter().flatten().fold(text.into(), |text, kind| replace(&text, kind))
}

fn replace(mut text: &str, all: &[Hidden]) -> String {
    let mut shown = String::new();
    while let Some(next) = text.chars().next() {
        // Several may begin alike, and the one that goes on longest is the one that was repeated.
        let found = all.iter().filter_map(|hidden| {
            let length = shared_bytes(text.strip_prefix(&hidden.start)?, &hidden.rest);
            (length > 0).then_some((hidden, hidden.start.len() + length))
        });
        if let Some((hidden, length)) = found.max_by_key(|found| found.1) {
            shown.extend([&hidden.start, hidden.mark]);
            // The library cuts what it repeats too, and one mark is enough.
            text = text[length..].trim_start_matches('…');
        } else {
            shown.push(next);
            text = &text[next.len_utf8()..];
        }
    }
    shown
}

fn shared_bytes(a: &str, b: &str) -> usize {
    a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}
