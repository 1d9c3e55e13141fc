package breaker

import "time"

const (
	// slowBoot is what a Windows, GPU or metal machine is given until the pool shows its own pace.
	slowBoot = 10 * time.Minute
	// leastSilence is the least that a node with no diagnosis is given.
	leastSilence = 5 * time.Minute
	// longestReplacement is how long a node stays closed for a replacement of which nothing is known.
	longestReplacement = 10 * time.Minute
)

// Patience is how long after its launch a node counts as stalled; zero if only its timeout can say so.
// grace is the least that any node is given. slow marks a kind of machine that is slow to boot.
func (h History) Patience(grace time.Duration, diagnosed, slow bool) time.Duration {
	boot := time.Duration(h.BootSeconds) * time.Second
	switch {
	case diagnosed && slow:
		return max(grace, boot*3/2, slowBoot)
	case diagnosed:
		return max(grace, boot*3/2)
	case slow || !h.Joined || boot == 0:
		return 0
	}
	return max(grace, 3*boot, leastSilence)
}

// ReplacementPatience is how long after its creation a move's replacement counts as stalled at the latest, so that the
// move is undone. It is zero for a kind of machine that is slow to boot: its moves would then never finish.
func (h History) ReplacementPatience(slow bool) time.Duration {
	if slow {
		return 0
	}
	return max(longestReplacement, time.Duration(h.BootSeconds)*time.Second*3/2)
}
