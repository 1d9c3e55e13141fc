package redact

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// forms are secrets that can be told by their form alone.
var forms = []pattern{
	newPattern("eyJ", `\b(eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?)`, nil), // JSON web token
	newPattern("PRIVATE KEY", `-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----((?:[A-Za-z0-9+/= ]|\\+[nr]){16,})`, nil),
	newPattern("k8s-aws-v1.", `k8s-aws-v1\.([\w-]{16,})`, nil),
	newPattern("AKIA,ASIA", `\b(A[KS]IA[A-Z0-9]{16})\b`, nil),                                          // AWS access key id
	newPattern("Q~", `([\w.~-]{3}\dQ~[\w.~-]{30,})`, nil),                                              // Entra client secret
	newPattern("$1$,$2,$5$,$6$,$y$,$a", `(\$(?:[156y]|2[abxy]|apr1|argon2\w+)\$[\w./$=,+]{16,})`, nil), // password hash
	newPattern("K10", `\bK10[0-9a-f]{64}::\w+:(\w+)`, nil),                                             // k3s token
	newPattern(".atlasv1.", `(\w+\.atlasv1\.[\w-]+)`, nil),                                             // Terraform token
}

// Most vendors' tokens are found for being long and random. Those with these prefixes are found even if they are
// short, cut off or in one case.
var (
	tokenPrefixes = strings.Fields(`tskey- glpat- glrt- gldt- glptt- glsa_ github_pat_ ghp_ gho_ ghu_ ghs_ ghr_ dckr_pat_ xoxa- xoxb- xoxp- xoxr- xoxs-
		sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sk-proj- sk-ant- sk-svcacct- AIza ya29. GOCSPX- hvs. hvb. dop_v1_ doo_v1_ shpat_ shpss_
		AGE-SECRET-KEY- NRAK- NRII- PMAK- sntrys_ sntryu_ lin_api_ pypi-Ag SG. dp.st. dp.pt. pscale_ SWMTKN-`)
	// ambiguousPrefixes also start ordinary names, so what follows must look generated.
	ambiguousPrefixes = strings.Fields(`sk- key- npm_ hf_ glc_ pul- xapp- dapi rubygems_ sbp_`)
)

func hideByForm(line string, depth int) string {
	for _, p := range forms {
		line = p.hide(line)
	}
	const shortestToken = 16
	line = hideEncoded(line, depth)
	out := editor{text: line}
	encoded := 0 // where the last run of base64 ends. One that holds text has been redacted inside.
	for at := 0; at < len(line); at++ {
		if at >= encoded && isBase64(line[at]) {
			encoded = skip(line, at, isBase64)
			if run := line[at:encoded]; len(run) >= shortestKey && isEncodedText(run) {
				at = encoded
				continue
			}
		}
		end := skip(line, at, isNameByte)
		word := strings.TrimRight(line[at:end], ".")
		if len(word) >= shortestToken && isToken(word) && !isInARN(line[:at]) {
			out.hide(span{at, at + len(word)})
		}
		at = end
	}
	return out.String()
}

// isEncodedText reports whether a run of base64, perhaps after NAME=, decodes to text.
func isEncodedText(run string) bool {
	body := strings.TrimRight(run, "=")
	body = body[strings.LastIndexByte(body, '=')+1:]
	data, _ := base64.RawStdEncoding.DecodeString(body)
	return len(body) >= shortestKey && (utf8.Valid(data) || bytes.HasPrefix(data, []byte("-----BEGIN CERT")))
}

const (
	shortestKey        = 40                     // an AWS secret access key
	encodedCertificate = "LS0tLS1CRUdJTiBDRVJU" // how one starts in base64
)

// isInARN reports whether text ends inside an ARN, where generated names are common.
func isInARN(text string) bool {
	const longestARN = 300
	text = text[max(0, len(text)-longestARN):]
	return strings.Contains(text[strings.LastIndexAny(text, " \t\"',;&")+1:], "arn:aws")
}

