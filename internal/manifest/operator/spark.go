package operator

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Spark's defaults. Sizes are in MiB.
const (
	sparkMemory         = 1024
	sparkLeastOverhead  = 384
	sparkJVMOverhead    = 0.1
	sparkNonJVMOverhead = 0.4
)

type sparkApplication struct {
	Type           string            `json:"type"`
	Suspend        bool              `json:"suspend"`
	Conf           map[string]string `json:"sparkConf"`
	OverheadFactor string            `json:"memoryOverheadFactor"`
	NodeSelector   map[string]string `json:"nodeSelector"`
	Driver         sparkPod          `json:"driver"`
	Executor       sparkPod          `json:"executor"`
	Dynamic        struct {
		Enabled bool   `json:"enabled"`
		Initial *int32 `json:"initialExecutors"`
		Min     *int32 `json:"minExecutors"`
		Max     *int32 `json:"maxExecutors"`
	} `json:"dynamicAllocation"`
}

type sparkPod struct {
	Instances   *int32             `json:"instances"`
	Cores       *resource.Quantity `json:"cores"`
	CoreRequest *resource.Quantity `json:"coreRequest"`
	Memory      string             `json:"memory"`
	Overhead    string             `json:"memoryOverhead"`
	GPU         *struct {
		Name     corev1.ResourceName `json:"name"`
		Quantity int64               `json:"quantity"`
	} `json:"gpu"`

	Template       corev1.PodTemplateSpec `json:"template"`
	Labels         map[string]string      `json:"labels"`
	Annotations    map[string]string      `json:"annotations"`
	NodeSelector   map[string]string      `json:"nodeSelector"`
	Affinity       *corev1.Affinity       `json:"affinity"`
	Tolerations    []corev1.Toleration    `json:"tolerations"`
	Sidecars       []corev1.Container     `json:"sidecars"`
	InitContainers []corev1.Container     `json:"initContainers"`
}

func (a *sparkApplication) Describe(meta metav1.ObjectMeta, at *field.Path) (Description, field.ErrorList) {
	if a.Suspend {
		return Description{}, nil
	}
	r := &sparkReader{sparkApplication: a, at: at}
	driver, executors := r.group(meta.Name, "driver", a.Driver), r.group(meta.Name, "executor", a.Executor)
	executors.Replicas = r.count(a.Executor.Instances, "spark.executor.instances", 1)
	if a.Dynamic.Enabled || a.Conf["spark.dynamicAllocation.enabled"] == "true" {
		b := Bounds{r.count(a.Dynamic.Min, "spark.dynamicAllocation.minExecutors", 0), r.count(a.Dynamic.Max, "spark.dynamicAllocation.maxExecutors", Unbounded)}
		initial := r.count(a.Dynamic.Initial, "spark.dynamicAllocation.initialExecutors", 0)
		executors.Replicas, executors.Bounds = max(r.count(a.Executor.Instances, "spark.executor.instances", 0), initial, b.Min), &b
	}
	return Description{Groups: []Group{driver, executors}, Partial: a.Conf["spark.kubernetes.executor.podTemplateFile"] != ""}, r.errs
}

// sparkReader looks up settings, each in its own field and then in sparkConf, and collects those that are not valid.
type sparkReader struct {
	*sparkApplication
	at   *field.Path
	errs field.ErrorList
}

// setting is a value as it is written, and where.
type setting struct {
	text string
	at   *field.Path
}

func (r *sparkReader) conf(key string) setting {
	return setting{r.Conf[key], r.at.Child("sparkConf").Key(key)}
}

// first returns the first of the settings that has a value.
func first(settings ...setting) (setting, bool) {
	i := slices.IndexFunc(settings, func(s setting) bool { return s.text != "" })
	return settings[max(i, 0)], i >= 0
}

func (r *sparkReader) refuse(s setting, want string) {
	r.errs = append(r.errs, field.Invalid(s.at, s.text, "it must be "+want))
}

func (r *sparkReader) count(own *int32, key string, otherwise int) int {
	s := r.conf(key)
	if own != nil || s.text == "" {
		return count(own, otherwise)
	}
	n, err := strconv.ParseInt(s.text, 10, 32)
	if err != nil {
		r.refuse(s, "a whole number")
	}
	return int(n)
}

var jvmSize = regexp.MustCompile(`^([0-9]{1,9})([kmgt]?)(b?)$`)

// mebibytes reads a size as Spark does: 8g is 8 GiB, and a bare number is in MiB.
func (r *sparkReader) mebibytes(otherwise int64, settings ...setting) int64 {
	s, set := first(settings...)
	if !set {
		return otherwise
	}
	parts := jvmSize.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s.text)))
	if parts == nil {
		r.refuse(s, "a size as Spark writes it, such as 512m or 8g")
		return 0
	}
	n, _ := strconv.ParseInt(parts[1], 10, 64) // it has nine digits at most
	switch cmp.Or(parts[2], parts[3]) {
	case "b":
		return n >> 20
	case "k":
		return n >> 10
	case "g":
		return n << 10
	case "t":
		return n << 20
	}
	return n
}

