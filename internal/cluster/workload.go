package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
)

// ReplicasOf returns the field that says how many pods a workload runs at once, or nil if it has none.
func ReplicasOf(obj Object) **int32 {
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		return &obj.Spec.Replicas
	case *appsv1.ReplicaSet:
		return &obj.Spec.Replicas
	case *appsv1.StatefulSet:
		return &obj.Spec.Replicas
	case *batchv1.Job:
		return &obj.Spec.Parallelism
	}
	return nil
}
