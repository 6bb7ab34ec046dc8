//go:build !cgo && ticklease_static

package native

// The compiler has no way to fail with a message, but it quotes a constant of the wrong type.
const _ int = "the tag ticklease_static links a C library and needs cgo: set CGO_ENABLED=1 and install a C compiler"
