package plan

import "math"

// raise is the fix for pods that a limit or a quota holds back.
type raise struct {
	allowance     int
	taken, charge int64   // what is used or planned, and what one more node adds
	nodesPerPod   float64 // the share of that node which one pod takes
	write         func(amount int64) string
	before, after string // the words around the amount
}

// fix names an amount that is enough for one more node, and one for the whole of the charges that are wanted.
// That is an estimate, since the pods may go on other types.
func (x *raise) fix(wanted float64) string {
	nodes := math.Ceil(wanted/float64(x.charge) - 1e-9)
	one, all := x.write(x.taken+x.charge), x.write(x.taken+int64(min(nodes*float64(x.charge), 1<<62)))
	if nodes <= 1 || one == all {
		return x.before + " to " + one + " or more" + x.after
	}
	return x.before + " to about " + all + " for all the pods that it holds back, or to " + one + " for one more node" + x.after
}

// raising notes that a raise would let the pods have nodes of an offer, and returns the fix for one such node.
func (e *explainer) raising(o *offer, x raise) string {
	x.nodesPerPod = 1
	if g := e.group; g.left > 0 {
		x.nodesPerPod /= float64(max(e.r.maxByHostRules(&e.r.emptyLoad, nil, g, e.constraints, g.size.Times(o.room, math.MaxInt32)), 1))
	}
	e.raise = &x
	return x.fix(0)
}

// raiseForAll rewrites the fixes of the refusals at a limit, once it is known how many pods wait for each.
func (r *run) raiseForAll(refusals []Refusal) {
	for i, x := range r.explain.raises {
		refusals[i].Fix = x.fix(r.explain.wanted[x.allowance])
	}
}
