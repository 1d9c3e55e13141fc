package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/manifest/kustomize"
	"github.com/joinery-sh/joinery/internal/manifest/operator"
)

// rendering is what a kustomization in a folder comes to.
type rendering struct {
	folder  string
	objects []renderedObject
}

type renderedObject struct {
	*unstructured.Unstructured
	file string // where it was first written
}

// renderAll adds the objects of a folder's own kustomization, or else of those below it that no other uses.
// It returns the files that they read. It fails if some are overlays of the same workloads, since only the user knows which is meant.
func (s *Set) renderAll(folder string, kustomizations []string, opts Options) (used map[string]bool, err error) {
	files := &kustomizeFiles{documents: map[string][]*document{}}
	tops := kustomize.Tops(kustomizations, files)
	if i := slices.IndexFunc(kustomizations, func(k string) bool { return filepath.Dir(k) == filepath.Clean(folder) }); i >= 0 {
		tops = kustomizations[i : i+1]
	} else if len(tops) == 0 {
		tops = kustomizations[:min(len(kustomizations), 1)] // they use each other, which rendering one reports
	}
	used = map[string]bool{}
	var all []rendering
	for _, file := range tops {
		r, read := s.render(file, files)
		for _, path := range read {
			used[path] = true
		}
		all = append(all, r)
	}
	if choices := alternatives(all); len(choices) > 0 {
		return nil, fmt.Errorf("%s holds several overlays; name the ones to plan, each with its own -f:\n  %s", folder, strings.Join(choices, "\n  "))
	}
	for _, r := range all {
		for _, obj := range r.objects {
			s.addValue(obj.Object, origin{doc: files.documentOf(obj)}, opts)
		}
	}
	switch {
	case len(tops) == 1:
		s.notef("%s is rendered with Kustomize.", all[0].folder)
	case len(tops) > 1:
		s.notef("%s in %s are rendered with Kustomize.", english.Count(len(tops), "folder"), folder)
	}
	return used, nil
}

// render makes problems of a kustomization's faults, and returns the files that it read.
func (s *Set) render(file string, files *kustomizeFiles) (rendering, []string) {
	r := rendering{folder: filepath.Dir(file)}
	result, err := kustomize.Render(r.folder, files)
	for _, o := range result.Omitted {
		kind := remoteBase
		if o.Chart {
			kind = helmChart
		}
		s.leaveUncounted(kind, func() Problem { return Problem{File: relativeTo(r.folder, o.File)} })
	}
	if p, ok := errors.AsType[Problem](err); ok {
		p.File = relativeTo(r.folder, p.File)
		s.Problems = append(s.Problems, p)
	} else if err != nil {
		reason := "Kustomize cannot render it: " + lastCause(err.Error(), r.folder)
		if len(result.Omitted) > 0 {
			reason += fmt.Sprintf(". Remote bases and Helm charts, such as %s, are left out; to include them: kubectl kustomize %s | joinery plan -f -",
				shortened(result.Omitted[0].Name, 200), r.folder)
		}
		s.Problems = append(s.Problems, Problem{File: file, Reason: reason})
	}
	for _, obj := range result.Objects {
		parsed := renderedObject{&unstructured.Unstructured{}, filepath.Join(r.folder, obj.File)}
		if err := kjson.Unmarshal(obj.JSON, &parsed.Object); err != nil {
			s.Problems = append(s.Problems, Problem{File: parsed.file, Reason: err.Error()})
		}
		r.objects = append(r.objects, parsed)
	}
	return r, result.Files
}

// relativeTo writes a resolved path as the user wrote the folder.
func relativeTo(folder, path string) string {
	if relative, err := filepath.Rel(kustomize.Resolved(folder), path); err == nil {
		return filepath.Join(folder, relative)
	}
	return path
}

// lastCause drops the part of one of Kustomize's errors that only lists the bases on the way to the fault.
func lastCause(message, folder string) string {
	if i := strings.LastIndex(message, "accumulating resources from "); i >= 0 {
		message = message[i:]
	}
	const lastBase = "recursed accumulation of path " // what precedes it says that the base is no file
	if i := strings.LastIndex(message, lastBase); i >= 0 {
		message = "in " + message[i+len(lastBase):]
	}
	message = strings.ReplaceAll(message, kustomize.Resolved(folder), filepath.Clean(folder))
	return shortened(strings.Join(strings.Fields(message), " "), 600)
}

// alternatives returns the folders that are variants of one another: they give the same pool or workload,
// or take one from the same file, or stand side by side in a folder of overlays.
func alternatives(all []rendering) (folders []string) {
	first := map[string]string{} // folders, by what they give
	for _, r := range all {
		var marks []string
		if parent := filepath.Dir(kustomize.Resolved(r.folder)); filepath.Base(parent) == "overlays" {
			marks = append(marks, parent)
		}
		for _, obj := range r.objects {
			if obj.isPriced() {
				marks = append(marks, kustomize.Resolved(obj.file), key{obj.GetKind(), obj.GetNamespace(), obj.GetName()}.String())
			}
		}
		for _, mark := range marks {
			if other, taken := first[mark]; !taken {
				first[mark] = r.folder
			} else if other != r.folder {
				folders = append(folders, other, r.folder)
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// isPriced reports whether the object is a pool, or is counted as pods.
func (o renderedObject) isPriced() bool {
	k, known := kindsByName[o.GetKind()]
	if !known {
		return operator.New(o.GroupVersionKind().GroupKind()) != nil
	}
	_, isWorkload := workloadOf(k.New())
	return isWorkload || k.Name() == "NodePool"
}

// kustomizeFiles gives Kustomize each file as clean text, within the limits of any other file.
type kustomizeFiles struct {
	documents map[string][]*document // by resolved path
	usage     usage
}

func (f *kustomizeFiles) Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readAll(path, file)
	if err != nil {
		return nil, err
	}
	text := plainText(data)
	if isBinary(data, text) { // for a ConfigMap
		return data, nil
	}
	f.documents[kustomize.Resolved(path)], err = f.check(path, text)
	return []byte(text), err
}

func (f *kustomizeFiles) Check(path, text string) error {
	_, err := f.check(path, text)
	return err
}

// check leaves syntax errors to Kustomize, since a ConfigMap may be made from any text.
func (f *kustomizeFiles) check(path, text string) ([]*document, error) {
	s := &Set{usage: f.usage}
	defer func() { f.usage = s.usage }()
	docs := s.documents(path, text)
	if len(s.Problems) > 0 {
		return nil, s.Problems[0]
	}
	for _, doc := range docs {
		if p, pastLimit := s.checkYAML(doc); pastLimit {
			return nil, *p
		}
	}
	return docs, nil
}

// documentOf finds where a rendered object was written, so that a problem with it has a file and a line.
// An overlay may have added to its name.
func (f *kustomizeFiles) documentOf(obj renderedObject) *document {
	best, longest := document{line: 1}, -1
	for _, doc := range f.documents[kustomize.Resolved(obj.file)] {
		if name := doc.scalarAt("metadata.name"); doc.scalarAt("kind") == obj.GetKind() && strings.Contains(obj.GetName(), name) && len(name) > longest {
			best, longest = *doc, len(name)
		}
	}
	best.file = obj.file
	return &best
}
