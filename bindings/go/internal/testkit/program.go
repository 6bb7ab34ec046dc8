package testkit

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

const runMain = "TICKLEASE_TEST_MAIN"

// Main is the TestMain of a command, whose test binary StartMain can then run as the command.
func Main(m *testing.M, main func()) {
	if os.Getenv(runMain) != "" {
		main()
		return
	}
	m.Run()
}

// Program is a child process, which does not outlive its test.
type Program struct {
	process *os.Process
	ended   <-chan error
}

// StartMain runs the command under test, in the test's working directory.
func (s Space) StartMain(t testing.TB, stdout io.Writer, args ...string) *Program {
	t.Helper()
	command := exec.CommandContext(t.Context(), Must(os.Executable()), args...)
	command.Env = append(s.Environ(), runMain+"=1")
	command.Stdout, command.Stderr = stdout, os.Stderr
	Check(t, command.Start())
	t.Cleanup(func() { _ = command.Process.Kill() })
	return &Program{command.Process, Go(command.Wait)}
}

// Wait expects the program to exit with 0.
func (p *Program) Wait(t testing.TB) {
	t.Helper()
	Check(t, Receive(t, p.ended))
}

// Stop sends SIGTERM, and expects the program to exit with 0.
func (p *Program) Stop(t testing.TB) {
	t.Helper()
	Check(t, p.process.Signal(syscall.SIGTERM))
	p.Wait(t)
}

// Kill sends SIGKILL, and waits for the program to end.
func (p *Program) Kill(t testing.TB) {
	t.Helper()
	Check(t, p.process.Kill())
	_ = Receive(t, p.ended)
}
