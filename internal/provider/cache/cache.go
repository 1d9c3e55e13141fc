// Package cache keeps a cloud's answers, so that a provider does not ask again on every call.
package cache

import (
	"sync"
	"sync/atomic"
	"time"
)

// Value holds the last answer to one request. Its zero value is empty, and it is safe for concurrent use.
type Value[T any] struct {
	fetching sync.Mutex // guards key and askedAt, and is held during a fetch
	key      string
	askedAt  time.Time
	answer   atomic.Pointer[T]
}

// Get returns the answer, and fetches it first if it is maxAge old. Concurrent callers share one fetch.
// If the fetch fails, the error comes with the last answer, if there is one.
func (v *Value[T]) Get(now func() time.Time, maxAge time.Duration, fetch func() (T, error)) (T, error) {
	return v.GetFor(now, "", maxAge, fetch)
}

// GetFor is Get for a request that depends on key. An answer that was fetched for another key is dropped.
func (v *Value[T]) GetFor(now func() time.Time, key string, maxAge time.Duration, fetch func() (T, error)) (T, error) {
	oldest := now().Add(-maxAge)
	v.fetching.Lock()
	defer v.fetching.Unlock()
	if key != v.key {
		v.key = key
		v.answer.Store(nil)
	}
	if v.Known() && v.askedAt.After(oldest) {
		return v.Last(), nil
	}
	askedAt := now()
	answer, err := fetch()
	if err != nil {
		return v.Last(), err
	}
	v.askedAt = askedAt
	v.answer.Store(&answer)
	return answer, nil
}

// Update applies a known change to the answer. The answer's age stays the same.
func (v *Value[T]) Update(next func(T) T) {
	v.fetching.Lock()
	defer v.fetching.Unlock()
	v.answer.Store(new(next(v.Last())))
}

// Pointer returns the answer's address, or nil. Each new answer has a new address, so it serves as a version.
func (v *Value[T]) Pointer() *T { return v.answer.Load() }

// Known reports whether there is an answer.
func (v *Value[T]) Known() bool { return v.answer.Load() != nil }

// Last returns the answer, or the zero T if there is none. It does not wait for a fetch.
func (v *Value[T]) Last() (answer T) {
	if p := v.answer.Load(); p != nil {
		answer = *p
	}
	return answer
}
