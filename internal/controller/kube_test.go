package controller

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

func TestRemovingTheLastKnownAnnotationLeavesTheOthers(t *testing.T) {
	from := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7", Annotations: map[string]string{"joinery.sh/a": "1"}}}
	to := from.DeepCopy()
	clear(to.Annotations)
	patch, err := difference(from, to)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"metadata":{"annotations":{"joinery.sh/a":null},"resourceVersion":"7"}}`
	if got, _ := patch.Data(to); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAVersionThatGoesBackReplacesTheObject(t *testing.T) {
	at := func(version string) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}}
	}
	if !replaced(at("100"), at("99")) || replaced(at("99"), at("100")) || replaced(at("99"), at("99")) {
		t.Error("want only a lower version to replace")
	}
}

func TestClaimsAreFirstListedAsTheyAreNow(t *testing.T) {
	versions := make(chan string, 1)
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
			versions <- options.ResourceVersion
			return &v1.NodeClaimList{}, nil
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			if options.SendInitialEvents != nil {
				return nil, apierrors.NewBadRequest("this server cannot stream a listing")
			}
			return watch.NewFake(), nil
		},
	}
	go newInformer(source, &v1.NodeClaim{}, 0, nil).RunWithContext(t.Context())
	if got := <-versions; got != "" {
		t.Errorf("listed at version %q, which a cache may answer", got)
	}
}
