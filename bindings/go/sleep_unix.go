//go:build linux || darwin || dragonfly || freebsd || netbsd || openbsd

package ticklease

import (
	"syscall"
	"time"
)

// sleepThread sleeps in the kernel, which knows nothing of a bubble's clock.
func sleepThread(length time.Duration) {
	timeout := syscall.NsecToTimeval(int64(length))
	syscall.Select(0, nil, nil, nil, &timeout)
}
