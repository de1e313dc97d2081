package capi

import (
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

func (rt *hipRuntime) instantiate(out *handle, h handle, flags uint64) error {
	if flags != 0 {
		return driver.NotSupported
	}
	instance, err := rt.copyOf(h)
	if err != nil || out == nil {
		return driver.InvalidValue
	}
	return put(out, rt.instances.add(instance))
}

func (rt *hipRuntime) instanceLaunch(h, stream handle) error {
	instance, err := rt.instances.get(h)
	if err != nil {
		return driver.InvalidValue
	}
	if err := rt.uncaptured(stream); err != nil {
		return err
	}
	return rt.enqueue(stream, instance.run)
}

func (rt *hipRuntime) instanceUpload(h, stream handle) error {
	if _, err := rt.instances.get(h); err != nil {
		return driver.InvalidValue
	}
	return rt.uncaptured(stream)
}

func (rt *hipRuntime) instanceDestroy(h handle) error {
	if _, err := rt.instances.remove(h); err != nil {
		return driver.InvalidValue
	}
	return nil
}

func (rt *hipRuntime) instanceSetKernel(h, nodeHandle handle, p *launchParams) error {
	instance, err := rt.instances.get(h)
	if err != nil {
		return driver.InvalidValue
	}
	i := slices.IndexFunc(instance.nodes, func(n *node) bool { return n.handle == nodeHandle })
	if i < 0 {
		return driver.InvalidValue
	}
	return rt.setKernel(instance.nodes[i], p)
}

func (rt *hipRuntime) instanceUpdate(h, graphHandle handle, culprit *handle, result *int32) error {
	const updated, topologyChanged = 0, 2
	instance, err := rt.instances.get(h)
	if err != nil || result == nil {
		return driver.InvalidValue
	}
	latest, err := rt.copyOf(graphHandle)
	if err != nil {
		return err
	}
	_ = put(culprit, 0) // optional
	if !slices.EqualFunc(instance.nodes, latest.nodes, func(a, b *node) bool { return len(a.after) == len(b.after) }) {
		*result = topologyChanged
		return graphUpdateFailure
	}
	for i, n := range instance.nodes {
		n.work = latest.nodes[i].work
	}
	return put(result, updated)
}
