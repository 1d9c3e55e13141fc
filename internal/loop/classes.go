package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/joinery-sh/joinery/api/v1"
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/catalog"
	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/node/lifecycle"
	"github.com/joinery-sh/joinery/internal/provider"
)

const (
	resolveEvery        = time.Minute
	resolveUnreadyEvery = 15 * time.Second
	// resolveWait is how long planning waits for a new or edited class, lest its pods go to a lighter pool.
	resolveWait = 10 * time.Second
)

// classState is one node class, and what the cloud last said of it.
type classState struct {
	stored     v1.NodeClass // nil if the provider has no class objects
	editedAt   time.Time
	resolution *provider.Resolution
	resolvedAt time.Time
	failure    error // of the last call, while there is no resolution of this generation
	learned    catalog.Measurements
}

// current reports whether the resolution is of the stored generation.
func (c *classState) current() bool {
	return c.resolution != nil && (c.stored == nil || c.resolution.Class.GetGeneration() == c.stored.GetGeneration())
}

func classSubject(ref v1.NodeClassReference) string {
	return strings.ToLower(ref.Kind) + "/" + ref.Name
}

func (l *Loop) observeClass(class v1.NodeClass) {
	ref := class.Reference()
	c := l.classes[ref]
	switch {
	case c == nil || c.stored.GetUID() != class.GetUID():
		c = &classState{editedAt: l.clock()}
		l.classes[ref] = c
	case !newer(class, c.stored):
		return
	case class.GetGeneration() != c.stored.GetGeneration():
		c.editedAt, c.resolvedAt, c.learned = l.clock(), time.Time{}, nil
	case !maps.Equal(class.GetAnnotations(), c.stored.GetAnnotations()):
		c.resolvedAt = time.Time{}
	}
	c.stored = class
	l.publishClass(ref)
}

func (l *Loop) forgetClass(ref v1.NodeClassReference) {
	delete(l.classes, ref)
	l.forgetSubject(classSubject(ref))
	l.state.DeleteClass(ref)
	l.version++
}

func (l *Loop) classRefs() []v1.NodeClassReference {
	return slices.SortedFunc(maps.Keys(l.classes), func(a, b v1.NodeClassReference) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group))
	})
}

func (l *Loop) resolveClasses() {
	if l.classKind == nil {
		l.inventClasses()
	}
	l.expireShortages()
	for _, ref := range l.classRefs() {
		c := l.classes[ref]
		every := resolveEvery
		if notReady(ref, c) != "" {
			every = resolveUnreadyEvery
		}
		switch {
		case !l.free(classSubject(ref)):
		case c.stored != nil && c.stored.GetDeletionTimestamp() != nil && !l.inUse(ref):
			l.releaseClass(ref, c.stored)
		case l.due(c.resolvedAt.Add(every)):
			l.resolveClass(ref, c)
		}
	}
}

// inventClasses stands in for class objects where the provider has none.
func (l *Loop) inventClasses() {
	invent := func(ref v1.NodeClassReference) {
		if l.classes[ref] == nil {
			l.classes[ref] = &classState{editedAt: l.clock()}
			l.publishClass(ref)
		}
	}
	s := l.Snapshot()
	for _, pool := range s.Pools {
		invent(pool.Spec.Template.Spec.NodeClassRef)
	}
	for _, h := range s.Hosts {
		if h.Claim != nil && h.Pool() == "" {
			invent(h.Claim.Spec.NodeClassRef)
		}
	}
}

func (l *Loop) resolveClass(ref v1.NodeClassReference, c *classState) {
	stored := c.stored
	c.resolvedAt = l.clock()
	l.start(classSubject(ref), "resolve", func(ctx context.Context) func() error {
		resolution, err := l.cloud.Resolve(ctx, stored)
		var written outcome
		if err == nil && stored != nil && !l.settings.DryRun {
			written = carryOut(ctx, l.kube, []action.Action{action.Update{From: stored, To: resolution.Class}})
		}
		return func() error {
			if l.classes[ref] != c {
				return nil
			}
			if c.failure = err; err == nil {
				unchanged := c.current() && stored == nil && resolution.Catalog == c.resolution.Catalog
				if c.resolution = &resolution; unchanged {
					return nil
				}
			}
			l.absorb(written)
			l.publishClass(ref)
			if err = cmp.Or(err, written.err); err != nil {
				c.resolvedAt = time.Time{}
			}
			return err
		}
	})
}

