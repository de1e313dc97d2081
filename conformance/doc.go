// Package conformance is one suite of tests for every back end, in process and
// isolated. It runs on the device that LOADER_BACKEND names, or the default one.
package conformance
