package capi

import "github.com/hiploader/hiploader/hip/driver"

// defaultPool is the only memory pool. No registry gives out its handle.
const defaultPool = handleTag

// The values of hipMemPoolAttr run from 1 to lastPoolAttribute.
const releaseThreshold, lastPoolAttribute = 4, 8

func (rt *hipRuntime) defaultMemPool(out *handle, device int32) error {
	if _, err := rt.ordinal(device); err != nil {
		return err
	}
	return put(out, defaultPool)
}

func (rt *hipRuntime) setMemPool(device int32, pool handle) error {
	if _, err := rt.ordinal(device); err != nil || pool != defaultPool {
		return driver.InvalidValue
	}
	return nil
}

func (rt *hipRuntime) mallocFromPool(out *uintptr, bytes uint, pool, stream handle) error {
	if pool != defaultPool {
		return driver.InvalidValue
	}
	return rt.mallocAsync(out, bytes, stream)
}

func checkPoolAttribute(pool handle, attribute int32, value *uint64) error {
	switch {
	case pool != defaultPool || attribute < 1 || attribute > lastPoolAttribute || value == nil:
		return driver.InvalidValue
	case attribute != releaseThreshold:
		return driver.NotSupported
	}
	return nil
}

func (s *settings) poolSetAttribute(pool handle, attribute int32, value *uint64) error {
	err := checkPoolAttribute(pool, attribute, value)
	if err == nil {
		s.releaseThreshold.Store(*value)
	}
	return err
}

func (s *settings) poolGetAttribute(pool handle, attribute int32, out *uint64) error {
	if err := checkPoolAttribute(pool, attribute, out); err != nil {
		return err
	}
	return put(out, s.releaseThreshold.Load())
}
