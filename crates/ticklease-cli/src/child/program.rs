//! Finds out whether a command can start, and if not, why.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use nix::unistd::{AccessFlags, access};

use crate::exit::{self, Exit, Result};

/// How many scripts the kernel follows, where an interpreter is itself a script.
const MOST_NESTED: usize = 4;
/// How much of a script's first line the kernel reads.
const LINE_BYTES: usize = 255;
/// Enough for the name of a binary's loader too.
const HEAD_BYTES: u64 = 4096;

pub(crate) fn check(program: &Path) -> Result<()> {
    let files = find(program).map_err(|error| cannot_start(program, &error))?;
    // As in a shell, one that cannot start gives way to the next in PATH.
    let flaws: Option<Vec<Exit>> = files.iter().map(|file| flaw(file, MOST_NESTED)).collect();
    flaws.and_then(|flaws| flaws.into_iter().next()).map_or(Ok(()), Err)
}

pub(super) fn cannot_start(program: &Path, error: &io::Error) -> Exit {
    match error.kind() {
        io::ErrorKind::NotFound if program.to_string_lossy().contains(' ') => Exit::new(
            exit::NOT_FOUND,
            format!(
                "the command {program:?} was not found; no shell reads it, so write: -- sh -c {program:?}"
            ),
        ),
        io::ErrorKind::NotFound => {
            Exit::new(exit::NOT_FOUND, format!("the command {program:?} was not found"))
        }
        _ => Exit::new(
            exit::NOT_EXECUTABLE,
            format!("the command {program:?} cannot be run: {error}"),
        ),
    }
}

/// The executable files that `program` can stand for: at least one.
fn find(program: &Path) -> io::Result<Vec<PathBuf>> {
    if program.as_os_str().as_bytes().contains(&b'/') {
        return runnable(program).map(|()| vec![program.into()]);
    }
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let files = std::env::split_paths(&path).map(|folder| folder.join(program));
    let files: Vec<PathBuf> = files.filter(|file| runnable(file).is_ok()).collect();
    if files.is_empty() { Err(io::ErrorKind::NotFound.into()) } else { Ok(files) }
}

fn runnable(path: &Path) -> io::Result<()> {
    match access(path, AccessFlags::X_OK) {
        Ok(()) if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        result => result.map_err(io::Error::from),
    }
}

/// Why an executable file is sure not to start. What is in doubt is left for the system to try.
fn flaw(file: &Path, depth: usize) -> Option<Exit> {
    let mut head = Vec::new();
    // Opening a pipe would wait for its writer.
    let opened = File::open(Some(file).filter(|file| file.is_file())?).ok()?;
    opened.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    if let Some(loader) = loader(&head) {
        let message = format!(
            "the command {file:?} needs the loader {loader:?}, which was not found; it was built for another system"
        );
        // An emulator may look for the loader in a folder of its own.
        let is_missing = !loader.exists() && is_for_this_processor(&head);
        return is_missing.then(|| Exit::new(exit::NOT_FOUND, message));
    }
    let line = head.split(|byte| matches!(byte, b'\n' | 0)).next()?;
    let line = str::from_utf8(line).ok().filter(|line| line.len() <= LINE_BYTES)?;
    let (status, problem) = interpreter_flaw(line.strip_prefix("#!")?, depth)?;
    let problem = match line.ends_with('\r') {
        true => "it ends in a carriage return; save the script with LF line ends, not CRLF",
        false => &problem,
    };
    let message = format!("the script {file:?} has the interpreter line {line:?}: {problem}");
    Some(Exit::new(status, message))
}

fn interpreter_flaw(line: &str, depth: usize) -> Option<(u8, String)> {
    const BLANK: [char; 2] = [' ', '\t'];
    let line = Some(line.trim_matches(BLANK)).filter(|line| !line.is_empty())?;
    let (interpreter, argument) = line.split_once(BLANK).unwrap_or((line, ""));
    let (interpreter, argument) = (Path::new(interpreter), argument.trim_matches(BLANK));
    let unusable = |program: &Path, error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => {
            (exit::NOT_FOUND, format!("{program:?} was not found; install it, or correct the line"))
        }
        _ => (exit::NOT_EXECUTABLE, format!("{program:?} cannot be run: {error}")),
    };
    if let Err(error) = runnable(interpreter) {
        return Some(unusable(interpreter, error));
    }
    let name = interpreter.file_name()?.to_str()?;
    if name == "env" {
        let program = Path::new(program_of_env(argument)?);
        return find(program).err().map(|error| unusable(program, error));
    }
    // Perl and some others put up with a carriage return after their options.
    let is_strict = matches!(name, "sh" | "ash" | "bash" | "dash" | "ksh" | "zsh")
        || name.starts_with("python");
    if is_strict && argument.ends_with('\r') {
        return Some((exit::NOT_EXECUTABLE, format!("{name} refuses {argument:?}")));
    }
    let nested = flaw(interpreter, depth.checked_sub(1)?)?;
    Some((nested.status, nested.message?))
}

/// The program that `env` looks for, unless options, variables or quotes have a say.
fn program_of_env(argument: &str) -> Option<&str> {
    let program = match argument.strip_prefix("-S") {
        Some(words) => words.split_ascii_whitespace().next()?,
        // Linux passes all the rest of the line as one word.
        None if cfg!(target_os = "linux") => argument,
        None => argument.split([' ', '\t']).next()?,
    };
    let is_plain = !program.starts_with('-') && !program.contains(['=', '$', '"', '\'', '\\']);
    (is_plain && !program.is_empty()).then_some(program)
}

/// The dynamic loader that a 64-bit, little-endian ELF binary names.
fn loader(head: &[u8]) -> Option<&Path> {
    const PT_INTERP: usize = 3;
    let number = |bytes: &[u8], at: usize, size: usize| {
        let bytes = bytes.get(at..at + size)?;
        usize::try_from(bytes.iter().rfold(0, |sum, byte| (sum << 8) | u64::from(*byte))).ok()
    };
    head.strip_prefix(b"\x7fELF\x02\x01")?;
    // The fields e_phoff, e_phnum, p_type and p_offset. A program header has 56 bytes.
    let mut headers = head.get(number(head, 32, 8)?..)?.chunks(56).take(number(head, 56, 2)?);
    let header = headers.find(|header| number(header, 0, 4) == Some(PT_INTERP))?;
    let name = head.get(number(header, 8, 8)?..)?;
    Some(Path::new(OsStr::from_bytes(&name[..name.iter().position(|byte| *byte == 0)?])))
}

/// By the field e_machine of an ELF binary.
fn is_for_this_processor(head: &[u8]) -> bool {
    matches!(
        (std::env::consts::ARCH, head.get(18..20)),
        ("x86_64", Some([62, 0])) | ("aarch64", Some([183, 0]))
    )
}
