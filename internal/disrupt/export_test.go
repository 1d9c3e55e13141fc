package disrupt

import (
	"github.com/joinery-sh/joinery/internal/action"
	"github.com/joinery-sh/joinery/internal/cluster"
)

// The tests drive this package together with package search, which imports it. So they are external, and get these.

const (
	DrainStartTimeout   = drainStartTimeout
	RolloutStopDuration = rolloutStopDuration
	HashVersion         = hashVersion
)

var (
	StampOf   = stampOf
	Marked    = marked
	Detached  = detached
	HostNames = hostNames
)

func (v *View) Detach(hosts []*cluster.Host) []action.Action {
	return v.policy.successors.detach(hosts)
}
