//go:build !(linux || darwin || dragonfly || freebsd || netbsd || openbsd)

package ticklease

import "time"

// sleepThread only lets the package compile, for a platform that has no library and so no client.
func sleepThread(length time.Duration) { time.Sleep(length) }
