//go:build cgo && unix && !ticklease_purego

package native

/*
#cgo !ticklease_static pkg-config: ticklease

// pkg-config also names the shared library. It comes after the archive, so it is not needed.
#cgo ticklease_static LDFLAGS: -Wl,--as-needed -l:libticklease.a
#cgo ticklease_static pkg-config: --static ticklease
*/
import "C"

// IsLinked is true in a build that links the library, and false in one that loads it.
const IsLinked = true

// Load has nothing to do, since the library is linked.
func Load(string) Answer { return Answer{} }

// IsLoaded reports whether the library's functions can be called.
func IsLoaded() bool { return true }
