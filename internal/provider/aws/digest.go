package aws

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// digest identifies plain data by its content.
func digest(values ...any) string {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode(values); err != nil {
		panic(err) // only for a channel, a function or a NaN
	}
	return hex.EncodeToString(hash.Sum(nil)[:10])
}
