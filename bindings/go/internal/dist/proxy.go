package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
	"golang.org/x/mod/zip"
)

// publish adds a version of a module to a proxy's file tree. The versions that are there stay listed.
func publish(out string, version module.Version, content files) error {
	archive, err := zipped(version, content)
	if err != nil {
		return err
	}
	escapedPath, err := module.EscapePath(version.Path)
	if err != nil {
		return err
	}
	name, err := module.EscapeVersion(version.Version)
	if err != nil {
		return err
	}
	folder := filepath.Join(out, escapedPath, "@v")
	err = files{
		name + ".zip":  archive,
		name + ".mod":  content["go.mod"],
		name + ".info": fmt.Appendf(nil, "{\"Version\":%q}\n", version.Version),
	}.writeTo(folder)
	if err != nil {
		return err
	}
	return writeList(folder)
}

func zipped(version module.Version, content files) ([]byte, error) {
	folder, err := os.MkdirTemp("", "ticklease-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if err := content.writeTo(folder); err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	err = zip.CreateFromDir(&archive, version, folder)
	return archive.Bytes(), err
}

func writeList(folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var versions []string
	for _, entry := range entries {
		if name, isVersion := strings.CutSuffix(entry.Name(), ".info"); isVersion {
			version, err := module.UnescapeVersion(name)
			if err != nil {
				return err
			}
			versions = append(versions, version)
		}
	}
	semver.Sort(versions)
	return files{"list": []byte(strings.Join(versions, "\n") + "\n")}.writeTo(folder)
}

func (f files) writeTo(folder string) error {
	for name, content := range f {
		file := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(file, content, 0o666); err != nil {
			return err
		}
	}
	return nil
}
