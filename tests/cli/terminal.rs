//! Under an interactive shell on a pseudo-terminal.

use std::io::Write;

use crate::support::cli::*;

struct Terminal {
    shell: Shell,
    keyboard: std::fs::File,
    _bash: tokio::process::Child,
}

impl Terminal {
    fn open() -> Self {
        let (shell, pty) = (Shell::new(None), nix::pty::openpty(None, None).unwrap());
        let mut command = shell.program("setsid");
        command
            .args(["--ctty", "bash", "--norc", "--noediting", "-i"])
            .env("T", built("ticklease"))
            .env("HISTFILE", "");
        let bash = command
            .stdin(pty.slave.try_clone().unwrap())
            .stdout(pty.slave.try_clone().unwrap())
            .stderr(pty.slave)
            .spawn()
            .unwrap();
        Self { shell, keyboard: pty.master.into(), _bash: bash }
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    async fn expect(&self, lines: &[&str]) {
        eventually!(self.shell.lines("out").len() >= lines.len());
        assert_eq!(self.shell.lines("out"), lines);
    }
}

#[tokio::test]
async fn the_command_reads_the_terminal_and_can_be_suspended() {
    let mut terminal = Terminal::open();
    terminal.press("$T lock x --local -- sh -c 'read a; echo $a >> out; read b; echo $b >> out'; echo $? >> out\n");
    terminal.press("one\n");
    terminal.expect(&["one"]).await;
    terminal.press("\x1a");
    terminal.expect(&["one", "147"]).await;
    terminal.press("fg; echo $? >> out\ntwo\n");
    terminal.expect(&["one", "147", "two", "0"]).await;
}

#[tokio::test]
async fn a_loops_command_gets_the_terminal_when_it_reads_and_ctrl_c_stops_the_loop() {
    let mut terminal = Terminal::open();
    terminal.press("$T run j --every 1h --run-on-start --local -- sh -c 'read a; echo $a >> out; read b'; echo $? >> out\n");
    terminal.press("one\n");
    terminal.expect(&["one"]).await;
    terminal.press("\x03");
    terminal.expect(&["one", "0"]).await;
}

#[tokio::test]
async fn ctrl_c_ends_the_wait_for_what_the_command_left_running() {
    let mut terminal = Terminal::open();
    // The leftover writes once ticklease has reaped the command and has the terminal again.
    let leftover = "while [ -e /proc/$$ ]; do sleep 0.05; done; \
                    until read -r _ _ _ _ group _ _ front _ < /proc/$PPID/stat; [ $group = $front ]; \
                    do sleep 0.05; done; echo left >> out; sleep 600";
    terminal.press(&format!(
        "$T lock x --local --grace 10m -- sh -c '({leftover}) & exit 7'; echo $? >> out\n"
    ));
    terminal.expect(&["left"]).await;
    terminal.press("\x03");
    terminal.expect(&["left", "7"]).await;
}
