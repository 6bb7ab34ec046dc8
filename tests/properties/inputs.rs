//! Text for the parsers: mostly near what they accept, where their branches are.

use proptest::{
    char,
    collection::vec,
    prelude::*,
    sample::{Index, select},
};

/// What means something to one of the parsers, or is at the edge of a number's range.
const PIECES: &str = ":|/|?|#|@|%|%00|%ff|&|=|,|[|]|'|\\|\"| |\n|\0|*|-|.|L|W|{|}|é|𝄞|0|7|60|-1|1e99|\
    null|jdbc:|4294967295|9007199254740993|18446744073709551615|9999-12-30T22:00:00Z|-009999";

/// One of the samples, with a few parts cut, repeated, replaced or taken from another. One time
/// in ten it is any text at all.
pub fn text_like(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    let sample = select(Vec::from_iter(samples.iter().map(ToString::to_string)));
    let inserted = prop_oneof![
        1 => Just(String::new()),
        1 => char::range(' ', '~').prop_map(String::from),
        1 => (sample.clone(), ..40_usize).prop_map(|(it, skip)| it.chars().skip(skip).take(20).collect()),
        2 => select(Vec::from_iter(PIECES.split('|').map(String::from))),
    ];
    // How many copies of the part stay, and what follows them.
    let change = prop_oneof![
        5 => (Just(0), inserted),
        1 => (select(&[2, 2, 300][..]), Just(String::new())),
    ];
    // `None` is to the end of the word.
    let length = select(&[Some(0), Some(1), None, None, Some(12)][..]);
    let near = (sample, vec((any::<Index>(), length, change), 1..4)).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (start, length, (copies, inserted)) in edits {
            let start = start.index(text.len() + 1);
            let word = text[start..].iter().take_while(|c| c.is_ascii_alphanumeric()).count();
            let part = start..text.len().min(start + length.unwrap_or(word));
            // A word that is repeated by every edit would reach hundreds of megabytes.
            let copies = if part.len() > 1000 { usize::min(copies, 1) } else { copies };
            let kept = text[part.clone()].repeat(copies);
            text.splice(part, kept.into_iter().chain(inserted.chars()));
        }
        String::from_iter(text)
    });
    prop_oneof![9 => near, 1 => vec(any::<char>(), 0..40).prop_map(String::from_iter)]
}
