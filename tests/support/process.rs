//! Server processes, on free loopback ports, that end with the tests however those end.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicU16, Ordering},
    },
};

use super::{block_until, unique};

const NOBODY: u32 = 65534;

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Finds a program where `scripts/install-tools` does.
pub fn tool(name: &str) -> PathBuf {
    let bins = |parent: &Path| {
        fs::read_dir(parent)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path().join("bin"))
            .collect::<Vec<_>>()
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    // A Redis of its own comes before the aliases in Valkey's folder.
    let mut fetched = bins(&checkout().join(".tools"));
    fetched.sort();
    let folders = bins(Path::new("/usr/lib/postgresql"))
        .into_iter()
        .chain(std::env::split_paths(&path))
        .chain(fetched);
    let mut programs = folders.chain(["/usr/sbin".into()]).map(|folder| folder.join(name));
    programs
        .find(|program| program.is_file())
        .unwrap_or_else(|| panic!("{name} is missing; run `make tools`"))
}

/// A new folder that any user may write, and that goes when the tests end.
pub fn scratch() -> PathBuf {
    static ROOT: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
        let root = std::env::temp_dir().join(unique("ticklease-"));
        fs::create_dir(&root).unwrap();
        let mut janitor = Command::new("sh");
        janitor.args(["-c", r#"read _; sleep 2; rm -rf "$0""#]).arg(&root).process_group(0);
        (
            root,
            janitor
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    });
    let folder = ROOT.0.join(unique(""));
    fs::create_dir(&folder).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    folder
}

/// A port below those that the kernel gives to outgoing connections, and never the same twice.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> =
        LazyLock::new(|| AtomicU16::new(fastrand::u16(10_000..30_000)));
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Postgres and PgBouncer refuse to run as root.
pub fn unprivileged(command: &mut Command) -> &mut Command {
    if nix::unistd::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY).current_dir("/")
    } else {
        command
    }
}

/// Runs a program to its end, and returns its output, or its complaint.
pub fn output(command: &mut Command) -> Result<String, String> {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stdout) + &text(&output.stderr))
    }
}

pub struct Server {
    pub port: u16,
    log: PathBuf,
    command: Command,
    shell: Option<Child>,
}

impl Server {
    /// Starts `program`, and waits until it listens on `port`.
    pub fn start(program: &str, arguments: &[String], port: u16) -> Self {
        let mut server = Self::spawn(program, arguments, port);
        server.await_port();
        server
    }

    pub fn spawn(program: &str, arguments: &[String], port: u16) -> Self {
        let is_postgres = matches!(program, "postgres" | "pgbouncer");
        // The shell ends the server when its input closes. KILL would orphan Postgres's workers.
        let signal = if program == "postgres" { "QUIT" } else { "KILL" };
        let script = format!(r#""$0" "$@" & server=$!; read _; kill -{signal} $server; wait"#);
        let log = scratch().join("log");
        let file = fs::File::create(&log).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", &script]).arg(tool(program)).args(arguments).process_group(0);
        command.stdin(Stdio::piped()).stdout(file.try_clone().unwrap()).stderr(file);
        if is_postgres {
            unprivileged(&mut command);
        }
        Self { port, log, shell: Some(command.spawn().unwrap()), command }
    }

    pub fn await_port(&mut self) {
        self.await_that(|| TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    pub fn await_that(&self, condition: impl FnMut() -> bool) {
        block_until(
            || format!("{:?}:\n{}", self.command, fs::read_to_string(&self.log).unwrap()),
            condition,
        );
    }

    /// The id of the server's own process, which is the shell's child.
    pub fn pid(&self) -> u32 {
        let shell = self.shell.as_ref().unwrap().id().to_string();
        let child_of_shell = |entry: fs::DirEntry| {
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            stat.rsplit_once(") ")?.1.split(' ').nth(1).filter(|parent| *parent == shell)?;
            entry.file_name().to_str()?.parse().ok()
        };
        fs::read_dir("/proc").unwrap().flatten().find_map(child_of_shell).unwrap()
    }

    pub fn logged(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into()
    }

    pub fn has_logged(&self, words: &str) -> bool {
        self.logged().contains(words)
    }

    /// Ends the server as a crash would.
    pub fn kill(&mut self) {
        if let Some(mut shell) = self.shell.take() {
            shell.wait().unwrap();
        }
    }

    /// Like `restart`, and does not wait.
    pub fn respawn(&mut self) {
        self.kill();
        self.shell = Some(self.command.spawn().unwrap());
    }

    pub fn restart(&mut self) {
        self.respawn();
        self.await_port();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Splits a command line at its spaces.
pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(Into::into).collect()
}
