//go:build !(cgo && unix && !ticklease_purego) && ((linux && !android) || (darwin && !ios)) && (amd64 || arm64)

package native

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/ebitengine/purego"
)

var errNotEmbedded = errors.New("the program has no library for this platform")

// openEmbedded unpacks the library into a new folder that only this user can enter. That is removed
// at once, since a library that is loaded needs no file.
func openEmbedded(packedName string) (*library, error) {
	packed, err := Embedded.Open(packedName)
	if err != nil {
		return nil, errNotEmbedded
	}
	defer packed.Close()
	const cure = "Set TMPDIR to a folder that can be written to and is not mounted noexec, or name a library in " + variable
	folder, err := os.MkdirTemp("", "ticklease-")
	if err == nil {
		defer os.RemoveAll(folder)
		err = unpack(packed, filepath.Join(folder, fileName()))
	}
	if err != nil {
		return nil, fmt.Errorf("the embedded library cannot be unpacked in %s: %w. %s", os.TempDir(), err, cure)
	}
	found, err := open(filepath.Join(folder, fileName()), "the embedded library")
	if errors.As(err, new(purego.Dlerror)) {
		return nil, fmt.Errorf("%w. %s", err, cure)
	}
	return found, err
}

func unpack(packed io.Reader, path string) error {
	content, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
