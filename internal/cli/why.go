package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/joinery-sh/joinery/internal/cluster"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/manifest/operator"
	"github.com/joinery-sh/joinery/internal/report"
)

// subjectKinds are the kinds that can be asked about, by kubectl's names for them.
var subjectKinds = map[string]string{
	"pod": "Pod", "po": "Pod", "deployment": "Deployment", "deploy": "Deployment", "statefulset": "StatefulSet", "sts": "StatefulSet",
	"replicaset": "ReplicaSet", "rs": "ReplicaSet", "job": "Job", "cronjob": "CronJob", "cj": "CronJob",
	"node": "Node", "no": "Node", "nodeclaim": "Node", "nodepool": "NodePool", "capacitybuffer": "CapacityBuffer", "cb": "CapacityBuffer",
}

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why (pod/NAME | deployment/NAME | node/NAME | nodepool/NAME)",
		Short: "Explain why a pod waits, or why a node stays",
		Long: `Explain why a pod waits, or why a node stays. Nothing is changed.

A Deployment, StatefulSet or Job means all its pods. The exit status is 1 if a
pod cannot be scheduled, or waits for a node that is not expected to join.
For nodepool/NAME, it says what the pool would launch and remove, and what stops it.
For capacitybuffer/NAME, it says where the buffer has room and what is missing.
A name alone is taken for a node, a pool, or else a pod or its workload.`,
		Example: `  joinery why pod/web-7d9f8-x2x4q -n shop
  joinery why deployment/web -f manifests/
  joinery why node/ip-10-0-1-17.ec2.internal`,
		Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: cobra.FixedCompletions([]string{"pod/", "deployment/", "statefulset/", "job/", "capacitybuffer/", "node/", "nodepool/"},
			cobra.ShellCompDirectiveNoSpace|cobra.ShellCompDirectiveNoFileComp),
	}
	source, output := addSourceFlags(cmd), addOutputFlag(cmd, "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		word, name, hasKind := strings.Cut(strings.Join(args, "/"), "/")
		kind := kindNamed(word)
		if hasKind && (kind == "" || name == "") {
			return fmt.Errorf("cannot explain %q; name a pod/NAME, a workload such as deployment/NAME, a node/NAME or a nodepool/NAME", strings.Join(args, " "))
		}
		l, err := source.load(cmd)
		if err != nil {
			return err
		}
		if !hasKind {
			kind, name = l.kindOf(word), word
		}
		switch kind {
		case "Node":
			return whyNode(cmd, source, l, name, *output)
		case "NodePool":
			return whyPool(cmd, source, l, name, *output)
		case "CapacityBuffer":
			return whyBuffer(cmd, source, l, name, *output)
		}
		return whyPods(cmd, source, l, kind, name, *output)
	}
	return cmd
}

// kindNamed returns the kind for one of kubectl's names, such as deploy, pods or deployment.apps, or "".
func kindNamed(word string) string {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, custom := range operator.Kinds() {
		if strings.EqualFold(custom.Kind, word) {
			return custom.Kind
		}
	}
	return cmp.Or(subjectKinds[word], subjectKinds[strings.TrimSuffix(word, "s")])
}

// kindOf guesses what a bare name stands for. A pod's name may also be that of its workload.
func (l *loaded) kindOf(name string) string {
	if _, err := findHost(l.snapshot, name); err == nil {
		return "Node"
	}
	if l.snapshot.Pool(name) != nil {
		return "NodePool"
	}
	return "Pod"
}

func whyPods(cmd *cobra.Command, source *source, l *loaded, kind, name, output string) error {
	result := l.plan(source.planOptions())
	printProblems(cmd, l.Problems)
	pods, err := findPods(l.objects, source.namespace(), kind, name)
	if err != nil {
		return err
	}
	view := report.NewWhyPods(strings.ToLower(kind)+"/"+name, pods, l.snapshot, result, l.Caveats)
	if output == "json" {
		err = report.JSON(cmd.OutOrStdout(), view)
	} else {
		err = stdout(cmd).WhyPods(view)
	}
	return verdict(err, view.Stuck() || l.Invalid())
}

// findPods returns a pod, or the pods of a workload. Pods made from files have no names that a user could know,
// so pod/NAME also finds the workload of that name.
func findPods(objects []cluster.Object, namespace, kind, name string) ([]*corev1.Pod, error) {
	var found []*corev1.Pod
	elsewhere, names := "", map[string]bool{}
	for _, obj := range objects {
		pod, ok := obj.(*corev1.Pod)
		if !ok {
			continue
		}
		_, workload, _ := strings.Cut((&cluster.Pod{Pod: pod}).Workload(), "/")
		ownerKind, ownerName, _ := strings.Cut(workload, "/")
		exact, owned := kind == "Pod" && pod.Name == name, (kind == "Pod" || kind == ownerKind) && ownerName == name
		switch {
		case pod.Namespace != namespace && (exact || owned):
			elsewhere = pod.Namespace
		case pod.Namespace != namespace:
		case exact:
			return []*corev1.Pod{pod}, nil
		case owned:
			found = append(found, pod)
		default:
			names[ownerName], names[pod.Name] = true, true
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	missing := fmt.Sprintf("there is no pod %s in namespace %s", name, namespace)
	if kind != "Pod" {
		missing = fmt.Sprintf("there is no pod of %s/%s in namespace %s", kind, name, namespace)
	}
	if elsewhere != "" {
		return nil, fmt.Errorf("%s; try -n %s", missing, elsewhere)
	}
	if meant, ok := english.Nearest(name, maps.Keys(names)); ok && meant != name {
		return nil, fmt.Errorf("%s; did you mean %s?", missing, meant)
	}
	return nil, errors.New(missing)
}
