package redact

import (
	"regexp"
	"slices"
	"strings"
)

// A pattern finds a secret by what is around it. Its one group is the secret, perhaps in quotes.
type pattern struct {
	hints  []string // it is tried only on lines that hold one of these
	regexp *regexp.Regexp
	accept func(value string) bool // nil accepts all but placeholders
}

// In a pattern, ARG is the argument that is secret, and "…" is the rest of the same command.
var patternWords = strings.NewReplacer(
	"ARG", `("[^"]*"|'[^']*'|[^\s"'-][^\s"']*)`,
	"…", `(?:[^|;&]*?\s)??`,
)

// newPattern takes hints that are separated by commas.
func newPattern(hints, text string, accept func(string) bool) pattern {
	return pattern{strings.Split(hints, ","), regexp.MustCompile(patternWords.Replace(text)), accept}
}

// commands take a secret without a name that says so.
var commands = []pattern{
	newPattern(" -p", `\b(?:login|sshpass|mongo\w*|useradd|usermod|subscription-manager)\s…-p[\s=]*ARG`, nil),
	newPattern("mysql,mariadb", `\b(?:mysql|mariadb)\w*\s…-pARG`, nil),
	newPattern("-p ", `(?:^|\s)-p\s+ARG`, func(v string) bool { return looksGenerated(v) && !strings.ContainsAny(v, "/{") }),
	newPattern("redis-cli", `\bredis-cli\s…-a\s+ARG`, nil),
	newPattern("ldap", `\bldap\w+\s…-w\s*ARG`, nil),
	newPattern("ipmitool,sqlcmd,zip ", `\b(?:ipmitool|sqlcmd|zip|unzip)\s…-P\s*ARG`, nil),
	newPattern("htpasswd", `\bhtpasswd\s+-\w*b\w*\s+(?:\S+\s+){1,2}ARG\s*(?:$|[|;&>)])`, nil),
	newPattern("pass:", `\s-pass\w*\s+["']?pass:([^\s"']+)`, nil),
	newPattern("-code", `register\b…--?code[\s=]+ARG`, nil),
	newPattern("vault ", `\bvault (?:login|operator unseal)\s+ARG`, looksChosen),
	newPattern("--value", `\b(?:put-parameter|secret set)\s…--value[\s=]+ARG`, nil),
	newPattern("--from-literal", `--from-literal[\s=]+[\w.-]+=ARG`, nil),
	newPattern("--from-literal", `--from-literal[\s=]+["'][\w.-]+=([^"']+)`, nil),
	newPattern("net user", `\bnet user\s+\S+\s+ARG`, func(v string) bool { return v[0] != '/' }),
	newPattern("SecureString", `ConvertTo-SecureString\s+(?:-String\s+)?ARG`, nil),
	newPattern("IDENTIFIED,identified,PASSWORD '", `(?:(?i:identified by)|PASSWORD)\s+('[^']*')`, nil),

	// A user and a password in one argument.
	newPattern("-u,u ,-U,-proxy-user,creds",
		`(?:^|\s)(?:-[a-zA-Z]{0,4}u|-U|--user|--proxy-user|--[a-z-]*creds)[\s=]*(?:"[\w.@\\$-]*:([^"]+)"|'[\w.@\\$-]*:([^']+)'|[\w.@\\$-]*:([^\s"']+))`,
		func(v string) bool {
			return !all(v, isDigit) && !strings.HasPrefix(v, "//") && !kubernetesUser.MatchString(v)
		}),
	newPattern("chpasswd", `\b(?:echo|printf)\s+(?:-\w+\s+)?["']?[\w.$-]+:(.+?)["']?\s*\|\s*(?:sudo\s+)?\S*chpasswd`, nil),
	newPattern("chpasswd", `\bchpasswd\s…<<<\s*["']?[\w.$-]+:([^"']+)`, nil),

	// A secret on standard input, or written to a file that is named for it.
	newPattern("stdin,passwd,with-token", `\b(?:echo|printf)\s+(?:-\w+\s+)?ARG\s*\|[^|;&]*(?:-stdin|--with-token|\bpasswd)\b`, nil),
	newPattern("echo ,printf ",
		`\b(?:echo|printf)\s+(?:-\w+\s+)?ARG\s*(?:>|\|\s*(?:sudo )?tee)\s*\S*(?i:token|secret|password|[._/-]key)(?:\.txt)?(?:[\s"']|$)`, nil),

	// A name and a value with only space between them, as in .netrc.
	newPattern("password", `\b(?:login|machine)\s+\S+\s+password\s+ARG`, nil),
	newPattern("pass,auth", `^\s*(?:password|requirepass|masterauth)\s+ARG\s*$`, looksChosen),
	newPattern("assword ,assphrase ", `\b[Pp]ass(?:word|phrase)\s+(?:(?:is|was|to)\s+)?ARG`, looksChosen),
	newPattern("oken ,ecret ,key ",
		`\b(?:[Tt]oken|[Ss]ecret|(?:api)?key)\s+(?:is\s+)?ARG`, func(v string) bool { return all(v, isAlphanumeric) && looksGenerated(v) }),
	newPattern("earer ", `\b[Bb]earer\s+([\w.~+/-]{8,}=*)`, func(v string) bool { return !all(v, isLower) }),
	newPattern("Basic ", `\bBasic\s+([A-Za-z0-9+/]{12,}=*)`, func(v string) bool { return !isWords(v) }),
	newPattern("ookie: ", `\b[Cc]ookie: ([\w.-]+=[^"'\\\r]+)`, nil),

	// A name and a value that are each the value of something else.
	newPattern("alue=", `(?i)(?:name|key)=["']?[\w./-]*(?:password|passwd|secret|token|api_?key)["']?[\s,]+\w*value=("[^"]*"|'[^']*'|[^\s"',]+)`, nil),

	newPattern("| ", `\|\s*[\w.-]*(?i:password|passwd|_pass|secret|token)\s*\|\s*([^\s|]+)\s*\|`, looksChosen), // a row in Markdown

	// The path of a webhook's URL is its secret.
	newPattern("WEBHOOK,ebhookU,ebhook_u", `(?i:webhook(?:_?url)?)["']?\s*[:=]\s*["']?https://[\w.-]+/([^\s"']+)`, nil),
	newPattern("hooks.slack.com,/webhook", `(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|office\.com/webhook\w*)/([\w/@-]+)`, nil),
}

