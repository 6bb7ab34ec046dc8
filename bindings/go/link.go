package ticklease

/*
#cgo !ticklease_static pkg-config: ticklease

// pkg-config also names the shared library. It comes after the archive, so it is not needed.
#cgo ticklease_static LDFLAGS: -Wl,--as-needed -l:libticklease.a
#cgo ticklease_static pkg-config: --static ticklease

#include <ticklease.h>
*/
import "C"

// Version returns the version of the C library, such as "0.1.0".
func Version() string {
	return C.GoString(C.ticklease_version())
}
