package main

import (
	"bytes"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// With cgo, a checkout links the library by default, as programs written against it expect. The
// users of a fetched module may not know that they have it, so there only a tag asks for pkg-config.
const (
	checkoutLinks = "cgo && unix && !ticklease_purego"
	fetchedLinks  = "cgo && unix && ticklease_static"
)

// forTests names the folders that only tests use.
var forTests = []string{"testdata", "outside", "process", "replica", "testkit"}

// readModule returns a module's source without its tests, as it is under the path of core.
func readModule(root string, core module.Version) (files, error) {
	content := files{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(root, name)
		switch {
		case err != nil:
		case entry.IsDir():
			if name != "." && (isModule(file) || slices.Contains(forTests, entry.Name())) {
				return fs.SkipDir
			}
		case name == "go.mod":
			content[name], err = movedManifest(file, core)
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			content[name], err = movedSource(file, core.Path)
		}
		return err
	})
	return content, err
}

// moved returns what the path of a module or a package becomes, and whether it is one of ours.
func moved(path, corePath string) (string, bool) {
	if path == checkoutPath || strings.HasPrefix(path, checkoutPath+"/") {
		return corePath + strings.TrimPrefix(path, checkoutPath), true
	}
	return path, false
}

func movedSource(file, corePath string) ([]byte, error) {
	positions := token.NewFileSet()
	syntax, err := parser.ParseFile(positions, file, nil, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	for _, imported := range syntax.Imports {
		if path, isOurs := moved(strings.Trim(imported.Path.Value, `"`), corePath); isOurs {
			imported.Path.Value = strconv.Quote(path)
		}
	}
	var text bytes.Buffer
	err = format.Node(&text, positions, syntax)
	return bytes.ReplaceAll(text.Bytes(), []byte(checkoutLinks), []byte(fetchedLinks)), err
}

func movedManifest(file string, core module.Version) ([]byte, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	// The lax parser leaves out the replacements.
	old, err := modfile.ParseLax(file, text, nil)
	if err != nil {
		return nil, err
	}
	manifest := new(modfile.File)
	path, _ := moved(old.Module.Mod.Path, core.Path)
	if err := manifest.AddModuleStmt(path); err != nil {
		return nil, err
	}
	if err := manifest.AddGoStmt(old.Go.Version); err != nil {
		return nil, err
	}
	for _, required := range old.Require {
		version := required.Mod.Version
		path, isOurs := moved(required.Mod.Path, core.Path)
		if isOurs {
			version = core.Version
		}
		manifest.AddNewRequire(path, version, required.Indirect)
	}
	manifest.SortBlocks()
	return manifest.Format()
}
