//go:build linux && !cgo

package process

import "os/exec"

// Fork forks in the only way that a host without C code can, and returns the child's exit status.
func Fork() int {
	child := exec.Command("true")
	_ = child.Run()
	return child.ProcessState.ExitCode()
}
