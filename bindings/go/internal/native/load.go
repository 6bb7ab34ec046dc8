//go:build !(cgo && unix && !ticklease_purego)

package native

// IsLinked is true in a build that links the library, and false in one that loads it.
const IsLinked = false

// symbol is the name of a C function, with the address of the variable through which it is called.
type symbol struct {
	name     string
	variable any
}

func refusal(err error) Answer {
	return Answer{Status: StatusUnsupported, Kind: "unsupported", Message: err.Error()}
}
