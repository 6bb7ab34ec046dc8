package ticklease

import (
	"sync"

	"ticklease/internal/native"
)

// WithLibrary tells [Connect] and [ConnectDB] where the C library is: its file, or its folder.
// Without it they take the first of these that there is: the path in the variable TICKLEASE_LIBRARY,
// the library in the package "embedded" if the program imports that, and the system's.
//
// A process loads one library, so a later client cannot name another. A build that links the
// library ignores the option and the variable.
func WithLibrary(path string) Option { return Option{"library", libraryPath(path)} }

type libraryPath string

// useLibrary loads the library that the options name, and returns the others, which are for it.
func useLibrary(options []Option) (others []Option, _ error) {
	var path libraryPath
	for _, option := range options {
		if named, ok := option.value.(libraryPath); ok {
			path = named
		} else {
			others = append(others, option)
		}
	}
	return others, loadLibrary(path)
}

func loadLibrary(path libraryPath) error {
	if err := errorOf(native.Load(string(path))); err != nil {
		return err
	}
	logLevel.Lock()
	defer logLevel.Unlock()
	if logLevel.isPending {
		native.LogSetLevel(logLevel.level)
		logLevel.isPending = false
	}
	return nil
}

// logLevel keeps a level that was set before there was a library to tell.
var logLevel struct {
	sync.Mutex
	level     int32
	isPending bool
}

func setLogLevel(level int32) {
	logLevel.Lock()
	defer logLevel.Unlock()
	if logLevel.level, logLevel.isPending = level, !native.IsLoaded(); !logLevel.isPending {
		native.LogSetLevel(level)
	}
}
