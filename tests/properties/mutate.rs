use fastrand::Rng;

const PIECES: [&str; 40] = [
    ":",
    "/",
    "?",
    "#",
    "@",
    "%",
    "%00",
    "%ff",
    "&",
    "=",
    ",",
    "[",
    "]",
    "'",
    "\\",
    "\"",
    " ",
    "\n",
    "\0",
    "*",
    "-",
    ".",
    "L",
    "W",
    "{",
    "}",
    "é",
    "𝄞",
    "0",
    "7",
    "60",
    "-1",
    "1e99",
    "null",
    "jdbc:",
    "4294967295",
    "9007199254740993",
    "18446744073709551615",
    "9999-12-30T22:00:00Z",
    "-009999",
];

/// One of the samples, with a few parts cut, repeated, replaced or taken from another.
pub fn mutate(random: &mut Rng, samples: &[&str]) -> String {
    let mut text: Vec<char> = random.choice(samples).unwrap().chars().collect();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=text.len());
        let word = text[start..].iter().take_while(|c| c.is_ascii_alphanumeric()).count();
        let length = random.choice([0, 1, word, word, 12]).unwrap();
        let end = text.len().min(start + length);
        let new: Vec<char> = match random.u8(..6) {
            0 => Vec::new(),
            1 => text[start..end].repeat(random.choice([2, 2, 300]).unwrap()),
            2 => vec![random.char(' '..='~')],
            3 => {
                random.choice(samples).unwrap().chars().skip(random.usize(..40)).take(20).collect()
            }
            _ => random.choice(PIECES).unwrap().chars().collect(),
        };
        text.splice(start..end, new);
    }
    text.into_iter().collect()
}
