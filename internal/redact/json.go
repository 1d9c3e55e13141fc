package redact

import "encoding/json"

// JSON returns an encoded document with each of its strings made [Safe]. It suits documents of
// our own, whose keys say nothing about secrets and whose numbers and layout must stay as they are.
func JSON(document []byte) []byte {
	out := editor{text: string(document)}
	for at := 0; at < len(out.text); at++ {
		if out.text[at] != '"' {
			continue
		}
		quoted := span{at, min(closingQuote(out.text, at)+1, len(out.text))}
		at = quoted.to - 1
		var text string
		if json.Unmarshal(document[quoted.from:quoted.to], &text) != nil {
			continue
		}
		if safe := Safe(text); safe != text {
			out.replace(quoted, quote(safe))
		}
	}
	return []byte(out.String())
}
