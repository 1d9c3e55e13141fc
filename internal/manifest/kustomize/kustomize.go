// Package kustomize renders kustomizations with the library that kubectl uses, and never reads from a network.
package kustomize

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Files stands between the library and the user's files.
type Files interface {
	// Read returns the content of a file, as clean UTF-8 if it is text, or says why it is refused.
	Read(path string) ([]byte, error)
	// Check says why YAML that stands as a string in that file is refused.
	Check(path, text string) error
}

// IsFile reports whether a path has the name of a kustomization.
func IsFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// Tops returns those of the kustomizations that none of the others uses. A component is never one.
// One that cannot be read is kept, so that rendering it reports the fault.
func Tops(files []string, from Files) []string {
	used := map[string]bool{}
	for _, file := range files {
		var k types.Kustomization
		if text, err := from.Read(file); err != nil || k.Unmarshal(text) != nil {
			continue
		}
		k.FixKustomization()
		for _, entry := range slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers) {
			used[Resolved(filepath.Join(filepath.Dir(file), entry))] = true
		}
		if k.Kind == types.ComponentKind {
			used[Resolved(filepath.Dir(file))] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return used[Resolved(filepath.Dir(file))] })
}

// Resolved returns the absolute path without symbolic links, which is the form in which a Rendering names files.
func Resolved(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Rendering is what a kustomization comes to.
type Rendering struct {
	Objects []Object
	Files   []string // that were read
	Omitted []Omission
}

// Object is one rendered object.
type Object struct {
	JSON []byte
	File string // where it was first written, relative to the kustomization's folder; empty if it was generated
}

// Omission is a part of a kustomization that only a network or Helm could give.
type Omission struct {
	File  string // the kustomization that names it
	Chart bool   // a Helm chart, rather than a remote base
	Name  string
}

// Render builds the kustomization in a folder. If it fails, the rendering still says what was read and omitted.
func Render(folder string, from Files) (r Rendering, err error) {
	disk := &offlineDisk{FileSystem: filesys.MakeFsOnDisk(), from: from}
	defer func() {
		if fault := recover(); fault != nil { // the library panics on some empty list items
			err = fmt.Errorf("%v", fault)
		}
		r.Files, r.Omitted = disk.files, disk.omitted
	}()
	restore, err := discardWarnings()
	if err != nil {
		return r, err
	}
	defer restore()
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // as Flux builds
	resources, err := krusty.MakeKustomizer(options).Run(disk, Resolved(folder))
	if disk.refusal != nil { // the library may have passed over it
		return r, disk.refusal
	}
	if err != nil {
		return r, err
	}
	for _, res := range resources.Resources() {
		origin, originErr := res.GetOrigin()
		cleanErr := res.SetOrigin(nil)
		text, err := res.MarshalJSON()
		if err := errors.Join(originErr, cleanErr, err); err != nil {
			return r, fmt.Errorf("%s: %w", res.CurId(), err)
		}
		obj := Object{JSON: text}
		if origin != nil {
			obj.File = origin.Path
		}
		r.Objects = append(r.Objects, obj)
	}
	return r, nil
}

var stderr sync.Mutex

// discardWarnings turns os.Stderr off until restore is called. The library prints a line there for each old field in each
// kustomization, and has no option against that. One repository can give hundreds, and none bears on a plan.
func discardWarnings() (restore func(), err error) {
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	stderr.Lock()
	original := os.Stderr
	os.Stderr = nowhere
	return func() {
		os.Stderr = original
		stderr.Unlock()
		_ = nowhere.Close() // nothing in it is kept
	}, nil
}
