package native

/*
#cgo !ticklease_static pkg-config: ticklease

// pkg-config also names the shared library. It comes after the archive, so it is not needed.
#cgo ticklease_static LDFLAGS: -Wl,--as-needed -l:libticklease.a
#cgo ticklease_static pkg-config: --static ticklease
*/
import "C"
