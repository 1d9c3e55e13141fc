package userdata

import (
	"regexp"
	"strings"
)

// The user's text goes inside our block, where tags of its own would end the script early.
var powerShellTags = regexp.MustCompile(`(?im)^\s*<powershell>|</powershell>\s*$`)

func windows(cluster Cluster, k kubelet, user string) string {
	var b strings.Builder
	argument := func(name, value string) {
		if value != "" {
			b.WriteString(" -" + name + " '" + strings.ReplaceAll(value, "'", "''") + "'")
		}
	}
	b.WriteString("<powershell>\n")
	user = strings.TrimSpace(powerShellTags.ReplaceAllString(user, ""))
	if user != "" {
		b.WriteString(user + "\n")
	}
	b.WriteString(`& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"`)
	argument("EKSClusterName", cluster.Name)
	argument("APIServerEndpoint", cluster.Endpoint)
	argument("Base64ClusterCA", cluster.CA)
	argument("KubeletExtraArgs", k.flags())
	if len(k.ClusterDNS) > 0 {
		argument("DNSClusterIP", k.ClusterDNS[0])
	}
	b.WriteString("\n</powershell>\n")
	return b.String()
}