func isToken(word string) bool {
	if bootstrapToken.MatchString(word) {
		return has(word[tokenIDLength:], isDigit) && has(word[tokenIDLength:], isLetter)
	}
	starts := func(prefix string) bool { return strings.HasPrefix(word, prefix) }
	if slices.ContainsFunc(tokenPrefixes, starts) && (has(word, isDigit) || has(word, isUpper)) ||
		slices.ContainsFunc(ambiguousPrefixes, starts) && looksGenerated(word) {
		return true
	}
	if !has(word, isUpper) || !has(word, isLower) || strings.HasPrefix(word, encodedCertificate) {
		return false // ids and digests are in one case
	}
	const shortestRun, shortestWord = 20, 32
	longest := ""
	for at := 0; at < len(word); at++ {
		end := skip(word, at, isAlphanumeric)
		if end-at > len(longest) {
			longest = word[at:end]
		}
		at = end
	}
	return len(longest) >= shortestRun && isRandom(longest) ||
		len(word) >= shortestWord && !strings.Contains(word, ".") && isRandom(word)
}

// isRandom reports whether text often switches between capitals and small letters, and is not mostly words.
func isRandom(text string) bool {
	if !has(text, isUpper) || !has(text, isLower) {
		return false
	}
	caseChanges := 0
	for i := 1; i < len(text); i++ {
		if isLetter(text[i]) && isLetter(text[i-1]) && isUpper(text[i]) != isUpper(text[i-1]) {
			caseChanges++
		}
	}
	return caseChanges*8 >= len(text) && outsideWords(text)*10 >= len(text)*6
}

// A bootstrap token is a public id, a dot and a secret. Its mask keeps that form, which rules check.
const (
	tokenIDLength = 6
	tokenMask     = "xxxxxxxxxxxxxxxx"
)

var bootstrapToken = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

func maskFor(value string) string {
	if bootstrapToken.MatchString(value) {
		return value[:tokenIDLength+1] + tokenMask
	}
	return Mask
}

func isMasked(value string) bool { return value == maskFor(value) }

// hideEncoded redacts base64 text in place, and hides base64 that is not text: keys, session tokens, compressed user data.
func hideEncoded(line string, depth int) string {
	return replaceRuns(line, isBase64, shortestKey, func(before, run string) string {
		body := strings.TrimRight(run, "=")
		name := body[:strings.LastIndexByte(body, '=')+1] // as in USERDATA=...
		body = body[len(name):]
		if len(body) < shortestKey || !has(body, isUpper) || !has(body, isLower) || isInARN(before) {
			return run
		}
		data, _ := base64.RawStdEncoding.DecodeString(body) // one that is cut off still gives its start
		switch {
		case bytes.HasPrefix(data, []byte("-----BEGIN CERT")) && !bytes.Contains(data, []byte("PRIVATE KEY")):
			return run
		case bytes.HasPrefix(data, []byte("-----BEGIN")), depth >= maxDepth:
			return name + Mask
		case utf8.Valid(data) && bytes.ContainsAny(data, " \n{"): // a document, and not user:password or a token
			if redacted := redact(string(data), depth+1); redacted != string(data) {
				return name + base64.StdEncoding.EncodeToString([]byte(redacted))
			}
			return run
		case !utf8.Valid(data) && isWords(body):
			return run
		}
		return name + Mask
	})
}

var word = regexp.MustCompile(`(?:^|[A-Z/_-])[a-z]{3,}`)

// outsideWords counts the bytes that are not part of something like a word.
func outsideWords(text string) int {
	n := len(text)
	for _, found := range word.FindAllString(text, -1) {
		if strings.ContainsAny(found, "aeiouAEIOU") || strings.HasPrefix(found, "/") {
			n -= len(found)
		}
	}
	return n
}

// isWords tells a path or a CamelCase name from random base64, in which about 4 characters in 10 are capitals.
func isWords(text string) bool {
	capitals := 0
	for _, c := range []byte(text) {
		if isUpper(c) {
			capitals++
		}
	}
	return capitals*7 < len(text) || outsideWords(text)*2 < len(text)
}

// replaceRuns replaces each run of at least shortest bytes that belong. replace also gets the text before the run.
func replaceRuns(line string, belongs func(byte) bool, shortest int, replace func(before, run string) string) string {
	out := editor{text: line}
	for at := 0; at < len(line); at++ {
		run := span{at, skip(line, at, belongs)}
		if run.to-run.from >= shortest {
			out.replace(run, replace(line[:at], run.of(line)))
		}
		at = run.to
	}
	return out.String()
}
