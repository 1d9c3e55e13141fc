package nodepool

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"strconv"

	v1 "github.com/joinery-sh/joinery/api/v1"
)

// Configuration identifies what a new node of the pool is made from. class may be nil.
// It decides only what past joins and failures still say; drift has a hash of its own.
func Configuration(pool *v1.NodePool, class v1.NodeClass) string {
	hash := fnv.New64a()
	if template, err := json.Marshal(pool.Spec.Template); err == nil {
		hash.Write(template)
	}
	if class != nil {
		hash.Write(fmt.Appendf(nil, "%s/%d", class.GetUID(), class.GetGeneration()))
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}
