package operator

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// server is what tells the Prometheus operator's kinds apart.
type server struct {
	app, container string // the value of app.kubernetes.io/name, and the main container's name
	prefix         string // of the StatefulSet's name
	memory         string // the request, if the spec has none
}

var (
	prometheus      = server{app: "prometheus", container: "prometheus", prefix: "prometheus-"}
	prometheusAgent = server{app: "prometheus-agent", container: "prometheus", prefix: "prom-agent-"}
	alertmanager    = server{app: "alertmanager", container: "alertmanager", prefix: "alertmanager-", memory: "200Mi"}
	thanosRuler     = server{app: "thanos-ruler", container: "thanos-ruler", prefix: "thanos-ruler-", memory: "200Mi"}
)

// monitoring has the fields that the Prometheus operator's kinds share.
type monitoring struct {
	server server

	Mode      string                      `json:"mode"`
	Replicas  *int32                      `json:"replicas"`
	Shards    *int32                      `json:"shards"`
	Resources corev1.ResourceRequirements `json:"resources"`
	Thanos    *struct {
		Resources corev1.ResourceRequirements `json:"resources"`
	} `json:"thanos"`
	Storage struct {
		Claim *corev1.PersistentVolumeClaim `json:"volumeClaimTemplate"`
	} `json:"storage"`

	PodMetadata    metav1.ObjectMeta                 `json:"podMetadata"`
	Containers     []corev1.Container                `json:"containers"`
	InitContainers []corev1.Container                `json:"initContainers"`
	NodeSelector   map[string]string                 `json:"nodeSelector"`
	Affinity       *corev1.Affinity                  `json:"affinity"`
	Tolerations    []corev1.Toleration               `json:"tolerations"`
	Spread         []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
}

// maxShards keeps a mistyped number from making a group for each.
const maxShards = 1000

func (m *monitoring) Describe(meta metav1.ObjectMeta, at *field.Path) (d Description, _ field.ErrorList) {
	shards := max(count(m.Shards, 1), 1)
	if shards > maxShards {
		return d, field.ErrorList{field.Invalid(at.Child("shards"), shards, "at most "+strconv.Itoa(maxShards)+" are read")}
	}
	template := corev1.PodTemplateSpec{ObjectMeta: m.PodMetadata, Spec: corev1.PodSpec{
		Containers: m.containers(), InitContainers: m.InitContainers,
		NodeSelector: m.NodeSelector, Affinity: m.Affinity, Tolerations: m.Tolerations, TopologySpreadConstraints: m.Spread,
	}}
	// Users' spreads and PDBs select by these too.
	template.Labels = labels.Merge(template.Labels, map[string]string{m.server.app: meta.Name, "app.kubernetes.io/managed-by": "prometheus-operator"})
	for shard := range shards {
		name, own := m.server.prefix+meta.Name, map[string]string{"app.kubernetes.io/name": m.server.app, "app.kubernetes.io/instance": meta.Name}
		if shard > 0 {
			name += "-shard-" + strconv.Itoa(shard)
		}
		if m.server.container == prometheus.container {
			own["operator.prometheus.io/shard"] = strconv.Itoa(shard)
		}
		g := labelled(name, template, at, own)
		g.Replicas, g.Stateful, g.PerNode = count(m.Replicas, 1), true, m.Mode == "DaemonSet"
		if claim := m.Storage.Claim.DeepCopy(); claim != nil {
			if claim.Name == "" {
				claim.Name = m.server.prefix + meta.Name + "-db"
			}
			g.Claims = []corev1.PersistentVolumeClaim{*claim}
		}
		d.Groups = append(d.Groups, g)
	}
	return d, nil
}

// containers returns the operator's own, with those of the spec merged in by name.
func (m *monitoring) containers() []corev1.Container {
	own := corev1.Container{Name: m.server.container, Resources: m.Resources}
	if _, set := own.Resources.Requests[corev1.ResourceMemory]; !set && m.server.memory != "" {
		own.Resources.Requests = overridden(own.Resources.Requests, corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(m.server.memory)})
	}
	all := []corev1.Container{own, container("config-reloader", "10m", "50Mi")}
	if m.Thanos != nil {
		all = append(all, corev1.Container{Name: "thanos-sidecar", Resources: m.Thanos.Resources})
	}
	for _, c := range m.Containers {
		i := slices.IndexFunc(all, func(own corev1.Container) bool { return own.Name == c.Name })
		if i < 0 {
			all = append(all, c)
			continue
		}
		r := &all[i].Resources
		r.Requests, r.Limits = overridden(r.Requests, c.Resources.Requests), overridden(r.Limits, c.Resources.Limits)
	}
	return all
}

func overridden(base, by corev1.ResourceList) corev1.ResourceList {
	out := corev1.ResourceList{}
	maps.Copy(out, base)
	maps.Copy(out, by)
	return out
}