func (l *Loop) inUse(ref v1.NodeClassReference) bool {
	return slices.ContainsFunc(l.Snapshot().Hosts, func(h *cluster.Host) bool {
		return h.Claim != nil && h.Claim.Spec.NodeClassRef == ref
	})
}

func (l *Loop) releaseClass(ref v1.NodeClassReference, class v1.NodeClass) {
	finalizer := ref.Group + "/termination"
	if l.settings.DryRun || !slices.Contains(class.GetFinalizers(), finalizer) {
		return
	}
	l.start(classSubject(ref), "release", func(ctx context.Context) func() error {
		written := outcome{err: l.cloud.Release(ctx, class)}
		if written.err == nil {
			written = carryOut(ctx, l.kube, []action.Action{lifecycle.Unfinalize(class, finalizer)})
		}
		return func() error {
			l.absorb(written)
			if written.err == nil && l.classes[ref] != nil && l.classes[ref].stored.GetUID() == class.GetUID() && len(class.GetFinalizers()) == 1 {
				l.departed[class.GetUID()] = l.clock()
				l.forgetClass(ref)
			}
			return written.err
		}
	})
}

// publishClass puts a class into the state, with its catalogue corrected by experience.
func (l *Loop) publishClass(ref v1.NodeClassReference) {
	c := l.classes[ref]
	class := cluster.Class{Object: c.stored, NotReady: notReady(ref, c)}
	if c.current() && c.stored != nil && c.stored.GetDeletionTimestamp() == nil {
		class.Object = c.resolution.Class
	}
	if c.resolution != nil && c.resolution.Catalog != nil {
		shortages := slices.DeleteFunc(slices.Collect(maps.Keys(l.shortages)), func(s catalog.Shortage) bool {
			return s.NodeClass != "" && s.NodeClass != ref.Name
		})
		class.Catalog = c.resolution.Catalog.Corrected(c.learned).Without(shortages)
	}
	l.state.SetClass(ref, class)
	l.version++
}

func notReady(ref v1.NodeClassReference, c *classState) string {
	name := ref.Kind + " " + ref.Name
	switch {
	case c.stored != nil && c.stored.GetDeletionTimestamp() != nil:
		return name + " is being deleted"
	case !c.current() && c.failure != nil:
		return clip(fmt.Sprintf("%s could not be looked up in the cloud: %v", name, c.failure))
	case !c.current():
		return name + " is being looked up in the cloud"
	}
	if c.stored != nil {
		conditions := c.resolution.Class.StatusConditions()
		if !conditions.IsTrue(v1.ConditionReady) {
			return clip(name + " is not Ready: " + faults(conditions))
		}
	}
	if c.resolution.Catalog == nil {
		return name + " can launch no instance type"
	}
	return ""
}

func faults(conditions v1.Conditions) string {
	var parts []string
	for _, c := range conditions {
		if c.Type != v1.ConditionReady && c.Status == metav1.ConditionFalse {
			parts = append(parts, c.Type+": "+c.Message)
		}
	}
	if ready := conditions.Get(v1.ConditionReady); len(parts) == 0 && ready != nil {
		return ready.Message
	}
	return strings.Join(parts, "; ")
}

// classesSettled reports whether every class has been looked up, has failed to be, or has been waited for long enough.
func (l *Loop) classesSettled() bool {
	settled := true
	for _, c := range l.classes {
		if !c.current() && c.failure == nil && !l.due(c.editedAt.Add(resolveWait)) {
			settled = false
		}
	}
	return settled
}
