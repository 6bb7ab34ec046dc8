//go:build !(cgo && unix && !ticklease_purego) && !(((linux && !android) || (darwin && !ios)) && (amd64 || arm64))

package native

import (
	"fmt"
	"runtime"
)

// Load fails, since no library is built for this platform.
func Load(string) Answer {
	return refusal(fmt.Errorf("there is no C library for %s/%s; there is one for Linux and macOS, on amd64 and arm64",
		runtime.GOOS, runtime.GOARCH))
}

// IsLoaded reports whether the library's functions can be called.
func IsLoaded() bool { return false }

var _ = symbols
