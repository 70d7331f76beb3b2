// Package upgradetest holds only a test, which opens the databases that each
// release has written, and finishes their runs.
//
// Never record a release's fixture again, or change its workflows. A release that
// stores something new adds a fixture of its own.
package upgradetest
