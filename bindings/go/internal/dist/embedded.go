package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const embeddedDoc = `// Package embedded puts the C library into the program, so that there is one file to ship. Import
// it for that effect, in a main package:
//
//	import _ "%s/embedded"
//
// A program gets only the libraries for its system and processor. On its first connect it unpacks
// one in the temporary folder, loads it and deletes it. A build that links the library gets none.
package embedded
`

const embeddedSource = `//go:build !(%s)

package embedded

import (
	"embed"

	"%s/internal/native"
)

//go:embed %s
var libraries embed.FS

func init() { native.Embedded = libraries }
`

// targets has the platforms that a program for one GOOS and GOARCH may find itself on.
var targets = []struct {
	suffix, library string
	platforms       []string
}{
	{"linux_amd64", "libticklease.so.1", []string{"linux-x86_64-gnu", "linux-x86_64-musl"}},
	{"linux_arm64", "libticklease.so.1", []string{"linux-aarch64-gnu", "linux-aarch64-musl"}},
	{"darwin_amd64", "libticklease.1.dylib", []string{"macos-x86_64"}},
	{"darwin_arm64", "libticklease.1.dylib", []string{"macos-aarch64"}},
}

// embeddedPackage returns the package "embedded", with each library that the folder has.
func embeddedPackage(corePath, native string) (files, error) {
	content := files{}
	for _, target := range targets {
		var names []string
		for _, platform := range target.platforms {
			packed, err := pack(filepath.Join(native, platform, target.library))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return nil, err
			}
			names = append(names, platform+".gz")
			content["embedded/"+platform+".gz"] = packed
		}
		if names != nil {
			content["embedded/embedded_"+target.suffix+".go"] = fmt.Appendf(nil, embeddedSource, fetchedLinks, corePath, strings.Join(names, " "))
		}
	}
	if len(content) == 0 {
		return nil, fmt.Errorf("%s has no library, such as %s", native, filepath.Join(targets[0].platforms[0], targets[0].library))
	}
	content["embedded/doc.go"] = fmt.Appendf(nil, embeddedDoc, corePath)
	return content, nil
}

func pack(library string) ([]byte, error) {
	content, err := os.ReadFile(library)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(content)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}
