//! The `ticklease` command.

fn main() -> std::process::ExitCode {
    // On Linux this still names the running program after an upgrade has replaced its file.
    let own = std::path::PathBuf::from("/proc/self/exe");
    let program = if own.exists() {
        own
    } else {
        std::env::current_exe().unwrap_or_else(|_| "ticklease".into())
    };
    ticklease_cli::main(std::env::args_os().collect(), vec![program.into()]).into()
}
