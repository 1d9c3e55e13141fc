package redact

// Clip returns the text with its secrets hidden, and cut to at most so many characters.
// It hides before it cuts, since the start of a secret might no longer be recognised.
func Clip(text string, most int) string {
	text = Text(text)
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}
