package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/joinery-sh/joinery/internal/doctor/akspool"
	"github.com/joinery-sh/joinery/internal/english"
)

const notKnown = "?"

func countOf(n *int) string {
	if n == nil {
		return notKnown
	}
	return strconv.Itoa(*n)
}

func presenceOf(p akspool.Presence) string {
	return map[akspool.Presence]string{akspool.Present: "yes", akspool.Missing: bad.Render("MISSING"), akspool.Unknown: notKnown}[p]
}

func poolRow(p akspool.Pool) []string {
	text := func(s string) string { return Plain(cmp.Or(s, notKnown)) }
	kind := cmp.Or(map[string]string{"VirtualMachineScaleSets": "scale set", "VirtualMachines": "VMs"}[p.Kind], p.Kind)
	state, recorded, nodes := text(p.State), countOf(p.Recorded), notKnown
	if p.Failed() {
		state = bad.Render(state)
	}
	if p.PowerState == "Stopped" {
		state += ", stopped"
	}
	if p.Mode == "Machines" {
		kind = "machines"
	}
	if p.Recorded == nil && (p.Mode == "Machines" || p.Kind == "VirtualMachines" && p.State != "") {
		recorded = "-" // such a pool has no count of its own
	}
	if p.Nodes != nil {
		nodes = fmt.Sprintf("%d/%d", p.Ready, *p.Nodes)
	}
	return []string{
		text(p.Name), text(p.Mode), text(kind), text(abridged(p.Sizes, 2)), state,
		presenceOf(p.InList), presenceOf(p.InProfiles), recorded, countOf(p.VMs), nodes,
	}
}

// pools writes the views of an AKS cluster's pools side by side, and what Azure has refused. o may be nil.
func (t *Terminal) pools(o *akspool.Overview, verbose bool) {
	if o == nil {
		return
	}
	title := strings.TrimSpace("AKS cluster " + o.Cluster)
	if states := strings.Fields(o.State + " " + o.PowerState); len(states) > 0 {
		title += ": " + strings.Join(states, ", ")
	}
	t.linef("%s", strong.Render(Plain(title)))
	var rows [][]string
	for _, p := range o.Pools {
		rows = append(rows, poolRow(p))
	}
	t.table("  ", []string{"POOL", "MODE", "KIND", "SIZE", "STATE", "IN LIST", "IN PROFILES", "COUNT>", "VMS>", "READY>"}, rows)
	if slices.ContainsFunc(o.Pools, func(p akspool.Pool) bool { return p.Record.Kind() == "VirtualMachines" && p.Record.Count == nil }) {
		t.prose("  ", faint.Render("A null vmSize and count are normal for a pool of VMs, and always stay null."))
	}
	for _, l := range o.Locks {
		effect := map[bool]string{true: "which blocks changes to pools", false: "which does not block them"}[l.Blocks]
		t.prose("  "+faint.Render("Lock:")+" ", Plain(fmt.Sprintf("%s (%s) on %s, %s", l.Name, l.Level, l.On(), effect)))
	}
	for i, f := range o.Failures {
		if i == 3 && !verbose {
			t.linef("  %s", faint.Render(fmt.Sprintf("and %d earlier; -v lists them", len(o.Failures)-i)))
			break
		}
		label := map[bool]string{true: "Denied by policy:", false: "Failed:"}[f.PolicyDenial]
		t.prose("  "+faint.Render(label)+" ", Plain(failureText(f)))
	}
	t.linef("")
}

func failureText(f akspool.Failure) string {
	text := f.Operation[strings.IndexByte(f.Operation, '/')+1:]
	if f.Resource != "" {
		text += " on " + f.Resource
	}
	if !f.Time.IsZero() {
		text += " at " + f.Time.UTC().Format(time.RFC3339)
	}
	if f.Superseded {
		text += " (it has succeeded since)"
	}
	if message := []rune(strings.TrimPrefix(f.Code+": "+f.Message, ": ")); len(message) > 0 {
		text += ": " + string(message[:min(len(message), 300)])
	}
	return text
}

// poolsText is pools without styles.
func poolsText(o *akspool.Overview) string {
	var text strings.Builder
	NewTerminal(&text, nil).pools(o, true)
	return strings.TrimSpace(text.String())
}

func (m *markdown) pools(o *akspool.Overview) {
	if o != nil {
		m.block("text", strings.Split(poolsText(o), "\n"))
	}
}

// An UpgradeCheck says whether an AKS pool can be upgraded. Its JSON is public.
type UpgradeCheck struct {
	akspool.Surge
	Blockers []akspool.Advice `json:"blockers"`
	System   bool             `json:"-"`
}

// Blocked reports whether the upgrade would fail.
func (c UpgradeCheck) Blocked() bool { return len(c.Blockers)+len(c.Shortfalls("")) > 0 }

