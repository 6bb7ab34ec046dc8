//go:build !(cgo && unix && !ticklease_purego)

package ticklease_test

import (
	"bytes"
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"ticklease"
	"ticklease/internal/native"
	kit "ticklease/internal/testkit"
)

// withoutLibrary runs body in a process that has loaded none, and names none. It is given the real one.
func withoutLibrary(t *testing.T, body func(library string)) {
	inOwnProcess(t, func() {
		library := kit.Must(filepath.Abs(os.Getenv("TICKLEASE_LIBRARY")))
		t.Setenv("TICKLEASE_LIBRARY", "")
		body(library)
	})
}

func connects(t *testing.T, options ...ticklease.Option) {
	t.Helper()
	client, err := ticklease.Connect(t.Context(), "memory://", options...)
	kit.Check(t, err)
	defer client.Close(t.Context())
	kit.Equal(t, kit.Must(acquire(t, client, "k").Release(t.Context())), true)
}

func isRefused(t *testing.T, option ticklease.Option, kind ticklease.Kind, parts ...string) {
	t.Helper()
	_, err := ticklease.Connect(t.Context(), "memory://", option)
	is(t, err, kind)
	for _, part := range parts {
		contains(t, err.Error(), part)
	}
}

// embed does what the package "embedded" does, with this content for each of the tests' platforms.
func embed(content []byte) {
	var packed bytes.Buffer
	packer := kit.Must(gzip.NewWriterLevel(&packed, gzip.NoCompression))
	kit.Must(packer.Write(content))
	packer.Close()
	file := &fstest.MapFile{Data: packed.Bytes()}
	native.Embedded = fstest.MapFS{"linux-x86_64-gnu.gz": file, "linux-aarch64-gnu.gz": file}
}

func TestTheOptionComesBeforeTheVariableWhichComesBeforeTheEmbeddedLibrary(t *testing.T) {
	withoutLibrary(t, func(library string) {
		embed(kit.Must(os.ReadFile(library)))
		t.Setenv("TICKLEASE_LIBRARY", "/nowhere/libticklease.so.1")
		isRefused(t, ticklease.Option{}, ticklease.ErrUnsupported, "/nowhere/libticklease.so.1", "TICKLEASE_LIBRARY", "no such file")
		kit.Equal(t, ticklease.Version(), "")
		connects(t, ticklease.WithLibrary(library))
		kit.Equal(t, ticklease.Version() == "", false)
	})
}

func TestALibraryIsNamedByItsFolderOrByARelativePath(t *testing.T) {
	withoutLibrary(t, func(library string) {
		connects(t, ticklease.WithLibrary(filepath.Dir(library)))
		t.Chdir(filepath.Dir(library))
		connects(t, ticklease.WithLibrary(filepath.Base(library)))
	})
}

func TestAnOldLibraryIsRefusedByNameAndAGoodOneCanFollow(t *testing.T) {
	withoutLibrary(t, func(library string) {
		old := filepath.Join(t.TempDir(), "old.so")
		compile(t, old, "testdata/old.c")
		isRefused(t, ticklease.WithLibrary(old), ticklease.ErrUnsupported, old, "too old", "version 0.0.7", "lacks ticklease_acquire")
		connects(t, ticklease.WithLibrary(library))
	})
}

func TestAFileThatIsNotTheLibraryIsRefusedWithTheReason(t *testing.T) {
	withoutLibrary(t, func(string) {
		other := filepath.Join(t.TempDir(), "other.so")
		compile(t, other, os.DevNull)
		isRefused(t, ticklease.WithLibrary(other), ticklease.ErrUnsupported, other, "is not ticklease's C library")
		isRefused(t, ticklease.WithLibrary("doc.go"), ticklease.ErrUnsupported, "doc.go", "ELF", "must be the C library for linux-")
		isRefused(t, ticklease.WithLibrary(t.TempDir()), ticklease.ErrUnsupported, "libticklease.so.1", "No such file")
		isRefused(t, ticklease.WithLibrary("a\x00b"), ticklease.ErrUnsupported, `"a\x00b"`, "invalid argument")
	})
}

func TestASecondLibraryIsRefusedAndTheFirstGoesOn(t *testing.T) {
	withoutLibrary(t, func(library string) {
		copied := filepath.Join(t.TempDir(), "copy.so")
		kit.Check(t, os.WriteFile(copied, kit.Must(os.ReadFile(library)), 0o700))
		connects(t, ticklease.WithLibrary(library))
		isRefused(t, ticklease.WithLibrary(copied), ticklease.ErrInvalidArgument, copied, "already loaded", library)
		connects(t)
	})
}

func TestTheEmbeddedLibraryLeavesNoFileBehind(t *testing.T) {
	withoutLibrary(t, func(library string) {
		embed(kit.Must(os.ReadFile(library)))
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		connects(t)
		contains(t, string(kit.Must(os.ReadFile("/proc/self/maps"))), temporary)
		kit.Equal(t, len(kit.Must(os.ReadDir(temporary))), 0)
	})
}

func TestAnEmbeddedLibraryThatCannotBeUnpackedOrLoadedNamesTheCure(t *testing.T) {
	withoutLibrary(t, func(string) {
		embed([]byte("no library"))
		temporary := t.TempDir()
		t.Setenv("TMPDIR", temporary)
		isRefused(t, ticklease.Option{}, ticklease.ErrUnsupported, "embedded library cannot be loaded", "TMPDIR", "noexec")
		kit.Equal(t, len(kit.Must(os.ReadDir(temporary))), 0)
		t.Setenv("TMPDIR", "/nowhere")
		isRefused(t, ticklease.Option{}, ticklease.ErrUnsupported, "cannot be unpacked in /nowhere", "TMPDIR")
	})
}

func TestALoggerThatIsSetBeforeTheLibraryIsLoadedGetsItsFirstRecord(t *testing.T) {
	withoutLibrary(t, func(library string) {
		var log kit.Output
		ticklease.SetLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})))
		connects(t, ticklease.WithLibrary(library))
		kit.Eventually(t, "it is logged", func() bool { return log.HasLine("level=DEBUG", "connected") })
	})
}
