//go:build !(cgo && unix && !ticklease_purego) && ((linux && !android) || (darwin && !ios)) && (amd64 || arm64)

package native

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ebitengine/purego"
)

const variable = "TICKLEASE_LIBRARY"

var (
	loading sync.Mutex
	loaded  atomic.Pointer[library]
)

// library is one that is open, and has every function.
type library struct {
	handle uintptr
	// name says where it came from, for messages.
	name string
}

// IsLoaded reports whether the library's functions can be called.
func IsLoaded() bool { return loaded.Load() != nil }

// Load makes the functions callable. An empty path stands for the library that is loaded, or else
// the first that is found. After a failure it can be called again.
func Load(path string) Answer {
	loading.Lock()
	defer loading.Unlock()
	first := loaded.Load()
	if first != nil && path == "" {
		return Answer{}
	}
	found, err := find(path)
	switch {
	case err != nil:
		return refusal(err)
	case first == nil:
		for _, symbol := range symbols {
			purego.RegisterLibFunc(symbol.variable, found.handle, symbol.name)
		}
		loaded.Store(found)
	case found.handle != first.handle:
		_ = purego.Dlclose(found.handle)
		return Answer{Status: StatusInvalidArgument, Kind: "invalid_argument",
			Message: fmt.Sprintf("%s cannot be used, because the process has already loaded %s", found.name, first.name)}
	}
	return Answer{}
}

// find tries only one place, so that a mistake in a setting is not hidden by some other library.
func find(option string) (*library, error) {
	if path := cmp.Or(option, os.Getenv(variable)); path != "" {
		source := variable
		if option != "" {
			source = "WithLibrary"
		}
		return openPath(path, source)
	}
	lack := `import the package "embedded"`
	if Embedded != nil {
		found, err := openEmbedded(platform() + ".gz")
		if !errors.Is(err, errNotEmbedded) {
			return found, err
		}
		lack = `use a module whose package "embedded" has this platform`
	}
	found, err := open(fileName(), "the system's "+fileName())
	if errors.As(err, new(purego.Dlerror)) {
		return nil, fmt.Errorf("%w. Install the C library for %s, give its path in %s or WithLibrary, or %s",
			err, platform(), variable, lack)
	}
	return found, err
}

func openPath(path, source string) (*library, error) {
	name := fmt.Sprintf("the library %q (from %s)", path, source)
	// The system would look for a name with no slash in its own folders.
	file, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be loaded: %w", name, err)
	}
	if info, err := os.Stat(file); err != nil {
		return nil, fmt.Errorf("%s cannot be loaded: %w", name, errors.Unwrap(err))
	} else if info.IsDir() {
		file = filepath.Join(file, fileName())
	}
	found, err := open(file, name)
	if errors.As(err, new(purego.Dlerror)) {
		return nil, fmt.Errorf("%w. It must be the C library for %s", err, platform())
	}
	return found, err
}

// open refuses a library that lacks a function, which could otherwise only panic when it is called.
func open(file, name string) (*library, error) {
	// The system keeps the reason for a failure for each thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be loaded: %w", name, err)
	}
	for _, symbol := range symbols {
		if !has(handle, symbol.name) {
			defer purego.Dlclose(handle)
			return nil, lacking(handle, name, symbol.name)
		}
	}
	return &library{handle, name}, nil
}

func lacking(handle uintptr, name, function string) error {
	if !has(handle, "ticklease_version") {
		return fmt.Errorf("%s is not ticklease's C library", name)
	}
	var version func() string
	purego.RegisterLibFunc(&version, handle, "ticklease_version")
	return fmt.Errorf("%s is too old for this package: it is version %s, and lacks %s. Upgrade the C library",
		name, version(), function)
}

func has(handle uintptr, function string) bool {
	_, err := purego.Dlsym(handle, function)
	return err == nil
}

func fileName() string {
	if runtime.GOOS == "darwin" {
		return "libticklease.1.dylib"
	}
	return "libticklease.so.1"
}

// platform names the build of the library that this process can load, as the packages do.
func platform() string {
	processor := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	switch {
	case runtime.GOOS == "darwin":
		return "macos-" + processor
	// Only musl has this function. Files would not tell, since a system can have both C libraries.
	case has(purego.RTLD_DEFAULT, "__freadahead"):
		return "linux-" + processor + "-musl"
	}
	return "linux-" + processor + "-gnu"
}