func (r *sparkReader) memory(role string, pod sparkPod) resource.Quantity {
	at, prefix := r.at.Child(role), "spark."+role+"."
	factor := sparkJVMOverhead
	if r.Type == "Python" || r.Type == "R" {
		factor = sparkNonJVMOverhead
	}
	general := setting{r.OverheadFactor, r.at.Child("memoryOverheadFactor")}
	if s, set := first(r.conf(prefix+"memoryOverheadFactor"), general, r.conf("spark.kubernetes.memoryOverheadFactor")); set {
		var err error
		if factor, err = strconv.ParseFloat(s.text, 64); err != nil || !(factor >= 0 && factor < 1000) {
			r.refuse(s, "a fraction, such as 0.1")
			factor = 0
		}
	}
	heap := r.mebibytes(sparkMemory, setting{pod.Memory, at.Child("memory")}, r.conf(prefix+"memory"))
	overhead := max(int64(factor*float64(heap)), sparkLeastOverhead)
	total := heap + r.mebibytes(overhead, setting{pod.Overhead, at.Child("memoryOverhead")}, r.conf(prefix+"memoryOverhead"))
	if role == "executor" && r.Type == "Python" {
		total += r.mebibytes(0, r.conf("spark.executor.pyspark.memory"))
	}
	if role == "executor" && r.Conf["spark.memory.offHeap.enabled"] == "true" {
		total += r.mebibytes(0, r.conf("spark.memory.offHeap.size"))
	}
	return resource.MustParse(strconv.FormatInt(total, 10) + "Mi")
}

var plainCores = regexp.MustCompile(`^[0-9]{1,6}(\.[0-9]{1,3}|m)?$`)

func (r *sparkReader) cpu(role string, pod sparkPod) resource.Quantity {
	for _, each := range []struct {
		own *resource.Quantity
		key string
	}{{pod.CoreRequest, "spark.kubernetes." + role + ".request.cores"}, {pod.Cores, "spark." + role + ".cores"}} {
		switch s := r.conf(each.key); {
		case each.own != nil:
			return *each.own
		case plainCores.MatchString(s.text):
			return resource.MustParse(s.text)
		case s.text != "":
			r.refuse(s, "a number of cores, such as 2 or 500m")
		}
	}
	return resource.MustParse("1")
}

func (r *sparkReader) group(app, role string, pod sparkPod) Group {
	template := *pod.Template.DeepCopy()
	spec := &template.Spec
	if len(spec.Containers) == 0 {
		spec.Containers = []corev1.Container{{Name: "spark-kubernetes-" + role}}
	}
	requests := corev1.ResourceList{corev1.ResourceCPU: r.cpu(role, pod), corev1.ResourceMemory: r.memory(role, pod)}
	if pod.GPU != nil && pod.GPU.Name != "" {
		requests[pod.GPU.Name] = *resource.NewQuantity(pod.GPU.Quantity, resource.DecimalSI)
	}
	spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: requests}
	spec.Containers, spec.InitContainers = append(spec.Containers, pod.Sidecars...), append(spec.InitContainers, pod.InitContainers...)
	for _, selector := range []map[string]string{
		r.under("spark.kubernetes.node.selector."), r.NodeSelector, r.under("spark.kubernetes." + role + ".node.selector."), pod.NodeSelector,
	} {
		spec.NodeSelector = labels.Merge(spec.NodeSelector, selector)
	}
	spec.Affinity, spec.Tolerations = cmp.Or(pod.Affinity, spec.Affinity), append(spec.Tolerations, pod.Tolerations...)
	template.Labels, template.Annotations = labels.Merge(template.Labels, pod.Labels), labels.Merge(template.Annotations, pod.Annotations)
	return labelled(app+"-"+role, template, r.at.Child(role), map[string]string{"sparkoperator.k8s.io/app-name": app, "spark-role": role})
}

// under returns the settings whose keys start with prefix, without it.
func (r *sparkReader) under(prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range r.Conf {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			found[name] = value
		}
	}
	return found
}

type scheduledSparkApplication struct {
	Schedule string           `json:"schedule"`
	Suspend  bool             `json:"suspend"`
	Template sparkApplication `json:"template"`
}

func (s *scheduledSparkApplication) Describe(meta metav1.ObjectMeta, at *field.Path) (Description, field.ErrorList) {
	if s.Suspend {
		return Description{}, nil
	}
	d, errs := s.Template.Describe(meta, at.Child("template"))
	for i := range d.Groups {
		d.Groups[i].Schedule = s.Schedule
	}
	return d, errs
}
