// Package outside tests what a module outside the checkout gets by following docs/go.md. It runs
// the go command, and needs PKG_CONFIG_PATH to lead to the C library.
package outside

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	kit "ticklease/internal/testkit"
)

func checkout() string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(source, "../../../../..")
}

// blocks returns the page's code blocks in a language.
func blocks(language string) (code []string) {
	page := string(kit.Must(os.ReadFile(filepath.Join(checkout(), "docs/go.md"))))
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		code = append(code, match[1])
	}
	return code
}

// commands returns the page's one shell block that has the words.
func commands(t *testing.T, words string) string {
	found := slices.DeleteFunc(blocks("sh"), func(block string) bool { return !strings.Contains(block, words) })
	kit.Equal(t, len(found), 1)
	return found[0]
}

type module struct {
	t      *testing.T
	folder string
	space  kit.Space
}

// newModule has the source, and the page's settings for a library in a prefix of its own.
func newModule(t *testing.T, source string) module {
	t.Parallel()
	m := module{t, t.TempDir(), kit.NewSharedSpace(t)}
	kit.Check(t, os.WriteFile(filepath.Join(m.folder, "main.go"), []byte(source), 0o666))
	m.run("go mod init service\n" + commands(t, "-replace=ticklease="))
	return m
}

func (m module) shell(script string) *exec.Cmd {
	prefix, err := exec.Command("pkg-config", "--variable=prefix", "ticklease").Output()
	if err != nil {
		m.t.Fatal("PKG_CONFIG_PATH must lead to ticklease.pc: ", err)
	}
	command := exec.CommandContext(m.t.Context(), "sh", "-ec", commands(m.t, "PKG_CONFIG_PATH=")+script)
	command.Dir = m.folder
	command.Env = append(m.space.Environ(), "CHECKOUT="+checkout(), "GOWORK=off", "LD_LIBRARY_PATH=", "TICKLEASE_LIBRARY=",
		"PREFIX="+kit.Must(filepath.Abs(strings.TrimSpace(string(prefix)))))
	return command
}

func (m module) run(script string) string {
	m.t.Helper()
	output, err := m.shell(script).CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	return string(output)
}

// runService expects the first program to run its job, and to exit cleanly on a signal.
func (m module) runService(variables ...string) {
	var output kit.Output
	service := m.shell("exec env " + strings.Join(variables, " ") + " ./service")
	service.Stdout, service.Stderr = &output, os.Stderr
	kit.Check(m.t, service.Start())
	kit.Eventually(m.t, "the job has run", func() bool { return output.HasLine("cleaning up for") })
	kit.Check(m.t, service.Process.Signal(syscall.SIGTERM))
	kit.Check(m.t, kit.Receive(m.t, kit.Go(service.Wait)))
}

func (m module) needsSharedLibrary() bool {
	binary := kit.Must(elf.Open(filepath.Join(m.folder, "service")))
	defer binary.Close()
	return slices.Contains(kit.Must(binary.ImportedLibraries()), "libticklease.so.1")
}

// A module that was set up for 0.1.0 has no go.sum, and need not be able to fetch anything.
func TestTheFirstProgramRunsItsJobWithTheSharedLibraryAndNoOtherModule(t *testing.T) {
	m := newModule(t, blocks("go")[0])
	m.run(`export GOPROXY=off GOMODCACHE="$PWD/nothing"; go vet; go build; test ! -e go.sum`)
	kit.Equal(t, m.needsSharedLibrary(), true)
	m.runService()
}

func TestTheStaticTagMakesABinaryThatNeedsNoSharedLibrary(t *testing.T) {
	m := newModule(t, blocks("go")[0])
	m.run(commands(t, "ticklease_static\n"))
	kit.Equal(t, m.needsSharedLibrary(), false)
	m.runService()
}

func TestWithoutCgoTheFirstProgramSaysThatItHasNoLibraryOrFindsTheSystems(t *testing.T) {
	m := newModule(t, blocks("go")[0])
	m.run("export PKG_CONFIG=false\n" + commands(t, "CGO_ENABLED=0"))
	kit.Equal(t, m.needsSharedLibrary(), false)
	// A library that is installed on this machine would be found.
	if !strings.Contains(m.run("/sbin/ldconfig -p"), "libticklease") {
		if output := m.run("! timeout 120 ./service"); !strings.Contains(output, "Install the C library for linux-") {
			t.Fatal(output)
		}
	}
	m.runService(`LD_LIBRARY_PATH="$PREFIX/lib"`)
}

func TestThePuregoTagNeedsNoPkgConfig(t *testing.T) {
	m := newModule(t, blocks("go")[0])
	m.run("go mod tidy\nPKG_CONFIG=false go build -tags ticklease_purego")
	kit.Equal(t, m.needsSharedLibrary(), false)
	m.runService(`TICKLEASE_LIBRARY="$PREFIX/lib"`)
}

func TestAStaticBuildWithoutCgoSaysWhyAndNothingElse(t *testing.T) {
	output, err := newModule(t, blocks("go")[0]).shell("go mod tidy\nCGO_ENABLED=0 go build -tags ticklease_static").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "needs cgo: set CGO_ENABLED=1 and install a C compiler") ||
		strings.Contains(string(output), "undefined") {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestEveryOtherBlockOfThePageRuns(t *testing.T) {
	source := string(kit.Must(os.ReadFile(filepath.Join(checkout(), "bindings/go/internal/outside/testdata/blocks.go"))))
	fragments := blocks("go")[1:]
	for _, fragment := range fragments {
		source += fmt.Sprintf("\nvar _ = block(func(ctx context.Context, client *ticklease.Client, job *ticklease.Job) error {\n%sreturn nil\n})\n", fragment)
	}
	m := newModule(t, source)
	// It can be tidied only once it can find every module that it imports.
	adapters := strings.TrimSuffix(commands(t, "-replace=ticklease/tickcron="), "go mod tidy\n")
	output := m.run(adapters + commands(t, "-replace=ticklease/tickotel=") + "go build\nexec ./service")
	if !strings.Contains(output, fmt.Sprintf("%d blocks ran", len(fragments))) {
		t.Fatal(output)
	}
}
