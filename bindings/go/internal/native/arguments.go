package native

import (
	"slices"
	"strings"
	"unsafe"
)

// What these functions return is in Go's memory, since the library keeps no pointer.

func hasNUL(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.IndexByte(text, 0) >= 0 })
}

func cString(text string) unsafe.Pointer {
	terminated := make([]byte, len(text)+1)
	copy(terminated, text)
	return unsafe.Pointer(&terminated[0])
}

func cStringOrNULL(text *string) unsafe.Pointer {
	if text == nil {
		return nil
	}
	return cString(*text)
}

// cBytes copies, because cgo refuses a slice of an array that shares a struct with pointers.
func cBytes(bytes []byte) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(append([]byte{}, bytes...)))
}

// cArray returns an array of pointers to copies of the items, each with a NUL after it. The array
// and the copies are one object, so passing it to C pins them all, at less cost than a Pinner.
// Inlined, the object could be on a stack, which moves.
//
//go:noinline
func cArray[T string | []byte](items []T) unsafe.Pointer {
	const wordSize = int(unsafe.Sizeof(uintptr(0)))
	size := len(items) * wordSize
	for _, item := range items {
		size += len(item) + 1
	}
	words := make([]uintptr, size/wordSize+1)
	array := unsafe.Pointer(&words[0])
	rest := unsafe.Slice((*byte)(array), size)[len(items)*wordSize:]
	for i, item := range items {
		words[i] = uintptr(unsafe.Pointer(&rest[0]))
		rest = rest[copy(rest, item)+1:]
	}
	return array
}

func cLengths(items [][]byte) unsafe.Pointer {
	lengths := make([]uintptr, len(items))
	for i, item := range items {
		lengths[i] = uintptr(len(item))
	}
	return unsafe.Pointer(unsafe.SliceData(lengths))
}
