// Package faults is a zoo of faulty libraries and kernels, with the tests that
// hold each to its verdict. Try one with
//
//	loader call examples/faults/libraries/null_write.c
//
// or all of them with
//
//	loader run --plugin examples/faults
package faults
