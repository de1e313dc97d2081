package capi

import (
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

func (f *face) instantiate(out *handle, h handle, flags uint64) error {
	if flags != 0 {
		return driver.NotSupported
	}
	instance, err := f.copyOf(h)
	if err != nil || out == nil {
		return driver.InvalidValue
	}
	return put(out, f.instances.add(instance))
}

func (f *face) instanceLaunch(h, stream handle) error {
	instance, err := f.instances.get(h)
	if err != nil {
		return driver.InvalidValue
	}
	if err := f.uncaptured(stream); err != nil {
		return err
	}
	return f.enqueue(stream, instance.run)
}

func (f *face) instanceUpload(h, stream handle) error {
	if _, err := f.instances.get(h); err != nil {
		return driver.InvalidValue
	}
	return f.uncaptured(stream)
}

func (f *face) instanceDestroy(h handle) error {
	if _, err := f.instances.remove(h); err != nil {
		return driver.InvalidValue
	}
	return nil
}

func (f *face) instanceSetKernel(h, nodeHandle handle, p *launchParams) error {
	instance, err := f.instances.get(h)
	if err != nil {
		return driver.InvalidValue
	}
	i := slices.IndexFunc(instance.nodes, func(n *node) bool { return n.handle == nodeHandle })
	if i < 0 {
		return driver.InvalidValue
	}
	return f.setKernel(instance.nodes[i], p)
}

func (f *face) instanceUpdate(h, graphHandle handle, culprit *handle, result *int32) error {
	const updated, topologyChanged = 0, 2
	instance, err := f.instances.get(h)
	if err != nil || result == nil {
		return driver.InvalidValue
	}
	latest, err := f.copyOf(graphHandle)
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
