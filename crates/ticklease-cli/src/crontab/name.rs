//! The name of a line that was given none.

/// How much of the program's name is kept.
const PROGRAM_CHARS: usize = 40;

/// The program and a hash of the whole command, such as `backup.sh-3fa9c1d207`. The arguments are
/// not shown, as they may be secrets.
///
/// Hosts of different releases must agree on the name, so this function never changes.
pub(super) fn of(command: &str, user: Option<&str>) -> String {
    let words: Vec<&str> = user.into_iter().chain(command.split_whitespace()).collect();
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let hash = words.join(" ").bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    format!("{}-{:010x}", program(command).unwrap_or("job"), (hash ^ (hash >> 40)) & 0xff_ffff_ffff)
}

/// The first program that does more than prepare for another.
fn program(command: &str) -> Option<&str> {
    const PREPARING: [&str; 9] =
        ["cd", "test", "[", ".", "source", "set", "export", "umask", "sleep"];
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    // What follows a quote may be a part of a quoted secret.
    let unquoted = command.split(['"', '\'', '\\']).next()?;
    let firsts = unquoted
        .split([';', '&', '|', '('])
        .filter_map(|simple| simple.split_whitespace().find(|word| !word.contains('=')));
    let mut names =
        firsts.filter(|word| !PREPARING.contains(word)).filter_map(|word| word.rsplit('/').next());
    let name = names.find(|name| {
        name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(is_plain)
    })?;
    Some(&name[..name.len().min(PROGRAM_CHARS)])
}
