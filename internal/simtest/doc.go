// Package simtest holds only a test, which simulates a whole deployment on a
// virtual clock: real engines, servers and workers on a real database, with a
// seeded choice of what goes wrong between them.
//
// A seed fixes the stories, the kinds of fault and when each process is struck.
// It does not fix how goroutines interleave, so repeat a failed seed with -count.
package simtest
