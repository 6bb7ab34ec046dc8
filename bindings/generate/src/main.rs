//! `generate [--check]`, in the checkout's root: writes what the bindings would otherwise copy from
//! the Rust source. With `--check` it writes nothing, and fails if a file is out of date.

mod abi;
mod c;
mod go;
mod java;
mod methods;
mod output;
mod pyo3;
mod python;
mod reports;
mod source;

use std::process::ExitCode;

use crate::{output::Output, source::Result};

fn generate(output: &mut Output) -> Result<()> {
    let methods = methods::read()?;
    pyo3::write(&methods, output)?;
    // The header and the ABI are read from the C library, which includes what this writes.
    c::write(&methods, output)?;
    let (abi, reports) = (abi::read()?, reports::read()?);
    go::write(&abi, &reports, output)?;
    python::write(&reports, output)?;
    java::write(&abi, &reports, output)?;
    Ok(())
}

#[expect(clippy::print_stderr)]
fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if !arguments.is_empty() && arguments != ["--check"] {
        eprintln!("usage: generate [--check]");
        return ExitCode::from(2);
    }
    let mut output = Output::new(!arguments.is_empty());
    match generate(&mut output).and_then(|()| output.finish()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