// kubernetesUser matches what follows "system:" in the name of a user.
var kubernetesUser = regexp.MustCompile(`^(?:node|serviceaccount|bootstrap):|^(?:anonymous|admin|kube-[a-z-]+)$`)

func hideInCommands(line string) string {
	for _, p := range commands {
		line = p.hide(line)
	}
	return hideInAddresses(line)
}

// hide takes the secret from the last group that matched.
func (p pattern) hide(line string) string {
	if !slices.ContainsFunc(p.hints, func(hint string) bool { return strings.Contains(line, hint) }) {
		return line
	}
	out := editor{text: line}
	for _, match := range p.regexp.FindAllStringSubmatchIndex(line, -1) {
		for match[len(match)-1] < 0 {
			match = match[:len(match)-2]
		}
		value := unquoted(line, span{match[len(match)-2], match[len(match)-1]})
		if text := value.of(line); !isPlaceholder(text) && !strings.HasPrefix(text, Mask) && (p.accept == nil || p.accept(text)) {
			out.hide(value)
		}
	}
	return out.String()
}

// unquoted leaves out a value's opening quote, and its closing one unless that is cut off.
func unquoted(text string, value span) span {
	if value.from == value.to || !isQuote(text[value.from]) {
		return value
	}
	if value.to-value.from > 1 && text[value.to-1] == text[value.from] {
		value.to--
	}
	value.from++
	return value
}

var (
	// withScheme matches from the scheme to the last @ before the host. A password may hold / and @.
	withScheme = regexp.MustCompile(`(\w+)://([^\s:/"']*)(?::((?:[^\s"':]|:[^\s"'/])+))?@`)
	// withoutScheme matches user:password@host, where the host has a port or a dot, or is a MySQL network.
	withoutScheme = regexp.MustCompile(`(?:^|[\s="'(,])([\w.%-]+):([^\s"'/][^\s"']*)@(?:(?:tcp|unix)\(|[\w-]+(?:\.[\w-]+|:\d{2,5}\b))`)
	portAndPath   = regexp.MustCompile(`^\d{2,5}[/?]`)
	imageVersion  = regexp.MustCompile(`^(?:sha\d+:|v\d)`)
)

// hideInAddresses hides passwords in URLs and data source names, and tokens that stand in place of the user.
func hideInAddresses(line string) string {
	if !strings.Contains(line, "@") {
		return line
	}
	out := editor{text: line}
	for _, m := range withScheme.FindAllStringSubmatchIndex(line, -1) {
		scheme, user, pass := line[m[2]:m[3]], span{m[4], m[5]}, span{m[6], m[7]}
		hasPassword := pass.from >= 0
		if hasPassword && portAndPath.MatchString(pass.of(line)) || imageVersion.MatchString(line[m[1]:]) {
			continue
		}
		if name := user.of(line); looksGenerated(name) || !hasPassword && strings.HasPrefix(scheme, "http") && name != "git" && !isPlaceholder(name) {
			out.hide(user)
		}
		if hasPassword && !isPlaceholder(pass.of(line)) {
			out.hide(pass)
		}
	}
	line = out.String()
	out = editor{text: line}
	for _, m := range withoutScheme.FindAllStringSubmatchIndex(line, -1) {
		user, pass := line[m[2]:m[3]], span{m[4], m[5]}
		isName := user == "arn" || user == "mailto" || user == "system" || strings.Contains(pass.of(line), "://") || strings.Contains(pass.of(line), "arn:")
		if !isName && !imageVersion.MatchString(line[pass.to+1:]) && !isPlaceholder(pass.of(line)) {
			out.hide(pass)
		}
	}
	return out.String()
}
