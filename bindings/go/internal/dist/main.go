// Command dist writes the package and its adapters under another module path, as the file tree of
// a module proxy. scripts/dist-go runs it.
//
//	dist CHECKOUT VERSION MODULE NATIVE_FOLDER OUT_FOLDER
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/mod/module"
)

// checkoutPath is the package's module path in a checkout.
const checkoutPath = "ticklease"

// files has the content of each file of a module, by its path there.
type files map[string][]byte

func main() {
	log.SetFlags(0)
	log.SetPrefix("dist-go: ")
	if len(os.Args) != 6 {
		log.Fatal("usage: dist CHECKOUT VERSION MODULE NATIVE_FOLDER OUT_FOLDER")
	}
	if err := write(os.Args[1], module.Version{Version: os.Args[2], Path: os.Args[3]}, os.Args[4], os.Args[5]); err != nil {
		log.Fatal(err)
	}
}

func write(checkout string, core module.Version, native, out string) error {
	if err := module.Check(core.Path, core.Version); err != nil {
		return fmt.Errorf("%w; a module's path is like corp.example/ticklease", err)
	}
	embedded, err := embeddedPackage(core.Path, native)
	if err != nil {
		return err
	}
	source := filepath.Join(checkout, "bindings", "go")
	folders, err := moduleFolders(source)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		content, err := readModule(filepath.Join(source, folder), core)
		if err != nil {
			return err
		}
		for _, licence := range []string{"LICENSE-APACHE", "LICENSE-MIT"} {
			if content[licence], err = os.ReadFile(filepath.Join(checkout, licence)); err != nil {
				return err
			}
		}
		if folder == "." {
			maps.Copy(content, embedded)
		}
		if err := publish(out, module.Version{Path: path.Join(core.Path, folder), Version: core.Version}, content); err != nil {
			return err
		}
	}
	return nil
}

// moduleFolders returns the package's own folder, and those of the adapters.
func moduleFolders(source string) ([]string, error) {
	entries, err := os.ReadDir(source)
	folders := []string{"."}
	for _, entry := range entries {
		if isModule(filepath.Join(source, entry.Name())) {
			folders = append(folders, entry.Name())
		}
	}
	return folders, err
}

func isModule(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "go.mod"))
	return err == nil
}
