package redact

import (
	"regexp"
	"slices"
	"strings"
)

// A secrecy says what a name tells about its value.
type secrecy int

const (
	public    secrecy = iota
	ambiguous         // as "key", which is also a label's: the value is hidden if it looks generated
	secret
	password // a secret that a person may have chosen, so it can look like any word
)

// Names are read as words, so that DB_PASSWORD_2, dbPassword and --db-password are alike.
var (
	// These also count at the end of a longer word, as in PGPASSWORD.
	passwordEndings = []string{"password", "passwd", "passphrase", "passcode", "pass", "pwd", "pw"}
	secretEndings   = []string{"secret", "token", "credential", "connectionstring", "dockerconfigjson", "dockercfg"}

	// These are too short or too common to count inside a word.
	passwordWords = setOf("pword pswd passw psw")
	secretWords   = setOf("auth authorization cred psk sig signature cookie salt pepper pin pat sas jwt otp totp bearer mnemonic connstr masterauth encrypt")
	// These are often a URL or the name of a licence.
	ambiguousWords = setOf("license licence dsn webhook session seed hash")

	// secretPairs are two words that name a secret together.
	secretPairs = setOf("connection+string conn+str conn+string activation+code access+code auth+code recovery+code secret+id " +
		"key+data key+material key+base key+pem auth+header secret+string secret+binary")

	// descriptions, as the last word, make a name say something about a secret instead of holding it.
	descriptions = setOf("name namespace file filename path dir directory ref reference id uid uuid guid arn url uri endpoint host port server address " +
		"type kind mode method provider source class policy version format algorithm length size count limit " +
		"ttl expiration expiry expires expire at second minute hour day duration lifetime period timeout interval age time timestamp " +
		"enabled disabled required optional create audience issuer scope region user username login email role account group " +
		"helper stdin prompt status state reason message error description selector label annotation sha digest commit checksum image")

	// publicKeys, before "key", make it the key of a map or a public one.
	publicKeys = setOf("topology label taint toleration annotation tag selector match field map config configmap sort partition " +
		"cache object idempotency lock queue group node pod resource public pub authorized kms gpg has missing invalid duplicate")

	// notSecrets read like the name of a secret, but refer to one or are needed to follow a request.
	notSecrets = []string{
		"clienttoken", "nexttoken", "continuationtoken", "idempotencytoken", "skiptoken", "httptoken",
		"existingsecret", "pullsecret", "mountablesecret", "awsauth", "oldpwd", "bypass", "compass",
	}
)

// wordsOf splits a name at punctuation, digits and changes of case. The words are lower case and singular.
func wordsOf(name string, words []string) []string {
	lower := strings.ToLower(name)
	if len(lower) != len(name) {
		name = lower
	}
	for at := 0; at < len(name); {
		if !isLetter(name[at]) {
			at++
			continue
		}
		capitals := skip(name, at, isUpper)
		end := skip(name, capitals, isLower)
		if capitals-at > 1 && end-capitals > 1 {
			end = capitals - 1 // as in APIKey
		}
		word := lower[at:end]
		if len(word) > 3 && word[len(word)-1] == 's' && !strings.HasSuffix(word, "ss") && word != "status" && word != "expires" {
			word = word[:len(word)-1]
		}
		words, at = append(words, word), end
	}
	return words
}

func isDescription(name string) bool {
	words := wordsOf(name, nil)
	return len(words) > 0 && descriptions[words[len(words)-1]]
}

// isVariable reports whether a name is written like an environment variable.
func isVariable(name string) bool {
	return len(name) > 2 && all(name, func(c byte) bool { return isUpper(c) || isDigit(c) || c == '_' }) && !isDigit(name[0])
}

func secrecyOf(name string) secrecy {
	const longestName = 128
	if len(name) > longestName {
		name = name[len(name)-longestName:]
	}
	name = name[strings.LastIndexByte(name, '/')+1:]
	var buffer [8]string
	words := wordsOf(name, buffer[:0])
	if len(words) == 0 {
		return public
	}
	last := len(words) - 1
	if last == 0 && words[0] == "content" { // of a file in Talos or cloud-init config, which can be anything
		return secret
	}
	for i := range last {
		if secretPairs[words[i]+"+"+words[i+1]] && (i+1 == last || !descriptions[words[last]]) {
			return secret
		}
	}
	if descriptions[words[last]] {
		return public
	}
	if isVariable(name) && (words[last] == "license" || words[last] == "licence") {
		return secret
	}
	level := public
	for i := range words {
		own := secrecyOfWord(words, i)
		if i < last && own == secret && !isVariable(name) {
			own = ambiguous // as token-service, which is more likely to name an object
		}
		if i < last && secretWords[words[i]] {
			own = min(own, ambiguous)
		}
		level = max(level, own)
	}
	if level == public && isVariable(name) {
		return ambiguous
	}
	return level
}

