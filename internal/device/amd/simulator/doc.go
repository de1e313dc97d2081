// Package simulator tests that hiprtc's code for gfx942, with arguments packed
// by package hip, gives the right values on MGPUSim. It is a module of its own
// so that no user depends on the simulator.
package simulator
