// Package native has the C library's functions and constants, with Go's types. They are generated.
//
// A build either links the library, with cgo, or loads it, with purego. Call [Load] before any
// other function.
//
// A function that takes a canceller in C returns a [Call]. Any other is called at once.
package native

type (
	// Handle is an object of the library's, and 0 is none.
	Handle uint64
	// Status is 0 for a success, positive for an answer that is no failure, and negative for an error.
	Status int32
)