func secrecyOfWord(words []string, i int) secrecy {
	word, before := words[i], ""
	if i > 0 {
		before = words[i-1]
	}
	endsWith := func(ending string) bool { return strings.HasSuffix(word, ending) }
	var level secrecy
	switch {
	case passwordWords[word], slices.ContainsFunc(passwordEndings, endsWith):
		level = password
	case secretWords[word], slices.ContainsFunc(secretEndings, endsWith):
		level = secret
	case ambiguousWords[word]:
		return ambiguous
	case !endsWith("key"):
		return public
	case word == "key" && before == "", publicKeys[before], publicKeys[strings.TrimSuffix(word, "key")]:
		return ambiguous
	default:
		return secret
	}
	if slices.ContainsFunc(notSecrets, func(name string) bool { return strings.HasSuffix(before+word, name) }) {
		return public
	}
	return level
}

// isSecret reports whether a value is to be hidden, given its name and that name's secrecy.
func isSecret(name string, level secrecy, value string) bool {
	switch {
	case level == public, isPlaceholder(value):
		return false
	case level == ambiguous:
		return looksGenerated(value)
	case level == password && name != "PWD":
		return true
	case strings.EqualFold(name, "secret") && objectName.MatchString(value), len(value) < 4 && all(value, isDigit):
		return false
	}
	return !reference.MatchString(value) || looksGenerated(value)
}

var (
	objectName = regexp.MustCompile(`^[a-z][a-z0-9-]*/[a-z][a-z0-9.-]*$`)
	// reference matches a path, a file, an ARN, the key of a label, and the value and effect of a taint.
	reference = regexp.MustCompile(`^(?:(?:\.{0,2}|~)(?:/[a-z.][\w.-]*)+/?|[\w./-]+\.(?:ya?ml|json|pem|key|crt|txt)|` +
		`arn:aws\S+|(?:[a-z0-9-]+\.)+[a-z]+/[\w.-]+|[\w.-]*:(?:Prefer)?No(?:Schedule|Execute),?)$`)

	placeholder = regexp.MustCompile(`^(?:` +
		`[|>][-+0-9]{0,2}|[{\[(<]|\{\}|\[\]|\*+|\.\.\.|~|` + // the start of a structure, or nothing
		`\$[A-Z_][A-Z0-9_]*|\$\{[\w.]+\}|\$\([a-zA-Z_][\w-]*(?:[ )].*)?|\$?\{\{.*\}\}|` + // a variable, a command's output or a template
		`<[a-z _-]+>|<[A-Z _-]+>|<set to the key .*|\(sensitive(?: value)?\)|\(known after apply\)|\d+ bytes|` + // what tools print instead
		`(?i:true|false|yes|no|on|off|null|nil|none|enabled|disabled|required|optional|\[?redacted\]?)|` +
		`(?:[A-Z]+_)*(?:VALUE|TOKEN|PASSWORD|SECRET|KEY|NAME)` + // a word for the reader to replace
		`)$`)
)

// isPlaceholder reports whether a value is empty, a switch, already hidden, or stands for one that is elsewhere.
func isPlaceholder(value string) bool {
	return value == "" || value == Mask || placeholder.MatchString(value)
}

// looksGenerated reports whether a value is more like a key than like a name, a number or an address.
func looksGenerated(value string) bool {
	if strings.ContainsAny(value, " :") || strings.HasPrefix(value, encodedCertificate) {
		return false
	}
	if len(value) >= 24 && strings.HasSuffix(value, "=") && all(value, isBase64) {
		return true
	}
	for at := 0; at < len(value); at++ {
		end := skip(value, at, isAlphanumeric)
		run := value[at:end]
		mixed := has(run, isUpper) && has(run, isLower)
		// The ids of AWS's resources have 17 hexadecimal digits.
		if has(run, isDigit) && has(run, isLetter) && (mixed && len(run) >= 10 && !isCamelCase(run) || !mixed && len(run) >= 16 && (at == 0 || len(run) != 17)) {
			return true
		}
		at = end
	}
	return false
}

var camelCase = regexp.MustCompile(`^[a-z]*(?:[A-Z]+[a-z]{2,}\d*|[A-Z]+[a-z]?\d+)+[A-Z]*$`)

func isCamelCase(text string) bool { return camelCase.MatchString(text) && isWords(text) }