// UpgradeCheck writes the verdict, the figures behind it and the ways out.
func (t *Terminal) UpgradeCheck(c UpgradeCheck) error {
	pool := "Pool " + Plain(c.Pool)
	switch {
	case len(c.Shortfalls("")) > 0:
		t.linef("%s", bad.Render(pool+" has no room for its surge nodes"))
	case c.Blocked():
		t.linef("%s", bad.Render(pool+" cannot be upgraded now"))
	case len(c.NotChecked) > 0:
		t.linef("%s", warning.Render(pool+" could not be checked in full"))
	default:
		t.linef("%s", good.Render(pool+" has room to upgrade"))
	}
	if c.PoolNodes > 0 {
		t.linef("%s at a max surge of %s: %s to create.\n", counted(c.PoolNodes, "node"), Plain(c.MaxSurge), counted(c.Nodes, "surge node"))
	}
	var rows [][]string
	for _, n := range c.Needs {
		short := "-"
		if n.Short > 0 {
			short = bad.Render(english.Count(n.Short, n.Unit))
		}
		rows = append(rows, []string{Plain(n.Name), grouped(n.Needed), grouped(n.Free()), grouped(n.Limit), short})
	}
	if len(rows) > 0 {
		t.table("  ", []string{"", "NEEDED>", "FREE>", "LIMIT>", "SHORT"}, rows)
	}
	t.Advice("Blocked by:", c.Blockers)
	t.Advice("Options:", c.Options)
	if c.System && len(c.Options) > 0 {
		t.prose("  ", faint.Render("A System pool cannot upgrade in place with --max-unavailable."))
	}
	t.Advice("Not checked:", c.NotChecked)
	return t.Err()
}

// Advice writes sentences with their commands under a heading, or nothing if there are none.
func (t *Terminal) Advice(heading string, advice []akspool.Advice) {
	if len(advice) > 0 {
		t.linef("\n%s", strong.Render(heading))
	}
	for _, a := range advice {
		t.prose("  - ", Plain(a.Summary))
		for _, command := range a.Commands {
			t.linef("      %s", accent.Render(Plain(command)))
		}
	}
}

// A SupportRequest asks Microsoft to restore pools that a reconcile did not bring back.
type SupportRequest struct {
	Place     akspool.Place
	Overview  akspool.Overview // after the reconcile
	StartedAt time.Time        // of the reconcile
	Outcome   string           // how it ended
}

// HowToFile says where a support request goes, and what filing one needs.
const HowToFile = `File it in the Azure portal: open the cluster, then Support + Troubleshooting, and create a support request
of the type Technical for the service Kubernetes Service (AKS). That needs
  - the role Owner, Contributor or Support Request Contributor on the subscription itself; a role on the resource group is not enough
  - a paid support plan (Developer, Standard or above); on the free Basic plan the portal offers only Microsoft Q&A, where nobody can repair a pool
If the subscription was bought through a Cloud Solution Provider, they file it for you.`

// Write writes the request as Markdown.
func (r SupportRequest) Write(w io.Writer) error {
	var m markdown
	var names []string
	lost := slices.DeleteFunc(r.Overview.Troubled(), func(p akspool.Pool) bool { return !p.Lost() })
	for _, p := range lost {
		names = append(names, p.Name)
	}
	m.paragraph("# AKS no longer lists the node pool %s, though its VMs run", escape(strings.Join(names, ", ")))
	m.block("text", []string{"Cluster:             " + r.Place.ID(), "Region:              " + r.Place.Region, "Node resource group: " + r.Place.NodeGroup})
	m.paragraph("## Request")
	m.paragraph("Please restore the pool's record, so that it is listed again and can be upgraded. " +
		"Please do not delete or reimage its VMs, which carry workloads.")
	m.paragraph("## What we tried")
	m.paragraph("We found no lock and no shortage of vCPU quota, and reconciled the cluster at %s by sending its record back unchanged. %s. "+
		"The pool was still missing afterwards.", r.StartedAt.UTC().Format(time.RFC3339), escape(strings.TrimSuffix(r.Outcome, ".")))
	m.paragraph("## Evidence")
	m.pools(&r.Overview)
	var lines []string
	for _, p := range lost {
		for _, c := range p.Computes {
			lines = append(lines, fmt.Sprintf("%s  %s  %s", cmp.Or(c.Doc().Str("id"), c.Name), c.Size, c.ProvisioningState))
		}
		for _, n := range p.Members {
			lines = append(lines, fmt.Sprintf("node/%s  Ready=%t  %s", n.Name, n.Ready(), n.Status.NodeInfo.KubeletVersion))
		}
	}
	for _, f := range r.Overview.Failures {
		lines = append(lines, fmt.Sprintf("correlation id %s  %s  %s", f.CorrelationID, f.Time.UTC().Format(time.RFC3339), f.Code))
	}
	m.block("text", lines)
	return m.writeTo(w)
}
